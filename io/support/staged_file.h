/* An output that appears whole or not at all: it is written under a temporary name in its own
 * folder, then synced and renamed. Each thread may have files of its own. */
#ifndef PETREL_IO_SUPPORT_STAGED_FILE_H
#define PETREL_IO_SUPPORT_STAGED_FILE_H

#include "io/support/path.h"

#include <pthread.h>

/* It must stay where it is in memory until it is committed or discarded. */
struct staged_file {
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* write here, and close it before committing */
    struct staged_file *_Atomic next;
    size_t unsent_bytes; /* that the disk has not been asked to take */
    bool has_sender;
    pthread_t sender;
};

/* Creates the temporary file, empty, which proves that the output can be written. */
bool staged_file_begin(struct staged_file *file, const char *path, struct error *error);
bool staged_file_commit(struct staged_file *file, struct error *error);

enum { LEAST_SENT_BYTES = 8 << 20 };

/* Says that so much more has been written. A large file then goes to the disk in the background,
 * which leaves little for the commit to wait for. */
void staged_file_note_written(struct staged_file *file, size_t bytes);

/* Does nothing to a zeroed or committed file. */
void staged_file_discard(struct staged_file *file);

/* Makes a file or an empty folder that exists a temporary one, which cannot be committed... */
void staged_file_adopt(struct staged_file *file, const char *temporary);
/* ...or leaves it where it is after all. */
void staged_file_abandon(struct staged_file *file);

/* Removes the temporary files that killed jobs have left for the same output. Only for a caller
 * that knows that no other job is writing it. */
void staged_file_remove_rivals(const struct staged_file *file);

/* Begins, writes and commits, for bytes that are in memory. */
bool staged_file_write(const char *path, const void *bytes, size_t size, struct error *error);

/* Removes every unfinished temporary file. Safe in a signal handler. */
void staged_file_remove_all(void);

#endif
