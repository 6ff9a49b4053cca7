/* XXH3, in one version for each instruction set. The shared library has only the narrowest. */
#ifndef PETREL_IO_SUPPORT_HASH_KERNELS_H
#define PETREL_IO_SUPPORT_HASH_KERNELS_H

#include "core/simd/instruction_set.h"

#include <stddef.h>
#include <stdint.h>

/* XXH3 takes a long input in rounds. Each adds to the hash's state a sum that depends on that
 * round's bytes alone, and then scrambles the state. So the sums may be taken in any order. */
enum { HASH_ROUND_BYTES = 1024 };

struct hash_lanes {
    uint64_t lanes[8];
};

struct hash_kernels {
    /* Of all that `fetch` gives: at most `room` bytes at a time, until it returns 0. */
    uint64_t (*hash)(size_t (*fetch)(void *source, void *bytes, size_t room), void *source);

    /* The same in three steps. At least the last round's worth of bytes is left for `finish`. */
    void (*sum_round)(const unsigned char *bytes, struct hash_lanes *sum);
    void (*chain)(struct hash_lanes *state, size_t rounds_before, const struct hash_lanes *sums,
                  size_t rounds);
    uint64_t (*finish)(const struct hash_lanes *state, size_t rounds_before,
                       const unsigned char *rest, size_t size);
};

SIMD_DECLARE(struct hash_kernels, hash_kernels);

#endif
