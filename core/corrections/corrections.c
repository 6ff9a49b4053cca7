#include "core/corrections/corrections.h"

#include "core/corrections/dead_time/facing_heads.h"
#include "core/geometry/rebin.h"

#include <stdlib.h>

/* Every pair of blocks has a live fraction. */
enum { MOST_BLOCKS = 4096 };

static bool check_column(bool wanted, bool there, const char *setting, const char *column,
                         const struct event_source *events, struct error *error)
{
    return !wanted || there ||
           FAIL(error, ERROR_BAD_DATA, "corrections.%s needs the column %s, and %s has none",
                setting, column, events->name);
}

static bool resolution_is_known(const struct event_source *events, const struct scanner *scanner)
{
    return scanner->tof_fwhm_ps > 0 || events->groups & COLUMNS_TOF_FWHM;
}

static bool check_dead_time(const struct correction_request *request,
                            const struct event_source *events, const struct scanner *scanner,
                            struct error *error)
{
    const bool from_delayed = request->dead_time == DEAD_TIME_DELAYED;
    const int blocks = from_delayed ? scanner->blocks.count : request->live_table.block_count;
    if (blocks > MOST_BLOCKS)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "corrections.dead_time takes up to %d blocks, and the scanner has %d; describe "
                    "the blocks that share their electronics",
                    MOST_BLOCKS, blocks);
    if (!from_delayed)
        return true;
    if (scanner->dead_time.ns == 0)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "corrections.dead_time = \"delayed\" needs the scanner's own, as in dead_time "
                    "= { ns = 400; model = \"paralyzable\"; };");
    if (blocks < 2)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "corrections.dead_time = \"delayed\" needs a scanner with blocks: a ring, "
                    "heads, or a table of crystals with the column block");
    return check_column(true, events->has_delayed, "dead_time = \"delayed\"", "delayed", events,
                        error) &&
           (scanner->window_ps > 0 || (events->has_tof && resolution_is_known(events, scanner)) ||
            FAIL(error, ERROR_BAD_SETTINGS,
                 "dead time follows from the delayed events in the coincidence window, and without "
                 "TOF they do not tell its width; give the scanner window_ps"));
}

bool corrections_check_events(const struct correction_request *request,
                              const struct event_source *events, const struct scanner *scanner,
                              struct error *error)
{
    const unsigned groups = events->groups;
    if (!check_column(request->randoms == RANDOMS_DELAYED, events->has_delayed,
                      "randoms = \"delayed\"", "delayed", events, error) ||
        !check_column(request->randoms == RANDOMS_COLUMN, groups & COLUMNS_RANDOMS,
                      "randoms = \"column\"", "randoms", events, error) ||
        !check_column(request->scatter == SCATTER_COLUMN, groups & COLUMNS_SCATTER,
                      "scatter = \"column\"", "scatter", events, error) ||
        !check_column(request->motion.count > 0, groups & COLUMNS_TIME, "motion", "time", events,
                      error) ||
        !check_dead_time(request, events, scanner, error))
        return false;

    const bool has_resolution = resolution_is_known(events, scanner);
    if (request->scatter == SCATTER_COLUMN && events->has_tof && !has_resolution)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "beside a tof column, the scatter column of %s is per mm along the line, which "
                    "needs TOF; give the scanner tof_fwhm_ps",
                    events->name);
    if (request->randoms == RANDOMS_COLUMN && events->has_tof && has_resolution &&
        scanner->window_ps == 0)
        return FAIL(
            error, ERROR_BAD_SETTINGS,
            "with TOF, randoms are spread over the coincidence window; give the scanner window_ps");
    return true;
}

static bool prepare_scatter(struct corrections *corrections, const struct volume *attenuation,
                            const struct grid *grid, struct error *error)
{
    const struct detector_cells *cells = &corrections->cells;
    if (!scatterer_create(&corrections->scatterer, attenuation, cells->scanner, error))
        return false;
    const struct volume *outside = &corrections->request->outside_activity;
    if (outside->values) {
        corrections->outside_activity =
            rebin_columns(outside, &corrections->scatterer.coarse.grid, error);
        if (!corrections->outside_activity.values)
            return false;
    }
    /* True events stray from their lines by up to a cell. */
    const double margin_mm = fmax(1.5 * sqrt(cells->area_mm2 / cells->count),
                                  corrections->scatterer.coarse.grid.voxel_mm[0]);
    corrections->body = tails_find_body(attenuation, grid, margin_mm, error);
    return corrections->body.values &&
           sample_grid_create(&corrections->sample_grid, grid, corrections->body.grid.voxel_mm[0],
                              attenuation, error);
}

static bool prepare_matter(struct corrections *corrections, const struct grid *grid,
                           struct error *error)
{
    const struct correction_request *request = corrections->request;
    struct volume combined;
    if (!attenuation_combine(&request->maps, "corrections.attenuation", &corrections->cells,
                             &request->motion, grid, &combined, error))
        return false;
    const bool done = line_integrator_create(&corrections->attenuation, &combined, error) &&
                      (request->scatter != SCATTER_SIMULATE ||
                       prepare_scatter(corrections, &combined, grid, error));
    free(combined.values);
    return done;
}

static bool prepare_hardware(struct corrections *corrections, const struct grid *grid,
                             struct error *error)
{
    const struct correction_request *request = corrections->request;
    struct volume combined;
    if (!attenuation_combine(&request->hardware, "corrections.hardware", &corrections->cells,
                             &(struct motion){0}, grid, &combined, error))
        return false;
    const bool done =
        line_integrator_create(&corrections->hardware, &combined, error) &&
        (request->scatter != SCATTER_SIMULATE ||
         scatterer_create_hardware(&corrections->hardware_scatterer, &combined, error));
    if (corrections->hardware_scatterer.voxels)
        corrections->scatterer.hardware = &corrections->hardware_scatterer;
    free(combined.values);
    return done;
}

bool corrections_create(struct corrections *corrections, const struct correction_request *request,
                        const struct scanner *scanner, const struct grid *grid, struct error *error)
{
    *corrections = (struct corrections){.request = request};
    if (!cells_create(&corrections->cells, scanner, error))
        return false;
    corrections->cells_face_each_other =
        request->dead_time == DEAD_TIME_DELAYED && cells_face_each_other(&corrections->cells);
    return (!corrections_need_prescan(request) ||
            nodes_create(&corrections->nodes, &corrections->cells, error)) &&
           (request->maps.count == 0 || prepare_matter(corrections, grid, error)) &&
           (request->hardware.count == 0 || prepare_hardware(corrections, grid, error)) &&
           (!corrections_fit_delayed(request) ||
            randoms_model_create(&corrections->randoms, &corrections->cells, &corrections->nodes,
                                 error));
}

void corrections_free(struct corrections *corrections)
{
    free(corrections->body.values);
    free(corrections->sample_grid.tissue.values);
    free(corrections->outside_activity.values);
    scatterer_free(&corrections->scatterer);
    scatterer_free(&corrections->hardware_scatterer);
    randoms_model_free(&corrections->randoms);
    line_integrator_free(&corrections->attenuation);
    line_integrator_free(&corrections->hardware);
    nodes_free(&corrections->nodes);
    cells_free(&corrections->cells);
}
