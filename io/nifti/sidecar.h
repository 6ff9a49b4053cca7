/* The JSON file beside a NIfTI image, which BIDS defines: image.json for image.nii(.gz). */
#ifndef PETREL_IO_NIFTI_SIDECAR_H
#define PETREL_IO_NIFTI_SIDECAR_H

#include "io/image.h"
#include "io/support/path.h"

/* False unless `image_path` ends in .nii or .nii.gz. */
bool sidecar_path(const char *image_path, char path[PATH_MAX]);

/* Leaves `units` alone if there is no such file, or it states none. */
bool sidecar_read_units(const char *image_path, char units[IMAGE_UNITS_SIZE], struct error *error);

#endif
