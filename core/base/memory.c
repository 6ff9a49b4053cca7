#include "core/base/memory.h"

#include "core/base/maths.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* First touch of 4 KiB pages costs more than reading events into them. */
static void ask_for_huge_pages(char *memory, size_t bytes)
{
    const size_t lead = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (bytes >= lead + HUGE_PAGE_BYTES)
        madvise(memory + lead, (bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

void *memory_allocate(size_t count, size_t size, struct error *error)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory)
        ask_for_huge_pages(memory, count * size);
    else
        error_set(error, ERROR_NO_MEMORY, "out of memory: cannot allocate %s",
                  memory_size_text((double)count * (double)size).text);
    return memory;
}

void memory_copy(void *to, const void *from, size_t bytes)
{
    const size_t piece = 1 << 18;
#pragma omp parallel for if (bytes > piece)
    for (size_t start = 0; start < bytes; start += piece)
        memcpy((char *)to + start, (const char *)from + start, MIN(piece, bytes - start));
}

/* The rest of the first line of `path` that holds `label`. */
static bool read_after(const char *path, const char *label, char rest[PATH_MAX])
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char line[PATH_MAX];
    const char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, label);
    fclose(file);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        snprintf(rest, PATH_MAX, "%s", found + strlen(label));
    }
    return found;
}

/* The tightest limit on the way from this process's cgroup to the root. */
static uint64_t cgroup_limit(const char *label, const char *mount, const char *limit_file)
{
    uint64_t tightest = UINT64_MAX;
    char group[PATH_MAX];
    if (!read_after("/proc/self/cgroup", label, group))
        return tightest;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[2 * PATH_MAX];
        char value[PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", mount, group, limit_file);
        const uint64_t limit = read_after(path, "", value) ? strtoull(value, NULL, 10) : 0;
        if (limit > 0 && limit < tightest) /* "max" reads as 0 */
            tightest = limit;
    }
    return tightest;
}

uint64_t memory_available_bytes(void)
{
    char kibibytes[PATH_MAX];
    const uint64_t machine = read_after("/proc/meminfo", "MemAvailable:", kibibytes)
                                 ? strtoull(kibibytes, NULL, 10) * 1024
                                 : (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const uint64_t v2 = cgroup_limit("0::", "/sys/fs/cgroup", "memory.max");
    const uint64_t v1 = cgroup_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    return MIN(machine, MIN(v1, v2));
}

struct size_text memory_size_text(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0 && bytes < 100, bytes, units[unit]);
    return size;
}
