/* The report's style sheet, for the screen and for paper. */
#ifndef PETREL_IO_REPORT_STYLE_H
#define PETREL_IO_REPORT_STYLE_H

#include <stdio.h>

void report_write_style(FILE *stream);

#endif
