#include "io/corrections/live_file.h"

#include "io/hdf5/table.h"
#include "io/text/text_table.h"

#include <stdlib.h>

#define STORED_TABLE "/live_fractions"

enum { TIME, BLOCK, LIVE, COLUMN_COUNT };
enum { BLOCK_ROWS = 1 << 16 };
static const double LATEST_S = 1e8;

static const struct text_column columns[] = {
    [TIME] = {"time t start starttime", "s"},
    [BLOCK] = {"block head module"},
    [LIVE] = {"live livefraction alivefraction", NULL, true},
    {0},
};

static bool check_row(const double *row, int block_count, struct error *error)
{
    if (!(fabs(row[TIME]) <= LATEST_S))
        return FAIL(error, ERROR_BAD_DATA,
                    "time is %g, but must be within %g s of the start of the scan", row[TIME],
                    LATEST_S);
    if (!(row[BLOCK] >= 0 && row[BLOCK] < block_count && row[BLOCK] == floor(row[BLOCK])))
        return FAIL(error, ERROR_BAD_DATA,
                    "block is %g, but the scanner's blocks are numbered 0 to %d", row[BLOCK],
                    block_count - 1);
    return (row[LIVE] >= 0 && row[LIVE] <= 1) ||
           FAIL(error, ERROR_BAD_DATA,
                "live is %g, but must be a fraction from 0 to 1, and no percentage or correction "
                "factor",
                row[LIVE]);
}

static bool add_step(struct live_table *live, const double *row, struct error *error)
{
    const size_t count = live->count;
    const bool full = (count & (count - 1)) == 0;
    struct live_step *steps =
        full ? reallocarray(live->steps, 2 * count + 1, sizeof *steps) : live->steps;
    if (!steps)
        return FAIL(error, ERROR_NO_MEMORY, "out of memory");
    live->steps = steps;
    steps[live->count++] =
        (struct live_step){rounded_time_s(row[TIME]), (float)row[LIVE], (int)row[BLOCK]};
    return true;
}

static int compare_steps(const void *first, const void *second)
{
    const struct live_step *a = first;
    const struct live_step *b = second;
    return a->block != b->block ? a->block - b->block
                                : (a->time_s > b->time_s) - (a->time_s < b->time_s);
}

static bool sort_steps(const char *path, struct live_table *live, struct error *error)
{
    if (live->count > 1)
        qsort(live->steps, live->count, sizeof *live->steps, compare_steps);
    int blocks_met = 0;
    for (size_t i = 0; i < live->count && live->steps[i].block <= blocks_met; i++) {
        const struct live_step *step = &live->steps[i];
        if (i > 0 && compare_steps(step - 1, step) == 0)
            return FAIL(error, ERROR_BAD_DATA,
                        "%s has two rows for block %d at %.9g s; the columns time and block must "
                        "tell the rows apart",
                        path, step->block, step->time_s);
        blocks_met = step->block + 1;
    }
    return blocks_met == live->block_count ||
           FAIL(error, ERROR_BAD_DATA, "%s has no row for block %d of the scanner's 0 to %d", path,
                blocks_met, live->block_count - 1);
}

bool live_file_read(const char *path, int block_count, const struct observer *observer,
                    struct live_table *live, struct error *error)
{
    const struct text_layout layout = {
        .columns = columns,
        .remedy = "start the table with the row: time, block, live",
        .is_narrow = true,
        .observer = observer,
    };
    *live = (struct live_table){0};
    struct text_table *table = text_table_open(path, &layout, error);
    if (!table)
        return false;
    live->block_count = text_table_has(table, BLOCK) ? block_count : 1;
    if (*text_table_ignored(table))
        observer_remark(observer, REMARK_NOTE, "%s: ignoring the columns %s", path,
                        text_table_ignored(table));
    const double *row = NULL;
    bool read = true;
    while (read && (read = text_table_next(table, &row, error)) && row)
        read = (check_row(row, block_count, error) || text_table_blame(table, error)) &&
               add_step(live, row, error);
    text_table_close(table);
    return read && sort_steps(path, live, error);
}

bool live_file_is_stored(const char *events)
{
    const hid_t file = h5_open(events, &(struct error){0});
    const bool is_there = file >= 0 && h5_exists(file, STORED_TABLE);
    h5_close(file);
    return is_there;
}

static bool read_stored_rows(struct table *table, struct live_table *live, struct error *error)
{
    static const char *const names[] = {[TIME] = "time", [BLOCK] = "block", [LIVE] = "live"};
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (table_select(table, names[column], COLUMN_DOUBLE, error) < 0)
            return false;
    for (uint64_t first = 0; first < table_row_count(table); first += BLOCK_ROWS) {
        const size_t count = MIN(table_row_count(table) - first, BLOCK_ROWS);
        if (!table_read(table, first, count, ~0U, error))
            return false;
        for (size_t i = 0; i < count; i++) {
            double row[COLUMN_COUNT];
            for (int column = 0; column < COLUMN_COUNT; column++)
                row[column] = ((const double *)table_values(table, column))[i];
            if (!check_row(row, live->block_count, error) || !add_step(live, row, error))
                return false;
        }
    }
    return sort_steps("it", live, error);
}

bool live_file_read_stored(const char *events, int block_count, struct live_table *live,
                           struct error *error)
{
    *live = (struct live_table){.block_count = block_count};
    const hid_t file = h5_open(events, error);
    if (file < 0)
        return false;
    struct table *table = table_open(file, STORED_TABLE, error);
    const bool read = table && read_stored_rows(table, live, error);
    if (!read)
        error_prefix(error,
                     "the live fractions in %s (corrections.dead_time = \"none\" ignores them)",
                     events);
    table_close(table);
    h5_close(file);
    return read;
}
