/* A chart as an HTML figure with inline SVG. The report's style sheet gives it its colors. */
#ifndef PETREL_IO_REPORT_CHART_H
#define PETREL_IO_REPORT_CHART_H

#include "core/analysis/findings.h"

#include <stdio.h>

/* Writes nothing for a chart with no points. */
void report_write_chart(const struct chart *chart, FILE *stream);

#endif
