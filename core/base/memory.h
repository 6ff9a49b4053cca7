/* Host memory: checked allocation, and how much the machine allows. */
#ifndef PETREL_CORE_BASE_MEMORY_H
#define PETREL_CORE_BASE_MEMORY_H

#include "core/base/error.h"

#include <stdint.h>

/* A zeroed array to free(), or NULL and an error that gives the size. */
void *memory_allocate(size_t count, size_t size, struct error *error);

/* memcpy on all cores. */
void memory_copy(void *to, const void *from, size_t bytes);

/* What this process may still take: the machine's available memory, or less under a cgroup. */
uint64_t memory_available_bytes(void);

struct size_text {
    char text[24];
};

/* For messages: memory_size_text(1536).text is "1.5 KiB". */
struct size_text memory_size_text(double bytes);

#endif
