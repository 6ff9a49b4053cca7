#include "io/report/findings_text.h"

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
