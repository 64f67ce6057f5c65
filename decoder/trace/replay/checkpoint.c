#include "decoder/trace/replay/checkpoint.h"

enum { WORD = sizeof(uint64_t) };

struct stretch {
    size_t offset, size;
};

/* The parts of a thread that follow its head, whose flags say which there are. */
static size_t register_stretches(const struct trace *trace, const struct thread *thread,
                                 struct stretch stretches[6])
{
    const size_t sets[] = { offsetof(struct thread, now), offsetof(struct thread, early_anchor),
                            offsetof(struct thread, prior) };
    const bool present[] = { true, thread->has_early_anchor, thread->has_prior };
    size_t count = 0;
    for (unsigned i = 0; i < COUNT_OF(sets); i++) {
        if (!present[i])
            continue;
        stretches[count++] =
            (struct stretch){ sets[i], offsetof(struct registers, general[MAX_REGISTERS]) };
        if (trace_has(trace, HAS_VECTORS))
            stretches[count++] = (struct stretch){ sets[i] + offsetof(struct registers, vectors),
                                                   vector_bytes(trace) };
    }
    return count;
}

static const struct stretch head = { 0, offsetof(struct thread, now) };

static uint8_t *pack(uint8_t *to, const struct thread *thread, struct stretch stretch)
{
    for (size_t at = 0; at < stretch.size; at += WORD)
        to += varint_store(to, load_le64((const uint8_t *)thread + stretch.offset + at));
    return to;
}

static void unpack(const uint8_t **from, struct thread *thread, struct stretch stretch)
{
    for (size_t at = 0; at < stretch.size; at += WORD)
        store_le64((uint8_t *)thread + stretch.offset + at, varint_load(from));
}

bool checkpoint_write(struct trace *trace, const struct thread *thread)
{
    if (!array_reserve(&trace->checkpoints, sizeof *thread / WORD * VARINT_MAX))
        return false;
    struct stretch stretches[6];
    uint8_t *to = pack(trace->checkpoints.items + trace->checkpoints.count, thread, head);
    for (size_t i = 0, count = register_stretches(trace, thread, stretches); i < count; i++)
        to = pack(to, thread, stretches[i]);
    trace->checkpoints.count = to - trace->checkpoints.items;
    return true;
}

bool checkpoint_read(struct replay *replay)
{
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread || !array_append(&replay->threads, &thread, 1)) {
        free(thread);
        return machine_out_of_memory(replay);
    }
    struct stretch stretches[6];
    unpack(&replay->checkpoint, thread, head);
    for (size_t i = 0, count = register_stretches(replay->trace, thread, stretches); i < count; i++)
        unpack(&replay->checkpoint, thread, stretches[i]);
    replay->thread = thread;
    const struct traced_thread *traced = &replay->trace->threads.items[thread->index];
    if (!traced->has_id)
        return true;
    uint64_t *slot = map_add(&replay->thread_slots, traced->id);
    if (!slot)
        return machine_out_of_memory(replay);
    *slot = replay->threads.count - 1;
    return true;
}

void checkpoint_switch(struct replay *replay, uint64_t id)
{
    const uint64_t *slot;
    if (replay->observer)
        replay->observer->switch_thread(replay->indexer, id);
    else if ((slot = map_find(&replay->thread_slots, id)))
        replay->thread = replay->threads.items[*slot];
    else
        checkpoint_read(replay);
}
