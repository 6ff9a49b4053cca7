/* Images in HDF5: a dataset [z][y][x] or [frame][z][y][x], with its grid in attributes. */
#ifndef PETREL_IO_IMAGE_FILE_H
#define PETREL_IO_IMAGE_FILE_H

#include "core/grid.h"
#include "io/hdf5/h5_output.h"

struct image {
    struct volume volume; /* values as stored, finite or not */
    char units[64];       /* empty if the file states none */
    int frame_count;      /* 1 for a 3D image */
};

/* Reads one frame of /image; a 3D image has only frame 0. Free the image either way. */
bool image_read(const char *path, int frame, struct image *image, struct error *error);

/* The same for any dataset of an open file. The message does not name the file. */
bool image_read_dataset(hid_t file, const char *dataset, int frame, struct image *image,
                        struct error *error);

void image_free(struct image *image);

void image_write_dataset(struct h5_output *output, const char *dataset, const struct grid *grid,
                         const float *values, const char *units);

/* Equal to a thousandth of a voxel, which allows for attributes stored as float32. */
bool image_grids_match(const struct grid *a, const struct grid *b);

struct grid_text {
    char text[192];
};

/* "64 x 64 x 32 voxels of 2 x 2 x 3 mm centered at (0, 0, 0)" */
struct grid_text image_grid_text(const struct grid *grid);

#endif
