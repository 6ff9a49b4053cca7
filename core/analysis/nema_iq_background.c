/* The standard gives rules for the background circles, not positions. They follow here from the
 * phantom's description, so that they also suit spheres that are turned against the body. */
#include "core/analysis/nema_iq.h"

static const double MARGIN_MM = 15;

enum { DIRECTIONS = 360, RIM_POINTS = 36, BISECTIONS = 12 };

/* The places that a circle's center may take, in order around the axis, in the body's frame. */
struct track {
    double points_mm[DIRECTIONS][3];
    int count;
};

static bool is_clear_of_wall(const struct phantom *phantom, const double center_mm[3],
                             double radius_mm)
{
    for (int i = 0; i < RIM_POINTS; i++) {
        const double angle = 2 * M_PI * i / RIM_POINTS;
        const double rim_mm[3] = {center_mm[0] + radius_mm * cos(angle),
                                  center_mm[1] + radius_mm * sin(angle), center_mm[2]};
        const struct shape *piece = NULL;
        do
            piece = phantom_next_named(phantom, "background", piece);
        while (piece && !shape_contains(piece, rim_mm));
        if (!piece)
            return false;
    }
    return true;
}

static double distance_across_mm(const double a_mm[3], const double b_mm[3])
{
    return hypot(a_mm[0] - b_mm[0], a_mm[1] - b_mm[1]);
}

static bool is_clear_of_inserts(const struct study *study, const struct iq_parts *parts,
                                const double center_mm[3], double radius_mm)
{
    const struct pose body = study_body_pose(study);
    const struct pose insert = study_insert_pose(study);
    double placed_mm[3];
    double own_mm[3];
    pose_point_outward(&body, center_mm, placed_mm);
    pose_point_inward(&insert, placed_mm, own_mm);
    for (int i = 0; i <= parts->spheres.count; i++) {
        const struct shape *shape =
            i < parts->spheres.count ? parts->spheres.shapes[i] : parts->lung;
        if (distance_across_mm(own_mm, shape->pose.shift_mm) < radius_mm + 0.5 * shape->size_mm[0])
            return false;
    }
    return true;
}

static void trace_track(const struct study *study, const struct iq_parts *parts,
                        struct track *track)
{
    const struct shape *largest = nema_iq_largest(parts);
    const double clearance_mm = 0.5 * largest->size_mm[0] + MARGIN_MM;
    const struct bounds bounds = phantom_bounds(study->phantom, PHANTOM_ACTIVITY);
    track->count = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const double angle = 2 * M_PI * direction / DIRECTIONS;
        const struct beam beam = {{0, 0, largest->pose.shift_mm[2]}, {cos(angle), sin(angle), 0}};
        double *point_mm = track->points_mm[track->count];
        double reach_mm = 0;
        for (int i = 1; i <= BISECTIONS; i++) {
            const double trial_mm =
                reach_mm + ldexp(distance_across_mm(bounds.low_mm, bounds.high_mm), -i);
            beam_point(&beam, trial_mm, point_mm);
            if (is_clear_of_wall(study->phantom, point_mm, clearance_mm))
                reach_mm = trial_mm;
        }
        beam_point(&beam, reach_mm, point_mm);
        track->count += is_clear_of_inserts(study, parts, point_mm, clearance_mm);
    }
}

/* Goes once around from `first`, taking each point that is `spacing_mm` from its neighbors. */
static bool pick_from(const struct track *track, int first, double spacing_mm,
                      int picks[IQ_BACKGROUND_CIRCLES])
{
    int count = 0;
    picks[count++] = first;
    for (int step = 1; step < track->count && count < IQ_BACKGROUND_CIRCLES; step++) {
        const int next = (first + step) % track->count;
        const double *next_mm = track->points_mm[next];
        if (distance_across_mm(next_mm, track->points_mm[picks[count - 1]]) >= spacing_mm &&
            distance_across_mm(next_mm, track->points_mm[first]) >= spacing_mm)
            picks[count++] = next;
    }
    return count == IQ_BACKGROUND_CIRCLES;
}

static bool pick(const struct track *track, double spacing_mm, int picks[IQ_BACKGROUND_CIRCLES])
{
    for (int first = 0; first < track->count; first++)
        if (pick_from(track, first, spacing_mm, picks))
            return true;
    return false;
}

bool nema_iq_place_background(const struct study *study, const struct iq_parts *parts,
                              struct region circles[IQ_BACKGROUND_CIRCLES], struct error *error)
{
    const double diameter_mm = nema_iq_largest(parts)->size_mm[0];
    struct track track;
    trace_track(study, parts, &track);

    /* In the standard phantom twelve do not quite fit, so neighbors overlap by a few mm. */
    int picks[IQ_BACKGROUND_CIRCLES];
    int percent = 100;
    while (!pick(&track, 0.01 * percent * diameter_mm, picks))
        if (--percent < 50)
            return FAIL(error, ERROR_BAD_SETTINGS,
                        "the shapes named \"background\" have no room for %d circles of %g mm that "
                        "keep %g mm from the wall and the spheres",
                        IQ_BACKGROUND_CIRCLES, diameter_mm, MARGIN_MM);

    const struct pose pose = study_body_pose(study);
    for (int i = 0; i < IQ_BACKGROUND_CIRCLES; i++) {
        circles[i] = (struct region){.diameter_mm = diameter_mm};
        pose_point_outward(&pose, track.points_mm[picks[i]], circles[i].center_mm);
    }
    return true;
}
