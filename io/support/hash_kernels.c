#include "io/support/hash_kernels.h"

#include "core/simd/vector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CACHED_BYTES = 128 << 10 };

static uint64_t hash(size_t (*fetch)(void *source, void *bytes, size_t room), void *source)
{
    _Alignas(64) char bytes[CACHED_BYTES];
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    for (size_t count; (count = fetch(source, bytes, sizeof bytes)) > 0;)
        XXH3_64bits_update(&state, bytes, count);
    return XXH3_64bits_digest(&state);
}

const struct hash_kernels SIMD_VERSION(hash_kernels) = {hash};
