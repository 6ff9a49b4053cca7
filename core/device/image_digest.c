#include "core/device/image_digest.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum { BOXES_PER_SIDE = 48 };

bool image_digest_create(struct image_digest *digest, struct device *device,
                         const struct grid *grid, const float *image, const float *sensitivity,
                         struct error *error)
{
    const int span = 1 + (int)(cbrt((double)grid_voxel_count(grid)) / BOXES_PER_SIDE);
    const struct digest_layout layout = {{grid->size[0], grid->size[1], grid->size[2]}, span};
    const size_t count = digest_first_line(&layout, 3);
    *digest =
        (struct image_digest){grid, layout, memory_allocate(count, sizeof *digest->sums, error)};
    const struct digest_job job = {layout, image, sensitivity,
                                   device_allocate(device, count, sizeof *job.sums, error)};
    bool done = digest->sums && job.sums;
    if (done) {
        device->ops->digest(device, &job);
        done = device->ops->read(device, digest->sums, job.sums, count * sizeof *job.sums, error);
    }
    device_release(device, job.sums);
    return done;
}

void image_digest_free(struct image_digest *digest)
{
    free(digest->sums);
    digest->sums = NULL;
}

static struct digest_total add_sums(const struct image_digest *digest, int first, int end)
{
    struct digest_total total = {0};
    for (const struct digest_sum *sum = digest->sums + first; sum < digest->sums + end; sum++) {
        total.events += sum->events;
        total.sensitivity += sum->sensitivity;
    }
    return total;
}

struct digest_total image_digest_total(const struct image_digest *digest)
{
    return add_sums(digest, 0, digest_first_line(&digest->layout, 0));
}

struct digest_total image_digest_faces(const struct image_digest *digest, int axis)
{
    return add_sums(digest, digest_first_line(&digest->layout, axis),
                    digest_first_line(&digest->layout, axis + 1));
}
