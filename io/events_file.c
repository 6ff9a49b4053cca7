#include "io/events_file.h"

#include "core/memory.h"
#include "io/hdf5/table.h"

#include <math.h>
#include <stdlib.h>

static const char *const point_names[2][3] = {{"x1", "y1", "z1"}, {"x2", "y2", "z2"}};
static const char *const crystal_names[2] = {"crystal1", "crystal2"};

/* Columns are indexes into the table's selection, or -1. */
struct events_file {
    const char *path;
    hid_t file;
    struct table *table;
    int point[2][3];
    int crystal[2];
    int tof, delayed, time, randoms, scatter;
};

static unsigned bit_if(unsigned wanted, int index)
{
    return wanted && index >= 0 ? 1U << index : 0;
}

static bool read_events(void *context, uint64_t first_row, size_t count, unsigned groups,
                        struct event_columns *columns, struct error *error)
{
    const struct events_file *events = context;
    const unsigned line =
        ~(bit_if(1, events->time) | bit_if(1, events->randoms) | bit_if(1, events->scatter));
    const unsigned wanted = (groups & COLUMNS_LINE ? line : 0) |
                            bit_if(groups & COLUMNS_TIME, events->time) |
                            bit_if(groups & COLUMNS_RANDOMS, events->randoms) |
                            bit_if(groups & COLUMNS_SCATTER, events->scatter);
    if (!table_read(events->table, first_row, count, wanted, error)) {
        error_prefix(error, "%s", events->path);
        return false;
    }
    for (int end = 0; end < 2; end++) {
        for (int axis = 0; axis < 3; axis++)
            columns->point_mm[end][axis] = table_values(events->table, events->point[end][axis]);
        columns->crystal[end] = table_values(events->table, events->crystal[end]);
    }
    columns->tof_ps = table_values(events->table, events->tof);
    columns->delayed = table_values(events->table, events->delayed);
    columns->time_s = table_values(events->table, events->time);
    columns->randoms_per_s = table_values(events->table, events->randoms);
    columns->scatter_per_s = table_values(events->table, events->scatter);
    return true;
}

/* Points win when a file has both. */
static bool holds_crystals(const struct table *table)
{
    bool all_points = true;
    for (int end = 0; end < 2; end++)
        for (int axis = 0; axis < 3; axis++)
            all_points = all_points && table_has(table, point_names[end][axis]);
    return !all_points &&
           (table_has(table, crystal_names[0]) || table_has(table, crystal_names[1]));
}

static bool select_if(bool wanted, struct table *table, const char *name, enum column_use use,
                      int *index, struct error *error)
{
    *index = wanted ? table_select(table, name, use, error) : -1;
    return !wanted || *index >= 0;
}

static bool select_optional(struct table *table, const char *name, enum column_use use, int *index,
                            struct error *error)
{
    return select_if(table_has(table, name), table, name, use, index, error);
}

static bool select_columns(struct events_file *events, struct error *error)
{
    struct table *table = events->table;
    const bool crystals = holds_crystals(table);
    for (int end = 0; end < 2; end++) {
        for (int axis = 0; axis < 3; axis++)
            if (!select_if(!crystals, table, point_names[end][axis], COLUMN_FLOAT,
                           &events->point[end][axis], error))
                return false;
        if (!select_if(crystals, table, crystal_names[end], COLUMN_DOUBLE, &events->crystal[end],
                       error))
            return false;
    }
    return select_optional(table, "tof", COLUMN_FLOAT, &events->tof, error) &&
           select_optional(table, "delayed", COLUMN_FLOAT, &events->delayed, error) &&
           select_optional(table, "time", COLUMN_DOUBLE, &events->time, error) &&
           select_optional(table, "randoms", COLUMN_FLOAT, &events->randoms, error) &&
           select_optional(table, "scatter", COLUMN_FLOAT, &events->scatter, error);
}

static bool read_clock(hid_t file, struct event_source *source, struct error *error)
{
    h5_get_numbers(file, "/events", "start_s", 1, &source->start_s);
    h5_get_numbers(file, "/events", "duration_s", 1, &source->duration_s);
    return (isfinite(source->start_s) && isfinite(source->duration_s) && source->duration_s >= 0) ||
           FAIL(error, ERROR_BAD_DATA,
                "/events has start_s = %g and duration_s = %g; both must be finite, and the "
                "duration not negative",
                source->start_s, source->duration_s);
}

bool events_file_open(const char *path, struct event_source *source, struct error *error)
{
    struct events_file *events = memory_allocate(1, sizeof *events, error);
    *source = (struct event_source){.name = path, .read = read_events, .context = events};
    if (!events)
        return false;
    events->path = path;
    events->file = h5_open(path, error);
    if (events->file < 0)
        return false;
    events->table = table_open(events->file, "/events", error);
    if (!events->table || !select_columns(events, error) ||
        !read_clock(events->file, source, error)) {
        error_prefix(error, "%s", path);
        return false;
    }
    source->row_count = table_row_count(events->table);
    source->has_crystals = events->crystal[0] >= 0;
    source->has_tof = events->tof >= 0;
    source->has_delayed = events->delayed >= 0;
    source->groups = COLUMNS_LINE | (events->time >= 0 ? COLUMNS_TIME : 0) |
                     (events->randoms >= 0 ? COLUMNS_RANDOMS : 0) |
                     (events->scatter >= 0 ? COLUMNS_SCATTER : 0);
    return true;
}

void events_file_close(struct event_source *source)
{
    struct events_file *events = source->context;
    if (events) {
        table_close(events->table);
        h5_close(events->file);
    }
    free(events);
    source->context = NULL;
}
