/* What recon prints when it is done. */
#ifndef PETREL_APP_SUMMARY_H
#define PETREL_APP_SUMMARY_H

#include "core/reconstruction.h"

struct summary {
    const char *output;
    const struct reconstruction *request;
    const struct reconstruction_result *result;
    double write_seconds, total_seconds;
};

void summary_print(const struct summary *summary);

#endif
