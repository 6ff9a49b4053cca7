/* What an image file records of how it was made. A bare file records none of it. */
#ifndef PETREL_IO_REPORT_PROVENANCE_H
#define PETREL_IO_REPORT_PROVENANCE_H

#include "core/analysis/findings.h"

/* Texts are NULL, and series empty, where the file has none. */
struct provenance {
    char *settings;
    char *program;
    char *device;
    double start_s, duration_s;                    /* of the frame; NaN if they are not recorded */
    struct series log_likelihood, relative_change; /* against the iteration */
};

/* Free it either way. */
bool provenance_read(const char *path, int frame, int frame_count, struct provenance *provenance,
                     struct error *error);
void provenance_free(struct provenance *provenance);

#endif
