/* EM with voxels that may sink to -h, as in Byrne's AB-EMML with a lower bound and no upper one:
 *
 *     x + h <- (x + h) A' (1 / (A x + b)) / (s share)
 *
 * Here h is an image, which lower_bound.h fits to the additive terms. */
#include "core/algorithms/algorithm.h"
#include "core/algorithms/lower_bound.h"

static bool start(struct em *em, const struct em_problem *problem, const struct observer *observer,
                  struct error *error)
{
    return em_start(em, problem, error) && lower_bound_fit(em, em->own, observer, error);
}

static void step(struct em *em, const struct ledger_entry *entry)
{
    const struct em_step volumes = {
        .image = em->image, .depth = em->own, .sensitivity = em->sensitivity};
    backend_em_step(em->backend, volumes, entry);
}

static bool iterate(struct em *em, struct em_progress progress, struct em_record *record,
                    struct error *error)
{
    return em_sweep(em, step, progress, record, error);
}

const struct algorithm lower_bound_em = {
    .volume_count = EM_VOLUMES + 1,
    .start = start,
    .iterate = iterate,
};
