#include "fs/convert.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/os/os.h"
#include "decoder/import/log.h"
#include "fs/summary.h"

struct watch {
    atomic_uint gauge;
    bool draws;
    unsigned drawn;
};

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };
enum { ENDING_SIGNAL_COUNT = sizeof ending_signals / sizeof *ending_signals };

/* The signals are held back meanwhile, so that the unfinished file can be removed first. */
static bool draw_and_look_for_signal(void *context)
{
    struct watch *watch = context;
    sigset_t pending;
    if (watch->draws && watch->gauge / 10 != watch->drawn)
        summary_draw_bar(STDERR_FILENO, watch->drawn = watch->gauge / 10);
    sigpending(&pending);
    for (size_t i = 0; i < ENDING_SIGNAL_COUNT; i++)
        if (sigismember(&pending, ending_signals[i]))
            return true;
    return false;
}

static void hold_signals(sigset_t *before)
{
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < ENDING_SIGNAL_COUNT; i++) {
        struct sigaction action;
        if (!sigaction(ending_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&held, ending_signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &held, before);
}

static bool check_target(const struct command *command, const struct file *log, struct error *error)
{
    const char *path = command->paths[0];
    struct stat target, source;
    if (lstat(path, &target))
        return true;
    if (!fstat(log->fd, &source) && source.st_dev == target.st_dev &&
        source.st_ino == target.st_ino)
        return fail(error, "%s is the log itself: choose another name", path);
    if (!command->record.overwrite)
        return fail(error, "%s already exists: choose another name, or add --overwrite", path);
    return S_ISREG(target.st_mode) || fail(error, "%s is not a regular file", path);
}

/* The trace gets its name only when it is whole. */
static bool write_trace(const struct command *command, const struct text_log *log,
                        struct task *task)
{
    const char *path = command->paths[0];
    struct watch *watch = task->requester;
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return fail(&task->error, "cannot create %s: %s", path, strerror(errno));
    unsigned threads = command->tree.threads ? command->tree.threads : os_cpu_count();
    struct progress progress = { &watch->gauge, 0, PROGRESS_DONE };
    bool written = text_log_convert(log, fd, threads ? threads : 1, &progress, task);
    if ((close(fd) || (written && rename(draft, path))) && written)
        written = fail(&task->error, "cannot write %s: %s", path, strerror(errno));
    if (!written)
        unlink(draft);
    if (watch->draws)
        summary_erase_bar(STDERR_FILENO);
    return written;
}

static bool open_log(const struct tree_options *tree, struct file *file, struct text_log **log,
                     struct error *error)
{
    struct log_options options = { tree->log_format, tree->image, tree->has_slide,
                                   .slide = tree->slide };
    struct header header;
    if (file_open(file, tree->trace, error) && text_log_open(log, file, &options, error) &&
        (*log || (header_read(&header, file, error) && fail(error, "already a QBDT trace"))))
        return true;
    error_locate(error, tree->trace);
    return false;
}

enum status convert_run(const struct command *command)
{
    struct watch watch = { .draws = !command->quiet && isatty(STDERR_FILENO), .drawn = UINT_MAX };
    struct task task = { draw_and_look_for_signal, .requester = &watch };
    struct file file;
    struct text_log *log = NULL;
    sigset_t before;
    bool done = open_log(&command->tree, &file, &log, &task.error) &&
                check_target(command, &file, &task.error);
    hold_signals(&before);
    done = done && write_trace(command, log, &task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!done)
        say("%s", task.error.message);
    text_log_close(log);
    file_close(&file);
    return done ? STATUS_DONE : STATUS_FAILED;
}
