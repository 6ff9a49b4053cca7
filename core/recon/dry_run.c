#include "core/recon/dry_run.h"

#include "core/base/memory.h"
#include "core/recon/fates.h"
#include "core/recon/frame_load.h"

#include <stdlib.h>

enum { TOF_SAMPLES = 1 << 19 };

/* Lines from all frames, since each may have too few to judge their TOF by. */
struct pool {
    struct lor *lines;
    size_t count;
    size_t most_per_frame;
};

static bool check_frame(const struct recon_model *model, int frame, struct dry_run *dry_run,
                        struct pool *pool, struct error *error)
{
    const struct recon_request *request = model->request;
    const struct observer remarks_only = {.remark = request->observer.remark,
                                          .context = request->observer.context};
    struct frame_run run = {
        .model = model,
        .results = &(struct frame_results){.result = &dry_run->result},
        .comm = request->comm,
        .observer = request->timeline->count > 1 ? &remarks_only : &request->observer,
        .frame = frame,
    };
    const bool prepared = frame_load_prepare(&run, error);
    run.screening.cells = &model->corrections.cells;
    const bool done = prepared && frame_load_prescan(&run, pool->most_per_frame, error) &&
                      frame_load_dead_time(&run, error) &&
                      additive_term_create(&run.additive, &model->corrections, &run.screening,
                                           &run.prescan, run.dead_time.live, error) &&
                      frame_load_count_subsets(&run, error);

    frame_load_record_fates(&run);
    struct frame_outcome *outcome = frame_run_outcome(&run);
    const uint64_t events = run.screening.rows[FATE_PROJECTED];
    if (done && events > 0) {
        outcome->subsets = run.subset_count.subsets;
        outcome->iterations = subset_count_iterations(&request->algorithm, outcome->subsets);
    }
    dry_run->most_events = MAX(dry_run->most_events, events);
    for (size_t i = 0; done && i < run.prescan.sample_count; i++)
        pool->lines[pool->count++] = run.prescan.samples[i];
    frame_run_free(&run);
    return done;
}

static bool check_frames(const struct recon_model *model, struct dry_run *dry_run,
                         struct error *error)
{
    const struct recon_request *request = model->request;
    struct pool pool = {.lines = memory_allocate(TOF_SAMPLES, sizeof *pool.lines, error),
                        .most_per_frame = TOF_SAMPLES / request->timeline->count};
    bool done = pool.lines;
    for (int frame = 0; done && frame < request->timeline->count; frame++)
        done = check_frame(model, frame, dry_run, &pool, error);
    done = done && fates_judge_scan(recon_model_screening(model, 0), &dry_run->result, error);

    if (done)
        fates_warn_of_frames(request, &dry_run->result);
    if (done && dry_run->result.used_tof)
        done = tof_check(pool.lines, pool.count, request->scanner, &dry_run->tof, error);
    free(pool.lines);
    dry_run->memory = recon_model_memory_needs(model, dry_run->most_events);
    return done;
}

bool dry_run_perform(const struct recon_request *request, struct dry_run *dry_run,
                     struct error *error)
{
    *dry_run = (struct dry_run){0};
    struct recon_model model;
    struct alignment_check alignment = {0};
    const bool done = recon_model_draft(&model, request, error) &&
                      recon_model_begin_result(&model, &dry_run->result, error) &&
                      recon_begin_alignment(request, &alignment, error) &&
                      check_frames(&model, dry_run, error) &&
                      alignment_check_finish(&alignment, &request->observer, error);
    alignment_check_free(&alignment);
    recon_model_free(&model);
    return done;
}
