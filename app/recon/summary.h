/* What recon prints at its end. */
#ifndef PETREL_APP_RECON_SUMMARY_H
#define PETREL_APP_RECON_SUMMARY_H

#include "core/rehearsal.h"
#include "io/settings/settings.h"

struct summary {
    const struct settings *settings;
    const struct reconstruction *request;
    const struct reconstruction_result *result;
};

void summary_print(const struct summary *summary, double write_seconds, double total_seconds);

/* Also warns of a TOF that looks wrong. */
void summary_print_rehearsal(const struct summary *summary, const struct rehearsal *rehearsal);

#endif
