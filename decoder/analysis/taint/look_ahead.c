/*
 * A backward trail checks each write against the value that was read later. The buffer that it
 * starts from has not been read yet, so its values come from the reads that follow.
 */
#include "decoder/analysis/taint/walk.h"

enum { INSTRUCTIONS_AHEAD = 200000 };

/* `pending` is the bytes that have been neither read nor written since the moment. */
static void learn(struct walk *walk, struct byte_set *pending, uint64_t address,
                  const uint8_t *values, size_t size)
{
    for (size_t at = 0; at < size; at += SET_LINE) {
        uint64_t mask =
            byte_set_mask(pending, address + at, bytes_between(0, min_u64(size - at, SET_LINE)));
        byte_set_add(&walk->memory, address + at, mask, mask, values + at);
        byte_set_remove(pending, address + at, mask);
    }
}

/* False once a call may have changed anything. */
static bool look_at(struct walk *walk, struct byte_set *pending, const struct tape *tape,
                    const struct beat *beat)
{
    const struct contact *contact = beat_reads(tape, beat);
    for (unsigned i = 0; i < beat->read_count + beat->write_count; i++, contact++) {
        if (i >= beat->read_count)
            byte_set_remove_range(pending, contact->address, contact->size);
        else if (contact->is_known)
            learn(walk, pending, contact->address, contact->value, contact->size);
    }
    const struct note *note = &tape->notes.items[beat->note];
    const struct effect *effect = action_effects(tape, &note->action);
    for (unsigned left = note->action.effect_count; left; left--, effect++) {
        if (effect->kind == EFFECT_READ)
            learn(walk, pending, effect->address, effect->bytes, effect->byte_count);
        else
            byte_set_remove_range(pending, effect->address, effect->size);
    }
    return !note->returns_outside &&
           (!note->has_action || (note->action.is_known && !note->action.is_partial));
}

bool walk_look_ahead(struct walk *walk, uint64_t number)
{
    const struct trace *trace = walk->trace;
    uint64_t end = min_u64(trace_length(trace), number + INSTRUCTIONS_AHEAD);
    struct byte_set pending = { 0 };
    struct tape tape = { 0 };
    bool sound = true, is_sure = true;
    byte_set_add_range(&pending, walk->question->address, walk->question->size, NULL, 0);
    for (; sound && is_sure && pending.occupied && number < end; number++) {
        if (number - tape.first >= tape.beats.count)
            sound = task_continue(walk->task) &&
                    tape_load(&tape, trace, trace_chunk_of(trace, number), &walk->task->error);
        is_sure = sound && look_at(walk, &pending, &tape, &tape.beats.items[number - tape.first]);
    }
    sound = sound && byte_set_check(&pending, &walk->task->error);
    byte_set_free(&pending);
    tape_free(&tape);
    return sound;
}
