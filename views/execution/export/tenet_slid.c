/*
 * export/frinet/ and export/ghidra/: the Tenet files after a first line `slide=`, by which these
 * two rebase and which Tenet itself refuses. Ghidra also knows `fp` and `lr` only by their numbers.
 */
#include <inttypes.h>

#include "views/execution/export/export.h"
#include "views/execution/threads.h"

/* Chunk 0 is the first line, and chunk n is chunk n - 1 of the Tenet file. */
struct slid_log {
    struct log tenet;
    const struct segment *segments;
    bool numbers_registers;
};

/* Appends Tenet's text with `fp=` and `lr=` spelled `x29=` and `x30=`. */
static void put_numbered(struct text *out, const char *text, size_t length)
{
    const char *end = text + length;
    for (const char *equals = text; (equals = memchr(equals, '=', end - equals)); equals++) {
        const char *name = !memcmp(equals - 2, "fp", 2)   ? "x29"
                           : !memcmp(equals - 2, "lr", 2) ? "x30"
                                                          : NULL;
        if (name) {
            text_bytes(out, text, equals - 2 - text);
            text_put(out, name);
            text = equals;
        }
    }
    text_bytes(out, text, end - text);
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct slid_log *slid = log->context;
    if (!chunk) {
        const struct execution *execution = log->trace;
        text_format(out, "slide=0x%" PRIx64 "\n",
                    modules_item(execution->trace->modules, MAIN_MODULE)->base);
        return true;
    }
    if (slid->numbers_registers && out->counting)
        out->length += slid->segments[chunk - 1].renamed_count;
    if (!slid->numbers_registers || out->counting)
        return slid->tenet.write(&slid->tenet, chunk - 1, span, out, error);
    struct text plain = { 0 };
    bool written = slid->tenet.write(&slid->tenet, chunk - 1, span, &plain, error) &&
                   (!plain.failed || fail_memory(error));
    if (written && plain.length)
        put_numbered(out, plain.data, plain.length);
    text_free(&plain);
    return written;
}

static void close_log(struct log *log)
{
    struct slid_log *slid = log->context;
    if (slid->tenet.close)
        slid->tenet.close(&slid->tenet);
    free(slid);
}

static bool open_slid(const struct node *node, bool is_ghidra, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct segments *segments = execution_result(execution, &tenet_result, task);
    struct slid_log *slid = segments ? calloc(1, sizeof *slid) : NULL;
    if (!slid)
        return segments && fail_memory(&task->error);
    if (!tenet_log(node, &slid->tenet, task)) {
        free(slid);
        return false;
    }
    enum part part;
    slid->numbers_registers =
        is_ghidra && arch_register_slot(execution->trace->arch, "x29", &part) != NO_SLOT;
    slid->segments = segments_of_thread(segments, node_thread(node), &log->chunk_count);
    log->chunk_count++;
    log->write = write_chunk;
    log->close = close_log;
    log->trace = execution;
    log->context = slid;
    return true;
}

static bool open_frinet(const struct node *node, struct log *log, struct task *task)
{
    return open_slid(node, false, log, task);
}

static bool open_ghidra(const struct node *node, struct log *log, struct task *task)
{
    return open_slid(node, true, log, task);
}

static const struct view frinet_file = { NODE_FILE, .exists = thread_exists, .open = open_frinet };
static const struct view ghidra_file = { NODE_FILE, .exists = thread_exists, .open = open_ghidra };

static const struct view *resolve_frinet(const char *name, struct question *question)
{
    return threads_ask(name, &tenet_naming, question) ? &frinet_file : NULL;
}

static const struct view *resolve_ghidra(const char *name, struct question *question)
{
    return threads_ask(name, &tenet_naming, question) ? &ghidra_file : NULL;
}

const struct view frinet_folder = {
    NODE_FOLDER,
    .resolve = resolve_frinet,
    .names = "TID.trace",
    .list = tenet_list,
    .help = "TID.trace is one thread for Frinet: a line slide=BASE, and then ../tenet/TID.trace.\n",
};

const struct view ghidra_folder = {
    NODE_FOLDER,
    .resolve = resolve_ghidra,
    .names = "TID.trace",
    .list = tenet_list,
    .help = "TID.trace is one thread for Ghidra's Tenet loader: a line slide=BASE, and then\n"
            "../tenet/TID.trace with the registers under Ghidra's names.\n",
};
