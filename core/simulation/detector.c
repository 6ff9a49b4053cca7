#include "core/simulation/detector.h"

#include <stdlib.h>

static double element_efficiency(const struct detector *detector, int element)
{
    const struct crystal *crystals = detector->scanner->crystals;
    return (crystals ? crystals[element].efficiency : 1) *
           (detector->efficiencies ? detector->efficiencies[element] : 1);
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
 * efficiencies along a beam may add up to more than 1. Dividing all by the largest sum keeps each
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
        struct beam beam;
        panel_point(&detector->panels.list[i % detector->panels.count], place, beam.direction);
        for (int axis = 0; axis < 3; axis++) {
            beam.origin_mm[axis] =
                random_between(&random, origins->low_mm[axis], origins->high_mm[axis]);
            beam.direction[axis] -= beam.origin_mm[axis];
        }
        struct panel_search search = {.detector = detector, .budget = unlimited};
        if (normalize3(beam.direction))
            panels_trace(&detector->panels, &beam, spend_on_panel, &search);
        ceiling = MAX(ceiling, unlimited - search.budget);
    }
    return ceiling;
}

bool detector_init(struct detector *detector, const struct scanner *scanner,
                   const float *efficiencies, const struct bounds *origins, struct error *error)
{
    *detector = (struct detector){
        .scanner = scanner, .efficiencies = efficiencies, .chance_scale = scanner->efficiency};
    if (scanner->type == SCANNER_CYLINDER)
        return true;
    if (scanner->type == SCANNER_RING) {
        detector->ring = ring_geometry_create(&scanner->ring, error);
        return detector->ring;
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
    free(detector->ring);
    *detector = (struct detector){0};
}

bool detector_hit(const struct detector *detector, const struct beam *beam, struct random *random,
                  struct hit *hit)
{
    if (detector->scanner->type == SCANNER_CYLINDER) {
        const struct cylinder *cylinder = &detector->scanner->cylinder;
        *hit = (struct hit){.distance_mm = beam_span_in_tube(beam, cylinder->radius_mm).to_mm};
        const double z_mm = beam->origin_mm[2] + hit->distance_mm * beam->direction[2];
        return hit->distance_mm > 0 && fabs(z_mm) < 0.5 * cylinder->length_mm;
    }
    if (detector->ring)
        return ring_geometry_hit(detector->ring, beam, hit) &&
               (!detector->efficiencies ||
                random_uniform(random) < detector->efficiencies[hit->element]);

    struct panel_search search = {.detector = detector,
                                  .budget = detector->ceiling * random_uniform(random)};
    const bool detected = panels_trace(&detector->panels, beam, spend_on_panel, &search);
    *hit = search.hit;
    return detected;
}
