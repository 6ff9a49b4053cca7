#include "core/geometry/rebin.h"

#include "core/base/memory.h"

/* A target voxel's extent along one axis, in source voxels from the source's outer face. */
struct cover {
    double low, high;
    int first, end;
};

static struct cover cover_of(const struct grid *from, const struct grid *to, int axis, int index)
{
    const double face_mm = grid_position_mm(from, axis, -0.5);
    const double low = (grid_position_mm(to, axis, index - 0.5) - face_mm) / from->voxel_mm[axis];
    const double high = low + to->voxel_mm[axis] / from->voxel_mm[axis];
    return (struct cover){low, high, (int)CLAMP(floor(low), 0, from->size[axis]),
                          (int)CLAMP(ceil(high), 0, from->size[axis])};
}

static double overlap(const struct cover *cover, int index)
{
    return MIN(cover->high, index + 1) - MAX(cover->low, index);
}

static double mean_within(const struct volume *from, const struct cover covers[3])
{
    double sum = 0;
    for (int z = covers[2].first; z < covers[2].end; z++)
        for (int y = covers[1].first; y < covers[1].end; y++) {
            const float *row = from->values + grid_index(&from->grid, 0, y, z);
            double row_sum = 0;
            for (int x = covers[0].first; x < covers[0].end; x++)
                row_sum += row[x] * overlap(&covers[0], x);
            sum += row_sum * overlap(&covers[1], y) * overlap(&covers[2], z);
        }
    for (int axis = 0; axis < 3; axis++)
        sum /= covers[axis].high - covers[axis].low;
    return sum;
}

void rebin_add(const struct volume *from, double factor, const struct volume *to)
{
    const int *size = to->grid.size;
#pragma omp parallel for schedule(dynamic, 8)
    for (int row = 0; row < size[1] * size[2]; row++) {
        struct cover covers[3] = {[1] = cover_of(&from->grid, &to->grid, 1, row % size[1]),
                                  [2] = cover_of(&from->grid, &to->grid, 2, row / size[1])};
        for (int x = 0; x < size[0]; x++) {
            covers[0] = cover_of(&from->grid, &to->grid, 0, x);
            to->values[(size_t)row * size[0] + x] += (float)(factor * mean_within(from, covers));
        }
    }
}

struct volume rebin_copy(const struct volume *from, const struct grid *to, struct error *error)
{
    const struct volume copy = {*to, memory_allocate(grid_voxel_count(to), sizeof(float), error)};
    if (copy.values)
        rebin_add(from, 1, &copy);
    return copy;
}
