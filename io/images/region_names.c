#include "io/images/region_names.h"

#include "core/base/memory.h"
#include "io/support/words.h"
#include "io/text/text_fields.h"
#include "io/text/text_lines.h"

#include <stdio.h>
#include <stdlib.h>

/* Names hold blanks more often than commas. */
#define SEPARATORS ";\t|, "
#define NUMBER_HEADINGS "index id value number labelindex labelid labelvalue labelnumber"
#define NAME_HEADINGS "name labelname region regionname structure structurename roiname"
#define EITHER_HEADING "label"
/* The table of curves has these columns before the regions'. */
static const char *const RESERVED_NAMES[] = {"frame_start", "frame_end", "gate"};
enum { SUFFIX_ROOM = 12 };

struct columns {
    int label, name;
    int rival; /* one more that may hold the labels, or -1 */
    int count;
    char separator; /* 0 without a header */
};

struct table {
    const struct label_map *map;
    struct region_name *names;
    struct columns columns;
    struct columns proposed; /* by a line that is the header only if the first row fits it */
    int name_count;
    struct error doubt;
};

/* The first from `start` on, or -1. */
static int find_heading(const struct fields *fields, int start, const char *headings)
{
    for (int i = start; i < MIN(fields->count, TEXT_MAX_FIELDS); i++)
        if (words_include(headings, fields->at[i].text, fields->at[i].length))
            return i;
    return -1;
}

/* A comment may be prose, and a line that only has a heading for the names may be a title. */
static void consider_as_header(struct table *table, const char *line, bool is_comment)
{
    for (const char *separator = SEPARATORS; *separator && !table->columns.separator; separator++) {
        struct fields fields;
        fields_split(line, *separator, &fields);
        const int number = find_heading(&fields, 0, NUMBER_HEADINGS);
        const int name = find_heading(&fields, 0, NAME_HEADINGS);
        const int either = find_heading(&fields, 0, EITHER_HEADING);
        struct columns columns = {
            .name = name >= 0 ? name : either, .count = fields.count, .separator = *separator};
        if ((number >= 0) + (name >= 0) + (either >= 0) >= 2) {
            columns.label = number >= 0 ? number : either;
            columns.rival =
                either >= 0 ? either : find_heading(&fields, number + 1, NUMBER_HEADINGS);
            *(is_comment ? &table->proposed : &table->columns) = columns;
            return;
        }
        if (name > 0 && *separator != ' ') {
            columns.rival = name == 2 ? 1 : -1;
            table->proposed = columns;
        }
    }
}

static bool number_at(const struct fields *fields, int column, double *value)
{
    return column >= 0 && column < MIN(fields->count, TEXT_MAX_FIELDS) &&
           field_number(fields->at[column], value);
}

/* Without a header the label comes first, and the name is the first field that is no number. That
 * fits the tables of FreeSurfer and ITK-SNAP, whose other numbers are a color. */
static struct columns guess_columns(const struct fields *fields)
{
    int name = 1;
    while (number_at(fields, name, &(double){0}))
        name++;
    return (struct columns){.label = 0, .name = name, .rival = name == 2 ? 1 : -1};
}

/* Between blanks, a name has the words that the header has no columns for, or else all up to the
 * next number. */
static struct field name_in(const struct fields *fields, struct columns columns, char separator)
{
    const int count = MIN(fields->count, TEXT_MAX_FIELDS);
    if (columns.name >= count)
        return (struct field){"", 0};
    int last = columns.name;
    if (separator == ' ' && columns.count > 0)
        last += MAX(count - columns.count, 0);
    else if (separator == ' ')
        while (last + 1 < count && !number_at(fields, last + 1, &(double){0}))
            last++;
    return field_trim(fields->at[columns.name].text,
                      fields->at[last].text + fields->at[last].length);
}

static bool take_name(struct table *table, double label, struct field field, struct error *error)
{
    const int region = label > 0 && label < MAX_LABEL && label == rint(label)
                           ? label_map_find(table->map, (int)label)
                           : -1;
    if (region < 0)
        return true;
    char *name = table->names[region].text;
    if (*name)
        return FAIL(error, ERROR_BAD_DATA, "the label %.0f has a second name", label);
    if (field.length >= (int)sizeof table->names->text - SUFFIX_ROOM)
        return FAIL(error, ERROR_BAD_DATA, "the name is too long");
    for (int i = 0; i < field.length; i++)
        name[i] = (char)((unsigned char)field.text[i] < ' ' ? ' '
                         : field.text[i] == '"'             ? '\''
                                                            : field.text[i]);
    table->name_count += field.length > 0;
    return true;
}

static bool fits(const struct fields *fields, struct columns columns, char separator)
{
    return columns.separator &&
           (fields->count == columns.count ||
            (separator == columns.separator && separator != ' ')) &&
           number_at(fields, columns.label, &(double){0}) &&
           !number_at(fields, columns.name, &(double){0});
}

/* R starts each row with a name of its own, for which the header has no cell. It shows by its
 * quotes, or by a number where the region's name should be. */
static struct columns pass_row_name(const struct fields *fields, struct columns columns,
                                    const char *line)
{
    if (fields->count != columns.count + 1 || !number_at(fields, columns.label + 1, &(double){0}))
        return columns;
    const bool is_quoted = *line == '"' && fields->at[columns.label + 1].text[-1] != '"';
    if (!is_quoted && !number_at(fields, columns.name, &(double){0})) {
        columns.rival = columns.label + 1;
        return columns;
    }
    columns.label++;
    columns.name++;
    columns.rival += columns.rival >= 0;
    columns.count++;
    return columns;
}

/* A line without a label may be a title, or the header. */
static bool read_line(struct table *table, const char *line, struct error *error)
{
    const bool is_comment = line[strspn(line, " \t")] == '#';
    const char own[] = {table->columns.separator, '\0'};
    for (const char *separator = *own ? own : SEPARATORS; *separator && !is_comment; separator++) {
        struct fields fields;
        fields_split(line, *separator, &fields);
        if (!*own && fits(&fields, table->proposed, *separator)) {
            table->columns = table->proposed;
            table->columns.separator = *separator;
        }
        const struct columns columns = table->columns.separator
                                           ? pass_row_name(&fields, table->columns, line)
                                           : guess_columns(&fields);
        double label;
        double rival;
        if (!number_at(&fields, columns.label, &label))
            continue;
        table->proposed.separator = 0;
        if (number_at(&fields, columns.rival, &rival) && rival != label)
            error_set(&table->doubt, ERROR_BAD_DATA,
                      "columns %d and %d may both be the labels, and column %d is taken; if the "
                      "names are then misplaced, keep only the columns index and name",
                      columns.label + 1, columns.rival + 1, columns.label + 1);
        return take_name(table, label, name_in(&fields, columns, *separator), error);
    }
    if (*own || table->name_count > (is_comment ? 0 : 1))
        return true;
    consider_as_header(table, line + (is_comment ? strspn(line, " \t#") : 0), is_comment);
    if (table->columns.separator) {
        /* A row above the header was a title that starts with a number. */
        memset(table->names, 0, table->map->count * sizeof *table->names);
        table->name_count = 0;
    }
    return true;
}

static bool read_table(struct table *table, const char *path, struct error *error)
{
    struct text_lines *lines = text_lines_open(path, error);
    char *line = NULL;
    bool read = lines;
    while (read && (read = text_lines_next(lines, &line, error)) && line)
        read = read_line(table, line, error) || text_lines_blame(lines, error);
    text_lines_close(lines);
    return read && (table->name_count > 0 ||
                    FAIL(error, ERROR_BAD_DATA,
                         "%s names none of the labels; it needs the columns index and name", path));
}

/* A mistyped row shows as a label without a name. */
static void warn_of_doubts(const struct table *table, const char *path,
                           const struct observer *observer)
{
    if (table->doubt.kind != ERROR_NONE)
        observer_remark(observer, REMARK_WARNING, "%s: %s", path, table->doubt.message);
    int unnamed = 0;
    int first_label = 0;
    for (int region = 0; region < table->map->count; region++)
        if (!*table->names[region].text && unnamed++ == 0)
            first_label = table->map->regions[region].label;
    if (unnamed > 0)
        observer_remark(observer, REMARK_WARNING,
                        "%s has no name for %d of the %d labels, such as %d", path, unnamed,
                        table->map->count, first_label);
}

static bool is_taken(const struct region_name *names, int region)
{
    for (int other = 0; other < region; other++)
        if (strcmp(names[other].text, names[region].text) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(RESERVED_NAMES); i++)
        if (strcmp(RESERVED_NAMES[i], names[region].text) == 0)
            return true;
    return false;
}

static void complete_name(struct region_name *names, int region, int label)
{
    char *name = names[region].text;
    if (!*name)
        snprintf(name, sizeof names->text, "label_%d", label);
    const size_t length = strlen(name);
    if (is_taken(names, region))
        snprintf(name + length, sizeof names->text - length, "_%d", label);
}

struct region_name *region_names_read(const char *path, const struct label_map *map,
                                      const struct observer *observer, struct error *error)
{
    struct table table = {.map = map,
                          .names = memory_allocate(map->count, sizeof *table.names, error)};
    if (!table.names || (*path && !read_table(&table, path, error))) {
        free(table.names);
        return NULL;
    }
    if (*path)
        warn_of_doubts(&table, path, observer);
    for (int region = 0; region < map->count; region++)
        complete_name(table.names, region, map->regions[region].label);
    return table.names;
}
