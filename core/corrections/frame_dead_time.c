#include "core/corrections/frame_dead_time.h"

#include "core/base/memory.h"
#include "core/corrections/dead_time/facing_heads.h"
#include "core/corrections/singles.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of the singles: more than noise can make of a block that is at its peak. */
static const double MOST_UNEXPLAINED = 0.1;
static const double NOTABLE_NEAR_PEAK = 0.05;
static const double NOTABLE_NOISE = 0.05;
/* A block that is live less than this is out of order, and not busy. */
static const double LEAST_SHARED_LIVE = 0.01;
enum { TELLING_DELAYED = 100, TELLING_PROMPTS = 100000 };

/* With one block, the whole scanner is that block. */
static bool allocate_live(struct live_fractions *live, const struct blocks *blocks, int block_count,
                          struct error *error)
{
    *live = (struct live_fractions){.value_count =
                                        blocks->element_count + block_pair_count(block_count),
                                    .element_count = blocks->element_count,
                                    .block_count = block_count};
    live->values = memory_allocate(live->value_count, sizeof *live->values, error);
    for (int i = 0; live->values && block_count > 1 && i < blocks->element_count; i++)
        live->values[i] = (float)block_of(blocks, i);
    return live->values;
}

bool frame_dead_time_check(const struct frame_dead_time *dead_time,
                           const struct screening *screening, struct error *error)
{
    return !dead_time->live->values || dead_time->singles_live > 0 ||
           fates_prompts(screening->fates) == 0 ||
           FAIL(error, ERROR_BAD_DATA,
                "corrections.dead_time has every block dead from %.6g to %.6g s, but there are "
                "events; its fractions must be those of live time, and its times in seconds from "
                "the start of the scan",
                screening->frame->covered_s[0], screening->frame->covered_s[1]);
}

/* Two blocks that one decay blinds are live together more often than their own fractions say. */
static void add_shared_losses(const struct traffic *traffic, int pose_group, float *pairs)
{
    const struct scanner *scanner = traffic->screening->scanner;
    const enum dead_time_model model = scanner->dead_time.model;
    const double seconds = traffic_seconds(traffic, pose_group);
    const double per_event = seconds > 0 ? 1e-9 * scanner->dead_time.ns / seconds : 0;
#pragma omp parallel for schedule(dynamic) if (scanner->blocks.count > 64)
    for (int a = 0; a < scanner->blocks.count; a++) {
        double factors[2];
        const struct loads loads = {model, 2, .factors = factors, .slices = {{1, 1, 1}}, 1};
        for (int b = 0; b < a; b++) {
            const double lives[2] = {pairs[block_pair_index(a, a)], pairs[block_pair_index(b, b)]};
            if (MIN(lives[0], lives[1]) < LEAST_SHARED_LIVE)
                continue;
            for (int end = 0; end < 2; end++)
                factors[end] = block_load(model, lives[end]);
            const double trues = per_event * traffic_trues(traffic, pose_group, a, b);
            pairs[block_pair_index(a, b)] *=
                (float)(loads_pair_live(&loads, 0, 1, trues) / (lives[0] * lives[1]));
        }
    }
}

static bool take_from_table(struct frame_dead_time *dead_time,
                            const struct correction_request *request,
                            const struct screening *screening, const struct prescan *prescan,
                            struct error *error)
{
    const struct live_table *table = &request->live_table;
    const struct frame_motion *motion = screening->motion;
    for (int group = 0; group < motion->pose_group_count; group++) {
        struct live_fractions *live = &dead_time->live[group];
        double mean;
        if (!allocate_live(live, &screening->scanner->blocks, table->block_count, error) ||
            !live_table_average(table, screening->frame, motion, group,
                                live_fractions_of_pairs(live), &mean, error))
            return false;
        if (request->table_has_dead_time)
            add_shared_losses(&prescan->traffic, group, live_fractions_of_pairs(live));
        dead_time->singles_live += motion->pose_groups[group].share * mean;
    }
    return frame_dead_time_check(dead_time, screening, error);
}

struct estimate {
    const struct corrections *corrections;
    const struct prescan *prescan;
    double dead_s, window_s;
    double *fans; /* [row][node] */
    struct loads loads;
    struct load_totals totals; /* times seconds */
};

static bool find_recorded_loads(struct estimate *estimate, int pose_group, double seconds,
                                struct error *error)
{
    const struct corrections *corrections = estimate->corrections;
    const struct prescan *prescan = estimate->prescan;
    const struct loads *loads = &estimate->loads;
    const int rows = loads_row_count(loads);
    if (!singles_fit(&corrections->randoms, estimate->fans, rows, loads->recorded, error))
        return false;
    for (int row = 0; row < rows; row++) {
        const double row_s = seconds * (rows > 1 ? loads->slices[row].share : 1);
        const double scale = row_s > 0 ? estimate->dead_s / sqrt(estimate->window_s * row_s) : 0;
        for (int block = 0; block < loads->block_count; block++)
            loads->recorded[row * loads->block_count + block] *= scale;
    }
    return !corrections->cells_face_each_other ||
           facing_heads_balance(loads, &corrections->cells, prescan->samples, prescan->sample_count,
                                pose_group, error);
}

static bool estimate_group(struct estimate *estimate, int pose_group, float *pairs,
                           struct error *error)
{
    const struct traffic *traffic = &estimate->prescan->traffic;
    struct loads *loads = &estimate->loads;
    const double seconds = traffic_seconds(traffic, pose_group);
    traffic_slice(traffic, pose_group, loads, estimate->fans);
    if (!find_recorded_loads(estimate, pose_group, seconds, error))
        return false;
    loads_solve(loads);

    const double per_event = seconds > 0 ? estimate->dead_s / seconds : 0;
#pragma omp parallel for schedule(dynamic) if (loads->block_count > 64)
    for (int a = 0; a < loads->block_count; a++)
        for (int b = 0; b <= a; b++)
            pairs[block_pair_index(a, b)] = (float)loads_pair_live(
                loads, a, b, per_event * traffic_trues(traffic, pose_group, a, b));

    const struct load_totals totals = loads_total(loads);
    estimate->totals.arrived += seconds * totals.arrived;
    estimate->totals.recorded += seconds * totals.recorded;
    estimate->totals.unexplained += seconds * totals.unexplained;
    estimate->totals.near_peak += seconds * totals.near_peak;
    return true;
}

/* Of the pairs' live fractions, as a share of them. A rate of singles has half the relative noise
 * of the delayed count, and a pair has two blocks. */
static double counting_noise(const struct estimate *estimate, uint64_t delayed)
{
    const enum dead_time_model model = estimate->loads.model;
    const double load = block_load(model, estimate->totals.recorded / estimate->totals.arrived);
    return (1 / block_response(model, load) - 1) / sqrt((double)delayed);
}

static bool judge(const struct estimate *estimate, const struct screening *screening,
                  struct error *error)
{
    const struct load_totals *totals = &estimate->totals;
    const uint64_t delayed = screening->fates[FATE_DELAYED];
    if ((double)delayed >= TELLING_DELAYED * screening->frame->survey.dispersion &&
        totals->unexplained > MOST_UNEXPLAINED * totals->recorded)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "with a window of %.6g ps, the delayed events imply more singles than blocks "
                    "with a dead time of %g ns can record; check scanner.dead_time, "
                    "scanner.window_ps, the blocks and the unit of time",
                    1e12 * estimate->window_s, screening->scanner->dead_time.ns);
    if (totals->near_peak > NOTABLE_NEAR_PEAK * totals->arrived)
        observer_remark(screening->observer, REMARK_WARNING,
                        "%.0f%% of the singles reach blocks that record nearly as many as they "
                        "can, so their dead time is uncertain and the image may read low",
                        100 * totals->near_peak / totals->arrived);
    else if (totals->arrived > 0 && counting_noise(estimate, delayed) > NOTABLE_NOISE)
        observer_remark(
            screening->observer, REMARK_WARNING,
            "%" PRIu64 " delayed events tell the dead time only to %.0f%% of "
            "the activity at best; longer frames or a table of live fractions would do better",
            delayed, 100 * counting_noise(estimate, delayed));
    if (delayed == 0 && fates_prompts(screening->fates) >= TELLING_PROMPTS)
        observer_remark(screening->observer, REMARK_WARNING,
                        "no event is delayed, so no dead time is found");
    return true;
}

static bool take_from_delayed(struct frame_dead_time *dead_time,
                              const struct corrections *corrections,
                              const struct screening *screening, const struct prescan *prescan,
                              struct error *error)
{
    const struct scanner *scanner = screening->scanner;
    const int blocks = scanner->blocks.count;
    double window_mm;
    if (!prescan_find_window(prescan, screening, "dead time follows from the delayed events in",
                             &window_mm, error))
        return false;
    struct estimate estimate = {
        .corrections = corrections,
        .prescan = prescan,
        .dead_s = 1e-9 * scanner->dead_time.ns,
        .window_s = 1e-12 * window_mm / TOF_MM_PER_PS,
        .fans =
            memory_allocate((size_t)MOST_SLICES * corrections->nodes.count, sizeof(double), error),
        .loads = {.model = scanner->dead_time.model,
                  .block_count = blocks,
                  .recorded = memory_allocate((size_t)MOST_SLICES * blocks, sizeof(double), error),
                  .factors = memory_allocate(blocks, sizeof(double), error)},
    };
    estimate.loads.window = estimate.window_s / estimate.dead_s;
    bool done = estimate.fans && estimate.loads.recorded && estimate.loads.factors;
    for (int group = 0; done && group < screening->motion->pose_group_count; group++)
        done = allocate_live(&dead_time->live[group], &scanner->blocks, blocks, error) &&
               estimate_group(&estimate, group, live_fractions_of_pairs(&dead_time->live[group]),
                              error);
    const struct load_totals *totals = &estimate.totals;
    dead_time->singles_live = totals->arrived > 0 ? totals->recorded / totals->arrived : 1;
    free(estimate.fans);
    free(estimate.loads.recorded);
    free(estimate.loads.factors);
    return done && judge(&estimate, screening, error);
}

bool frame_dead_time_create(struct frame_dead_time *dead_time,
                            const struct corrections *corrections,
                            const struct screening *screening, const struct prescan *prescan,
                            struct error *error)
{
    const struct correction_request *request = corrections->request;
    *dead_time = (struct frame_dead_time){0};
    if (request->dead_time == DEAD_TIME_NONE || frame_duration_s(screening->frame) <= 0)
        return true;
    return request->dead_time == DEAD_TIME_TABLE
               ? take_from_table(dead_time, request, screening, prescan, error)
               : take_from_delayed(dead_time, corrections, screening, prescan, error);
}

void frame_dead_time_free(struct frame_dead_time *dead_time)
{
    for (int group = 0; group < MOST_POSE_GROUPS; group++)
        free(dead_time->live[group].values);
    *dead_time = (struct frame_dead_time){0};
}
