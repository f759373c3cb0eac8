! The diagnostics of a channel flow's step. The flow is periodic in x and z, and has walls in y.
! The argument is cpu or gpu; without one, it runs on a GPU if there is one.
program channel_flow
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_ptr, c_size_t
    use, intrinsic :: iso_fortran_env, only: real32, real64
    use tensormath
    implicit none
    integer, parameter :: nx = 48, ny = 33, nz = 24

    type :: flow
        real(real64) :: u(0:nx + 1, ny, 0:nz + 1, 3), previous(nx, ny, nz, 3), speed(nx, ny, nz)
        real(real64) :: top_speed, residual, mean(ny, 3), stress(ny, 3, 3)
        real(real32) :: snapshot(3, nz, ny, nx)
        integer :: fastest
    end type
    type(flow), save :: host
    type(flow), pointer :: device
    type(tm_context) :: context
    type(c_ptr) :: memory
    character(len=3) :: backend
    integer :: j

    call get_command_argument(1, backend)
    if (backend == '') backend = merge('gpu', 'cpu', tm_device_count() > 0)
    if (backend == 'cpu') then
        call tm_context_create_cpu(context)
    else
        call tm_context_create_cuda(context)
    end if
    call solve(host)
    call tm_alloc(context, storage_size(host, c_size_t) / 8, memory)
    call c_f_pointer(memory, device)
    call tm_upload(context, device, host)

    associate (u => device%u, inside => device%u(1:nx, :, 1:nz, :))
        call tm_broadcast(context, u(nx, :, 1:nz, :), u(0, :, 1:nz, :))
        call tm_broadcast(context, u(1, :, 1:nz, :), u(nx + 1, :, 1:nz, :))
        call tm_broadcast(context, u(:, :, nz, :), u(:, :, 0, :))
        call tm_broadcast(context, u(:, :, 1, :), u(:, :, nz + 1, :))

        call tm_reduce_norm(context, inside, device%speed, dim=4)
        call tm_reduce_argmax(context, device%speed, device%fastest, values=device%top_speed)
        call tm_reduce_distance(context, inside, device%previous, device%residual, norm=TM_NORM_RMS)

        call tm_reduce_mean(context, inside, device%mean, dim=[1, 3])
        do j = 1, 3 ! component j broadcasts to all three
            call tm_covariance(context, inside, inside(:, :, :, j), device%stress(:, :, j), dim=[1, 3])
        end do

        call tm_convert(context, inside, device%snapshot, permutation=[4, 3, 2, 1])
    end associate

    call tm_download(context, host, device)
    call tm_free(context, c_loc(device))
    call tm_context_destroy(context)
    print '(2a)', 'on the ', backend
    print '(a, f6.4, a, 3(1x, i0))', 'top speed ', host%top_speed, ' at', tm_subscripts(host%fastest, [nx, ny, nz])
    print '(a, es9.3)', 'residual ', host%residual
    print '(a, f6.4, a, es10.3)', 'at j = 8: mean u ', host%mean(8, 1), ", <u'v'> ", host%stress(8, 1, 2)
    if (.not. is_right(host, host%u(1:nx, :, 1:nz, :))) error stop 'the intrinsics disagree'

contains

    ! Stands in for a solver: a parabola, with noise in which u and v are opposed.
    subroutine solve(f)
        type(flow), intent(inout) :: f
        call random_init(repeatable=.true., image_distinct=.false.)
        call random_number(f%u)
        f%u = (f%u - 0.5d0) / 10
        f%u(:, :, :, 1) = f%u(:, :, :, 1) - f%u(:, :, :, 2)
        do j = 1, ny
            f%u(:, j, :, 1) = f%u(:, j, :, 1) + 1 - (2 * (j - 0.5d0) / ny - 1)**2
        end do
        f%previous = 0.999d0 * f%u(1:nx, :, 1:nz, :)
    end subroutine

    logical function is_right(f, u)
        type(flow), intent(in) :: f
        real(real64), intent(in) :: u(:, :, :, :)
        real(real64) :: errors(6)
        errors(1) = maxval(abs(f%u(0, :, 0, :) - u(nx, :, nz, :)) + abs(f%u(nx + 1, :, nz + 1, :) - u(1, :, 1, :)))
        errors(2) = f%top_speed - maxval(norm2(u, 4))
        errors(3) = f%residual - norm2(u - f%previous) / sqrt(real(size(u), real64))
        errors(4) = maxval(abs(f%mean - sum(sum(u, 3), 1) / (nx * nz)))
        errors(5) = f%stress(8, 1, 2) - sum((u(:, 8, :, 1) - f%mean(8, 1)) * (u(:, 8, :, 2) - f%mean(8, 2))) / (nx * nz)
        errors(6) = maxval(abs(f%snapshot - reshape(real(u, real32), shape(f%snapshot), order=[4, 3, 2, 1])))
        is_right = all(abs(errors) < 1d-13) .and. all(tm_subscripts(f%fastest, [nx, ny, nz]) == maxloc(norm2(u, 4)))
    end function
end program
