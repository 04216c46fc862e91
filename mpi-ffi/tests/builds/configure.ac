AC_INIT([finds_mpi], [1])
AC_PROG_CC
AC_PROG_CXX
AC_PROG_F77
AC_PROG_FC
m4_foreach([language], [[C], [C++], [Fortran 77], [Fortran]], [
  AC_LANG(language)
  AX_MPI([], [AC_MSG_ERROR([no MPI for language])])
])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
