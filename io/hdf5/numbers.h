/* Stored numbers of the common formats, converted on all cores. The HDF5 library converts on one,
 * and some formats a hundred times slower. */
#ifndef PETREL_IO_HDF5_NUMBERS_H
#define PETREL_IO_HDF5_NUMBERS_H

#include "io/hdf5/h5_input.h"

enum number_kind {
    NUMBER_I8,
    NUMBER_U8,
    NUMBER_I16,
    NUMBER_U16,
    NUMBER_I32,
    NUMBER_U32,
    NUMBER_I64,
    NUMBER_U64,
    NUMBER_F32,
    NUMBER_F64,
};

struct number_format {
    enum number_kind kind;
    size_t size;
    bool swapped;        /* its byte order is not this machine's */
    double scale, shift; /* a number stands for stored * scale + shift, unless the scale is 0 */
};

/* False for anything else, such as half precision. */
bool numbers_recognize(hid_t type, struct number_format *format);

/* Converts numbers that lie `stride` bytes apart into NUMBER_F32 or NUMBER_F64. */
void numbers_convert(const struct number_format *format, const unsigned char *stored, size_t stride,
                     size_t count, enum number_kind kind, void *values);

#endif
