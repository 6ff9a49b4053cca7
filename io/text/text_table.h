/* A table of numbers in delimited text, as spreadsheets and people save it, read row by row.
 *
 *     static const struct text_column columns[] = {{"time t", "s", true}, {"x", "mm"}, {0}};
 *     struct text_table *table =
 *         text_table_open(path, &(struct text_layout){.columns = columns}, error);
 *     const double *row = NULL;
 *     bool ok = table;
 *     while (ok && (ok = text_table_next(table, &row, error)) && row)
 *         use(row[0], row[1]);
 *     text_table_close(table);
 *
 * Faults in the file are ERROR_BAD_DATA, with the file, the line and the field.
 */
#ifndef PETREL_IO_TEXT_TEXT_TABLE_H
#define PETREL_IO_TEXT_TEXT_TABLE_H

#include "core/base/observer.h"
#include "io/text/text_difference.h"
#include "io/text/text_header.h"

#include <stdint.h>

enum { TEXT_MAX_TITLE_LINES = 10000 };

/* All but `columns` are optional. */
struct text_layout {
    const struct text_column *columns; /* at most TEXT_MAX_COLUMNS, then {0} */
    const char *names;                 /* of the file's columns, in place of its header */
    const char *const *usual_names;    /* for a file without a header: the first of these lists that
                                          is as long as its rows; ends with NULL */
    const char *remedy;                /* ends the message about missing names */
    bool is_narrow;                    /* the table may have only one column */
    bool skips_bad_rows;
    uint64_t columns_with_gaps;      /* a bit for each in which an empty cell or n/a gives NaN */
    const struct observer *observer; /* warned of units that are in doubt */
    void (*see_title)(void *context, const char *line); /* gets each line above the numbers */
    void *context;
};

struct text_table;

/* Reads up to the first row; a file without one is an error. `path` and what `layout` points to
 * must outlive the table. */
struct text_table *text_table_open(const char *path, const struct text_layout *layout,
                                   struct error *error);

const struct text_header *text_table_header(const struct text_table *table);

/* `column` is an index into the layout's columns. */
bool text_table_has(const struct text_table *table, int column);

/* Of a column that the table has: its name as the file has it, and whether a unit is given. */
const char *text_table_spelling(const struct text_table *table, int column);
bool text_table_states_unit(const struct text_table *table, int column);

/* The names of the file's other columns, as "a, b". */
const char *text_table_ignored(const struct text_table *table);

/* `row` gets a value for each of the layout's columns, in that column's unit, or NULL after the
 * last row. A column that the file lacks gives 0. Values may be NaN or infinite. */
bool text_table_next(struct text_table *table, const double **row, struct error *error);

/* A cell of the latest row by its place in the file, from 0; empty beyond the last. */
struct field text_table_cell(const struct text_table *table, int index);

/* One column of the latest row minus another of the same unit, subtracted digit by digit. */
struct text_difference text_table_subtract(const struct text_table *table, int column, int other);

/* Puts the file and the latest row's line before the message, and returns false. */
bool text_table_blame(const struct text_table *table, struct error *error);

/* From 0 to 1; 0 for a pipe. */
double text_table_fraction_read(const struct text_table *table);

/* How many bad rows were skipped, and what was wrong with the first. */
uint64_t text_table_skipped(const struct text_table *table, const char **first_fault);

/* Takes NULL too. */
void text_table_close(struct text_table *table);

#endif
