/* Stands for MPI in a build without it. */
#include "app/ranks/transport.h"

bool transport_start(struct transport *transport, struct error *error)
{
    (void)transport;
    return FAIL(error, ERROR_USAGE,
                "a launcher has started several ranks, but this build has no MPI; start one, or "
                "build again with MPI installed");
}
