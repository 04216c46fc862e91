! In mpi_f08, an array section acts as its elements would if they were contiguous.
! ranks: 2
! args:
! fails: overrun | 2 | MPI_Send on "MPI_COMM_WORLD": the array section has 12 bytes, but
program sections
  use checks
  use mpi_f08
  implicit none
  integer, parameter :: n = 6
  type(MPI_Comm) :: world
  integer :: rank, other, i
  integer(kind=8) :: seed = 1
  integer, target, asynchronous :: a(n, n, n), b(n, n, n)
  integer :: numbered(n, n, n), expected(n, n, n)

  call MPI_Init
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank)
  other = 1 - rank
  numbered = reshape([(i, i=1, n**3)], shape(numbered))
  if (command_argument_count() > 0) then
    if (rank == 0) call MPI_Send(numbered(1:5:2, 1, 1), 4, MPI_INTEGER, 1, 0, world)
    call MPI_Barrier(world)
  end if
  do i = 1, 2000
    call random_case
  end do
  call collectives
  call unfinished_collectives
  call windows_and_files
  call partitions
  call refusals
  call MPI_Finalize
  if (rank == 0) print '(a)', 'ok array sections'

contains

  integer function random(most)
    integer, intent(in) :: most
    seed = mod(seed*48271, 2147483647_8)
    random = 1 + int(mod(seed, int(most, 8)))
  end function

  ! Any section, with a datatype that may cover part of an element, or several, or leave gaps.
  subroutine random_case
    integer :: first(3), last(3), step(3), axis, kind, count, extent
    integer, pointer :: from(:, :, :), to(:, :, :)
    integer, allocatable :: flat_from(:, :, :), flat_to(:, :, :)
    type(MPI_Datatype) :: datatype, inner
    type(MPI_Request) :: requests(2)

    do axis = 1, 3
      first(axis) = merge(1, random(n), random(3) == 1)
      last(axis) = merge(n, random(n), random(3) == 1)
      step(axis) = sign(random(2), last(axis) - first(axis))
    end do
    from => a(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3))
    to => b(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3))
    kind = random(5)
    extent = merge(1, 1 + random(4), kind <= 2)
    select case (kind)
    case (1)
      call MPI_Type_dup(MPI_INTEGER, datatype)
    case (2)
      call MPI_Type_dup(MPI_BYTE, datatype)
    case (3)
      call MPI_Type_contiguous(extent, MPI_INTEGER, datatype)
    case (4)
      call MPI_Type_indexed(2, [1, 1], [extent - 1, 0], MPI_INTEGER, datatype)
    case default
      call MPI_Type_contiguous(extent - 1, MPI_INTEGER, inner)
      call MPI_Type_create_resized(inner, 0_8, 4_8*extent, datatype)
      call MPI_Type_free(inner)
    end select
    call MPI_Type_commit(datatype)
    count = size(from)*merge(4, 1, kind == 2)/extent
    if (random(2) == 1) count = random(count + 1) - 1

    ! The same calls on contiguous copies say what is right.
    a = numbered*257
    b = -numbered
    allocate (flat_from, source=from)
    allocate (flat_to, source=to)
    call MPI_Sendrecv(flat_from, count, datatype, 0, 0, flat_to, count, datatype, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    to = flat_to
    expected = b

    b = -numbered
    call MPI_Irecv(to, count, datatype, other, 0, world, requests(1))
    call MPI_Isend(flat_from, count, datatype, other, 0, world, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(b == expected), 'receiving into a section')
    b = -numbered
    flat_to = to
    call MPI_Sendrecv(from, int(count, MPI_COUNT_KIND), datatype, other, 0, flat_to, &
                      int(count, MPI_COUNT_KIND), datatype, other, 0, world, MPI_STATUS_IGNORE)
    to = flat_to
    call check(all(b == expected), 'sending from a section')
    call MPI_Type_free(datatype)
  end subroutine

  subroutine collectives
    character(len=3) :: words(4)
    integer :: position
    type :: particle
      integer :: id
      real(kind=8) :: mass
    end type
    type(particle), target :: particles(3)
    integer, pointer :: ids(:)

    a = numbered*(rank + 1)
    b = 0
    expected = 0
    call MPI_Allreduce(a(1, :, 2), b(2, 3, n:1:-1), n, MPI_INTEGER, MPI_SUM, world)
    expected(2, 3, n:1:-1) = 3*numbered(1, :, 2)
    call MPI_Allgatherv(a(1:3:2, 1, 1), 2, MPI_INTEGER, b(5, :, 1), [2, 2], [4, 1], MPI_INTEGER, world)
    expected(5, :, 1) = [0, 2, 6, 0, 1, 3]
    call MPI_Alltoall(a(1:5:4, 1, 1), 1, MPI_INTEGER, b(6, 1:2, 1), 1, MPI_INTEGER, world)
    expected(6, 1:2, 1) = [1, 2]*(1 + 4*rank)
    position = 0
    call MPI_Pack(numbered(2:4:2, 1, 1), 2, MPI_INTEGER, b(1, 1, :), 24, position, world)
    expected(1, 1, 1:2) = [2, 4]
    call check(all(b == expected), 'collectives')

    words = merge(['one', 'two', 'six', 'ten'], ['...', '...', '...', '...'], rank == 0)
    call MPI_Bcast(words(2::2), 6, MPI_CHARACTER, 0, world)
    call check(rank == 0 .or. all(words == ['...', 'two', '...', 'ten']), 'strings')
    particles = [particle(1, 0), particle(2, 0), particle(3, 0)]
    ids => particles%id
    call MPI_Allreduce(MPI_IN_PLACE, ids, 3, MPI_INTEGER, MPI_SUM, world)
    call check(all(particles%id == [2, 4, 6]), 'a component')
  end subroutine

  subroutine unfinished_collectives
    type(MPI_Request) :: request
    integer :: round

    a = numbered
    b = 0
    call MPI_Iallreduce(a(1, :, 1), b(1, 1, :), 4, MPI_INTEGER, MPI_SUM, world, request)
    b(1, 1, 6) = 7
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(b(1, 1, :) == [2*numbered(1, 1:4, 1), 0, 7]), 'a nonblocking collective')

    call MPI_Allreduce_init(a(1, :, 1), b(1, 1, :), n, MPI_INTEGER, MPI_SUM, world, MPI_INFO_NULL, &
                            request)
    do round = 1, 3
      a = numbered + round/2
      b = 0
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(b(1, 1, :) == 2*a(1, :, 1)), 'a persistent collective')
    end do
    call MPI_Request_free(request)
  end subroutine

  subroutine windows_and_files
    integer, asynchronous :: memory(4)
    character(len=4096) :: program
    type(MPI_Win) :: win
    type(MPI_File) :: file

    memory = 10
    a = numbered
    b = 0
    call MPI_Win_create(memory, 16_8, 4, MPI_INFO_NULL, world, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(a(1:3:2, 1:2, 1), 4, MPI_INTEGER, other, 0_8, 4, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(b(1, 1, 4:1:-1), 4, MPI_INTEGER, other, 0_8, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call MPI_Win_free(win)
    call check(all(b(1, 1, :) == [19, 17, 13, 11, 0, 0]), 'one-sided operations')

    call get_command_argument(0, program)
    call MPI_File_open(MPI_COMM_SELF, trim(program)//achar(48 + rank), &
                       MPI_MODE_RDWR + MPI_MODE_CREATE + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_write(file, a(2, :, 1), n, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at_all_begin(file, 0_8, b(3, 3, :), n, MPI_INTEGER)
    call MPI_File_read_at_all_end(file, b(3, 3, :), MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call check(all(b(3, 3, :) == a(2, :, 1)), 'a file')
  end subroutine

  subroutine partitions
    type(MPI_Request) :: request

    a = numbered
    b = 0
    if (rank == 0) then
      call MPI_Psend_init(a(1:2, 1:3, 1), 3, 2_8, MPI_INTEGER, 1, 0, world, MPI_INFO_NULL, request)
    else
      call MPI_Precv_init(b(1, 1, :), 2, 3_8, MPI_INTEGER, 0, 0, world, MPI_INFO_NULL, request)
    end if
    call MPI_Start(request)
    if (rank == 0) call MPI_Pready_range(0, 2, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Request_free(request)
    if (rank == 1) call check(all(b(1, 1, :) == [1, 2, 7, 8, 13, 14]), 'partitions')
  end subroutine

  subroutine refusals
    type(MPI_Request) :: request
    type(MPI_Win) :: win
    integer :: codes(4), classes(4), which

    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
    call MPI_Send(a(1, :, 1), 1, MPI_INTEGER8, other, 0, world, codes(1))
    call MPI_Send(a(1, :, 1), -1, MPI_INTEGER, other, 0, world, codes(2))
    call MPI_Win_create(a(1, :, 1), 4_8, 4, MPI_INFO_NULL, world, win, codes(3))
    call MPI_Psend_init(a(1:3, 1:2, 1), 3, 2_8, MPI_INTEGER, other, 0, world, MPI_INFO_NULL, &
                        request, codes(4))
    do which = 1, 4
      call MPI_Error_class(codes(which), classes(which))
    end do
    call check(all(classes == [MPI_ERR_TYPE, MPI_ERR_COUNT, MPI_ERR_BUFFER, MPI_ERR_BUFFER]), &
               'sections that cannot be used')
  end subroutine
end program
