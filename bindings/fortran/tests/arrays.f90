! Every form and type of array, read and written in place.
module arrays
    use harness
    implicit none
    private
    public :: test_arrays

contains

    subroutine test_arrays()
        call test_sections()
        call test_components()
        call test_types()
        call test_logicals()
    end subroutine

    subroutine test_sections()
        type :: data
            real(real64) :: u(-1:8, 0:6), odd(5), scalar, copied, none(3), passed, deep(2, 1, 2, 3, 1, 2, 2, 2)
            real(real64) :: shallow(3)
        end type
        type(data), save :: h
        type(data), pointer :: d
        real(real64), pointer :: empty(:), unset(:) => null()
        real(real64) :: u(-1:8, 0:6)
        type(c_ptr) :: memory
        u = reshape(samples(size(u)), shape(u))
        h%u = u
        h%deep = reshape(samples(size(h%deep)), shape(h%deep))
        h%scalar = 5
        h%none = 1
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        memory = room_for(0)
        call c_f_pointer(memory, empty, [0])
        call tm_reduce_sum(context, d%u(8:-1:-2, 1:5:2), d%odd(5:1:-1), dim=2)
        call tm_summarize(context, d%scalar, sum=d%copied, weights=unset)
        call tm_reduce_sum(context, d%u(5:1, 1:2), d%none(1:2), dim=1)
        call tm_reduce_sum(context, empty, d%none(3))
        call tm_reduce_sum(context, d%deep, d%shallow, dim=[1, 2, 3, 5, 6, 7, 8])
        call pass_on(d%u(1:7:3, :), d%passed)
        call tm_broadcast(context, d%u(7, :), d%u(-1, :))
        call tm_download(context, h, d)
        call tm_free(context, memory)
        call tm_free(context, c_loc(d))

        call check('reversed sections', all(h%odd(5:1:-1) == sum(u(8:-1:-2, 1:5:2), 2)))
        call check('a scalar, and a null pointer as absent', h%copied == 5)
        call check('empty arrays', all(h%none == 0))
        call check('rank 8', h%shallow(2) == sum(h%deep(:, :, :, 2, :, :, :, :)))
        call check('arguments that are passed on', h%passed == sum(u(1:7:3, :)))
        call check('a face into its halo', all(h%u(-1, :) == u(7, :)) .and. all(h%u(0:, :) == u(0:, :)))
    end subroutine

    subroutine pass_on(x, y, dim, where)
        real(real64), intent(in) :: x(:, :)
        real(real64), intent(inout) :: y
        integer, intent(in), optional :: dim
        logical, intent(in), optional :: where(:, :)
        call tm_summarize(context, x, sum=y, dim=dim, where=where)
    end subroutine

    subroutine test_components()
        type :: cell
            real(real64) :: density = 0, running = 0
            real(real32) :: velocity(3) = 0
            logical :: wet = .false.
        end type
        type :: data
            type(cell) :: cells(9, 4)
            real(real64) :: mass(4), fastest
        end type
        type(data), save :: h
        type(data), pointer :: d
        real(real64) :: density(9, 4), velocity(9, 4)
        logical :: wet(9, 4)
        integer :: stat
        density = reshape(samples(36), [9, 4])
        velocity = reshape(samples(36), [9, 4])
        wet = reshape(samples(36) > 0, [9, 4])
        h%cells%density = density
        h%cells%velocity(2) = real(velocity, real32)
        h%cells%wet = wet
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_summarize(context, d%cells%density, sum=d%mass, dim=1, where=d%cells%wet)
        call tm_reduce_max(context, d%cells(8:2:-3, 2:)%velocity(2), d%fastest)
        call tm_scan(context, d%cells%density, d%cells%running, dim=2)
        ! Copies would not overlap.
        call tm_broadcast(context, d%cells(1:5, :)%density, d%cells(5:9, :)%density, stat=stat)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        call check('components as input and mask', all(h%mass == sum(density, 1, wet)))
        call check('a section of a component', h%fastest == maxval(velocity(8:2:-3, 2:)))
        call check('a component as output', all(h%cells(:, 4)%running == sum(density, 2)))
        call check('components are not copied', stat == TM_ERROR_INVALID_ARGUMENT)
    end subroutine

    subroutine test_types()
        type :: data
            integer(int8) :: i8(7)
            integer(int16) :: i16(7)
            integer(int32) :: i32(7)
            integer(int64) :: i64(7), sums(4)
            real(real32) :: r32(7), norm
            complex(real32) :: c32(7), sum
            complex(real64) :: c64(7), dot
        end type
        type(data), save :: h
        type(data), pointer :: d
        h%i8 = int(samples(7), int8)
        h%i16 = int(300 * samples(7), int16)
        h%i32 = int(1d6 * samples(7), int32)
        h%i64 = int(1d12 * samples(7), int64)
        h%r32 = [3, 0, 0, -4, 0, 12, 0]
        h%c32 = cmplx(h%i8, h%i16, real32)
        h%c64 = cmplx(h%i16, h%i8, real64)
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_reduce_sum(context, d%i8, d%sums(1))
        call tm_reduce_sum(context, d%i16, d%sums(2))
        call tm_reduce_sum(context, d%i32, d%sums(3))
        call tm_reduce_sum(context, d%i64, d%sums(4))
        call tm_reduce_norm(context, d%r32, d%norm)
        call tm_reduce_sum(context, d%c32(1:7:2), d%sum)
        call tm_reduce_dot(context, d%c64(1:3), d%c64(7:5:-1), d%dot)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        call check('integers', all(h%sums == [integer(int64) :: sum(h%i8), sum(h%i16), sum(h%i32), sum(h%i64)]))
        call check('real32', h%norm == 13)
        call check('complex sum', h%sum == sum(h%c32(1:7:2)))
        call check('complex dot', h%dot == dot_product(h%c64(1:3), h%c64(7:5:-1)))
    end subroutine

    subroutine test_logicals()
        type :: data
            logical :: x(3, 40), some(40), every(1, 40), flipped(40, 3), nonzero(40), at_all
            logical(c_bool) :: narrow(40)
            logical(int64) :: wide(40)
            real(real64) :: numbers(40)
            integer :: trues(40)
        end type
        type(data), save :: h
        type(data), pointer :: d
        integer(int8), volatile :: poison = -1 ! so that every byte of an output must be written
        h = transfer(spread(poison, 1, storage_size(h) / 8), h)
        h%x = reshape(samples(120) > 0, [3, 40])
        h%numbers = aint(samples(40) / 6)
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_reduce_any(context, d%x, d%some, dim=1)
        call tm_reduce_any(context, d%x, d%narrow, dim=1)
        call tm_reduce_any(context, d%x, d%wide(40:1:-1), dim=1)
        call tm_reduce_any(context, d%x, d%at_all)
        call tm_reduce_all(context, d%x, d%every, dim=1)
        call tm_reduce_sum(context, d%x, d%trues, dim=1)
        call tm_transpose(context, d%x, d%flipped)
        call tm_convert(context, d%numbers, d%nonzero)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        call check('any', same_bits(h%some, any(h%x, 1)))
        call check('any, to c_bool', same_bits(logical(h%narrow), any(h%x, 1)))
        call check('any, to 64 bits', all(transfer(h%wide(40:1:-1), [0_int64]) == merge(1, 0, any(h%x, 1))))
        call check('any, to a scalar', same_bits([h%at_all], [.true.]))
        call check('all', same_bits(h%every(1, :), all(h%x, 1)))
        call check('count', all(h%trues == count(h%x, 1)))
        call check('a transposed mask', same_bits([h%flipped], [transpose(h%x)]))
        call check('a converted mask', same_bits(h%nonzero, h%numbers /= 0))
    end subroutine

    logical function same_bits(got, want)
        logical, intent(in) :: got(:), want(:)
        same_bits = all(transfer(got, [0]) == merge(1, 0, want))
    end function
end module
