/* For LD_PRELOAD, so that tests stop a run at an exact point, however fast the machine is: raises
 * signal number SIGNAL_NUMBER as soon as a file has got a name that matches SIGNAL_AT. */
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int rename(const char *old, const char *new)
{
    const int result = renameat(AT_FDCWD, old, AT_FDCWD, new);
    const char *pattern = getenv("SIGNAL_AT");
    const char *number = getenv("SIGNAL_NUMBER");
    if (pattern && number && fnmatch(pattern, new, 0) == 0)
        raise((int)strtol(number, NULL, 10));
    return result;
}
