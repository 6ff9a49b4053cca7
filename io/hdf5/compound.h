/* The type as which the rows of a compound dataset are read. */
#ifndef PETREL_IO_HDF5_COMPOUND_H
#define PETREL_IO_HDF5_COMPOUND_H

#include "io/hdf5/h5_input.h"

/* To close; negative if the stored type is damaged. It is the stored type itself, with `*as_stored`
 * set, if we can convert every member; or else the numeric members as doubles. */
hid_t compound_row_type(hid_t stored, bool *as_stored);

#endif
