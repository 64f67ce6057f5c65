/*
 * A cursor is a position in a stream, with the event that was last read there. It reads through a
 * window, so a packet may be of any size. To make one, set the first three members and zero the
 * rest. Only one thread may use it.
 */
#pragma once

#include "decoder/ctf/fields.h"
#include "decoder/ctf/window.h"

enum { CTF_MAX_EVENT_BYTES = 16 << 20 };

enum ctf_outcome {
    CTF_READ,
    CTF_BAD,    /* the bytes are invalid; the error says why, but not where */
    CTF_FAILED, /* the file could not be read, or memory ran out */
};

struct ctf_cursor {
    const struct ctf_sources *sources;
    size_t window_bytes; /* how much to read at a time */
    bool skips_payload;  /* the caller does not need the values of payloads */
    struct ctf_window window;
    ARRAY(uint64_t) slots;
    struct ctf_field_reader reader; /* has the event's values, data, roles and clock */

    /* The packet. */
    uint32_t file;
    uint64_t file_offset;
    uint64_t end; /* the bit at which its events end; the caller may lower it */
    const struct ctf_stream_class *stream_class;
    struct ctf_values context;
    ARRAY(uint8_t) head; /* a copy of its header and context, which values point into */

    /* The event, and the position and clock from which it can be read again. */
    const struct ctf_event_class *event_class;
    int64_t time;
    uint64_t event_at, cycles_before;
};

/* Reads the header and context of a packet that has `end` bits at most. */
enum ctf_outcome ctf_cursor_enter(struct ctf_cursor *cursor, uint32_t file, uint64_t file_offset,
                                  uint64_t end, struct error *error);

static inline bool ctf_cursor_has_event(const struct ctf_cursor *cursor)
{
    return cursor->reader.at < cursor->end;
}

/* Reads the packet's next event. If it is bad, the cursor stays before it. */
enum ctf_outcome ctf_cursor_read(struct ctf_cursor *cursor, struct error *error);

/* The first byte of the event's payload, which must be flat. */
static inline const uint8_t *ctf_cursor_flat_payload(const struct ctf_cursor *cursor)
{
    const struct ctf_field_reader *reader = &cursor->reader;
    uint64_t start =
        reader->at - reader->model->fields.items[cursor->event_class->payload].fixed_bits;
    return reader->data + (start / 8 - reader->base);
}

void ctf_cursor_close(struct ctf_cursor *cursor);
