#include "decoder/analysis/memory/event_stream.h"

#include "decoder/trace/steps.h"

enum {
    MOST_PAGES = 1 << 15,
    MOST_SHARING = 64, /* calls that are looked at for ending together */
    /* An instruction's events past this many share a stamp. The last is the next instruction's. */
    LAST_STAMP = (1 << STAMP_BITS) - 2,
};

ALWAYS_INLINE bool is_wanted(const struct event_visitor *visitor, const struct effect *range)
{
    return range->address <= visitor->last && range->address + (range->size - 1) >= visitor->first;
}

ALWAYS_INLINE void emit(struct event_stream *stream, struct memory_event *event, bool is_visited)
{
    event->stamp = stream->stamp;
    stream->stamp += stream->stamp % (1 << STAMP_BITS) < LAST_STAMP;
    event->step = stream->step;
    event->replay = stream->replay;
    if (stream->has_contents)
        contents_take(&stream->contents, event);
    if (is_visited)
        stream->visitor->visit(stream->visitor->context, event);
}

void event_stream_emit(struct event_stream *stream, struct memory_event *event)
{
    emit(stream, event, event->role == MEM_UNSEEN || is_wanted(stream->visitor, &event->range));
}

static void emit_unseen(struct event_stream *stream)
{
    event_stream_emit(stream, &(struct memory_event){ .role = MEM_UNSEEN });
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
        bool is_visited = !stream->visitor->skips_accesses && is_wanted(stream->visitor, &range);
        if (!stream->has_contents && !is_visited) {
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
        emit(stream,
             &(struct memory_event){ range, role, .access = &access,
                                     .old = access.old_known ? old : NULL },
             is_visited);
    }
}

bool call_follows_unseen(const struct trace *trace, const struct call *call)
{
    return call->kind == CALL_BACK ||
           (!trace_knows_kernel_writes(trace) && call->kind == CALL_SIGNAL) ||
           (call->kind == CALL_ROOT && call->first &&
            (!trace_knows_kernel_writes(trace) || (call->flags & CALL_AFTER_LOSS)));
}

/* Whether the step is the last of a callback, so that its caller runs on outside. */
static bool ends_callback(const struct event_stream *stream)
{
    const struct call *call = replay_call(stream->replay, stream->step->call);
    for (unsigned left = MOST_SHARING;
         left && call->last == stream->step->number && !(call->flags & CALL_OPEN); left--) {
        if (call->kind == CALL_BACK)
            return true;
        call = replay_call(stream->replay, call->parent);
    }
    return false;
}

static struct effect gap_range(const struct arch *arch, const struct memory_gap *gap)
{
    uint64_t address = address_untagged(arch, gap->address);
    return (struct effect){ address, address_room(arch, address, gap->length),
                            .kind = EFFECT_OUTSIDE, .extent = EXTENT_AT_MOST };
}

/* What happened between the last instruction and this one. It all has one stamp. */
static void emit_arrival(struct event_stream *stream)
{
    const struct step *step = stream->step;
    stream->stamp = stamp_before(step->number) - 1;
    if (step->entered && stream->has_unseen &&
        call_follows_unseen(stream->trace, replay_call(stream->replay, step->call)))
        emit_unseen(stream);
    for (; stream->gaps != stream->gaps_end && stream->gaps->number <= step->number; stream->gaps++)
        event_stream_emit(
            stream, &(struct memory_event){ gap_range(stream->trace->arch, stream->gaps),
                                            .role = stream->gaps->length ? MEM_GAP : MEM_UNSEEN });
}

static void find_next_annotated(struct event_stream *stream)
{
    stream->next_annotated =
        min_u64(stream->transfers != stream->transfers_end ? stream->transfers->number : NEVER,
                stream->gaps != stream->gaps_end ? stream->gaps->number : NEVER);
}

static void emit_outgoing(struct event_stream *stream)
{
    const struct step *step = stream->step;
    size_t count = 0;
    for (const struct transfer *at = stream->transfers;
         at != stream->transfers_end && at->number <= step->number; at++)
        count++;
    if (step->outgoing || count)
        call_events_emit(
            stream, step->outgoing ? replay_call(stream->replay, step->outgoing) : NULL, count);
    if (count)
        stream->transfers += count;
    find_next_annotated(stream);
}

void event_stream_take(struct event_stream *stream, const struct replay *replay,
                       const struct step *step)
{
    bool is_annotated = step->number >= stream->next_annotated;
    stream->replay = replay;
    stream->step = step;
    if (step->entered || is_annotated)
        emit_arrival(stream);
    stream->stamp = stamp_before(step->number);
    if (step->access_count && stream->wants_accesses) {
        emit_accesses(stream, DIRECTION_READ);
        emit_accesses(stream, DIRECTION_WRITE);
    }
    if (step->outgoing || is_annotated)
        emit_outgoing(stream);
    if (stream->has_unseen &&
        (step->outgoing || trace_site(stream->trace, step->site)->flow > FLOW_BRANCH) &&
        ends_callback(stream))
        emit_unseen(stream);
}

/* Points the stream at the annotations of a chunk. */
static void find_annotations(struct event_stream *stream, size_t chunk)
{
    const struct trace *trace = stream->trace;
    uint64_t first = trace->firsts.items[chunk], end = trace->firsts.items[chunk + 1];
    size_t count = 0;
    if (first < end && trace_is_annotated(trace)) {
        stream->transfers = trace_transfers(trace, first, end - 1, &count);
        stream->transfers_end = count ? stream->transfers + count : stream->transfers;
        stream->gaps = trace_memory_gaps(trace, first, end - 1, &count);
        stream->gaps_end = count ? stream->gaps + count : stream->gaps;
    }
    find_next_annotated(stream);
}

void event_stream_begin(struct event_stream *stream, const struct memory *memory, size_t chunk,
                        const struct event_visitor *visitor)
{
    uint8_t flags = memory->footprints[chunk].flags;
    *stream = (struct event_stream){
        .trace = memory->trace,
        .visitor = visitor,
        .contents = contents_make(MOST_PAGES),
        .has_contents = flags & FOOTPRINT_NEEDS_PEEK,
        .has_unseen = flags & FOOTPRINT_HAS_UNSEEN,
        .wants_accesses = (flags & FOOTPRINT_NEEDS_PEEK) || !visitor->skips_accesses,
    };
    find_annotations(stream, chunk);
}

bool event_stream_end(struct event_stream *stream, struct error *error)
{
    bool has_memory = !stream->contents.shadow.failed;
    contents_free(&stream->contents);
    transfer_reader_free(&stream->reader);
    if (stream->failed)
        *error = stream->error;
    bool sound = !stream->failed && (has_memory || fail_memory(error));
    *stream = (struct event_stream){ 0 };
    return sound;
}

bool events_of_chunk(const struct memory *memory, size_t chunk, struct replay *replay,
                     const struct event_visitor *visitor, struct error *error)
{
    struct event_stream stream;
    event_stream_begin(&stream, memory, chunk, visitor);
    for (const struct step *step; (step = replay_step(replay));)
        event_stream_step(&stream, replay, step);
    bool sound = event_stream_end(&stream, error);
    return replay_close(replay, error) && sound;
}

enum peek_use events_of_call(const struct trace *trace, const struct replay *replay,
                             const struct call *call, const struct event_visitor *visitor)
{
    struct event_stream stream = { trace, visitor, replay, .stamp = stamp_before(call->first) };
    return call_events_emit(&stream, call, 0);
}

static bool range_meets(const struct arch *arch, uint64_t address, uint64_t size, uint64_t first,
                        uint64_t last)
{
    address = address_untagged(arch, address);
    return size && address <= last && address + (address_room(arch, address, size) - 1) >= first;
}

bool memory_chunk_meets(const struct memory *memory, size_t chunk, uint64_t first, uint64_t last)
{
    const struct arch *arch = memory->trace->arch;
    if (footprint_meets(&memory->footprints[chunk], first, last))
        return true;
    if (!trace_is_annotated(memory->trace))
        return false;
    struct event_stream stream = { .trace = memory->trace };
    find_annotations(&stream, chunk);
    for (const struct transfer *at = stream.transfers; at != stream.transfers_end; at++)
        if (range_meets(arch, at->address, at->length, first, last))
            return true;
    for (const struct memory_gap *at = stream.gaps; at != stream.gaps_end; at++)
        if (range_meets(arch, at->address, at->length, first, last))
            return true;
    return false;
}
