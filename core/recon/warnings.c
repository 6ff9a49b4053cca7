#include "core/recon/warnings.h"

#include "core/corrections/attenuation/coverage.h"
#include "core/corrections/scatter/tails.h"

#include <float.h>
#include <stdio.h>

static const double NOTABLE_LOSS = 1e-3;
static const double NOTABLE_PATCH_EXCESS = 0.2;
static const struct misfit NOTABLE_MISFIT = {.excess = 0.08, .sigmas = 5};
static const double LEAST_EVENTS_PER_VOXEL = 2;
static const double NOTABLE_STRAY_SHARE = 0.02;
static const double NOTABLE_STRAY_SHARE_WITH_HAZE = 0.5;
static const double DENSE_SHARE_OF_HAZE = 0.1; /* which its noise may reach */
enum { LEAST_LOWER_BOUND_EVENTS = 200 };
static const double NOTABLE_BOOTSTRAP_NOISE = 0.6;
static const double NOTABLE_UNSEEN_SHARE = 0.01;
static const double NOTABLE_EDGE_SHARE = 0.05;
static const double NOTABLE_EDGE_EXCESS = 1.3;

void warn_of_lost_events(double explained, double events, int subsets,
                         const struct observer *observer)
{
    const double lost = 1 - explained / events;
    if (lost > NOTABLE_LOSS)
        observer_remark(observer, REMARK_WARNING,
                        "%.1f%% of the events cross only voxels that are zero, so the image lacks "
                        "activity; %s",
                        100 * lost,
                        subsets > 1 ? "sparse subsets do that, so use fewer, or larger voxels"
                                    : "those voxels are masked, so check the scanner and the grid");
}

void warn_of_scatter_scale(double scale, const struct observer *observer)
{
    if (scale > NOTABLE_SCATTER_SCALE)
        observer_remark(observer, REMARK_WARNING,
                        "the events outside the body are %.1f times the simulated scatter; "
                        "check that the map holds all the activity, that randoms are corrected, "
                        "and scanner.energy_window_kev",
                        scale);
}

void warn_of_unused_outside(enum outside_use use, const struct observer *observer)
{
    if (use != OUTSIDE_USED)
        observer_remark(observer, REMARK_WARNING,
                        "corrections.outside_activity adds no scatter: %s",
                        use == OUTSIDE_ALL_IN_FIELD
                            ? "it has no slice beyond the axial field; check its origin_mm"
                            : "corrections.attenuation has no matter beyond the field where that "
                              "image is, so give a map that reaches as far");
}

void remark_on_fitted_organ(struct point_source organ, bool has_tof,
                            const struct observer *observer)
{
    if (organ.decays == 0)
        return;
    const float *at_mm = organ.position_mm;
    if (has_tof)
        observer_remark(
            observer, REMARK_NOTE,
            "the events show scatter from a hot organ outside the field, near (%.0f, %.0f, %.0f) "
            "mm; it is corrected, though less exactly than with corrections.outside_activity",
            at_mm[0], at_mm[1], at_mm[2]);
    else
        observer_remark(observer, REMARK_WARNING,
                        "a haze in the end slices is corrected as scatter from a hot organ outside "
                        "the field, near (%.0f, %.0f, %.0f) mm; without TOF only its shape shows "
                        "that, so confirm it with corrections.outside_activity",
                        at_mm[0], at_mm[1], at_mm[2]);
}

void warn_of_end_patch(const struct end_patch *patch, const struct observer *observer)
{
    if (patch->excess > NOTABLE_PATCH_EXCESS)
        observer_remark(observer, REMARK_WARNING,
                        "near (%.0f, %.0f, %.0f) mm, the end slices read %.0f%% more than those "
                        "farther inside; scatter from a hot organ outside the field looks like "
                        "that, and stays in the image unless corrections.outside_activity gives it",
                        patch->center_mm[0], patch->center_mm[1], patch->center_mm[2],
                        100 * patch->excess);
}

void warn_of_misfit(const struct tail_fit *fit, const struct observer *observer)
{
    int worst = 0;
    for (int zone = 1; zone < ZONE_COUNT; zone++)
        if (fabs(fit->zones[zone].excess) > fabs(fit->zones[worst].excess))
            worst = zone;
    const struct misfit *misfit = &fit->zones[worst];
    if (fabs(misfit->excess) < NOTABLE_MISFIT.excess ||
        fabs(misfit->sigmas) < NOTABLE_MISFIT.sigmas)
        return;
    char place[64] = "in the middle of the field";
    if (worst != ZONE_MIDDLE)
        snprintf(place, sizeof place, "%s z = %.0f mm", worst == ZONE_LOW_END ? "below" : "above",
                 fit->borders_mm[worst == ZONE_HIGH_END]);
    observer_remark(observer, REMARK_WARNING,
                    "%s, the lines that pass by the body hold %.0f%% %s scatter than the model "
                    "explains, so the image may be wrong there; if the object goes on outside the "
                    "field, give a map that does, and corrections.outside_activity",
                    place, 100 * fabs(misfit->excess), misfit->excess > 0 ? "more" : "less");
}

static double count_body_voxels(const struct volume *body, const struct grid *image)
{
    const struct grid *grid = &body->grid;
    double cubes = 0;
    for (int z = 0; z < grid->size[2]; z++)
        for (int y = 0; y < grid->size[1]; y++)
            for (int x = 0; x < grid->size[0]; x++) {
                const double point_mm[3] = {grid_position_mm(grid, 0, x),
                                            grid_position_mm(grid, 1, y),
                                            grid_position_mm(grid, 2, z)};
                if (body->values[grid_index(grid, x, y, z)] > 0)
                    cubes += grid_holds_point(image, point_mm);
            }
    return cubes * grid_voxel_mm3(grid) / grid_voxel_mm3(image);
}

void warn_of_sparse_scatter(uint64_t events, const struct volume *body, const struct grid *image,
                            const struct observer *observer)
{
    const double voxels = count_body_voxels(body, image);
    if ((double)events < LEAST_EVENTS_PER_VOXEL * voxels)
        observer_remark(observer, REMARK_WARNING,
                        "with %.2g events for each voxel of the body, part of the scatter stays in "
                        "the image, which reads high; use larger voxels or longer frames, or set "
                        "algorithm.negative_voxels = true and no prior",
                        (double)events / voxels);
}

void warn_of_shallow_lower_bound(double events, const struct observer *observer)
{
    if (events < LEAST_LOWER_BOUND_EVENTS)
        observer_remark(observer, REMARK_WARNING,
                        "with under %d events, even negative voxels leave part of the randoms and "
                        "scatter in the image; use longer frames",
                        LEAST_LOWER_BOUND_EVENTS);
}

void warn_of_noisy_bootstrap(double noise, const struct observer *observer)
{
    if (noise > NOTABLE_BOOTSTRAP_NOISE)
        observer_remark(observer, REMARK_WARNING,
                        "a voxel's noise is %.0f%% of its value, so most voxels' deviations are "
                        "too low, and a few too high; set replicates.pool, or use those of regions",
                        100 * noise);
}

void warn_of_unseen_regions(const struct label_map *regions, const struct volume *sensitivity,
                            double mask_threshold, const struct observer *observer)
{
    if (regions->count == 0)
        return;
    float largest = 0;
    for (size_t j = 0; j < grid_voxel_count(&sensitivity->grid); j++)
        largest = MAX(largest, sensitivity->values[j]);
    double shares[MAX_REGIONS];
    label_map_share_under(regions, sensitivity->values, fmax(mask_threshold * largest, FLT_MIN),
                          shares);
    int count = 0;
    int worst = 0;
    for (int region = 0; region < regions->count; region++) {
        count += shares[region] > NOTABLE_UNSEEN_SHARE;
        worst = shares[region] > shares[worst] ? region : worst;
    }
    if (count > 0 && largest > 0)
        observer_remark(observer, REMARK_WARNING,
                        "%d of the %d regions reach where the scanner sees nothing, such as %.0f%% "
                        "of label %d; those voxels are 0, so the means are too low",
                        count, regions->count, 100 * shares[worst], regions->regions[worst].label);
}

static void report_strays(double share, const struct observer *observer)
{
    observer_remark(observer, REMARK_WARNING,
                    "%.0f%% of the detected activity lies where corrections.attenuation has no "
                    "matter; unless that is a source in air, the map is cut short or misplaced",
                    100 * share);
}

void warn_of_tails(double tail_share, double stray_share, const struct scanner *scanner,
                   const struct observer *observer)
{
    /* With the crystals described, the simulation needs no scale. */
    if (tail_share < LEAST_TAIL_SHARE)
        observer_remark(
            observer, scanner->crystal_depth_mm > 0 ? REMARK_NOTE : REMARK_WARNING,
            "too few lines pass by the body, so scatter cannot be scaled to the data "
            "and rests on the simulation alone; check that the map holds only the object");
    if (stray_share > NOTABLE_STRAY_SHARE)
        report_strays(stray_share, observer);
}

void warn_of_misplaced_maps(const struct image_digest *digest, const struct attenuation_maps *maps,
                            double tails_stray_share, const struct observer *observer)
{
    struct coverage coverage;
    if (maps->count == 0 || tails_stray_share > NOTABLE_STRAY_SHARE ||
        !coverage_measure(digest, maps, &coverage, &(struct error){0}))
        return;
    const double haze_share = fmax(coverage.stray_share - coverage.dense_share, 0);
    if (coverage.stray_share > NOTABLE_STRAY_SHARE_WITH_HAZE ||
        coverage.dense_share > NOTABLE_STRAY_SHARE + DENSE_SHARE_OF_HAZE * haze_share)
        report_strays(coverage.stray_share, observer);
}

/* Two opposite faces are crowded if they explain many events, and more than in a uniform image. */
void warn_of_edge_activity(const struct image_digest *digest, const struct observer *observer)
{
    const struct digest_total all = image_digest_total(digest);
    for (int axis = 0; axis < 3; axis++) {
        const struct digest_total faces = image_digest_faces(digest, axis);
        const double share = faces.events / all.events;
        if (share > NOTABLE_EDGE_SHARE &&
            share > NOTABLE_EDGE_EXCESS * faces.sensitivity / all.sensitivity) {
            observer_remark(
                observer, REMARK_WARNING,
                "%.0f%% of the detected activity lies on the edge of the grid in %c; the "
                "object probably reaches beyond it, so enlarge image.size or move image.center_mm",
                100 * share, 'x' + axis);
            return;
        }
    }
}
