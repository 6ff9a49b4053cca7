#include "io/hdf5/table.h"

#include "core/maths.h"
#include "core/memory.h"
#include "io/hdf5/numbers.h"
#include "io/hdf5/rows.h"
#include "io/support/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_NAMES = 4096 };

struct column {
    const struct rows *rows;
    size_t offset, stride; /* within the rows */
    struct number_format format;
    enum number_kind wanted;
    void *converted;
    size_t capacity;
    const void *values;
};

struct table {
    const char *name;
    hid_t object;
    hid_t row_type; /* what a compound table is read as; 0 for a group */
    char *names[MAX_NAMES];
    int name_count;

    const char *first_selected;
    uint64_t row_count;
    struct rows *sources[TABLE_MAX_SELECTED]; /* one for a compound table, else one per column */
    int source_count;
    struct column columns[TABLE_MAX_SELECTED];
    int column_count;
};

static herr_t add_name(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group;
    (void)link;
    struct table *table = context;
    char *copy = table->name_count < MAX_NAMES ? strdup(name) : NULL;
    if (!copy)
        return -1;
    table->names[table->name_count++] = copy;
    return 0;
}

/* Whether the member's bytes in memory are those in the file, in a form that we can convert. */
static bool is_plain(hid_t type)
{
    struct number_format format;
    return numbers_recognize(type, &format) ||
           (H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0);
}

/* If a member is not plain, the library is asked for the numeric members as doubles. */
static bool open_compound(struct table *table, hid_t stored, struct error *error)
{
    const int count = H5Tget_nmembers(stored);
    const hid_t doubles = H5Tcreate(H5T_COMPOUND, MAX(count, 1) * sizeof(double));
    bool plain = true;
    bool intact = true; /* the library does not check this, and would read out of bounds */
    for (int i = 0; i < count; i++) {
        char *name = H5Tget_member_name(stored, i);
        const hid_t member = H5Tget_member_type(stored, i);
        add_name(0, name ? name : "", NULL, table);
        plain = plain && is_plain(member);
        intact =
            intact && H5Tget_member_offset(stored, i) + H5Tget_size(member) <= H5Tget_size(stored);
        if (h5_is_number(member))
            H5Tinsert(doubles, name, i * sizeof(double), H5T_NATIVE_DOUBLE);
        h5_close(member);
        H5free_memory(name);
    }
    table->row_type = H5Tcopy(plain ? stored : doubles);
    h5_close(doubles);
    if (!intact)
        return FAIL(error, ERROR_BAD_DATA, "it is damaged; copy or write the file again");
    table->sources[table->source_count++] = rows_open(table->object, table->row_type, plain, error);
    return table->sources[0];
}

static bool list_columns(struct table *table, struct error *error)
{
    if (H5Iget_type(table->object) == H5I_GROUP)
        return H5Literate(table->object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_name, table) >= 0 ||
               FAIL(error, ERROR_BAD_DATA, "it is damaged, or has over %d members", MAX_NAMES);
    const hid_t stored = H5Dget_type(table->object);
    const bool listed = H5Tget_class(stored) == H5T_COMPOUND
                            ? open_compound(table, stored, error)
                            : FAIL(error, ERROR_BAD_DATA,
                                   "it must be a group of named columns, or a compound table");
    h5_close(stored);
    return listed;
}

struct table *table_open(hid_t file, const char *name, struct error *error)
{
    struct table *table = memory_allocate(1, sizeof *table, error);
    if (!table)
        return NULL;
    table->name = name;
    table->object = H5Oopen(file, name, H5P_DEFAULT);
    if (table->object < 0)
        error_set(error, ERROR_BAD_DATA, "%s is %s", name,
                  H5Lexists(file, name, H5P_DEFAULT) == 0 ? "missing" : "damaged");
    else if (!list_columns(table, error))
        error_prefix(error, "%s", name);
    else
        return table;
    table_close(table);
    return NULL;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    for (int i = 0; i < table->column_count; i++)
        free(table->columns[i].converted);
    for (int i = 0; i < table->source_count; i++)
        rows_close(table->sources[i]);
    for (int i = 0; i < table->name_count; i++)
        free(table->names[i]);
    h5_close(table->row_type);
    h5_close(table->object);
    free(table);
}

/* The name as the file spells it, or NULL. An exact match wins. */
static const char *find_name(const struct table *table, const char *column)
{
    const char *found = NULL;
    for (int i = 0; i < table->name_count; i++)
        if (strcasecmp(table->names[i], column) == 0 &&
            (!found || strcmp(table->names[i], column) == 0))
            found = table->names[i];
    return found;
}

bool table_has(const struct table *table, const char *column)
{
    return find_name(table, column);
}

static bool refuse_missing(const struct table *table, const char *column, struct error *error)
{
    struct word_list present = {""};
    for (int i = 0; i < table->name_count; i++)
        word_list_add(&present, table->names[i]);
    return FAIL(error, ERROR_BAD_DATA, "%s has no column %s; it has %s", table->name, column,
                table->name_count > 0 ? present.text : "none");
}

static bool bind_member(const struct table *table, const char *name, struct column *column,
                        struct error *error)
{
    const int index = H5Tget_member_index(table->row_type, name);
    const hid_t type = H5Tget_member_type(table->row_type, index);
    const bool numeric = index >= 0 && numbers_recognize(type, &column->format);
    h5_close(type);
    if (!numeric)
        return FAIL(error, ERROR_BAD_DATA, "it does not hold numbers");
    column->rows = table->sources[0];
    column->offset = H5Tget_member_offset(table->row_type, index);
    column->stride = H5Tget_size(table->row_type);
    return true;
}

static struct rows *open_column(const struct table *table, const char *name, struct column *column,
                                struct error *error)
{
    const hid_t dataset = H5Dopen2(table->object, name, H5P_DEFAULT);
    const hid_t stored = H5Dget_type(dataset);
    struct rows *rows = NULL;
    if (dataset < 0) {
        error_set(error, ERROR_BAD_DATA, "it is damaged, or not a dataset");
    } else if (!h5_is_number(stored)) {
        error_set(error, ERROR_BAD_DATA, "it does not hold numbers");
    } else if (numbers_recognize(stored, &column->format)) {
        rows = rows_open(dataset, stored, true, error);
    } else {
        numbers_recognize(H5T_NATIVE_DOUBLE, &column->format);
        rows = rows_open(dataset, H5T_NATIVE_DOUBLE, false, error);
    }
    column->rows = rows;
    column->stride = column->format.size;
    h5_close(stored);
    h5_close(dataset);
    return rows;
}

static bool check_length(struct table *table, const char *name, uint64_t count, struct error *error)
{
    if (!table->first_selected) {
        table->first_selected = name;
        table->row_count = count;
    }
    return count == table->row_count ||
           FAIL(error, ERROR_BAD_DATA,
                "it has %" PRIu64 " rows, but %s has %" PRIu64 "; columns must be equally long",
                count, table->first_selected, table->row_count);
}

int table_select(struct table *table, const char *column, enum column_use use, struct error *error)
{
    const char *name = find_name(table, column);
    if (!name) {
        refuse_missing(table, column, error);
        return -1;
    }
    struct column selected = {.wanted = use == COLUMN_FLOAT ? NUMBER_F32 : NUMBER_F64};
    struct rows *own = table->row_type ? NULL : open_column(table, name, &selected, error);
    const bool bound = table->row_type ? bind_member(table, name, &selected, error) : own != NULL;
    if (!bound || !check_length(table, name, rows_count(selected.rows), error)) {
        error_prefix(error, "%s, column %s", table->name, name);
        rows_close(own);
        return -1;
    }
    if (own)
        table->sources[table->source_count++] = own;
    table->columns[table->column_count] = selected;
    return table->column_count++;
}

uint64_t table_row_count(const struct table *table)
{
    return table->row_count;
}

static bool convert_column(struct column *column, uint64_t first_row, size_t count,
                           struct error *error)
{
    const unsigned char *stored = rows_at(column->rows, first_row) + column->offset;
    const struct number_format *format = &column->format;
    column->values = stored;
    if (format->kind == column->wanted && !format->swapped && column->stride == format->size)
        return true;

    if (count > column->capacity) {
        free(column->converted);
        column->converted = memory_allocate(
            count, column->wanted == NUMBER_F32 ? sizeof(float) : sizeof(double), error);
        column->capacity = column->converted ? count : 0;
        if (!column->converted)
            return false;
    }
    numbers_convert(format, stored, column->stride, count, column->wanted, column->converted);
    column->values = column->converted;
    return true;
}

bool table_read(struct table *table, uint64_t first_row, size_t count, unsigned wanted,
                struct error *error)
{
    if (count == 0)
        return true;
    h5_start();
    struct rows *sources[TABLE_MAX_SELECTED];
    int source_count = 0;
    for (int i = 0; i < table->source_count; i++)
        if (table->row_type || wanted >> i & 1)
            sources[source_count++] = table->sources[i];
    if (!rows_read(sources, source_count, first_row, count, error))
        return false;
    for (int i = 0; i < table->column_count; i++) {
        table->columns[i].values = NULL;
        if (wanted >> i & 1 && !convert_column(&table->columns[i], first_row, count, error))
            return false;
    }
    return true;
}

const void *table_values(const struct table *table, int index)
{
    return index >= 0 ? table->columns[index].values : NULL;
}
