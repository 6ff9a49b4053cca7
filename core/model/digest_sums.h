/* The sums of an image's digest, one at a time. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_MODEL_DIGEST_SUMS_H
#define PETREL_CORE_MODEL_DIGEST_SUMS_H

#include "core/base/maths.h"

/* Over some voxels. The events are the image times the sensitivity. */
struct digest_sum {
    float events, sensitivity;
    float inner_events, inner_sensitivity; /* without the grid's faces */
};

/* First come the boxes, as [z][y][x]. Then come the faces across x, y and z, in lines. */
struct digest_layout {
    int size[3]; /* of the image */
    int span;    /* of a box, in voxels */
};

struct digest_job {
    struct digest_layout layout;
    const float *image, *sensitivity;
    struct digest_sum *sums;
};

HOST_DEVICE int digest_boxes_along(const struct digest_layout *layout, int axis)
{
    return (layout->size[axis] + layout->span - 1) / layout->span;
}

/* Where the lines of a pair of faces begin. Axis 0 gives the count of boxes, and 3 that of all. */
HOST_DEVICE int digest_first_line(const struct digest_layout *layout, int axis)
{
    int first = digest_boxes_along(layout, 0) * digest_boxes_along(layout, 1) *
                digest_boxes_along(layout, 2);
    for (int before = 0; before < axis; before++)
        first += layout->size[(before + 1) % 3];
    return first;
}

/* Of the voxels from `low` up to `end`, in steps. */
HOST_DEVICE struct digest_sum digest_add_up(const struct digest_job *job, const int low[3],
                                            const int end[3], const int step[3])
{
    const int *size = job->layout.size;
    struct digest_sum sum = {0, 0, 0, 0};
    for (int z = low[2]; z < end[2]; z += step[2])
        for (int y = low[1]; y < end[1]; y += step[1]) {
            const bool is_inner = z > 0 && z < size[2] - 1 && y > 0 && y < size[1] - 1;
            const size_t row = ((size_t)z * size[1] + y) * size[0];
            for (int x = low[0]; x < end[0]; x += step[0]) {
                const float sensitivity = job->sensitivity[row + x];
                const float events = sensitivity * job->image[row + x];
                sum.events += events;
                sum.sensitivity += sensitivity;
                if (is_inner && x > 0 && x < size[0] - 1) {
                    sum.inner_events += events;
                    sum.inner_sensitivity += sensitivity;
                }
            }
        }
    return sum;
}

HOST_DEVICE struct digest_sum digest_box(const struct digest_job *job, int box)
{
    const struct digest_layout *layout = &job->layout;
    const int step[3] = {1, 1, 1};
    int low[3];
    int end[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = box % digest_boxes_along(layout, axis) * layout->span;
        end[axis] = MIN(low[axis] + layout->span, layout->size[axis]);
        box /= digest_boxes_along(layout, axis);
    }
    return digest_add_up(job, low, end, step);
}

/* A line on each of the two faces across an axis. */
HOST_DEVICE struct digest_sum digest_lines(const struct digest_job *job, int across, int line)
{
    const int *size = job->layout.size;
    int low[3];
    int end[3];
    int step[3];
    for (int axis = 0; axis < 3; axis++) {
        const bool numbers_lines = axis == (across + 1) % 3;
        low[axis] = numbers_lines ? line : 0;
        end[axis] = numbers_lines ? line + 1 : size[axis];
        step[axis] = axis == across ? MAX(size[axis] - 1, 1) : 1;
    }
    return digest_add_up(job, low, end, step);
}

HOST_DEVICE void digest_make_sum(const struct digest_job *job, int number)
{
    int axis = 2;
    while (axis >= 0 && number < digest_first_line(&job->layout, axis))
        axis--;
    job->sums[number] =
        axis < 0 ? digest_box(job, number)
                 : digest_lines(job, axis, number - digest_first_line(&job->layout, axis));
}

#endif
