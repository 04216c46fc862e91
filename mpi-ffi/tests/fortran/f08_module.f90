! The mpi_f08 module: handles, large counts, sentinels, and each kind of callback.
! ranks: 2
module callbacks
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use checks
  use mpi_f08
  implicit none
  integer :: handled = 0, cancelled = 0, freed = 0
contains
  subroutine subtract(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(kind=MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    call c_f_pointer(invec, left, [len])
    call c_f_pointer(inoutvec, right, [len])
    right = left - right
  end subroutine

  subroutine on_error(comm, error_code)
    type(MPI_Comm) :: comm
    integer :: error_code
    call check(comm == MPI_COMM_WORLD, 'the communicator of a handler')
    call MPI_Error_class(error_code, handled)
  end subroutine

  subroutine query(extra_state, status, ierror)
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    type(MPI_Status) :: status
    integer :: ierror
    status%MPI_TAG = int(extra_state)
    call MPI_Status_set_elements(status, MPI_BYTE, 5000000000_MPI_COUNT_KIND, ierror)
  end subroutine

  subroutine release(extra_state, ierror)
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
    freed = int(extra_state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra_state, complete, ierror)
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    logical :: complete
    integer :: ierror
    if (.not. complete) cancelled = int(extra_state)
    ierror = MPI_SUCCESS
  end subroutine

  ! Adds the state to each integer on its way to the file.
  subroutine encode(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(kind=MPI_OFFSET_KIND) :: position
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    integer, pointer :: user(:), file(:)
    call c_f_pointer(userbuf, user, [position + count])
    call c_f_pointer(filebuf, file, [count])
    file = user(position + 1:) + int(extra_state)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine measure(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(kind=MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
    extent = 4
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER .and. extra_state == 100)
  end subroutine
end module

program f08_module
  use, intrinsic :: iso_c_binding, only: c_loc, c_associated
  use callbacks
  implicit none
  integer :: rank

  call MPI_Init
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call large_counts
  call sentinels
  call errors
  call generalized
  call representation
  call MPI_Finalize
  if (rank == 0) print '(a)', 'ok the mpi_f08 module'

contains

  subroutine large_counts
    integer(kind=MPI_COUNT_KIND) :: count
    integer :: numbers(2), sizes(2), old(MPI_STATUS_SIZE)
    type(MPI_Datatype) :: huge_type
    type(MPI_Status) :: status, again
    type(MPI_Op) :: op

    call MPI_Type_contiguous(3000000000_MPI_COUNT_KIND, MPI_INTEGER, huge_type)
    call MPI_Type_size(huge_type, count)
    call MPI_Type_size(huge_type, sizes(1))
    call check(count == 12000000000_MPI_COUNT_KIND .and. sizes(1) == MPI_UNDEFINED, 'a huge type')
    call MPI_Type_free(huge_type)
    call check(huge_type == MPI_DATATYPE_NULL, 'a freed handle')

    count = 2
    call MPI_Sendrecv(sendbuf=[rank, 5], sendcount=count, sendtype=MPI_INTEGER, dest=1 - rank, &
                      sendtag=3, recvbuf=numbers, recvcount=count, recvtype=MPI_INTEGER, &
                      source=MPI_ANY_SOURCE, recvtag=3, comm=MPI_COMM_WORLD, status=status)
    call MPI_Status_f082f(status, old)
    call MPI_Status_f2f08(old, again)
    call MPI_Get_count(again, MPI_BYTE, count)
    call check(all([old(MPI_SOURCE), again%MPI_SOURCE, numbers(1)] == 1 - rank), 'a status')
    call check(count == 8, 'a count')

    call MPI_Op_create_c(subtract, .false., op)
    call MPI_Allreduce(MPI_IN_PLACE, numbers, 2_MPI_COUNT_KIND, MPI_INTEGER, op, MPI_COMM_WORLD)
    call check(all(numbers == [1, 0]), 'an operation')
    call MPI_Op_free(op)
    call MPI_Sizeof(count, sizes(1))
    call MPI_Sizeof(reshape([1.0, 2.0], [1, 2]), sizes(2))
    call check(all(sizes == [8, 4]), 'MPI_Sizeof')
  end subroutine

  subroutine sentinels
    integer, asynchronous :: got
    integer, allocatable :: gathered(:, :)
    integer(kind=MPI_ADDRESS_KIND) :: place(1)
    integer :: size
    type(MPI_Datatype) :: absolute
    type(MPI_Request) :: requests(1)
    type(c_ptr) :: buffer

    call MPI_Get_address(got, place(1))
    call MPI_Type_create_struct(1, [1], place, [MPI_INTEGER], absolute)
    call MPI_Type_commit(absolute)
    got = -1
    call MPI_Irecv(MPI_BOTTOM, 1, absolute, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(rank, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD)
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE)
    call check(got == 1 - rank .and. all(requests == MPI_REQUEST_NULL), 'MPI_BOTTOM')
    call MPI_Buffer_detach(buffer, size)
    call check(c_associated(buffer, c_loc(MPI_BUFFER_AUTOMATIC)), 'MPI_BUFFER_AUTOMATIC')

    if (rank == 0) allocate (gathered(1, 2))
    call MPI_Gather(rank, 1, MPI_INTEGER, gathered, 1, MPI_INTEGER, 0, MPI_COMM_WORLD)
    if (rank == 0) call check(all(gathered(1, :) == [0, 1]), 'a buffer that only the root has')
  end subroutine

  subroutine errors
    type(MPI_Errhandler) :: handler
    character(len=MPI_MAX_ERROR_STRING) :: text
    integer :: ierror, length

    call MPI_Comm_create_errhandler(on_error, handler)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler)
    call MPI_Send(rank, 1, MPI_INTEGER, 5, 0, MPI_COMM_WORLD, ierror)
    call MPI_Error_string(ierror, text, length)
    call check(handled == MPI_ERR_RANK .and. index(text, 'MPI_Send') > 0, 'an error handler')
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL)
  end subroutine

  subroutine generalized
    integer(kind=MPI_ADDRESS_KIND), save :: state = 17
    integer(kind=MPI_COUNT_KIND) :: count
    type(MPI_Request) :: request
    type(MPI_Status) :: status

    call MPI_Grequest_start(query, release, cancel, state, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_BYTE, count)
    call check(all([status%MPI_TAG, cancelled, freed] == 17), 'a generalized request')
    call check(count == 5000000000_MPI_COUNT_KIND, 'its count')
  end subroutine

  subroutine representation
    character(len=4096) :: program
    type(MPI_File) :: file
    integer :: numbers(2)

    call MPI_Register_datarep('shifted', MPI_CONVERSION_FN_NULL, encode, measure, &
                              100_MPI_ADDRESS_KIND)
    call get_command_argument(0, program)
    call MPI_File_open(MPI_COMM_SELF, trim(program)//achar(48 + rank), &
                       MPI_MODE_RDWR + MPI_MODE_CREATE + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'shifted', &
                           MPI_INFO_NULL)
    call MPI_File_write(file, [1, 2], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call check(all(numbers == [101, 102]), 'a data representation')
  end subroutine
end program
