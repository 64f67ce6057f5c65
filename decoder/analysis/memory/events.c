#include "decoder/analysis/memory/events.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/trace/replay/machine.h"

enum {
    SCRATCH_SIZE = 8192,
    SUSPECT_SIZE = 256,
    RELEASED_SIZE = 32, /* allocators keep their lists in the first bytes of a free block */
    LOWEST_POINTER = 1 << 16,
    MOST_PAGES = 1 << 15,
    MOST_SHARING = 64, /* calls that are looked at for ending together */
};

struct event_stream {
    const struct trace *trace;
    const struct replay *replay;
    const struct event_visitor *visitor;
    const struct step *step;
    uint64_t stamp;
    struct contents *contents; /* what the chunk has shown so far, if its calls need to know */
};

ALWAYS_INLINE bool is_wanted(const struct event_visitor *visitor, const struct effect *range)
{
    return range->address <= visitor->last && range->address + (range->size - 1) >= visitor->first;
}

ALWAYS_INLINE void emit(struct event_stream *stream, struct memory_event *event)
{
    event->stamp = stream->stamp++;
    event->step = stream->step;
    event->replay = stream->replay;
    if (stream->contents)
        contents_take(stream->contents, event);
    if (event->role == MEM_UNSEEN || is_wanted(stream->visitor, &event->range))
        stream->visitor->visit(stream->visitor->context, event);
}

static void emit_unseen(struct event_stream *stream)
{
    emit(stream, &(struct memory_event){ .role = MEM_UNSEEN });
}

static void emit_aside(struct event_stream *stream, enum event_role role, uint64_t address,
                       uint64_t size)
{
    address = address_untagged(stream->trace->arch, address);
    struct memory_event event = { .role = role,
                                  .range = { .address = address,
                                             .size =
                                                 address_room(stream->trace->arch, address, size),
                                             .kind = EFFECT_OUTSIDE,
                                             .extent = EXTENT_AT_MOST } };
    if (size && address >= LOWEST_POINTER)
        emit(stream, &event);
}

static void emit_effect(struct event_stream *stream, const struct effects *effects,
                        const struct effect *effect)
{
    struct memory_event event = { .range = *effect,
                                  .role = effect->kind == EFFECT_READ ? MEM_READ : MEM_WRITE,
                                  .name = effects->name };
    if (effect->is_context)
        event.range.extent = EXTENT_AT_MOST;
    for (const struct effect *copy = effect + 1; copy < effects->list + effects->count; copy++)
        if (copy->kind == EFFECT_COPY && copy->extent == EXTENT_EXACT &&
            copy->source == effect->address && copy->size == effect->size)
            event.copied_to = copy->address;
    emit(stream, &event);
}

static enum peek_use emit_call(struct event_stream *stream, const struct call *call)
{
    struct peek peek = { contents_peek, stream->contents };
    struct effects effects;
    if (!effects_of(stream->trace, stream->replay, call, stream->contents ? &peek : NULL, &effects))
        effects_captured(stream->trace, stream->replay, call, &effects);
    if (effects.result == RESULT_FRESH && (call->flags & CALL_HAS_RESULT) &&
        address_untagged(stream->trace->arch, call->result) != effects.released)
        emit_aside(stream, MEM_ALLOCATED, call->result, effects.allocated);
    for (unsigned i = 0; i < effects.count; i++)
        emit_effect(stream, &effects, &effects.list[i]);
    if (effects.result != RESULT_FRESH ||
        address_untagged(stream->trace->arch, call->result) != effects.released)
        emit_aside(stream, MEM_RELEASED, effects.released, RELEASED_SIZE);
    if (call->kind == CALL_OUTSIDE && (call->flags & CALL_HAS_BASE) && call->base > SCRATCH_SIZE)
        emit_aside(stream, MEM_SCRATCH, call->base - SCRATCH_SIZE,
                   SCRATCH_SIZE - (stream->trace->arch->link == NO_SLOT ? 8 : 0));
    if (!effects.is_partial)
        return effects.peek_use;
    for (unsigned i = 0; i < USUAL_ARGUMENTS; i++)
        if (call->known_arguments >> i & 1)
            emit_aside(stream, MEM_EXPOSED, call->arguments[i], SUSPECT_SIZE);
    emit_unseen(stream);
    return effects.peek_use;
}

enum peek_use events_of_call(const struct trace *trace, const struct replay *replay,
                             const struct call *call, const struct event_visitor *visitor)
{
    return emit_call(
        &(struct event_stream){ trace, replay, visitor, .stamp = stamp_before(call->first) }, call);
}

ALWAYS_INLINE void store_value(uint8_t bytes[ACCESS_MAX_VALUE], const uint64_t value[2])
{
    store_le64(bytes, value[0]);
    store_le64(bytes + 8, value[1]);
}

ALWAYS_INLINE void emit_accesses(struct event_stream *stream, enum direction direction)
{
    for (unsigned i = 0; i < stream->step->access_count; i++) {
        struct access access;
        if (!step_access(stream->trace, stream->step, i, direction, &access))
            continue;
        struct effect range = access_range(stream->trace->arch, &access);
        if (!stream->contents && !is_wanted(stream->visitor, &range)) {
            stream->stamp++;
            continue;
        }
        uint8_t bytes[ACCESS_MAX_VALUE], old[ACCESS_MAX_VALUE];
        store_value(bytes, access.value);
        store_value(old, access.old);
        range.kind = direction == DIRECTION_READ ? EFFECT_READ : EFFECT_DERIVED;
        range.bytes = bytes;
        range.byte_count = access.value_known ? (uint32_t)range.size : 0;
        enum event_role role = access.size_known && !access.size ? MEM_EMPTY
                               : direction == DIRECTION_READ     ? MEM_READ
                                                                 : MEM_WRITE;
        emit(stream, &(struct memory_event){ range, role, .access = &access,
                                             .old = access.old_known ? old : NULL });
    }
}

/* Whether the step is the last of a callback, so that its caller runs on outside. */
static bool ends_callback(const struct event_stream *stream)
{
    const struct call *call = machine_call(stream->replay, stream->step->call);
    for (unsigned left = MOST_SHARING;
         left && call->last == stream->step->number && !(call->flags & CALL_OPEN); left--) {
        if (call->kind == CALL_BACK)
            return true;
        call = machine_call(stream->replay, call->parent);
    }
    return false;
}

static void emit_unusual(struct event_stream *stream)
{
    const struct step *step = stream->step;
    if (step->outgoing)
        emit_call(stream, machine_call(stream->replay, step->outgoing));
    if (ends_callback(stream))
        emit_unseen(stream);
}

bool events_of_chunk(const struct memory *memory, size_t chunk, struct replay *replay,
                     const struct event_visitor *visitor, struct error *error)
{
    uint8_t flags = memory->footprints[chunk].flags;
    struct contents contents = contents_make(MOST_PAGES);
    struct event_stream stream = { memory->trace, replay, visitor,
                                   .contents = flags & FOOTPRINT_NEEDS_PEEK ? &contents : NULL };
    bool has_unseen = flags & FOOTPRINT_HAS_UNSEEN;
    for (const struct step *step; (step = machine_step(replay));) {
        if (!(step->access_count | step->outgoing | has_unseen))
            continue;
        stream.step = step;
        stream.stamp = stamp_before(step->number) - 1;
        if (has_unseen && step->entered && call_follows_unseen(machine_call(replay, step->call)))
            emit_unseen(&stream);
        stream.stamp = stamp_before(step->number);
        emit_accesses(&stream, DIRECTION_READ);
        emit_accesses(&stream, DIRECTION_WRITE);
        if (step->outgoing || (has_unseen && machine_site(replay, step->site)->flow > FLOW_BRANCH))
            emit_unusual(&stream);
    }
    bool sound = !contents.shadow.failed;
    contents_free(&contents);
    return replay_close(replay, error) && (sound || fail_memory(error));
}
