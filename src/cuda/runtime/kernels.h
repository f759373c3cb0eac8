/* The kernels' addresses, for cudaLaunchKernelExC. Each takes its operands and its strategy's arguments, the
 * shorter first, so that what it reads first lies together: the arguments of a reduction or a flat copy, and
 * the operands of other copies. */
#pragma once

#include "cuda/device/kernel_args.h"
#include "cuda/operators/list.h"

#ifdef __cplusplus
extern "C" {
#endif

const void *tm_small_kernel(tm_operator op, tm_small_shape shape);
const void *tm_rows_kernel(tm_operator op);
const void *tm_columns_kernel(tm_operator op);
const void *tm_staged_kernel(tm_operator op);
const void *tm_panel_kernel(tm_operator op, bool in_pieces);
const void *tm_strided_kernel(tm_operator op, int rank);
const void *tm_strided_wide_kernel(tm_operator op);
const void *tm_fold_kernel(tm_operator op);
const void *tm_small_fold_kernel(tm_operator op);
const void *tm_merge_kernel(void);

const void *tm_flat_kernel(int element_size);
const void *tm_tiled_kernel(int element_size, bool has_large_tiles);
const void *tm_packed_kernel(int element_size, const tm_packed_args *args);
const void *tm_direct_kernel(int element_size, int items, int rank);
const void *tm_direct_repeating_kernel(int element_size);
const void *tm_direct_wide_kernel(int element_size);

#ifdef __cplusplus
}
#endif
