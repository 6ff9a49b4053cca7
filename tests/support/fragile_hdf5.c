/* For LD_PRELOAD, so that every version of HDF5 fails as the older ones do: it crashes or loops
 * forever on reading a heap of strings whose first has one of two impossible sizes. The
 * program's patience with such a loop is cut to a tenth. */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SIZE_OFFSET = 24, ENDLESS_LOOP = 0xFF, CRASH = 0x7F000006 }; /* as in test_damage.py */

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
ssize_t pread(int descriptor, void *buffer, size_t count, off_t offset)
{
    const ssize_t length = syscall(SYS_pread64, descriptor, buffer, count, offset);
    uint64_t size = 0;
    if (length >= (ssize_t)(SIZE_OFFSET + sizeof size) && memcmp(buffer, "GCOL", 4) == 0)
        memcpy(&size, (const char *)buffer + SIZE_OFFSET, sizeof size);
    if (size == CRASH)
        raise(SIGSEGV);
    for (const volatile uint64_t *stuck = &size; *stuck == ENDLESS_LOOP;)
        ;
    return length;
}

ssize_t pread64(int descriptor, void *buffer, size_t count, off64_t offset)
{
    return pread(descriptor, buffer, count, offset);
}

int timer_settime(timer_t timer, int flags, const struct itimerspec *asked, struct itimerspec *old)
{
    int (*real)(timer_t, int, const struct itimerspec *, struct itimerspec *);
    *(void **)&real = dlsym(RTLD_NEXT, "timer_settime");
    const time_t seconds = asked->it_value.tv_sec;
    const struct itimerspec tenth = {.it_value = {seconds / 10, seconds % 10 * 100000000}};
    return real(timer, flags, &tenth, old);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
