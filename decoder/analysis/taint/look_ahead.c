/*
 * A backward trail checks each write against the value that was read later. The buffer that it
 * starts from has not been read yet, so its values come from the reads that follow.
 */
#include "decoder/analysis/taint/tracker.h"

enum { INSTRUCTIONS_AHEAD = 200000 };

/* `pending` is the bytes that have been neither read nor written since the moment. */
static void learn(struct tracker *tracker, struct byte_set *pending, uint64_t address,
                  const uint8_t *values, size_t size)
{
    for (size_t at = 0; at < size; at += SET_LINE) {
        uint64_t mask =
            byte_set_mask(pending, address + at, bytes_between(0, min_u64(size - at, SET_LINE)));
        byte_set_add(&tracker->memory, address + at, mask, mask, values + at);
        byte_set_remove(pending, address + at, mask);
    }
}

/* False once a call may have changed anything. */
static bool look_at(struct tracker *tracker, struct byte_set *pending,
                    const struct decoded_chunk *decoded, const struct decoded_step *step)
{
    const struct decoded_access *access = decoded_reads(decoded, step);
    for (unsigned i = 0; i < step->read_count + step->write_count; i++, access++) {
        if (i >= step->read_count)
            byte_set_remove_range(pending, access->address, access->size);
        else if (access->is_known)
            learn(tracker, pending, access->address, access->value, access->size);
    }
    const struct note *note = &decoded->notes.items[step->note];
    const struct effect *effect = note->action.effects;
    for (unsigned left = note->action.effect_count; left; left--, effect++) {
        if (effect->kind == EFFECT_READ)
            learn(tracker, pending, effect->address, effect->bytes, effect->byte_count);
        else
            byte_set_remove_range(pending, effect->address, effect->size);
    }
    return !note->returns_outside && (!note->has_action || !note->action.is_partial);
}

bool tracker_look_ahead(struct tracker *tracker, uint64_t number)
{
    const struct trace *trace = tracker->trace;
    uint64_t end = min_u64(trace_length(trace), number + INSTRUCTIONS_AHEAD);
    struct byte_set pending = { 0 };
    struct decoded_chunk decoded = { 0 };
    bool sound = true, is_sure = true;
    byte_set_add_range(&pending, tracker->question->address, tracker->question->size, NULL, 0);
    for (; sound && is_sure && pending.occupied && number < end; number++) {
        if (number - decoded.first >= decoded.steps.count)
            sound = task_continue(tracker->task) &&
                    decoded_chunk_load(&decoded, tracker->distant.memory,
                                       trace_chunk_of(trace, number), &tracker->task->error);
        is_sure = sound && look_at(tracker, &pending, &decoded,
                                   &decoded.steps.items[number - decoded.first]);
    }
    sound = sound && byte_set_check(&pending, &tracker->task->error);
    byte_set_free(&pending);
    decoded_chunk_free(&decoded);
    return sound;
}
