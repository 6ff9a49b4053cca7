/* A step is a function of its work and of an item's number. This is the CPU's loop over items. */
#ifndef PETREL_CORE_SIMD_STEP_LOOP_H
#define PETREL_CORE_SIMD_STEP_LOOP_H

#include <stddef.h>

/* On the calling thread. The end is not included. */
typedef void step_loop(const void *work, size_t first_item, size_t end_item);

/* On all threads. */
void step_loop_run(step_loop *loop, const void *work, size_t items);

/* With a copy of the work, since the compiler must assume that a store changes the original. */
#define DEFINE_STEP_LOOP(function, type)                                                           \
    __attribute__((flatten)) static void loop_##function(const void *shared, size_t first,         \
                                                         size_t end)                               \
    {                                                                                              \
        const struct type work = *(const struct type *)shared;                                     \
        for (size_t item = first; item < end; item++)                                              \
            function(&work, item);                                                                 \
    }
#define NAME_STEP_LOOP(function, type) loop_##function,

#endif
