#include "core/edge_check.h"

static const double NOTABLE_SHARE = 0.05;
static const double NOTABLE_EXCESS = 1.5;

/* An axis of one or two voxels is all edge, which says nothing. */
static bool on_edge(const struct grid *grid, int axis, int index)
{
    return grid->size[axis] > 2 && (index == 0 || index == grid->size[axis] - 1);
}

void edge_check(const struct volume *image, const float *sensitivity,
                const struct observer *observer)
{
    const struct grid *grid = &image->grid;
    double counts[2] = {0}; /* inside, and on the edge */
    double weights[2] = {0};
#pragma omp parallel for reduction(+ : counts, weights)
    for (int z = 0; z < grid->size[2]; z++)
        for (int y = 0; y < grid->size[1]; y++)
            for (int x = 0; x < grid->size[0]; x++) {
                const size_t j = grid_index(grid, x, y, z);
                const int edge = on_edge(grid, 0, x) || on_edge(grid, 1, y) || on_edge(grid, 2, z);
                counts[edge] += (double)sensitivity[j] * image->values[j];
                weights[edge] += sensitivity[j];
            }

    const double share = counts[1] / (counts[0] + counts[1]);
    if (share > NOTABLE_SHARE && share > NOTABLE_EXCESS * weights[1] / (weights[0] + weights[1]))
        observer_remark(observer, REMARK_WARNING,
                        "%.0f%% of the detected activity lies on the edge of the grid; the object "
                        "probably reaches beyond it, so enlarge image.size or move image.center_mm",
                        100 * share);
}
