project(
  'tensormath',
  'c',
  version: '0.1.0',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'c_std=c11', 'warning_level=2', 'default_library=both'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-Wshadow',
  '-Wconversion',
  '-Wstrict-prototypes',
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif
math_dep = cc.find_library('m')

has_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
cuda_deps = []
if has_cuda
  archs = get_option('cuda-archs')
  if archs.length() == 0
    query = run_command('sh', '-c', 'nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -nu | grep -x "[0-9]*"', check: false)
    archs = query.returncode() == 0 ? query.stdout().split() : ['90']
  endif
  foreach arch : archs
    add_project_arguments(f'-gencode=arch=compute_@arch@,code=sm_@arch@', language: 'cuda')
  endforeach
  newest = archs[-1]
  add_project_arguments(
    f'-gencode=arch=compute_@newest@,code=compute_@newest@',
    '-Xcompiler=-fvisibility=hidden',
    '--threads=0',
    '--compress-mode=size',
    '-Xfatbin=-compress-all',
    language: 'cuda',
  )
  # nvcc's host stubs need the C++ runtime, which a C program would not link by itself.
  cuda_deps = [dependency('cuda', modules: ['cudart_static'], include_type: 'system'), cc.find_library('stdc++')]
  summary('CUDA architectures', archs, list_sep: ', ')
endif
summary('CUDA backend', has_cuda, bool_yn: true)

public_include = include_directories('include')
subdir('src')
if not meson.is_subproject()
  subdir('bench')
  subdir('examples')
  subdir('tests')
endif
