#include "io/hdf5/table.h"

#include "core/base/maths.h"
#include "core/base/memory.h"
#include "io/hdf5/column.h"
#include "io/hdf5/compound.h"
#include "io/hdf5/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The name by which a table that is one dataset opens itself. */
static const char itself[] = ".";

struct table {
    const char *name;
    hid_t object;
    bool allows_unwritten;
    bool by_pandas;
    struct members members;
    hid_t row_type; /* what a compound table is read as, or 0 */
    bool as_stored;
    struct matrix_layout matrix; /* if the table is one */

    char first_selected[64];
    uint64_t row_count;
    struct column columns[TABLE_MAX_SELECTED];
    int column_count;
};

static bool list_columns(struct table *table, struct error *error)
{
    /* pandas keeps its format="table" one level down. */
    table->by_pandas = H5Aexists(table->object, "pandas_type") > 0;
    if (table->by_pandas && h5_exists(table->object, "table")) {
        const hid_t group = table->object;
        table->object = h5_open_dataset(group, "table", error);
        h5_close(group);
        if (table->object < 0)
            return false;
    }
    if (H5Iget_type(table->object) == H5I_GROUP)
        return members_list(table->object, &table->members, error);

    const hid_t stored = H5Dget_type(table->object);
    bool listed = true;
    if (H5Tget_class(stored) == H5T_COMPOUND) {
        table->row_type = compound_row_type(stored, &table->as_stored);
        listed = table->row_type > 0
                     ? members_list(stored, &table->members, error)
                     : FAIL(error, ERROR_BAD_DATA, "it is damaged; copy or write the file again");
    } else if (!h5_is_number(stored)) {
        listed = FAIL(error, ERROR_BAD_DATA, "it is neither a group of columns nor a table");
    }
    h5_close(stored);
    return listed;
}

struct table *table_open(hid_t file, const char *name, struct error *error)
{
    return table_open_with(file, name, (struct table_options){.advice = ""}, error);
}

struct table *table_open_with(hid_t file, const char *name, struct table_options options,
                              struct error *error)
{
    struct table *table = memory_allocate(1, sizeof *table, error);
    if (!table)
        return NULL;
    table->name = name;
    table->allows_unwritten = options.allows_unwritten;
    watch_begin(file, 0);
    table->object = members_open(file, name, options.advice, error);
    const bool found = table->object >= 0;
    const bool listed = found && list_columns(table, error);
    watch_end();
    if (listed)
        return table;
    if (found)
        error_prefix(error, "%s", name);
    table_close(table);
    return NULL;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    for (int i = 0; i < table->column_count; i++)
        column_close(&table->columns[i]);
    members_free(&table->members);
    h5_close(table->row_type);
    h5_close(table->object);
    free(table);
}

hid_t table_object(const struct table *table)
{
    return table->object;
}

bool table_is_matrix(const struct table *table)
{
    return H5Iget_type(table->object) == H5I_DATASET && !table->row_type;
}

int table_fit_matrix(struct table *table, int min_columns, int max_columns, struct error *error)
{
    if (matrix_find_layout(table->object, min_columns, max_columns, &table->matrix, error))
        return table->matrix.column_count;
    error_prefix(error, "%s", table->name);
    return -1;
}

/* What holds a column: a member, or `itself`; NULL if nothing does. `place` is -1 for a vector. */
static const char *find_holder(const struct table *table, const char *column, int *place)
{
    *place = -1;
    const char *member = members_find(&table->members, column, strlen(column));
    const char *bracket = strrchr(column, '[');
    if (member || !bracket || table->row_type)
        return member;
    char *end = NULL;
    const long number = strtol(bracket + 1, &end, 10);
    if (end == bracket + 1 || strcmp(end, "]") != 0 || number < 0 || number >= MATRIX_MAX_COLUMNS)
        return NULL;
    *place = (int)number;
    if (bracket == column)
        return *place < table->matrix.column_count ? itself : NULL;
    return members_find(&table->members, column, bracket - column);
}

bool table_has(const struct table *table, const char *column)
{
    return find_holder(table, column, &(int){0});
}

struct column_place table_locate(const struct table *table, const char *column)
{
    int place;
    const char *holder = find_holder(table, column, &place);
    if (holder == itself)
        return (struct column_place){NULL, place, table->matrix.column_count};
    for (int i = 0; table->row_type && i < table->members.count; i++)
        if (table->members.names[i] == holder)
            return (struct column_place){NULL, i, table->members.count};
    return (struct column_place){.dataset = holder};
}

void table_list_unused(const struct table *table, struct members *unused)
{
    for (int i = 0; i < table->members.count; i++) {
        bool is_used = false;
        for (int k = 0; k < table->column_count; k++)
            is_used = is_used || table->columns[k].holder == table->members.names[i];
        if (!is_used)
            members_add(unused, table->members.names[i]);
    }
}

static bool refuse_missing(const struct table *table, const char *column, struct error *error)
{
    const struct word_list present = members_text(&table->members);
    if (table->by_pandas && strstr(present.text, "block"))
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds a pandas DataFrame in blocks; write it with "
                    "to_hdf(..., format=\"table\", data_columns=True)",
                    table->name);
    return FAIL(error, ERROR_BAD_DATA, "%s has no column %s; it has %s", table->name, column,
                present.text);
}

static bool borrow_rows(struct table *table, struct column *column)
{
    for (int i = 0; i < table->column_count && !column->borrowed; i++)
        if (table->columns[i].dataset == column->dataset) {
            column->rows = table->columns[i].rows;
            column->borrowed = table->columns[i].is_lent = true;
        }
    return column->borrowed;
}

static bool bind_member(struct table *table, const char *name, struct column *column,
                        struct error *error)
{
    const int index = H5Tget_member_index(table->row_type, name);
    const hid_t type = H5Tget_member_type(table->row_type, index);
    const bool numeric = index >= 0 && numbers_recognize(type, &column->format);
    h5_close(type);
    if (!numeric)
        return FAIL(error, ERROR_BAD_DATA, "it does not hold numbers");
    column->dataset = itself;
    column->offset = H5Tget_member_offset(table->row_type, index);
    if (!borrow_rows(table, column))
        column->rows = rows_open(table->object, table->row_type, table->as_stored, NULL, error);
    return column->rows;
}

static bool bind_numbers(struct table *table, hid_t dataset, hid_t stored, int place,
                         struct column *column, struct error *error)
{
    struct rows_part part = {table->matrix, place};
    if (place >= 0 && column->dataset != itself &&
        !matrix_find_layout(dataset, MAX(place + 1, 2), MATRIX_MAX_COLUMNS, &part.layout, error))
        return false;
    const bool as_stored = numbers_recognize(stored, &column->format);
    if (!as_stored)
        numbers_recognize(H5T_NATIVE_DOUBLE, &column->format);
    const bool side_by_side = place >= 0 && part.layout.row_axis == 0;
    column->offset = side_by_side ? place * column->format.size : 0;
    if (!side_by_side || !borrow_rows(table, column))
        column->rows = rows_open(dataset, as_stored ? stored : H5T_NATIVE_DOUBLE, as_stored,
                                 place >= 0 ? &part : NULL, error);
    return column->rows;
}

static bool bind_dataset(struct table *table, const char *name, int place, struct column *column,
                         struct error *error)
{
    column->dataset = name;
    const hid_t dataset = h5_open_dataset(table->object, name, error);
    if (dataset < 0)
        return false;
    const hid_t stored = H5Dget_type(dataset);
    const bool bound = h5_is_number(stored)
                           ? bind_numbers(table, dataset, stored, place, column, error)
                           : FAIL(error, ERROR_BAD_DATA, "it does not hold numbers");
    h5_close(stored);
    h5_close(dataset);
    return bound;
}

static bool check_rows(struct table *table, const char *name, const struct rows *rows,
                       struct error *error)
{
    const uint64_t count = rows_count(rows);
    if (rows_unwritten(rows) > 0 && !table->allows_unwritten)
        return FAIL(error, ERROR_BAD_DATA,
                    "%" PRIu64 " of its rows were never written; write all of them, zeros too",
                    rows_unwritten(rows));
    if (table->column_count == 0) {
        snprintf(table->first_selected, sizeof table->first_selected, "%s", name);
        table->row_count = count;
    }
    return count == table->row_count ||
           FAIL(error, ERROR_BAD_DATA,
                "it has %" PRIu64 " rows, but %s has %" PRIu64 "; columns must be equally long",
                count, table->first_selected, table->row_count);
}

int table_select(struct table *table, const char *column, enum column_use use, struct error *error)
{
    int place;
    const char *holder = find_holder(table, column, &place);
    if (!holder) {
        refuse_missing(table, column, error);
        return -1;
    }
    struct column selected = {.holder = holder,
                              .wanted = use == COLUMN_FLOAT ? NUMBER_F32 : NUMBER_F64};
    watch_begin(table->object, 0);
    const bool bound = table->row_type ? bind_member(table, holder, &selected, error)
                                       : bind_dataset(table, holder, place, &selected, error);
    watch_end();
    if (!bound || !check_rows(table, column, selected.rows, error)) {
        error_prefix(error, "%s, column %s", table->name, column);
        column_close(&selected);
        return -1;
    }
    table->columns[table->column_count] = selected;
    return table->column_count++;
}

void table_rescale(struct table *table, int index, double scale, double shift)
{
    table->columns[index].format.scale = scale == 1 && shift == 0 ? 0 : scale;
    table->columns[index].format.shift = shift;
}

uint64_t table_row_count(const struct table *table)
{
    return table->row_count;
}

uint64_t table_unwritten_rows(const struct table *table, int index)
{
    return rows_unwritten(table->columns[index].rows);
}

struct extents *table_extents(const struct table *table, int index)
{
    return index >= 0 ? rows_extents(table->columns[index].rows) : NULL;
}

/* A plain column that has a target goes straight there. */
static bool read_rows(struct table *table, struct rows_range range, unsigned wanted,
                      void *const *targets, struct error *error)
{
    h5_start();
    struct rows_order orders[TABLE_MAX_SELECTED];
    int order_count = 0;
    for (int i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        bool needed = wanted >> i & 1;
        for (int k = 0; k < order_count; k++)
            needed = needed && orders[k].rows != column->rows;
        if (needed)
            orders[order_count++] = (struct rows_order){
                column->rows, targets && column_is_plain(column) ? targets[i] : NULL};
    }
    return rows_read(orders, order_count, range, error);
}

bool table_read(struct table *table, uint64_t first_row, size_t count, unsigned wanted,
                struct error *error)
{
    if (count == 0)
        return true;
    if (!read_rows(table, (struct rows_range){first_row, count}, wanted, NULL, error))
        return false;
    for (int i = 0; i < table->column_count; i++) {
        table->columns[i].values = NULL;
        if (wanted >> i & 1 && !column_convert(&table->columns[i], first_row, count, error))
            return false;
    }
    return true;
}

const void *table_values(const struct table *table, int index)
{
    return index >= 0 ? table->columns[index].values : NULL;
}

bool table_copy(struct table *table, uint64_t first_row, size_t count,
                void *const targets[TABLE_MAX_SELECTED], struct error *error)
{
    unsigned wanted = 0;
    for (int i = 0; i < table->column_count; i++)
        wanted |= targets[i] ? 1U << i : 0;
    if (!read_rows(table, (struct rows_range){first_row, count}, wanted, targets, error))
        return false;
    for (int i = 0; i < table->column_count; i++)
        if (targets[i] && !column_is_plain(&table->columns[i]))
            column_convert_into(&table->columns[i], first_row, count, targets[i]);
    return true;
}

bool table_copy_directly(const struct table *table, uint64_t first_row, size_t count,
                         void *const targets[TABLE_MAX_SELECTED])
{
    for (int i = 0; i < table->column_count; i++)
        if (targets[i] &&
            !(column_is_plain(&table->columns[i]) &&
              extents_read_rows(table_extents(table, i),
                                (struct share){first_row, first_row + count}, targets[i])))
            return false;
    return true;
}

struct number_format table_copy_format(const struct table *table, int index)
{
    const struct column *column = &table->columns[index];
    return column_is_plain(column) ? column->format : float_format(column->wanted);
}
