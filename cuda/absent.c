/* Stands for the GPU back end in a build without nvcc. */
#include "cuda/device.h"

#include <string.h>

int cuda_device_count(void)
{
    return 0;
}

void cuda_device_identity(int number, unsigned char identity[CUDA_IDENTITY_SIZE])
{
    (void)number;
    memset(identity, 0, CUDA_IDENTITY_SIZE);
}

bool cuda_device_wake(int number)
{
    (void)number;
    return false;
}

struct device *cuda_device_open(int number, const struct device_setup *setup, struct error *error)
{
    (void)number;
    (void)setup;
    error_set(error, ERROR_NO_DEVICE, "this build has no CUDA; build again with nvcc on the PATH");
    return NULL;
}

void *cuda_current_context(void)
{
    return NULL;
}

void cuda_restore_context(void *context)
{
    (void)context;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it has no device to be called with */
void cuda_invert(struct device *device, float *values, size_t count, float additive)
{
    (void)device;
    (void)values;
    (void)count;
    (void)additive;
}
