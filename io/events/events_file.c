#include "io/events/events_file.h"

#include "core/base/memory.h"
#include "io/events/other_attributes.h"
#include "io/events/stated_units.h"
#include "io/hdf5/axes_attribute.h"
#include "io/hdf5/neighbors.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { POINT_FIELDS = FIELD_Z2 + 1, WARNING_SIZE = 512 };

/* As words_include reads them, so without hyphens. */
static const char RATE_UNITS[] =
    "1/s /s s^1 s1 hz cps counts/s persecond 1/s/mm 1/smm 1/s*mm 1/mm/s "
    "hz/mm cps/mm counts/s/mm";

struct events_file {
    const char *path;
    struct events_layout layout;
    struct column_names names;
    hid_t file;
    struct table *table;
    int selected[FIELD_COUNT]; /* indexes into the table's selection, or -1 */
    struct members unused;
    struct word_list unused_attributes;
    char warnings[MOST_SOURCE_WARNINGS][WARNING_SIZE];
    int warning_count;
};

/* The same warning is kept once. */
PRINTF_LIKE(2) static void warn(struct events_file *events, const char *format, ...)
{
    if (events->warning_count == MOST_SOURCE_WARNINGS)
        return;
    char *text = events->warnings[events->warning_count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, WARNING_SIZE, format, arguments);
    va_end(arguments);
    int earlier = 0;
    while (strcmp(events->warnings[earlier], text) != 0)
        earlier++;
    events->warning_count += earlier == events->warning_count;
}

static void keep_warning(void *events, enum remark_level level, const char *text)
{
    (void)level;
    warn(events, "%s", text);
}

static bool is_crystal(enum event_field field)
{
    return field == FIELD_CRYSTAL1 || field == FIELD_CRYSTAL2;
}

static const void *values_of(const struct events_file *events, int field)
{
    return table_values(events->table, events->selected[field]);
}

static bool read_events(void *context, uint64_t first_row, size_t count, unsigned groups,
                        struct event_columns *columns, struct error *error)
{
    const struct events_file *events = context;
    unsigned wanted = 0;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (events->selected[field] >= 0 && groups & field_group(field))
            wanted |= 1U << events->selected[field];
    if (!table_read(events->table, first_row, count, wanted, error)) {
        error_prefix(error, "%s", events->path);
        return false;
    }
    for (int end = 0; end < 2; end++) {
        for (int axis = 0; axis < 3; axis++)
            columns->point_mm[end][axis] = values_of(events, FIELD_X1 + 3 * end + axis);
        columns->crystal[end] = values_of(events, FIELD_CRYSTAL1 + end);
    }
    columns->tof_ps = values_of(events, FIELD_TOF);
    columns->tof_fwhm_ps = values_of(events, FIELD_TOF_FWHM);
    columns->weight = values_of(events, FIELD_WEIGHT);
    columns->delayed = values_of(events, FIELD_DELAYED);
    columns->time_s = values_of(events, FIELD_TIME);
    columns->randoms_per_s = values_of(events, FIELD_RANDOMS);
    columns->scatter_per_s = values_of(events, FIELD_SCATTER);
    return true;
}

static void order_targets(const struct events_file *events, void *const by_field[FIELD_COUNT],
                          void *by_index[TABLE_MAX_SELECTED])
{
    for (int field = 0; field < FIELD_COUNT; field++)
        if (by_field[field])
            by_index[events->selected[field]] = by_field[field];
}

static bool copy_events_directly(const void *context, uint64_t first_row, size_t count,
                                 void *const targets[FIELD_COUNT])
{
    const struct events_file *events = context;
    void *by_index[TABLE_MAX_SELECTED] = {0};
    order_targets(events, targets, by_index);
    return table_copy_directly(events->table, first_row, count, by_index);
}

static bool copy_events(void *context, uint64_t first_row, size_t count,
                        void *const targets[FIELD_COUNT], struct error *error)
{
    const struct events_file *events = context;
    void *by_index[TABLE_MAX_SELECTED] = {0};
    order_targets(events, targets, by_index);
    const bool copied = table_copy(events->table, first_row, count, by_index, error);
    if (!copied)
        error_prefix(error, "%s", events->path);
    return copied;
}

/* Unless the layout lists its columns, a matrix holds the two points, and then perhaps tof. */
static bool name_matrix_columns(struct events_file *events, struct error *error)
{
    const int listed = events->names.matrix_columns;
    if (!table_is_matrix(events->table))
        return listed == 0 || FAIL(error, ERROR_BAD_SETTINGS,
                                   "its columns have names, so write events_layout.columns as in "
                                   "\"x1=posX1 tof=dt\"");
    if (listed > 0)
        return table_fit_matrix(events->table, listed, listed, error) > 0;
    const int count = table_fit_matrix(events->table, POINT_FIELDS, POINT_FIELDS + 1, error);
    if (count < 0)
        error_append(error, "; list any others in events_layout.columns");
    for (int field = 0; field < count; field++)
        if (!events->names.is_given[field])
            snprintf(events->names.names[field], KEY_TEXT_SIZE, "[%d]", field);
    return count > 0;
}

static bool has_field(const struct events_file *events, enum event_field field)
{
    const char *name = events->names.names[field];
    return *name && (events->names.is_given[field] || table_has(events->table, name));
}

/* Points win when a file has both. */
static bool holds_crystals(const struct events_file *events)
{
    bool all_points = true;
    for (int field = 0; field < POINT_FIELDS; field++)
        all_points = all_points && has_field(events, field);
    return !all_points && (has_field(events, FIELD_CRYSTAL1) || has_field(events, FIELD_CRYSTAL2));
}

static bool find_scale(struct events_file *events, enum event_field field, double *scale,
                       struct error *error)
{
    const char *name = events->names.names[field];
    const struct stated_unit unit = stated_unit_of_column(events->table, field, name);
    const bool is_rate = field == FIELD_RANDOMS || field == FIELD_SCATTER;
    if (unit.is_unclear && !events_layout_has_unit(&events->layout, field))
        warn(events,
             "the table's units \"%.100s\" do not tell each column's; where they do not, mm, ps or "
             "s is taken, so give the units in events_layout",
             unit.text);
    if (is_rate && *unit.text && !words_include(RATE_UNITS, unit.text, strlen(unit.text)))
        warn(events, "the column %.100s has the units \"%.60s\", but is read as a rate in 1/s",
             name, unit.text);
    return events_layout_scale(&events->layout, field, unit.is_unclear ? NULL : unit.text, scale,
                               error);
}

static bool select_field(struct events_file *events, enum event_field field, struct error *error)
{
    const char *name = events->names.names[field];
    if (!*name || (table_is_matrix(events->table) && !has_field(events, field)))
        return FAIL(error, ERROR_BAD_SETTINGS, "events_layout.columns leaves out %s",
                    event_field_names[field]);
    const bool wide = is_crystal(field) || field == FIELD_TIME;
    const int index = table_select(events->table, name, wide ? COLUMN_DOUBLE : COLUMN_FLOAT, error);
    if (index < 0)
        return false;
    double scale = 1;
    if (!find_scale(events, field, &scale, error)) {
        error_prefix(error, "column %s", name);
        return false;
    }
    table_rescale(events->table, index, scale,
                  is_crystal(field) ? -events->layout.first_crystal : 0);
    events->selected[field] = index;
    return true;
}

static void name_weights(struct events_file *events)
{
    if (events->names.is_given[FIELD_WEIGHT] || !table_has(events->table, OTHER_WEIGHT_NAME))
        return;
    if (has_field(events, FIELD_WEIGHT))
        warn(events, "the events have both weight and counts, and only weight is used; choose one "
                     "in events_layout.columns, as in \"weight=counts\"");
    else
        snprintf(events->names.names[FIELD_WEIGHT], KEY_TEXT_SIZE, OTHER_WEIGHT_NAME);
}

static bool select_fields(struct events_file *events, struct error *error)
{
    name_weights(events);
    if (!has_field(events, FIELD_TOF))
        *events->names.names[FIELD_TOF_FWHM] = '\0';
    const bool crystals = holds_crystals(events);
    for (int field = 0; field < FIELD_COUNT; field++) {
        const bool wanted = field < POINT_FIELDS ? !crystals
                            : is_crystal(field)  ? crystals
                                                 : has_field(events, field);
        events->selected[field] = -1;
        if (wanted && !select_field(events, field, error))
            return false;
    }
    return true;
}

static bool read_clock(struct events_file *events, struct event_source *source, struct error *error)
{
    if (!stated_seconds(events->table, "start", &source->start_s, error) ||
        !stated_seconds(events->table, "duration", &source->duration_s, error))
        return false;
    struct error unclear;
    if (source->duration_s == 0 &&
        !stated_other_duration(events->table, &source->duration_s, &unclear))
        warn(events, "%.400s; it is not used, so give duration_s", unclear.message);
    return (isfinite(source->start_s) && isfinite(source->duration_s) && source->duration_s >= 0) ||
           FAIL(error, ERROR_BAD_DATA,
                "the events have start_s = %g and duration_s = %g; both must be finite, and the "
                "duration not negative",
                source->start_s, source->duration_s);
}

static void describe_omissions(struct events_file *events, const char *table_path,
                               struct event_source *source)
{
    const struct observer keeper = {.remark = keep_warning, .context = events};
    other_attributes_review(events->file, events->table, source, &events->layout, &keeper,
                            &events->unused_attributes);
    source->other_attributes = events->unused_attributes.text;
    for (int field = 0; field < FIELD_COUNT; field++) {
        const int index = events->selected[field];
        if (index >= 0)
            other_attributes_review_column(events->table, events->names.names[field], &keeper);
        if (index >= 0 && table_unwritten_rows(events->table, index) > source->unwritten_rows) {
            source->unwritten_rows = table_unwritten_rows(events->table, index);
            source->unwritten_column = event_field_names[field];
        }
    }
    table_list_unused(events->table, &events->unused);
    neighbors_list(events->file, table_path, source->row_count, &events->unused);
    source->other_columns = (const char *const *)events->unused.names;
    source->other_column_count = events->unused.count;
    for (int i = 0; i < events->warning_count; i++)
        source->warnings[source->warning_count++] = events->warnings[i];
}

static void describe_source(const struct events_file *events, struct event_source *source)
{
    source->row_count = table_row_count(events->table);
    source->has_crystals = events->selected[FIELD_CRYSTAL1] >= 0;
    source->has_tof = events->selected[FIELD_TOF] >= 0;
    source->has_delayed = events->selected[FIELD_DELAYED] >= 0;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (events->selected[field] >= 0) {
            source->groups |= field_group(field);
            source->formats[field] = table_copy_format(events->table, events->selected[field]);
        }
}

bool events_file_open(const char *path, const struct events_layout *layout,
                      struct event_source *source, struct error *error)
{
    struct events_file *events = memory_allocate(1, sizeof *events, error);
    *source = (struct event_source){.name = path,
                                    .read = read_events,
                                    .copy = copy_events,
                                    .copy_directly = copy_events_directly,
                                    .context = events};
    if (!events)
        return false;
    source->path = events->path = path;
    if (layout)
        events->layout = *layout;
    if (!events_layout_names(events->layout.columns, &events->names, error))
        return false;
    events->file = h5_open(path, error);
    if (events->file < 0)
        return false;
    const char *table_path = *events->layout.path ? events->layout.path : "/events";
    const struct table_options options = {.advice = "; name the table in events_layout.path",
                                          .allows_unwritten = true};
    events->table = table_open_with(events->file, table_path, options, error);
    if (!events->table || !name_matrix_columns(events, error) || !select_fields(events, error) ||
        !read_clock(events, source, error) ||
        !axes_attribute_read(table_object(events->table), ".", &source->axes, error)) {
        error_prefix(error, "%s", path);
        return false;
    }
    describe_source(events, source);
    describe_omissions(events, table_path, source);
    return true;
}

void events_file_pass_to(const struct event_source *source, struct passing_hash *hash)
{
    const struct events_file *events = source->context;
    for (int field = 0; field < FIELD_COUNT; field++)
        extents_pass_to(table_extents(events->table, events->selected[field]), hash);
}

void events_file_expect(const struct event_source *source, unsigned groups, struct share rows)
{
    const struct events_file *events = source->context;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (groups & field_group(field))
            extents_expect(table_extents(events->table, events->selected[field]), rows);
}

void events_file_close(struct event_source *source)
{
    struct events_file *events = source->context;
    if (events) {
        members_free(&events->unused);
        table_close(events->table);
        h5_close(events->file);
    }
    free(events);
    source->context = NULL;
}
