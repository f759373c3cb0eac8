fortran = get_option('fortran').require(
  cc.get_id() == 'gcc' or (get_option('b_sanitize') == 'none' and not get_option('fuzz')),
  error_message: 'gfortran cannot link the sanitizers of another compiler',
)
has_fortran = add_languages('fortran', required: fortran, native: false)
if has_fortran
  fc = meson.get_compiler('fortran')
  has_fortran = fortran.require(
    fc.get_id() == 'gcc' and fc.version().version_compare('>=12'),
    error_message: 'this needs gfortran 12 or later; docs/fortran.md shows how to use another compiler',
  ).allowed()
endif
summary('Fortran module', has_fortran, bool_yn: true)
if not has_fortran
  subdir_done()
endif

# Each Fortran compiler has descriptors of its own, so the C compiler's copy of their header will not do.
descriptors = run_command(fc.cmd_array(), '-print-file-name=include/ISO_Fortran_binding.h', check: true).stdout().strip()
fortran_options = {'fortran_std': 'f2018'}
tensormath_fortran = library(
  'tensormath-fortran',
  'src/array.c',
  'src/call.c',
  'src/contexts.c',
  'src/copies.c',
  'src/indices.c',
  'src/message.c',
  'src/reductions.c',
  'src/scans.c',
  'src/summaries.c',
  'src/tensormath.f90',
  configure_file(input: descriptors, output: 'ISO_Fortran_binding.h', copy: true),
  c_args: '-fvisibility=hidden',
  dependencies: tensormath_dep,
  link_language: 'fortran',
  override_options: fortran_options + {'c_std': 'c11'},
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)
tensormath_fortran_dep = declare_dependency(link_with: tensormath_fortran)
meson.override_dependency('tensormath-fortran', tensormath_fortran_dep)

# Meson does not install module files by itself.
custom_target(
  output: 'tensormath.mod',
  command: ['cp', tensormath_fortran.full_path() + '.p/tensormath.mod', '@OUTPUT@'],
  input: tensormath_fortran,
  install: true,
  install_dir: get_option('includedir') / 'tensormath-fortran',
)
source_dir = get_option('datadir') / 'tensormath/fortran'
install_subdir('src', install_dir: source_dir, strip_directory: true)
import('pkgconfig').generate(
  tensormath_fortran,
  description: 'The Fortran module of tensormath',
  requires: tensormath,
  subdirs: 'tensormath-fortran',
  variables: {'sourcedir': '${prefix}' / source_dir},
)
if get_option('default_library') != 'static'
  configure_file(
    input: '../../cmake/tensormathFortran.cmake.in',
    output: 'tensormathFortran.cmake',
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: cmake_dir,
  )
endif

if not meson.is_subproject() and not get_option('tests').disabled()
  subdir('tests')
endif
