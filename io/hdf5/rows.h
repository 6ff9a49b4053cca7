/* The raw rows of HDF5 vectors, read on all cores. The library reads on one thread, so it is used
 * only to find plain and gzip data, and to read whatever else there is. */
#ifndef PETREL_IO_HDF5_ROWS_H
#define PETREL_IO_HDF5_ROWS_H

#include "io/hdf5/extents.h"
#include "io/hdf5/matrix.h"

#include <stdint.h>

struct rows;

/* Which part of a matrix to read. One that is N x columns is read whole, whatever the column. */
struct rows_part {
    struct matrix_layout layout;
    int column;
};

/* Opens a dataset of shape (N), (N, 1) or (1, N), or with `part` a matrix, to be read as `type`,
 * which is copied. Reading is fast if `as_stored`: the type's bytes in memory are those in the
 * file.
 */
struct rows *rows_open(hid_t dataset, hid_t type, bool as_stored, const struct rows_part *part,
                       struct error *error);
void rows_close(struct rows *rows);

uint64_t rows_count(const struct rows *rows);
uint64_t rows_unwritten(const struct rows *rows); /* at least so many */
size_t rows_stride(const struct rows *rows);
struct extents *rows_extents(const struct rows *rows); /* or NULL */

struct rows_range {
    uint64_t first;
    size_t count;
};

struct rows_order {
    struct rows *rows;
    unsigned char *target; /* for the range; or NULL */
};

/* Reads one range from each of several datasets. A failure names the dataset. */
bool rows_read(const struct rows_order *orders, int length, struct rows_range range,
               struct error *error);

/* A row of the range last read without a target; the later ones follow it. */
const unsigned char *rows_at(const struct rows *rows, uint64_t row);

#endif
