/* Each of NEMA's tests, from its simulated scans to its findings. */
#ifndef PETREL_APP_NEMA_PROTOCOLS_H
#define PETREL_APP_NEMA_PROTOCOLS_H

#include "app/nema/rig.h"
#include "app/nema/series.h"
#include "app/nema/standard.h"
#include "core/geometry/bore.h"
#include "io/report/sections.h"

struct trial {
    struct rig rig;
    const struct standard *standard;
    struct bore bore;
    int steps; /* activities of the count rates, and places of NU 4's sensitivity */
    double top_mbq;
    struct scan_series series;
};

bool protocol_sensitivity(struct trial *trial, struct section *section, struct error *error);
bool protocol_count_rate(struct trial *trial, struct section *section, struct error *error);
bool protocol_resolution(struct trial *trial, struct section *section, struct error *error);
bool protocol_image_quality(struct trial *trial, struct section *section, struct error *error);

#endif
