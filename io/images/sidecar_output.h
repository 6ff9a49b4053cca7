/* Writing the JSON file beside a NIfTI image. Users add to it what BIDS asks for and petrel cannot
 * know, so an earlier file's other fields are kept. */
#ifndef PETREL_IO_IMAGES_SIDECAR_OUTPUT_H
#define PETREL_IO_IMAGES_SIDECAR_OUTPUT_H

#include "io/images/frame_records.h"
#include "io/images/image.h"
#include "io/support/staged_file.h"

struct frame_range {
    int first, count;
};

/* Fills a file that is begun, and leaves it to be committed. Fails if the earlier one cannot be
 * parsed. */
bool sidecar_write(const struct staged_file *file, const struct image *image,
                   const struct frame_records *records, struct frame_range frames,
                   bool is_deviation, struct error *error);

#endif
