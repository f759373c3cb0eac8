cmocka_dep = dependency('cmocka', version: '>=1.1.5', required: get_option('tests'))
if not cmocka_dep.found()
  subdir_done()
endif

# Each suite, and the backends that it runs on.
suites = {
  'accuracy': ['cpu', 'gpu'],
  'bench': ['cpu'],
  'errors': ['cpu', 'gpu'],
  'large': ['gpu'],
  'layouts': ['cpu', 'gpu'],
  'planner': ['cpu'],
  'reference': ['cpu'],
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
  'harness/random_case.c',
  'harness/test.c',
  'main.c',
)
foreach name, backends : suites
  test_sources += files(f'test_@name@.c')
endforeach

tm_test = executable(
  'tm-test',
  test_sources,
  c_args: [
    posix_args,
    version_arg,
    '-DHAS_CUDA=@0@'.format(has_cuda.to_int()),
    '-DNIST_DIR="@0@"'.format(meson.project_source_root() / '../shared/data/nist'),
  ],
  dependencies: [core_dep, bench_parts_dep, cmocka_dep, dependency('threads')],
  link_language: 'c',
)

foreach name, backends : suites
  foreach backend : backends
    test(f'@name@-@backend@', tm_test, args: [name, backend], suite: name == 'large' ? name : backend, timeout: 600)
  endforeach
endforeach
test('bench-runs', tm_bench, args: ['--only', 'small,medium'], timeout: 120)

add_test_setup('usual', exclude_suites: 'large', is_default: true)
