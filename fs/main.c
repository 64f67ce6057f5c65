#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "decoder/base/os/os.h"
#include "fs/convert.h"
#include "fs/daemon.h"
#include "fs/inspect.h"
#include "fs/mountpoint.h"
#include "fs/process.h"
#include "fs/record.h"

static enum status print(const char *text)
{
    if (write_all(STDOUT_FILENO, text, strlen(text)))
        return STATUS_DONE;
    say("cannot write: %s", strerror(errno));
    return STATUS_FAILED;
}

int main(int argc, char **argv)
{
    struct command command = { 0 };
    struct error error;
    streams_reserve();
    os_tune_allocator();
    signal(SIGXFSZ, SIG_IGN); /* `ulimit -f` may cost the saved index, but not the mount */
    if (!command_parse(&command, argc, argv, &error)) {
        say("%s (see qbdtfs --help)", error.message);
        return STATUS_USAGE;
    }
    switch (command.action) {
    case ACTION_HELP: return print(command_help);
    case ACTION_VERSION: return print("qbdtfs " QBDTFS_VERSION "\n");
    case ACTION_MOUNT: return daemon_run(&command);
    case ACTION_UNMOUNT: return mountpoint_unmount(command.mountpoint);
    case ACTION_RECORD: return record_run(&command);
    case ACTION_CONVERT: return convert_run(&command);
    default: return inspect_run(&command);
    }
}
