posix_args = ['-D_POSIX_C_SOURCE=200809L']
suite_path = meson.current_source_dir() / 'cases.csv'

# All that needs no GPU; the tests link it too.
bench_parts = static_library(
  'bench-parts',
  'case.c',
  'case_file.c',
  'fields.c',
  'indices.c',
  'machine_cpu.c',
  'measure.c',
  'operation.c',
  'report.c',
  'sweep.c',
  'traffic.c',
  include_directories: public_include,
  c_args: posix_args,
)
bench_parts_dep = declare_dependency(link_with: bench_parts, include_directories: '.', dependencies: math_dep)

tm_bench = executable(
  'tm-bench',
  'main.c',
  'options.c',
  has_cuda ? ['cub.cu', 'machine_gpu.cu'] : 'machine_absent.c',
  c_args: [posix_args, f'-DSUITE_PATH="@suite_path@"'],
  dependencies: [tensormath_dep, bench_parts_dep, cuda_deps],
  link_language: 'c',
)

if has_cuda
  executable(
    'tm-bench-views',
    'views.cu',
    objects: tm_bench.extract_objects('cub.cu', 'machine_gpu.cu'),
    dependencies: [tensormath_dep, bench_parts_dep, cuda_deps],
    link_language: 'c',
  )
endif
