project('finds_mpi', 'c', 'cpp', 'fortran')

foreach source, language : {
  'with_c.c': 'c',
  'with_cxx.cpp': 'cpp',
  'with_mpif_h.f': 'fortran',
  'with_mpi.f90': 'fortran',
  'with_mpi_f08.f90': 'fortran',
}
  executable(source.split('.')[0], source, dependencies: dependency('mpi', language: language))
endforeach
