fortran_test = executable(
  'tm-test-fortran',
  'arrays.f90',
  'harness.f90',
  'main.f90',
  'operations.f90',
  'refusals.f90',
  # The data are small integers, so most results are exact.
  fortran_args: '-Wno-compare-reals',
  dependencies: tensormath_fortran_dep,
  link_language: 'fortran',
  override_options: fortran_options,
)
foreach backend : ['cpu', 'gpu']
  test(f'fortran-@backend@', fortran_test, args: backend, suite: backend, is_parallel: backend == 'cpu')
endforeach
test(
  'fortran-stops',
  find_program('sh'),
  args: ['-c', '! text=$("$0" cpu stop 2>&1) && echo "$text" | grep "tm_reduce_sum: dim names dim 2"', fortran_test],
  suite: 'cpu',
)
