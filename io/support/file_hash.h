/* A file's hash, taken on all cores of all ranks: XXH3 of 64 bits over each block of 16 MiB, and if
 * there are several, again over their hashes as little-endian integers. */
#ifndef PETREL_IO_SUPPORT_FILE_HASH_H
#define PETREL_IO_SUPPORT_FILE_HASH_H

#include "core/base/comm.h"

enum { HASHED_BLOCK_BYTES = 16 << 20 };

bool file_hash(const char *path, const struct comm *comm, uint64_t *hash, struct error *error);

/* A file's hash from those of its blocks, which are little-endian. */
uint64_t file_hash_join(const uint64_t *hashes, uint64_t count);

#endif
