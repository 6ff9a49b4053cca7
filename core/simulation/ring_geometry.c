#include "core/simulation/ring_geometry.h"

#include "core/base/memory.h"

/* Finer slices make the first guess of a side right more often. */
enum { SLICES = 8192 };

struct side {
    double normal[2]; /* outward */
    double end[2];    /* the direction of its counterclockwise edge */
};

struct ring_geometry {
    const struct ring *ring;
    double outer_radius_mm; /* of the circle through the polygon's corners */
    double half_length_mm;
    int rings_per_block;
    double rings_per_period; /* a block and its gap, in ring pitches */
    double periods_per_mm;
    double crystals_per_mm;
    int first_side[SLICES]; /* for each slice of directions, a side that is not past any of them */
    struct side sides[];
};

/* Rises with the angle from 0 to 4 in a turn, at a fraction of the cost of atan2. */
static double pseudo_angle(const double point[2])
{
    const double toward_x = point[0] / (fabs(point[0]) + fabs(point[1]));
    return 2 - copysign(1 + toward_x, point[1]);
}

static int slice_of(const double point[2])
{
    return MIN((int)(pseudo_angle(point) * SLICES / 4), SLICES - 1);
}

/* Positive if the point lies to the left of the direction. */
static double leftward(const double direction[2], const double point[2])
{
    return direction[0] * point[1] - direction[1] * point[0];
}

struct ring_geometry *ring_geometry_create(const struct ring *ring, struct error *error)
{
    struct ring_geometry *geometry =
        memory_allocate(1, sizeof *geometry + ring->sides * sizeof *geometry->sides, error);
    if (!geometry)
        return NULL;
    const double half_side_rad = M_PI / ring->sides;
    geometry->ring = ring;
    geometry->outer_radius_mm = ring->radius_mm / (ring->curved ? 1 : cos(half_side_rad));
    geometry->half_length_mm = ring_half_length_mm(ring);
    geometry->rings_per_block = ring->rings_per_block > 0 ? ring->rings_per_block : ring->rings;
    geometry->rings_per_period =
        geometry->rings_per_block + ring->block_gap_mm / ring->ring_pitch_mm;
    geometry->periods_per_mm = 1 / (geometry->rings_per_period * ring->ring_pitch_mm);
    geometry->crystals_per_mm = 1 / ring->crystal_pitch_mm;

    const double rotation_rad = fmod(ring->rotation_deg, 360) * M_PI / 180;
    for (int side = 0; side < ring->sides; side++) {
        const double middle = rotation_rad + 2 * side * half_side_rad;
        geometry->sides[side] = (struct side){
            {cos(middle), sin(middle)}, {cos(middle + half_side_rad), sin(middle + half_side_rad)}};
    }
    for (int slice = 0; slice < SLICES; slice++) {
        /* The inverse of pseudo_angle, a little before the slice begins. */
        const double start = fmod(slice - 0.01 + SLICES, SLICES) * 4 / SLICES;
        const double x = fabs(2 - start) - 1;
        const double angle = atan2(start < 2 ? 1 - fabs(x) : fabs(x) - 1, x);
        const long side = lround((angle - rotation_rad + 4 * M_PI) / (2 * half_side_rad));
        geometry->first_side[slice] = (int)(side % ring->sides);
    }
    return geometry;
}

/* The side whose sector holds a point that is off the axis. */
static int side_toward(const struct ring_geometry *geometry, const double point_mm[3])
{
    int side = geometry->first_side[slice_of(point_mm)];
    while (leftward(geometry->sides[side].end, point_mm) > 0)
        side = (side + 1) % geometry->ring->sides;
    return side;
}

/* The ring of crystals at a z within the scanner's length, or -1 in a gap. */
static int ring_at(const struct ring_geometry *geometry, double z_mm)
{
    const double periods = (z_mm + geometry->half_length_mm) * geometry->periods_per_mm;
    const int block = (int)periods;
    const double place = (periods - block) * geometry->rings_per_period;
    if (place >= geometry->rings_per_block)
        return -1;
    const int index = block * geometry->rings_per_block + (int)place;
    return index < geometry->ring->rings ? index : -1;
}

bool ring_geometry_hit(const struct ring_geometry *geometry, const struct beam *beam,
                       struct hit *hit)
{
    /* A beam that leaves the polygon by a side leaves the outer circle by that side's arc. */
    const struct ring *ring = geometry->ring;
    hit->distance_mm = beam_span_in_tube(beam, geometry->outer_radius_mm).to_mm;
    if (hit->distance_mm <= 0)
        return false;
    double point_mm[3];
    beam_point(beam, hit->distance_mm, point_mm);
    const int side = side_toward(geometry, point_mm);
    const double *normal = geometry->sides[side].normal;

    if (!ring->curved) {
        const double approach = normal[0] * beam->direction[0] + normal[1] * beam->direction[1];
        const double gap_mm =
            ring->radius_mm - normal[0] * beam->origin_mm[0] - normal[1] * beam->origin_mm[1];
        if (approach <= 0 || gap_mm <= 0)
            return false;
        hit->distance_mm = gap_mm / approach;
        beam_point(beam, hit->distance_mm, point_mm);
    }
    if (fabs(point_mm[2]) >= geometry->half_length_mm)
        return false;

    double sideways_mm = leftward(normal, point_mm);
    if (ring->curved)
        sideways_mm = ring->radius_mm * asin(sideways_mm / ring->radius_mm);
    const double place = sideways_mm * geometry->crystals_per_mm + 0.5 * ring->crystals_per_side;
    const int along = ring_at(geometry, point_mm[2]);
    if (!(place >= 0 && place < ring->crystals_per_side) || along < 0)
        return false;
    hit->element = (along * ring->sides + side) * ring->crystals_per_side + (int)place;
    return true;
}
