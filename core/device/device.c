#include "core/device/device.h"

#include "core/base/memory.h"

#include <stdlib.h>

void *device_share(struct device *device, const void *values, size_t bytes, struct error *error)
{
    if (device->is_host)
        return (void *)values;
    void *copy = device->ops->allocate(device, bytes, error);
    if (copy)
        device->ops->write(device, copy, values, bytes);
    return copy;
}

void device_unshare(struct device *device, const void *shared)
{
    if (!device->is_host)
        device->ops->release(device, (void *)shared);
}

void *device_allocate(struct device *device, size_t count, size_t size, struct error *error)
{
    return device ? device->ops->allocate(device, count * size, error)
                  : memory_allocate(count, size, error);
}

void device_release(struct device *device, void *memory)
{
    if (device)
        device->ops->release(device, memory);
    else
        free(memory);
}

void device_write(struct device *device, void *to, const void *from, size_t bytes)
{
    if (device)
        device->ops->write(device, to, from, bytes);
    else
        memcpy(to, from, bytes);
}

bool device_read(struct device *device, void *to, const void *from, size_t bytes,
                 struct error *error)
{
    if (device)
        return device->ops->read(device, to, from, bytes, error);
    memcpy(to, from, bytes);
    return true;
}

void *device_begin_send(struct device *device, void *to, struct error *error)
{
    return device_is_host(device) ? to : device->row_ops->begin_send(device, error);
}

void device_end_send(struct device *device, void *to, size_t bytes)
{
    if (!device_is_host(device))
        device->row_ops->end_send(device, to, bytes);
}
