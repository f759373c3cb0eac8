// The dot product: a sum of products.
#pragma once

#include "sum.cuh"

template <typename T, typename Real>
struct Products : EachPair<Products<T, Real>, T> {
    TM_OPERATION Real term(T x, T z) { return widen<Real>(x) * widen<Real>(z); }
};

template <typename T, typename Real>
using Dot = Operator<Products<T, Real>, FloatSum<Real>>;
