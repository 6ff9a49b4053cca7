/* Findings as tables to read on a terminal. */
#ifndef PETREL_IO_REPORT_FINDINGS_TEXT_H
#define PETREL_IO_REPORT_FINDINGS_TEXT_H

#include "core/analysis/findings.h"

#include <stdio.h>

/* A figure's full name, like "spheres[diameter_mm = 10].contrast_percent". */
struct figure_name {
    char text[160];
};
struct figure_name findings_figure_name(const struct figure_table *table, int row, int column);

void findings_write_text(const struct findings *findings, FILE *stream);

#endif
