if has_cuda
  normalise_batch = executable('normalise-batch', 'normalise_batch.cu', dependencies: [tensormath_dep, cuda_deps])
  test('example-normalise-batch', normalise_batch, suite: 'gpu')
endif

test('example-prepare-images', executable('prepare-images', 'prepare_images.c', dependencies: [tensormath_dep, math_dep]))
test('example-streaming', executable('streaming', 'streaming.c', dependencies: [tensormath_dep, math_dep]))
test('example-climatology', executable('climatology', 'climatology.c', dependencies: [tensormath_dep, math_dep]))

if get_option('python') != '' and not get_option('tests').disabled()
  test(
    'example-ragged-batch',
    python,
    args: files('ragged_batch.py'),
    env: {'PYTHONPATH': meson.project_build_root() / 'bindings/python'},
    depends: package,
  )
endif

if has_fortran
  channel_flow = executable(
    'channel-flow',
    'channel_flow.f90',
    dependencies: tensormath_fortran_dep,
    link_language: 'fortran',
    override_options: fortran_options,
  )
  test('example-channel-flow', channel_flow)
endif

mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
mpirun = find_program('mpirun', required: get_option('mpi'))
if mpi_dep.found() and mpirun.found()
  # Open MPI otherwise refuses containers, which run as root and may have one core.
  mpi_env = ['OMPI_ALLOW_RUN_AS_ROOT=1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1', 'OMPI_MCA_rmaps_base_oversubscribe=1', 'OMPI_MCA_btl=self,vader']
  distributed = executable('distributed', 'distributed.c', dependencies: [tensormath_dep, math_dep, mpi_dep])
  test('example-distributed', mpirun, args: ['-n', '2', distributed], env: mpi_env, is_parallel: false)
  same_bits = executable('same-bits', 'same_bits.c', dependencies: [tensormath_dep, mpi_dep])
  foreach ranks : ['1', '2', '3', '5']
    test(f'example-same-bits-@ranks@', mpirun, args: ['-n', ranks, same_bits], env: mpi_env, is_parallel: false)
  endforeach
endif

has_dlpack = cc.has_header('dlpack/dlpack.h')
