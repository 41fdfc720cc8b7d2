! Repeats equal sends from two lines, which reach MPI from one address in the binding.
program sends
  implicit none
  include 'mpif.h'
  integer :: i, error, request, sent(3) = 0, received(3)
  call MPI_Init(error)
  do i = 1, 1000
    call MPI_Irecv(received, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
    if (mod(i, 4) /= 0) then
      call MPI_Send(sent, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, error)
    else
      call MPI_Send(sent, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, error)
    end if
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Finalize(error)
end program
