#include "lib/device/choice.h"

#include "cpu/device.h"
#include "cuda/device.h"

#include <stdlib.h>
#include <string.h>

static bool parse_card(const char *text, struct device_choice *device)
{
    static const char prefix[] = "cuda:";
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return strcmp(text, "cuda") == 0;
    const char *digits = text + strlen(prefix);
    const size_t length = strspn(digits, "0123456789");
    device->is_numbered = true;
    device->number = (int)strtol(digits, NULL, 10);
    return length >= 1 && length <= 9 && digits[length] == '\0';
}

bool device_parse(const char *text, struct device_choice *device, struct error *error)
{
    *device = (struct device_choice){0};
    if (!text || strcmp(text, "auto") == 0)
        device->kind = DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        device->kind = DEVICE_CPU;
    else if (parse_card(text, device))
        device->kind = DEVICE_CUDA;
    else
        return FAIL(error, ERROR_USAGE, "--device must be auto, cpu, cuda or cuda:N, not \"%s\"",
                    text);
    return true;
}

static void *wake(void *argument)
{
    struct device_choice *device = argument;
    device->is_awake = cuda_device_wake(device->number);
    return NULL;
}

void device_begin_waking(struct device_choice *device)
{
    device->is_waking =
        device->kind != DEVICE_CPU && pthread_create(&device->waker, NULL, wake, device) == 0;
}

void device_end_waking(struct device_choice *device)
{
    if (device->is_waking)
        pthread_join(device->waker, NULL);
    device->is_waking = false;
}

/* After a GPU has failed to open. */
static bool falls_back(struct device_choice *device, const struct error *error)
{
    if (device->kind == DEVICE_CUDA ||
        (error->kind != ERROR_NO_DEVICE && error->kind != ERROR_NO_MEMORY))
        return false;
    device->reason = *error;
    device->fell_back = true;
    return true;
}

struct device *device_open(struct device_choice *device, const struct device_setup *setup,
                           struct error *error)
{
    if (device->kind != DEVICE_CPU) {
        struct device *gpu = cuda_device_open(device->number, setup, error);
        if (gpu || !falls_back(device, error))
            return gpu;
    }
    return cpu_device_open(setup, error);
}

static struct device *open_gpu(struct device_choice *device, struct device_setup setup,
                               struct error *error)
{
    if (!device->keeps_gpu)
        return cuda_device_open(device->number, &setup, error);
    setup.is_kept = true;
    if (device->kept)
        device->kept->setup = setup;
    else
        device->kept = cuda_device_open(device->number, &setup, error);
    return device->kept;
}

void device_drop_kept(struct device_choice *device)
{
    if (device->kept)
        device->kept->ops->close(device->kept);
    device->kept = NULL;
}

struct backend *device_open_backend(struct device_choice *device, const struct backend_setup *setup,
                                    struct error *error)
{
    if (device->kind != DEVICE_CPU) {
        struct backend *backend =
            backend_open(open_gpu(device, setup->device, error), setup, error);
        if (!backend)
            device_drop_kept(device);
        if (backend || !falls_back(device, error))
            return backend;
    }
    return backend_open(cpu_device_open(&setup->device, error), setup, error);
}

void device_report_fallback(struct device_choice *device, const struct observer *observer)
{
    if (device->fell_back) {
        device->fell_back = false;
        observer_remark(observer, REMARK_NOTE, "using the CPU: %s", device->reason.message);
    }
}
