/* XXH3, in one version for each instruction set. The shared library has only the narrowest. */
#ifndef PETREL_IO_SUPPORT_HASH_KERNELS_H
#define PETREL_IO_SUPPORT_HASH_KERNELS_H

#include "core/simd/instruction_set.h"

#include <stddef.h>
#include <stdint.h>

struct hash_kernels {
    /* Of all that `fetch` gives: at most `room` bytes at a time, until it returns 0. */
    uint64_t (*hash)(size_t (*fetch)(void *source, void *bytes, size_t room), void *source);
};

SIMD_DECLARE(struct hash_kernels, hash_kernels);

#endif
