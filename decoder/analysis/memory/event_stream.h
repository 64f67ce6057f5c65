/*
 * Turns the steps of one chunk into memory events, for those who run the replay themselves. A
 * stream belongs to one thread.
 *
 *     event_stream_begin(&stream, memory, chunk, &visitor);
 *     while ((step = replay_next(replay)))
 *         event_stream_step(&stream, replay, step);
 *     return event_stream_end(&stream, error);
 */
#pragma once

#include "decoder/analysis/memory/contents.h"
#include "decoder/trace/transfers.h"

struct event_stream {
    const struct trace *trace;
    const struct event_visitor *visitor;
    const struct replay *replay;
    const struct step *step;
    uint64_t stamp;

    /* What the chunk has shown of memory so far. It is kept up only if its calls need to know. */
    struct contents contents;
    bool has_contents, has_unseen, wants_accesses;

    /* The annotations that are still to come, and the instruction that the next is about. */
    const struct transfer *transfers, *transfers_end;
    const struct memory_gap *gaps, *gaps_end;
    uint64_t next_annotated;
    struct transfer_reader reader;

    bool failed;
    struct error error;
};

/* The visitor must last until event_stream_end(). */
void event_stream_begin(struct event_stream *stream, const struct memory *memory, size_t chunk,
                        const struct event_visitor *visitor);

/* Frees the stream, and reports a failure of any step. A zeroed or ended one may be ended. */
bool event_stream_end(struct event_stream *stream, struct error *error);

void event_stream_take(struct event_stream *stream, const struct replay *replay,
                       const struct step *step);

/* Must get every step of the chunk from its start, but may stop at any. */
ALWAYS_INLINE void event_stream_step(struct event_stream *stream, const struct replay *replay,
                                     const struct step *step)
{
    if ((step->access_count && stream->wants_accesses) || step->outgoing || stream->has_unseen ||
        step->number >= stream->next_annotated)
        event_stream_take(stream, replay, step);
}

/* The rest is for call_events.c. */

/* Stamps the event and hands it on. */
void event_stream_emit(struct event_stream *stream, struct memory_event *event);

/*
 * Emits the events of an outside or system call, whose transfers are the next `transfer_count`.
 * `call` is NULL for transfers that no call made, as those of a signal's frame.
 */
enum peek_use call_events_emit(struct event_stream *stream, const struct call *call,
                               size_t transfer_count);
