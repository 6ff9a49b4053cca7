#include "core/model/line_integrator.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum { MARGIN = 2 };

/* A thread turns one slice at a time, which stays in its cache, and writes whole rows. */
static void transpose(const struct volume *volume, int axis, const struct plane_layout *layout,
                      float *planes)
{
    const int *size = volume->grid.size;
    const int along = v_axis(axis);
    const int across = 3 - along;
    const size_t strides[3] = {1, size[0], (size_t)size[0] * size[1]};
#pragma omp parallel for
    for (int slice = 0; slice < size[across]; slice++)
        for (int x = 0; x < size[0]; x++) {
            const int at[3] = {x, slice, slice};
            const float *from = volume->values + slice * strides[across] + x;
            float *row = planes + at[axis] * layout->plane_length +
                         (size_t)(at[u_axis(axis)] + MARGIN) * layout->row_length + MARGIN;
            for (int i = 0; i < size[along]; i++)
                row[i] = from[i * strides[along]];
        }
}

struct plane_layout plane_layout_of(const int size[3], int axis)
{
    const int row_length = size[v_axis(axis)] + 2 * MARGIN;
    return (struct plane_layout){MARGIN, row_length,
                                 (size_t)row_length * (size[u_axis(axis)] + 2 * MARGIN)};
}

bool line_integrator_create(struct line_integrator *integrator, const struct volume *volume,
                            struct error *error)
{
    *integrator = (struct line_integrator){.projector = projector_on(&volume->grid)};
    const int *size = volume->grid.size;
    for (int axis = 0; axis < 3; axis++) {
        struct plane_layout *layout = &integrator->layouts[axis];
        *layout = plane_layout_of(size, axis);
        integrator->planes[axis] =
            memory_allocate(size[axis] * layout->plane_length, sizeof(float), error);
        if (!integrator->planes[axis])
            return false;
        transpose(volume, axis, layout, integrator->planes[axis]);
    }
    return true;
}

void line_integrator_free(struct line_integrator *integrator)
{
    for (int axis = 0; axis < 3; axis++)
        free(integrator->planes[axis]);
    *integrator = (struct line_integrator){0};
}
