#include "core/corrections/scatter/workspace.h"

#include "core/corrections/scatter/steps.h"

#include <stdlib.h>

void scatter_workspace_forget_patterns(struct scatter_workspace *workspace)
{
    for (int end = 0; end < 2; end++) {
        device_release(workspace->mirror.device, workspace->patterns[end].values);
        workspace->patterns[end].values = NULL;
        free(workspace->hazes[end].values);
        workspace->hazes[end].values = NULL;
    }
}

void scatter_workspace_free(struct scatter_workspace *workspace)
{
    scatter_workspace_forget_patterns(workspace);
    tail_fitter_free(&workspace->fitter);
    sample_image_free(&workspace->image);
    table_maker_free(&workspace->maker);
    mirror_free(&workspace->mirror);
    *workspace = (struct scatter_workspace){0};
}

void scatter_workspace_simulate(struct scatter_workspace *workspace,
                                const struct tail_problem *frame,
                                const struct scatter_origin *origin, float *values, int stride)
{
    struct lookup_work lookup = {.samples = workspace->samples, .stride = stride};
    lookup.values = values;
    for (int group = 0; group < frame->motion->pose_group_count; group++) {
        table_maker_simulate(&workspace->maker, &frame->motion->pose_groups[group].pose, origin,
                             &frame->tables[group]);
        lookup.tables[group] = frame->tables[group];
    }
    SCATTER_RUN(workspace->mirror.device, sample_look_up, &lookup, lookup.samples.count);
}
