#include "core/loading.h"

#include "core/memory.h"
#include "core/screening.h"

#include <stdlib.h>
#include <string.h>

/* A file whose first rows nearly all lie off the scanner is refused without reading the rest. */
enum { ROWS_TO_JUDGE_BY = 1 << 20 };

static bool read_rows(struct loading *loading, struct screening *screening, struct ray *rays,
                      struct error *error)
{
    const struct reconstruction *request = loading->request;
    const uint64_t rows = request->end_row - request->first_row;
    for (uint64_t done = 0; done < rows;) {
        observer_progress(&request->observer, "reading", (double)done / (double)rows);
        const uint64_t first_row = request->first_row + done;
        const size_t count = MIN(loading->budget.block_rows, rows - done);
        if (*loading->abandoned || !screening_read(screening, first_row, count, rays, error) ||
            !ray_store_append(loading->store, first_row, rays, count, error))
            return false;
        done += count;
        const double projected_share = (double)screening->fates[FATE_PROJECTED] / (double)done;
        if (done == count &&
            !ray_store_check_room(loading->store, projected_share * (double)(rows - done), error))
            return false;
        if (done >= ROWS_TO_JUDGE_BY && !screening_check_fit(screening, 0.9, error))
            return false;
    }
    observer_progress(&request->observer, "reading", 1);
    return screening_check_fit(screening, 0.5, error);
}

/* Subsets with no events are skipped, so they do not count. */
static uint64_t smallest_subset(const struct ray_store *store)
{
    uint64_t smallest = UINT64_MAX;
    for (int subset = 0; subset < ray_store_subsets(store); subset++)
        if (ray_store_count(store, subset) > 0)
            smallest = MIN(smallest, ray_store_count(store, subset));
    return smallest;
}

bool loading_run(struct loading *loading, struct error *error)
{
    const struct reconstruction *request = loading->request;
    const uint64_t rows = request->end_row - request->first_row;
    const uint64_t least = MAX(request->algorithm.min_subset_events, 1);
    struct ray *rays = memory_allocate(MIN(loading->budget.block_rows, rows), sizeof *rays, error);
    if (!rays)
        return false;

    /* Only reading tells how many rows are usable; if too few are, they are dealt out again. */
    struct screening screening;
    bool done;
    uint64_t subsets = CLAMP(rows / least, 1, (uint64_t)request->algorithm.subsets);
    for (;;) {
        screening = (struct screening){.source = request->events,
                                       .scanner = request->scanner,
                                       .projector = loading->projector};
        ray_store_free(loading->store);
        loading->store = ray_store_create((int)subsets, loading->budget.store_bytes,
                                          request->scratch_folder, error);
        done = loading->store && read_rows(loading, &screening, rays, error);
        if (!done || subsets == 1 || smallest_subset(loading->store) >= least)
            break;
        subsets = CLAMP(screening.fates[FATE_PROJECTED] / least, 1, subsets - 1);
    }
    free(rays);
    memcpy(loading->fates, screening.fates, sizeof loading->fates);
    return done && screening_conclude(&screening, &request->observer, error);
}
