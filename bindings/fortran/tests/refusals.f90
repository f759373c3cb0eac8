! A refusal speaks of Fortran's dims and shapes, and writes nothing.
module refusals
    use harness
    implicit none
    private
    public :: test_refusals

    type :: wave ! of 24 bytes
        complex(real64) :: amplitude = 0
        real(real64) :: frequency = 0
    end type
    type :: data
        real(real64) :: x(4, 5, 6) = 1, y(4, 3) = 7, turned(5, 6, 3) = 7, scalar = 7
        real(real64) :: deep(1, 1, 1, 1, 1, 1, 1, 1, 2) = 1
        logical :: truths(2, 2, 2, 2, 2, 2, 2) = .true.
        type(wave) :: waves(2)
        integer :: indices(3) = [1, 6, 2], offsets(3) = 7
        integer(int64) :: counts(4, 3) = 1
    end type
    type(data), pointer :: d
    integer :: stat
    character(len=200) :: message

contains

    subroutine expect(text, status)
        character(len=*), intent(in) :: text
        integer, intent(in), optional :: status
        integer :: wanted
        wanted = TM_ERROR_INVALID_ARGUMENT
        if (present(status)) wanted = status
        call check('"' // trim(message) // '" has "' // text // '"', stat == wanted .and. index(message, text) > 0)
        message = ''
    end subroutine

    subroutine test_refusals()
        type(data), save :: h
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call test_descriptors(d%y)
        call test_dims()
        call test_translations()
        call test_contexts()
        call tm_download(context, h, d)
        call check('nothing was written', all(h%y == 7) .and. all(h%turned == 7) .and. h%scalar == 7)

        call tm_gather(context, d%x(:, :, 1), d%indices, d%y, dim=2)
        call tm_synchronize(context, stat, message)
        call expect('in tm_gather, indices(2) is 6, but must be from 1 to 5', TM_ERROR_ASSERTION)
        message = 'as it was'
        call tm_synchronize(context, stat, message)
        call check('success', stat == TM_OK .and. message == 'as it was')
        call tm_free(context, c_loc(d))
    end subroutine

    subroutine test_descriptors(assumed_size)
        real(real64), intent(in) :: assumed_size(4, *)
        real(real64) :: host(4, 3)
        integer(int64) :: integers(4, 3)
        call tm_reduce_sum(context, d%waves, d%scalar, stat=stat, errmsg=message)
        call expect('tm_reduce_sum: x must be logical, an integer')
        call tm_reduce_norm(context, d%waves%amplitude, d%scalar, stat=stat, errmsg=message)
        call expect('x has a stride that is not a whole number of elements')
        call tm_reduce_sum(context, d%deep, d%scalar, stat=stat, errmsg=message)
        call expect('x has a rank above 8')
        call tm_reduce_sum(context, assumed_size, d%scalar, stat=stat, errmsg=message)
        call expect('x has no known size')
        call tm_broadcast(context, d%truths(1, 1, 1, 1, 1, 1, 1), d%truths, stat=stat, errmsg=message)
        call expect('y is a logical output with more than 6 dimensions')
        call tm_scan(context, d%x(:, 1:3, 1), d%y, dim=1, reverse=1, stat=stat, errmsg=message)
        call expect('reverse must be a scalar logical')
        call tm_download(context, host, d%x(:, 1:5:2, 1), stat, message)
        call expect('tm_download: memory must be contiguous')
        call tm_download(context, host(:, 1:2), d%y, stat, message)
        call expect('host must have the type, kind and size of memory')
        call tm_download(context, integers, d%y, stat, message)
        call expect('host must have the type, kind and size of memory')
    end subroutine

    subroutine test_dims()
        integer :: i
        call tm_reduce_sum(context, d%x, d%y, dim=0, stat=stat, errmsg=message)
        call expect('dim names dim 0, but dims count from 1 and the rank is 3')
        call tm_reduce_sum(context, d%x, d%y, dim=[1, 4], stat=stat, errmsg=message)
        call expect('dim names dim 4')
        call tm_reduce_sum(context, d%x, d%y, dim=[(2, i=1, 20)], stat=stat, errmsg=message)
        call expect('dim names dim 2 twice')
        call tm_reduce_sum(context, d%x, d%y, dim=reshape([1, 2], [1, 2]), stat=stat, errmsg=message)
        call expect('dim must be a scalar or a list')
        call tm_scan(context, d%y, d%y, stat=stat, errmsg=message)
        call expect('dim is absent, but the rank is 2')
        call tm_transpose(context, d%x, d%turned, [2, 1], stat, message)
        call expect('permutation has size 2, but x has rank 3')
    end subroutine

    subroutine test_translations()
        character(len=13) :: short
        call tm_reduce_sum(context, d%x, d%y, dim=[1, 2], stat=stat, errmsg=message)
        call check('the last error', tm_last_error() == message)
        call expect('y has shape (4, 3), but reducing x (4, 5, 6) over dims {1, 2} gives (6) or (1, 1, 6)')
        call tm_transpose(context, d%x, d%turned, [2, 3, 1], stat, message)
        call expect('y has shape (5, 6, 3), but transposing x (4, 5, 6) by (2, 3, 1) gives (5, 6, 4)')
        call tm_broadcast(context, d%x(1:3, 1, 1), d%y, stat, message)
        call expect('counted from the first, each dim of x must be 1')
        call tm_scan(context, d%x, d%turned, dim=3, stat=stat, errmsg=message)
        call expect('or be one longer on dim 3')
        call tm_scan(context, d%x(1:3, 1:3, 1), d%y, dim=1, exclusive=.true., stat=stat, errmsg=message)
        call expect('leave out exclusive')
        call tm_moments(context, d%x, stat=stat, errmsg=message)
        call expect('mean and variance are both absent')
        call tm_summary_merge(context, d%counts, mean=d%y(:, 1), stat=stat, errmsg=message)
        call expect('part_mean is absent')
        call tm_summary_merge(context, d%counts, part_sum=d%x(:, 1:3, 1), sum=d%y, stat=stat, errmsg=message)
        call expect('over dims {2} gives (4) or (4, 1)')
        call tm_group(context, d%indices, d%offsets, d%scalar, stat=stat, errmsg=message)
        call expect('the size of scratch in bytes is 8')
        call tm_reduce_any(context, d%x, d%scalar, stat=stat, errmsg=message)
        call expect('y has type F64', TM_ERROR_UNSUPPORTED)
        call tm_reduce_any(context, d%x, d%scalar, stat=stat, errmsg=short)
        call check('a short errmsg', short == 'tm_reduce_any')
    end subroutine

    subroutine test_contexts()
        type(tm_context) :: other
        integer :: position
        call tm_synchronize(other, stat, message)
        call expect('tm_synchronize: context has not been created')
        call tm_context_create_cuda(other, device=1000, stat=stat)
        call check('no such GPU', stat /= TM_OK .and. .not. c_associated(other%handle))
        call tm_context_create_cpu(other)
        call tm_context_set_accumulation(other, 7, stat, message)
        call expect('accumulation is 7')
        call tm_context_set_accumulation(other, TM_ACCUMULATE_FAST)
        call tm_context_set_stream(other, tm_context_stream(context))
        call tm_context_preload(other)
        call tm_context_set_index_base(other, 0)
        call tm_reduce_argmax(other, [1, 9, 2], position)
        call check('index base 0', position == 1)
        call tm_context_destroy(other)
        call tm_context_preload(other, stat, message)
        call expect('or has been destroyed')
        call check('the version', verify(tm_version() // '!', '0123456789.') > len('0.1.0'))
    end subroutine
end module
