#include "fs/inspect.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "fs/summary.h"

struct inspection {
    struct tree *tree;
    struct task task;
    int write_error; /* once it is set, nothing more is worth doing */
};

typedef bool node_printer(struct inspection *inspection, struct node *node, const char *path);

static void print_bytes(struct inspection *inspection, const char *data, size_t size)
{
    if (!write_all(STDOUT_FILENO, data, size))
        inspection->write_error = errno;
}

/* Frees the text, and prints it first if it is `whole`. */
static bool print_text(struct inspection *inspection, struct text *text, bool whole)
{
    whole = whole && (!text->failed || fail_memory(&inspection->task.error));
    if (whole)
        print_bytes(inspection, text->data, text->length);
    text_free(text);
    return whole;
}

static bool print_file(struct inspection *inspection, struct node *node, const char *path)
{
    (void)path;
    uint64_t size;
    if (!node_open(node, &size, &inspection->task))
        return false;
    if (node_kind(node) == NODE_FOLDER)
        return fail(&inspection->task.error, "is a folder: --ls lists it");
    for (uint64_t offset = 0; offset < size && !inspection->write_error;) {
        struct node_bytes bytes;
        if (!node_bytes_get(node, offset, &bytes, &inspection->task))
            return false;
        print_bytes(inspection, bytes.data, bytes.size);
        offset = bytes.size ? offset + bytes.size : size;
        node_bytes_put(&bytes);
    }
    return true;
}

static bool add_name(void *context, const char *name, enum node_kind kind)
{
    (void)kind;
    struct text *names = context;
    text_put(names, name);
    text_char(names, '\n');
    return !names->failed;
}

static bool print_names(struct inspection *inspection, struct node *node, const char *path)
{
    struct text names = { 0 };
    uint64_t size;
    if (node_kind(node) == NODE_FOLDER)
        return print_text(inspection, &names, node_list(node, add_name, &names, &inspection->task));
    add_name(&names, path, NODE_FILE);
    return print_text(inspection, &names, node_size(node, &size, &inspection->task));
}

static bool print_path(struct inspection *inspection, const char *path, node_printer *print)
{
    struct node *node = node_walk(tree_root(inspection->tree), path, &inspection->task);
    bool printed = node && print(inspection, node, path);
    if (!printed)
        say("%s: %s", path, inspection->task.error.message);
    if (node)
        node_put(node);
    return printed;
}

static bool check(struct inspection *inspection)
{
    struct report report = { 0 };
    struct text text = { 0 };
    bool read = tree_report(inspection->tree, &report, &inspection->task);
    if (read)
        summary_write_check(&text, &report);
    read = print_text(inspection, &text, read);
    if (!read)
        say("%s", inspection->task.error.message);
    bool sound = read && !report.damage.length;
    report_free(&report);
    return sound;
}

static bool inspect(struct inspection *inspection, const struct command *command)
{
    if (command->action == ACTION_CHECK)
        return check(inspection);
    summary_say_early_damage(inspection->tree);
    if (command->action == ACTION_LIST)
        return print_path(inspection, command->path_count ? command->paths[0] : ".", print_names);
    bool done = true;
    for (int i = 0; i < command->path_count && !inspection->write_error; i++)
        done &= print_path(inspection, command->paths[i], print_file);
    return done;
}

enum status inspect_run(const struct command *command)
{
    /* Held back until the index is saved, or `--cat | head` would index again every time. */
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);

    struct inspection inspection = { 0 };
    struct tree_options options = command->tree;
    options.lazy = true;
    inspection.tree = tree_open(&options, &inspection.task.error);
    bool done = inspection.tree && tree_start(inspection.tree, &inspection.task.error);
    if (done)
        done = inspect(&inspection, command);
    else
        say("%s", inspection.task.error.message);
    if (inspection.tree)
        tree_close(inspection.tree);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (inspection.write_error)
        say("cannot write: %s", strerror(inspection.write_error));
    return done && !inspection.write_error ? STATUS_DONE : STATUS_FAILED;
}
