/*
 * The one policy for what an outside or system call does to memory. What the trace recorded of the
 * call comes first, the table says the rest, and a call that neither explains may have changed
 * anything, most likely what its arguments point at.
 */
#include "decoder/analysis/memory/event_stream.h"

enum {
    SCRATCH_SIZE = 8192,
    RELEASED_SIZE = 32, /* allocators keep their lists in the first bytes of a free block */
    LOWEST_POINTER = 1 << 16,
    FRAMES_SEARCHED = 64,
    LARGEST_STACK = 1 << 24,
};

struct call_emitter {
    struct event_stream *stream;
    const struct call *call; /* or NULL */
    struct named_call named;
    struct effects effects;
    const struct transfer *transfers;
    size_t transfer_count;
};

bool effects_are_vague(const struct effects *effects)
{
    bool is_vague = effects->reads_more || effects->is_partial;
    for (unsigned i = 0; i < effects->count; i++)
        is_vague |= effects->list[i].extent != EXTENT_EXACT ||
                    (effects->list[i].kind == EFFECT_DERIVED && !effects->list[i].has_pieces);
    for (unsigned i = 0; i < effects->piece_count; i++)
        is_vague |= effects->pieces[i].kind == EFFECT_DERIVED ||
                    (effects->pieces[i].kind == EFFECT_CONVERTED && !effects->pieces[i].byte_count);
    return is_vague && effects->wants_memory;
}

/* What the chunk has shown, and then what the visitor knows beyond it. */
struct layered_peek {
    struct contents *contents; /* or NULL */
    const struct peek *beyond; /* or NULL */
};

static void fill_layered(void *context, enum peek_time time, uint64_t address, int16_t *values,
                         size_t size)
{
    const struct layered_peek *layers = context;
    if (time == PEEK_BEFORE && layers->contents)
        contents_fill(layers->contents, address, values, size);
    /* A longer request is for a string, which needs nothing past its NUL. */
    size_t known = 0;
    while (known < size && (values[known] > 0 || (!values[known] && size <= sizeof(uint64_t))))
        known++;
    if (layers->beyond && known < size && values[known] == UNKNOWN_BYTE)
        layers->beyond->fill(layers->beyond->context, time, address + known, values + known,
                             size - known);
}

static void find_effects(struct call_emitter *emitter)
{
    struct event_stream *stream = emitter->stream;
    const struct event_visitor *visitor = stream->visitor;
    struct named_call *named = &emitter->named;
    struct layered_peek layers = { stream->has_contents ? &stream->contents : NULL, NULL };
    struct peek peek = { fill_layered, &layers };
    call_observe(stream->trace, stream->replay, emitter->call,
                 stream->step ? stream->step->after : NULL, named);
    effects_find(named->name, &named->observed, layers.contents ? &peek : NULL, &emitter->effects);
    if (named->observed.is_system && trace_knows_kernel_writes(stream->trace)) {
        /* The transfers will give the strings, so the chunk's contents are not needed. */
        emitter->effects.is_partial = emitter->effects.reads_more = false;
        emitter->effects.wants_memory = false;
        emitter->effects.peek_use = PEEK_USELESS;
    }
    if (visitor->peek_for && effects_are_vague(&emitter->effects) &&
        (layers.beyond = visitor->peek_for(visitor->context, emitter->call)))
        effects_find(named->name, &named->observed, &peek, &emitter->effects);
}

/* A buffer on the stack ends with its frame, however far the call might otherwise reach. */
static void confine_to_frame(const struct call_emitter *emitter, struct effect *range)
{
    const struct call *call = emitter->call;
    if (range->extent == EXTENT_EXACT || !(call->flags & CALL_HAS_BASE) ||
        range->address - call->base >= LARGEST_STACK)
        return;
    for (unsigned left = FRAMES_SEARCHED; left && call->parent; left--) {
        call = replay_call(emitter->stream->replay, call->parent);
        if (call->kind != CALL_ROOT && (call->flags & CALL_HAS_BASE) &&
            call->base > range->address) {
            range->size =
                min_u64(range->size, max_u64(call->base - range->address, range->byte_count));
            return;
        }
    }
}

static void emit_doubt(struct call_emitter *emitter, enum event_role role, uint64_t address,
                       uint64_t size, unsigned argument)
{
    const struct arch *arch = emitter->stream->trace->arch;
    address = address_untagged(arch, address);
    struct memory_event event = { .range = { address, address_room(arch, address, size),
                                             .kind = EFFECT_OUTSIDE, .extent = EXTENT_AT_MOST,
                                             .argument = (uint8_t)argument },
                                  .role = role };
    if (!size || address < LOWEST_POINTER)
        return;
    if (role == MEM_EXPOSED)
        confine_to_frame(emitter, &event.range);
    event_stream_emit(emitter->stream, &event);
}

static struct effect transfer_range(const struct call_emitter *emitter,
                                    const struct transfer *transfer)
{
    const struct arch *arch = emitter->stream->trace->arch;
    uint64_t address = address_untagged(arch, transfer->address);
    return (struct effect){ address, address_room(arch, address, transfer->length),
                            .kind = transfer->is_write ? EFFECT_OUTSIDE : EFFECT_READ,
                            .argument = NO_ARGUMENT };
}

/* How many bytes two ranges share, if both are reads or both are writes. */
static uint64_t shared_size(const struct effect *a, const struct effect *b)
{
    if (!a->size || !b->size || (a->kind == EFFECT_READ) != (b->kind == EFFECT_READ) ||
        !ranges_overlap(a->address, a->size, b->address, b->size))
        return 0;
    return min_u64(a->address + (a->size - 1), b->address + (b->size - 1)) -
           max_u64(a->address, b->address) + 1;
}

/* Whether the table knows where a write's bytes come from, which no transfer says. */
static bool has_origin(const struct effect *effect)
{
    return effect->extent == EXTENT_EXACT && effect->kind != EFFECT_READ &&
           effect->kind != EFFECT_OUTSIDE;
}

/* Whether the transfers say all that this effect from the table would. */
static bool is_superseded(const struct call_emitter *emitter, const struct effect *effect)
{
    bool are_complete =
        emitter->named.observed.is_system && trace_knows_kernel_writes(emitter->stream->trace);
    if (are_complete && effect->kind == EFFECT_READ && effect->extent != EXTENT_EXACT)
        return true;
    uint64_t covered = 0;
    for (size_t i = 0; i < emitter->transfer_count; i++) {
        struct effect range = transfer_range(emitter, &emitter->transfers[i]);
        covered += shared_size(effect, &range);
    }
    return covered && !has_origin(effect) &&
           (effect->extent != EXTENT_EXACT || covered >= effect->size);
}

/* Adds to a transfer's event what the table says of the same bytes. */
static void explain_transfer(const struct call_emitter *emitter, struct memory_event *event)
{
    struct effect *range = &event->range;
    const struct effect *effect = emitter->effects.list;
    for (unsigned left = emitter->effects.count; left; left--, effect++) {
        uint64_t shared = shared_size(effect, range);
        if (!shared)
            continue;
        range->argument = effect->argument;
        if (has_origin(effect) && shared == range->size) {
            event->role = MEM_READ;
            event->only_shows = true;
            range->kind = EFFECT_READ;
        } else if (effect->kind == EFFECT_COPY && shared == range->size) {
            range->kind = EFFECT_COPY;
            range->source = effect->source + (range->address - effect->address);
        } else if (effect->kind != EFFECT_READ && effect->kind != EFFECT_OUTSIDE) {
            range->kind = EFFECT_DERIVED;
        }
        return;
    }
}

static void emit_transfers(struct call_emitter *emitter, bool writes)
{
    struct event_stream *stream = emitter->stream;
    for (size_t i = 0; i < emitter->transfer_count && !stream->failed; i++) {
        const struct transfer *transfer = &emitter->transfers[i];
        struct memory_event event = { transfer_range(emitter, transfer),
                                      writes ? MEM_WRITE : MEM_READ,
                                      .effects = emitter->call ? &emitter->effects : NULL };
        struct effect *range = &event.range;
        if (transfer->is_write != writes || !range->size)
            continue;
        if (writes && transfer->done_before > transfer->number + 1)
            event.done_before = transfer->done_before;
        explain_transfer(emitter, &event);
        if (transfer->byte_count &&
            (stream->has_contents ||
             (range->address <= stream->visitor->last &&
              range->address + (range->size - 1) >= stream->visitor->first))) {
            range->bytes = transfer_bytes(stream->trace, transfer, stream->replay, &stream->reader,
                                          &stream->error);
            range->byte_count = (uint32_t)min_u64(transfer->byte_count, range->size);
            stream->failed = !range->bytes;
        }
        if (!stream->failed)
            event_stream_emit(stream, &event);
    }
}

/* Where one of the effects copies all of a read, or 0. */
static uint64_t find_copy(const struct effect *read, const struct effect *effects, unsigned count)
{
    for (const struct effect *copy = effects; copy < effects + count; copy++)
        if (copy->kind == EFFECT_COPY && copy->extent == EXTENT_EXACT &&
            copy->source == read->address && copy->size + read->ends_in_nul >= read->size &&
            copy->size <= read->size)
            return copy->address;
    return 0;
}

static void emit_effect(struct call_emitter *emitter, const struct effect *effect)
{
    const struct effects *effects = &emitter->effects;
    struct memory_event event = { *effect, effect->kind == EFFECT_READ ? MEM_READ : MEM_WRITE,
                                  .effects = effects };
    if (is_superseded(emitter, effect))
        return;
    if (effect->has_pieces) {
        event.whole = effect;
        for (unsigned i = 0; i < effects->piece_count; i++) {
            event.range = effects->pieces[i];
            event_stream_emit(emitter->stream, &event);
        }
        return;
    }
    if (event.role == MEM_READ)
        event.copied_to = max_u64(find_copy(effect, effects->list, effects->count),
                                  find_copy(effect, effects->pieces, effects->piece_count));
    confine_to_frame(emitter, &event.range);
    /* How much of a context the call really reads or writes is not known. */
    if (effect->is_context)
        event.range.extent = EXTENT_AT_MOST;
    event_stream_emit(emitter->stream, &event);
}

static void emit_unknown_effects(struct call_emitter *emitter)
{
    const struct observed_call *call = &emitter->named.observed;
    unsigned count = call->argument_count && !emitter->call->objc ? call->argument_count
                     : call->is_system                            ? SYSCALL_ARGUMENTS
                                                                  : USUAL_ARGUMENTS;
    if (call->is_system && emitter->named.name)
        count = trace_syscall(emitter->stream->trace, emitter->call).argument_count;
    for (unsigned i = 0; i < count && i < MAX_ARGUMENTS; i++)
        if (call->known_arguments >> i & 1)
            emit_doubt(emitter, MEM_EXPOSED, call->arguments[i], EXPOSED_SIZE, i);
    event_stream_emit(emitter->stream, &(struct memory_event){ .role = MEM_UNSEEN });
}

/* A log may give the string that a call's result points at. */
static void emit_returned_string(struct call_emitter *emitter)
{
    const struct observed_call *call = &emitter->named.observed;
    const struct arch *arch = call->abi->arch;
    uint64_t address = address_untagged(arch, call->result);
    for (unsigned i = 0; call->has_result && address && i < call->string_count; i++) {
        const struct captured_string *string = &call->strings[i];
        uint64_t wanted = (uint64_t)string->size + !string->is_cut;
        if (string->argument != AT_RESULT || !wanted ||
            address_room(arch, address, wanted) < wanted)
            continue;
        struct effect range = { address,
                                wanted,
                                .bytes = string->bytes,
                                .byte_count = string->size,
                                .ends_in_nul = !string->is_cut,
                                .argument = NO_ARGUMENT };
        event_stream_emit(emitter->stream,
                          &(struct memory_event){ range, MEM_READ, .effects = &emitter->effects,
                                                  .only_shows = true });
    }
}

static void emit_call(struct call_emitter *emitter)
{
    const struct observed_call *call = &emitter->named.observed;
    const struct effects *effects = &emitter->effects;
    bool is_fresh = effects->result == RESULT_FRESH;
    bool stays = is_fresh && address_untagged(call->abi->arch, call->result) == effects->released;
    if (is_fresh && call->has_result && !stays)
        emit_doubt(emitter, MEM_ALLOCATED, call->result, effects->allocated, NO_ARGUMENT);
    emit_transfers(emitter, false);
    for (unsigned i = 0; i < effects->count; i++)
        emit_effect(emitter, &effects->list[i]);
    if (!stays)
        emit_doubt(emitter, MEM_RELEASED, effects->released, RELEASED_SIZE, NO_ARGUMENT);
    if (!call->is_system && call->stack > SCRATCH_SIZE)
        emit_doubt(emitter, MEM_SCRATCH, call->stack - SCRATCH_SIZE,
                   SCRATCH_SIZE - call->abi->call_push, NO_ARGUMENT);
    if (effects->is_partial)
        emit_unknown_effects(emitter);
    emit_transfers(emitter, true);
    emit_returned_string(emitter);
}

enum peek_use call_events_emit(struct event_stream *stream, const struct call *call,
                               size_t transfer_count)
{
    struct call_emitter emitter;
    emitter.stream = stream;
    emitter.call = call;
    emitter.transfers = stream->transfers;
    emitter.transfer_count = transfer_count;
    if (!call || call_is_followed(stream->trace, call)) {
        emitter.call = NULL;
        emitter.effects.count = 0;
        emit_transfers(&emitter, false);
        emit_transfers(&emitter, true);
        return PEEK_USELESS;
    }
    find_effects(&emitter);
    if (stream->visitor->begin_call)
        stream->visitor->begin_call(stream->visitor->context, stream->step->outgoing,
                                    &emitter.effects);
    emit_call(&emitter);
    return emitter.effects.peek_use;
}
