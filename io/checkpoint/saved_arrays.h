/* The arrays of a checkpoint as the datasets of an HDF5 group. */
#ifndef PETREL_IO_CHECKPOINT_SAVED_ARRAYS_H
#define PETREL_IO_CHECKPOINT_SAVED_ARRAYS_H

#include "core/base/checkpoint.h"
#include "io/hdf5/h5_output.h"

/* Returns their size in bytes. */
uint64_t saved_arrays_write(struct h5_output *output, const char *group,
                            const struct saved_array *arrays);

/* Whether it is there with that length, damaged or not. */
bool saved_array_is_there(hid_t file, const char *group, const struct saved_array *array);

/* False if one is missing, has another length, or does not match its hash. */
bool saved_arrays_read(hid_t file, const char *group, const struct saved_array *arrays);

#endif
