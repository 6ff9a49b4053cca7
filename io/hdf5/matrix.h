/* A matrix as a table. MATLAB stores the transpose of what h5py does, so the rows may run along
 * either dimension, and only the shape tells which. */
#ifndef PETREL_IO_HDF5_MATRIX_H
#define PETREL_IO_HDF5_MATRIX_H

#include "io/hdf5/h5_input.h"

enum { MATRIX_MAX_COLUMNS = 64 };

struct matrix_layout {
    int row_axis; /* 0 for N x columns, 1 for columns x N */
    int column_count;
};

/* Fails unless just one of the dataset's two sides is a possible number of columns. */
bool matrix_find_layout(hid_t dataset, int min_columns, int max_columns,
                        struct matrix_layout *layout, struct error *error);

#endif
