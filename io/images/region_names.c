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
};

struct table {
    const struct label_map *map;
    struct region_name *names;
    char separator[2]; /* empty until a header has told it and the columns */
    struct columns columns;
    bool has_names;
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

static void consider_as_header(struct table *table, const char *line)
{
    for (const char *separator = SEPARATORS; *separator && !*table->separator; separator++) {
        struct fields fields;
        fields_split(line, *separator, &fields);
        const int number = find_heading(&fields, 0, NUMBER_HEADINGS);
        const int name = find_heading(&fields, 0, NAME_HEADINGS);
        const int either = find_heading(&fields, 0, EITHER_HEADING);
        if ((number >= 0) + (name >= 0) + (either >= 0) < 2)
            continue;
        *table->separator = *separator;
        table->columns = (struct columns){
            .label = number >= 0 ? number : either,
            .name = name >= 0 ? name : either,
            .rival = either >= 0 ? either : find_heading(&fields, number + 1, NUMBER_HEADINGS),
            .count = fields.count};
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
    table->has_names |= field.length > 0;
    return true;
}

/* A line without a label may be a title, or the header. */
static bool read_line(struct table *table, const char *line, struct error *error)
{
    const bool has_header = *table->separator;
    for (const char *separator = has_header ? table->separator : SEPARATORS; *separator;
         separator++) {
        struct fields fields;
        fields_split(line, *separator, &fields);
        const struct columns columns = has_header ? table->columns : guess_columns(&fields);
        double label;
        double rival;
        if (!number_at(&fields, columns.label, &label))
            continue;
        if (number_at(&fields, columns.rival, &rival) && rival != label)
            error_set(&table->doubt, ERROR_BAD_DATA,
                      "columns %d and %d may both be the labels, and column %d is taken; if the "
                      "names are then misplaced, keep only the columns index and name",
                      columns.label + 1, columns.rival + 1, columns.label + 1);
        return take_name(table, label, name_in(&fields, columns, *separator), error);
    }
    if (!table->has_names)
        consider_as_header(table, line);
    return true;
}

static bool read_table(struct table *table, const char *path, struct error *error)
{
    struct text_lines *lines = text_lines_open(path, error);
    char *line = NULL;
    bool read = lines;
    while (read && (read = text_lines_next(lines, &line, error)) && line)
        read = line[strspn(line, " \t")] == '#' || read_line(table, line, error) ||
               text_lines_blame(lines, error);
    text_lines_close(lines);
    return read && (table->has_names ||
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
