! tensormath for Fortran. docs/fortran.md is the manual, and the C headers say what each operation computes.
!
! The subroutines are the C functions beside this file, called directly. A wrapper in Fortran would make gfortran
! copy a component such as cells%density on the host. Each has an interface body of its own, as gfortran 12
! miscompiles calls through procedure(...). Flags are type(*) because a default logical is not interoperable.
module tensormath
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_int32_t, c_int64_t, c_null_ptr, c_ptr, &
                                           c_size_t
    implicit none
    private :: c_char, c_double, c_int, c_int32_t, c_int64_t, c_null_ptr, c_ptr, c_size_t
    private :: subscripts_32, subscripts_64

    type, bind(c) :: tm_context
        type(c_ptr) :: handle = c_null_ptr ! C's tm_context *
    end type

    enum, bind(c)
        enumerator :: TM_OK = 0, TM_ERROR_INVALID_ARGUMENT, TM_ERROR_UNSUPPORTED, TM_ERROR_NO_DEVICE, &
                      TM_ERROR_OUT_OF_MEMORY, TM_ERROR_CUDA, TM_ERROR_ASSERTION
        enumerator :: TM_ACCUMULATE_WIDE = 0, TM_ACCUMULATE_FAST, TM_ACCUMULATE_REPRODUCIBLE
        enumerator :: TM_NORM_L1 = 1, TM_NORM_L2, TM_NORM_MAX, TM_NORM_SQUARED, TM_NORM_RMS
        enumerator :: TM_SCAN_SUM = 1, TM_SCAN_PRODUCT, TM_SCAN_MIN, TM_SCAN_MAX, TM_SCAN_LOGSUMEXP
    end enum

    integer, parameter :: TM_TOTAL_WORDS = 10 ! the first dim of a total

    ! Contexts and memory
    interface
        subroutine tm_context_create_cpu(context, stat, errmsg) bind(c, name='tm_fortran_context_create_cpu')
            import
            type(tm_context), intent(out) :: context
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_context_create_cuda(context, device, stream, stat, errmsg) &
                bind(c, name='tm_fortran_context_create_cuda')
            import
            type(tm_context), intent(out) :: context
            integer(c_int), intent(in), optional :: device
            type(c_ptr), intent(in), optional :: stream
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_context_destroy(context) bind(c, name='tm_fortran_context_destroy')
            import
            type(tm_context), intent(inout) :: context
        end subroutine

        integer(c_int) function tm_device_count() bind(c, name='tm_fortran_device_count')
            import
        end function

        integer(c_int) function tm_context_device(context) bind(c, name='tm_fortran_context_device')
            import
            type(tm_context), intent(in) :: context
        end function

        type(c_ptr) function tm_context_stream(context) bind(c, name='tm_fortran_context_stream')
            import
            type(tm_context), intent(in) :: context
        end function

        subroutine tm_context_preload(context, stat, errmsg) bind(c, name='tm_fortran_context_preload')
            import
            type(tm_context), intent(in) :: context
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_synchronize(context, stat, errmsg) bind(c, name='tm_fortran_synchronize')
            import
            type(tm_context), intent(in) :: context
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_context_set_stream(context, stream, stat, errmsg) &
                bind(c, name='tm_fortran_context_set_stream')
            import
            type(tm_context), intent(in) :: context
            type(c_ptr), value :: stream
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_context_set_accumulation(context, accumulation, stat, errmsg) &
                bind(c, name='tm_fortran_context_set_accumulation')
            import
            type(tm_context), intent(in) :: context
            integer(c_int), value :: accumulation
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_context_set_index_base(context, base, stat, errmsg) &
                bind(c, name='tm_fortran_context_set_index_base')
            import
            type(tm_context), intent(in) :: context
            integer(c_int), value :: base
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_alloc(context, bytes, memory, stat, errmsg) bind(c, name='tm_fortran_alloc')
            import
            type(tm_context), intent(in) :: context
            integer(c_size_t), value :: bytes
            type(c_ptr), intent(out) :: memory
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_free(context, memory, stat, errmsg) bind(c, name='tm_fortran_free')
            import
            type(tm_context), intent(in) :: context
            type(c_ptr), value :: memory
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_upload(context, memory, host, stat, errmsg) bind(c, name='tm_fortran_upload')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(inout) :: memory
            type(*), dimension(..), target, intent(in) :: host
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_download(context, host, memory, stat, errmsg) bind(c, name='tm_fortran_download')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(inout) :: host
            type(*), dimension(..), target, intent(in) :: memory
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_describe_last_call(context, text, stat, errmsg) &
                bind(c, name='tm_fortran_describe_last_call')
            import
            type(tm_context), intent(in) :: context
            character(len=*, kind=c_char), intent(inout) :: text
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine
    end interface

    ! Reductions
    interface
        subroutine tm_reduce_sum(context, x, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_sum')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_mean(context, x, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_mean')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_min(context, x, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_min')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_max(context, x, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_max')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_product(context, x, y, dim, stat, errmsg) &
                bind(c, name='tm_fortran_reduce_product')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_logsumexp(context, x, y, dim, stat, errmsg) &
                bind(c, name='tm_fortran_reduce_logsumexp')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_any(context, x, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_any')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_all(context, x, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_all')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_argmin(context, x, indices, dim, values, stat, errmsg) &
                bind(c, name='tm_fortran_reduce_argmin')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: indices
            integer(c_int), dimension(..), intent(in), optional :: dim
            type(*), dimension(..), target, intent(inout), optional :: values
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_argmax(context, x, indices, dim, values, stat, errmsg) &
                bind(c, name='tm_fortran_reduce_argmax')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: indices
            integer(c_int), dimension(..), intent(in), optional :: dim
            type(*), dimension(..), target, intent(inout), optional :: values
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_moments(context, x, mean, variance, dim, correction, stat, errmsg) &
                bind(c, name='tm_fortran_moments')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout), optional :: mean, variance
            integer(c_int), dimension(..), intent(in), optional :: dim
            real(c_double), intent(in), optional :: correction
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_norm(context, x, y, dim, norm, stat, errmsg) &
                bind(c, name='tm_fortran_reduce_norm')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(in), optional :: norm
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_distance(context, x, z, y, dim, norm, stat, errmsg) &
                bind(c, name='tm_fortran_reduce_distance')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x, z
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(in), optional :: norm
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_reduce_dot(context, x, z, y, dim, stat, errmsg) bind(c, name='tm_fortran_reduce_dot')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x, z
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(..), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_covariance(context, x, z, covariance, correlation, dim, correction, stat, errmsg) &
                bind(c, name='tm_fortran_covariance')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x, z
            type(*), dimension(..), target, intent(inout), optional :: covariance, correlation
            integer(c_int), dimension(..), intent(in), optional :: dim
            real(c_double), intent(in), optional :: correction
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_summarize(context, x, count, sum, min, max, mean, variance, deviation, weight_sum, &
                argmin, argmax, total, dim, correction, skip_nan, where, weights, missing, nan_if_empty, &
                stat, errmsg) bind(c, name='tm_fortran_summarize')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout), optional :: count, sum, min, max, mean, &
                variance, deviation, weight_sum, argmin, argmax, total
            integer(c_int), dimension(..), intent(in), optional :: dim
            real(c_double), intent(in), optional :: correction, missing
            type(*), dimension(..), intent(in), optional :: skip_nan, nan_if_empty
            type(*), dimension(..), target, intent(in), optional :: where, weights
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_summary_merge(context, part_count, part_sum, part_min, part_max, part_mean, &
                part_variance, part_weight_sum, count, sum, min, max, mean, variance, deviation, &
                weight_sum, part_total, total, correction, nan_if_empty, stat, errmsg) &
                bind(c, name='tm_fortran_summary_merge')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: part_count
            type(*), dimension(..), target, intent(in), optional :: part_sum, part_min, part_max, &
                part_mean, part_variance, part_weight_sum, part_total
            type(*), dimension(..), target, intent(inout), optional :: count, sum, min, max, mean, &
                variance, deviation, weight_sum, total
            real(c_double), intent(in), optional :: correction
            type(*), dimension(..), intent(in), optional :: nan_if_empty
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine
    end interface

    ! Scans
    interface
        subroutine tm_scan(context, x, y, dim, op, exclusive, reverse, skip_nan, stat, errmsg) &
                bind(c, name='tm_fortran_scan')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), intent(in), optional :: dim, op
            type(*), dimension(..), intent(in), optional :: exclusive, reverse, skip_nan
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_recurrence(context, a, b, y, dim, start, reverse, stat, errmsg) &
                bind(c, name='tm_fortran_recurrence')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: a, b
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), intent(in), optional :: dim
            type(*), dimension(..), target, intent(in), optional :: start
            type(*), dimension(..), intent(in), optional :: reverse
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine
    end interface

    ! Segments, groups, gather and scatter
    interface
        subroutine tm_summarize_segments(context, x, offsets, count, sum, min, max, mean, variance, &
                deviation, weight_sum, argmin, argmax, total, dim, order, correction, skip_nan, where, &
                weights, missing, nan_if_empty, stat, errmsg) bind(c, name='tm_fortran_summarize_segments')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x, offsets
            type(*), dimension(..), target, intent(inout), optional :: count, sum, min, max, mean, &
                variance, deviation, weight_sum, argmin, argmax, total
            integer(c_int), intent(in), optional :: dim
            type(*), dimension(..), target, intent(in), optional :: order, where, weights
            real(c_double), intent(in), optional :: correction, missing
            type(*), dimension(..), intent(in), optional :: skip_nan, nan_if_empty
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_group_scratch_size(context, labels, offsets, bytes, order, stat, errmsg) &
                bind(c, name='tm_fortran_group_scratch_size')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: labels, offsets
            integer(c_size_t), intent(out) :: bytes
            type(*), dimension(..), target, intent(in), optional :: order
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_group(context, labels, offsets, scratch, order, stat, errmsg) &
                bind(c, name='tm_fortran_group')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: labels
            type(*), dimension(..), target, intent(inout) :: offsets, scratch
            type(*), dimension(..), target, intent(inout), optional :: order
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_gather(context, x, indices, y, dim, stat, errmsg) bind(c, name='tm_fortran_gather')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x, indices
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_scatter(context, x, indices, y, dim, stat, errmsg) bind(c, name='tm_fortran_scatter')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x, indices
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), intent(in), optional :: dim
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine
    end interface

    ! Copies
    interface
        subroutine tm_transpose(context, x, y, permutation, stat, errmsg) bind(c, name='tm_fortran_transpose')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(:), intent(in), optional :: permutation
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_broadcast(context, x, y, stat, errmsg) bind(c, name='tm_fortran_broadcast')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine

        subroutine tm_convert(context, x, y, permutation, center, spread, scale, offset, missing, &
                replacement, stat, errmsg) bind(c, name='tm_fortran_convert')
            import
            type(tm_context), intent(in) :: context
            type(*), dimension(..), target, intent(in) :: x
            type(*), dimension(..), target, intent(inout) :: y
            integer(c_int), dimension(:), intent(in), optional :: permutation
            type(*), dimension(..), target, intent(in), optional :: center, spread
            real(c_double), intent(in), optional :: scale, offset, missing, replacement
            integer(c_int), intent(out), optional :: stat
            character(len=*, kind=c_char), intent(inout), optional :: errmsg
        end subroutine
    end interface

    ! The subscripts, counted from 1, of the element at a position in an array of those extents, as maxloc gives
    ! them. Position 0, of an empty group, gives zeros.
    interface tm_subscripts
        module procedure subscripts_32, subscripts_64
    end interface

contains

    pure function subscripts_64(position, extents) result(subscripts)
        integer(c_int64_t), intent(in) :: position
        integer, intent(in) :: extents(:)
        integer :: subscripts(size(extents)), dim
        integer(c_int64_t) :: before
        subscripts = 0
        if (position < 1) return
        before = position - 1
        do dim = 1, size(extents)
            subscripts(dim) = int(mod(before, int(extents(dim), c_int64_t))) + 1
            before = before / extents(dim)
        end do
    end function

    pure function subscripts_32(position, extents) result(subscripts)
        integer(c_int32_t), intent(in) :: position
        integer, intent(in) :: extents(:)
        integer :: subscripts(size(extents))
        subscripts = subscripts_64(int(position, c_int64_t), extents)
    end function

    function tm_last_error() result(text)
        character(len=:), allocatable :: text
        character(len=2048, kind=c_char) :: buffer
        interface
            subroutine get_last_error(text) bind(c, name='tm_fortran_last_error')
                import
                character(len=*, kind=c_char), intent(out) :: text
            end subroutine
        end interface
        call get_last_error(buffer)
        text = trim(buffer)
    end function

    function tm_version() result(text)
        character(len=:), allocatable :: text
        character(len=32, kind=c_char) :: buffer
        interface
            subroutine get_version(text) bind(c, name='tm_fortran_version')
                import
                character(len=*, kind=c_char), intent(out) :: text
            end subroutine
        end interface
        call get_version(buffer)
        text = trim(buffer)
    end function
end module

! The C side stops the program through this, so that the runtime flushes its units.
subroutine tm_fortran_stop(characters, length) bind(c)
    use, intrinsic :: iso_c_binding, only: c_char, c_size_t
    implicit none
    integer(c_size_t), value :: length
    character(kind=c_char), intent(in) :: characters(length)
    character(len=length) :: message
    message = transfer(characters, message)
    error stop message
end subroutine
