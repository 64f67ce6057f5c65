#include "decoder/memory/io.h"

#include "decoder/memory/recall.h"

enum {
    TABLE_GAP = 256,      /* between the entries of one table that one instruction touches */
    RECALL_BUDGET = 1024, /* chunks, for the bytes that only library calls touched */
    BUDGET_FOR_ONE = 64,
};

struct grouping {
    const struct arch *arch;
    const struct call *call;
    unsigned argument_count;
    struct io *io;
    uint16_t last_site;
};

static struct passage *passage_of(const struct io *io, const struct io_buffer *buffer,
                                  uint64_t offset)
{
    struct traffic_cell *cell = shadow_find(&io->shadow, buffer->address + offset);
    return cell && cell->sides[buffer->side].is_used ? &cell->sides[buffer->side] : NULL;
}

int io_byte(const struct io *io, const struct io_buffer *buffer, uint64_t offset)
{
    const struct passage *passage = passage_of(io, buffer, offset);
    return passage && passage->has_value ? passage->value : -1;
}

static uint8_t argument_at(const struct grouping *grouping, uint64_t address)
{
    for (unsigned i = 0; i < grouping->argument_count; i++)
        if ((grouping->call->known_arguments >> i & 1) &&
            address_untagged(grouping->arch, grouping->call->arguments[i]) == address)
            return (uint8_t)i;
    return NO_ARGUMENT;
}

static bool add_byte(struct grouping *grouping, enum side side, uint64_t address, uint16_t site,
                     struct error *error)
{
    struct io *io = grouping->io;
    struct io_buffer *last = io->buffers.count ? &io->buffers.items[io->buffers.count - 1] : NULL;
    struct io_buffer next = { address, 1, side, argument_at(grouping, address),
                              (grouping->call->flags & CALL_HAS_RESULT) &&
                                  address_untagged(grouping->arch, grouping->call->result) ==
                                      address };
    uint64_t gap = site == grouping->last_site ? TABLE_GAP : 0;
    grouping->last_site = site;
    if (last && last->side == side && next.argument == NO_ARGUMENT &&
        address - (last->address + last->size) <= gap) {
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
        const struct traffic_cell *cells = (const struct traffic_cell *)page->cells;
        for (size_t at = 0; at < SHADOW_PAGE; at++)
            if (cells[at].sides[side].is_used &&
                !add_byte(grouping, side, page->address + at, cells[at].sides[side].site, error))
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

/* Bytes that only library calls touched may be known from before the call, or from after it. */
static bool complete(const struct memory *memory, const struct call *call, struct io *io,
                     const struct io_buffer *buffer, size_t *budget, struct task *task)
{
    size_t size = 0;
    for (size_t at = 0; at < min_u64(buffer->size, IO_MOST_BYTES); at++) {
        const struct passage *passage = passage_of(io, buffer, at);
        size = passage && !passage->has_value ? at + 1 : size;
    }
    if (!size)
        return true;
    struct recalled *bytes = calloc(size, sizeof *bytes);
    size_t share = min_u64(--*budget, BUDGET_FOR_ONE), given = share;
    bool sound =
        bytes ? recall(memory, buffer->address, size,
                       buffer->side == SIDE_IN ? call->first : call->last + 1, &share, bytes, task)
              : fail_memory(&task->error);
    *budget -= given - share;
    for (size_t at = 0; sound && at < size; at++) {
        struct passage *passage = passage_of(io, buffer, at);
        if (passage && !passage->has_value && !bytes[at].is_unconfirmed) {
            passage->value = bytes[at].value;
            passage->has_value = bytes[at].is_known;
        }
    }
    free(bytes);
    return sound;
}

bool io_find(const struct memory *memory, const struct call *call, unsigned argument_count,
             struct io *io, struct task *task)
{
    struct grouping grouping = { memory->trace->arch, call, argument_count, io, 0 };
    if (!traffic_follow(memory, call, &io->shadow, task))
        return false;
    array_sort(&io->shadow.pages, compare_pages);
    if (!group(&grouping, SIDE_IN, &task->error) || !group(&grouping, SIDE_OUT, &task->error))
        return false;
    array_sort(&io->buffers, compare_buffers);
    size_t budget = RECALL_BUDGET;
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
