/* algorithm.prior.anatomy: an MR or CT image, as each voxel's partners in the prior. */
#ifndef PETREL_IO_IMAGES_ANATOMY_FILE_H
#define PETREL_IO_IMAGES_ANATOMY_FILE_H

#include "core/model/bowsher.h"
#include "io/images/image.h"

/* For a grid in `axes`; see bowsher.h. To free(); or NULL and an error. */
uint32_t *anatomy_file_read(const char *path, const struct grid *grid, struct patient_axes axes,
                            struct prior_form form, const struct observer *observer,
                            struct error *error);

#endif
