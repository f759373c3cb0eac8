sources += files(
  '../../api/gather.c',
  '../../api/index_rules.c',
  '../../api/labels.c',
  '../../api/segments.c',
  '../../core/indexed.c',
  '../../cpu/gather.c',
  '../../cpu/labels.c',
  '../../cpu/segments.c',
  '../group/group.c',
  '../index/index.c',
  'registers.c',
  'segment.c',
  'shares.c',
  'tiles.c',
  'wide.c',
)
if has_cuda
  sources += files('../group/group.cu', '../group/sort.cu', '../index/index.cu', '../runtime/sort.c', 'join.cu', 'registers.cu', 'tiles.cu', 'wide.cu')
endif
