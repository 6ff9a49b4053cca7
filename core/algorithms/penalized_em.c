/* EM with the relative difference prior, whose gradient prior.h splits into down - up:
 *
 *     x <- x (A' (1 / (A x + b)) / share + up) / (s + down)
 *
 * Subsets alone circle around the best image. So each iteration merges them into half as many
 * updates as the one before, and once an update takes all events, it gains momentum. */
#include "core/algorithms/algorithm.h"

/* The voxel side at which a pair's weight is beta, chosen so that 0.3 suits clinical scans. */
static const double BETA_SIDE_MM = 1.5;
/* The voxel side at which a pair's gamma is the setting's. */
static const double GAMMA_SIDE_MM = 3;
/* A prior's floor, as a share of `uniform_value`. */
static const double LEAST_VALUE_SHARE = 1e-5;
/* More would speed up the finest detail, but leave the rest ringing for longer. */
static const double MOST_MOMENTUM = 0.85;

/* A difference between neighbors is a slope times their distance. Dividing that out makes the prior
 * the same function of the activity on any grid. */
static struct prior scale_prior(const struct prior_settings *settings,
                                const struct projector_geometry *projector)
{
    struct prior prior = {.others_say = settings->form.symmetric ? 0.5f : 0};
    for (int kind = 1; kind < PAIR_KINDS; kind++) {
        double step_mm[3];
        for (int axis = 0; axis < 3; axis++)
            step_mm[axis] = kind >> axis & 1 ? projector->voxel_mm[axis] : 0;
        const double distance_mm = sqrt(dot3(step_mm, step_mm));
        prior.weight[kind] = (float)(settings->beta * pow(BETA_SIDE_MM / distance_mm, 2));
        prior.gamma[kind] = (float)(settings->gamma * GAMMA_SIDE_MM / distance_mm);
    }
    return prior;
}

/* Nesterov's sequence. With subsets, momentum would only pile up their noise. */
static float momentum(const struct em *em)
{
    const double updates = (double)em->updates;
    return em->updates_per_iteration > 1 ? 0 : (float)fmin(updates / (updates + 3), MOST_MOMENTUM);
}

/* Small subsets that happen to miss a voxel drive it down, and from the true floor it would take
 * dozens of passes to grow back. So the floor starts higher, and sinks as the subsets merge. */
static float least_value(const struct em *em)
{
    const double share = fmin(LEAST_VALUE_SHARE * pow(em->updates_per_iteration, 2), 0.1);
    return (float)fmax(share * em->uniform_value, 1e-20);
}

/* On the device, or NULL. */
static uint32_t *partners(const struct em *em)
{
    return em->problem.settings->partners ? (uint32_t *)em->backend->volumes[EM_VOLUMES + 1] : NULL;
}

/* Its own volume is the image before the last step's momentum. */
static bool start(struct em *em, const struct em_problem *problem, const struct observer *observer,
                  struct error *error)
{
    (void)observer;
    if (!em_start(em, problem, error))
        return false;
    backend_write(em->backend, em->own, em->image);
    struct device *device = em->backend->device;
    if (partners(em))
        device->ops->write(device, partners(em), problem->settings->partners,
                           em->backend->voxels * sizeof(uint32_t));
    return true;
}

static void step(struct em *em, const struct ledger_entry *entry)
{
    /* The prior has no slope at a uniform start, and would only hold back its level. */
    const bool is_uniform = em->updates == 0 && !em->problem.start;
    const struct prior none = {0};
    const struct prior prior =
        scale_prior(&em->problem.settings->prior, &em->backend->projector->geometry);
    const struct prior_step penalized = {is_uniform ? none : prior, (float)entry->share,
                                         momentum(em), least_value(em)};
    struct prior_volumes volumes = {.image = em->image,
                                    .sensitivity = em->sensitivity,
                                    .before_momentum = em->own,
                                    .partners = partners(em)};
    volumes.next = backend_collect(em->backend, 1);
    struct device *device = em->backend->device;
    device->ops->prior_step(device, &penalized, volumes, em->problem.grid->size, entry);
    backend_write(em->backend, em->image, volumes.next);
}

static bool iterate(struct em *em, struct em_progress progress, struct em_record *record,
                    struct error *error)
{
    if (!em_sweep(em, step, progress, record, error))
        return false;
    em->updates_per_iteration = MAX(em->updates_per_iteration / 2, 1);
    return true;
}

const struct algorithm penalized_em = {
    .volume_count = EM_VOLUMES + 1,
    .saved_volume = "landing",
    .start = start,
    .iterate = iterate,
};

const struct algorithm anatomical_em = {
    .volume_count = EM_VOLUMES + 2,
    .host_volume_count = 1,
    .saved_volume = "landing",
    .start = start,
    .iterate = iterate,
};
