/* The kernels' addresses, for cudaLaunchKernelExC. Each kernel takes its strategy's arguments, then the
 * operands. */
#pragma once

#include "plan/kernel_args.h"
#include "plan/operator_list.h"

#ifdef __cplusplus
extern "C" {
#endif

const void *tm_rows_kernel(tm_operator op);
const void *tm_columns_kernel(tm_operator op);
const void *tm_staged_kernel(tm_operator op);
const void *tm_panel_kernel(tm_operator op, bool in_pieces);
const void *tm_strided_kernel(tm_operator op, int rank);
const void *tm_strided_wide_kernel(tm_operator op);
const void *tm_fold_kernel(tm_operator op);
const void *tm_merge_kernel(void);

const void *tm_tiled_kernel(int element_size);
const void *tm_packed_kernel(int element_size);
const void *tm_direct_kernel(int element_size, int rank);
const void *tm_direct_wide_kernel(int element_size);

#ifdef __cplusplus
}
#endif
