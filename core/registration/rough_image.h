/* A quick OSEM image of a sample, corrected for nothing but the scanner's geometry and the motion.
 * Its values mean little, but its edges are where the activity's are, whatever a map says. */
#ifndef PETREL_CORE_REGISTRATION_ROUGH_IMAGE_H
#define PETREL_CORE_REGISTRATION_ROUGH_IMAGE_H

#include "core/geometry/bounds.h"
#include "core/geometry/cells.h"
#include "core/registration/event_sample.h"

struct rough_image {
    struct volume volume; /* 0 where the scanner sees next to nothing */
    float *sensitivity;   /* on the same grid, and at most 1 */
    float floor;          /* stands for randoms on every line, in the units of a projection */
};

/* Cubes that fill the bounds, about `voxel_count` of them. */
struct grid walk_grid(const struct bounds *bounds, double voxel_count);

/* The box about the detectors. */
struct bounds field_bounds(const struct detector_cells *cells);

/* A coarse sensitivity without attenuation, in the scanner's frame, from so many random pairs of
 * cells. It covers `region` in each of the poses. Its values are to free(). */
bool acceptance_create(struct volume *acceptance, const struct detector_cells *cells,
                       const struct bounds *region, const struct pose poses[SAMPLE_POSES],
                       size_t pairs, struct error *error);

/* Which lines of a sample: first, first + stride and so on. */
struct line_share {
    size_t first, stride;
};

/* The grid is a walk_grid. Free the image either way. */
bool rough_image_create(struct rough_image *image, const struct grid *grid,
                        const struct volume *acceptance, const struct event_sample *sample,
                        struct line_share share, struct error *error);
void rough_image_free(struct rough_image *image);

/* The value about which the detected activity lies: its geometric mean. */
double rough_image_level(const struct rough_image *image);

#endif
