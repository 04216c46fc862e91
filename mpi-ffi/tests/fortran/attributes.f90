! Attributes between Fortran and C, by the standard's rules, and the memory that they take.
! ranks: 1
module keys
  use mpi_f08
  implicit none
  integer(kind=MPI_ADDRESS_KIND) :: deleted = 0
contains
  subroutine add_state(oldcomm, comm_keyval, extra_state, attribute_val_in, attribute_val_out, &
                       flag, ierror)
    type(MPI_Comm) :: oldcomm
    integer :: comm_keyval, ierror
    integer(kind=MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
    attribute_val_out = attribute_val_in + extra_state
    flag = oldcomm == MPI_COMM_WORLD .and. comm_keyval /= MPI_KEYVAL_INVALID
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note(comm, comm_keyval, attribute_val, extra_state, ierror)
    type(MPI_Comm) :: comm
    integer :: comm_keyval, ierror
    integer(kind=MPI_ADDRESS_KIND) :: attribute_val, extra_state
    if (comm /= MPI_COMM_NULL .and. comm_keyval /= MPI_KEYVAL_INVALID) then
      deleted = attribute_val - extra_state
    end if
    ierror = MPI_SUCCESS
  end subroutine
end module

program attributes
  use checks
  use keys
  implicit none
  interface
    integer function c_key() bind(c)
    end
    integer(kind=8) function c_read(comm, key) bind(c)
      integer :: comm, key
    end
    integer(kind=8) function c_set(comm, key) bind(c)
      integer :: comm, key
    end
    integer(kind=8) function c_allocated() bind(c)
    end
    integer function c_knows_sentinels(status, statuses) bind(c)
      type(*) :: status, statuses(*)
    end
  end interface
  integer(kind=MPI_ADDRESS_KIND), parameter :: big = 2_8**40
  integer(kind=MPI_ADDRESS_KIND) :: value, address, before
  integer :: key, round
  type(MPI_Comm) :: copy
  logical :: flag

  call check(c_knows_sentinels(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE) == 1, 'MPI_F08_STATUS_IGNORE')
  call MPI_Init

  ! A key of C's, with MPI_COMM_DUP_FN. The copy outlives the original.
  key = c_key()
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, big)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  address = c_set(MPI_COMM_WORLD%MPI_VAL, key)
  call check(c_read(copy%MPI_VAL, key) == big, 'C gets a pointer to the integer')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, key, value, flag)
  call check(flag .and. value == address, 'Fortran gets the address')
  call MPI_Comm_free(copy)

  ! A key of Fortran's, with a value of C's.
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note, key, 0_8)
  address = c_set(MPI_COMM_WORLD%MPI_VAL, key)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call check(c_read(copy%MPI_VAL, key) == 42, 'a copy is still an address')
  call MPI_Comm_free(copy)
  call check(deleted == address, 'the delete callback gets the address')
  call MPI_Comm_delete_attr(MPI_COMM_WORLD, key)

  before = 0
  do round = 1, 3000
    if (round == 1000) before = c_allocated()
    call MPI_Comm_create_keyval(add_state, note, key, int(round, 8))
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, -1_8)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, big)
    call check(deleted == -1 - round, 'a replaced value is deleted')
    call MPI_Comm_dup(MPI_COMM_WORLD, copy)
    call MPI_Comm_get_attr(copy, key, value, flag)
    call check(flag .and. value == big + round, 'the copy callback')
    call MPI_Comm_delete_attr(MPI_COMM_WORLD, key)
    call MPI_Comm_free_keyval(key)
    call MPI_Comm_free(copy)
    call check(deleted == big, 'a freed key still has its callback')
  end do
  call check(c_allocated() - before < 20000, 'values and keys are freed')
  call MPI_Finalize
  print '(a)', 'ok attributes'
end program
