#include "core/device/mirror.h"

#include "core/base/memory.h"

#include <stdlib.h>

struct reflection {
    struct reflection *next;
    void *original, *copy;
    size_t bytes;
    bool holds_results;
};

void mirror_free(struct mirror *mirror)
{
    while (mirror->reflections) {
        struct reflection *reflection = mirror->reflections;
        mirror->reflections = reflection->next;
        device_release(mirror->device, reflection->copy);
        free(reflection);
    }
}

bool mirror_check(const struct mirror *mirror, struct error *error)
{
    if (mirror->failure.kind != ERROR_NONE)
        *error = mirror->failure;
    return mirror->failure.kind == ERROR_NONE;
}

void *mirror_zeros(struct mirror *mirror, size_t bytes)
{
    struct error *failure = &mirror->failure;
    struct reflection *added =
        failure->kind == ERROR_NONE ? memory_allocate(1, sizeof *added, failure) : NULL;
    if (!added)
        return NULL;
    *added = (struct reflection){.next = mirror->reflections,
                                 .copy = device_allocate(mirror->device, bytes, 1, failure),
                                 .bytes = bytes};
    mirror->reflections = added;
    return added->copy;
}

void *mirror_copy(struct mirror *mirror, const void *values, size_t bytes)
{
    void *copy = mirror_zeros(mirror, bytes);
    if (copy)
        mirror->device->ops->write(mirror->device, copy, values, bytes);
    return copy;
}

/* Without `values`, it is for results. */
static void *reflect(struct mirror *mirror, void *original, const void *values, size_t bytes)
{
    if (device_is_host(mirror->device) || !original)
        return original;
    for (const struct reflection *known = mirror->reflections; known; known = known->next)
        if (known->original == original && known->bytes == bytes)
            return known->copy;

    void *copy = values ? mirror_copy(mirror, values, bytes) : mirror_zeros(mirror, bytes);
    if (copy) {
        mirror->reflections->original = original;
        mirror->reflections->holds_results = !values;
    }
    return copy;
}

void *mirror_array(struct mirror *mirror, const void *values, size_t bytes)
{
    return reflect(mirror, (void *)values, values, bytes);
}

void *mirror_struct(struct mirror *mirror, const void *original, const void *changed, size_t bytes)
{
    return reflect(mirror, (void *)original, changed, bytes);
}

void *mirror_results(struct mirror *mirror, void *zeros, size_t bytes)
{
    return reflect(mirror, zeros, NULL, bytes);
}

bool mirror_fetch(const struct mirror *mirror, struct error *error)
{
    struct device *device = mirror->device;
    for (const struct reflection *each = mirror->reflections; each; each = each->next)
        if (each->holds_results &&
            !device->ops->read(device, each->original, each->copy, each->bytes, error))
            return false;
    return true;
}
