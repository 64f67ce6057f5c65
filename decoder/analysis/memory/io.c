#include "decoder/analysis/memory/io.h"

#include "decoder/analysis/memory/memory_at.h"

enum {
    TABLE_GAP = 256,      /* between the entries of one table that one instruction touches */
    LOOKUP_BUDGET = 1024, /* chunks, for the bytes that only library calls touched */
    BUDGET_FOR_ONE = 64,
};

struct grouping {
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
                       is_module_data(grouping->trace, address);
    return !is_constant || use.function == grouping->last.function;
}

static bool add_byte(struct grouping *grouping, enum side side, uint64_t address,
                     struct byte_use use, struct error *error)
{
    struct io *io = grouping->io;
    const struct call *call = grouping->call;
    struct io_buffer *last = io->buffers.count ? &io->buffers.items[io->buffers.count - 1] : NULL;
    struct io_buffer next = { address, 1, side, argument_at(grouping, address), false };
    next.is_result = (call->flags & CALL_HAS_RESULT) &&
                     address_untagged(grouping->trace->arch, call->result) == address;
    bool joins = last && last->side == side && next.argument == NO_ARGUMENT &&
                 carries_on(grouping, last, address, use);
    grouping->last = use;
    if (joins) {
        last->size = address - last->address + 1;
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

/*
 * Bytes that only library calls touched may be known from before the call, or from after it, and
 * what it wrote may have been changed by outside code that it called.
 */
static bool complete(const struct memory *memory, const struct call *call, struct io *io,
                     const struct io_buffer *buffer, size_t *budget, struct task *task)
{
    size_t size = 0;
    bool is_doubted = io->has_unseen && buffer->side == SIDE_OUT;
    for (size_t at = 0; at < min_u64(buffer->size, IO_MOST_BYTES); at++) {
        const struct byte_use *use = use_of(io, buffer, at);
        size = use && (!use->has_value || is_doubted) ? at + 1 : size;
    }
    if (!size)
        return true;
    struct memory_byte *bytes = calloc(size, sizeof *bytes);
    size_t share = min_u64(--*budget, BUDGET_FOR_ONE), given = share;
    bool sound = bytes ? memory_at(memory, buffer->address, size,
                                   buffer->side == SIDE_IN ? call->first : call->last + 1, &share,
                                   bytes, task)
                       : fail_memory(&task->error);
    *budget -= given - share;
    for (size_t at = 0; sound && at < size; at++) {
        struct byte_use *use = use_of(io, buffer, at);
        bool is_told =
            bytes[at].is_known ? !bytes[at].is_unconfirmed : bytes[at].cause == CAUSE_DISPUTED;
        /* What was there at the start is no input if the call went on to read something else. */
        if (use && use->is_late && use->value != bytes[at].value)
            continue;
        if (use && (!use->has_value || is_doubted) && is_told) {
            use->value = bytes[at].value;
            use->has_value = bytes[at].is_known;
        }
    }
    free(bytes);
    return sound;
}

bool io_find(const struct memory *memory, const struct call *call, unsigned argument_count,
             struct io *io, struct task *task)
{
    struct grouping grouping = { memory->trace, call, argument_count, .io = io };
    if (!call_bytes_collect(memory, call, &io->shadow, &io->has_unseen, task))
        return false;
    array_sort(&io->shadow.pages, compare_pages);
    if (!group(&grouping, SIDE_IN, &task->error) || !group(&grouping, SIDE_OUT, &task->error))
        return false;
    array_sort(&io->buffers, compare_buffers);
    size_t budget = LOOKUP_BUDGET;
    for (size_t i = 0; i < io->buffers.count && budget > 1; i++)
        if (!complete(memory, call, io, &io->buffers.items[i], &budget, task))
            return false;
    return true;
}

void io_free(struct io *io)
{
    array_free(&io->buffers);
    shadow_free(&io->shadow);
}
