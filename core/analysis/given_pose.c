#include "core/analysis/given_pose.h"

#include "core/analysis/outline.h"

static const double LEAST_CORRELATION = 0.4;
/* How far two poses may put a part apart: shares of the phantom's width, and of the part's length.
 */
static const double MOST_ACROSS_SHARE = 0.05;
static const double MOST_ALONG_SHARE = 0.25;

/* Only shapes with a name take part in an analysis. */
static const struct shape *widest_part(const struct phantom *phantom)
{
    const struct shape *widest = NULL;
    for (const struct shape *shape = phantom->shapes;
         shape < phantom->shapes + phantom->shape_count; shape++)
        if (*shape->name && (!widest || shape->size_mm[0] > widest->size_mm[0]))
            widest = shape;
    return widest;
}

static bool poses_agree(const struct study *given, const struct study *found)
{
    const struct phantom *phantom = given->phantom;
    const struct pose poses[] = {study_body_pose(given), study_body_pose(found)};
    const double across_mm = MOST_ACROSS_SHARE * study_phantom_width_mm(given);
    for (const struct shape *shape = phantom->shapes;
         shape < phantom->shapes + phantom->shape_count; shape++) {
        const struct region a = study_region(&poses[0], shape, 0, 0);
        const struct region b = study_region(&poses[1], shape, 0, 0);
        const double along_mm = MAX(across_mm, MOST_ALONG_SHARE * shape->size_mm[2]);
        if (*shape->name &&
            (hypot(a.center_mm[0] - b.center_mm[0], a.center_mm[1] - b.center_mm[1]) > across_mm ||
             fabs(a.center_mm[2] - b.center_mm[2]) > along_mm))
            return false;
    }
    return true;
}

static bool check_outline(const struct study *study, struct error *error)
{
    const struct grid *grid = &study->image->grid;
    const struct shape *body = widest_part(study->phantom);
    if (!body ||
        fmax(grid_extent_mm(grid, 0), grid_extent_mm(grid, 1)) < study_phantom_width_mm(study))
        return true;
    struct match match = {.placement = study->placement};
    if (!outline_compare(study->image, study->phantom, body->pose.shift_mm[2], &match, error))
        return false;
    return match.correlation >= LEAST_CORRELATION ||
           FAIL(error, ERROR_BAD_DATA,
                "the image does not show the phantom: in the given pose its outline has a "
                "correlation of %.2f, and %.2f is needed; check --phantom and the pose",
                match.correlation, LEAST_CORRELATION);
}

bool given_pose_check(const struct study *study, const struct analysis *analysis,
                      struct findings *findings, struct error *error)
{
    if (study->phantom->analysis == PHANTOM_ANALYSIS_POINTS)
        return true; /* each has shown its peak */
    struct study searched = *study;
    struct error ignored;
    const bool is_found = analysis->locate(&searched, &ignored);
    if (is_found && poses_agree(study, &searched))
        return true;
    findings_add_note(findings, is_found
                                    ? "A search finds the phantom in another pose than the "
                                      "given one. Check that the regions lie on their parts."
                                    : "A search does not find the phantom, so the figures rest "
                                      "on the given pose alone. Check the image and the regions.");
    return check_outline(study, error);
}
