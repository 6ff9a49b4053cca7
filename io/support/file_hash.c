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

struct open_file {
    const char *path;
    int descriptor;
    uint64_t size;
    uint64_t *hashes; /* of its blocks */
    uint64_t block_count;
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
static int hash_block(const struct open_file *file, uint64_t block, const struct comm *comm)
{
    const struct hash_kernels *kernels = SIMD_CHOOSE(hash_kernels);
    struct block_reader reader = {
        file->descriptor,
        {block * HASHED_BLOCK_BYTES, MIN((block + 1) * HASHED_BLOCK_BYTES, file->size)},
        comm,
        0};
    file->hashes[block] = htole64(kernels->hash(fetch, &reader));
    return reader.failure;
}

/* Close the file either way. A pipe has been read already, and counts as empty. */
static bool open_blocks(struct open_file *file, const char *path, struct error *error)
{
    *file = (struct open_file){.path = path, .descriptor = open(path, O_RDONLY | O_NONBLOCK)};
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return FAIL(error, ERROR_NO_INPUT, "cannot read %s: %s", path, strerror(errno));
    file->size = status.st_size;
    file->block_count = MAX(divide_up(file->size, HASHED_BLOCK_BYTES), 1);
    file->hashes = memory_allocate(file->block_count, sizeof *file->hashes, error);
    return file->hashes;
}

static void close_blocks(const struct open_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->hashes);
}

uint64_t file_hash_join(const uint64_t *hashes, uint64_t count)
{
    return count > 1 ? XXH3_64bits(hashes, count * sizeof *hashes) : le64toh(hashes[0]);
}

static bool hash_blocks(const struct open_file *file, const struct comm *comm, uint64_t *hash,
                        struct error *error)
{
    const uint64_t count = file->block_count;
    const struct share own = comm_share(comm, 0, count);
    int failure = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : failure) if (count > 1)
    for (uint64_t block = own.first; block < own.end; block++) {
        const int number = hash_block(file, block, comm);
        failure = MAX(failure, number);
    }
    const bool done = (!failure || FAIL(error, ERROR_NO_INPUT, "cannot read %s: %s", file->path,
                                        strerror(failure))) &&
                      comm_poll(comm, error) &&
                      comm_merge(comm, file->hashes, count * sizeof *file->hashes, error);
    *hash = file_hash_join(file->hashes, count);
    return done;
}

bool file_hash(const char *path, const struct comm *comm, uint64_t *hash, struct error *error)
{
    struct open_file file;
    const bool done = open_blocks(&file, path, error) && hash_blocks(&file, comm, hash, error);
    close_blocks(&file);
    return done;
}
