/* memory/BUFFER/N.txt and N.bin. */
#include "views/execution/memory/buffer.h"
#include "views/execution/memory/memory.h"
#include "views/execution/memory/sources.h"

enum { ROW = 16 };

static void put_row(struct text *out, uint64_t address, const struct memory_byte *bytes,
                    size_t count)
{
    int16_t values[ROW];
    text_hex(out, address);
    text_char(out, ' ');
    for (size_t i = 0; i < count; i++) {
        values[i] = (int16_t)(bytes[i].is_known ? bytes[i].value : -1);
        text_char(out, ' ');
        text_value_bytes(out, &values[i], 1);
    }
    text_repeat(out, ' ', 3 * (ROW - count) + 2);
    text_value_column(out, values, count);
    text_char(out, '\n');
}

/* With no `sources`, the raw bytes. */
static void put_bytes(struct text *out, struct sources *sources, uint64_t address,
                      const struct memory_byte *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (!sources) {
            text_char(out, (char)(bytes[at].is_known ? bytes[at].value : 0));
            continue;
        }
        if (at % ROW == 0)
            put_row(out, address + at, bytes + at, min_u64(ROW, size - at));
        sources_add(sources, address + at, &bytes[at]);
    }
}

static bool write_bytes(const struct node *node, struct text *out, struct sources *sources,
                        struct task *task)
{
    const struct execution *execution = execution_of(node);
    struct memory memory = memory_of(execution);
    struct moment moment = node_question(node)->moment;
    struct buffer_name name;
    struct buffer buffer;
    buffer_parse(word_of(node_question(node)->word), &name);
    moment_settle(&moment, trace_length(execution->trace));
    if (!buffer_settle(execution, &name, moment, &buffer, &task->error))
        return false;
    struct memory_byte *bytes = calloc(min_u64(buffer.size, MEMORY_AT_MOST), sizeof *bytes);
    bool sound = bytes || fail_memory(&task->error);
    for (uint64_t at = 0; sound && at < buffer.size; at += MEMORY_AT_MOST) {
        size_t size = min_u64(buffer.size - at, MEMORY_AT_MOST);
        sound = memory_at(&memory, buffer.address + at, size, moment.number + moment.after, NULL,
                          bytes, task);
        if (sound)
            put_bytes(out, sources, buffer.tag | (buffer.address + at), bytes, size);
    }
    free(bytes);
    return sound;
}

static bool write_dump(const struct node *node, struct text *out, struct task *task)
{
    struct sources sources = { .trace = execution_of(node)->trace };
    bool sound = write_bytes(node, out, &sources, task);
    sources_finish(&sources);
    if (sources.lines.failed)
        out->failed = true;
    else if (sources.lines.length)
        text_bytes(out, sources.lines.data, sources.lines.length);
    text_free(&sources.lines);
    return sound;
}

static bool write_raw(const struct node *node, struct text *out, struct task *task)
{
    return write_bytes(node, out, NULL, task);
}

const struct view dump_file = { NODE_FILE, .exists = execution_moment_exists, .write = write_dump };
const struct view raw_dump_file = { NODE_FILE, .exists = execution_moment_exists,
                                    .write = write_raw };
