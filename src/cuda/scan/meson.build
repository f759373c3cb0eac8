sources += files(
  '../../api/scan.c',
  '../../cpu/scan.c',
  'chain.c',
  'estimate.c',
  'lattice.c',
  'layout.c',
  'scan.c',
  'search.c',
  'shape.c',
  'short_scan.c',
  'stamps.c',
  'store.c',
  'teams.c',
  'tiles.c',
  'walk.c',
)
if has_cuda
  sources += files('chain.cu', 'short_scan.cu', 'walk.cu')
endif
