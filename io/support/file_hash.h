/* A file's hash, taken on all cores of all ranks: XXH3 of 64 bits over each block of 16 MiB, and if
 * there are several, again over their hashes as little-endian integers. */
#ifndef PETREL_IO_SUPPORT_FILE_HASH_H
#define PETREL_IO_SUPPORT_FILE_HASH_H

#include "core/base/comm.h"

bool file_hash(const char *path, const struct comm *comm, uint64_t *hash, struct error *error);

/* The same for a lone rank, begun by a thread that takes only cores with nothing else to do. */
struct idle_hashing;

/* NULL if the file is too small to need that, too large to be waited for after a signal, or if
 * anything fails. It is then up to file_hash. The path must outlive the hashing. */
struct idle_hashing *idle_hashing_begin(const char *path);
/* Does the rest on all cores, whatever signal has come. */
bool idle_hashing_finish(struct idle_hashing *hashing, uint64_t *hash, struct error *error);
void idle_hashing_free(struct idle_hashing *hashing);

#endif
