! A test keeps its arrays in one derived type, with a copy h on the host and a copy d where the context computes.
module harness
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env
    use tensormath
    implicit none

    type(tm_context) :: context
    integer :: checks = 0, failures = 0

contains

    subroutine open_context(backend)
        character(len=*), intent(in) :: backend
        character :: required
        if (backend == 'cpu') then
            call tm_context_create_cpu(context)
            return
        end if
        if (backend /= 'gpu') error stop 'usage: tm-test-fortran cpu|gpu [stop]'
        call get_environment_variable('TM_REQUIRE_GPU', required)
        if (tm_device_count() == 0) then
            print '(2a)', 'skipped: ', tm_last_error()
            if (required /= '1') stop 77
        end if
        call tm_context_create_cuda(context)
    end subroutine

    type(c_ptr) function room_for(bits)
        integer, intent(in) :: bits
        call tm_alloc(context, int(bits / 8, c_size_t), room_for)
    end function

    subroutine check(name, holds)
        character(len=*), intent(in) :: name
        logical, intent(in) :: holds
        checks = checks + 1
        if (holds) return
        failures = failures + 1
        print '(2a)', 'failed: ', name
    end subroutine

    elemental logical function near(got, want)
        real(real64), intent(in) :: got, want
        near = abs(got - want) <= 1d-12 * max(1d0, abs(want))
    end function

    ! Integers from -11 to 11 in no order, so that sums are exact and extremes tie.
    function samples(count)
        integer, intent(in) :: count
        real(real64) :: samples(count)
        integer(int64), save :: state = 1
        integer :: i
        do i = 1, count
            state = mod(state * 48271, 2147483647_int64)
            samples(i) = real(mod(state, 23_int64) - 11, real64)
        end do
    end function
end module
