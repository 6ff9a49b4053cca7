/* The activity of a frame as a sample of its events shows it, on voxels as coarse as the scatter's.
 */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_SAMPLE_IMAGE_H
#define PETREL_CORE_CORRECTIONS_SCATTER_SAMPLE_IMAGE_H

#include "core/corrections/scatter/sample_grid.h"
#include "core/corrections/scatter/sample_steps.h"
#include "core/device/mirror.h"

struct sample_image {
    struct mirror mirror;
    const struct sample_grid *coarse;
    struct volume decays;      /* of the sample, in each voxel */
    struct volume sensitivity; /* on the same grid, as are the next two */
    struct volume fill;        /* the scatterer's */
    struct volume decays_per_fill;
    struct axial_view view;
    struct {
        double rows, events;
    } projected; /* about so many of the samples */

    /* The device holds the decays times the unit, and the sensitivity over it. */
    double unit, total_sensitivity;
    float *device_sensitivity;
    struct sample_path *paths;
    struct update_work work;
};

/* The grid must outlive it. Free it either way. */
bool sample_image_create(struct sample_image *image, struct device *device,
                         const struct sample_grid *coarse, const struct scatterer *scatterer,
                         size_t most_samples, struct error *error);
void sample_image_free(struct sample_image *image);

/* Coarsens the image's sensitivity, masks it as mask.h does, and finds the view. */
bool sample_image_set_sensitivity(struct sample_image *image, const struct volume *fine,
                                  double mask_threshold, struct error *error);

/* Fills in their randoms and scatter too, from a job for a frame that is thinned to them. */
void sample_image_set_samples(struct sample_image *image, const struct samples *samples,
                              const struct additive_job *additive,
                              const struct projector_geometry *fine);

enum sample_effort {
    EFFORT_COARSE,      /* enough for the shape that scatter depends on */
    EFFORT_FINE,        /* to show edges */
    EFFORT_FINE_THINNED /* as many updates, each from as few samples as will do */
};

/* Fills `decays`, starting from the fill. */
bool sample_image_reconstruct(struct sample_image *image, enum sample_effort effort,
                              double scatter_scale, struct error *error);

/* On the device, and zeroed at first. */
struct refinement {
    float *trues; /* what the image expected of each sample, before its last update */
    float *image_before;
};

/* One more update from all samples, plus `momentum` times the last change. The first takes none. */
void sample_image_refine(struct sample_image *image, const struct refinement *refinement,
                         double momentum);
/* Fills `decays` after that. */
bool sample_image_fetch(struct sample_image *image, struct error *error);

/* The decays over the fill. */
const struct volume *sample_image_per_fill(const struct sample_image *image);

/* Room for sums of that length, with as many copies as suit the device. */
struct sample_sums sample_sums_create(struct mirror *mirror, int length);
/* Shares so many samples out, and returns the number of workers. */
size_t sample_sums_deal(struct sample_sums *sums, const struct device *device, size_t count);

#endif
