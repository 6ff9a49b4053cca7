#include "core/recon/lane_plan.h"

/* A lane saves no work in hand, so its frames must not take more than about a second. In events,
 * over all iterations. */
static const double MOST_CPU_WORK = 0x1p22;
static const double MOST_GPU_WORK = 0x1p31;
static const double VOXELS_PER_EVENT = 8; /* that are as much work */

/* Opening a lane must pay. */
enum { LEAST_FRAMES_PER_LANE = 4 };
/* About so many wait for a GPU at any time, and need no core. */
enum { WAITING_GPU_LANES = 3 };
/* With these, a frame stays in memory and takes few batches. */
static const double BYTES_PER_ROW = 512;
static const double LEAST_EVENT_BYTES = 32 << 20;
/* For all lanes together. */
static const double MOST_HOST_BYTES = 2e9;
static const double MOST_SHARE_OF_HOST = 0.25;

static double rows_of(const struct recon_request *request, int frame)
{
    const struct frame *frames = request->timeline->frames;
    return (double)(frames[frame].end_row - frames[frame].first_row);
}

static bool is_short(const struct recon_request *request, const struct device *device, int frame)
{
    const struct em_settings *algorithm = &request->algorithm;
    const double on_volumes = (double)grid_voxel_count(&request->grid) / VOXELS_PER_EVENT;
    const double work =
        algorithm->iterations * (rows_of(request, frame) + algorithm->subsets * on_volumes);
    return work <= (device->is_host ? MOST_CPU_WORK : MOST_GPU_WORK);
}

static double count_fitting_lanes(const struct recon_model *model, const struct backend *backend,
                                  double most_rows)
{
    const struct recon_request *request = model->request;
    const double event_bytes = fmax(most_rows * BYTES_PER_ROW, LEAST_EVENT_BYTES);
    const double host_bytes = recon_model_memory_needs(model, 0).host_image_bytes +
                              (backend->device->is_host ? event_bytes : 0);
    const double host_room =
        fmin(MOST_HOST_BYTES, MOST_SHARE_OF_HOST * budget_available_bytes(request->comm));
    return fmin(host_room / host_bytes, (double)backend->projector->spare_bytes / event_bytes);
}

struct lane_plan lane_plan_make(const struct recon_model *model, const struct backend *backend,
                                const bool *is_own, int first)
{
    const struct recon_request *request = model->request;
    const struct device *device = backend->device;
    struct lane_plan plan = {is_own, first, first, 0};
    int frames = 0;
    double most_rows = 0;
    for (; plan.end < request->timeline->count; plan.end++) {
        if (!is_own[plan.end])
            continue;
        if (!is_short(request, device, plan.end))
            break;
        frames++;
        most_rows = fmax(most_rows, rows_of(request, plan.end));
    }
    const int cores = device->setup.threads;
    const int threads = device->is_host || cores == 1 ? cores : cores + WAITING_GPU_LANES;
    const int wanted = MIN(MIN(threads, MOST_LANES), frames / LEAST_FRAMES_PER_LANE);
    if (wanted < 2 || request->save_every > 0 || request->replicates.count > 0 ||
        !request->events->copy)
        return plan;
    const int lanes = (int)fmin(wanted, count_fitting_lanes(model, backend, most_rows));
    plan.lanes = lanes > 1 ? lanes : 0;
    return plan;
}
