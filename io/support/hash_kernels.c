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

static void sum_round(const unsigned char *bytes, struct hash_lanes *sum)
{
    _Alignas(64) struct hash_lanes own = {{0}};
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < HASH_ROUND_BYTES / XXH_STRIPE_LEN; stripe++)
        XXH3_accumulate_512(own.lanes, bytes + stripe * XXH_STRIPE_LEN,
                            XXH3_kSecret + stripe * XXH_SECRET_CONSUME_RATE);
    *sum = own;
}

static void chain(struct hash_lanes *state, size_t rounds_before, const struct hash_lanes *sums,
                  size_t rounds)
{
    _Alignas(64) struct hash_lanes now =
        rounds_before > 0 ? *state : (struct hash_lanes){XXH3_INIT_ACC};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t lane = 0; lane < COUNT_OF(now.lanes); lane++)
            now.lanes[lane] += sums[round].lanes[lane];
        XXH3_scrambleAcc(now.lanes, XXH3_kSecret + sizeof XXH3_kSecret - XXH_STRIPE_LEN);
    }
    *state = now;
}

static uint64_t finish(const struct hash_lanes *state, size_t rounds_before,
                       const unsigned char *rest, size_t size)
{
    XXH3_state_t stream;
    XXH3_INITSTATE(&stream);
    XXH3_64bits_reset(&stream);
    if (rounds_before > 0)
        memcpy(stream.acc, state->lanes, sizeof stream.acc);
    stream.totalLen = rounds_before * HASH_ROUND_BYTES;
    XXH3_64bits_update(&stream, rest, size);
    return XXH3_64bits_digest(&stream);
}

const struct hash_kernels SIMD_VERSION(hash_kernels) = {hash, sum_round, chain, finish};
