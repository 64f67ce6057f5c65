#include "fs/interrupt.h"

#include "decoder/base/os/os.h"
#include "fs/libfuse.h"

#define BIT(signal) ((uint64_t)1 << ((signal)-1))

/*
 * The kernel reports every signal, and never restarts the call. An editor would fail to open a file
 * because its window was resized, and a shell because a job ended, so those signals are made to
 * wait. The kernel reports only once, which is why this looks again on every call.
 */
bool request_is_interrupted(void *request)
{
    const uint64_t routine = BIT(SIGWINCH) | BIT(SIGCHLD) | BIT(SIGURG) | BIT(SIGPROF);
    if (!fuse_req_interrupted(request))
        return false;
    uint64_t pending = os_pending_signals(fuse_req_ctx(request)->pid);
    return !pending || (pending & ~routine);
}
