/* Preloaded, it spoils what NCCL sends from this process once the working folder has a file with
 * its number: "PID.reset" breaks the connections, and "PID.stall" lets nothing through. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool has_fault(const char *fault)
{
    char name[32];
    snprintf(name, sizeof name, "%d.%s", (int)getpid(), fault);
    return access(name, F_OK) == 0;
}

static bool is_in_nccl(const void *code)
{
    Dl_info found;
    return dladdr(code, &found) && strstr(found.dli_fname, "libnccl");
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header's are reserved */
ssize_t send(int socket, const void *bytes, size_t count, int flags)
{
    const int failure = has_fault("reset") ? ECONNRESET : has_fault("stall") ? EAGAIN : 0;
    if (!failure || !is_in_nccl(__builtin_return_address(0)))
        return sendto(socket, bytes, count, flags, NULL, 0);
    errno = failure;
    return -1;
}
