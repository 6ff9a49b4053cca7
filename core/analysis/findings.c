#include "core/analysis/findings.h"

#include <assert.h>
#include <stdio.h>

static struct figure_table *add_table(struct findings *findings, const char *key, const char *title,
                                      const struct figure_kind *columns)
{
    assert(findings->table_count < FINDINGS_MAX_TABLES);
    struct figure_table *table = &findings->tables[findings->table_count++];
    table->key = key;
    table->title = title;
    table->columns = columns;
    while (columns[table->column_count].key)
        table->column_count++;
    assert(table->column_count <= FINDINGS_MAX_COLUMNS);
    return table;
}

void findings_add_group(struct findings *findings, const char *key, const char *title,
                        const struct figure_kind *columns, const double *values)
{
    figure_table_add_row(add_table(findings, key, title, columns), values);
}

struct figure_table *findings_add_list(struct findings *findings, const char *key,
                                       const char *title, const struct figure_kind *columns)
{
    struct figure_table *table = add_table(findings, key, title, columns);
    table->is_list = true;
    return table;
}

void figure_table_add_row(struct figure_table *table, const double *values)
{
    assert(table->row_count < FINDINGS_MAX_ROWS);
    struct figure *row = table->rows[table->row_count++];
    for (int column = 0; column < table->column_count; column++)
        row[column].value = isfinite(values[column]) ? values[column] : NAN;
}

void findings_mark(struct findings *findings, const struct region *region, bool is_reference)
{
    if (findings->mark_count < FINDINGS_MAX_MARKS)
        findings->marks[findings->mark_count++] = (struct mark){*region, is_reference};
}

void series_add(struct series *series, double x, double y)
{
    if (series->count == SERIES_MAX_POINTS || !isfinite(y))
        return;
    series->points[series->count][0] = x;
    series->points[series->count++][1] = y;
}

void findings_add_slice(struct findings *findings, int axis, double position_mm)
{
    assert(findings->view_count < FINDINGS_MAX_VIEWS);
    findings->views[findings->view_count++] =
        (struct view){.axis = axis, .position_mm = position_mm};
}

void findings_add_note(struct findings *findings, const char *note)
{
    assert(findings->note_count < FINDINGS_MAX_NOTES);
    findings->notes[findings->note_count++] = note;
}

struct chart *findings_add_chart(struct findings *findings, const char *title, const char *x_label,
                                 const char *y_label)
{
    assert(findings->chart_count < FINDINGS_MAX_CHARTS);
    struct chart *chart = &findings->charts[findings->chart_count++];
    chart->title = title;
    chart->x_label = x_label;
    chart->y_label = y_label;
    return chart;
}

struct series *chart_add_series(struct chart *chart, const char *name, enum series_style style)
{
    assert(chart->series_count < CHART_MAX_SERIES);
    struct series *series = &chart->series[chart->series_count++];
    series->name = name;
    series->style = style;
    return series;
}

void chart_add_column(struct chart *chart, const struct figure_table *table, int column)
{
    struct series *series = chart_add_series(chart, table->columns[column].label, SERIES_MARKERS);
    for (int row = 0; row < table->row_count; row++)
        series_add(series, table->rows[row][0].value, table->rows[row][column].value);
}

struct verdict findings_verdict(const struct findings *findings)
{
    struct verdict verdict = {0};
    for (int i = 0; i < findings->table_count; i++) {
        const struct figure_table *table = &findings->tables[i];
        for (int row = 0; row < table->row_count; row++)
            for (int column = 0; column < table->column_count; column++) {
                verdict.limited += table->rows[row][column].is_limited;
                verdict.missed += figure_misses(&table->rows[row][column]);
            }
    }
    return verdict;
}

struct figure_text figure_value_text(const struct figure *figure, enum figure_format format)
{
    static const int decimals[] = {
        [FIGURE_TENTHS] = 1, [FIGURE_HUNDREDTHS] = 2, [FIGURE_THOUSANDTHS] = 3};
    struct figure_text result;
    if (isnan(figure->value)) {
        snprintf(result.text, sizeof result.text, "n/a");
    } else if (format == FIGURE_FLAG) {
        snprintf(result.text, sizeof result.text, "%s", figure->value != 0 ? "yes" : "no");
    } else if (format == FIGURE_ANY) {
        snprintf(result.text, sizeof result.text, "%.5g", figure->value);
    } else { /* adding zero turns -0 into 0 */
        const double scale = pow(10, decimals[format]);
        snprintf(result.text, sizeof result.text, "%.*f", decimals[format],
                 round(scale * figure->value) / scale + 0.0);
    }
    return result;
}

struct figure_text figure_limit_text(const struct figure *figure, enum figure_format format)
{
    struct figure_text result;
    if (format == FIGURE_FLAG)
        return figure_value_text(&(struct figure){.value = figure->min}, format);
    if (isinf(figure->max))
        snprintf(result.text, sizeof result.text, "at least %g", figure->min);
    else if (isinf(figure->min))
        snprintf(result.text, sizeof result.text, "at most %g", figure->max);
    else
        snprintf(result.text, sizeof result.text, "%g to %g", figure->min, figure->max);
    return result;
}
