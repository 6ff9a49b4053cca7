#include "core/recon/lane_sources.h"

#include <string.h>

/* The arguments of any of the calls. */
struct reading {
    const struct recon_request *request;
    uint64_t first_row;
    size_t row_count;
    void *const *columns;
    int frame;
    float *volume;
    double *decays_per_value;
};

static bool have_read(const struct lane_sources *sources,
                      bool (*read)(void *reading, struct error *error), struct reading reading,
                      struct error *error)
{
    reading.request = sources->host->model->request;
    return errands_send(sources->errands, (struct errand){read, &reading, 0}, error);
}

static bool read_rows(void *context, struct error *error)
{
    const struct reading *reading = context;
    const struct event_source *events = reading->request->events;
    return events->copy(events->context, reading->first_row, reading->row_count, reading->columns,
                        error);
}

static bool copy_rows(void *context, uint64_t first_row, size_t count,
                      void *const targets[FIELD_COUNT], struct error *error)
{
    const struct lane_sources *sources = context;
    const struct event_source *events = sources->host->model->request->events;
    const struct reading reading = {.first_row = first_row, .row_count = count, .columns = targets};
    return (events->copy_directly &&
            events->copy_directly(events->context, first_row, count, targets)) ||
           have_read(sources, read_rows, reading, error);
}

static bool read_sensitivity(void *context, struct error *error)
{
    const struct reading *reading = context;
    const struct recon_sources *sources = &reading->request->sources;
    return sources->load_sensitivity(sources->context, reading->frame, reading->volume, error);
}

static bool load_sensitivity(void *context, int frame, float *sensitivity, struct error *error)
{
    const struct lane_sources *sources = context;
    const struct startup *host = sources->host;
    if (has_sensitivity_by_frame(host->model->request))
        return have_read(sources, read_sensitivity,
                         (struct reading){.frame = frame, .volume = sensitivity}, error);
    memcpy(sensitivity, host->sensitivity.values, host->backend->voxels * sizeof *sensitivity);
    return true;
}

static bool read_start(void *context, struct error *error)
{
    const struct reading *reading = context;
    const struct recon_sources *sources = &reading->request->sources;
    return sources->load_start(sources->context, reading->frame, reading->volume,
                               reading->decays_per_value, error);
}

static bool load_start(void *context, int frame, float *values, double *decays_per_value,
                       struct error *error)
{
    struct reading reading = {.frame = frame};
    reading.volume = values;
    reading.decays_per_value = decays_per_value;
    return have_read(context, read_start, reading, error);
}

static struct backend *open_backend(void *context, const struct backend_setup *setup,
                                    struct error *error)
{
    const struct device *device = ((const struct lane_sources *)context)->host->backend->device;
    return backend_open(device->open_beside(device, &setup->device, error), setup, error);
}

void lane_sources_apply(struct lane_sources *sources, struct recon_request *request)
{
    sources->events = *request->events;
    sources->events.read = NULL;
    sources->events.copy = copy_rows;
    sources->events.copy_directly = NULL;
    sources->events.context = sources;
    request->events = &sources->events;

    const bool computes_sensitivity =
        has_sensitivity_by_frame(request) && !request->sources.load_sensitivity;
    request->sources = (struct recon_sources){
        .open_backend = open_backend,
        .load_sensitivity = computes_sensitivity ? NULL : load_sensitivity,
        .load_start = request->sources.load_start ? load_start : NULL,
        .context = sources,
    };
}
