program main
    use arrays
    use harness
    use operations
    use refusals
    implicit none
    character(len=8) :: backend, mode
    real :: x(2) = 0, y

    call get_command_argument(1, backend)
    call get_command_argument(2, mode)
    call open_context(backend)
    if (mode == 'stop') then ! a refusal without stat
        call tm_reduce_sum(context, x, y, dim=2)
        stop
    end if
    call check('the device', (tm_context_device(context) >= 0) .eqv. backend == 'gpu')
    call test_operations()
    call test_arrays()
    call test_refusals()
    call tm_context_destroy(context)
    print '(i0, a, i0, a)', checks, ' checks, ', failures, ' failed'
    if (failures > 0) error stop
end program
