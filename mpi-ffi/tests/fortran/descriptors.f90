! gfortran describes a buffer differently for each way that it comes about.
! ranks: 1
program descriptors
  use checks
  use mpi_f08
  implicit none
  type :: cell
    integer :: id, other
  end type
  type :: holder
    integer, allocatable :: numbers(:)
  end type
  integer, parameter :: wanted(4) = [1, 2, 3, 4]
  integer, allocatable :: square(:, :), line(:), moved(:)
  character(len=:), allocatable :: words(:)
  character(len=8) :: long(4)
  type(cell), target :: cells(4)
  type(holder) :: held
  integer, pointer :: ids(:), flat(:, :)
  integer, target :: plain(4), spaced(8)
  integer :: i

  call MPI_Init
  plain = wanted
  spaced = [(i/2, i=1, 8)]
  cells = [(cell(i, 0), i=1, 4)]

  call expect(wanted, 'a constant')
  call expect(plain + 0, 'an expression')
  call expect([(i, i=1, size(plain))], 'a constructor')
  call expect(pack(plain, plain > 0), 'the result of an intrinsic')
  call expect(made(), 'the result of a function')
  call expect(spaced(2*plain), 'a vector subscript')
  call dirty_the_stack
  call allocated_by_intrinsic
  square = reshape(plain, [2, 2])
  square = transpose(square)
  call expect(transpose(square), 'a transpose')
  line = pack(plain, plain > 0)
  call move_alloc(line, moved)
  call expect(moved, 'a moved allocation')
  held = holder(plain)
  call expect(held%numbers, 'an allocatable component')
  call expect(cells%id, 'a component')
  ids => cells%id
  call expect(ids, 'a pointer to a component')
  call refused(ids)
  flat(1:2, 1:2) => plain
  call expect(flat, 'a remapped pointer')
  call with_shape(spaced(2::2))
  call with_size(plain)
  allocate (character(len=4) :: words(4))
  do i = 1, 4
    words(i) = transfer(i, 'four')
    long(i) = 'skip'//words(i)
  end do
  call expect(words, 'strings of deferred length')
  call expect(long(:)(5:8), 'substrings')
  call MPI_Finalize
  print '(a)', 'ok descriptors'

contains

  subroutine expect(buffer, what)
    type(*), dimension(..), intent(in) :: buffer
    character(len=*), intent(in) :: what
    integer :: got(4)
    got = 0
    call MPI_Sendrecv(buffer, 16, MPI_BYTE, 0, 0, got, 16, MPI_BYTE, 0, 0, MPI_COMM_SELF, &
                      MPI_STATUS_IGNORE)
    call check(all(got == wanted), what)
  end subroutine

  ! Here gfortran cannot see that it points to a component, and so makes no copy.
  subroutine refused(numbers)
    integer, pointer :: numbers(:)
    integer :: got(4), code, class
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Sendrecv(numbers, 4, MPI_INTEGER, 0, 0, got, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                      MPI_STATUS_IGNORE, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'a pointer to a component, as an argument')
  end subroutine

  subroutine dirty_the_stack
    integer(kind=8), volatile :: junk(200)
    junk = 8
  end subroutine

  subroutine allocated_by_intrinsic
    integer, allocatable :: numbers(:, :)
    numbers = reshape(plain, [2, 2])
    call expect(numbers, 'an array that an intrinsic allocated')
  end subroutine

  function made()
    integer, allocatable :: made(:)
    made = wanted
  end function

  subroutine with_shape(numbers)
    integer, intent(in) :: numbers(0:)
    call expect(numbers, 'an array of assumed shape')
  end subroutine

  subroutine with_size(numbers)
    integer, intent(in) :: numbers(2, *)
    call expect(numbers, 'an array of assumed size')
  end subroutine
end program
