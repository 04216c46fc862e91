! The mpi module: keywords, strings, logicals, files, windows, and what only Fortran has.
! ranks: 2
program mpi_module
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use checks
  use mpi
  implicit none
  integer :: rank, ierror

  call MPI_Init_thread(required=MPI_THREAD_FUNNELED, provided=rank, ierror=ierror)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=ierror)
  call strings
  call logicals
  call files
  call windows
  call sizes_and_statuses
  call MPI_Finalize(ierror)
  if (rank == 0) print '(a)', 'ok the mpi module'

contains

  subroutine strings
    integer :: info, length, comm
    character(len=8) :: value(2)
    character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
    logical :: flag

    call MPI_Get_library_version(version, length, ierror)
    call check(version(1:5) == 'Tutti' .and. len_trim(version) == length, 'the library')
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
    call MPI_Comm_set_name(comm, ' a b ', ierror)
    call MPI_Comm_get_name(comm, version, length, ierror)
    call check(version == ' a b' .and. length == 4, 'a name keeps its leading blank')

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key ', ' long value ', ierror)
    value = 'old'
    length = 8
    call MPI_Info_get_string(info, 'other', length, value(1), flag, ierror)
    call check(.not. flag .and. length == 8 .and. value(1) == 'old', 'a missing key')
    length = 0
    call MPI_Info_get_string(info, 'key', length, value(1), flag, ierror)
    call check(flag .and. length == 10 .and. value(1) == 'old', 'asking for the length')
    call MPI_Info_get_string(info, 'key', length, value(1), flag, ierror)
    call check(length == 10 .and. value(1) == 'long val', 'a value that is cut short')
    call MPI_Info_get(info, 'key', 3, value(1), flag, ierror)
    call check(value(1) == 'lon', 'valuelen')
    call MPI_Info_get_nthkey(info, 0, value(1), ierror)
    call check(value(1) == 'key' .and. value(2) == 'old', 'a key')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine logicals
    integer :: grid, dims(2), coords(2), info
    logical :: periods(2), yes, no, is_set, mine(2)
    character(len=4) :: size

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.false., .true.], .false., grid, ierror)
    call MPI_Cart_get(grid, 2, dims, periods, coords, ierror)
    call check(all(periods .eqv. [.false., .true.]), 'periods')
    mine = [rank == 0, .false.]
    call MPI_Allreduce(sendbuf=MPI_IN_PLACE, recvbuf=mine, count=2, datatype=MPI_LOGICAL, &
                       op=MPI_LXOR, comm=grid, ierror=ierror)
    call check(all(transfer(mine, [0]) == transfer([.true., .false.], [0])), 'a logical reduction')
    call MPI_Abi_get_fortran_booleans(4, yes, no, is_set, ierror)
    call check(is_set .and. all(transfer([yes, no], [0]) == transfer(mine, [0])), 'the booleans')
    call MPI_Abi_get_fortran_info(info, ierror)
    call MPI_Info_get(info, 'mpi_integer_size', 4, size, is_set, ierror)
    call check(is_set .and. size == '4', 'the size of an integer')
  end subroutine

  subroutine files
    integer :: file(2), numbers(2), status(MPI_STATUS_SIZE), etype, filetype
    integer(kind=MPI_OFFSET_KIND) :: place
    character(len=MPI_MAX_DATAREP_STRING) :: representation
    character(len=4096) :: program

    call get_command_argument(0, program)
    file = 7
    call MPI_File_open(MPI_COMM_WORLD, trim(program)//'.data  ', &
                       MPI_MODE_RDWR + MPI_MODE_CREATE + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &
                       file(1), ierror)
    place = 0
    call MPI_File_set_view(file(1), place, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL, &
                           ierror)
    call MPI_File_write_ordered(file(1), 40 + rank, 1, MPI_INTEGER, status, ierror)
    call MPI_File_sync(file(1), ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_File_read_at_all(file(1), place, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_get_view(file(1), place, etype, filetype, representation, ierror)
    call check(all(numbers == [40, 41]) .and. representation == 'external32', 'a file')
    call MPI_File_close(file(1), ierror)
    call check(all(file == [MPI_FILE_NULL, 7]), "a file's handle")
  end subroutine

  subroutine windows
    integer(kind=MPI_ADDRESS_KIND) :: address, value
    type(c_ptr) :: base
    integer, pointer, volatile :: cell
    integer :: win, unit
    logical :: flag

    call MPI_Win_allocate_shared(4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, &
                                 ierror)
    call c_f_pointer(base, cell)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(rank, 1, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call check(cell == 1 - rank, 'a put')
    call MPI_Win_shared_query(win, rank, value, unit, address, ierror)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, ierror)
    call check(value == address .and. value == transfer(base, value), 'MPI_WIN_BASE')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, ierror)
    call check(value == 4, 'MPI_WIN_SIZE')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, flag, ierror)
    call check(value == MPI_WIN_FLAVOR_SHARED, 'MPI_WIN_CREATE_FLAVOR')
    call MPI_Win_free(win, ierror)
  end subroutine

  subroutine sizes_and_statuses
    integer :: sizes(3), old(MPI_STATUS_SIZE)
    complex(kind=8) :: z(3)
    type(MPI_Comm) :: world

    z = 0
    call MPI_Sizeof(z, sizes(1), ierror)
    call MPI_Sizeof(1_2, sizes(2), ierror)
    call MPI_Sizeof(1.0, sizes(3), ierror)
    call check(all(sizes == [16, 2, 4]), 'MPI_Sizeof')
    call MPI_Status_set_tag(old, 9, ierror)
    call check(old(MPI_TAG) == 9, 'a status')
    world = MPI_Comm(MPI_COMM_WORLD)
    call check(world /= MPI_Comm(MPI_COMM_SELF), 'handles of mpi_f08')
  end subroutine
end program
