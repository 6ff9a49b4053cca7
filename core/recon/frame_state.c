#include "core/recon/frame_state.h"

#include "core/algorithms/state.h"
#include "core/recon/saved_outcome.h"

#include <stdio.h>

enum { TABLE_ARRAYS = 3, SCATTER_FIGURES = 12 };
/* The list begins with the arrays that earlier releases lack, or have in another length. */
enum { ACTIVITY_ARRAY = 0, OPTIONAL_ARRAYS = 9 };

static const size_t MISFIT_VALUES = sizeof(struct misfit) / sizeof(double);
static const size_t PATCH_VALUES = sizeof(struct end_patch) / sizeof(double);

struct scatter_list {
    struct scatter_table tables[MOST_POSE_GROUPS]; /* room on the host */
    char names[MOST_POSE_GROUPS][TABLE_ARRAYS][24];
    struct saved_array arrays[SCATTER_FIGURES + MOST_POSE_GROUPS * TABLE_ARRAYS + 1];
};

/* Free the list either way. */
static bool list_scatter(struct frame_run *run, struct scatter_list *list, struct error *error)
{
    struct frame_outcome *outcome = frame_run_outcome(run);
    struct scatterer *scatterer = &run->additive.scatterer;
    struct scatter_round *round = &run->round;
    const size_t floats_per_voxel = sizeof *scatterer->voxels / sizeof(float);
    *list = (struct scatter_list){
        .arrays = {
            {"voxels", SAVED_FLOAT, scatterer->voxels,
             floats_per_voxel * grid_voxel_count(&scatterer->coarse.grid)},
            {"sources", SAVED_FLOAT, scatterer->sources, sizeof scatterer->sources / sizeof(float)},
            {"looks_closely", SAVED_INT, &run->looks_closely, 1},
            {"tail_share", SAVED_DOUBLE, &round->fit.tail_share, 1},
            {"stray_share", SAVED_DOUBLE, &run->additive.tails.stray_share, 1},
            {"zone_borders_mm", SAVED_DOUBLE, round->fit.borders_mm, 2},
            {"misfits", SAVED_DOUBLE, round->fit.zones, ZONE_COUNT * MISFIT_VALUES},
            {"patches", SAVED_DOUBLE, round->patches, COUNT_OF(round->patches) * PATCH_VALUES},
            {"outside_use", SAVED_INT, &round->outside_use, 1},
            {"rounds", SAVED_INT, &run->scatter_rounds, 1},
            {"counts", SAVED_DOUBLE, &outcome->scatter_counts, 1},
            {"scale", SAVED_DOUBLE, &outcome->scatter_scale, 1},
        }};
    struct saved_array *next = list->arrays + SCATTER_FIGURES;
    for (int pose_group = 0; pose_group < run->motion.pose_group_count; pose_group++) {
        struct scatter_table *table = &list->tables[pose_group];
        *table = run->additive.scatter[pose_group];
        if (!scatter_table_allocate(table, NULL, error))
            return false;
        const struct saved_array parts[TABLE_ARRAYS] = {
            {"bin_mm", SAVED_FLOAT, &table->bin_mm, 1},
            {"totals", SAVED_FLOAT, table->totals, scatter_table_pairs(table)},
            {"densities", SAVED_FLOAT, table->densities, scatter_table_bins(table)},
        };
        for (int i = 0; i < TABLE_ARRAYS; i++, next++) {
            char *name = list->names[pose_group][i];
            snprintf(name, sizeof list->names[0][0], "%s-%d", parts[i].name, pose_group);
            *next = parts[i];
            next->name = name;
        }
    }
    return true;
}

static void free_list(struct scatter_list *list)
{
    for (int pose_group = 0; pose_group < MOST_POSE_GROUPS; pose_group++)
        scatter_table_free(&list->tables[pose_group], NULL);
}

static bool save_scatter(struct frame_run *run, struct error *error)
{
    if (run->scatter_rounds == run->saved_scatter_rounds)
        return true;
    struct checkpoint *checkpoint = run->model->request->checkpoint;
    const struct additive_term *additive = &run->additive;
    struct scatter_list list;
    bool saved = list_scatter(run, &list, error);
    for (int group = 0; saved && group < run->motion.pose_group_count; group++)
        saved = scatter_table_fetch(&list.tables[group], &additive->scatter[group],
                                    additive->device, error);
    run->saved_scatter_rounds = run->scatter_rounds;
    saved = saved && checkpoint->save(checkpoint, (struct saved_key){SAVED_SCATTER, run->frame, 0},
                                      list.arrays, error);
    free_list(&list);
    return saved;
}

static bool forget_scatter(struct frame_run *run, struct error *error)
{
    run->scatter_rounds = run->saved_scatter_rounds = run->looks_closely = 0;
    for (int pose_group = 0; pose_group < run->motion.pose_group_count; pose_group++)
        scatter_table_free(&run->additive.scatter[pose_group], run->additive.device);
    scatterer_free(&run->additive.scatterer);
    return scatterer_copy(&run->additive.scatterer, &run->model->corrections.scatterer, error);
}

bool frame_state_load_scatter(struct frame_run *run, struct error *error)
{
    const struct checkpoint *checkpoint = run->model->request->checkpoint;
    const struct saved_key key = {SAVED_SCATTER, run->frame, 0};
    if (!checkpoint->has(checkpoint, key))
        return true;
    struct additive_term *additive = &run->additive;
    run->round.fit.tail_share = NAN; /* so that nothing is said of it, unless it was saved */
    struct scatter_list list;
    bool loaded = list_scatter(run, &list, error) &&
                  checkpoint->load(checkpoint, key, list.arrays + OPTIONAL_ARRAYS, error);
    for (const struct saved_array *array = list.arrays;
         loaded && array < list.arrays + OPTIONAL_ARRAYS; array++)
        loaded = !checkpoint->has_array(checkpoint, key, array) ||
                 checkpoint->load(checkpoint, key, (struct saved_array[2]){*array}, error);
    for (int group = 0; loaded && group < run->motion.pose_group_count; group++) {
        loaded = scatter_table_allocate(&additive->scatter[group], additive->device, error);
        if (loaded)
            scatter_table_send(&list.tables[group], &additive->scatter[group], additive->device);
    }
    free_list(&list);
    if (!loaded)
        return false;
    run->saved_scatter_rounds = run->scatter_rounds;
    run->additive.scatter_scale = frame_run_outcome(run)->scatter_scale;
    /* Only further rounds need the activity. If another release had it on another grid, they start
     * afresh. */
    return run->scatter_rounds == run->model->request->corrections.scatter_rounds ||
           checkpoint->has_array(checkpoint, key, &list.arrays[ACTIVITY_ARRAY]) ||
           forget_scatter(run, error);
}

static bool save_updates(struct frame_run *run, struct error *error)
{
    if (run->em.updates == run->saved_updates)
        return true;
    struct algorithm_state state;
    const bool saved =
        algorithm_state_create(&state, run->model->algorithm, &run->em, error) &&
        algorithm_state_fetch(&state, &run->em, error) &&
        outcome_save(frame_run_outcome(run), run->model->request->checkpoint,
                     (struct saved_key){SAVED_UPDATES, run->frame, 0}, state.arrays, error);
    run->saved_updates = run->em.updates;
    algorithm_state_free(&state);
    return saved;
}

bool frame_state_load_subset_count(struct frame_run *run, struct error *error)
{
    const struct checkpoint *checkpoint = run->model->request->checkpoint;
    const struct saved_key key = {SAVED_UPDATES, run->frame, 0};
    const struct saved_array arrays[] = {{"subsets", SAVED_INT, &run->subset_count.subsets, 1},
                                         {0}};
    return !checkpoint->has(checkpoint, key) || checkpoint->load(checkpoint, key, arrays, error);
}

bool frame_state_load_updates(struct frame_run *run, int iterations, struct error *error)
{
    const struct checkpoint *checkpoint = run->model->request->checkpoint;
    const struct saved_key key = {SAVED_UPDATES, run->frame, 0};
    if (!checkpoint->has(checkpoint, key))
        return true;
    struct algorithm_state state;
    const bool loaded = algorithm_state_create(&state, run->model->algorithm, &run->em, error) &&
                        outcome_load(frame_run_outcome(run), checkpoint, key, iterations, error) &&
                        checkpoint->load(checkpoint, key, state.arrays, error);
    if (loaded)
        algorithm_state_restore(&state, &run->em);
    run->saved_updates = run->em.updates;
    algorithm_state_free(&state);
    return loaded && frame_results_restore_iterations(run->results, run->frame, error);
}

static bool save_state(struct frame_run *run, struct error *error)
{
    return sensitivity_stage_save(&run->startup->sensitivity, error) && save_scatter(run, error) &&
           save_updates(run, error) && frame_results_flush(run->results, error);
}

bool frame_state_save(struct frame_run *run, struct error *error)
{
    return !comm_is_leader(run->comm) || frame_run_timed(run, STAGE_WRITE, save_state, error);
}

bool frame_state_save_if_due(struct frame_run *run, struct error *error)
{
    const struct checkpoint *checkpoint = run->model->request->checkpoint;
    return !checkpoint->is_due(checkpoint) || frame_state_save(run, error);
}
