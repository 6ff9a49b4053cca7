#include "core/recon/corrected_scan.h"

#include "core/base/memory.h"
#include "core/recon/fates.h"
#include "core/recon/frame_load.h"

#include <inttypes.h>
#include <stdlib.h>

/* In the subset, in its projector, and in a few arrays of the caller's. */
enum { BYTES_PER_LISTED_EVENT = 128 };

/* They come to the end of the scan's arrays, and then close ranks. */
static bool keep_rows(void *context, const struct screened_rows *rows, struct error *error)
{
    struct corrected_scan *scan = context;
    struct ray *rays = scan->rays + scan->count;
    float *weights = scan->weights ? scan->weights + scan->count : NULL;
    if (!device_read(rows->device, rays, rows->rays, rows->count * sizeof *rays, error) ||
        (weights &&
         !device_read(rows->device, weights, rows->weights, rows->count * sizeof *weights, error)))
        return false;
    for (size_t i = 0; i < rows->count; i++)
        if (rays[i].planes > 0) {
            scan->events += weights ? weights[i] : 1;
            if (weights)
                scan->weights[scan->count] = weights[i];
            scan->rays[scan->count] = rays[i];
            scan->rows[scan->count++] = rows->first_row + i;
        }
    return true;
}

static bool read_events(struct corrected_scan *scan, struct frame_run *run, struct error *error)
{
    if (!frame_load_prepare(run, error) || !frame_load_additive_term(run, error))
        return false;
    const uint64_t rows = run->screening.frame->end_row - run->screening.frame->first_row;
    scan->rays = memory_allocate(rows, sizeof *scan->rays, error);
    scan->rows = memory_allocate(rows, sizeof *scan->rows, error);
    scan->survey = run->screening.frame->survey;
    if (scan->survey.has_weights)
        scan->weights = memory_allocate(rows, sizeof *scan->weights, error);
    if (!scan->rays || !scan->rows || (scan->survey.has_weights && !scan->weights) ||
        !frame_load_visit_rays(run, keep_rows, scan, error))
        return false;
    frame_load_record_fates(run);
    return fates_judge_scan(run->screening, run->results->result, error);
}

static bool make_images(struct corrected_scan *scan, struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    if (!frame_run_find_sensitivity(run, error) ||
        !frame_run_find_start(run, run->results->image, error))
        return false;
    const size_t voxels = grid_voxel_count(&request->grid);
    scan->sensitivity = memory_allocate(voxels, sizeof(float), error);
    if (!scan->sensitivity)
        return false;
    memory_copy(scan->sensitivity, run->sensitivity, voxels * sizeof(float));

    scan->start = memory_allocate(voxels, sizeof(float), error);
    const struct backend *backend = run->startup->backend;
    struct first_image first = {.image = backend->volumes[0], .sensitivity = backend->volumes[1]};
    if (!scan->start ||
        !first_image_make(&first, backend, scan->sensitivity,
                          run->start.values ? &run->start : NULL, &request->algorithm, scan->events,
                          error) ||
        !backend_read(backend, scan->start, first.image, error))
        return false;
    for (size_t j = 0; j < voxels; j++)
        scan->start[j] /= (float)first.unit;
    return true;
}

bool corrected_scan_create(struct corrected_scan *scan, const struct recon_model *model, int frame,
                           struct error *error)
{
    const struct recon_request *request = model->request;
    *scan = (struct corrected_scan){0};
    struct recon_result result;
    struct frame_results results = {0};
    struct startup startup = {0};
    struct frame_run run = {.model = model,
                            .startup = &startup,
                            .results = &results,
                            .comm = request->comm,
                            .observer = &request->observer,
                            .frame = frame};
    struct alignment_check alignment = {0};
    const bool done = recon_model_begin_result(model, &result, error) &&
                      frame_results_create(&results, model, &result, error) &&
                      recon_begin_alignment(model->request, &alignment, error) &&
                      startup_open_together(&startup, model, error) &&
                      read_events(scan, &run, error) && make_images(scan, &run, error) &&
                      alignment_check_finish(&alignment, &model->request->observer, error);
    alignment_check_free(&alignment);
    frame_run_free(&run);
    startup_free(&startup);
    frame_results_free(&results);
    recon_result_free(&result);
    return done;
}

void corrected_scan_free(struct corrected_scan *scan)
{
    free(scan->rays);
    free(scan->rows);
    free(scan->weights);
    free(scan->sensitivity);
    free(scan->start);
    *scan = (struct corrected_scan){0};
}

static float weight_of(const struct corrected_scan *scan, size_t i)
{
    return scan->weights ? scan->weights[i] : 1;
}

static bool check_listing(const struct corrected_scan *scan, int subsets, struct error *error)
{
    for (size_t i = 0; scan->weights && i < scan->count; i++)
        if (scan->weights[i] != floorf(scan->weights[i]))
            return FAIL(error, ERROR_USAGE,
                        "row %" PRIu64 " has the weight %g, and cannot be listed that many times; "
                        "ask for a weighted subset",
                        scan->rows[i], scan->weights[i]);
    return !scan->weights ||
           scan->events / subsets * BYTES_PER_LISTED_EVENT <= (double)memory_available_bytes() ||
           FAIL(error, ERROR_NO_MEMORY,
                "the rows stand for %.3g events, too many to list; ask for a weighted subset",
                scan->events);
}

bool corrected_scan_subset(const struct corrected_scan *scan, int subset, int subsets,
                           bool weighted, struct scan_subset *result, struct error *error)
{
    *result = (struct scan_subset){0};
    if (!weighted && !check_listing(scan, subsets, error))
        return false;
    const struct deal deal = deal_of(subsets, &scan->survey);
    for (size_t i = 0; i < scan->count; i++)
        if (deal_subset(deal, scan->rows[i]) == subset)
            result->count += weighted ? 1 : (size_t)weight_of(scan, i);
    result->rays = memory_allocate(result->count, sizeof *result->rays, error);
    result->weights = weighted ? memory_allocate(result->count, sizeof(float), error) : NULL;
    if (!result->rays || (weighted && !result->weights))
        return false;

    for (size_t i = 0, kept = 0; kept < result->count; i++) {
        if (deal_subset(deal, scan->rows[i]) != subset)
            continue;
        if (weighted)
            result->weights[kept] = weight_of(scan, i);
        for (size_t copies = weighted ? 1 : (size_t)weight_of(scan, i); copies > 0; copies--)
            result->rays[kept++] = scan->rays[i];
    }
    return true;
}
