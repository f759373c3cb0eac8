! Every operation, against the intrinsics.
module operations
    use, intrinsic :: ieee_arithmetic
    use harness
    implicit none
    private
    public :: test_operations

    integer, parameter :: l = 37, m = 6, n = 5

contains

    subroutine test_operations()
        call test_reductions()
        call test_positions()
        call test_summaries()
        call test_totals()
        call test_scans()
        call test_copies()
        call test_indices()
    end subroutine

    subroutine test_reductions()
        type :: data
            real(real64) :: x(l, m, n), z(l, m, n), total, profile(m), kept(1, m, 1), each(l, m, n)
            real(real64), dimension(l, n) :: least, most, average, product, softened, mean, variance
            real(real64), dimension(m, n) :: l1, l2, distance, dot, covariance, correlation
            real(real64) :: largest_gap
        end type
        type(data), save :: h
        type(data), pointer :: d
        real(real64) :: x(l), z(l)
        character(len=200) :: plan
        h%x = reshape(samples(l * m * n), [l, m, n])
        h%z = reshape(samples(l * m * n), [l, m, n])
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_reduce_sum(context, d%x, d%total)
        call tm_reduce_sum(context, d%x, d%profile, dim=[1, 3])
        call tm_reduce_sum(context, d%x, d%kept, dim=[3, 1])
        call tm_reduce_sum(context, d%x, d%each, dim=[integer ::])
        call tm_reduce_min(context, d%x, d%least, 2)
        call tm_reduce_max(context, d%x, d%most, 2)
        call tm_reduce_mean(context, d%x, d%average, 2)
        call tm_reduce_product(context, d%x, d%product, 2)
        call tm_reduce_logsumexp(context, d%x, d%softened, 2)
        call tm_moments(context, d%x, mean=d%mean, variance=d%variance, dim=2, correction=1d0)
        call tm_reduce_norm(context, d%x, d%l1, dim=1, norm=TM_NORM_L1)
        call tm_reduce_norm(context, d%x, d%l2, dim=1)
        call tm_reduce_distance(context, d%x, d%z, d%distance, dim=1)
        call tm_reduce_distance(context, d%x, d%z, d%largest_gap, norm=TM_NORM_MAX)
        call tm_reduce_dot(context, d%x, d%z(:, 1, 1), d%dot, dim=1)
        call tm_covariance(context, d%x, d%z, d%covariance, d%correlation, dim=1, correction=1d0)
        call tm_describe_last_call(context, plan)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        call check('sum of all', h%total == sum(h%x))
        call check('sum over two dims', all(h%profile == sum(sum(h%x, 3), 1)))
        call check('sum that keeps its dims', all(h%kept(1, :, 1) == h%profile))
        call check('sum over no dims', all(h%each == h%x))
        call check('min', all(h%least == minval(h%x, 2)))
        call check('max', all(h%most == maxval(h%x, 2)))
        call check('mean', all(near(h%average, sum(h%x, 2) / m)))
        call check('product', all(h%product == product(h%x, 2)))
        call check('logsumexp', all(near(h%softened, log(sum(exp(h%x), 2)))))
        call check('moments: mean', all(near(h%mean, h%average)))
        call check('moments: variance', all(near(h%variance, sum((h%x - spread(h%mean, 2, m))**2, 2) / (m - 1))))
        call check('L1 norm', all(h%l1 == sum(abs(h%x), 1)))
        call check('L2 norm', all(near(h%l2, norm2(h%x, 1))))
        call check('distance', all(near(h%distance, norm2(h%x - h%z, 1))))
        call check('largest distance', h%largest_gap == maxval(abs(h%x - h%z)))
        call check('dot with a vector that repeats', h%dot(4, 2) == dot_product(h%x(:, 4, 2), h%z(:, 1, 1)))
        x = h%x(:, 4, 2) - sum(h%x(:, 4, 2)) / l
        z = h%z(:, 4, 2) - sum(h%z(:, 4, 2)) / l
        call check('covariance', near(h%covariance(4, 2), dot_product(x, z) / (l - 1)))
        call check('correlation', near(h%correlation(4, 2), dot_product(x, z) / norm2(x) / norm2(z)))
        call check('the last call is described', index(plan, ': ') > 1)
    end subroutine

    subroutine test_positions()
        type :: data
            real(real64) :: x(l, m, n), peak
            integer :: first, least(l, n), in_planes(m)
            integer(int64) :: backwards
        end type
        type(data), save :: h
        type(data), pointer :: d
        integer :: j
        h%x = reshape(samples(l * m * n), [l, m, n])
        h%x(30, 2, 1) = 12 ! first in Fortran's order
        h%x(3, 2, 4) = 12 ! first in C's
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_reduce_argmax(context, d%x, d%first, values=d%peak)
        call tm_reduce_argmax(context, d%x(:, :, n:1:-1), d%backwards)
        call tm_reduce_argmin(context, d%x, d%least, dim=2)
        call tm_reduce_argmin(context, d%x, d%in_planes, dim=[3, 1])
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        call check('argmax', h%first == 30 + l .and. h%peak == 12)
        call check('subscripts', all(tm_subscripts(h%first, shape(h%x)) == maxloc(h%x)))
        call check('argmax, reversed', all(tm_subscripts(h%backwards, shape(h%x)) == maxloc(h%x(:, :, n:1:-1))))
        call check('argmin over a dim', all(h%least == minloc(h%x, 2)))
        do j = 1, m
            call check('argmin over two dims', all(tm_subscripts(h%in_planes(j), [l, n]) == minloc(h%x(:, j, :))))
        end do
        call check('subscripts in an empty group', all(tm_subscripts(0, [0, 3]) == 0))
    end subroutine

    subroutine test_summaries()
        type :: record
            integer(int64) :: count
            real(real64) :: sum, min, max, mean, variance, deviation, weight_sum
        end type
        type :: data
            real(real64) :: x(l, m, n), weights(1, m), nothing
            logical :: wet(l, m)
            type(record) :: parts(n), whole
            integer :: argmin(n), argmax(n)
        end type
        type(data), save :: h
        type(data), pointer :: d
        real(real64) :: x(l, m, n), w(l, m, n), mean
        logical :: counts(l, m, n)
        x = reshape(samples(l * m * n), [l, m, n])
        h%x = merge(ieee_value(1d0, ieee_quiet_nan), x, x == 3)
        h%weights(1, :) = [1, 2, 3, 4, 5, 6]
        h%wet = reshape(samples(l * m) > -5, [l, m])
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_summarize(context, d%x, d%parts%count, d%parts%sum, d%parts%min, d%parts%max, d%parts%mean, &
                          d%parts%variance, d%parts%deviation, d%parts%weight_sum, d%argmin, d%argmax, &
                          dim=[1, 2], skip_nan=.true., where=d%wet, weights=d%weights, missing=11d0)
        call tm_summary_merge(context, d%parts%count, d%parts%sum, d%parts%min, d%parts%max, d%parts%mean, &
                              d%parts%variance, d%parts%weight_sum, d%whole%count, d%whole%sum, d%whole%min, &
                              d%whole%max, d%whole%mean, d%whole%variance, d%whole%deviation, &
                              d%whole%weight_sum, correction=1d0)
        call tm_summarize(context, d%x(1:0, :, :), max=d%nothing, nan_if_empty=.true._c_bool)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        counts = spread(h%wet, 3, n) .and. x /= 3 .and. x /= 11
        w = merge(spread(spread(h%weights(1, :), 1, l), 3, n), 0d0, counts)
        mean = sum(w * x) / sum(w)
        call check('summary: count', all(h%parts%count == sum(count(counts, 1), 1)))
        call check('summary: sum', all(h%parts%sum == sum(sum(w * x, 1), 1)))
        call check('summary: deviation', all(near(h%parts%deviation**2, h%parts%variance)))
        call check('summary: argmin', all(tm_subscripts(h%argmin(2), [l, m]) == minloc(x(:, :, 2), counts(:, :, 2))))
        call check('summary: argmax', all(tm_subscripts(h%argmax(2), [l, m]) == maxloc(x(:, :, 2), counts(:, :, 2))))
        call check('merge: count and weight', h%whole%count == count(counts) .and. h%whole%weight_sum == sum(w))
        call check('merge: sum and mean', h%whole%sum == sum(w * x) .and. near(h%whole%mean, mean))
        call check('merge: extremes', h%whole%min == minval(x, counts) .and. h%whole%max == maxval(x, counts))
        call check('merge: variance', near(h%whole%variance, sum(w * (x - mean)**2) / (sum(w) - 1)))
        call check('merge: deviation', near(h%whole%deviation**2, h%whole%variance))
        call check('nan_if_empty', ieee_is_nan(h%nothing))
    end subroutine

    subroutine test_totals()
        type :: data
            real(real64) :: x(2, 3, 2), sums(2), means(2), at_once(2)
            integer(int64) :: counts(2, 2), totals(TM_TOTAL_WORDS, 2, 2), whole(TM_TOTAL_WORDS, 2)
            integer(int64) :: by_segment(TM_TOTAL_WORDS, 2, 1, 2), offsets(2)
        end type
        type(data), save :: h
        type(data), pointer :: d
        character(len=200) :: message
        integer :: stat
        h%x(1, :, :) = reshape([2d0**100, 1d0, 2d0, -2d0**100, 4d0, 5d0], [3, 2])
        h%x(2, :, :) = 0.1d0
        h%offsets = [1, 4]
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_context_set_accumulation(context, TM_ACCUMULATE_REPRODUCIBLE)
        call tm_summarize(context, d%x, count=d%counts, total=d%totals, dim=2)
        call tm_summary_merge(context, d%counts, part_total=d%totals, sum=d%sums, mean=d%means, total=d%whole)
        call tm_reduce_sum(context, d%x(:, 3:1:-1, :), d%at_once, dim=[2, 3])
        call tm_summarize_segments(context, d%x, d%offsets, total=d%by_segment, dim=2)
        call tm_download(context, h, d)
        call check('merged totals', h%sums(1) == 12 .and. all(h%sums == h%at_once) .and. all(h%means == [2d0, 0.1d0]))
        call check('totals by segment', all(h%by_segment(:, :, 1, :) == h%totals))

        h%totals(3, 1, 2) = h%totals(3, 1, 2) + 1
        call tm_upload(context, d, h)
        call tm_summary_merge(context, d%counts, part_total=d%totals, sum=d%sums)
        call tm_synchronize(context, stat, message)
        call check('a damaged total', stat == TM_ERROR_ASSERTION .and. index(message, 'part 2 in group 1') > 0)
        call tm_context_set_accumulation(context, TM_ACCUMULATE_WIDE)
        call tm_free(context, c_loc(d))
    end subroutine

    subroutine test_scans()
        type :: data
            real(real64), dimension(l, m) :: x, running, peaks, decayed, in_place
            real(real64) :: decay, start(l), gappy(3)
            integer :: lengths(3), ends(0:3)
        end type
        type(data), save :: h
        type(data), pointer :: d
        real(real64) :: state(l)
        integer :: j
        h%x = reshape(samples(l * m), [l, m])
        h%in_place = h%x
        h%decay = 0.5d0
        h%start = samples(l)
        h%gappy = [1d0, ieee_value(1d0, ieee_quiet_nan), 2d0]
        h%lengths = [2, 0, 5]
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_scan(context, d%x, d%running, dim=2, exclusive=.true., reverse=.false.)
        call tm_scan(context, d%x, d%peaks, dim=2, op=TM_SCAN_MAX, reverse=.true.)
        call tm_scan(context, d%in_place, d%in_place, dim=1)
        call tm_scan(context, d%gappy, d%gappy, skip_nan=.true.)
        call tm_scan(context, d%lengths, d%ends)
        call tm_recurrence(context, d%decay, d%x, d%decayed, dim=2, start=d%start, reverse=.true.)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        state = h%start
        do j = m, 1, -1
            state = state / 2 + h%x(:, j)
            call check('recurrence', all(h%decayed(:, j) == state))
            call check('exclusive scan', all(h%running(:, j) == sum(h%x(:, :j - 1), 2)))
            call check('reversed scan', all(h%peaks(:, j) == maxval(h%x(:, j:), 2)))
            call check('scan in place', all(h%in_place(j, :) == sum(h%x(:j, :), 1)))
        end do
        call check('scan that skips NaN', all(h%gappy == [1, 1, 3]))
        call check('scan that is one longer', all(h%ends == [0, 2, 2, 7]))
    end subroutine

    subroutine test_copies()
        type :: data
            real(real64) :: x(l, m, n), rotated(m, n, l), flipped(m, l), filled(l, m, n), center(l), spread
            real(real32) :: single(m, n, l)
            real(real64) :: scaled(l, m, n)
        end type
        type(data), save :: h
        type(data), pointer :: d
        real(real64) :: centered(l, m, n)
        h%x = reshape(samples(l * m * n), [l, m, n])
        h%center = samples(l)
        h%spread = 4
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_transpose(context, d%x, d%rotated, permutation=[2, 3, 1])
        call tm_transpose(context, d%x(:, :, 2), d%flipped)
        call tm_broadcast(context, d%x(:, :, 3), d%filled)
        call tm_convert(context, d%x, d%single, [2, 3, 1])
        call tm_convert(context, d%x, d%scaled, center=d%center, spread=d%spread, scale=3d0, offset=1d0, &
                        missing=7d0, replacement=-99d0)
        call tm_download(context, h, d)
        call tm_free(context, c_loc(d))

        call check('permutation', all(h%rotated == reshape(h%x, [m, n, l], order=[3, 1, 2])))
        call check('transpose', all(h%flipped == transpose(h%x(:, :, 2))))
        call check('broadcast', all(h%filled == spread(h%x(:, :, 3), 3, n)))
        call check('conversion', all(h%single == h%rotated))
        centered = h%x - spread(spread(h%center, 2, m), 3, n)
        call check('scaling', all(h%scaled == merge(-99d0, centered / 4 * 3 + 1, h%x == 7)))
    end subroutine

    subroutine test_indices()
        integer, parameter :: groups = 4
        type :: data
            real(real64) :: x(m, l), sums(m, groups), sorted(m, l), restored(m, l), row_peaks(groups)
            integer :: labels(l), offsets(groups + 1), order(l), argmax(m, groups)
        end type
        type(data), save :: h
        type(data), pointer :: d
        integer(int8), pointer :: scratch(:)
        type(c_ptr) :: memory
        integer(c_size_t) :: bytes
        logical :: in_group(m, l)
        integer :: i, group
        h%x = reshape(samples(m * l), [m, l])
        h%labels = modulo(int(samples(l)), groups + 1) ! 0 is in no group
        call c_f_pointer(room_for(storage_size(h)), d)
        call tm_upload(context, d, h)
        call tm_group_scratch_size(context, d%labels, d%offsets, bytes, d%order)
        call tm_alloc(context, bytes, memory)
        call c_f_pointer(memory, scratch, [bytes])
        call tm_group(context, d%labels, d%offsets, scratch, d%order)
        call tm_summarize_segments(context, d%x, d%offsets, sum=d%sums, argmax=d%argmax, dim=2, order=d%order)
        call tm_gather(context, d%x, d%order, d%sorted, dim=2)
        call tm_summarize_segments(context, d%sorted(2, :), d%offsets, max=d%row_peaks)
        call tm_scatter(context, d%sorted, d%order, d%restored, dim=2)
        call tm_download(context, h, d)
        call tm_free(context, memory)
        call tm_free(context, c_loc(d))

        call check('offsets start at 1', h%offsets(1) == 1)
        do group = 1, groups
            in_group = spread(h%labels == group, 1, m)
            call check('order', all(h%order(h%offsets(group):h%offsets(group + 1) - 1) == &
                                    pack([(i, i=1, l)], h%labels == group)))
            call check('sums by group', all(h%sums(:, group) == sum(h%x, 2, in_group)))
            call check('argmax by group', all(h%argmax(:, group) == maxloc(h%x, 2, in_group)))
            call check('max by segment', h%row_peaks(group) == maxval(h%x(2, :), h%labels == group))
        end do
        call check('gather', all(h%sorted == h%x(:, h%order)))
        call check('scatter', all(h%restored == h%x))
    end subroutine
end module
