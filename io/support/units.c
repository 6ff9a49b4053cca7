#include "io/support/units.h"

#include "core/base/maths.h"
#include "io/support/words.h"

#include <string.h>

enum quantity { LENGTH, TIME, ANGLE };

static const struct unit {
    const char *names;
    enum quantity quantity;
    double size;
} units[] = {
    {"um \xC2\xB5m \xCE\xBCm \xB5m micron microns", LENGTH, 1e-3},
    {"mm millimeter millimeters millimetre millimetres", LENGTH, 1},
    {"cm centimeter centimeters centimetre centimetres", LENGTH, 10},
    {"m meter meters metre metres", LENGTH, 1e3},
    {"ps psec picosecond picoseconds", TIME, 1},
    {"ns nsec nanosecond nanoseconds", TIME, 1e3},
    {"us \xC2\xB5s \xCE\xBCs \xB5s usec microsecond microseconds", TIME, 1e6},
    {"ms msec millisecond milliseconds", TIME, 1e9},
    {"s sec second seconds", TIME, 1e12},
    {"min minute minutes", TIME, 60e12},
    {"deg \xC2\xB0 \xB0 degree degrees", ANGLE, 1},
    {"rad radian radians", ANGLE, 180 / M_PI},
};

static const struct unit *find(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (words_include(units[i].names, name, length))
            return &units[i];
    return NULL;
}

bool units_know(const char *name, size_t length)
{
    return find(name, length);
}

double units_factor(const char *name, size_t length, const char *wanted)
{
    const struct unit *from = find(name, length);
    const struct unit *to = find(wanted, strlen(wanted));
    return from && to && from->quantity == to->quantity ? from->size / to->size : 0;
}
