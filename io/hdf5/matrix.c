#include "io/hdf5/matrix.h"

#include <stdio.h>

bool matrix_find_layout(hid_t dataset, int min_columns, int max_columns,
                        struct matrix_layout *layout, struct error *error)
{
    const hid_t space = H5Dget_space(dataset);
    hsize_t shape[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    h5_close(space);
    if (rank != 2)
        return FAIL(error, ERROR_BAD_DATA, "it has %d dimensions, and a matrix has 2", rank);

    bool fits[2];
    for (int axis = 0; axis < 2; axis++)
        fits[axis] = shape[axis] >= (hsize_t)min_columns && shape[axis] <= (hsize_t)max_columns;
    if (fits[0] != fits[1]) {
        *layout = (struct matrix_layout){fits[0], (int)shape[fits[1]]};
        return true;
    }
    const unsigned long long sides[2] = {shape[0], shape[1]};
    if (fits[0])
        return FAIL(
            error, ERROR_BAD_DATA,
            "it is a %llu x %llu matrix, so its rows cannot be told from its columns; write "
            "each column as a vector with its own name",
            sides[0], sides[1]);
    char most[16] = "";
    if (max_columns > min_columns)
        snprintf(most, sizeof most, " to %d", max_columns);
    return FAIL(error, ERROR_BAD_DATA, "it is a %llu x %llu matrix, but should have %d%s columns",
                sides[0], sides[1], min_columns, most);
}
