#include "io/report/findings_text.h"

#include "io/hdf5/h5_input.h"

#include <jansson.h>
#include <string.h>

struct figure_name findings_figure_name(const struct figure_table *table, int row, int column)
{
    struct figure_name name;
    const char *key = table->columns[column].key;
    if (table->is_list)
        snprintf(name.text, sizeof name.text, "%s[%s = %g].%s", table->key, table->columns[0].key,
                 table->rows[row][0].value, key);
    else if (table->key)
        snprintf(name.text, sizeof name.text, "%s.%s", table->key, key);
    else
        snprintf(name.text, sizeof name.text, "%s", key);
    return name;
}

static struct figure_text cell_text(const struct figure_table *table, int row, int column)
{
    return figure_value_text(&table->rows[row][column], table->columns[column].format);
}

static void write_list(const struct figure_table *table, FILE *stream)
{
    int widths[FINDINGS_MAX_COLUMNS];
    for (int column = 0; column < table->column_count; column++) {
        size_t width = strlen(table->columns[column].label);
        for (int row = 0; row < table->row_count; row++)
            width = MAX(width, strlen(cell_text(table, row, column).text));
        widths[column] = (int)width;
        fprintf(stream, "  %*s", widths[column], table->columns[column].label);
    }
    fputc('\n', stream);
    for (int row = 0; row < table->row_count; row++) {
        for (int column = 0; column < table->column_count; column++)
            fprintf(stream, "  %*s", widths[column], cell_text(table, row, column).text);
        fputc('\n', stream);
    }
}

static void write_group(const struct figure_table *table, FILE *stream)
{
    for (int column = 0; column < table->column_count; column++)
        fprintf(stream, "  %-34s %10s\n", table->columns[column].label,
                cell_text(table, 0, column).text);
}

static void write_misses(const struct figure_table *table, FILE *stream)
{
    for (int row = 0; row < table->row_count; row++)
        for (int column = 0; column < table->column_count; column++) {
            const struct figure *figure = &table->rows[row][column];
            const enum figure_format format = table->columns[column].format;
            /* More digits than the table has, or a near miss would look like a pass. */
            if (figure_misses(figure))
                fprintf(stream, "  %s is %s, and must be %s\n",
                        findings_figure_name(table, row, column).text,
                        figure_value_text(figure, format == FIGURE_FLAG ? format : FIGURE_ANY).text,
                        figure_limit_text(figure, format).text);
        }
}

void findings_write_text(const struct findings *findings, FILE *stream)
{
    fprintf(stream, "%s\n", findings->title);
    for (int i = 0; i < findings->table_count; i++) {
        const struct figure_table *table = &findings->tables[i];
        fprintf(stream, "\n%s\n", table->title);
        (table->is_list ? write_list : write_group)(table, stream);
    }
    for (int i = 0; i < findings->note_count; i++)
        fprintf(stream, "%s%s\n", i == 0 ? "\n" : "", findings->notes[i]);

    const struct verdict verdict = findings_verdict(findings);
    if (verdict.limited > 0)
        fprintf(stream, "\n%s: %d of %d limits met\n", verdict.missed > 0 ? "FAIL" : "PASS",
                verdict.limited - verdict.missed, verdict.limited);
    for (int i = 0; i < findings->table_count; i++)
        write_misses(&findings->tables[i], stream);
}

static json_t *figure_json(double value, enum figure_format format)
{
    if (isnan(value))
        return json_null();
    if (format == FIGURE_FLAG)
        return json_boolean(value != 0);
    return fabs(value) < 1e9 && value == round(value) ? json_integer((json_int_t)value)
                                                      : json_real(value);
}

/* These three return the count of values that found no memory. */
static int add_row(json_t *object, const struct figure_table *table, int row, json_t *misses)
{
    int failures = 0;
    for (int column = 0; column < table->column_count; column++) {
        const struct figure *figure = &table->rows[row][column];
        const struct figure_kind *kind = &table->columns[column];
        failures -=
            json_object_set_new(object, kind->key, figure_json(figure->value, kind->format));
        if (figure_misses(figure))
            failures -= json_array_append_new(
                misses, json_string(findings_figure_name(table, row, column).text));
    }
    return failures;
}

static int add_table(json_t *root, const struct figure_table *table, json_t *misses)
{
    if (!table->key)
        return add_row(root, table, 0, misses);
    json_t *member = table->is_list ? json_array() : json_object();
    int failures = table->is_list ? 0 : add_row(member, table, 0, misses);
    for (int row = 0; table->is_list && row < table->row_count; row++) {
        json_t *object = json_object();
        failures += add_row(object, table, row, misses);
        failures -= json_array_append_new(member, object);
    }
    return failures - json_object_set_new(root, table->key, member);
}

static int add_findings(json_t *root, const struct findings *findings)
{
    json_t *misses = json_array();
    json_t *notes = json_array();
    int failures = 0;
    for (int i = 0; i < findings->table_count; i++)
        failures += add_table(root, &findings->tables[i], misses);
    for (int i = 0; i < findings->note_count; i++)
        failures -= json_array_append_new(notes, json_string(findings->notes[i]));
    failures -= json_object_set_new(root, "notes", notes);

    const struct verdict verdict = findings_verdict(findings);
    if (verdict.limited > 0)
        failures -= json_object_set_new(root, "limits",
                                        json_pack("{s:b, s:i, s:O}", "passed", verdict.missed == 0,
                                                  "checked", verdict.limited, "missed", misses));
    json_decref(misses);
    return failures;
}

bool findings_write_json(const struct findings *findings, FILE *stream, struct error *error)
{
    json_t *root = json_pack("{s:s, s:s, s:i}", "analysis", findings->title, "program",
                             "petrel " PETREL_VERSION, "format_version", FORMAT_VERSION);
    const bool is_whole = add_findings(root, findings) == 0;
    if (is_whole) {
        json_dumpf(root, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
        fputc('\n', stream);
    }
    json_decref(root);
    return is_whole || FAIL(error, ERROR_NO_MEMORY, "out of memory for the JSON");
}
