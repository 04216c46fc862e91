program with_mpi_f08
  use mpi_f08
  implicit none
  integer :: values(2) = [1, 2]
  call MPI_Init()
  call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Finalize()
  if (any(values /= [2, 4])) error stop
end program
