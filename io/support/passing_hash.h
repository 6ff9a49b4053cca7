/* The hash of file_hash.h, taken from the bytes that are read for another purpose, as they pass.
 * They may come in any order and on any threads. What nobody else reads is read for the hash. */
#ifndef PETREL_IO_SUPPORT_PASSING_HASH_H
#define PETREL_IO_SUPPORT_PASSING_HASH_H

#include "core/base/error.h"

#include <stdint.h>

struct passing_hash;

/* NULL if the file is too large to be waited for after a signal, or if anything fails. It is then
 * up to file_hash. The path must outlive the hash. */
struct passing_hash *passing_hash_begin(const char *path);
void passing_hash_free(struct passing_hash *hash);

/* The most memory that bytes out of order can make it hold. */
uint64_t passing_hash_most_bytes(const struct passing_hash *hash);

bool passing_hash_is_of(const struct passing_hash *hash, int descriptor);

/* A failure is kept for the finish. */
void passing_hash_add(struct passing_hash *hash, uint64_t offset, const void *bytes, size_t size);

/* Tells of bytes that are going to be added. */
void passing_hash_expect(struct passing_hash *hash, uint64_t offset, uint64_t size);

/* These read what is not expected, and nothing may be expected later: on a thread that takes only
 * cores with nothing else to do, or at once on all cores. */
void passing_hash_use_idle_cores(struct passing_hash *hash);
void passing_hash_read_unexpected(struct passing_hash *hash);

/* Asks the system to bring the file into its cache, and does not wait for that. */
void passing_hash_prefetch(const struct passing_hash *hash);

/* Reads what is left on all cores, whatever signal has come. */
bool passing_hash_finish(struct passing_hash *hash, uint64_t *value, struct error *error);

#endif
