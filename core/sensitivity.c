#include "core/sensitivity.h"

#include "core/symmetry.h"

bool sensitivity_compute(struct backend *backend, const struct line_set *lines,
                         const struct volume *sensitivity, const atomic_bool *abandoned,
                         const struct observer *observer, struct error *error)
{
    const struct backend_ops *ops = backend->ops;
    for (uint64_t first = 0; first < lines->count; first += backend->line_capacity) {
        if (abandoned && *abandoned)
            return true;
        observer_progress(observer, "sensitivity", (double)first / (double)lines->count);
        if (!ops->spread_lines(backend, lines, first,
                               MIN(backend->line_capacity, lines->count - first), error))
            return false;
    }
    ops->collect(backend, lines->quanta_per_weight / lines->probability_per_weight, VOLUME_WORK);
    if (!ops->read(backend, VOLUME_WORK, sensitivity->values, error))
        return false;
    symmetry_fold(sensitivity->values, &sensitivity->grid, lines->mirrors);

    if (backend->setup->filters[FILTER_PSF_ADJOINT].stencil_count > 0) {
        ops->write(backend, VOLUME_WORK, sensitivity->values);
        backend_filter(backend, FILTER_PSF_ADJOINT, VOLUME_WORK);
        if (!ops->read(backend, VOLUME_WORK, sensitivity->values, error))
            return false;
    }
    observer_progress(observer, "sensitivity", 1);
    return true;
}
