private_include = include_directories('.')

sources = files(
  'api/context.c',
  'api/copy.c',
  'api/describe.c',
  'api/merge.c',
  'api/reduce.c',
  'api/reduce_rules.c',
  'api/reproducible.c',
  'api/rules.c',
  'api/summary.c',
  'api/user_kernels.c',
  'core/axes.c',
  'core/dtype.c',
  'core/error.c',
  'core/overlap.c',
  'core/text.c',
  'core/total_format.c',
  'core/view.c',
  'cpu/backend.c',
  'cpu/copy.c',
  'cpu/element.c',
  'cpu/exact.c',
  'cpu/group.c',
  'cpu/merge.c',
  'cpu/reduce.c',
  'cpu/reproducible.c',
  'cpu/total.c',
  'cuda/copy/copy.c',
  'cuda/copy/direct.c',
  'cuda/copy/layout.c',
  'cuda/copy/matrices.c',
  'cuda/copy/packed.c',
  'cuda/copy/shifted.c',
  'cuda/copy/tile_cost.c',
  'cuda/copy/tile_lines.c',
  'cuda/copy/tile_shape.c',
  'cuda/copy/tile_sharing.c',
  'cuda/copy/tile_writes.c',
  'cuda/copy/tiled.c',
  'cuda/device/index_map.c',
  'cuda/merge/merge.c',
  'cuda/plan/cache.c',
  'cuda/plan/choice.c',
  'cuda/plan/planner.c',
  'cuda/plan/queue.c',
  'cuda/reduce/block_layout.c',
  'cuda/reduce/bundles.c',
  'cuda/reduce/columns.c',
  'cuda/reduce/drafts.c',
  'cuda/reduce/group_rounds.c',
  'cuda/reduce/group_tile.c',
  'cuda/reduce/layout.c',
  'cuda/reduce/narrow_rows.c',
  'cuda/reduce/operator.c',
  'cuda/reduce/panel.c',
  'cuda/reduce/passes.c',
  'cuda/reduce/pipelined.c',
  'cuda/reduce/reader_cost.c',
  'cuda/reduce/reduce.c',
  'cuda/reduce/repeats.c',
  'cuda/reduce/rows.c',
  'cuda/reduce/rows_totals.c',
  'cuda/reduce/shared_tile.c',
  'cuda/reduce/small.c',
  'cuda/reduce/split.c',
  'cuda/reduce/staged.c',
  'cuda/reduce/strided.c',
  'cuda/reduce/window.c',
  'cuda/reduce/window_cost.c',
  'cuda/reduce/tile_cost.c',
  'cuda/tile/banks.c',
  'cuda/tile/growth.c',
  'cuda/tile/order.c',
  'cuda/tile/tile.c',
)
if has_cuda
  sources += files(
    'cuda/reduce/panel.cu',
    'cuda/reduce/strided.cu',
    'cuda/copy/direct.cu',
    'cuda/copy/packed.cu',
    'cuda/copy/shifted.cu',
    'cuda/copy/tiled.cu',
    'cuda/merge/merge.cu',
    'cuda/reduce/columns.cu',
    'cuda/reduce/drafted.cu',
    'cuda/reduce/drafted_groups.cu',
    'cuda/reduce/fold.cu',
    'cuda/reduce/pipelined.cu',
    'cuda/reduce/rows.cu',
    'cuda/reduce/small.cu',
    'cuda/reduce/staged.cu',
    'cuda/runtime/assertions.c',
    'cuda/runtime/backend.c',
    'cuda/runtime/current.c',
    'cuda/runtime/launch.c',
    'cuda/runtime/memory.c',
    'cuda/runtime/scope.c',
    'cuda/runtime/stream.c',
  )
else
  sources += files('cuda/runtime/absent.c')
endif

subdir('cuda/convert')
subdir('cuda/scan')
subdir('cuda/segment')

version_arg = '-DTM_VERSION_TEXT="@0@"'.format(meson.project_version())

# The private headers read these.
build_args = ['-DTM_CHECKED=@0@'.format(get_option('checked').to_int()), '-DTM_HAS_CUDA=@0@'.format(has_cuda.to_int())]

# The tests link this too, to reach the planner.
core = static_library(
  'tensormath-core',
  sources,
  include_directories: [public_include, private_include],
  c_args: [version_arg, build_args],
  cuda_args: build_args,
  gnu_symbol_visibility: 'hidden',
  dependencies: [math_dep, cuda_deps],
  pic: true,
  override_options: library_options,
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
  # The names of nvcc's host stubs would add 2 MB. Debug information stays, if there is any.
  link_args: ['-Wl,--version-script=' + exports[0].full_path(), '-Wl,--discard-all'],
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
cmake_dir = get_option('libdir') / 'cmake/tensormath'
cmake_values = {
  'version': meson.project_version(),
  'libdir_to_includedir': import('fs').relative_to(
    get_option('prefix') / get_option('includedir'),
    get_option('prefix') / get_option('libdir'),
  ),
}
foreach name : get_option('default_library') == 'static' ? [] : ['tensormathConfig.cmake', 'tensormathConfigVersion.cmake']
  configure_file(input: f'../cmake/@name@.in', output: name, configuration: cmake_values, format: 'cmake@', install_dir: cmake_dir)
endforeach
