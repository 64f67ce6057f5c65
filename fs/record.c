#include "fs/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "decoder/base/os/os.h"
#include "decoder/record/recording.h"
#include "fs/say.h"

enum { PROGRESS_WIDTH = 48, MEGABYTE = 1000 * 1000 };

struct terminal {
    const struct command *command;
    bool is_watched, shows_progress;
};

/* At the right edge, and with the cursor put back, since the program writes here too. */
static void draw(const char *text)
{
    dprintf(STDERR_FILENO, "\0337\033[999C\033[%dD%*s\0338", PROGRESS_WIDTH, PROGRESS_WIDTH, text);
}

static void erase_progress(struct terminal *terminal)
{
    if (terminal->shows_progress)
        draw("");
    terminal->shows_progress = false;
}

static void show_progress(void *context, uint64_t instructions, uint64_t bytes, bool is_busy)
{
    struct terminal *terminal = context;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!is_busy || (foreground >= 0 && foreground != getpgrp())) {
        erase_progress(terminal);
        return;
    }
    char text[2 * PROGRESS_WIDTH];
    snprintf(text, sizeof text, "recording: %.1f million instructions, %" PRIu64 " MB",
             (double)instructions / 1e6, bytes / MEGABYTE);
    draw(text);
    terminal->shows_progress = true;
}

static void show_summary(void *context, uint64_t instructions, uint64_t bytes, const char *ended)
{
    struct terminal *terminal = context;
    erase_progress(terminal);
    if (terminal->is_watched)
        say("recorded %" PRIu64 " instructions in %s (%.1f MB); ended: %s", instructions,
            terminal->command->tree.trace, (double)bytes / MEGABYTE, ended);
}

static void show_warning(void *context, const char *message)
{
    struct terminal *terminal = context;
    erase_progress(terminal);
    if (!terminal->command->quiet)
        say("%s", message);
}

int record_run(const struct command *command)
{
    struct terminal terminal = { command, !command->quiet && isatty(STDERR_FILENO), false };
    struct recording recording = {
        .trace = command->tree.trace,
        .overwrite = command->record.overwrite,
        .command = command->paths,
        .modules = command->record.modules,
        .module_count = command->record.module_count,
        .function = command->record.function,
        .limit = command->record.limit,
        .threads = command->tree.threads ? command->tree.threads : os_cpu_count(),
        .progress = terminal.is_watched ? show_progress : NULL,
        .finished = show_summary,
        .warn = show_warning,
        .context = &terminal,
    };
    struct error error;
    int status = STATUS_DONE;
    if (recording_run(&recording, &status, &error))
        return status;
    erase_progress(&terminal);
    say("%s", error.message);
    return status ? status : STATUS_FAILED;
}
