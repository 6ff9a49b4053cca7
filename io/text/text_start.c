#include "io/text/text_start.h"

#include "core/base/maths.h"
#include "io/support/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define COMMENT_MARKS "#%/"

/* Without any names to go by, fewer numbers than this are taken for a title, such as a date. */
enum { LEAST_UNNAMED_NUMBERS = 5 };

struct search {
    const struct text_layout *layout;
    struct text_start *start;
    struct fields fields;
    char header_separator; /* a comma until the columns are named */
    int header_score;      /* 0 until the columns are named */
    struct error fault;    /* of the best header, which a later line may still replace */
    struct error doubt;    /* about its units or a line below it; too unsure to fail for */
};

struct tally {
    int numbers, words;
};

/* A spreadsheet's failed formulas start like comments, but belong to rows. */
static bool starts_with_failed_formula(const char *text)
{
    if (*text != '#')
        return false;
    const size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return length >= 3 &&
           (text[1 + length] == '!' || text[1 + length] == '?' || strncmp(text, "#N/A", 4) == 0);
}

bool text_is_remark(const char *line)
{
    const char *text = line + strspn(line, " \t\"");
    if (*text && strchr(COMMENT_MARKS, *text))
        return !starts_with_failed_formula(text);
    return text[strspn(text, TEXT_SEPARATORS "\"\x1A")] == '\0';
}

static struct tally tally_fields(const char *line, char separator, struct fields *fields)
{
    struct tally tally = {0};
    fields_split(line, separator, fields);
    for (int i = 0; i < fields->count; i++) {
        double value = 0;
        const bool number = field_number(fields->at[i], &value) != NUMBER_NONE;
        tally.numbers += number;
        tally.words += !number && fields->at[i].length > 0;
    }
    return tally;
}

/* A blank may just as well be part of a name. */
static bool is_parted_by(const char *line, char separator)
{
    return separator != ' ' && strchr(line, separator);
}

/* Splits the line by the separator that gives the most numbers, then the fewest words, and then by
 * the header's. */
static struct tally split_as_numbers(struct search *search, const char *line)
{
    struct tally best = {-1, 0};
    for (const char *separator = TEXT_SEPARATORS; *separator; separator++) {
        const struct tally tally = tally_fields(line, *separator, &search->fields);
        const bool as_header =
            *separator == search->header_separator && is_parted_by(line, *separator);
        if (tally.numbers > best.numbers ||
            (tally.numbers == best.numbers && tally.words < best.words + as_header)) {
            best = tally;
            search->start->separator = *separator;
        }
    }
    return tally_fields(line, search->start->separator, &search->fields);
}

/* Returns the most known names that a separator gives. A whole line can pass for one name, so among
 * equals the units decide, as in "time, ms", and then whether the line has that separator. */
static int split_as_names(struct search *search, const char *line, char *best_separator)
{
    int known = 0;
    int best_merit = 0;
    *best_separator = ',';
    for (const char *separator = ";\t|, "; *separator; separator++) {
        fields_split(line, *separator, &search->fields);
        const struct name_tally tally =
            text_header_tally_names(search->layout->columns, &search->fields);
        const int merit = 2 * tally.with_unit + is_parted_by(line, *separator);
        if (tally.known > known || (tally.known == known && known > 0 && merit > best_merit)) {
            known = tally.known;
            best_merit = merit;
            *best_separator = *separator;
        }
    }
    fields_split(line, *best_separator, &search->fields);
    return known;
}

static bool name_columns(struct search *search, const char *names, struct error *error)
{
    const int known = split_as_names(search, names, &search->header_separator);
    search->header_score = MAX(known, 1);
    return text_header_read(search->layout->columns, &search->fields, &search->start->header,
                            error);
}

/* Only then can a few numbers above any header be a row, and not a title. */
static bool may_be_bare_and_narrow(const struct text_layout *layout)
{
    return layout->is_narrow && layout->usual_names;
}

/* A damaged first row must count as a row, or it would be dropped in silence as a title. */
static bool is_row(struct search *search, const char *line)
{
    const struct tally tally = split_as_numbers(search, line);
    if (search->header_score == 0 && may_be_bare_and_narrow(search->layout))
        return tally.numbers > 0 && tally.words == 0;
    if (search->header_score == 0)
        return tally.numbers >= LEAST_UNNAMED_NUMBERS && tally.numbers > tally.words;
    const struct text_header *header = &search->start->header;
    /* Under a header without any separator, a comma can only mark decimals. */
    if (header->field_count == 1 && search->header_separator != ',' &&
        search->start->separator == ',' && tally.numbers == 2)
        search->start->separator = '\t';
    const char separator = search->start->separator;
    const bool ends_in_gaps = search->layout->is_narrow && tally.words == 0 &&
                              separator == search->header_separator &&
                              is_parted_by(line, separator);
    const bool fits =
        ends_in_gaps || (search->fields.count == header->field_count && separator != ' ');
    return (fits && tally.numbers > 0) || (tally.numbers > 1 && tally.words == 0) ||
           (tally.numbers > tally.words && 2 * tally.numbers > header->found_count);
}

/* Between blanks, cells can be matched with columns only if there is one for each. */
static bool split_under_header(struct search *search, const char *line, char separator)
{
    fields_split(line, separator, &search->fields);
    return separator == ' ' ? search->fields.count == search->start->header.field_count
                            : strchr(line, separator) != NULL;
}

/* Splits the line by the separator that gives the most known units, or else a cell for each column;
 * false if none does. */
static bool split_as_units(struct search *search, const char *line)
{
    const struct text_header *header = &search->start->header;
    int best = 0;
    char best_separator = 0;
    for (const char *separator = TEXT_SEPARATORS; *separator; separator++) {
        if (!split_under_header(search, line, *separator))
            continue;
        const int score =
            2 * text_header_tally_units(search->layout->columns, &search->fields, header).known +
            (search->fields.count == header->field_count);
        if (score > best) {
            best = score;
            best_separator = *separator;
        }
    }
    return best > 0 && split_under_header(search, line, best_separator);
}

static bool holds_only_units(struct search *search, const char *line)
{
    fields_split(line, ' ', &search->fields);
    for (int i = 0; i < search->fields.count; i++)
        if (!units_know(search->fields.at[i].text, search->fields.at[i].length))
            return false;
    return search->fields.count > 0;
}

/* Among mostly known units, an unknown word is a unit too. Elsewhere it may be a description. */
static void consider_as_units(struct search *search, const struct text_lines *lines,
                              const char *cells, bool is_comment)
{
    const struct text_column *columns = search->layout->columns;
    struct text_header *header = &search->start->header;
    struct error fault;
    if (!split_as_units(search, cells)) {
        if (!holds_only_units(search, cells))
            return;
        error_set(
            &search->doubt, ERROR_BAD_DATA,
            "these units are not used, as there is not one for each column; fill the gaps with -");
        text_lines_blame(lines, &search->doubt);
    } else if (!text_header_read_units(columns, &search->fields, header, &fault)) {
        const struct unit_tally tally = text_header_tally_units(columns, &search->fields, header);
        text_lines_blame(lines, &fault);
        if (tally.known >= tally.unknown) {
            search->fault = fault;
        } else if (tally.known > 0 || !is_comment) {
            search->doubt = fault;
            error_append(&search->doubt, ", and is passed over");
        }
    }
}

static void compare_with_given_names(struct search *search, const struct text_lines *lines,
                                     const char *cells)
{
    for (const char *separator = TEXT_SEPARATORS; *separator; separator++)
        if (split_under_header(search, cells, *separator) &&
            search->fields.count >= search->start->header.field_count &&
            !text_header_check_assumed_units(search->layout->columns, &search->fields,
                                             &search->start->header, &search->doubt))
            text_lines_blame(lines, &search->doubt);
}

static bool looks_like_numbers(const char *line)
{
    int digits = 0;
    int letters = 0;
    for (const unsigned char *at = (const unsigned char *)line; *at; at++) {
        digits += isdigit(*at) != 0;
        letters += isalpha(*at) != 0;
    }
    return (digits > 0 && digits >= letters) || starts_with_failed_formula(line);
}

/* With few columns, one slip leaves no number that would tell a row from a title. */
static void consider_as_damaged_row(struct search *search, const struct text_lines *lines,
                                    const char *line)
{
    if (text_is_remark(line) || !looks_like_numbers(line))
        return;
    error_set(&search->doubt, ERROR_BAD_DATA,
              "\"%.60s\" cannot be read as a row of numbers, and is passed over", line);
    text_lines_blame(lines, &search->doubt);
}

/* Of a required column, by its first spelling: the others, as in "Singles", may be titles. */
static bool is_lone_name(struct search *search, const char *line)
{
    char separator = 0;
    split_as_names(search, line, &separator);
    const struct tally cells = tally_fields(line, separator, &search->fields);
    const char *word = line + strspn(line, TEXT_SEPARATORS "\"");
    for (const struct text_column *column = search->layout->columns; column->names; column++) {
        const struct field name = text_column_name(column);
        if (column->required && strncasecmp(word, name.text, name.length) == 0)
            return cells.words + cells.numbers == 1;
    }
    return false;
}

static void consider_as_header(struct search *search, const struct text_lines *lines,
                               const char *line)
{
    const char *names = line + strspn(line, COMMENT_MARKS " ");
    const bool one_is_enough = may_be_bare_and_narrow(search->layout) ||
                               (search->layout->is_narrow && is_lone_name(search, names));
    const int known = split_as_names(search, names, &(char){0});
    const bool is_header = known >= MAX(search->header_score, one_is_enough ? 1 : 2);
    if (is_header)
        snprintf(search->start->header_line, sizeof search->start->header_line, "%s", line);
    if (search->layout->names) {
        compare_with_given_names(search, lines, names);
    } else if (is_header) {
        search->fault.kind = search->doubt.kind = ERROR_NONE;
        if (!name_columns(search, names, &search->fault))
            text_lines_blame(lines, &search->fault);
    } else if (search->header_score > 0) {
        consider_as_units(search, lines, names, text_is_remark(line));
        consider_as_damaged_row(search, lines, line);
    } else if (search->layout->is_narrow) {
        consider_as_damaged_row(search, lines, line);
    }
}

static bool find_first_row(struct search *search, struct text_lines *lines, struct error *error)
{
    for (char *line = NULL; text_lines_next(lines, &line, error);) {
        if (!line || text_lines_number(lines) > TEXT_MAX_TITLE_LINES) {
            error_set(error, ERROR_BAD_DATA, "no row of numbers was found up to %s",
                      line ? "this line, the limit for titles" : "the end of the file");
            if (search->header_score == 0 && search->layout->remedy) {
                error_append(error, ", or no header with two known names; ");
                error_append(error, search->layout->remedy);
            }
            return text_lines_blame(lines, error);
        }
        if (!text_is_remark(line) && is_row(search, line)) {
            search->start->first_row = line;
            return true;
        }
        if (search->layout->see_title)
            search->layout->see_title(search->layout->context, line);
        consider_as_header(search, lines, line);
    }
    return false;
}

static bool name_as_usual(struct search *search, struct error *error)
{
    const int field_count = search->fields.count;
    for (const char *const *names = search->layout->usual_names; names && *names; names++)
        if (name_columns(search, *names, error) && search->start->header.field_count == field_count)
            return true;
    return FAIL(error, ERROR_BAD_DATA, "no header above this row names its %d columns",
                field_count);
}

static bool check_required(const struct search *search, struct error *error)
{
    const struct text_header *header = &search->start->header;
    for (int i = 0; search->layout->columns[i].names; i++)
        if (search->layout->columns[i].required && header->field[i] < 0)
            return FAIL(error, ERROR_BAD_DATA, "no column is named %.*s%s%s",
                        FIELD_TEXT(text_column_name(&search->layout->columns[i])),
                        *header->ignored.text ? "; the unknown names are " : "",
                        header->ignored.text);
    return true;
}

bool text_start_find(struct text_lines *lines, const struct text_layout *layout,
                     struct text_start *start, struct error *error)
{
    struct search search = {.layout = layout, .start = start, .header_separator = ','};
    if (layout->names && !name_columns(&search, layout->names, error)) {
        error->kind = ERROR_USAGE;
        error_prefix(error, "%s", layout->names);
        return false;
    }
    if (!find_first_row(&search, lines, error))
        return false;
    if (search.doubt.kind != ERROR_NONE && layout->observer)
        observer_remark(layout->observer, REMARK_WARNING, "%s", search.doubt.message);
    if (search.fault.kind != ERROR_NONE) {
        *error = search.fault;
        return false;
    }
    if ((search.header_score > 0 || name_as_usual(&search, error)) &&
        check_required(&search, error))
        return true;
    if (layout->remedy) {
        error_append(error, "; ");
        error_append(error, layout->remedy);
    }
    return text_lines_blame(lines, error);
}
