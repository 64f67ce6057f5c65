#include "decoder/analysis/memory/io.h"

#include "decoder/analysis/memory/memory_at.h"

enum {
    TABLE_GAP = 256,      /* between the entries of one table that one instruction touches */
    LOOKUP_BUDGET = 1024, /* chunks, for the bytes that only library calls touched */
    BUDGET_FOR_ONE = 64,
    CONFIRMING_BUDGET = 64, /* for the inputs that were first read after a call of unknown effect */
};

struct grouping {
    const struct memory *memory;
    const struct trace *trace;
    const struct call *call;
    unsigned argument_count;
    struct io *io;
    struct byte_use last;
};

static struct byte_use *use_of(const struct io *io, const struct io_buffer *buffer, uint64_t offset)
{
    struct call_byte *cell = shadow_find(&io->shadow, buffer->address + offset);
    return cell && cell->sides[buffer->side].is_used ? &cell->sides[buffer->side] : NULL;
}

int io_byte(const struct io *io, const struct io_buffer *buffer, uint64_t offset)
{
    const struct byte_use *use = use_of(io, buffer, offset);
    return use && use->has_value ? use->value : -1;
}

static uint8_t argument_at(const struct grouping *grouping, uint64_t address)
{
    for (unsigned i = 0; i < grouping->argument_count; i++)
        if ((grouping->call->known_arguments >> i & 1) &&
            address_untagged(grouping->trace->arch, grouping->call->arguments[i]) == address)
            return (uint8_t)i;
    return NO_ARGUMENT;
}

/* Whether a byte at which no argument points carries on the buffer below it. */
static bool carries_on(const struct grouping *grouping, const struct io_buffer *buffer,
                       uint64_t address, struct byte_use use)
{
    uint64_t gap = address - (buffer->address + buffer->size);
    if (gap)
        return gap <= TABLE_GAP && use.site == grouping->last.site;
    /* A module's tables lie end to end, and each has its own reader. */
    bool is_constant = buffer->side == SIDE_IN && buffer->argument == NO_ARGUMENT &&
                       is_module_data(grouping->trace, address, grouping->call->first);
    return !is_constant || use.function == grouping->last.function;
}

static bool add_byte(struct grouping *grouping, enum side side, uint64_t address,
                     struct byte_use use, struct error *error)
{
    struct io *io = grouping->io;
    const struct call *call = grouping->call;
    struct io_buffer *last = io->buffers.count ? &io->buffers.items[io->buffers.count - 1] : NULL;
    struct io_buffer next = { address, 1, side, .argument = argument_at(grouping, address),
                              .is_guessed = use.is_guessed };
    next.is_result = (call->flags & CALL_HAS_RESULT) &&
                     address_untagged(grouping->trace->arch, call->result) == address;
    bool joins = last && last->side == side && next.argument == NO_ARGUMENT &&
                 carries_on(grouping, last, address, use);
    grouping->last = use;
    if (joins) {
        last->size = address - last->address + 1;
        last->is_guessed |= use.is_guessed;
        return true;
    }
    if (io->buffers.count == IO_MOST_BUFFERS)
        return fail_limit(error, "the call touches more than %d buffers: ask about its callees",
                          IO_MOST_BUFFERS);
    return array_append(&io->buffers, &next, 1) || fail_memory(error);
}

static int compare_pages(const void *a, const void *b)
{
    return ORDER((*(struct shadow_page *const *)a)->address,
                 (*(struct shadow_page *const *)b)->address);
}

static bool group(struct grouping *grouping, enum side side, struct error *error)
{
    const struct shadow *shadow = &grouping->io->shadow;
    for (size_t i = 0; i < shadow->pages.count; i++) {
        const struct shadow_page *page = shadow->pages.items[i];
        const struct call_byte *cells = (const struct call_byte *)page->cells;
        for (size_t at = 0; at < SHADOW_PAGE; at++)
            if (cells[at].sides[side].is_used &&
                !add_byte(grouping, side, page->address + at, cells[at].sides[side], error))
                return false;
    }
    return true;
}

static int compare_buffers(const void *a, const void *b)
{
    const struct io_buffer *first = a, *second = b;
    return first->side != second->side             ? ORDER(first->side, second->side)
           : first->argument != second->argument   ? ORDER(first->argument, second->argument)
           : first->is_result != second->is_result ? ORDER(second->is_result, first->is_result)
                                                   : ORDER(first->address, second->address);
}

/* Whether memory before or after the call should be asked about a byte. */
static bool is_open(const struct io *io, const struct io_buffer *buffer, const struct byte_use *use,
                    bool confirms_inputs)
{
    if (confirms_inputs)
        return use->is_late && use->has_value;
    return !use->has_value || (io->has_unseen && buffer->side == SIDE_OUT);
}

static void take_answer(struct io_buffer *buffer, struct byte_use *use,
                        const struct memory_byte *byte)
{
    bool is_told = byte->is_known ? !byte->is_unconfirmed : byte->cause == CAUSE_DISPUTED;
    if (use->is_late && byte->is_known && use->value == byte->value) {
        use->has_value |= is_told;
        use->is_late = !is_told;
    } else if (use->is_late) {
        /* What was there at the start is no input if the call went on to read something else. */
        use->has_value &= !is_told;
    } else if (is_told) {
        use->value = byte->value;
        use->has_value = byte->is_known;
    } else {
        buffer->is_unconfirmed |= use->has_value;
    }
}

/*
 * Bytes that only library calls used may be known from before the call, or from after it. Outside
 * code may have changed what the call wrote, and what it read.
 */
static bool complete(const struct grouping *grouping, struct io_buffer *buffer,
                     bool confirms_inputs, size_t *budget, struct task *task)
{
    const struct io *io = grouping->io;
    size_t size = 0;
    for (size_t at = 0; at < min_u64(buffer->size, IO_MOST_BYTES); at++) {
        const struct byte_use *use = use_of(io, buffer, at);
        size = use && is_open(io, buffer, use, confirms_inputs) ? at + 1 : size;
    }
    if (!size)
        return true;
    struct memory_byte *bytes = calloc(size, sizeof *bytes);
    bool sound = bytes || fail_memory(&task->error);
    if (sound && *budget > 1) {
        size_t share = min_u64(--*budget, BUDGET_FOR_ONE), given = share;
        uint64_t number =
            buffer->side == SIDE_IN ? grouping->call->first : grouping->call->last + 1;
        sound = memory_at(grouping->memory, buffer->address, size, number, &share, bytes, task);
        *budget -= given - share;
    }
    for (size_t at = 0; sound && at < size; at++) {
        struct byte_use *use = use_of(io, buffer, at);
        if (!use || !is_open(io, buffer, use, confirms_inputs))
            continue;
        take_answer(buffer, use, &bytes[at]);
        buffer->is_unconfirmed |= confirms_inputs && use->is_late && use->has_value;
    }
    free(bytes);
    return sound;
}

static bool complete_all(const struct grouping *grouping, bool confirms_inputs, size_t budget,
                         struct task *task)
{
    struct io *io = grouping->io;
    for (size_t i = 0; i < io->buffers.count; i++)
        if (!complete(grouping, &io->buffers.items[i], confirms_inputs, &budget, task))
            return false;
    return true;
}

bool io_find(const struct memory *memory, const struct call *call, unsigned argument_count,
             struct io *io, struct task *task)
{
    struct grouping grouping = { memory, memory->trace, call, argument_count, .io = io };
    if (!call_bytes_collect(memory, call, &io->shadow, &io->has_unseen, task))
        return false;
    array_sort(&io->shadow.pages, compare_pages);
    if (!group(&grouping, SIDE_IN, &task->error) || !group(&grouping, SIDE_OUT, &task->error))
        return false;
    array_sort(&io->buffers, compare_buffers);
    return complete_all(&grouping, false, LOOKUP_BUDGET, task) &&
           (!io->has_unseen || complete_all(&grouping, true, CONFIRMING_BUDGET, task));
}

void io_free(struct io *io)
{
    array_free(&io->buffers);
    shadow_free(&io->shadow);
}
