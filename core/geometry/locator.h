/* The look-up tables behind scanner_locate, which runs twice for every event. */
#ifndef PETREL_CORE_GEOMETRY_LOCATOR_H
#define PETREL_CORE_GEOMETRY_LOCATOR_H

#include "core/geometry/scanner.h"

/* For a scanner whose elements are built. */
struct locator *locator_create(const struct scanner *scanner, struct error *error);
void locator_free(struct locator *locator);

#endif
