#include "decoder/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"
#include "decoder/base/os/os.h"

enum { CANNOT_EXECUTE = 126, OPTION_SIZE = 32 };

typedef ARRAY(const char *) word_list;

static bool fail_to_start(struct error *error, const char *what)
{
    return fail(error, "cannot start the recorder: %s: %s", what, strerror(errno));
}

/* System V memory, because `ulimit -f` limits the size of a memfd as it does that of the trace. */
bool child_open(struct child *child, int *memory_id, struct error *error)
{
    *child = (struct child){ .socket = -1, .log = -1, .signals = -1 };
    sigprocmask(SIG_SETMASK, NULL, &child->old_mask);
    if ((*memory_id = shmget(IPC_PRIVATE, sizeof *child->shared, 0600)) < 0)
        return fail_to_start(error, "shared memory");
    void *memory = shmat(*memory_id, NULL, 0);
    if ((intptr_t)memory != -1)
        child->shared = memory;
    /* Linux keeps it, and lets the tool attach it, for as long as anyone has it attached. */
    bool is_attached = child->shared || fail_to_start(error, "shared memory");
    shmctl(*memory_id, IPC_RMID, NULL);
    return is_attached;
}

static bool watch_signals(struct child *child)
{
    static const int watched[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&set, watched[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return (child->signals = os_signal_fd(&set)) >= 0;
}

static bool add_word(word_list *words, const char *word)
{
    return array_append(words, &word, 1);
}

static bool list_words(word_list *words, const struct program *program, char *const *command,
                       char (*options)[OPTION_SIZE], size_t option_count)
{
    static const char *const fixed[] = {
        "--tool=qbdt",
        "--command-line-only=yes",
        "--quiet",
        "--sigill-diagnostics=yes",
        "--vgdb=no",
        "--smc-check=all",
        "--fair-sched=try",
        /* A helper between a load-exclusive and its store would make the store fail for ever. */
        "--sim-hints=fallback-llsc",
    };
    bool added = !*program->emulator || add_word(words, program->emulator);
    /* Valgrind cannot flush the caches of qemu's default processor. */
    if (*program->emulator && !getenv("QEMU_CPU"))
        added = added && add_word(words, "-cpu") && add_word(words, "neoverse-n1");
    if (program->library_root)
        added = added && add_word(words, "-L") && add_word(words, program->library_root);
    added = added && add_word(words, program->tool) && array_append(words, fixed, COUNT_OF(fixed));
    if (*program->emulator)
        added = added && add_word(words, "--emulated=yes");
    for (size_t i = 0; i < option_count; i++)
        added = added && add_word(words, options[i]);
    for (added = added && add_word(words, "--"); *command; command++)
        added = added && add_word(words, *command);
    return added && add_word(words, NULL);
}

static _Noreturn void become_tool(const struct child *child, const struct program *program,
                                  const word_list *words, int socket)
{
    /* A program that outlived a killed qbdtfs would run on, slowly and for nothing. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
    fcntl(socket, F_SETFD, 0);
    fcntl(child->log, F_SETFD, 0);
    /* Valgrind asks for this, but uses it only to follow an exec. The program does not see it. */
    setenv("VALGRIND_LAUNCHER", program->tool, 1);
    execv(words->items[0], (char *const *)words->items);
    dprintf(child->log, "%s: %s\n", words->items[0], strerror(errno));
    _exit(CANNOT_EXECUTE);
}

bool child_start(struct child *child, const struct program *program, char *const *command,
                 int memory_id, struct error *error)
{
    int sockets[2];
    if ((child->log = os_memory_file()) < 0 || !watch_signals(child) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_to_start(error, "a descriptor");
    child->socket = sockets[0];
    char options[4][OPTION_SIZE];
    snprintf(options[0], OPTION_SIZE, "--socket-fd=%d", sockets[1]);
    snprintf(options[1], OPTION_SIZE, "--memory-id=%d", memory_id);
    snprintf(options[2], OPTION_SIZE, "--log-fd=%d", child->log);
    snprintf(options[3], OPTION_SIZE, "--close-fd=%d", child->log); /* Valgrind keeps a copy */
    word_list words = { 0 };
    bool started =
        (list_words(&words, program, command, options, COUNT_OF(options)) || fail_memory(error)) &&
        ((child->pid = fork()) >= 0 || fail_to_start(error, "a process"));
    if (started && !child->pid)
        become_tool(child, program, &words, sockets[1]);
    array_free(&words);
    close(sockets[1]);
    return started;
}

/* What the terminal sends, such as Ctrl-C, has reached the program too. */
static void take_signal(struct child *child)
{
    struct signalfd_siginfo info;
    if (read(child->signals, &info, sizeof info) != sizeof info || child->has_ended)
        return;
    if (info.ssi_signo == SIGCHLD)
        child->has_ended = waitpid(child->pid, &child->wait_status, WNOHANG) == child->pid;
    else if ((info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP) &&
             (pid_t)info.ssi_pid != child->pid)
        kill(child->pid, (int)info.ssi_signo);
}

bool child_poll(struct child *child, int milliseconds)
{
    struct pollfd waits[] = { { child->socket, POLLIN, 0 }, { child->signals, POLLIN, 0 } };
    if (poll(waits, COUNT_OF(waits), milliseconds) > 0 && waits[1].revents)
        take_signal(child);
    return waits[0].revents;
}

static void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void child_wait(struct child *child)
{
    close_descriptor(&child->socket);
    while (child->pid > 0 && !child->has_ended)
        child_poll(child, -1);
}

/* The signals stay blocked, so that a second Ctrl-C cannot cut short the caller's last words. */
void child_close(struct child *child)
{
    close_descriptor(&child->socket);
    close_descriptor(&child->log);
    close_descriptor(&child->signals);
    if (child->shared)
        shmdt(child->shared);
}
