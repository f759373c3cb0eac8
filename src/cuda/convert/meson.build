sources += files(
  '../../api/convert.c',
  '../../cpu/convert.c',
  'convert.c',
  'direct.c',
  'formula.c',
  'packed.c',
  'rows.c',
  'table_plan.c',
  'tiled.c',
)
if has_cuda
  sources += files('direct.cu', 'packed.cu', 'rows.cu', 'tiled.cu')
endif
