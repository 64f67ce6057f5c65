#include "decoder/ctf/survey.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"

/* How far a counter has moved. One that seems to have gone half way round has gone back. */
static uint64_t counted_since(struct ctf_mark now, uint64_t before)
{
    uint64_t all = UINT64_MAX >> (64 - now.bits), step = (now.value - before) & all;
    return now.value >= before || (now.bits < 64 && step <= all / 2) ? step : 0;
}

static uint64_t add_capped(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static void count_losses(struct ctf_survey *survey)
{
    struct ctf_packet *packet = survey->packet;
    struct ctf_totals *totals = &survey->index->totals;
    struct ctf_mark number = survey->cursor.reading.marks[CTF_PACKET_NUMBER];
    struct ctf_mark discarded = survey->cursor.reading.marks[CTF_DISCARDED];
    packet->counts_events = discarded.bits;
    packet->is_numbered = number.bits;
    if (discarded.bits)
        packet->lost_events = counted_since(discarded, survey->discarded.value);
    if (number.bits && survey->number.bits)
        packet->lost_packets = max_u64(counted_since(number, survey->number.value), 1) - 1;
    survey->number = number;
    survey->discarded = discarded;
    survey->stream->lost_events = add_capped(survey->stream->lost_events, packet->lost_events);
    survey->stream->lost_packets = add_capped(survey->stream->lost_packets, packet->lost_packets);
    totals->lost_events = add_capped(totals->lost_events, packet->lost_events);
    totals->lost_packets = add_capped(totals->lost_packets, packet->lost_packets);
}

static void find_times(struct ctf_survey *survey, int64_t end_before)
{
    struct ctf_packet *packet = survey->packet;
    const struct ctf_reading *reading = &survey->cursor.reading;
    const struct ctf_clock *clock = &survey->cursor.stream_class->clock;
    struct ctf_mark end = reading->marks[CTF_PACKET_END];
    bool unended = end.bits == 64 && !end.value && reading->cycles;
    packet->begin = reading->marks[CTF_PACKET_BEGIN].bits ? ctf_clock_time(clock, reading->cycles)
                                                          : CTF_NO_TIME;
    packet->end =
        end.bits && !unended
            ? ctf_clock_time(clock, ctf_clock_advance(reading->cycles, end.value, end.bits))
            : CTF_NO_TIME;
    survey->oddities->unended_packets += unended;
    survey->oddities->overlapping_packets +=
        packet->begin != CTF_NO_TIME && packet->begin < end_before;
}

static bool enter_next_packet(struct ctf_survey *survey, struct task *task)
{
    struct ctf_packet *before = survey->packet;
    struct ctf_packet *packet = survey->packet =
        before ? before + 1 : &survey->index->packets.items[survey->stream->first_packet];
    if (!task_continue(task) || ctf_cursor_enter(&survey->cursor, packet->file, packet->file_offset,
                                                 packet->events_end, &task->error) != CTF_READ)
        return false;
    count_losses(survey);
    find_times(survey, before ? before->end : CTF_NO_TIME);
    uint64_t used = 0;
    if (packet->is_endless &&
        !ctf_file_used_bytes(survey->cursor.sources, packet->file, &used, task))
        return false;
    survey->zeros_at = packet->is_endless
                           ? 8 * (max_u64(used, packet->file_offset) - packet->file_offset)
                           : UINT64_MAX;
    return true;
}

/* Ends the packet where the cursor stands. */
static void give_up(struct ctf_survey *survey, const struct error *cause)
{
    struct ctf_cursor *cursor = &survey->cursor;
    struct ctf_findings *findings = &survey->index->findings;
    const char *name = ctf_file_name(cursor->sources, cursor->file);
    uint64_t at = cursor->reading.at, byte = cursor->file_offset + at / 8, left = cursor->end - at;
    /* Bits that only fill the last byte are no loss. */
    bool is_filler = left < 8 && !cursor->reading.marks[CTF_CONTENT_SIZE].bits;
    if (!is_filler && at >= survey->zeros_at)
        ctf_note(&findings->warnings, "%s: only zeros follow byte %" PRIu64, name, byte);
    else if (!is_filler)
        ctf_note(&findings->damage,
                 "%s: byte %" PRIu64 ": %s; the packet's last %" PRIu64 " bytes are lost", name,
                 byte, cause->message, (left + 7) / 8);
    survey->packet->events_end = cursor->end = at;
}

static void check_time(struct ctf_survey *survey)
{
    const struct ctf_packet *packet = survey->packet;
    int64_t time = survey->cursor.time;
    survey->oddities->outside_events +=
        time < packet->begin || (time > packet->end && packet->end != CTF_NO_TIME);
    survey->oddities->overflows += time == CTF_TIME_OVERFLOW;
    survey->backward_steps += survey->stream->event_count && time < survey->last_time;
    survey->last_time = time;
}

static void note_end(const struct ctf_survey *survey)
{
    const struct ctf_stream *stream = survey->stream;
    struct ctf_notes *warnings = &survey->index->findings.warnings;
    const char *name = ctf_file_name(survey->cursor.sources,
                                     survey->index->packets.items[stream->first_packet].file);
    if (stream->lost_events)
        ctf_note(warnings, "%s: events that the tracer lost: %" PRIu64, name, stream->lost_events);
    if (stream->lost_packets)
        ctf_note(warnings, "%s: packets that the tracer lost: %" PRIu64, name,
                 stream->lost_packets);
    if (survey->backward_steps)
        ctf_note(
            warnings,
            "%s: places where time runs backward, and the stream's own order is kept: %" PRIu64,
            name, survey->backward_steps);
}

bool ctf_survey_next(struct ctf_survey *survey, bool *ended, struct task *task)
{
    struct ctf_cursor *cursor = &survey->cursor;
    const struct ctf_stream *stream = survey->stream;
    for (*ended = false;;) {
        if (unlikely(!ctf_cursor_has_event(cursor))) {
            if (survey->packet ==
                &survey->index->packets.items[stream->first_packet + stream->packet_count - 1])
                break;
            if (!enter_next_packet(survey, task))
                return false;
            continue;
        }
        /* Zeros can read as events, but not once a clock has started: they would wind it back. */
        bool is_padding = cursor->reading.at >= survey->zeros_at && cursor->reading.cycles &&
                          cursor->reading.marks[CTF_CLOCK].bits;
        enum ctf_outcome outcome = is_padding ? CTF_BAD : ctf_cursor_read(cursor, &task->error);
        if (likely(outcome == CTF_READ)) {
            check_time(survey);
            survey->packet->event_count++;
            survey->stream->event_count++;
            return true;
        }
        if (outcome == CTF_FAILED)
            return false;
        give_up(survey, &task->error);
    }
    note_end(survey);
    *ended = true;
    return true;
}

void ctf_oddities_note(const struct ctf_oddities *oddities, struct ctf_notes *warnings)
{
    const struct {
        uint64_t count;
        const char *what;
    } kinds[] = {
        { oddities->unended_packets, "packets whose end time is 0" },
        { oddities->overlapping_packets, "packets that begin before the one before has ended" },
        { oddities->outside_events, "events outside their packet's times" },
        { oddities->overflows, "events whose time is past the year 2262, and shows as ?" },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            ctf_note(warnings, "%s: %" PRIu64, kinds[i].what, kinds[i].count);
}
