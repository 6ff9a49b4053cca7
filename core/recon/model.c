#include "core/recon/model.h"

#include "core/base/memory.h"
#include "core/recon/resolution.h"

static bool check_events(const struct recon_request *request, struct error *error)
{
    const struct event_source *events = request->events;
    if (events->has_crystals && !request->scanner->crystals)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds crystal numbers, but the scanner is continuous; name a scanner that "
                    "has crystals",
                    events->name);
    return corrections_check_events(&request->corrections, events, request->scanner, error);
}

static bool decide_tof(const struct recon_request *request)
{
    const bool has_resolution =
        request->scanner->tof_fwhm_ps > 0 || request->events->groups & COLUMNS_TOF_FWHM;
    if (has_resolution != request->events->has_tof)
        observer_remark(&request->observer, REMARK_NOTE, "TOF is off: %s",
                        has_resolution ? "the events have no tof column"
                                       : "the scanner has no tof_fwhm_ps");
    return has_resolution && request->events->has_tof;
}

bool recon_model_draft(struct recon_model *model, const struct recon_request *request,
                       struct error *error)
{
    *model =
        (struct recon_model){.request = request, .algorithm = algorithm_for(&request->algorithm)};
    if (!check_events(request, error))
        return false;
    model->uses_tof = decide_tof(request);
    const struct column_survey *survey = &request->timeline->frames->survey;
    const bool has_own = survey->widest_fwhm_ps > 0;
    if (model->uses_tof)
        model->widest_fwhm_ps = has_own ? survey->widest_fwhm_ps : request->scanner->tof_fwhm_ps;
    if (!resolution_create_matrix(&model->matrix, request, model->widest_fwhm_ps, error) ||
        !filter_gaussian(&model->post_filter, request->post_filter_fwhm_mm, &request->grid,
                         error) ||
        !corrections_create(&model->corrections, &request->corrections, request->scanner,
                            &request->grid, error))
        return false;
    if (has_own)
        model->matrix.geometry.usual_tof_sigma_mm = tof_sigma_mm_of(survey->usual_fwhm_ps);

    model->setup = (struct backend_setup){
        .device = {.comm = request->comm, .iterates = true},
        .matrix = &model->matrix,
        .attenuation = &model->corrections.attenuation,
        .hardware = &model->corrections.hardware,
        .volume_count = model->algorithm->volume_count,
    };
    return recon_model_share_out(model, error);
}

bool recon_model_create(struct recon_model *model, const struct recon_request *request,
                        struct error *error)
{
    /* A failure to allocate the first volume would not say what all of them need. */
    return recon_model_draft(model, request, error) &&
           budget_check_grid(request->grid.size,
                             recon_model_memory_needs(model, 0).host_image_bytes, request->comm,
                             error);
}

bool recon_model_share_out(struct recon_model *model, struct error *error)
{
    const struct recon_request *request = model->request;
    return budget_share_out(&model->setup.device,
                            recon_model_memory_needs(model, 0).host_image_bytes,
                            request->memory_limit_bytes, &model->budget, error);
}

void recon_model_free(struct recon_model *model)
{
    corrections_free(&model->corrections);
    filter_free(&model->post_filter);
    system_matrix_free(&model->matrix);
}

bool recon_begin_alignment(const struct recon_request *request, struct alignment_check *check,
                           struct error *error)
{
    const struct sampled_scan scan = request_sampled_scan(request);
    return !comm_is_leader(request->comm) ||
           alignment_check_begin(check, &scan, &request->corrections.maps, error);
}

bool recon_model_begin_result(const struct recon_model *model, struct recon_result *result,
                              struct error *error)
{
    const struct timeline *timeline = model->request->timeline;
    *result = (struct recon_result){
        .frames = memory_allocate(timeline->count, sizeof *result->frames, error),
        .used_tof = model->uses_tof};
    result->frame_count = result->frames ? timeline->count : 0;
    memcpy(result->fates, timeline->fates, sizeof result->fates);
    return result->frames;
}

struct memory_needs recon_model_memory_needs(const struct recon_model *model, uint64_t events)
{
    const int for_dead_time = model->request->corrections.dead_time == DEAD_TIME_NONE ? 0 : 3;
    const int for_replicates = model->request->replicates.count > 0 ? 3 : 0;
    return budget_needs(&model->setup,
                        model->algorithm->host_volume_count + for_dead_time + for_replicates,
                        events);
}

struct screening recon_model_screening(const struct recon_model *model, int frame)
{
    const struct recon_request *request = model->request;
    const struct correction_request *corrections = &request->corrections;
    const bool with_lines =
        corrections_are_additive(corrections) || corrections_need_prescan(corrections);
    return (struct screening){
        .source = request->events,
        .scanner = request->scanner,
        .projector = &model->matrix.geometry,
        .frame = &request->timeline->frames[frame],
        .cut = request->timeline->cut,
        .cells = with_lines ? &model->corrections.cells : NULL,
        .rate_groups = corrections_rate_groups(corrections),
        .reads_times =
            corrections->dead_time == DEAD_TIME_DELAYED && request->events->groups & COLUMNS_TIME,
        .resampling = request->replicates.resampling,
        /* A row with its line takes twice the room. */
        .block_rows = divide_up(model->budget.block_rows, with_lines ? 2 : 1),
        .observer = &request->observer,
        .comm = request->comm,
    };
}
