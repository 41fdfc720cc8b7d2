! rankstat.f90 - names parts of a Fortran program, so that rankstat reports them apart.
!
! Compile this file with the program, since compilers do not share module files:
!     gfortran $(pkg-config --variable=fortran_module rankstat) app.f90 $(pkg-config --libs rankstat)
! rankstat.h has the rules. A name's trailing blanks do not count.
module rankstat
    use, intrinsic :: iso_c_binding, only: c_char, c_null_char
    implicit none
    private
    public :: rankstat_region_begin, rankstat_region_end

    integer, parameter :: longest_name = 255

    interface
        subroutine c_begin(name) bind(c, name="rankstat_region_begin")
            import :: c_char
            character(kind=c_char), intent(in) :: name(*)
        end subroutine c_begin

        subroutine c_end(name) bind(c, name="rankstat_region_end")
            import :: c_char
            character(kind=c_char), intent(in) :: name(*)
        end subroutine c_end
    end interface

contains

    ! These are recursive so that each thread has its own copy of the name, on its stack.
    recursive subroutine rankstat_region_begin(name)
        character(len=*), intent(in) :: name
        character(kind=c_char) :: text(longest_name + 1)
        call terminate(name, text)
        call c_begin(text)
    end subroutine rankstat_region_begin

    recursive subroutine rankstat_region_end(name)
        character(len=*), intent(in) :: name
        character(kind=c_char) :: text(longest_name + 1)
        call terminate(name, text)
        call c_end(text)
    end subroutine rankstat_region_end

    recursive subroutine terminate(name, text)
        character(len=*), intent(in) :: name
        character(kind=c_char), intent(out) :: text(longest_name + 1)
        integer :: i, length
        length = min(len_trim(name), longest_name)
        do i = 1, length
            text(i) = name(i:i)
        end do
        text(length + 1) = c_null_char
    end subroutine terminate
end module rankstat
