private_include = include_directories('.')

sources = files(
  'context.c',
  'cpu/backend.c',
  'cpu/copy.c',
  'cpu/element.c',
  'cpu/merge.c',
  'cpu/reduce.c',
  'dtype.c',
  'error.c',
  'operations.c',
  'plan/axes.c',
  'plan/banks.c',
  'plan/cache.c',
  'plan/columns.c',
  'plan/copy.c',
  'plan/describe.c',
  'plan/direct.c',
  'plan/group_tile.c',
  'plan/growth.c',
  'plan/layout.c',
  'plan/merge.c',
  'plan/packed.c',
  'plan/panel.c',
  'plan/reduce.c',
  'plan/rows.c',
  'plan/small.c',
  'plan/split.c',
  'plan/staged.c',
  'plan/strided.c',
  'plan/tile.c',
  'plan/tile_writes.c',
  'plan/tiled.c',
  'user_kernels.c',
  'validate.c',
  'validate_summary.c',
  'view.c',
)
if has_cuda
  sources += files(
    'cuda/panel.cu',
    'cuda/strided.cu',
    'cuda/columns.cu',
    'cuda/direct.cu',
    'cuda/fold.cu',
    'cuda/merge.cu',
    'cuda/packed.cu',
    'cuda/rows.cu',
    'cuda/small.cu',
    'cuda/staged.cu',
    'cuda/tiled.cu',
    'cuda/assertions.c',
    'cuda/backend.c',
    'cuda/launch.c',
    'cuda/runtime.c',
  )
else
  sources += files('cuda/absent.c')
endif

version_arg = '-DTM_VERSION_TEXT="@0@"'.format(meson.project_version())

checked_arg = '-DTM_CHECKED=@0@'.format(get_option('checked').to_int())

# The tests link this too, to reach the planner.
core = static_library(
  'tensormath-core',
  sources,
  include_directories: [public_include, private_include],
  c_args: [version_arg, checked_arg],
  cuda_args: checked_arg,
  gnu_symbol_visibility: 'hidden',
  dependencies: [math_dep, cuda_deps],
  pic: true,
)
core_dep = declare_dependency(
  link_with: core,
  include_directories: [public_include, private_include],
  dependencies: [math_dep, cuda_deps],
)

exports = files('exports.map')
tensormath = library(
  'tensormath',
  objects: core.extract_all_objects(recursive: false),
  dependencies: [math_dep, cuda_deps],
  link_args: '-Wl,--version-script=' + exports[0].full_path(),
  link_depends: exports,
  link_language: 'c',
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
tensormath_dep = declare_dependency(link_with: tensormath, include_directories: public_include)
meson.override_dependency('tensormath', tensormath_dep)
install_subdir('../include/tensormath', install_dir: get_option('includedir'))

import('pkgconfig').generate(tensormath, description: 'Reductions, moments and transposes of strided tensors')
# CMake gets the shared library; pkg-config knows what the static one needs.
foreach name : get_option('default_library') == 'static' ? [] : ['tensormathConfig.cmake', 'tensormathConfigVersion.cmake']
  configure_file(
    input: f'../cmake/@name@.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'libdir_to_includedir': import('fs').relative_to(
        get_option('prefix') / get_option('includedir'),
        get_option('prefix') / get_option('libdir'),
      ),
    },
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/tensormath',
  )
endforeach
