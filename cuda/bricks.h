/* How the volume is cut into bricks that fit shared memory, and rays into one piece for each brick.
 * Valid as both C11 and CUDA, so that tests without a GPU run it too.
 *
 * Each main axis has its own 3D grid of bricks. Kernels take planes in aligned octets, and bricks
 * overlap in u and v by enough that every octet of every ray fits wholly into one of them. */
#ifndef PETREL_CUDA_BRICKS_H
#define PETREL_CUDA_BRICKS_H

#include "core/model/tube.h"
#include "cuda/fixed_point.h"

enum {
    OCTET = 8,
    HALF_OCTET = 4,
    BRICK_U = 48,   /* the same for every card, so that the kernels' strides are constants */
    LEAST_ROWS = 4, /* of a tube's window, which the kernels take without a test */
    TUBE_WIDTH_CLASSES = 16,
};

/* The voxels that a ray touches in one plane, along u or v: `count` of them, starting with
 * floor(position - lead). */
struct window {
    float lead;
    int count;
};

struct bricks {
    int planes;            /* 16 or 32 */
    int size[2];           /* BRICK_U, and along v a multiple of 4 */
    int pitch[2];          /* under 1 if the window is too wide for the card */
    int shift;             /* how far the first brick starts before voxel 0 */
    int counts[3][2];      /* by main axis: the bricks along u and along v */
    int last_needed[3][2]; /* the same: the first of them that reaches past the grid */
    int first[4];          /* by main axis: the number of its first brick; then the total */
    int widest;            /* the most groups of four voxels in a tube's window */
    int classes;           /* of pieces that take equally long, within a brick */

    bool hold_tubes;
    /* By main axis. Planner and kernels must start from the same ones, to find the same windows. */
    struct straight_tube tubes[3];
};

/* Where a brick starts. */
struct brick {
    int axis, plane, u, v;
};

/* Coordinates are the brick's, and hold at its first plane. */
struct piece {
    float u, du, v, dv;
    float tof_plane;
    int first, planes;
};

/* The planes that a thread visits for a piece: whole octets, and perhaps half a one. */
struct piece_span {
    uint32_t first, end; /* of the whole octets */
    uint32_t half;       /* its first plane */
    uint32_t half_planes;
};

/* Joseph's method spares one idle half of an octet, at the piece's start or else at its end. Lanes
 * meet in banks more often in the other half, which costs a tube more than it saves. */
HOST_DEVICE uint32_t least_visited_planes(bool tubes)
{
    return tubes ? OCTET : HALF_OCTET;
}

HOST_DEVICE struct piece_span piece_span_of(uint32_t first, uint32_t planes, bool tubes)
{
    const uint32_t end = first + planes;
    const uint32_t spared = OCTET - least_visited_planes(tubes);
    const uint32_t before = first & spared;
    const uint32_t after = ~first & (0 - end) & spared;
    const uint32_t octets_end = (end + OCTET - 1 - after) / OCTET * OCTET;
    const struct piece_span span = {(first + spared) / OCTET * OCTET, octets_end,
                                    before ? first / HALF_OCTET * HALF_OCTET : octets_end,
                                    before | after};
    return span;
}

HOST_DEVICE void ray_windows(const struct bricks *bricks, const struct ray *ray,
                             struct window windows[2])
{
    windows[0].lead = windows[1].lead = 0;
    windows[0].count = windows[1].count = 2;
    if (bricks->hold_tubes) {
        const struct straight_tube straight = ALONG(bricks->tubes, ray->axis);
        /* With the kernels' own slopes, or on a rare ray their window would be the wider. */
        const struct tube tube =
            tube_tilted(&straight, stored_slope(ray->du), stored_slope(ray->dv));
        windows[0].lead = tube.u_reach - 1;
        windows[0].count = MAX(tube.rows, LEAST_ROWS);
        windows[1].lead = tube.v_reach - 1;
        windows[1].count = 4 * tube.quads;
    }
}

static inline void bricks_choose_shape(struct bricks *bricks, const int windows[2], int words)
{
    /* More planes mean fewer pieces, if they leave the window room to move along v. */
    for (bricks->planes = 32;; bricks->planes = 16) {
        bricks->size[0] = BRICK_U;
        bricks->size[1] = words / (bricks->planes * BRICK_U) / 4 * 4;
        for (int side = 0; side < 2; side++)
            bricks->pitch[side] = bricks->size[side] - windows[side] - (OCTET - 1);
        if (bricks->planes == 16 || bricks->pitch[1] >= OCTET)
            return;
    }
}

/* How many lengths a piece's span can have. */
HOST_DEVICE int bricks_lengths(const struct bricks *bricks)
{
    return bricks->hold_tubes ? bricks->planes / OCTET : bricks->planes / HALF_OCTET;
}

/* Depends on the card and the model alone, since the pieces decide how an event's sum rounds. */
static inline struct bricks bricks_for(const struct projector_geometry *projector, int shared_bytes)
{
    const bool tube = projector->model == LINE_TUBE;
    const int span = tube ? tube_widest_span(projector) : 2;
    const int windows[2] = {tube ? MAX(span + 1, LEAST_ROWS) : 2, tube ? span / 4 * 4 + 4 : 2};

    struct bricks bricks = {0};
    bricks_choose_shape(&bricks, windows, shared_bytes / 4);
    bricks.hold_tubes = tube;
    bricks.shift = span + OCTET + 1;
    bricks.widest = windows[0] * windows[1] / 4;
    bricks.classes = bricks_lengths(&bricks) * (tube ? TUBE_WIDTH_CLASSES : 1);

    for (int axis = 0; axis < 3 && bricks.pitch[1] > 0; axis++) {
        int *counts = bricks.counts[axis];
        for (int side = 0; side < 2; side++) {
            const int reach =
                projector->size[side == 0 ? u_axis(axis) : v_axis(axis)] + bricks.shift + 1;
            counts[side] = reach / bricks.pitch[side] + 1;
            bricks.last_needed[axis][side] =
                (int)divide_up(MAX(reach + 1 - bricks.size[side], 0), bricks.pitch[side]);
        }
        if (tube)
            bricks.tubes[axis] = straight_tube_along(projector, axis);
        const int slabs = (int)divide_up(projector->size[axis], bricks.planes);
        bricks.first[axis + 1] = bricks.first[axis] + slabs * counts[0] * counts[1];
    }
    return bricks;
}

HOST_DEVICE int bricks_voxels(const struct bricks *bricks)
{
    return bricks->planes * bricks->size[0] * bricks->size[1];
}

static inline struct brick bricks_locate(const struct bricks *bricks, int number)
{
    const int axis = (number >= bricks->first[1]) + (number >= bricks->first[2]);
    const int *counts = bricks->counts[axis];
    number -= bricks->first[axis];
    const struct brick brick = {
        axis,
        number / counts[1] / counts[0] * bricks->planes,
        number / counts[1] % counts[0] * bricks->pitch[0] - bricks->shift,
        number % counts[1] * bricks->pitch[1] - bricks->shift,
    };
    return brick;
}

/* That of the shortest span; each further length lowers it by one. So classes run from the slowest
 * pieces to the quickest, and a warp's pieces end together. */
HOST_DEVICE int bricks_quickest_class(const struct bricks *bricks, const struct window windows[2])
{
    const int groups = windows[0].count * windows[1].count / 4;
    const int width = bricks->hold_tubes ? TUBE_WIDTH_CLASSES * groups / (bricks->widest + 1) : 0;
    return bricks->classes - 1 - width * bricks_lengths(bricks);
}

/* How long a piece of a class takes, in octets of Joseph's method. */
static inline float bricks_class_cost(const struct bricks *bricks, int piece_class)
{
    const int rank = bricks->classes - 1 - piece_class;
    const int width = rank / bricks_lengths(bricks);
    const int planes =
        (rank % bricks_lengths(bricks) + 1) * (int)least_visited_planes(bricks->hold_tubes);
    const int groups = (int)divide_up(width * (bricks->widest + 1), TUBE_WIDTH_CLASSES);
    const float per_octet = bricks->hold_tubes ? 0.5f + 0.7f * groups : 1;
    return (float)planes / OCTET * per_octet + (planes % OCTET ? 0.5f : 0.4f);
}

/* A ray's course along u or v. */
struct ray_side {
    float position, slope;
    /* What the octet that starts at the ray's first plane must find in its brick, counted from the
     * start of the first brick. */
    struct interval footprint;
    float per_pitch, octets_per_voxel;
    int count, farthest; /* of the bricks */
};

/* A ray while it is cut into pieces. */
struct ray_cutter {
    struct ray_side sides[2];
    int first, plane, end; /* `plane` is where the next piece starts */
    float tof_plane;
    int first_brick, quickest_class;
};

HOST_DEVICE struct ray_side ray_side_of(const struct bricks *bricks, int axis, int side,
                                        float position, float slope, struct window window)
{
    const float rounding = 0.01f;
    const float travel = (OCTET - 1) * slope;
    const float start = position - window.lead + (float)bricks->shift;
    const struct ray_side course = {
        position,
        slope,
        {start + MIN(travel, 0) - rounding,
         start + MAX(travel, 0) + (float)(window.count - 1) + rounding},
        1 / (float)bricks->pitch[side],
        1 / MAX(OCTET * fabsf(slope), 1e-6f),
        ALONG(bricks->counts, axis)[side],
        /* Room past the grid is of no use, and a brick costs as much for few pieces as for many. */
        slope >= 0 ? ALONG(bricks->last_needed, axis)[side] : 0,
    };
    return course;
}

HOST_DEVICE struct ray_cutter ray_cutter_start(const struct bricks *bricks, const struct ray *ray)
{
    struct window windows[2];
    ray_windows(bricks, ray, windows);
    const struct ray_cutter cutter = {
        {ray_side_of(bricks, ray->axis, 0, ray->u, ray->du, windows[0]),
         ray_side_of(bricks, ray->axis, 1, ray->v, ray->dv, windows[1])},
        (int)ray->first,
        (int)ray->first,
        (int)(ray->first + ray->planes),
        ray->tof_plane,
        ALONG(bricks->first, ray->axis),
        bricks_quickest_class(bricks, windows),
    };
    return cutter;
}

/* Cuts off the next piece, and returns its bucket: its brick's number times the classes, plus its
 * class. Of the bricks that hold its first octet, it takes the one with the most room ahead. */
HOST_DEVICE uint32_t ray_cutter_next(struct ray_cutter *cutter, const struct bricks *bricks,
                                     struct piece *piece)
{
    const int start = cutter->plane & -OCTET;
    const int brick_plane = start & -bricks->planes;
    const float steps = (float)(start - cutter->first);
    const float steps_to_brick = (float)(brick_plane - cutter->first);
    const int end = MIN(cutter->end, brick_plane + bricks->planes);

    const int most_further = (end - 1 - start) / OCTET;
    float further_octets = (float)most_further;
    int number = bricks->planes == 32 ? start / 32 : start / 16;
    float local[2];
    for (int side = 0; side < 2; side++) {
        const struct ray_side *course = &cutter->sides[side];
        const float low = fmaf(steps, course->slope, course->footprint.low);
        const float past =
            fmaf(steps, course->slope, course->footprint.high) - (float)bricks->size[side];
        const int highest = MIN((int)(low * course->per_pitch), course->farthest);
        const int index = MAX((int)ceilf(past * course->per_pitch), highest);
        const int origin = index * bricks->pitch[side];
        const float room = course->slope >= 0 ? (float)origin - past : low - (float)origin;
        further_octets = MIN(further_octets, room * course->octets_per_voxel);
        local[side] =
            fmaf(steps_to_brick, course->slope, course->position - (float)(origin - bricks->shift));
        number = number * course->count + index;
    }
    const int further = MAX((int)further_octets, 0);

    piece->u = local[0];
    piece->du = cutter->sides[0].slope;
    piece->v = local[1];
    piece->dv = cutter->sides[1].slope;
    piece->tof_plane = cutter->tof_plane - steps_to_brick;
    piece->first = cutter->plane - brick_plane;
    piece->planes = MIN(end, start + (further + 1) * OCTET) - cutter->plane;
    cutter->plane += piece->planes;
    const struct piece_span span = piece_span_of(piece->first, piece->planes, bricks->hold_tubes);
    const uint32_t visited = span.end - span.first + span.half_planes;
    const uint32_t length = bricks->hold_tubes ? visited / OCTET : visited / HALF_OCTET;
    return (uint32_t)(cutter->first_brick + number) * bricks->classes + cutter->quickest_class -
           (length - 1);
}

#endif
