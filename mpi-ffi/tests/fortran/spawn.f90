! Commands and their arguments reach spawned programs without their blanks.
! ranks: 2
program spawn
  use checks
  use mpi_f08
  implicit none
  character(len=4096) :: commands(2)
  character(len=8) :: arguments(2, 3), word
  character(len=32) :: heard(2), said
  type(MPI_Comm) :: parent, children
  integer :: rank, codes(2), i, length

  call MPI_Init
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_get_parent(parent)
  if (parent /= MPI_COMM_NULL) then
    said = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, word, length)
      said = trim(said)//'<'//word(:length)//'>'
    end do
    call MPI_Allgather(said, 32, MPI_CHARACTER, heard, 0, MPI_CHARACTER, parent)
    call MPI_Comm_disconnect(parent)
  else
    call get_command_argument(0, commands(1))
    commands(2) = ' '//trim(commands(1))
    ! Only the root's matter, so the others' need not end with a blank one.
    arguments = 'x'
    if (rank == 1) arguments(1, :) = [character(len=8) :: ' a b ', 'c', '']
    if (rank == 1) arguments(2, :) = [character(len=8) :: 'd', '', 'e']
    codes = -1
    call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 1, &
                                 MPI_COMM_WORLD, children, codes)
    call expect('<a b><c>', '<d>')
    call check(all(codes == MPI_SUCCESS), 'the error codes')
    call MPI_Comm_spawn(commands(2), arguments(2, :), 2, MPI_INFO_NULL, 1, MPI_COMM_WORLD, children, &
                        MPI_ERRCODES_IGNORE)
    call expect('<d>', '<d>')
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, codes)
    call expect('', '')
    call MPI_Comm_spawn_multiple(2, commands, MPI_ARGVS_NULL, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                                 0, MPI_COMM_WORLD, children, codes)
    call expect('', '')
    if (rank == 0) print '(a)', 'ok spawning'
  end if
  call MPI_Finalize

contains

  subroutine expect(first, second)
    character(len=*), intent(in) :: first, second
    call MPI_Allgather(said, 0, MPI_CHARACTER, heard, 32, MPI_CHARACTER, children)
    call check(heard(1) == first .and. heard(2) == second, 'the arguments: '//heard(1)//heard(2))
    call MPI_Comm_disconnect(children)
  end subroutine
end program
