! What every Fortran test is compiled with. It uses no form of MPI, so it suits them all.
module checks
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
contains
  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: what
    if (condition) return
    write (error_unit, '(2a)') 'FAIL: ', what
    error stop 1
  end subroutine
end module
