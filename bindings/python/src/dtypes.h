/* Element types, and which one a result has unless the caller chooses: NumPy's. */
#ifndef TM_PYTHON_DTYPES_H
#define TM_PYTHON_DTYPES_H

#include "python.h"

#define NO_TYPE ((DLDataType){0})

typedef enum type_rule {
    SAME_TYPE,
    TOTAL_TYPE,     /* integers widen to 64 bits */
    AVERAGE_TYPE,   /* integers become float64 */
    MAGNITUDE_TYPE, /* the same, and complex becomes real */
    INDEX_TYPE,
    TRUTH_TYPE
} type_rule;

/* `weights` may be NO_TYPE. */
DLDataType result_type(type_rule rule, DLDataType x, DLDataType weights);

/* Whether an integer or boolean type has exactly that value. */
bool holds_integer(DLDataType type, double value);

/* A type as tensormath/_dtypes.py numbers it. */
static inline int type_number(DLDataType type) {
    return type.code << 8 | type.bits;
}

/* Reads a `dtype` argument; None is NO_TYPE. */
bool read_type(PyObject *dtype, DLDataType *type);

#endif
