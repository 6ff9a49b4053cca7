/* Normalization files: /efficiency holds a factor for each crystal, 0 for a dead one. */
#ifndef PETREL_IO_NORMALIZATION_FILE_H
#define PETREL_IO_NORMALIZATION_FILE_H

#include "core/scanner.h"

/* One for each of the scanner's crystals, to free(); or NULL and an error. */
float *normalization_read(const char *path, const struct scanner *scanner, struct error *error);

#endif
