#include "io/hdf5/inflate.h"

#include <libdeflate.h>
#include <stdlib.h>

static void unshuffle(const unsigned char *restrict planes, size_t count, size_t element_bytes,
                      unsigned char *restrict target)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < element_bytes; byte++)
            target[i * element_bytes + byte] = planes[byte * count + i];
}

bool inflate_chunk(const unsigned char *packed, size_t packed_size, size_t shuffled_bytes,
                   unsigned char *target, size_t size)
{
    unsigned char *inflated = shuffled_bytes > 1 ? malloc(size) : target;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool whole = inflated && inflater &&
                       libdeflate_zlib_decompress(inflater, packed, packed_size, inflated, size,
                                                  NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (inflated == target)
        return whole;
    if (whole && shuffled_bytes == sizeof(float)) /* a constant size lets the loop vectorize */
        unshuffle(inflated, size / sizeof(float), sizeof(float), target);
    else if (whole)
        unshuffle(inflated, size / shuffled_bytes, shuffled_bytes, target);
    free(inflated);
    return whole;
}
