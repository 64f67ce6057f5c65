#include "decoder/record/outcome.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_SIZE = 32 << 10, SIGNAL_STATUS = 128 };

bool outcome_is_early(const struct child *child)
{
    return child->shared->reached_limit || *child->shared->executed;
}

int outcome_status(const struct child *child)
{
    int status = child->wait_status;
    return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static void warn(struct outcome *outcome, const char *before, const char *detail, const char *after)
{
    if (outcome->warning_count == MAX_WARNINGS)
        return;
    char *warning = outcome->warnings[outcome->warning_count];
    snprintf(warning, OUTCOME_SIZE, "%s%.100s%s", before, detail, after);
    for (unsigned i = 0; i < outcome->warning_count; i++)
        if (strcmp(outcome->warnings[i], warning) == 0)
            return;
    outcome->warning_count++;
}

/* Takes the warnings that tell of a run unlike the native one, and the likeliest cause of failure.
 */
static void read_log(struct outcome *outcome, int log, char cause[OUTCOME_SIZE / 2])
{
    char text[LOG_SIZE], *rest;
    ssize_t size = pread(log, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = 0;
    bool is_sure = false;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        line += strspn(line, "=-0123456789 "); /* Valgrind's prefix, with the process's id */
        const char *detail = strrchr(line, ' ');
        if (strstr(line, "WARNING: unhandled") && strstr(line, " syscall: "))
            warn(outcome, "Valgrind does not know system call", detail, ", and made it fail");
        if (strstr(line, "unhandled instruction") && (detail = strstr(line, "0x")))
            warn(outcome, "Valgrind does not know the instruction that starts ", detail,
                 ", and raised SIGILL: build the program for an older processor");
        bool is_cause = strstr(line, "valgrind:") || strstr(line, "Valgrind:") ||
                        strstr(line, "vex:") || strstr(line, "--max-threads");
        if (!is_sure && *line && (is_cause || !*cause))
            snprintf(cause, OUTCOME_SIZE / 2, "%s", line);
        is_sure |= is_cause;
    }
}

static void describe_signal(char *text, int number, const struct shared_memory *shared)
{
    const char *name = sigabbrev_np(number);
    int size = name ? sprintf(text, "SIG%s", name) : sprintf(text, "signal %d", number);
    if (shared->fault_signal == (uint32_t)number)
        sprintf(text + size, " at 0x%" PRIx64, shared->fault_address);
}

void outcome_describe(struct outcome *outcome, const struct child *child)
{
    const struct shared_memory *shared = child->shared;
    char cause[OUTCOME_SIZE / 2] = "";
    int status = child->wait_status;
    *outcome = (struct outcome){ .is_exec = *shared->executed && !shared->reached_limit };
    read_log(outcome, child->log, cause);
    if (outcome->is_exec) {
        snprintf(outcome->ended, OUTCOME_SIZE, "exec %.*s", OUTCOME_SIZE - 6, shared->executed);
    } else if (shared->reached_limit) {
        snprintf(outcome->ended, OUTCOME_SIZE, "limit");
    } else if (WIFSIGNALED(status)) {
        describe_signal(outcome->ended, WTERMSIG(status), shared);
    } else if (shared->reached_end) {
        snprintf(outcome->ended, OUTCOME_SIZE, "exit %d", WEXITSTATUS(status));
    } else {
        outcome->is_failure = true;
        snprintf(outcome->ended, OUTCOME_SIZE, "Valgrind failed%s%s", *cause ? ": " : "", cause);
    }
}
