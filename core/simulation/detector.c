#include "core/simulation/detector.h"

#include "core/memory.h"

#include <stdlib.h>

static double element_efficiency(const struct detector *detector, int element)
{
    const struct crystal *crystals = detector->scanner->crystals;
    return (crystals ? crystals[element].efficiency : 1) *
           (detector->efficiencies ? detector->efficiencies[element] : 1);
}

/* How far the ray goes until it leaves an endless cylinder around z; not above 0 if it never does.
 */
static double distance_to_leave_mm(const struct ray *ray, double radius_mm)
{
    const double *origin = ray->origin_mm;
    const double *direction = ray->direction;
    const double a = direction[0] * direction[0] + direction[1] * direction[1];
    const double b = origin[0] * direction[0] + origin[1] * direction[1];
    const double c = origin[0] * origin[0] + origin[1] * origin[1] - radius_mm * radius_mm;
    const double discriminant = b * b - a * c;
    return discriminant > 0 ? (sqrt(discriminant) - b) / a : 0;
}

static bool is_within_length(const struct detector *detector, const struct ray *ray,
                             double distance_mm)
{
    return distance_mm > 0 &&
           fabs(ray->origin_mm[2] + distance_mm * ray->direction[2]) < detector->half_length_mm;
}

/* The ring of crystals at this distance from the scanner's low end, or -1 in a gap. */
static int ring_at(const struct ring *ring, double along_mm)
{
    const int per_block = ring->rings_per_block > 0 ? ring->rings_per_block : ring->rings;
    const double period_mm = per_block * ring->ring_pitch_mm + ring->block_gap_mm;
    const int block = (int)(along_mm / period_mm);
    const double place = (along_mm - block * period_mm) / ring->ring_pitch_mm;
    if (place >= per_block)
        return -1;
    const int index = block * per_block + (int)place;
    return index < ring->rings ? index : -1;
}

static bool meet_ring(const struct detector *detector, const struct ray *ray, struct hit *hit)
{
    const struct ring *ring = &detector->scanner->ring;
    hit->distance_mm = distance_to_leave_mm(ray, ring->radius_mm);
    /* Most rays leave by the ends, and one that has left before the inner circle stays out. */
    const double z_mm = ray->origin_mm[2] + hit->distance_mm * ray->direction[2];
    if (fabs(z_mm) >= detector->half_length_mm && z_mm * ray->direction[2] > 0)
        return false;

    /* A ray that leaves the polygon by a side leaves the outer circle by that side's arc. */
    double point_mm[3];
    ray_point(ray, distance_to_leave_mm(ray, detector->outer_radius_mm), point_mm);
    const double turns = atan2(point_mm[1], point_mm[0]) / (2 * M_PI) - ring->rotation_deg / 360;
    const double sides = (turns - floor(turns)) * ring->sides;
    const int nearest = (int)(sides + 0.5);
    const int side = nearest % ring->sides;

    double sideways_mm = (sides - nearest) * 2 * M_PI * ring->radius_mm / ring->sides;
    if (!ring->curved) {
        const double *normal = detector->side_normal[side];
        const double approach = normal[0] * ray->direction[0] + normal[1] * ray->direction[1];
        if (approach <= 0)
            return false;
        const double start_mm = normal[0] * ray->origin_mm[0] + normal[1] * ray->origin_mm[1];
        hit->distance_mm = (ring->radius_mm - start_mm) / approach;
        ray_point(ray, hit->distance_mm, point_mm);
        sideways_mm = normal[0] * point_mm[1] - normal[1] * point_mm[0];
    }

    const double place = sideways_mm / ring->crystal_pitch_mm + 0.5 * ring->crystals_per_side;
    if (!(place >= 0 && place < ring->crystals_per_side) ||
        !is_within_length(detector, ray, hit->distance_mm))
        return false;
    const int along = ring_at(ring, point_mm[2] + detector->half_length_mm);
    hit->element = (along * ring->sides + side) * ring->crystals_per_side + (int)place;
    return along >= 0;
}

/* Takes each crossed panel's efficiency from a budget. The panel that exhausts it detects. */
struct panel_search {
    const struct detector *detector;
    double budget;
    struct hit hit;
};

static int crossed_element(const struct scanner *scanner, const struct panel_crossing *crossing)
{
    const int panel = crossing->panel->element;
    if (scanner->type == SCANNER_CRYSTALS || !scanner->crystals)
        return panel;
    int first = 0;
    for (int i = 0; i < panel; i++)
        first += scanner->heads[i].crystals[0] * scanner->heads[i].crystals[1];
    const int *count = scanner->heads[panel].crystals;
    return first + (int)(crossing->place[1] * count[1]) * count[0] +
           (int)(crossing->place[0] * count[0]);
}

static bool spend_on_panel(void *context, const struct panel_crossing *crossing)
{
    struct panel_search *search = context;
    search->hit.element = crossed_element(search->detector->scanner, crossing);
    search->hit.distance_mm = crossing->distance_mm;
    search->budget -= element_efficiency(search->detector, search->hit.element);
    return search->budget < 0;
}

/* The squares that stand for a table's crystals overlap where the real ones are not square, so
 * efficiencies along a ray may add up to more than 1. Dividing all by the largest sum keeps each
 * crystal's rate in proportion to its area and efficiency. */
static double probe_ceiling(const struct detector *detector, const struct bounds *origins)
{
    const int probes = 1 << 16;
    const double unlimited = SCANNER_MAX_CRYSTALS;
    struct random random = random_stream(0, RANDOM_PROBE, 0);
    double ceiling = 0;
    for (int i = 0; i < MAX(probes, detector->panels.count); i++) {
        const double across = random_uniform(&random);
        const double place[2] = {across, random_uniform(&random)};
        struct ray ray;
        panel_point(&detector->panels.list[i % detector->panels.count], place, ray.direction);
        for (int axis = 0; axis < 3; axis++) {
            ray.origin_mm[axis] =
                random_between(&random, origins->low_mm[axis], origins->high_mm[axis]);
            ray.direction[axis] -= ray.origin_mm[axis];
        }
        struct panel_search search = {.detector = detector, .budget = unlimited};
        if (normalize3(ray.direction))
            panels_trace(&detector->panels, &ray, spend_on_panel, &search);
        ceiling = MAX(ceiling, unlimited - search.budget);
    }
    return ceiling;
}

static bool init_ring(struct detector *detector, const struct ring *ring, struct error *error)
{
    detector->outer_radius_mm = ring->radius_mm / (ring->curved ? 1 : cos(M_PI / ring->sides));
    detector->half_length_mm = 0.5 * ring->ring_pitch_mm - ring_position_mm(ring, 0);
    detector->side_normal = memory_allocate(ring->sides, sizeof *detector->side_normal, error);
    for (int side = 0; detector->side_normal && side < ring->sides; side++) {
        const double turns = ring->rotation_deg / 360 + (double)side / ring->sides;
        detector->side_normal[side][0] = cos(2 * M_PI * turns);
        detector->side_normal[side][1] = sin(2 * M_PI * turns);
    }
    return detector->side_normal;
}

bool detector_init(struct detector *detector, const struct scanner *scanner,
                   const float *efficiencies, const struct bounds *origins, struct error *error)
{
    *detector = (struct detector){
        .scanner = scanner, .efficiencies = efficiencies, .chance_scale = scanner->efficiency};
    if (scanner->type == SCANNER_RING)
        return init_ring(detector, &scanner->ring, error);
    if (scanner->type == SCANNER_CYLINDER) {
        detector->outer_radius_mm = scanner->cylinder.radius_mm;
        detector->half_length_mm = 0.5 * scanner->cylinder.length_mm;
        return true;
    }
    if (!panels_init(&detector->panels, scanner, error))
        return false;
    detector->ceiling = probe_ceiling(detector, origins);
    detector->chance_scale *= detector->ceiling;
    return true;
}

void detector_free(struct detector *detector)
{
    panels_free(&detector->panels);
    free(detector->side_normal);
    *detector = (struct detector){0};
}

bool detector_hit(const struct detector *detector, const struct ray *ray, struct random *random,
                  struct hit *hit)
{
    if (detector->scanner->type == SCANNER_CYLINDER) {
        *hit = (struct hit){.distance_mm = distance_to_leave_mm(ray, detector->outer_radius_mm)};
        return is_within_length(detector, ray, hit->distance_mm);
    }
    if (detector->scanner->type == SCANNER_RING)
        return meet_ring(detector, ray, hit) &&
               (!detector->efficiencies ||
                random_uniform(random) < detector->efficiencies[hit->element]);

    struct panel_search search = {.detector = detector,
                                  .budget = detector->ceiling * random_uniform(random)};
    const bool detected = panels_trace(&detector->panels, ray, spend_on_panel, &search);
    *hit = search.hit;
    return detected;
}
