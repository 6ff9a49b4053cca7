/* A checkpoint as a folder of HDF5 files, each written whole or not at all.
 *
 * A file holds groups named KIND-FRAME-ITERATION, and the identity of the run. Work in hand has a
 * file to itself, which is replaced. Results gather in one file until it is flushed. */
#ifndef PETREL_IO_CHECKPOINT_CHECKPOINT_FOLDER_H
#define PETREL_IO_CHECKPOINT_CHECKPOINT_FOLDER_H

#include "core/base/checkpoint.h"
#include "io/checkpoint/identity.h"

/* Starts as empty; `refresh` finds what is in the folder, and fails if that has another identity.
 */
struct checkpoint *checkpoint_folder_open(const char *path, struct identity *identity,
                                          double interval_s, struct error *error);

/* Drops the results that were held back. Takes NULL too. */
void checkpoint_folder_close(struct checkpoint *checkpoint);

/* How many states and results the last `refresh` found. */
size_t checkpoint_folder_count(const struct checkpoint *checkpoint);

/* Whether that left out unfinished work of a release with other lines. */
bool checkpoint_folder_has_dropped_work(const struct checkpoint *checkpoint);

/* Removes the files that killed jobs were writing. */
void checkpoint_folder_tidy(const char *folder);

/* Removes the files of any run from a folder, and says whether there were some. */
bool checkpoint_folder_clear(const char *folder);

/* Any one of its files, which all record the same identity. False if there is none. */
bool checkpoint_folder_pick_file(const char *folder, char path[PATH_MAX]);

#endif
