/*
 * The input is a log, after one byte that chooses its format and one for the size of the pieces
 * that it is parsed in. The trace must not depend on that size, and must read back with no damage.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/import/log.h"
#include "tests/support/fuzzing.h"

enum { PREFIX_SIZE = 2 };

/* Empty if the text is refused. */
static struct text convert(const struct file *file, const char *format, size_t piece_bytes,
                           bool only_opens)
{
    struct task task = { 0 };
    struct text_log *log;
    struct text trace = { 0 };
    struct log_options options = { format, .piece_bytes = piece_bytes };
    if (!text_log_open(&log, file, &options, &task.error) || !log)
        return trace;
    if (only_opens) {
        text_log_close(log);
        return trace;
    }
    char path[32];
    int fd = memfd_create("trace", MFD_CLOEXEC);
    if (!text_log_convert(log, fd, 1, &(struct progress){ 0 }, &task))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    trace = disk_file(path);
    close(fd);
    text_log_close(log);
    return trace;
}

static void read_back(const struct text *trace)
{
    static const char *const paths[] = { "trace.txt", "calls/tree.txt", "registers/end.txt",
                                         "memory/writes.txt", "modules/index.txt" };
    struct tree *tree = fuzz_open(trace->data, trace->length, OPTIONS(0));
    if (!tree)
        abort();
    char *info = file_text(tree, "info.txt");
    if (!strstr(info, "\ndamage: none\n")) {
        fputs(info, stderr);
        abort();
    }
    free(info);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        fuzz_ask(tree, paths[i]);
    tree_close(tree);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {
        NULL,    "unidbg",    "gumtrace",     "tarmac",
        "tenet", "tenet-pin", "tenet-frinet", "tenet-frinet-slow"
    };
    if (size < PREFIX_SIZE)
        return 0;
    const char *format = formats[data[0] % COUNT_OF(formats)];
    struct file file = { memfd_create("log", MFD_CLOEXEC), .size = size - PREFIX_SIZE };
    if (!file_write(&file, 0, data + PREFIX_SIZE, file.size))
        abort();
    /* Opening runs the parsers. Each further stage takes far longer, so only some inputs reach it.
     */
    struct text whole = convert(&file, format, 0, size % 2), cut = { 0 };
    if (whole.length)
        cut = convert(&file, format, 2U * data[1] + 2, false);
    file_close(&file);
    if (whole.length != cut.length ||
        (whole.length && memcmp(whole.data, cut.data, cut.length) != 0))
        abort();
    if (whole.length && size % 8 == 0)
        read_back(&whole);
    text_free(&whole);
    text_free(&cut);
    return 0;
}
