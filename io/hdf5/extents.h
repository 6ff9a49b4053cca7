/* Where a dataset's rows lie in its file, so that any thread can read them without the library. */
#ifndef PETREL_IO_HDF5_EXTENTS_H
#define PETREL_IO_HDF5_EXTENTS_H

#include "core/base/comm.h"
#include "io/support/passing_hash.h"

#include <hdf5.h>

/* The part of a dataset whose rows follow one another along `axis`, at `lane` on the other. */
struct extents_shape {
    int axis;
    hsize_t lane;
    uint64_t row_count;
    size_t row_bytes;
    uint64_t chunk_rows; /* 0 if it is contiguous */
    bool is_packed;      /* by filters */
};

struct extents;

/* NULL if the rows must be left to the library, which the other calls take as that. The dataset
 * must outlive the extents. */
struct extents *extents_open(hid_t dataset, struct extents_shape shape);
void extents_close(struct extents *extents);

/* Asks the library for what is not yet known. False unless all the rows are stored as the shape
 * says. */
bool extents_locate(struct extents *extents, struct share rows);

/* These three are for any thread. The first fails also for rows that were not located. */
bool extents_read_rows(const struct extents *extents, struct share rows, unsigned char *target);
size_t extents_chunk_bytes(const struct extents *extents, uint64_t row);
bool extents_read_chunk(const struct extents *extents, uint64_t row, unsigned char *target);

/* Whatever is read from now on is added to the hash, if that is of the same file. */
void extents_pass_to(struct extents *extents, struct passing_hash *hash);

/* Locates rows that are going to be read, and tells the hash. */
void extents_expect(struct extents *extents, struct share rows);

#endif
