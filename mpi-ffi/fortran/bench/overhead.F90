! Times the same calls through C's names, the mpi module and mpi_f08, in turns, on 2 ranks:
!
!     mpifort -O2 overhead.F90 -o overhead && mpiexec -n 2 ./overhead
!
! The file includes itself once for each form.
#ifndef FORM
module c_names
  use mpi, only: MPI_COMM_WORLD, MPI_DOUBLE_PRECISION, MPI_SUM
  implicit none
  integer(kind=8), parameter :: MPI_STATUS_IGNORE = 1, MPI_STATUSES_IGNORE = 1
  interface
    subroutine MPI_Send(buf, count, datatype, dest, tag, comm) bind(c, name='MPI_Send')
      real(kind=8) :: buf(*)
      integer, value :: count, datatype, dest, tag, comm
    end
    subroutine MPI_Recv(buf, count, datatype, source, tag, comm, status) bind(c, name='MPI_Recv')
      real(kind=8) :: buf(*)
      integer, value :: count, datatype, source, tag, comm
      integer(kind=8), value :: status
    end
    subroutine MPI_Isend(buf, count, datatype, dest, tag, comm, request) bind(c, name='MPI_Isend')
      real(kind=8) :: buf(*)
      integer, value :: count, datatype, dest, tag, comm
      integer :: request
    end
    subroutine MPI_Irecv(buf, count, datatype, source, tag, comm, request) bind(c, name='MPI_Irecv')
      real(kind=8) :: buf(*)
      integer, value :: count, datatype, source, tag, comm
      integer :: request
    end
    subroutine MPI_Waitall(count, requests, statuses) bind(c, name='MPI_Waitall')
      integer, value :: count
      integer :: requests(*)
      integer(kind=8), value :: statuses
    end
    subroutine MPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm) bind(c, name='MPI_Allreduce')
      real(kind=8) :: sendbuf(*), recvbuf(*)
      integer, value :: count, datatype, op, comm
    end
  end interface
end module

#define FORM c_names
#define RUN run_c
#define REQUEST integer
#define LAST
#include "overhead.F90"
#define FORM mpi
#define RUN run_f90
#define REQUEST integer
#define LAST , ierror
#include "overhead.F90"
#define FORM mpi_f08
#define RUN run_f08
#define REQUEST type(MPI_Request)
#define LAST
#include "overhead.F90"

program overhead
  use mpi_f08
  implicit none
  integer, parameter :: turns = 401, calls = 1280
  character(len=*), parameter :: names(3) = ['ping-pong', 'stream   ', 'allreduce']
  real(kind=8) :: times(turns, 3), start
  integer :: rank, test, turn, form

  call MPI_Init
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) print '(a)', '8 bytes      C, ns   mpi / C   mpi_f08 / C'
  do test = 1, 3
    do turn = 1, turns
      do form = 1, 3
        call MPI_Barrier(MPI_COMM_WORLD)
        start = MPI_Wtime()
        if (form == 1) call run_c(test, rank, calls)
        if (form == 2) call run_f90(test, rank, calls)
        if (form == 3) call run_f08(test, rank, calls)
        times(turn, form) = (MPI_Wtime() - start)*1d9/calls
      end do
    end do
    if (rank == 0) print '(a, f9.1, f10.3, f14.3)', names(test), median(times(:, 1)), &
      median(times(:, 2)/times(:, 1)), median(times(:, 3)/times(:, 1))
  end do
  call MPI_Finalize

contains

  real(kind=8) function median(values)
    real(kind=8), intent(in) :: values(turns)
    integer :: i
    median = minval(values, [(2*count(values <= values(i)) > turns, i=1, turns)])
  end function
end program
#else
subroutine RUN(test, rank, calls)
  use FORM
  implicit none
  integer, parameter :: window = 64
  integer :: test, rank, calls, i, j, ierror
  real(kind=8), save, asynchronous :: out(1) = 0, in(1)
  real(kind=8), save, asynchronous :: many(1, window) = 0
  REQUEST :: requests(window)

  select case (test)
  case (1)
    do i = 1, calls/2
      if (rank == 0) call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD LAST)
      call MPI_Recv(in, 1, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE LAST)
      if (rank == 1) call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD LAST)
    end do
  case (2)
    do i = 1, calls/window
      do j = 1, window
        if (rank == 0) then
          call MPI_Isend(many(:, j), 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, requests(j) LAST)
        else
          call MPI_Irecv(many(:, j), 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, requests(j) LAST)
        end if
      end do
      call MPI_Waitall(window, requests, MPI_STATUSES_IGNORE LAST)
      if (rank == 0) call MPI_Recv(in, 0, MPI_DOUBLE_PRECISION, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE LAST)
      if (rank == 1) call MPI_Send(out, 0, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD LAST)
    end do
  case default
    do i = 1, calls
      call MPI_Allreduce(out, in, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD LAST)
    end do
  end select
end subroutine
#undef FORM
#undef RUN
#undef REQUEST
#undef LAST
#endif
