/* HDF5's gzip and shuffle filters, undone without the library, so that any thread can do it. */
#ifndef PETREL_IO_HDF5_INFLATE_H
#define PETREL_IO_HDF5_INFLATE_H

#include <stdbool.h>
#include <stddef.h>

/* `shuffled_bytes` is the size of the elements that were shuffled, or 1. False unless the chunk is
 * intact and fills `size` bytes exactly. */
bool inflate_chunk(const unsigned char *packed, size_t packed_size, size_t shuffled_bytes,
                   unsigned char *target, size_t size);

#endif
