/* The body's outline gives the axis. The spheres, searched for along and about that axis, then give
 * the pose, and the ends of the activity tell which way the body points. */
#include "core/analysis/nema_iq.h"

#include "core/analysis/outline.h"
#include "core/analysis/stretch.h"

/* Low enough for an image with no corrections at all. */
static const double LEAST_OUTLINE_CORRELATION = 0.5;
static const double LEAST_SPHERES_CORRELATION = 0.45;
/* Real phantoms differ in length by about this much. */
static const double END_TOLERANCE_MM = 8;

static double ring_radius_mm(const struct iq_parts *parts)
{
    const double *center_mm = nema_iq_largest(parts)->pose.shift_mm;
    return hypot(center_mm[0], center_mm[1]);
}

struct region nema_iq_section(const struct study *study, const struct iq_parts *parts)
{
    const struct pose pose = study_body_pose(study);
    struct region section = study_region(&pose, parts->lung, 3.5 * ring_radius_mm(parts), 0);
    section.center_mm[2] = study_region(&pose, nema_iq_largest(parts), 0, 0).center_mm[2];
    return section;
}

static bool search_spheres(const struct study *study, const struct iq_parts *parts,
                           struct match *match, struct error *error)
{
    const struct shape *largest = nema_iq_largest(parts);
    const double diameter_mm = largest->size_mm[0];
    const struct feature ring = {.inner_radius_mm = ring_radius_mm(parts) - 0.65 * diameter_mm,
                                 .outer_radius_mm = ring_radius_mm(parts) + 0.65 * diameter_mm,
                                 .z_mm = largest->pose.shift_mm[2],
                                 .length_mm = diameter_mm,
                                 .cell_mm = diameter_mm / 5};
    const struct grid *grid = &study->image->grid;
    const struct freedom freedom = {.across_mm = 0.25 * ring.cell_mm,
                                    .along_mm = 0.5 * grid_extent_mm(grid, 2),
                                    .rotation_deg = 180,
                                    .may_mirror = true};
    match->placement.shift_mm[2] = grid_center_mm(grid, 2) - ring.z_mm;
    return search_feature(study->image, study->phantom, &ring, &freedom, match, error);
}

/* Searches as above with the largest spheres drained for the while. */
static bool search_cold_spheres(const struct study *study, const struct iq_parts *parts,
                                struct match *match, struct error *error)
{
    struct material *materials[IQ_COLD_SPHERES];
    struct material fills[IQ_COLD_SPHERES];
    for (int i = 0; i < IQ_COLD_SPHERES; i++) {
        const struct shape *sphere = parts->spheres.shapes[parts->spheres.count - 1 - i];
        materials[i] = &study->phantom->shapes[sphere - study->phantom->shapes].material;
        fills[i] = *materials[i];
        materials[i]->activity_bq_ml = 0;
    }
    const bool ok = search_spheres(study, parts, match, error);
    for (int i = 0; i < IQ_COLD_SPHERES; i++)
        *materials[i] = fills[i];
    return ok;
}

/* How far the ends of the activity are from those of the body, as it is now placed. Activity that
 * stops short counts for less than activity beyond the body, for the scanner may end there. */
static double end_misfit_mm(const struct study *study, const struct iq_parts *parts,
                            const struct stretch *warm)
{
    const struct pose pose = study_body_pose(study);
    const struct region body = study_region(&pose, parts->lung, 0, parts->lung->size_mm[2]);
    const double beyond_low_mm = body.center_mm[2] - 0.5 * body.length_mm - warm->low_mm;
    const double beyond_high_mm = warm->high_mm - body.center_mm[2] - 0.5 * body.length_mm;
    return MAX(beyond_low_mm, -0.5 * beyond_low_mm * warm->low_is_seen) +
           MAX(beyond_high_mm, -0.5 * beyond_high_mm * warm->high_is_seen);
}

static void choose_direction(struct study *study, const struct iq_parts *parts)
{
    struct region section = nema_iq_section(study, parts);
    const double off_middle_mm =
        nema_iq_largest(parts)->pose.shift_mm[2] - parts->lung->pose.shift_mm[2];
    section.length_mm = parts->lung->size_mm[2] + 2 * fabs(off_middle_mm); /* either way round */
    const struct stretch warm = stretch_find(&section, study->image).warm;
    struct study reversed = *study;
    reversed.placement.reversed = true;
    reversed.placement.shift_mm[2] += 2 * nema_iq_largest(parts)->pose.shift_mm[2];
    if (end_misfit_mm(&reversed, parts, &warm) + END_TOLERANCE_MM <
        end_misfit_mm(study, parts, &warm))
        study->placement = reversed.placement;
}

bool nema_iq_locate(struct study *study, struct error *error)
{
    struct iq_parts parts;
    if (!nema_iq_parts(study, &parts, error))
        return false;
    const double length_mm = grid_extent_mm(&study->image->grid, 2);
    if (length_mm < 2 * IQ_BACKGROUND_REACH_MM - 1)
        return FAIL(error, ERROR_BAD_DATA,
                    "the image is %.1f mm long, but the analysis needs %g mm on each side of the "
                    "plane of the spheres; reconstruct more slices",
                    length_mm, IQ_BACKGROUND_REACH_MM);

    const struct shape *largest = nema_iq_largest(&parts);
    struct match body;
    if (!outline_find(study->image, study->phantom, largest->pose.shift_mm[2] - largest->size_mm[0],
                      true, &body, error) ||
        !study_accept(&body, LEAST_OUTLINE_CORRELATION, "its outline", error))
        return false;

    struct match hot = body;
    struct match cold = body;
    if (!search_spheres(study, &parts, &hot, error) ||
        !search_cold_spheres(study, &parts, &cold, error))
        return false;
    const struct match *spheres = cold.correlation > hot.correlation ? &cold : &hot;
    if (!study_accept(spheres, LEAST_SPHERES_CORRELATION, "its spheres", error))
        return false;

    study->placement = spheres->placement;
    study_set_insert_rotation(
        study, remainder(spheres->placement.rotation_deg - body.placement.rotation_deg, 360));
    study->placement.rotation_deg -= study->insert_rotation_deg;
    choose_direction(study, &parts);
    return true;
}
