// Adds a double from each lane of a warp, on a GPU that multiplies matrices of doubles quickly.
#pragma once

#define TM_HAS_WARP_SUM (__CUDA_ARCH__ == 900)

#if TM_HAS_WARP_SUM
// Two products with a matrix of ones take less time than five rounds of shuffles. The first adds the lanes in
// fours, and gives each lane two of the eight sums. The second adds what four lanes then have.
__device__ __forceinline__ double warp_sum(double term) {
    const auto multiply = [](double left, double right) {
        double2 products;
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%4, %4};"
                     : "=d"(products.x), "=d"(products.y)
                     : "d"(left), "d"(right), "d"(0.0));
        return products;
    };
    const double2 fours = multiply(1, term);
    return multiply(fours.x + fours.y, 1).x;
}
#endif
