#include "io/hdf5/numbers.h"

#include "core/base/maths.h"

#include <string.h>

enum { BLOCK = 1024, GRAIN = 4 * BLOCK };

bool numbers_recognize(hid_t type, struct number_format *format)
{
    const hid_t natives[] = {
        [NUMBER_I8] = H5T_NATIVE_INT8,   [NUMBER_U8] = H5T_NATIVE_UINT8,
        [NUMBER_I16] = H5T_NATIVE_INT16, [NUMBER_U16] = H5T_NATIVE_UINT16,
        [NUMBER_I32] = H5T_NATIVE_INT32, [NUMBER_U32] = H5T_NATIVE_UINT32,
        [NUMBER_I64] = H5T_NATIVE_INT64, [NUMBER_U64] = H5T_NATIVE_UINT64,
        [NUMBER_F32] = H5T_NATIVE_FLOAT, [NUMBER_F64] = H5T_NATIVE_DOUBLE,
    };
    if (H5Tget_class(type) == H5T_BITFIELD && H5Tget_size(type) == 1)
        type = H5T_NATIVE_UINT8;
    const hid_t plain = H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type);
    const H5T_order_t native_order = H5Tget_order(H5T_NATIVE_INT32);
    const bool swapped = H5Tget_order(plain) != native_order;
    H5Tset_order(plain, native_order);
    size_t kind = 0;
    while (kind < COUNT_OF(natives) && H5Tequal(plain, natives[kind]) <= 0)
        kind++;
    *format = (struct number_format){.kind = (enum number_kind)kind, H5Tget_size(plain), swapped};
    h5_close(plain);
    return kind < COUNT_OF(natives);
}

#define DEFINE_WIDEN(type)                                                                         \
    static void widen_##type(const unsigned char *stored, size_t stride, size_t count,             \
                             double *wide)                                                         \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type number;                                                                           \
            memcpy(&number, stored + i * stride, sizeof number);                                   \
            wide[i] = (double)number;                                                              \
        }                                                                                          \
    }

DEFINE_WIDEN(int8_t)
DEFINE_WIDEN(uint8_t)
DEFINE_WIDEN(int16_t)
DEFINE_WIDEN(uint16_t)
DEFINE_WIDEN(int32_t)
DEFINE_WIDEN(uint32_t)
DEFINE_WIDEN(int64_t)
DEFINE_WIDEN(uint64_t)
DEFINE_WIDEN(float)
DEFINE_WIDEN(double)

static void (*const widen[])(const unsigned char *, size_t, size_t, double *) = {
    [NUMBER_I8] = widen_int8_t,    [NUMBER_U8] = widen_uint8_t,   [NUMBER_I16] = widen_int16_t,
    [NUMBER_U16] = widen_uint16_t, [NUMBER_I32] = widen_int32_t,  [NUMBER_U32] = widen_uint32_t,
    [NUMBER_I64] = widen_int64_t,  [NUMBER_U64] = widen_uint64_t, [NUMBER_F32] = widen_float,
    [NUMBER_F64] = widen_double,
};

static void widen_block(const struct number_format *format, const unsigned char *stored,
                        size_t stride, size_t count, double *wide)
{
    const size_t size = format->size;
    unsigned char turned[BLOCK * sizeof(double)];
    if (format->swapped) {
        for (size_t i = 0; i < count; i++)
            for (size_t byte = 0; byte < size; byte++)
                turned[i * size + byte] = stored[i * stride + size - 1 - byte];
        stored = turned;
        stride = size;
    }
    widen[format->kind](stored, stride, count, wide);
    for (size_t i = 0; format->scale != 0 && i < count; i++)
        wide[i] = wide[i] * format->scale + format->shift;
}

void numbers_convert(const struct number_format *format, const unsigned char *stored, size_t stride,
                     size_t count, enum number_kind kind, void *values)
{
#pragma omp parallel for if (count > GRAIN)
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t length = MIN(count - first, BLOCK);
        double block[BLOCK];
        double *wide = kind == NUMBER_F64 ? (double *)values + first : block;
        widen_block(format, stored + first * stride, stride, length, wide);
        for (size_t i = 0; kind == NUMBER_F32 && i < length; i++)
            ((float *)values)[first + i] = (float)wide[i];
    }
}
