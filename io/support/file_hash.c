#include "io/support/file_hash.h"

#include "core/base/maths.h"
#include "core/base/memory.h"
#include "io/support/hash_kernels.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { BLOCK_BYTES = 16 << 20 };

struct open_file {
    const char *path;
    int descriptor;
    uint64_t size;
};

struct block_reader {
    int descriptor;
    struct share bytes; /* that are left */
    const struct comm *comm;
    int failure;
};

static size_t fetch(void *source, void *bytes, size_t room)
{
    struct block_reader *reader = source;
    const size_t wanted = MIN(room, reader->bytes.end - reader->bytes.first);
    if (wanted == 0 || comm_is_stopping(reader->comm))
        return 0;
    const ssize_t length = pread(reader->descriptor, bytes, wanted, (off_t)reader->bytes.first);
    if (length <= 0) {
        reader->failure = length < 0 ? errno : EIO;
        return 0;
    }
    reader->bytes.first += length;
    return length;
}

/* Returns 0, or an error number. */
static int hash_block(const struct open_file *file, uint64_t block, const struct comm *comm,
                      uint64_t *hash)
{
    const struct hash_kernels *kernels = SIMD_CHOOSE(hash_kernels);
    struct block_reader reader = {file->descriptor,
                                  {block * BLOCK_BYTES, MIN((block + 1) * BLOCK_BYTES, file->size)},
                                  comm,
                                  0};
    *hash = htole64(kernels->hash(fetch, &reader));
    return reader.failure;
}

static bool hash_blocks(const struct open_file *file, const struct comm *comm, uint64_t *hash,
                        struct error *error)
{
    const uint64_t count = MAX(divide_up(file->size, BLOCK_BYTES), 1);
    uint64_t *hashes = memory_allocate(count, sizeof *hashes, error);
    if (!hashes)
        return false;
    const struct share own = comm_share(comm, 0, count);
    int failure = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : failure) if (count > 1)
    for (uint64_t block = own.first; block < own.end; block++) {
        const int number = hash_block(file, block, comm, &hashes[block]);
        failure = MAX(failure, number);
    }
    const bool done =
        (!failure ||
         FAIL(error, ERROR_NO_INPUT, "cannot read %s: %s", file->path, strerror(failure))) &&
        comm_poll(comm, error) && comm_merge(comm, hashes, count * sizeof *hashes, error);
    *hash = count > 1 ? XXH3_64bits(hashes, count * sizeof *hashes) : le64toh(hashes[0]);
    free(hashes);
    return done;
}

bool file_hash(const char *path, const struct comm *comm, uint64_t *hash, struct error *error)
{
    /* A pipe has been read already, and counts as empty. */
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    const bool done =
        descriptor >= 0 && fstat(descriptor, &status) == 0
            ? hash_blocks(&(struct open_file){path, descriptor, status.st_size}, comm, hash, error)
            : FAIL(error, ERROR_NO_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return done;
}
