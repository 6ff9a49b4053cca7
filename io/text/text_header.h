/* Which field of a row holds which column, and in what unit, from a row of names. */
#ifndef PETREL_IO_TEXT_TEXT_HEADER_H
#define PETREL_IO_TEXT_TEXT_HEADER_H

#include "core/base/error.h"
#include "io/support/words.h"
#include "io/text/text_fields.h"

enum { TEXT_MAX_COLUMNS = 48 };

/* A column that the caller wants. Names match in any letter case, with or without blanks,
 * underscores and hyphens, and may carry a unit: time (ms), time [ms], time/ms, time_ms. */
struct text_column {
    const char *names; /* in lower case, between blanks: its own, then others that it goes by */
    const char *unit;  /* of the values returned, and of a name without one: mm, s, ps, deg, rad...;
                          NULL for a plain number */
    bool required;
};

struct text_header {
    int field_count;
    bool open_ended; /* the last name is "...": any further fields are ignored */
    int found_count;
    int field[TEXT_MAX_COLUMNS]; /* for each wanted column, or -1 */
    double scale[TEXT_MAX_COLUMNS];
    bool states_unit[TEXT_MAX_COLUMNS];
    char spelling[TEXT_MAX_COLUMNS][24]; /* the name as the file has it */
    struct word_list ignored;
};

/* How many names are those of wanted columns, and how many of these state a unit that fits. */
struct name_tally {
    int known, with_unit;
};

/* `columns` ends with {0}. */
struct name_tally text_header_tally_names(const struct text_column *columns,
                                          const struct fields *names);

/* Fails for a column that is named twice or has an unknown unit. A name like skip*12 stands
 * for that many ignored fields. */
bool text_header_read(const struct text_column *columns, const struct fields *names,
                      struct text_header *header, struct error *error);

/* Of the cells in a row that stand under columns with a unit. */
struct unit_tally {
    int known, unknown;
};

struct unit_tally text_header_tally_units(const struct text_column *columns,
                                          const struct fields *row,
                                          const struct text_header *header);

/* Takes the units from a row below the names. Fails, having taken the others, for a word that is no
 * unit of its column. */
bool text_header_read_units(const struct text_column *columns, const struct fields *row,
                            struct text_header *header, struct error *error);

/* For columns that the user has named: fails if a row of the file's own names or units gives one of
 * them another unit than is assumed. */
bool text_header_check_assumed_units(const struct text_column *columns, const struct fields *row,
                                     const struct text_header *header, struct error *error);

/* The column's own name, for FIELD_TEXT. */
struct field text_column_name(const struct text_column *column);

#endif
