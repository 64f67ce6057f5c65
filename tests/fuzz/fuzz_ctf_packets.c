/*
 * The input is a metadata file and up to two stream files, with "\n====\n" between them. Whatever
 * is indexed must read again, with one line an event and at the size that was measured.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "views/core/escape.h"
#include "views/ctf/events.h"
#include "views/ctf/sizes.h"

enum { MAX_INPUT_BYTES = 8 << 10, MAX_CHUNKS = 8, EVENTS_A_CHUNK = 50 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const file_names[] = { "metadata", "one", "two" };

static void write_files(const char *folder, const uint8_t *data, size_t size, bool keep)
{
    static const char separator[] = "\n====\n";
    for (size_t i = 0; i < COUNT_OF(file_names); i++) {
        char path[256];
        snprintf(path, sizeof path, "%s/%s", folder, file_names[i]);
        if (!keep) {
            unlink(path);
            continue;
        }
        const uint8_t *end = memmem(data, size, separator, strlen(separator));
        size_t length = end ? (size_t)(end - data) : size;
        FILE *file = fopen(path, "wb");
        assert(file);
        fwrite(data, 1, length, file);
        fclose(file);
        length += end ? strlen(separator) : 0;
        data += length;
        size -= length;
    }
}

static uint64_t count_printable_lines(const struct text *text)
{
    uint64_t lines = 0;
    for (size_t at = 0, length; at < text->length; at += length) {
        bool ends = text->data[at] == '\n';
        length = ends ? 1 : printable_length((const uint8_t *)text->data + at, text->length - at);
        assert(length);
        lines += ends;
    }
    return lines;
}

static void check_log(const struct ctf_trace *trace, size_t key)
{
    struct log log = { 0 };
    ctf_events_describe(trace, key, &log);
    for (struct table_cursor at = { .table = log.table }; table_next(&at);) {
        struct text text = { 0 };
        struct error error;
        bool written = log.write(&log, at.chunk, WHOLE_SPAN, &text, &error);
        assert(written && text.length == at.bytes);
        uint64_t lines = count_printable_lines(&text);
        assert(key != ALL_EVENTS_KEY || lines == log.firsts[at.chunk + 1] - log.firsts[at.chunk]);
        text_free(&text);
    }
}

/* A few bytes can stand for a great deal of text, which is slow but no fault. */
static bool has_done_enough(void *trace)
{
    return ((struct ctf_trace *)trace)->index.chunks.count > MAX_CHUNKS;
}

static void read_trace(struct ctf_trace *trace)
{
    struct task task = { .interrupted = has_done_enough, .requester = trace };
    struct ctf_indexing indexing = { .boundary = EVENTS_A_CHUNK };
    if (!ctf_sources_hash(&trace->sources, 1, &task) ||
        !ctf_index_and_measure(trace, indexing, &task)) {
        assert(task.error.kind == ERROR_INTERRUPTED || task.error.kind == ERROR_LIMIT);
        return;
    }
    for (size_t key = 0; key < class_key(trace, 0); key++)
        check_log(trace, key);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[128];
    snprintf(folder, sizeof folder, "%s/qbdtfs-fuzz-XXXXXX",
             access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
    if (!size || size > MAX_INPUT_BYTES || !mkdtemp(folder))
        return 0;
    write_files(folder, data, size, true);
    struct error error;
    struct ctf_trace *trace = ctf_trace_open(&(struct tree_options){ .trace = folder }, &error);
    if (trace) {
        read_trace(trace);
        ctf_trace_close(trace);
    }
    write_files(folder, data, size, false);
    rmdir(folder);
    return 0;
}
