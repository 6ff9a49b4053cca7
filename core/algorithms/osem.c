/* MLEM (Shepp and Vardi), and with subsets OSEM (Hudson and Larkin):
 *
 *     x <- x A' (1 / (A x + b)) / (s share)
 */
#include "core/algorithms/algorithm.h"

static bool start(struct em *em, const struct em_problem *problem, const struct observer *observer,
                  struct error *error)
{
    (void)observer;
    return em_start(em, problem, error);
}

static void step(struct em *em, const struct ledger_entry *entry)
{
    const struct em_step volumes = {.image = em->image, .sensitivity = em->sensitivity};
    backend_em_step(em->backend, volumes, entry);
}

static bool iterate(struct em *em, struct em_progress progress, struct em_record *record,
                    struct error *error)
{
    return em_sweep(em, step, progress, record, error);
}

const struct algorithm osem = {.volume_count = EM_VOLUMES, .start = start, .iterate = iterate};
