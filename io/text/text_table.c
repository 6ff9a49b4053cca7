#include "io/text/text_table.h"

#include "core/base/memory.h"
#include "io/text/text_lines.h"
#include "io/text/text_start.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct text_table {
    struct text_layout layout;
    struct text_lines *lines;
    struct text_start start;
    struct fields fields;
    double row[TEXT_MAX_COLUMNS];
    unsigned number_forms; /* met so far */
    struct error doubt;    /* about the first number like 1,234 */
    uint64_t skipped;
    struct error first_fault;
};

struct text_table *text_table_open(const char *path, const struct text_layout *layout,
                                   struct error *error)
{
    struct text_table *table = memory_allocate(1, sizeof *table, error);
    if (!table)
        return NULL;
    table->layout = *layout;
    table->lines = text_lines_open(path, error);
    if (table->lines && text_start_find(table->lines, layout, &table->start, error))
        return table;
    text_table_close(table);
    return NULL;
}

const struct text_header *text_table_header(const struct text_table *table)
{
    return &table->start.header;
}

bool text_table_has(const struct text_table *table, int column)
{
    return table->start.header.field[column] >= 0;
}

const char *text_table_spelling(const struct text_table *table, int column)
{
    return table->start.header.spelling[column];
}

bool text_table_states_unit(const struct text_table *table, int column)
{
    return table->start.header.states_unit[column];
}

const char *text_table_ignored(const struct text_table *table)
{
    return table->start.header.ignored.text;
}

/* Tabs part fields that may be empty or hold blanks, but people also line up columns with them. */
static void split(struct text_table *table, const char *line)
{
    const char separator = table->start.separator;
    const bool white = separator == '\t' || separator == ' ';
    const bool tabs = white && strchr(line, '\t');
    fields_split(line, tabs ? '\t' : separator, &table->fields);
    if (!white || table->fields.count == table->start.header.field_count)
        return;
    fields_split(line, ' ', &table->fields);
    if (tabs && separator == '\t' && table->fields.count != table->start.header.field_count)
        fields_split(line, '\t', &table->fields);
}

static bool check_field_count(const struct text_table *table, struct error *error)
{
    const struct text_header *header = &table->start.header;
    const int count = table->fields.count;
    /* Between blanks, an empty field would shift the rest unseen. */
    const bool too_few = count < header->field_count && table->start.separator == ' ';
    if (!too_few && (count <= header->field_count || header->open_ended))
        return true;
    return FAIL(error, ERROR_BAD_DATA, "the row has %s%d cells, but %d columns are named",
                count > TEXT_MAX_FIELDS ? "over " : "", count - (count > TEXT_MAX_FIELDS),
                header->field_count);
}

struct field text_table_cell(const struct text_table *table, int index)
{
    return index < table->fields.count ? table->fields.at[index] : (struct field){0};
}

static bool is_gap(struct field field)
{
    return field.length == 0 || words_include("n/a na null none", field.text, field.length);
}

static bool read_field(struct text_table *table, int column, struct error *error)
{
    const int index = table->start.header.field[column];
    const struct field field = text_table_cell(table, index);
    if (table->layout.columns_with_gaps >> column & 1 && is_gap(field)) {
        table->row[column] = NAN;
        return true;
    }
    const enum number_form form = field_number(field, &table->row[column]);
    table->row[column] *= table->start.header.scale[column];
    if (form == NUMBER_COMMA_OR_THOUSANDS && table->doubt.kind == ERROR_NONE) {
        error_set(&table->doubt, ERROR_BAD_DATA,
                  "the comma in \"%.*s\" may mark decimals or thousands; save the numbers with "
                  "decimal points and no thousands separator",
                  FIELD_TEXT(field));
        text_table_blame(table, &table->doubt);
    }
    table->number_forms |= form;
    if (form != NUMBER_NONE)
        return true;

    const struct field name = text_column_name(&table->layout.columns[column]);
    if (field.length == 0)
        return FAIL(error, ERROR_BAD_DATA, "column %d (%.*s) is %s", index + 1, FIELD_TEXT(name),
                    index < table->fields.count ? "empty" : "missing; the row may be cut off");
    return FAIL(error, ERROR_BAD_DATA, "column %d (%.*s) is \"%.*s\", which is not a plain number",
                index + 1, FIELD_TEXT(name), FIELD_TEXT(field));
}

static bool read_row(struct text_table *table, struct error *error)
{
    if (!check_field_count(table, error))
        return false;
    for (int column = 0; table->layout.columns[column].names; column++)
        if (text_table_has(table, column) && !read_field(table, column, error))
            return false;
    return true;
}

/* One of the two marks would have to group thousands. */
static bool check_one_decimal_mark(const struct text_table *table, struct error *error)
{
    if (!(table->number_forms & NUMBER_POINT) ||
        !(table->number_forms & (NUMBER_COMMA | NUMBER_COMMA_OR_THOUSANDS)))
        return true;
    error_set(error, ERROR_BAD_DATA,
              "some numbers have a point and others a comma; save them with one decimal mark and "
              "no thousands separator");
    return text_table_blame(table, error);
}

/* Semicolons go with decimal commas; elsewhere some number must have shown what a comma means. */
static bool check_commas_are_decimal(const struct text_table *table, struct error *error)
{
    if (table->doubt.kind == ERROR_NONE || table->number_forms & NUMBER_COMMA ||
        table->start.separator == ';')
        return true;
    *error = table->doubt;
    return false;
}

static bool next_line(struct text_table *table, char **line, struct error *error)
{
    *line = table->start.first_row;
    table->start.first_row = NULL;
    return *line || text_lines_next(table->lines, line, error);
}

bool text_table_next(struct text_table *table, const double **row, struct error *error)
{
    *row = NULL;
    for (char *line = NULL; next_line(table, &line, error);) {
        if (!line)
            return check_commas_are_decimal(table, error);
        if (text_is_remark(line) || strcmp(line, table->start.header_line) == 0)
            continue;
        split(table, line);
        if (table->fields.count == 0)
            continue;
        if (read_row(table, error)) {
            *row = table->row;
            return check_one_decimal_mark(table, error);
        }
        text_table_blame(table, error);
        if (!table->layout.skips_bad_rows)
            return false;
        if (table->skipped++ == 0)
            table->first_fault = *error;
    }
    return false;
}

struct text_difference text_table_subtract(const struct text_table *table, int column, int other)
{
    const struct text_header *header = &table->start.header;
    const double scale = header->scale[column];
    struct text_difference difference;
    if (scale != header->scale[other] ||
        !text_subtract(table->fields.at[header->field[column]],
                       table->fields.at[header->field[other]], &difference))
        return (struct text_difference){.value = table->row[column] - table->row[other]};
    return (struct text_difference){difference.value * scale, difference.step * scale};
}

bool text_table_blame(const struct text_table *table, struct error *error)
{
    return text_lines_blame(table->lines, error);
}

double text_table_fraction_read(const struct text_table *table)
{
    return text_lines_fraction_read(table->lines);
}

uint64_t text_table_skipped(const struct text_table *table, const char **first_fault)
{
    *first_fault = table->first_fault.message;
    return table->skipped;
}

void text_table_close(struct text_table *table)
{
    if (table)
        text_lines_close(table->lines);
    free(table);
}
