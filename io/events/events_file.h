/* An HDF5 events file as an event source. */
#ifndef PETREL_IO_EVENTS_EVENTS_FILE_H
#define PETREL_IO_EVENTS_EVENTS_FILE_H

#include "core/base/comm.h"
#include "core/events/event_source.h"
#include "io/events/events_layout.h"
#include "io/support/passing_hash.h"

/* `path` must outlive the source. `layout` may be NULL. Close the source either way. */
bool events_file_open(const char *path, const struct events_layout *layout,
                      struct event_source *source, struct error *error);
void events_file_close(struct event_source *source);

/* Adds what is read from now on to the file's hash, which must last as long as rows are read. */
void events_file_pass_to(const struct event_source *source, struct passing_hash *hash);

/* Tells of rows that are going to be read, so that any thread can, and the hash waits for them. */
void events_file_expect(const struct event_source *source, unsigned groups, struct share rows);

#endif
