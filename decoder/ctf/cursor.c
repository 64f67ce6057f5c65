#include "decoder/ctf/cursor.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"

/* Decodes a packet's header and context, or an event. On failure it sets `*fault` or `error`. */
typedef bool record_decoder(struct ctf_cursor *cursor, enum ctf_fault *fault, struct error *error);

static bool decode_head(struct ctf_cursor *cursor, enum ctf_fault *fault, struct error *error)
{
    struct ctf_field_reader *reader = &cursor->reader;
    const struct ctf_model *model = reader->model;
    const struct ctf_role_value *id = &reader->roles[CTF_STREAM_CLASS];
    memset(reader->roles, 0, sizeof reader->roles);
    if ((*fault = ctf_read_scope(reader, model->packet_header)))
        return false;
    cursor->stream_class =
        id->bits ? ctf_stream_class_find(model, id->value) : model->streams.items;
    if (!cursor->stream_class)
        return fail(error, "stream id %" PRIu64 " is not declared", id->value);
    return !(*fault = ctf_read_scope(reader, cursor->stream_class->packet_context));
}

/* Ids mostly count from 0 with no gap. */
static inline const struct ctf_event_class *
find_class(const struct ctf_model *model, const struct ctf_stream_class *stream, uint64_t id)
{
    if (id < stream->event_count && model->events.items[stream->first_event + id].id == id)
        return &model->events.items[stream->first_event + id];
    return ctf_event_class_find(model, stream, id);
}

ALWAYS_INLINE bool decode_event(struct ctf_cursor *cursor, enum ctf_fault *fault,
                                struct error *error)
{
    struct ctf_field_reader *reader = &cursor->reader;
    const struct ctf_stream_class *stream = cursor->stream_class;
    struct ctf_role_value *id = &reader->roles[CTF_EVENT_CLASS];
    *id = (struct ctf_role_value){ 0 };
    if ((*fault = ctf_read_event_header(reader, stream)))
        return false;
    /* In CTF 2 the id is 0 by default. */
    bool is_only_class = !id->bits && stream->event_count == 1;
    if (!id->bits && !is_only_class && !reader->model->is_ctf2)
        return fail(error, "an event has no id, and its stream has %u kinds", stream->event_count);
    const struct ctf_event_class *class = cursor->event_class =
        is_only_class ? &reader->model->events.items[stream->first_event]
                      : find_class(reader->model, stream, id->value);
    if (!class)
        return fail(error, "event id %" PRIu64 " is not declared", id->value);
    cursor->time = ctf_clock_time(&stream->clock, reader->cycles);
    if ((*fault = ctf_read_scope(reader, stream->event_context)) ||
        (*fault = ctf_read_scope(reader, class->context)) ||
        (*fault = cursor->skips_payload || class->is_flat ? ctf_skip_scope(reader, class->payload)
                                                          : ctf_read_scope(reader, class->payload)))
        return false;
    return reader->at > cursor->event_at || fail(error, "an event takes no bits");
}

static enum ctf_outcome explain(enum ctf_fault fault, bool at_end, const char *what,
                                struct error *error)
{
    if (fault == CTF_NO_MEMORY) {
        (void)fail_memory(error);
        return CTF_FAILED;
    }
    if (fault == CTF_OVERRUN && at_end)
        (void)fail(error, "%s is cut short", what);
    else if (fault == CTF_OVERRUN)
        (void)fail(error, "%s is larger than the limit of %d MiB", what, CTF_MAX_EVENT_BYTES >> 20);
    else if (fault == CTF_NO_OPTION)
        (void)fail(error, "in %s, a variant's tag selects no option", what);
    else if (fault == CTF_NO_SOURCE)
        (void)fail(error, "in %s, a length or a selector lies in an option that is absent", what);
    else if (fault == CTF_LONG_VARINT)
        (void)fail(error, "in %s, a variable-length integer is too long for 64 bits", what);
    else if (fault == CTF_HALF_CHARACTER)
        (void)fail(error, "in %s, a string's length ends inside a character", what);
    else if (fault == CTF_TOO_MANY)
        (void)fail(error, "%s has more than %d values, or %d empty ones", what, CTF_MAX_VALUES,
                   CTF_MAX_EMPTY_ELEMENTS);
    return CTF_BAD;
}

/* Decodes from the bytes in the window, and loads more whenever the record runs past them. */
ALWAYS_INLINE enum ctf_outcome read_record(struct ctf_cursor *cursor, record_decoder *decode,
                                           const char *what, struct error *error)
{
    struct ctf_field_reader *reader = &cursor->reader;
    cursor->event_at = reader->at;
    cursor->cycles_before = reader->cycles;
    reader->base = reader->at / 8;
    uint64_t start = cursor->file_offset + reader->base;
    bool ended_big_endian = reader->ended_big_endian;
    for (;;) {
        size_t held =
            min_u64(ctf_window_held(&cursor->window, cursor->file, start), CTF_MAX_EVENT_BYTES);
        if (likely(held)) {
            enum ctf_fault fault;
            reader->data = ctf_window_at(&cursor->window, start);
            reader->limit = min_u64(cursor->end, 8 * (reader->base + held));
            reader->values.words.count = reader->empty_fields = reader->skipped = 0;
            if (likely(decode(cursor, &fault, error)))
                return CTF_READ;
            reader->at = cursor->event_at;
            reader->cycles = cursor->cycles_before;
            reader->ended_big_endian = ended_big_endian;
            bool at_end = reader->limit == cursor->end;
            if (fault != CTF_OVERRUN || at_end || held == CTF_MAX_EVENT_BYTES)
                return explain(fault, at_end, what, error);
        }
        size_t wanted = min_u64(max_u64(cursor->window_bytes, 2 * held + 1), CTF_MAX_EVENT_BYTES);
        if (!ctf_window_load(&cursor->window, cursor->sources, cursor->file, start, wanted, error))
            return CTF_FAILED;
    }
}

/* Where packets tell only when they end, that is the time from which the next one counts. */
static void advance_to_packet_end(struct ctf_field_reader *reader)
{
    struct ctf_role_value end = reader->roles[CTF_PACKET_END];
    if (end.bits && !reader->roles[CTF_PACKET_BEGIN].bits)
        reader->cycles =
            max_u64(reader->cycles, ctf_clock_advance(reader->cycles, end.value, end.bits));
}

enum ctf_outcome ctf_cursor_enter(struct ctf_cursor *cursor, uint32_t file, uint64_t file_offset,
                                  uint64_t end, struct error *error)
{
    struct ctf_field_reader *reader = &cursor->reader;
    reader->model = ctf_file_model(cursor->sources, file);
    if (!array_reserve(&cursor->slots, reader->model->slot_count))
        return explain(CTF_NO_MEMORY, false, NULL, error);
    reader->slots = cursor->slots.items;
    reader->at = 0;
    reader->mixed_orders = false;
    advance_to_packet_end(reader);
    cursor->file = file;
    cursor->file_offset = file_offset;
    cursor->end = end;
    enum ctf_outcome outcome = read_record(cursor, decode_head, "a packet's header", error);
    if (outcome != CTF_READ)
        return outcome;
    struct ctf_values spare = cursor->context;
    cursor->context = reader->values;
    reader->values = spare;
    cursor->head.count = 0;
    return array_append(&cursor->head, reader->data, (reader->at + 7) / 8)
               ? CTF_READ
               : explain(CTF_NO_MEMORY, false, NULL, error);
}

enum ctf_outcome ctf_cursor_read(struct ctf_cursor *cursor, struct error *error)
{
    return read_record(cursor, decode_event, "an event", error);
}

void ctf_cursor_close(struct ctf_cursor *cursor)
{
    array_free(&cursor->window.bytes);
    array_free(&cursor->slots);
    array_free(&cursor->reader.values.words);
    array_free(&cursor->context.words);
    array_free(&cursor->head);
}
