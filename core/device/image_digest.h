/* Where an image's events lie, in few enough numbers for the host to judge every frame by them. */
#ifndef PETREL_CORE_DEVICE_IMAGE_DIGEST_H
#define PETREL_CORE_DEVICE_IMAGE_DIGEST_H

#include "core/device/device.h"
#include "core/geometry/grid.h"

struct image_digest {
    const struct grid *grid;
    struct digest_layout layout;
    struct digest_sum *sums; /* on the host */
};

/* From two volumes on the device. Free the digest either way. */
bool image_digest_create(struct image_digest *digest, struct device *device,
                         const struct grid *grid, const float *image, const float *sensitivity,
                         struct error *error);
void image_digest_free(struct image_digest *digest);

struct digest_total {
    double events, sensitivity;
};

struct digest_total image_digest_total(const struct image_digest *digest);

/* Of the two faces across an axis. */
struct digest_total image_digest_faces(const struct image_digest *digest, int axis);

#endif
