/* Image files: NIfTI if they are named .nii or .nii.gz, and else HDF5 with the dataset /image. */
#ifndef PETREL_IO_IMAGES_IMAGE_FILE_H
#define PETREL_IO_IMAGES_IMAGE_FILE_H

#include "core/geometry/oblique.h"
#include "io/images/frame_records.h"
#include "io/images/image_dataset.h"

/* Whether a file that may hold settings or an image is to be read as an image. So is one of a
 * foreign kind, for the sake of the message. */
bool image_file_recognize(const char *path);

/* Reads one frame; a 3D image has only frame 0. Free the image either way. */
bool image_read(const char *path, int frame, struct image *image, struct error *error);

/* The same in given axes, such as those of the events; see image_turn. */
bool image_read_in_axes(const char *path, int frame, struct patient_axes axes, struct image *image,
                        struct error *error);

/* The first frame of an image that may be oblique too. Of its grid only the size means anything,
 * and `map` finds its voxels from points in `axes`. */
bool image_read_oblique(const char *path, struct patient_axes axes, struct image *image,
                        struct index_map *map, struct error *error);

/* image_read in steps, for several frames, which are best read in order. */
struct image_file {
    const char *path; /* not owned */
    hid_t hdf5;
    struct image_dataset dataset;
    struct nifti_input *nifti;
    bool gives_deviation;
};

/* Close the file either way. */
bool image_file_open(const char *path, struct image_file *file, struct error *error);
bool image_file_read(struct image_file *file, int frame, struct image *image, struct error *error);
void image_file_close(struct image_file *file);

/* Makes an open output of recon give the deviation over its replicates in place of its image. */
bool image_file_choose_deviation(struct image_file *file, struct error *error);

/* Free the records either way. */
bool image_file_read_records(const struct image_file *file, int frame_count,
                             struct frame_records *records, struct error *error);

#endif
