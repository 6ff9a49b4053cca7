/* A round of the hash belongs to whoever claims it first, and a piece of the file brings the rounds
 * that begin in it. Their sums are kept until the block has all of them. */
#include "io/support/passing_hash.h"

#include "core/base/maths.h"
#include "io/support/file_hash.h"
#include "io/support/hash_kernels.h"
#include "io/support/read_at.h"

#include <endian.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MOST_BLOCKS = 128,
    MOST_PREFETCHED_BYTES = 128 << 10, /* for one call, on some disks */
    GROUP_ROUNDS = 64,                 /* one for each bit of a word */
    GROUP_BYTES = GROUP_ROUNDS * HASH_ROUND_BYTES,
    BLOCK_GROUPS = HASHED_BLOCK_BYTES / GROUP_BYTES,
};

struct group {
    _Atomic uint64_t claimed; /* from the start, if they are in the block's rest */
    uint64_t expected;
    struct hash_lanes *_Atomic sums;
};

struct block {
    size_t rounds;
    atomic_size_t rounds_missing;
    struct hash_lanes state; /* after all the rounds */
    size_t rest_bytes;       /* that follow them */
    bool has_rest;
    unsigned char rest[2 * HASH_ROUND_BYTES];
};

struct passing_hash {
    const char *path;
    int descriptor;
    struct stat status;
    const struct hash_kernels *kernels;
    struct block blocks[MOST_BLOCKS];
    size_t block_count;
    atomic_size_t blocks_missing;
    atomic_int failure; /* an error number */

    pthread_t idler;
    bool has_idler;
    atomic_bool stops_idler;

    struct group groups[];
};

/* The bits of a group's rounds that lie in a range of the file's. */
static uint64_t rounds_within(size_t group, struct share rounds)
{
    const uint64_t start = group * GROUP_ROUNDS;
    const uint64_t first = MAX(rounds.first, start);
    const uint64_t end = MIN(rounds.end, start + GROUP_ROUNDS);
    return first < end ? UINT64_MAX >> (GROUP_ROUNDS - (end - first)) << (first - start) : 0;
}

static struct share rounds_beginning_in(const struct passing_hash *hash, uint64_t offset,
                                        uint64_t size)
{
    const uint64_t file_bytes = hash->status.st_size;
    const uint64_t first = MIN(offset, file_bytes);
    return (struct share){divide_up(first, HASH_ROUND_BYTES),
                          divide_up(first + MIN(size, file_bytes - first), HASH_ROUND_BYTES)};
}

static void lay_out_block(struct passing_hash *hash, size_t index)
{
    struct block *block = &hash->blocks[index];
    const size_t bytes = MIN(hash->status.st_size - index * HASHED_BLOCK_BYTES, HASHED_BLOCK_BYTES);
    block->rounds_missing = block->rounds = MAX(bytes / HASH_ROUND_BYTES, 1) - 1;
    block->rest_bytes = bytes - block->rounds * HASH_ROUND_BYTES;
    hash->blocks_missing += block->rounds > 0;
    for (size_t group = 0; group < BLOCK_GROUPS; group++)
        hash->groups[index * BLOCK_GROUPS + group].claimed =
            ~rounds_within(group, (struct share){0, block->rounds});
}

struct passing_hash *passing_hash_begin(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    struct stat status = {0};
    fstat(descriptor, &status);
    const size_t blocks =
        S_ISREG(status.st_mode) ? divide_up(status.st_size, HASHED_BLOCK_BYTES) : 0;
    struct passing_hash *hash =
        blocks > 0 && blocks <= MOST_BLOCKS
            ? calloc(1, sizeof *hash + blocks * BLOCK_GROUPS * sizeof *hash->groups)
            : NULL;
    if (!hash) {
        close(descriptor);
        return NULL;
    }
    hash->path = path;
    hash->descriptor = descriptor;
    hash->status = status;
    hash->kernels = SIMD_CHOOSE(hash_kernels);
    hash->block_count = blocks;
    for (size_t block = 0; block < blocks; block++)
        lay_out_block(hash, block);
    return hash;
}

static void stop_idler(struct passing_hash *hash)
{
    hash->stops_idler = true;
    if (hash->has_idler)
        pthread_join(hash->idler, NULL);
    hash->has_idler = false;
    hash->stops_idler = false;
}

void passing_hash_free(struct passing_hash *hash)
{
    if (!hash)
        return;
    stop_idler(hash);
    for (size_t group = 0; group < hash->block_count * BLOCK_GROUPS; group++)
        free(hash->groups[group].sums);
    close(hash->descriptor);
    free(hash);
}

uint64_t passing_hash_most_bytes(const struct passing_hash *hash)
{
    return hash->status.st_size / HASH_ROUND_BYTES * sizeof(struct hash_lanes);
}

bool passing_hash_is_of(const struct passing_hash *hash, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == hash->status.st_dev &&
           status.st_ino == hash->status.st_ino;
}

static void chain_block(struct passing_hash *hash, size_t index)
{
    struct block *block = &hash->blocks[index];
    struct group *group = hash->groups + index * BLOCK_GROUPS;
    for (size_t done = 0; done < block->rounds; done += GROUP_ROUNDS, group++) {
        struct hash_lanes *sums = atomic_exchange(&group->sums, NULL);
        hash->kernels->chain(&block->state, done, sums, MIN(GROUP_ROUNDS, block->rounds - done));
        free(sums);
    }
    hash->blocks_missing--;
}

static struct hash_lanes *find_sums(struct group *group)
{
    struct hash_lanes *sums = group->sums;
    struct hash_lanes *fresh = sums ? NULL : malloc(GROUP_ROUNDS * sizeof *fresh);
    if (fresh && atomic_compare_exchange_strong(&group->sums, &sums, fresh))
        return fresh;
    free(fresh);
    return sums;
}

/* `bytes` are those of the rounds from the lowest of `offered` to the highest. */
static void add_rounds(struct passing_hash *hash, size_t index, uint64_t offered,
                       const unsigned char *bytes)
{
    struct group *group = &hash->groups[index];
    const uint64_t own = offered & ~atomic_fetch_or(&group->claimed, offered);
    if (own == 0)
        return;
    struct hash_lanes *sums = find_sums(group);
    if (!sums) {
        hash->failure = ENOMEM;
        return;
    }
    const size_t first = __builtin_ctzll(offered);
    for (size_t round = first; round < GROUP_ROUNDS; round++)
        if (own >> round & 1)
            hash->kernels->sum_round(bytes + (round - first) * HASH_ROUND_BYTES, &sums[round]);
    const size_t count = __builtin_popcountll(own);
    if (atomic_fetch_sub(&hash->blocks[index / BLOCK_GROUPS].rounds_missing, count) == count)
        chain_block(hash, index / BLOCK_GROUPS);
}

static bool read_bytes(struct passing_hash *hash, uint64_t offset, void *bytes, size_t size)
{
    const int failure =
        hash->failure ? hash->failure : read_at(hash->descriptor, offset, bytes, size);
    if (failure)
        hash->failure = failure;
    return !failure;
}

static void read_rounds(struct passing_hash *hash, size_t group, uint64_t rounds)
{
    rounds &= ~hash->groups[group].claimed;
    if (rounds == 0)
        return;
    _Alignas(64) unsigned char bytes[GROUP_BYTES];
    const size_t first = __builtin_ctzll(rounds);
    const size_t end = GROUP_ROUNDS - __builtin_clzll(rounds);
    if (read_bytes(hash, group * GROUP_BYTES + first * HASH_ROUND_BYTES, bytes,
                   (end - first) * HASH_ROUND_BYTES))
        add_rounds(hash, group, rounds, bytes);
}

void passing_hash_add(struct passing_hash *hash, uint64_t offset, const void *bytes, size_t size)
{
    const struct share begun = rounds_beginning_in(hash, offset, size);
    const struct share whole = {begun.first, MIN(begun.end, (offset + size) / HASH_ROUND_BYTES)};
    for (size_t group = begun.first / GROUP_ROUNDS; group * GROUP_ROUNDS < begun.end; group++) {
        const uint64_t rounds = rounds_within(group, whole);
        const uint64_t first = MAX(whole.first, group * GROUP_ROUNDS);
        if (rounds != 0)
            add_rounds(hash, group, rounds,
                       (const unsigned char *)bytes + (first * HASH_ROUND_BYTES - offset));
        read_rounds(hash, group, rounds_within(group, begun) & ~rounds);
    }
}

void passing_hash_expect(struct passing_hash *hash, uint64_t offset, uint64_t size)
{
    const struct share rounds = rounds_beginning_in(hash, offset, size);
    for (size_t group = rounds.first / GROUP_ROUNDS; group * GROUP_ROUNDS < rounds.end; group++)
        hash->groups[group].expected |= rounds_within(group, rounds);
}

static void read_block(struct passing_hash *hash, size_t index, bool leaves_expected)
{
    for (size_t group = index * BLOCK_GROUPS;
         group < (index + 1) * BLOCK_GROUPS && !hash->stops_idler; group++)
        read_rounds(hash, group, leaves_expected ? ~hash->groups[group].expected : UINT64_MAX);
    struct block *block = &hash->blocks[index];
    block->has_rest =
        block->has_rest ||
        read_bytes(hash, index * HASHED_BLOCK_BYTES + block->rounds * HASH_ROUND_BYTES, block->rest,
                   block->rest_bytes);
}

static void read_on_all_cores(struct passing_hash *hash, bool leaves_expected)
{
    stop_idler(hash);
#pragma omp parallel for schedule(dynamic) if (hash->block_count > 1)
    for (size_t block = 0; block < hash->block_count; block++)
        read_block(hash, block, leaves_expected);
}

static void *read_while_idle(void *argument)
{
    struct passing_hash *hash = argument;
    pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    for (size_t block = 0; block < hash->block_count && !hash->stops_idler; block++)
        read_block(hash, block, true);
    return NULL;
}

void passing_hash_use_idle_cores(struct passing_hash *hash)
{
    hash->has_idler = pthread_create(&hash->idler, NULL, read_while_idle, hash) == 0;
}

void passing_hash_read_unexpected(struct passing_hash *hash)
{
    read_on_all_cores(hash, true);
}

void passing_hash_prefetch(const struct passing_hash *hash)
{
    for (off_t offset = 0; offset < hash->status.st_size; offset += MOST_PREFETCHED_BYTES)
        posix_fadvise(hash->descriptor, offset, MOST_PREFETCHED_BYTES, POSIX_FADV_WILLNEED);
}

bool passing_hash_finish(struct passing_hash *hash, uint64_t *value, struct error *error)
{
    read_on_all_cores(hash, false);
    while (hash->blocks_missing > 0 && !hash->failure) /* others are at their last rounds */
        sched_yield();
    if (hash->failure == ENODATA)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s was cut off while it was read; copy or write the file again", hash->path);
    if (hash->failure)
        return FAIL(error, hash->failure == ENOMEM ? ERROR_NO_MEMORY : ERROR_NO_INPUT,
                    "cannot read %s: %s", hash->path, strerror(hash->failure));
    uint64_t hashes[MOST_BLOCKS];
    for (size_t i = 0; i < hash->block_count; i++) {
        const struct block *block = &hash->blocks[i];
        hashes[i] = htole64(
            hash->kernels->finish(&block->state, block->rounds, block->rest, block->rest_bytes));
    }
    *value = file_hash_join(hashes, hash->block_count);
    return true;
}
