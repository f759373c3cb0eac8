# The package is put together here, so that it can be imported from the build folder.
package_files = files(
  '__init__.py',
  '_accumulation.py',
  '_copies.py',
  '_core.pyi',
  '_dtypes.py',
  '_frameworks.py',
  '_indices.py',
  '_reductions.py',
  '_scans.py',
  '_statistics.py',
  '_totals.py',
  '_typing.py',
  'py.typed',
)
package = [
  python.extension_module(
    '_core',
    extension_sources,
    include_directories: [public_include, extension_include],
    link_with: core,
    dependencies: [python.dependency(include_type: 'system'), dependency('dl'), dependency('threads')],
    # Keeps this copy of the library and of CUDA's runtime apart from others in the process.
    link_args: '-Wl,--version-script=' + extension_exports[0].full_path(),
    link_depends: extension_exports,
    link_language: 'c',
    limited_api: '3.10',
    subdir: 'tensormath',
    install: get_option('wheel'),
    install_tag: 'python-runtime',
  ),
]
foreach file : package_files
  package += import('fs').copyfile(file)
endforeach
alias_target('python-package', package)
if get_option('wheel')
  python.install_sources(package_files, subdir: 'tensormath')
endif
