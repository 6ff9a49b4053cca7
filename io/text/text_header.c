#include "io/text/text_header.h"

#include "core/base/maths.h"
#include "io/support/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* What a name means. */
struct meaning {
    int column; /* -1 if it is not wanted */
    struct field unit;
};

static int find_column(const struct text_column *columns, struct field name)
{
    for (int i = 0; columns[i].names; i++)
        if (words_include(columns[i].names, name.text, name.length))
            return i;
    return -1;
}

static struct meaning interpret(const struct text_column *columns, struct field name)
{
    const char *end = name.text + name.length;
    const char *last_gap = NULL;
    for (const char *at = name.text; at < end; at++) {
        if (strchr("([/:", *at) || !isascii((unsigned char)*at)) {
            const int column = find_column(columns, field_trim(name.text, at));
            /* The slash of randoms/s is part of the unit, and that of time/s is not. */
            const bool is_rate = column >= 0 && columns[column].unit &&
                                 units_factor(at, end - at, columns[column].unit) > 0;
            return (struct meaning){column, field_trim(at + (strchr("/:", *at) && !is_rate), end)};
        }
        if (strchr(" _-", *at))
            last_gap = at;
    }
    const int column = find_column(columns, name);
    if (column < 0 && last_gap && units_know(last_gap + 1, end - last_gap - 1))
        return (struct meaning){find_column(columns, field_trim(name.text, last_gap)),
                                field_trim(last_gap + 1, end)};
    return (struct meaning){.column = column};
}

/* Between blanks, a unit in brackets is a field of its own: this joins it to its name. */
static struct field take_name(const struct fields *names, int *index)
{
    struct field name = names->at[(*index)++];
    const struct field *next = &names->at[*index];
    if (*index < names->count && next->length > 0 && strchr("([", *next->text) &&
        isblank((unsigned char)name.text[name.length])) {
        name.length = (int)(next->text + next->length - name.text);
        ++*index;
    }
    return name;
}

struct field text_column_name(const struct text_column *column)
{
    return (struct field){column->names, (int)strcspn(column->names, " ")};
}

/* From `unit` to the column's own; 0 if that cannot be done. */
static double find_scale(const struct text_column *column, struct field unit)
{
    return unit.length > 0 && column->unit ? units_factor(unit.text, unit.length, column->unit) : 1;
}

struct name_tally text_header_tally_names(const struct text_column *columns,
                                          const struct fields *names)
{
    struct name_tally tally = {0};
    for (int index = 0; index < names->count;) {
        const struct meaning meaning = interpret(columns, take_name(names, &index));
        if (meaning.column < 0)
            continue;
        tally.known++;
        tally.with_unit += columns[meaning.column].unit && meaning.unit.length > 0 &&
                           find_scale(&columns[meaning.column], meaning.unit) > 0;
    }
    return tally;
}

static bool has_letter(struct field field)
{
    for (int i = 0; i < field.length; i++)
        if (isalpha((unsigned char)field.text[i]) || !isascii((unsigned char)field.text[i]))
            return true;
    return false;
}

/* How many fields an unwanted name stands for. */
static int ignore(struct field name, struct text_header *header)
{
    const char *star = memchr(name.text, '*', name.length);
    double count = 0;
    if (star && field_number(field_trim(star + 1, name.text + name.length), &count) && count >= 1)
        return (int)MIN(count, TEXT_MAX_FIELDS + 1);
    if ((name.length > 1 || has_letter(name)) && !field_is(name, "skip")) {
        char text[64];
        snprintf(text, sizeof text, "%.*s", FIELD_TEXT(name));
        word_list_add(&header->ignored, text);
    }
    return 1;
}

static bool place(const struct text_column *columns, struct field name, struct text_header *header,
                  struct error *error)
{
    const struct meaning meaning = interpret(columns, name);
    if (meaning.column < 0) {
        header->field_count += ignore(name, header);
        return true;
    }
    const struct text_column *column = &columns[meaning.column];
    if (header->field[meaning.column] >= 0)
        return FAIL(error, ERROR_BAD_DATA, "columns %d and %d are both %.*s",
                    header->field[meaning.column] + 1, header->field_count + 1,
                    FIELD_TEXT(text_column_name(column)));
    header->field[meaning.column] = header->field_count++;
    header->found_count++;
    header->states_unit[meaning.column] = meaning.unit.length > 0;
    snprintf(header->spelling[meaning.column], sizeof *header->spelling, "%.*s", FIELD_TEXT(name));
    header->scale[meaning.column] = find_scale(column, meaning.unit);
    return header->scale[meaning.column] > 0 ||
           FAIL(error, ERROR_BAD_DATA, "the unit of \"%.*s\" cannot be converted to %s",
                FIELD_TEXT(name), column->unit);
}

bool text_header_read(const struct text_column *columns, const struct fields *names,
                      struct text_header *header, struct error *error)
{
    *header = (struct text_header){0};
    for (int i = 0; i < TEXT_MAX_COLUMNS; i++)
        header->field[i] = -1;
    for (int index = 0; index < names->count;) {
        const struct field name = take_name(names, &index);
        if (index == names->count && field_is(name, "..."))
            header->open_ended = true;
        else if (!place(columns, name, header, error))
            return false;
    }
    return header->field_count <= TEXT_MAX_FIELDS ||
           FAIL(error, ERROR_BAD_DATA, "there are more columns than the limit of %d",
                TEXT_MAX_FIELDS);
}

/* Empty if the column has no unit, or if the cell is missing or a mere dash. */
static struct field unit_cell(const struct text_column *columns, int column,
                              const struct fields *row, const struct text_header *header)
{
    const int field = header->field[column];
    return columns[column].unit && field >= 0 && field < row->count && has_letter(row->at[field])
               ? row->at[field]
               : (struct field){"", 0};
}

struct unit_tally text_header_tally_units(const struct text_column *columns,
                                          const struct fields *row,
                                          const struct text_header *header)
{
    struct unit_tally tally = {0};
    for (int i = 0; columns[i].names; i++) {
        const struct field cell = unit_cell(columns, i, row, header);
        if (cell.length > 0)
            ++*(units_know(cell.text, cell.length) ? &tally.known : &tally.unknown);
    }
    return tally;
}

bool text_header_read_units(const struct text_column *columns, const struct fields *row,
                            struct text_header *header, struct error *error)
{
    bool ok = true;
    for (int i = 0; columns[i].names; i++) {
        const struct field cell = unit_cell(columns, i, row, header);
        if (cell.length == 0)
            continue;
        const double scale = find_scale(&columns[i], cell);
        if (scale > 0) {
            header->scale[i] = scale;
            header->states_unit[i] = true;
        } else if (ok) {
            ok = FAIL(error, ERROR_BAD_DATA,
                      "\"%.*s\", below %s, is no unit that can be converted to %s",
                      FIELD_TEXT(cell), header->spelling[i], columns[i].unit);
        }
    }
    return ok;
}

bool text_header_check_assumed_units(const struct text_column *columns, const struct fields *row,
                                     const struct text_header *header, struct error *error)
{
    for (int i = 0; columns[i].names; i++) {
        const struct field cell = unit_cell(columns, i, row, header);
        const struct field unit =
            units_know(cell.text, cell.length) ? cell : interpret(columns, cell).unit;
        const double scale = find_scale(&columns[i], unit);
        if (!header->states_unit[i] && scale > 0 && scale != 1)
            return FAIL(error, ERROR_BAD_DATA,
                        "the file has \"%.*s\" where %s is read in %s; give the unit with its name "
                        "in --columns",
                        FIELD_TEXT(cell), header->spelling[i], columns[i].unit);
    }
    return true;
}
