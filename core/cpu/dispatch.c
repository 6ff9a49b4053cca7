#include "core/cpu/kernels.h"

#include <stdlib.h>
#include <strings.h>

const struct cpu_kernels *cpu_kernels_choose(void)
{
#ifdef __x86_64__
    const char *widest = getenv("PETREL_VECTORS");
    const bool avx2_allowed = !widest || strcasecmp(widest, "portable") != 0;
    const bool avx512_allowed = !widest || (avx2_allowed && strcasecmp(widest, "avx2") != 0);
    if (avx512_allowed && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return &cpu_kernels_avx512;
    if (avx2_allowed && __builtin_cpu_supports("avx2"))
        return &cpu_kernels_avx2;
#endif

    return &cpu_kernels_portable;
}
