if get_option('fuzz')
  foreach name : ['case_file', 'descriptors']
    executable(
      f'fuzz-@name@',
      f'fuzz/@name@.c',
      'harness/launches.c',
      c_args: build_args,
      link_args: '-fsanitize=fuzzer',
      dependencies: [core_dep, bench_parts_dep],
    )
  endforeach
endif

cmocka_dep = dependency('cmocka', version: '>=1.1.5', required: get_option('tests'))
if not cmocka_dep.found()
  subdir_done()
endif

# Each suite, and the backends that it runs on.
suites = {
  'accuracy': ['cpu', 'gpu'],
  'bench': ['cpu'],
  'cache': ['cpu'],
  'convert_layouts': ['cpu', 'gpu'],
  'convert_planner': ['cpu'],
  'convert_values': ['cpu', 'gpu'],
  'copy_planner': ['cpu'],
  'drafts': ['cpu', 'gpu'],
  'errors': ['cpu', 'gpu'],
  'garbage': ['cpu', 'gpu'],
  'large': ['gpu'],
  'layouts': ['cpu', 'gpu'],
  'long_accuracy': ['gpu'],
  'long_conversions': ['gpu'],
  'long_scans': ['gpu'],
  'long_segments': ['gpu'],
  'long_totals': ['gpu'],
  'merge': ['cpu', 'gpu'],
  'overlap': ['cpu', 'gpu'],
  'planner': ['cpu'],
  'recipes': ['cpu', 'gpu'],
  'reduce_planner': ['cpu'],
  'reference': ['cpu'],
  'released_totals': ['cpu', 'gpu'],
  'reproducible_bits': ['gpu'],
  'reproducible_values': ['cpu', 'gpu'],
  'scan_layouts': ['cpu', 'gpu'],
  'scan_planner': ['cpu'],
  'scan_values': ['cpu', 'gpu'],
  'segment_layouts': ['cpu', 'gpu'],
  'segment_planner': ['cpu'],
  'segment_values': ['cpu', 'gpu'],
  'shuffles': ['cpu', 'gpu'],
  'statistics': ['cpu', 'gpu'],
  'totals': ['cpu', 'gpu'],
  'values': ['cpu', 'gpu'],
  'vast': ['cpu'],
}
test_sources = files(
  'api/errors.c',
  'api/overlap.c',
  'api/recipes.c',
  'bench/bench.c',
  'convert/cases.c',
  'convert/layouts.c',
  'convert/long.c',
  'convert/planner.c',
  'convert/values.c',
  'copy/cases.c',
  'copy/planner.c',
  'cpu/reference.c',
  'families/large.c',
  'families/layouts.c',
  'harness/buffer.c',
  'harness/case_text.c',
  'harness/expectation.c',
  'harness/launches.c',
  'harness/random_layout.c',
  'harness/test.c',
  'harness/trial.c',
  'main.c',
  'merge/merge.c',
  'plan/cache.c',
  'plan/planned.c',
  'plan/planner.c',
  'plan/vast.c',
  'reduce/accuracy.c',
  'reduce/cases.c',
  'reduce/drafts.c',
  'reduce/listed.c',
  'reduce/oracle.c',
  'reduce/periodic.c',
  'reduce/planner.c',
  'reduce/random_cases.c',
  'reduce/statistics.c',
  'reduce/values.c',
  'released/totals.c',
  'reproducible/bits.c',
  'reproducible/cases.c',
  'reproducible/long.c',
  'reproducible/results.c',
  'reproducible/shuffles.c',
  'reproducible/totals.c',
  'reproducible/values.c',
  'scan/cases.c',
  'scan/layouts.c',
  'scan/long.c',
  'scan/oracle.c',
  'scan/planner.c',
  'scan/values.c',
  'segments/cases.c',
  'segments/garbage.c',
  'segments/group_cases.c',
  'segments/layouts.c',
  'segments/long.c',
  'segments/move_cases.c',
  'segments/planner.c',
  'segments/values.c',
)
test_libraries = []
if has_cuda
  suites += {'crowding': ['gpu'], 'devices': ['cpu'], 'execution': ['gpu'], 'guest': ['gpu'], 'kernels': ['gpu'], 'strategies': ['cpu', 'gpu']}
  test_sources += files(
    'families/paths.c',
    'families/planted.c',
    'families/strategies.c',
    'harness/capture.c',
    'harness/late_work.cu',
    'runtime/devices.c',
    'runtime/execution.c',
    'runtime/kernels.cu',
    'scan/crowding.cu',
  )
  test_libraries += static_library(
    'guest',
    'runtime/guest.cu',
    cuda_args: [build_args, '--default-stream=per-thread'],
    dependencies: [core_dep, bench_parts_dep, cmocka_dep],
  )
endif

tm_test = executable(
  'tm-test',
  test_sources,
  c_args: [
    posix_args,
    version_arg,
    build_args,
  ],
  dependencies: [core_dep, bench_parts_dep, cmocka_dep, dependency('threads')],
  link_with: test_libraries,
  link_language: 'c',
)

foreach name, backends : suites
  foreach backend : backends
    test(f'@name@-@backend@', tm_test, args: [name, backend], suite: name == 'large' or name.startswith('long_') ? 'large' : backend, timeout: 600, is_parallel: backend == 'cpu')
  endforeach
endforeach
if has_dlpack
  test('dlpack', executable('test-dlpack', 'api/dlpack.c', include_directories: '../bench', dependencies: [tensormath_dep, cmocka_dep]))
endif
test('released-program', executable('released-program', 'released/program.c', include_directories: 'released', link_with: tensormath))
test('bench-runs', tm_bench, args: ['--only', 'small,medium'], timeout: 120)

if has_cuda
  test('strategies-gpu-captured', tm_test, args: ['strategies', 'gpu'], env: ['TM_TEST_CAPTURE=1'], suite: 'gpu', timeout: 600, is_parallel: false)
endif

add_test_setup('usual', exclude_suites: 'large', is_default: true)
# By itself the sanitizer keeps too little room for the barriers of feed.cuh.
foreach tool : ['memcheck', 'racecheck', 'initcheck', 'synccheck']
  add_test_setup(
    tool,
    exe_wrapper: [find_program('env'), 'compute-sanitizer', '--tool', tool, '--num-cuda-barriers', '64', '--error-exitcode', '1'],
    env: ['TM_TEST_EXACT_SIZES=1', 'TM_REQUIRE_GPU=1'],
  )
endforeach
