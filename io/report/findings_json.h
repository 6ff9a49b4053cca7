/* Findings as JSON, for scripts. */
#ifndef PETREL_IO_REPORT_FINDINGS_JSON_H
#define PETREL_IO_REPORT_FINDINGS_JSON_H

#include "core/analysis/findings.h"

#include <stdio.h>

bool findings_write_json(const struct findings *findings, FILE *stream, struct error *error);

#endif
