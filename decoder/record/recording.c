#include "decoder/record/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/record/outcome.h"
#include "decoder/record/session.h"

struct run {
    const struct recording *recording;
    struct program program;
    struct selection selection;
    struct mappings mappings;
    struct child child;
    struct outcome outcome;
    int fd;
};

/* Only a trace is replaced, so that operands in the wrong order cost no other file. */
static bool remove_old(const char *path, struct error *error)
{
    struct file file;
    char magic[4] = "TDBQ";
    if (access(path, F_OK) != 0)
        return true;
    bool is_open = file_open(&file, path, error);
    bool is_read = is_open && (!file.size || file_read(&file, 0, magic, sizeof magic, error));
    if (is_open)
        file_close(&file);
    if (!is_read || memcmp(magic, "TDBQ", sizeof magic) != 0)
        return fail(error, "%s exists and is not a trace: remove it, or choose another name", path);
    return unlink(path) == 0 || fail(error, "cannot replace %s: %s", path, strerror(errno));
}

/* A trace holds the program's secrets, so it is always a new file that only its owner can read. */
static bool create_trace(struct run *run, struct error *error)
{
    const char *path = run->recording->trace;
    if (run->recording->overwrite && !remove_old(path, error))
        return false;
    if ((run->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0)
        return true;
    return errno == EEXIST
               ? fail(error, "%s already exists: choose another name, or add --overwrite", path)
               : fail(error, "cannot create %s: %s", path, strerror(errno));
}

static bool start(struct run *run, struct error *error)
{
    const struct recording *recording = run->recording;
    int memory_id;
    if (!child_open(&run->child, &memory_id, error))
        return false;
    struct shared_memory *shared = run->child.shared;
    shared->version = PROTOCOL_VERSION;
    shared->instruction_limit = recording->limit ? recording->limit : UINT64_MAX;
    shared->selects_modules = recording->module_count > 0;
    shared->selects_function = recording->function != NULL;
    return child_start(&run->child, &run->program, recording->command, memory_id, error);
}

static bool store_info(struct writer *writer, enum info_type type, const char *text,
                       struct error *error)
{
    struct raw_block *block = writer_block(writer, error);
    if (block)
        encode_info(block, type, text, strlen(text));
    return block;
}

/* Quotes it as a shell would need it. */
static void write_word(FILE *out, const char *word)
{
    static const char plain[] = "%+,-./0123456789:=@ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
                                "abcdefghijklmnopqrstuvwxyz";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    fputs(quote, out);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", out) : fputc(*word, out);
    fputs(quote, out);
}

static void write_option(FILE *out, const char *option, const char *value)
{
    fprintf(out, " %s ", option);
    write_word(out, value);
}

static bool store_command(const struct run *run, struct error *error)
{
    const struct recording *recording = run->recording;
    char source[ANNOTATION_MAX_TEXT] = "", part[ANNOTATION_MAX_TEXT] = "";
    FILE *out = fmemopen(source, sizeof source - 1, "w");
    if (!out)
        return fail_memory(error);
    for (char *const *word = recording->command; *word; word++) {
        fputs(word == recording->command ? "" : " ", out);
        write_word(out, *word);
    }
    fclose(out);
    if (!(out = fmemopen(part, sizeof part - 1, "w")))
        return fail_memory(error);
    fputs("part:", out);
    for (unsigned i = 0; i < recording->module_count; i++)
        write_option(out, "--module", recording->modules[i]);
    if (recording->function)
        write_option(out, "--function", recording->function);
    fclose(out);
    return store_info(run->mappings.writer, INFO_SOURCE, source, error) &&
           store_info(run->mappings.writer, INFO_OTHER, "kernel_memory: recorded", error) &&
           ((!recording->module_count && !recording->function) ||
            store_info(run->mappings.writer, INFO_OTHER, part, error));
}

static bool store_outcome(struct run *run, struct error *error)
{
    if (!outcome_is_early(&run->child))
        child_wait(&run->child);
    outcome_describe(&run->outcome, &run->child);
    for (unsigned i = 0; i < run->outcome.warning_count; i++)
        if (!store_info(run->mappings.writer, INFO_WARNING, run->outcome.warnings[i], error))
            return false;
    return store_info(run->mappings.writer, INFO_ENDED, run->outcome.ended, error);
}

static bool write_trace(struct run *run, struct error *error)
{
    const struct recording *recording = run->recording;
    struct session_watcher watcher = { recording->progress, recording->context };
    struct writer *writer = run->mappings.writer = writer_open(run->fd, recording->threads, error);
    if (!writer)
        return false;
    bool is_written = store_command(run, error) &&
                      session_serve(&run->child, &run->mappings, &watcher, error) &&
                      store_outcome(run, error);
    struct error ignored;
    if (!is_written)
        store_info(writer, INFO_ENDED, error->message, &ignored);
    return writer_close(writer, error) && is_written;
}

/* The first name given to --module that no module had, or NULL. */
static const char *unmatched_module(const struct run *run)
{
    for (unsigned i = 0; i < run->selection.module_count; i++)
        if (!(run->mappings.matched_modules >> i & 1))
            return run->selection.modules[i];
    return NULL;
}

static bool explain_empty(const struct run *run, struct error *error)
{
    const char *function = run->selection.function, *module = unmatched_module(run);
    if (!run->mappings.modules.count)
        return fail(error, "%s could not be started (%s)", run->program.path, run->outcome.ended);
    if (function && !run->mappings.has_entry)
        return fail(error,
                    "nothing was recorded: no module has a function %s; record the whole run, and "
                    "see functions/index.txt",
                    function);
    if (module)
        return fail(error,
                    "nothing was recorded: no module is named %s; record the whole run, and see "
                    "modules/index.txt",
                    module);
    return fail(error, "nothing was recorded: %s never ran (%s)", function ? function : "the code",
                run->outcome.ended);
}

static bool report(const struct run *run, struct error *error)
{
    const struct recording *recording = run->recording;
    const struct outcome *outcome = &run->outcome;
    char message[2 * OUTCOME_SIZE];
    for (unsigned i = 0; i < outcome->warning_count; i++)
        recording->warn(recording->context, outcome->warnings[i]);
    if (outcome->is_exec) {
        snprintf(message, sizeof message,
                 "the trace ends at %s: to see that program, record it directly", outcome->ended);
        recording->warn(recording->context, message);
    }
    if (!run->child.shared->instructions)
        return explain_empty(run, error);
    if (unmatched_module(run) && !outcome_is_early(&run->child)) {
        snprintf(message, sizeof message, "no module is named %s", unmatched_module(run));
        recording->warn(recording->context, message);
    }
    recording->finished(recording->context, run->child.shared->instructions,
                        (uint64_t)lseek(run->fd, 0, SEEK_END), outcome->ended);
    return !outcome->is_failure || fail(error, "%s", outcome->ended);
}

bool recording_run(const struct recording *recording, int *status, struct error *error)
{
    struct run run = { .recording = recording,
                       .selection = { .modules = recording->modules,
                                      .module_count = recording->module_count,
                                      .function = recording->function,
                                      .program = recording->command[0] } };
    if (!program_find(&run.program, recording->command[0], error) || !create_trace(&run, error))
        return false;
    run.mappings = (struct mappings){ .selection = &run.selection, .arch = run.program.arch };
    bool is_recorded = start(&run, error) && write_trace(&run, error) && report(&run, error);
    if (!run.child.shared || !run.child.shared->instructions)
        unlink(recording->trace);
    close(run.fd);
    mappings_free(&run.mappings);
    child_wait(&run.child);
    if (run.child.has_ended)
        *status = outcome_status(&run.child);
    child_close(&run.child);
    return is_recorded;
}
