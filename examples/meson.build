if has_cuda
  normalise_batch = executable('normalise-batch', 'normalise_batch.cu', dependencies: [tensormath_dep, cuda_deps])
  test('example-normalise-batch', normalise_batch, suite: 'gpu')
endif
