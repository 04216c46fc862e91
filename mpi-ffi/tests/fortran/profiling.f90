! A profiler sees each call once, from every form, whichever language's names it intercepts.
! profiling.c intercepts C's. This file intercepts Fortran's MPI_Barrier too.
! ranks: 1
module tally
  use checks
  implicit none
  integer, bind(c) :: sendrecvs = 0, attributes = 0, barriers = 0, others = 0
contains
  subroutine expect(count, form)
    integer, intent(in) :: count
    character(len=*), intent(in) :: form
    call check(all([sendrecvs, attributes, barriers, others] == [count, count, count, 0]), form)
  end subroutine
end module

subroutine MPI_Barrier(comm, ierror)
  use tally
  use mpi, only: PMPI_Barrier
  integer :: comm, ierror
  barriers = barriers + 1
  call PMPI_Barrier(comm, ierror)
end subroutine

subroutine MPI_Barrier_f08(comm, ierror)
  use tally
  use mpi_f08, only: MPI_Comm, PMPI_Barrier
  type(MPI_Comm), intent(in) :: comm
  integer, optional, intent(out) :: ierror
  barriers = barriers + 1
  call PMPI_Barrier(comm, ierror)
end subroutine

subroutine with_include
  implicit none
  include 'mpif.h'
  integer :: x(2), ierror
  integer(kind=MPI_ADDRESS_KIND) :: value
  logical :: flag
  x = 0
  call MPI_Sendrecv_replace(x, 2, MPI_INTEGER, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
  call PMPI_Sendrecv_replace(x, 2, MPI_INTEGER, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
  call MPI_Barrier(MPI_COMM_SELF, ierror)
end subroutine

subroutine with_module
  use mpi
  implicit none
  integer :: x(2), ierror
  integer(kind=MPI_ADDRESS_KIND) :: value
  logical :: flag
  x = 0
  call MPI_Sendrecv_replace(x, 2, MPI_INTEGER, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
  call PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
  call MPI_Barrier(MPI_COMM_SELF, ierror)
end subroutine

program profiling
  use tally
  use mpi_f08
  implicit none
  integer :: x(4), step
  integer(kind=MPI_ADDRESS_KIND) :: value
  logical :: flag

  call MPI_Init
  call with_include
  call expect(1, 'mpif.h')
  call with_module
  call expect(2, 'the mpi module')
  x = 0
  do step = 1, 2
    call MPI_Sendrecv_replace(x(::step), 2, MPI_INTEGER, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call PMPI_Sendrecv_replace(x(::step), 2, MPI_INTEGER, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag)
    call MPI_Barrier(MPI_COMM_SELF)
    call expect(2 + step, 'mpi_f08')
  end do
  call MPI_F_sync_reg(x)
  call MPI_Finalize
  print '(a)', 'ok calls are intercepted once'
end program
