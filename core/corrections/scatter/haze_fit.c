#include "core/corrections/scatter/haze_fit.h"

#include "core/base/memory.h"
#include "core/corrections/scatter/haze_shape.h"

#include <stdlib.h>

/* A trial source has this share of the image's decays, few enough for the image to follow linearly.
 */
static const double TRIAL_SHARE = 0.01;

/* What an image lacks against another, as the mean in the tissue of nine columns. */
static float smooth_loss(const struct sample_image *image, const float *before, int x, int y, int z)
{
    const struct grid *grid = &image->decays.grid;
    float loss = 0;
    float fill = 0;
    for (int j = MAX(y - 1, 0); j <= MIN(y + 1, grid->size[1] - 1); j++)
        for (int i = MAX(x - 1, 0); i <= MIN(x + 1, grid->size[0] - 1); i++) {
            const size_t voxel = grid_index(grid, i, j, z);
            loss += before[voxel] - image->decays.values[voxel];
            fill += image->fill.values[voxel];
        }
    return loss / fill * image->fill.values[grid_index(grid, x, y, z)];
}

static void take_haze(const struct sample_image *image, const float *before, float *haze)
{
    const int *size = image->decays.grid.size;
    for (int z = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++)
            for (int x = 0; x < size[0]; x++)
                *haze++ = smooth_loss(image, before, x, y, z);
}

/* A haze is what the image loses when a source's scatter is corrected. No other scatter is, so that
 * every round would find the same. */
static bool find_hazes(struct scatter_workspace *workspace, struct tail_problem frame,
                       const struct point_source *sources, struct source_hazes *hazes,
                       struct error *error)
{
    struct sample_image *image = &workspace->image;
    const size_t voxels = grid_voxel_count(&image->decays.grid);
    hazes->values = memory_allocate(voxels, (END_SOURCES + 1) * sizeof(float), error);
    if (!hazes->values || !sample_image_reconstruct(image, EFFORT_FINE_THINNED, 0, error))
        return false;
    float *plain = hazes->values + END_SOURCES * voxels;
    memcpy(plain, image->decays.values, voxels * sizeof *plain);
    hazes->unit = 0;
    for (size_t voxel = 0; voxel < voxels; voxel++)
        hazes->unit += TRIAL_SHARE * frame.stride * plain[voxel];
    for (int i = 0; i < END_SOURCES; i++) {
        struct point_source source = sources[i];
        source.decays = (float)hazes->unit;
        scatter_workspace_simulate(workspace, &frame,
                                   &(struct scatter_origin){POINTS_NONE, &source, 1},
                                   workspace->samples.scatter, 1);
        if (!sample_image_reconstruct(image, EFFORT_FINE_THINNED, 1, error))
            return false;
        take_haze(image, plain, hazes->values + i * voxels);
    }
    return true;
}

/* The same, and the image stays as it is. */
static bool find_hazes_aside(struct scatter_workspace *workspace, const struct tail_problem *frame,
                             const struct point_source *sources, struct source_hazes *hazes,
                             struct error *error)
{
    struct volume *decays = &workspace->image.decays;
    float *own = decays->values;
    decays->values = memory_allocate(grid_voxel_count(&decays->grid), sizeof *own, error);
    const bool done = decays->values && find_hazes(workspace, *frame, sources, hazes, error);
    free(decays->values);
    decays->values = own;
    return done;
}

bool haze_fit_run(struct scatter_workspace *workspace, const struct tail_problem *frame, int end,
                  double scatter_scale, struct point_source sources[END_SOURCES],
                  struct error *error)
{
    struct sample_image *image = &workspace->image;
    struct source_hazes *hazes = &workspace->hazes[end];
    if (!hazes->values && !find_hazes_aside(workspace, frame, sources, hazes, error))
        return false;
    double before[END_SOURCES];
    double after[END_SOURCES];
    for (int i = 0; i < END_SOURCES; i++)
        before[i] = after[i] = scatter_scale * sources[i].decays / hazes->unit;
    bool explained;
    if (!haze_shape_fit(image, hazes->values, end, after, &explained, error))
        return false;
    if (!explained && frame->tables->densities)
        return true;
    if (!explained)
        memset(after, 0, sizeof after);
    const size_t voxels = grid_voxel_count(&image->decays.grid);
    for (size_t voxel = 0; voxel < voxels; voxel++) {
        double decays = image->decays.values[voxel];
        for (int i = 0; i < END_SOURCES; i++)
            decays -= (after[i] - before[i]) * hazes->values[i * voxels + voxel];
        image->decays.values[voxel] = (float)fmax(decays, 0);
    }
    for (int i = 0; i < END_SOURCES; i++)
        sources[i].decays = (float)(after[i] * hazes->unit / scatter_scale);
    return true;
}
