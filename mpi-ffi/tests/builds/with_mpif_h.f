      program with_mpif_h
      implicit none
      include 'mpif.h'
      integer ranks, error
      ranks = 1
      call MPI_Init(error)
      call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, error)
      call MPI_Finalize(error)
      if (ranks .ne. 2) stop 1
      end
