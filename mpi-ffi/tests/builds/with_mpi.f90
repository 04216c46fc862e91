program with_mpi
  use mpi
  implicit none
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Bcast(rank, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  if (rank /= 1) error stop
end program
