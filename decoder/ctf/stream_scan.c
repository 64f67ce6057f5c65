#include "decoder/ctf/stream_scan.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"

/*
 * Returns how far a counter has advanced. A step of over half its range is a step back, and is 0.
 */
static uint64_t counted_since(struct ctf_role_value now, uint64_t before)
{
    uint64_t all = UINT64_MAX >> (64 - now.bits), step = (now.value - before) & all;
    return now.value >= before || (now.bits < 64 && step <= all / 2) ? step : 0;
}

static uint64_t add_capped(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static void count_losses(struct ctf_stream_scan *scan)
{
    struct ctf_packet *packet = scan->packet;
    struct ctf_totals *totals = &scan->index->totals;
    struct ctf_role_value number = scan->cursor.reader.roles[CTF_PACKET_NUMBER];
    struct ctf_role_value discarded = scan->cursor.reader.roles[CTF_DISCARDED];
    packet->counts_events = discarded.bits;
    packet->is_numbered = number.bits;
    if (discarded.bits)
        packet->lost_events = counted_since(discarded, scan->discarded.value);
    if (number.bits && scan->number.bits)
        packet->lost_packets = max_u64(counted_since(number, scan->number.value), 1) - 1;
    scan->number = number;
    scan->discarded = discarded;
    scan->stream->lost_events = add_capped(scan->stream->lost_events, packet->lost_events);
    scan->stream->lost_packets = add_capped(scan->stream->lost_packets, packet->lost_packets);
    totals->lost_events = add_capped(totals->lost_events, packet->lost_events);
    totals->lost_packets = add_capped(totals->lost_packets, packet->lost_packets);
}

static void find_times(struct ctf_stream_scan *scan, int64_t end_before)
{
    struct ctf_packet *packet = scan->packet;
    const struct ctf_field_reader *reader = &scan->cursor.reader;
    const struct ctf_clock *clock = &scan->cursor.stream_class->clock;
    struct ctf_role_value end = reader->roles[CTF_PACKET_END];
    bool unended = end.bits == 64 && !end.value && reader->cycles;
    packet->begin =
        reader->roles[CTF_PACKET_BEGIN].bits ? ctf_clock_time(clock, reader->cycles) : CTF_NO_TIME;
    packet->end =
        end.bits && !unended
            ? ctf_clock_time(clock, ctf_clock_advance(reader->cycles, end.value, end.bits))
            : CTF_NO_TIME;
    scan->anomalies->unended_packets += unended;
    scan->anomalies->overlapping_packets +=
        packet->begin != CTF_NO_TIME && packet->begin < end_before;
}

static bool enter_next_packet(struct ctf_stream_scan *scan, struct task *task)
{
    struct ctf_packet *before = scan->packet;
    struct ctf_packet *packet = scan->packet =
        before ? before + 1 : &scan->index->packets.items[scan->stream->first_packet];
    if (!task_continue(task) || ctf_cursor_enter(&scan->cursor, packet->file, packet->file_offset,
                                                 packet->events_end, &task->error) != CTF_READ)
        return false;
    count_losses(scan);
    find_times(scan, before ? before->end : CTF_NO_TIME);
    uint64_t used = 0;
    if (packet->is_endless && !ctf_file_used_bytes(scan->cursor.sources, packet->file, &used, task))
        return false;
    scan->zeros_at = packet->is_endless
                         ? 8 * (max_u64(used, packet->file_offset) - packet->file_offset)
                         : UINT64_MAX;
    return true;
}

/* Ends the packet where the cursor stands. */
static void end_packet_early(struct ctf_stream_scan *scan, const struct error *cause)
{
    struct ctf_cursor *cursor = &scan->cursor;
    struct ctf_diagnostics *diagnostics = &scan->index->diagnostics;
    const char *name = ctf_file_name(cursor->sources, cursor->file);
    uint64_t at = cursor->reader.at, byte = cursor->file_offset + at / 8, left = cursor->end - at;
    /* Bits that only fill the last byte are no loss. */
    bool is_filler = left < 8 && !cursor->reader.roles[CTF_CONTENT_SIZE].bits;
    if (!is_filler && at >= scan->zeros_at)
        ctf_message_add(&diagnostics->warnings, "%s: only zeros follow byte %" PRIu64, name, byte);
    else if (!is_filler)
        ctf_message_add(&diagnostics->damage,
                        "%s: byte %" PRIu64 ": %s; the packet's last %" PRIu64 " bytes are lost",
                        name, byte, cause->message, (left + 7) / 8);
    scan->packet->events_end = cursor->end = at;
}

static void check_time(struct ctf_stream_scan *scan)
{
    const struct ctf_packet *packet = scan->packet;
    int64_t time = scan->cursor.time;
    scan->anomalies->outside_events +=
        time < packet->begin || (time > packet->end && packet->end != CTF_NO_TIME);
    scan->anomalies->overflows += time == CTF_TIME_OVERFLOW;
    scan->backward_steps += scan->stream->event_count && time < scan->last_time;
    scan->last_time = time;
}

static void report_stream(const struct ctf_stream_scan *scan)
{
    const struct ctf_stream *stream = scan->stream;
    struct ctf_messages *warnings = &scan->index->diagnostics.warnings;
    const char *name =
        ctf_file_name(scan->cursor.sources, scan->index->packets.items[stream->first_packet].file);
    if (stream->lost_events)
        ctf_message_add(warnings, "%s: events that the tracer lost: %" PRIu64, name,
                        stream->lost_events);
    if (stream->lost_packets)
        ctf_message_add(warnings, "%s: packets that the tracer lost: %" PRIu64, name,
                        stream->lost_packets);
    if (scan->mixed_order_events)
        ctf_message_add(warnings,
                        "%s: events in which the byte order changes inside a byte, so that their "
                        "values may be wrong: %" PRIu64,
                        name, scan->mixed_order_events);
    if (scan->backward_steps)
        ctf_message_add(
            warnings,
            "%s: places where time runs backward, and the stream's own order is kept: %" PRIu64,
            name, scan->backward_steps);
}

/* Two byte orders in one byte would use the same bits twice. CTF 2 calls that an error. */
static enum ctf_outcome handle_mixed_orders(struct ctf_stream_scan *scan, struct error *error)
{
    struct ctf_field_reader *reader = &scan->cursor.reader;
    reader->mixed_orders = false;
    if (!reader->model->is_ctf2) {
        scan->mixed_order_events++;
        return CTF_READ;
    }
    reader->at = scan->cursor.event_at;
    reader->cycles = scan->cursor.cycles_before;
    (void)fail(error, "the byte order changes inside a byte");
    return CTF_BAD;
}

bool ctf_stream_scan_next(struct ctf_stream_scan *scan, bool *ended, struct task *task)
{
    struct ctf_cursor *cursor = &scan->cursor;
    const struct ctf_stream *stream = scan->stream;
    for (*ended = false;;) {
        if (unlikely(!ctf_cursor_has_event(cursor))) {
            if (scan->packet ==
                &scan->index->packets.items[stream->first_packet + stream->packet_count - 1])
                break;
            if (!enter_next_packet(scan, task))
                return false;
            continue;
        }
        /* Zeros can be valid events, but not once a clock has started, as they would reset it. */
        bool is_padding = cursor->reader.at >= scan->zeros_at && cursor->reader.cycles &&
                          cursor->reader.roles[CTF_CLOCK].bits;
        enum ctf_outcome outcome = is_padding ? CTF_BAD : ctf_cursor_read(cursor, &task->error);
        if (unlikely(cursor->reader.mixed_orders) && outcome == CTF_READ)
            outcome = handle_mixed_orders(scan, &task->error);
        if (likely(outcome == CTF_READ)) {
            check_time(scan);
            scan->packet->event_count++;
            scan->stream->event_count++;
            return true;
        }
        if (outcome == CTF_FAILED)
            return false;
        end_packet_early(scan, &task->error);
    }
    report_stream(scan);
    *ended = true;
    return true;
}

void ctf_time_anomalies_report(const struct ctf_time_anomalies *anomalies,
                               struct ctf_messages *warnings)
{
    const struct {
        uint64_t count;
        const char *what;
    } kinds[] = {
        { anomalies->unended_packets, "packets whose end time is 0" },
        { anomalies->overlapping_packets, "packets that begin before the one before has ended" },
        { anomalies->outside_events, "events outside their packet's times" },
        { anomalies->overflows, "events whose time is past the year 2262, and shows as ?" },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            ctf_message_add(warnings, "%s: %" PRIu64, kinds[i].what, kinds[i].count);
}
