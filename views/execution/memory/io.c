/* calls/N/io.txt. */
#include "decoder/analysis/memory/io.h"

#include "views/execution/diff/diff.h"
#include "views/execution/memory/memory.h"

static void put_buffer(struct text *out, const struct abi *abi, const struct io *io,
                       const struct io_buffer *buffer)
{
    int16_t values[IO_MOST_BYTES];
    size_t count = min_u64(buffer->size, IO_MOST_BYTES);
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)io_byte(io, buffer, i);
    text_put(out, buffer->side == SIDE_IN ? "in " : "out ");
    text_put(out, buffer->argument == NO_ARGUMENT
                      ? "-"
                      : arch_register_name(abi->arch, abi->arguments[buffer->argument], PART_64));
    text_char(out, ' ');
    text_hex(out, buffer->address);
    text_char(out, '+');
    text_decimal(out, buffer->size);
    text_char(out, ' ');
    text_value_bytes(out, values, count);
    text_char(out, ' ');
    text_value_column(out, values, count);
    text_put(out, buffer->is_guessed ? " guessed" : "");
    text_put(out, buffer->is_unconfirmed ? " unconfirmed" : "");
    text_char(out, '\n');
}

static bool write_io(const struct node *node, struct text *out, struct task *task)
{
    const struct execution *execution = execution_of(node);
    struct memory memory = memory_of(execution);
    struct call call;
    struct io io = { 0 };
    bool sound = execution_call_at(execution, node_question(node)->moment, &call, &task->error) &&
                 io_find(&memory, &call, execution->names.list.items[call.function].argument_count,
                         &io, task);
    for (size_t i = 0; sound && i < io.buffers.count; i++)
        put_buffer(out, execution->trace->abi, &io, &io.buffers.items[i]);
    io_free(&io);
    return sound;
}

static const struct view io_file = { NODE_FILE, .write = write_io };

static const struct entry call_entries[] = { { "io.txt", &io_file, NULL, 0 },
                                             { "diff", &call_diffs_folder, NULL, 0 },
                                             { 0 } };

static const struct view call_folder = {
    NODE_FOLDER,
    .exists = execution_moment_exists,
    .entries = call_entries,
    .help =
        "io.txt is about the innermost call running at this instruction, with its callees: the\n"
        "buffers that it read before writing them, and those that it left written outside its\n"
        "own stack frames.\n\n"
        "  in|out ARGUMENT ADDRESS+LEN BYTES |TEXT|\n\n"
        "ARGUMENT is the register that pointed at the buffer, or -. Up to 4096 bytes show, with\n"
        "?? for one that is not known, or that the call passed over, as in a table. A line\n"
        "ends in `guessed` if its length is only a bound, and in `unconfirmed` if a call of "
        "unknown\n"
        "effect may have changed its bytes.\n",
};

const struct view *call_resolve(const char *name, struct question *question)
{
    return parse_moment(word_of(name), &question->moment) ? &call_folder : NULL;
}
