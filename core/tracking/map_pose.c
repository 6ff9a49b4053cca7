#include "core/tracking/map_pose.h"

#include "core/registration/alignment.h"

/* An outline that travels less than this is in place: the fit's own errors can be as large. */
static const double CLEAR_VOXELS = 0.17;
/* Unless activity lies outside the map, it must have the outline's shape to tell where that is. */
static const double MOST_MISFIT_SHARE = 0.6;

/* Travels of the outline, as shares of the misfit: how far a fit may be off, how far its turns may
 * be off together, and how far one coordinate is off, usually and at worst. */
static const double HELD_SHARE = 0.55, FAINT_TURN_SHARE = 0.33;
static const double USUAL_ERROR_SHARE = 0.1, WORST_ERROR_SHARE = 0.25;
static const double USUAL_TURN_RAD = 0.04;    /* between a map and the nearest pose of the scan */
static const double END_VARIANCE_SHARE = 0.5; /* that the filter leaves of a moving end's noise */
static const double CLEARLY_NEARER = 0.4;     /* than the first pose */

/* From the object in one of its poses to the fitted map. Returns how far the outline travels. */
static double find_remainder(const struct outline_fit *fit, const struct pose *held,
                             double mm[RIGID_UNKNOWNS])
{
    const struct pose remainder = pose_compose(held, &fit->pose);
    pivot_coordinates(&fit->pivot, &remainder, mm);
    double square_mm2 = 0;
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        for (int j = 0; j < RIGID_UNKNOWNS; j++)
            square_mm2 += mm[i] * fit->grip[i][j] * mm[j];
    return sqrt(fmax(square_mm2, 0));
}

static const struct pose *nearest_held_pose(const struct outline_fit *fit,
                                            const struct motion *motion)
{
    const struct pose *nearest = &motion->poses->pose;
    double least_mm = INFINITY;
    for (int frame = 0; frame < motion->count; frame++) {
        double mm[RIGID_UNKNOWNS];
        const double travel_mm = find_remainder(fit, &motion->poses[frame].pose, mm);
        if (travel_mm < least_mm) {
            least_mm = travel_mm;
            nearest = &motion->poses[frame].pose;
        }
    }
    return nearest;
}

/* Weighs a fitted coordinate against its error, given how large it is expected to be. */
static double kept_share(const struct outline_fit *fit, int unknown, double expected_mm,
                         double error_share)
{
    const double expected_mm2 = expected_mm * expected_mm * fit->grip[unknown][unknown];
    return expected_mm2 / (expected_mm2 + pow(error_share * fit->misfit_mm, 2) + 1e-30);
}

static bool is_turned_from(const struct outline_fit *fit, const struct pose *held)
{
    double mm[RIGID_UNKNOWNS];
    find_remainder(fit, held, mm);
    double travel_mm2 = 0;
    for (int i = 3; i < RIGID_UNKNOWNS; i++)
        travel_mm2 += mm[i] * mm[i] * fit->grip[i][i];
    return sqrt(travel_mm2) > FAINT_TURN_SHARE * fit->misfit_mm;
}

/* An outline that is nearly round lets its errors pass for a turn. So a map that may well show a
 * pose of the scan is taken to, and one that may well be only shifted from the start is not turned.
 */
static struct pose find_zero(const struct outline_fit *fit, const struct pose *held,
                             double *uncertainty_mm)
{
    const struct pose back = pose_inverse(held);
    double mm[RIGID_UNKNOWNS];
    if (find_remainder(fit, held, mm) < HELD_SHARE * fit->misfit_mm)
        return back;
    const struct pose first = POSE_AT_REST;
    const bool is_turned = is_turned_from(fit, &first) || is_turned_from(fit, held);
    const double usual_mm = USUAL_TURN_RAD * fit->pivot.radius_mm;
    double variance_mm2 = 0;
    for (int i = 3; i < RIGID_UNKNOWNS; i++) {
        const double kept = kept_share(fit, i, usual_mm, USUAL_ERROR_SHARE);
        mm[i] *= is_turned ? kept : 0;
        variance_mm2 += pivot_share(i) * (1 - kept) * usual_mm * usual_mm;
    }
    *uncertainty_mm = sqrt(variance_mm2);
    const struct pose remainder = pivot_pose(&fit->pivot, mm);
    return pose_compose(&back, &remainder);
}

/* If the head moves from the start, its first pose is noisy and is half a frame late. So the map,
 * which shows the start, has a say in where that is. */
static void refine_start(struct track *track, const struct outline_fit *fit)
{
    const struct timed_pose *poses = track->motion.poses;
    if (track->motion.count < 2 || pose_equals(&poses[0].pose, &poses[1].pose))
        return;
    double moves_mm[RIGID_UNKNOWNS];
    double mm[RIGID_UNKNOWNS];
    pivot_coordinates(&fit->pivot, &poses[1].pose, moves_mm);
    pivot_coordinates(&fit->pivot, &fit->pose, mm);
    for (int i = 0; i < RIGID_UNKNOWNS; i++) {
        const double noise_mm = sqrt(END_VARIANCE_SHARE / (track->first_weights[i] + 1e-6));
        mm[i] *= kept_share(fit, i, hypot(noise_mm, moves_mm[i] / 2), WORST_ERROR_SHARE);
    }
    const struct pose zero = pivot_pose(&fit->pivot, mm);
    track_move_zero(track, &zero);
}

static void place(struct map_pose *found, struct track *track, const struct outline_fit *fit)
{
    const struct pose *held = nearest_held_pose(fit, &track->motion);
    double mm[RIGID_UNKNOWNS];
    if (fit->protrudes || fit->misfit_mm < MOST_MISFIT_SHARE * fit->travel_mm ||
        find_remainder(fit, held, mm) < CLEARLY_NEARER * fit->travel_mm) {
        const struct pose zero = find_zero(fit, held, &found->uncertainty_mm);
        found->verdict = MAP_ELSEWHERE;
        found->distance_mm = pivot_distance_mm(&fit->pivot, &zero);
        track_move_zero(track, &zero);
    } else if (fit->distance_mm > ALIGNMENT_NOTABLE_MM) {
        found->verdict = MAP_IN_DOUBT;
    }
}

/* A clear turn that the fit has held back may be real all the same. */
static double withheld_mm(const struct outline_fit *fit, double voxel_mm)
{
    const struct pose back = pose_inverse(&fit->unrestrained);
    double mm[RIGID_UNKNOWNS];
    return find_remainder(fit, &back, mm) < CLEAR_VOXELS * voxel_mm
               ? 0
               : pivot_distance_between_mm(&fit->pivot, &fit->pose, &fit->unrestrained);
}

bool map_pose_find(struct map_pose *found, struct track *track, const struct sampled_scan *scan,
                   const struct attenuation_maps *maps, struct error *error)
{
    struct sampled_scan stilled = *scan;
    stilled.motion = &track->motion;
    struct alignment alignment;
    const bool done = alignment_measure(&alignment, &stilled, maps, true, error);
    const double voxel_mm = alignment.image.volume.grid.voxel_mm[0];
    rough_image_free(&alignment.image);
    const struct outline_fit *fit = &alignment.fit;
    *found = (struct map_pose){.verdict = MAP_UNMATCHED};
    if (!done || !fit->is_found)
        return done;
    found->distance_mm = fit->distance_mm;
    found->verdict = MAP_AT_START;
    if (fit->travel_mm >= CLEAR_VOXELS * voxel_mm)
        place(found, track, fit);
    if (found->verdict == MAP_AT_START)
        refine_start(track, fit);
    found->uncertainty_mm = fmax(found->uncertainty_mm, withheld_mm(fit, voxel_mm));
    return true;
}
