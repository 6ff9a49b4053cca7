#include "tests/fuzz/parts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIVIDER "\n==\n"

static struct parts take(struct parts *parts)
{
    const uint8_t *divider = memmem(parts->rest, parts->size, DIVIDER, strlen(DIVIDER));
    const struct parts part = {parts->rest,
                               divider ? (size_t)(divider - parts->rest) : parts->size};
    const size_t used = part.size + (divider ? strlen(DIVIDER) : 0);
    *parts = (struct parts){parts->rest + used, parts->size - used};
    return part;
}

char *parts_take_text(struct parts *parts)
{
    const struct parts part = take(parts);
    return strndup((const char *)part.rest, part.size);
}

void parts_take_file(struct parts *parts, const char *name)
{
    const struct parts part = take(parts);
    /* A new file is written faster than one that was cut short. */
    unlink(name);
    const int file = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file < 0 || write(file, part.rest, part.size) != (ssize_t)part.size)
        abort();
    close(file);
}
