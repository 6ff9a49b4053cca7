/* The steps of the scatter estimate and of registration, with a thread for each item. */
#ifndef PETREL_CUDA_STEPS_CUH
#define PETREL_CUDA_STEPS_CUH

#include <cstddef>

/* The work is on the host, and what it points to is on the device. */
void launch_scatter_step(int step, const void *work, size_t items);
void launch_registration_step(int step, const void *work, size_t items);

#endif
