/* Stands for the GPU back end in a build without nvcc. */
#include "cuda/backend.h"

int cuda_device_count(void)
{
    return 0;
}

void cuda_device_address(int device, char address[CUDA_ADDRESS_SIZE])
{
    (void)device;
    *address = '\0';
}

struct backend *cuda_backend_open(int device, const struct backend_setup *setup,
                                  struct error *error)
{
    (void)device;
    (void)setup;
    error_set(error, ERROR_NO_DEVICE, "this build has no CUDA; build again with nvcc on the PATH");
    return NULL;
}

const struct raw_memory *cuda_raw_memory(int device)
{
    (void)device;
    return NULL;
}
