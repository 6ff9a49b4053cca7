#include "io/support/file_hash.h"

#include "core/base/maths.h"
#include "core/base/memory.h"
#include "io/support/hash_kernels.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { BLOCK_BYTES = 16 << 20, MOST_IDLE_BLOCKS = 128 };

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
    struct block_reader reader = {file->descriptor,
                                  {block * BLOCK_BYTES, MIN((block + 1) * BLOCK_BYTES, file->size)},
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
    file->block_count = MAX(divide_up(file->size, BLOCK_BYTES), 1);
    file->hashes = memory_allocate(file->block_count, sizeof *file->hashes, error);
    return file->hashes;
}

static void close_blocks(const struct open_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->hashes);
}

/* The blocks before `first` have their hashes already. */
static bool hash_blocks(const struct open_file *file, uint64_t first, const struct comm *comm,
                        uint64_t *hash, struct error *error)
{
    const uint64_t count = file->block_count;
    const struct share own = comm_share(comm, first, count);
    int failure = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : failure) if (count > first + 1)
    for (uint64_t block = own.first; block < own.end; block++) {
        const int number = hash_block(file, block, comm);
        failure = MAX(failure, number);
    }
    const size_t bytes = count * sizeof *file->hashes;
    const bool done = (!failure || FAIL(error, ERROR_NO_INPUT, "cannot read %s: %s", file->path,
                                        strerror(failure))) &&
                      comm_poll(comm, error) && comm_merge(comm, file->hashes, bytes, error);
    *hash = count > 1 ? XXH3_64bits(file->hashes, bytes) : le64toh(file->hashes[0]);
    return done;
}

bool file_hash(const char *path, const struct comm *comm, uint64_t *hash, struct error *error)
{
    struct open_file file;
    const bool done = open_blocks(&file, path, error) && hash_blocks(&file, 0, comm, hash, error);
    close_blocks(&file);
    return done;
}

struct idle_hashing {
    struct open_file file;
    uint64_t blocks_done;
    pthread_t thread;
    bool is_running;
    atomic_bool is_stopping;
};

static bool is_told_to_stop(void *hashing)
{
    return ((struct idle_hashing *)hashing)->is_stopping;
}

/* A block that fails, or is cut short, is left for the finish. */
static void *hash_while_idle(void *argument)
{
    struct idle_hashing *hashing = argument;
    pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    const struct comm alone = {.size = 1, .is_stopping = is_told_to_stop, .context = hashing};
    while (hashing->blocks_done < hashing->file.block_count &&
           hash_block(&hashing->file, hashing->blocks_done, &alone) == 0 && !hashing->is_stopping)
        hashing->blocks_done++;
    return NULL;
}

struct idle_hashing *idle_hashing_begin(const char *path)
{
    struct error ignored;
    struct idle_hashing *hashing = memory_allocate(1, sizeof *hashing, &ignored);
    if (!hashing)
        return NULL;
    hashing->is_running = open_blocks(&hashing->file, path, &ignored) &&
                          hashing->file.block_count > 1 &&
                          hashing->file.block_count <= MOST_IDLE_BLOCKS &&
                          pthread_create(&hashing->thread, NULL, hash_while_idle, hashing) == 0;
    if (hashing->is_running)
        return hashing;
    idle_hashing_free(hashing);
    return NULL;
}

static void stop_thread(struct idle_hashing *hashing)
{
    hashing->is_stopping = true;
    if (hashing->is_running)
        pthread_join(hashing->thread, NULL);
    hashing->is_running = false;
}

bool idle_hashing_finish(struct idle_hashing *hashing, uint64_t *hash, struct error *error)
{
    stop_thread(hashing);
    return hash_blocks(&hashing->file, hashing->blocks_done, NULL, hash, error);
}

void idle_hashing_free(struct idle_hashing *hashing)
{
    if (!hashing)
        return;
    stop_thread(hashing);
    close_blocks(&hashing->file);
    free(hashing);
}
