#include "io/support/staged_file.h"

#include "core/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The list is the process's, since a signal is. Threads change it under the lock. A signal handler
 * can take no lock, so it counts itself as a reader instead, and the list is whole at every step.
 */
static struct {
    struct staged_file *_Atomic first;
    pthread_mutex_t lock;
    atomic_int readers;
} unfinished = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void remember(struct staged_file *file)
{
    pthread_mutex_lock(&unfinished.lock);
    file->next = unfinished.first;
    unfinished.first = file;
    pthread_mutex_unlock(&unfinished.lock);
}

static void forget(struct staged_file *file)
{
    if (file->has_sender)
        pthread_join(file->sender, NULL);
    file->has_sender = false;
    pthread_mutex_lock(&unfinished.lock);
    struct staged_file *_Atomic *link = &unfinished.first;
    while (*link && *link != file)
        link = &(*link)->next;
    if (*link)
        *link = file->next;
    pthread_mutex_unlock(&unfinished.lock);
    while (unfinished.readers > 0) /* on another thread, one may still be looking at the file */
        sched_yield();
    file->temporary[0] = '\0';
}

/* The rename would replace whatever is there, so refuse what a plain write would not replace. */
static bool choose_target(const char *path, char target[PATH_MAX], struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT || !path_join("", path, target))
            return FAIL(error, ERROR_CANNOT_CREATE, "cannot write %s: %s", path, strerror(errno));
        return true;
    }
    if (!S_ISREG(status.st_mode))
        return FAIL(error, ERROR_CANNOT_CREATE, "cannot write %s: it is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if (access(path, W_OK) != 0 || !realpath(path, target))
        return FAIL(error, ERROR_CANNOT_CREATE, "cannot write %s: %s", path, strerror(errno));
    return true;
}

/* Some file systems, like /proc, give ENOENT for a folder that takes no new files. */
static const char *why_not_created(const char *path, int cause)
{
    char folder[PATH_MAX];
    path_folder(path, folder);
    if (cause != ENOENT)
        return strerror(cause);
    return !*folder || access(folder, F_OK) == 0 ? "its folder takes no new files"
                                                 : "its folder does not exist";
}

bool staged_file_begin(struct staged_file *file, const char *path, struct error *error)
{
    *file = (struct staged_file){0};
    if (!choose_target(path, file->path, error))
        return false;

    /* Other threads, and jobs on other nodes, can have this process's number, hence the attempts.
     */
    const char *name = basename(file->path);
    char temporary[PATH_MAX];
    int descriptor = -1;
    errno = EEXIST;
    for (int attempt = 0; descriptor < 0 && errno == EEXIST; attempt++) {
        if (snprintf(temporary, sizeof temporary, "%.*s.%.200s.%d-%d.tmp", (int)(name - file->path),
                     file->path, name, (int)getpid(), attempt) >= PATH_MAX)
            errno = ENAMETOOLONG;
        else
            descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
    }
    if (descriptor < 0)
        return FAIL(error, ERROR_CANNOT_CREATE, "cannot write %s: %s", path,
                    why_not_created(file->path, errno));
    memcpy(file->temporary, temporary, sizeof temporary);
    remember(file);
    struct stat earlier;
    if (stat(file->path, &earlier) == 0) /* a private file stays private */
        fchmod(descriptor, (earlier.st_mode & 0777) | S_IRUSR | S_IWUSR);
    close(descriptor);
    return true;
}

static bool write_failed(struct staged_file *file, struct error *error)
{
    error_set(error, ERROR_CANNOT_WRITE, "cannot write %s: %s", file->path, strerror(errno));
    staged_file_discard(file);
    return false;
}

/* Only a hint, which leaves any failure for the commit to find. */
static void *send_to_disk(void *file)
{
    const int descriptor = open(((const struct staged_file *)file)->temporary, O_WRONLY);
    if (descriptor >= 0) {
        sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
        close(descriptor);
    }
    return NULL;
}

void staged_file_note_written(struct staged_file *file, size_t bytes)
{
    file->unsent_bytes += bytes;
    if (file->unsent_bytes < LEAST_SENT_BYTES ||
        (file->has_sender && pthread_tryjoin_np(file->sender, NULL) != 0))
        return;
    file->unsent_bytes = 0;
    file->has_sender = pthread_create(&file->sender, NULL, send_to_disk, file) == 0;
}

bool staged_file_commit(struct staged_file *file, struct error *error)
{
    const int descriptor = open(file->temporary, O_WRONLY);
    const bool synced = descriptor >= 0 && fsync(descriptor) == 0;
    if (descriptor < 0 || close(descriptor) != 0 || !synced ||
        rename(file->temporary, file->path) != 0)
        return write_failed(file, error);
    forget(file);
    return true;
}

void staged_file_discard(struct staged_file *file)
{
    if (*file->temporary) {
        remove(file->temporary);
        forget(file);
    }
}

void staged_file_adopt(struct staged_file *file, const char *temporary)
{
    *file = (struct staged_file){0};
    snprintf(file->temporary, sizeof file->temporary, "%s", temporary);
    remember(file);
}

void staged_file_abandon(struct staged_file *file)
{
    forget(file);
}

void staged_file_remove_rivals(const struct staged_file *file)
{
    char folder[PATH_MAX];
    char start[NAME_MAX + 1];
    path_folder(file->path, folder);
    const size_t length = snprintf(start, sizeof start, ".%.200s.", basename(file->path));
    DIR *files = opendir(*folder ? folder : ".");
    for (const struct dirent *other; files && (other = readdir(files));) {
        const char *name = other->d_name;
        if (strncmp(name, start, length) != 0 || strcmp(name, basename(file->temporary)) == 0)
            continue;
        const char *numbers = name + length;
        if (strcmp(numbers + strspn(numbers, "0123456789-"), ".tmp") == 0)
            unlinkat(dirfd(files), name, 0);
    }
    if (files)
        closedir(files);
}

static bool fill(struct staged_file *file, const void *bytes, size_t size, struct error *error)
{
    FILE *stream = fopen(file->temporary, "wb");
    const bool written = stream && fwrite(bytes, 1, size, stream) == size;
    return (stream && fclose(stream) == 0 && written) || write_failed(file, error);
}

bool staged_file_write(const char *path, const void *bytes, size_t size, struct error *error)
{
    struct staged_file *file = memory_allocate(1, sizeof *file, error);
    const bool written = file && staged_file_begin(file, path, error) &&
                         fill(file, bytes, size, error) && staged_file_commit(file, error);
    free(file);
    return written;
}

void staged_file_remove_all(void)
{
    unfinished.readers++;
    for (const struct staged_file *file = unfinished.first; file; file = file->next)
        if (unlink(file->temporary) != 0)
            rmdir(file->temporary);
    unfinished.readers--;
}
