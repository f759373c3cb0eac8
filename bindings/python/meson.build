python = import('python').find_installation(get_option('python'), pure: false)

extension_include = include_directories('src')
extension_exports = files('src/exports.map')
extension_sources = files(
  'src/array.c',
  'src/call.c',
  'src/contexts.c',
  'src/copies.c',
  'src/driver.c',
  'src/dtypes.c',
  'src/framework.c',
  'src/indices.c',
  'src/module.c',
  'src/numbers.c',
  'src/reduce.c',
  'src/reduction.c',
  'src/scans.c',
  'src/summarize.c',
  'src/totals.c',
)
subdir('tensormath')

if not get_option('tests').disabled()
  foreach backend, marks : {'cpu': 'not gpu', 'gpu': 'gpu'}
    test(
      f'python-@backend@',
      python,
      args: ['-m', 'pytest', '-q', '-m', marks, meson.current_source_dir() / 'tests'],
      env: {'PYTHONPATH': meson.current_build_dir()},
      workdir: meson.current_build_dir(),
      depends: package,
      suite: backend,
      timeout: 600,
      is_parallel: backend == 'cpu',
    )
  endforeach
endif
