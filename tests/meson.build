if get_option('fuzz')
  foreach name : ['case_file', 'descriptors']
    executable(
      f'fuzz-@name@',
      f'fuzz/@name@.c',
      c_args: checked_arg,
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
  'errors': ['cpu', 'gpu'],
  'large': ['gpu'],
  'layouts': ['cpu', 'gpu'],
  'merge': ['cpu', 'gpu'],
  'planner': ['cpu'],
  'reference': ['cpu'],
  'strategies': ['gpu'],
  'values': ['cpu', 'gpu'],
}
if has_cuda
  suites += {'execution': ['gpu']}
endif

test_sources = files(
  'harness/buffer.c',
  'harness/case_text.c',
  'harness/check.c',
  'harness/expectation.c',
  'harness/periodic.c',
  'harness/random_case.c',
  'harness/test.c',
  'main.c',
)
test_sources += files(
  'api/errors.c',
  'bench/bench.c',
  'cpu/reference.c',
  'families/large.c',
  'families/layouts.c',
  'families/strategies.c',
  'merge/merge.c',
  'plan/cache.c',
  'plan/planner.c',
  'reduce/accuracy.c',
  'reduce/values.c',
)

suites += {'long_accuracy': ['gpu']}
if has_cuda
  suites += {'kernels': ['gpu']}
  test_sources += files('harness/capture.c', 'runtime/execution.c', 'runtime/kernels.cu')
endif

tm_test = executable(
  'tm-test',
  test_sources,
  c_args: [
    posix_args,
    version_arg,
    checked_arg,
    '-DHAS_CUDA=@0@'.format(has_cuda.to_int()),
    '-DNIST_DIR="@0@"'.format(meson.project_source_root() / '../shared/data/nist'),
  ],
  dependencies: [core_dep, bench_parts_dep, cmocka_dep, dependency('threads')],
  link_language: 'c',
)

foreach name, backends : suites
  foreach backend : backends
    test(f'@name@-@backend@', tm_test, args: [name, backend], suite: name in ['large', 'long_accuracy'] ? 'large' : backend, timeout: 600, is_parallel: backend == 'cpu')
  endforeach
endforeach
if has_dlpack
  test('dlpack', executable('test-dlpack', 'api/dlpack.c', include_directories: '../bench', dependencies: [tensormath_dep, cmocka_dep]))
endif
test('bench-runs', tm_bench, args: ['--only', 'small,medium'], timeout: 120)

if has_cuda
  test('strategies-gpu-captured', tm_test, args: ['strategies', 'gpu'], env: ['TM_TEST_CAPTURE=1'], suite: 'gpu', timeout: 600, is_parallel: false)
endif

add_test_setup('usual', exclude_suites: 'large', is_default: true)
foreach tool : ['memcheck', 'racecheck', 'initcheck', 'synccheck']
  add_test_setup(
    tool,
    exe_wrapper: [find_program('env'), 'compute-sanitizer', '--tool', tool, '--error-exitcode', '1'],
    env: ['TM_TEST_EXACT_SIZES=1', 'TM_REQUIRE_GPU=1'],
  )
endforeach
