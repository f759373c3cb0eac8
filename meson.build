project(
  'tensormath',
  'c',
  version: '0.2.0',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'c_std=c11', 'cuda_std=c++17', 'warning_level=2', 'default_library=both'],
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
  nvcc = meson.get_compiler('cuda')
  if nvcc.version().version_compare('<12.4')
    error('nvcc is version @0@, but the CUDA backend needs 12.4 or later; -Dcuda=disabled builds without it'.format(nvcc.version()))
  endif
  archs = get_option('cuda-archs')
  if archs.length() == 0
    query = run_command('sh', '-c', 'nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -nu | grep -x "[0-9]*"', check: false)
    archs = query.returncode() == 0 ? query.stdout().split() : ['90']
  endif
  known = run_command(nvcc.cmd_array(), '--list-gpu-code', check: true).stdout().split()
  foreach arch : archs
    number = arch.strip('af')
    if number.to_int() < 70
      error(f'tensormath needs a GPU of sm_70 or later, not sm_@arch@. Choose others with -Dcuda-archs, or use -Dcuda=disabled')
    elif f'sm_@number@' not in known
      error(
        'CUDA @0@ cannot build for sm_@1@, only for @2@.'.format(nvcc.version(), arch, ' '.join(known)),
        'Use a toolkit that can (CUDA 12 for sm_70 and sm_72), or choose others with -Dcuda-archs',
      )
    endif
  endforeach
  foreach arch : archs
    add_project_arguments(f'-gencode=arch=compute_@arch@,code=sm_@arch@', language: 'cuda')
  endforeach
  newest = archs[-1]
  add_project_arguments(
    f'-gencode=arch=compute_@newest@,code=compute_@newest@',
    '-Xcompiler=-fvisibility=hidden,-Wno-unused-parameter,-Wno-missing-field-initializers',
    '--threads=0',
    nvcc.version().version_compare('>=12.8') ? ['--compress-mode=size'] : [],
    '-Xfatbin=-compress-all',
    language: 'cuda',
  )
  # nvcc's host stubs need the C++ runtime, which a C program would not link by itself.
  cuda_deps = [
    dependency('cuda', modules: ['cudart_static'], include_type: 'system'),
    dependency('dl'),
    cc.find_library('stdc++'),
  ]
  summary('CUDA architectures', archs, list_sep: ', ')
endif
summary('CUDA backend', has_cuda, bool_yn: true)

# Before Meson 1.8 a subproject takes its parent's standards and build type, which is debug unless the user chose
# one. Kernels built so are far slower, so they are built so only on request.
library_options = {'c_std': 'c11'} + (has_cuda ? {'cuda_std': 'c++17'} : {})
if meson.is_subproject() and meson.version().version_compare('<1.8') and not get_option('debug-subproject')
  library_options += {'optimization': '3', 'debug': false}
endif

public_include = include_directories('include')
subdir('src')
subdir('bindings/fortran')
if get_option('python') != ''
  subdir('bindings/python')
endif
if not meson.is_subproject() and not get_option('wheel')
  subdir('bench')
  subdir('examples')
  subdir('tests')
endif
