! A program in the old style: mpif.h, and the procedures of MPI-1.
! ranks: 2
      program fixed
      use checks
      include 'mpif.h'
      integer status(MPI_STATUS_SIZE), states(MPI_STATUS_SIZE, 3)
      integer reqs(3), where(3), got(3), blocks(2), disps(2), types(2)
      integer(kind=MPI_ADDRESS_KIND) places(1)
      integer, volatile :: lone
      double precision x(6), start
      character*(MPI_MAX_OBJECT_NAME) name
      logical flag
      external larger

      call MPI_INIT(ierr)
      start = MPI_WTIME()
      call MPI_COMM_RANK(MPI_COMM_WORLD, me, ierr)
      call check(ierr .eq. MPI_SUCCESS, 'ierror')
      nother = 1 - me

      x = me
      call MPI_SENDRECV_REPLACE(x, 6, MPI_DOUBLE_PRECISION, nother, 7,
     &     MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status, ierr)
      call MPI_GET_COUNT(status, MPI_DOUBLE_PRECISION, n, ierr)
      call check(status(MPI_SOURCE) .eq. nother .and. n .eq. 6 .and.
     &     status(MPI_TAG) .eq. 7 .and. nint(x(6)) .eq. nother,
     &     'a status')

! The sentinels.
      n = me + 1
      call MPI_ALLREDUCE(MPI_IN_PLACE, n, 1, MPI_INTEGER, MPI_SUM,
     &     MPI_COMM_WORLD, ierr)
      call check(n .eq. 3, 'MPI_IN_PLACE')
      lone = 10 + me
      call MPI_GET_ADDRESS(lone, places(1), ierr)
      call MPI_TYPE_CREATE_HINDEXED_BLOCK(1, 1, places, MPI_INTEGER,
     &     itype, ierr)
      call MPI_TYPE_COMMIT(itype, ierr)
      call MPI_SENDRECV_REPLACE(MPI_BOTTOM, 1, itype, nother, 7, nother,
     &     7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
      call check(lone .eq. 10 + nother, 'MPI_BOTTOM')
      call check(all(MPI_STATUS_IGNORE .eq. 0), 'MPI_STATUS_IGNORE')
      call MPI_TYPE_FREE(itype, ierr)
      call check(itype .eq. MPI_DATATYPE_NULL, 'a freed handle')
      call check(MPI_AINT_DIFF(MPI_AINT_ADD(places(1), 8_8), places(1))
     &     .eq. 8, 'arithmetic on addresses')
      got = nother
      call MPI_DIST_GRAPH_CREATE_ADJACENT(MPI_COMM_WORLD, 1, got,
     &     MPI_UNWEIGHTED, 1, got, MPI_UNWEIGHTED, MPI_INFO_NULL,
     &     .false., igraph, ierr)
      call MPI_DIST_GRAPH_NEIGHBORS_COUNT(igraph, n, m, flag, ierr)
      call check(.not. flag, 'MPI_UNWEIGHTED')

! Requests are counted from 1.
      reqs = MPI_REQUEST_NULL
      call MPI_WAITANY(3, reqs, n, status, ierr)
      call check(n .eq. MPI_UNDEFINED, 'no request to wait for')
      call MPI_IBARRIER(MPI_COMM_WORLD, reqs(3), ierr)
      call MPI_WAITANY(3, reqs, n, status, ierr)
      call check(n .eq. 3, 'the index of MPI_WAITANY')
      call MPI_IRECV(got, 1, MPI_INTEGER, nother, 4, MPI_COMM_WORLD,
     &     reqs(2), ierr)
      call MPI_SEND(me, 1, MPI_INTEGER, nother, 4, MPI_COMM_WORLD, ierr)
      call MPI_WAITSOME(3, reqs, n, where, states, ierr)
      call check(n .eq. 1 .and. where(1) .eq. 2 .and.
     &     states(MPI_TAG, 1) .eq. 4, 'the indices of MPI_WAITSOME')
      call MPI_TESTSOME(3, reqs, n, where, MPI_STATUSES_IGNORE, ierr)
      call check(n .eq. MPI_UNDEFINED, 'no request to test')

! MPI-1 has default integers for addresses and attributes.
      blocks = 1
      disps = [-4, 8]
      types = MPI_INTEGER
      call MPI_TYPE_STRUCT(2, blocks, disps, types, itype, ierr)
      got = 99
      call MPI_TYPE_LB(itype, got(1), ierr)
      call MPI_TYPE_EXTENT(itype, got(2), ierr)
      call check(all(got .eq. [-4, 16, 99]), 'bounds')
      call MPI_KEYVAL_CREATE(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0,
     &     ierr)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, -5, ierr)
      call MPI_COMM_DUP(MPI_COMM_WORLD, idup, ierr)
      call MPI_ATTR_GET(idup, key, got(2), flag, ierr)
      call check(flag .and. all(got .eq. [-4, -5, 99]), 'an attribute')
      call MPI_ATTR_GET(MPI_COMM_WORLD, MPI_TAG_UB, n, flag, ierr)
      call check(flag .and. n .ge. 32767, 'MPI_TAG_UB')

      call MPI_COMM_SET_NAME(idup, 'solver   ', ierr)
      call MPI_COMM_GET_NAME(idup, name, n, ierr)
      call check(name .eq. 'solver' .and. n .eq. 6, 'a name')
      call MPI_OP_CREATE(larger, .true., iop, ierr)
      call MPI_ALLREDUCE(dble(me), x, 1, MPI_DOUBLE_PRECISION, iop,
     &     MPI_COMM_WORLD, ierr)
      call check(nint(x(1)) .eq. 1, 'an operation')
      call MPI_PCONTROL(1)
      call check(PMPI_WTIME() .gt. start, 'MPI_WTIME')
      call MPI_FINALIZE(ierr)
      if (me .eq. 0) print '(a)', 'ok mpif.h'
      end

      subroutine larger(x, y, n, itype)
      use checks
      include 'mpif.h'
      double precision x(n), y(n)
      call check(itype .eq. MPI_DOUBLE_PRECISION, 'the datatype')
      y = max(x, y)
      end
