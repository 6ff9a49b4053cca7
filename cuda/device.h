/* NVIDIA GPUs as devices, as C sees them. */
#ifndef PETREL_CUDA_DEVICE_H
#define PETREL_CUDA_DEVICE_H

#include "core/device/device.h"

enum { CUDA_IDENTITY_SIZE = 16 };

/* Of the cards that this process sees; 0 if CUDA cannot start. */
int cuda_device_count(void);

/* The same bytes for all processes of a host, however they number the card, and other ones for each
 * slice of a card that is divided. Zeros if there is none. */
void cuda_device_identity(int number, unsigned char identity[CUDA_IDENTITY_SIZE]);

/* Starts the driver and makes the context, which is most of opening. Tells if it could. */
bool cuda_device_wake(int number);

/* Fails with ERROR_NO_DEVICE, saying why, if that card cannot be used. */
struct device *cuda_device_open(int number, const struct device_setup *setup, struct error *error);

/* A device's work makes its card the calling thread's current one. A library must undo that. */
void *cuda_current_context(void);
void cuda_restore_context(void *context);

/* 1 / (value + additive): the step that the benchmark puts between another library's projections.
 */
void cuda_invert(struct device *device, float *values, size_t count, float additive);

#endif
