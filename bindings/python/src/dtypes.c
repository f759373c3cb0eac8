#include "dtypes.h"

#include <math.h>

static DLDataType type_of(int code, int bits) {
    return (DLDataType){(uint8_t)code, (uint8_t)bits, 1};
}

static bool is_inexact(DLDataType type) {
    return type.code == kDLFloat || type.code == kDLBfloat || type.code == kDLComplex;
}

static DLDataType average_type(DLDataType x, DLDataType weights) {
    if (!is_inexact(x))
        return type_of(kDLFloat, 64);
    if (x.code == kDLComplex)
        return weights.bits == 64 ? type_of(kDLComplex, 128) : x;
    if (weights.bits == x.bits && weights.code != x.code && x.bits == 16) /* neither holds the other */
        return type_of(kDLFloat, 32);
    return weights.bits > x.bits && weights.code == kDLFloat ? weights : x;
}

DLDataType result_type(type_rule rule, DLDataType x, DLDataType weights) {
    DLDataType average = average_type(x, weights);
    switch (rule) {
    case SAME_TYPE: break;
    case TOTAL_TYPE:
        return is_inexact(x) || weights.bits ? average : type_of(x.code == kDLUInt ? kDLUInt : kDLInt, 64);
    case AVERAGE_TYPE: return average;
    case MAGNITUDE_TYPE: return average.code == kDLComplex ? type_of(kDLFloat, average.bits / 2) : average;
    case INDEX_TYPE: return type_of(kDLInt, 64);
    case TRUTH_TYPE: return type_of(kDLBool, 8);
    }
    return x;
}

bool holds_integer(DLDataType type, double value) {
    const bool is_signed = type.code == kDLInt;
    const double end = type.code == kDLBool ? 2 : ldexp(1, type.bits - is_signed);
    return value == trunc(value) && value >= (is_signed ? -end : 0) && value < end;
}

bool read_type(PyObject *dtype, DLDataType *type) {
    static PyObject *number_of;
    *type = NO_TYPE;
    if (dtype == Py_None)
        return true;
    if (!number_of)
        number_of = import_from("tensormath._dtypes", "number_of");
    PyObject *number = number_of ? PyObject_CallFunctionObjArgs(number_of, dtype, NULL) : NULL;
    if (!number)
        return false;
    int value = (int)PyLong_AsLong(number);
    Py_DECREF(number);
    *type = type_of(value >> 8, value & 0xff);
    return true;
}
