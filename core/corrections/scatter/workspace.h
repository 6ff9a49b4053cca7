/* What the scatter estimates of a scan's frames keep on a device. None depends on the one before.
 */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_WORKSPACE_H
#define PETREL_CORE_CORRECTIONS_SCATTER_WORKSPACE_H

#include "core/corrections/scatter/sample_image.h"
#include "core/corrections/scatter/table_maker.h"
#include "core/corrections/scatter/tail_fit.h"

/* What an end's sources give at unit strength, before it is scaled. */
struct source_patterns {
    float *values;              /* on the device: [sample][source] */
    double counts[END_SOURCES]; /* among the well seen samples */
};

/* What they leave in the sample's image with `unit` decays. */
struct source_hazes {
    float *values; /* on the host: [source][voxel] */
    double unit;
};

/* It starts zeroed. */
struct scatter_workspace {
    struct mirror mirror;
    struct table_maker maker;
    struct sample_image image;
    struct tail_fitter fitter;
    struct samples samples;             /* the frame's */
    struct source_patterns patterns[2]; /* the frame's, by end, once a fit has needed them */
    struct source_hazes hazes[2];       /* likewise */
    size_t most_samples;
    bool has_common_sensitivity;
};

void scatter_workspace_free(struct scatter_workspace *workspace);
void scatter_workspace_forget_patterns(struct scatter_workspace *workspace);

/* Fills the frame's tables, and gives the samples their scatter in `values`, `stride` apart. */
void scatter_workspace_simulate(struct scatter_workspace *workspace,
                                const struct tail_problem *frame,
                                const struct scatter_origin *origin, float *values, int stride);

#endif
