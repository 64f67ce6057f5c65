#include "decoder/analysis/taint/decoded_chunk.h"

#include "decoder/analysis/memory/event_stream.h"
#include "decoder/trace/steps.h"

/* Note 0 stays empty, for the steps that have none. */
enum { SPARE_NOTE = 1, FIRST_NOTE };

struct note *decoded_note(struct decoded_chunk *decoded, size_t step)
{
    uint32_t *note = &decoded->steps.items[step].note;
    if (!*note && array_add(&decoded->notes, 1))
        *note = (uint32_t)decoded->notes.count - 1;
    decoded->failed |= !*note;
    return &decoded->notes.items[*note ? *note : SPARE_NOTE];
}

/* Room has been made for them. Gives their number. */
ALWAYS_INLINE unsigned add_accesses(struct decoded_chunk *decoded, const struct step *replayed,
                                    enum direction direction)
{
    const struct arch *arch = decoded->trace->arch;
    struct decoded_access *first = decoded->accesses.items + decoded->accesses.count, *end = first;
    uint64_t lowest = UINT64_MAX;
    for (unsigned i = 0; i < replayed->access_count; i++) {
        struct access recorded;
        if (!step_access(decoded->trace, replayed, i, direction, &recorded) ||
            !recorded.size_known || !recorded.size)
            continue;
        end->address = address_untagged(arch, recorded.address);
        end->size = (uint32_t)address_room(arch, end->address, recorded.size);
        end->is_known = recorded.value_known;
        store_le64(end->value, recorded.value[0]);
        store_le64(end->value + 8, recorded.value[1]);
        lowest = min_u64(lowest, end++->address);
    }
    for (struct decoded_access *access = first; access < end; access++) {
        uint64_t offset = access->address - lowest;
        access->offset = (uint8_t)min_u64(offset, 63);
        access->is_bulk = offset > 63 || offset + access->size > 64;
    }
    decoded->accesses.count += end - first;
    return (unsigned)(end - first);
}

static void note_missing_code(struct decoded_chunk *decoded, const struct step *replayed)
{
    const struct trace *trace = decoded->trace;
    struct note *note = decoded_note(decoded, decoded->steps.count - 1);
    struct surprises changed = step_surprises(trace, replayed);
    note->has_no_code = true;
    note->changed = trace_has(trace, HAS_DIFFS)
                        ? places_of(trace->arch, changed.general,
                                    (uint32_t)(changed.vectors | changed.vectors >> VECTOR_COUNT))
                        : UINT64_MAX;
}

ALWAYS_INLINE bool add_step(struct decoded_chunk *decoded, const struct step *replayed,
                            struct error *error)
{
    const struct trace *trace = decoded->trace;
    struct decoded_step *step = &decoded->steps.items[decoded->steps.count++];
    *step =
        (struct decoded_step){ replayed->site, replayed->call, (uint32_t)decoded->accesses.count,
                               .thread = (uint16_t)replayed->thread };
    if (replayed->access_count) {
        if (!array_reserve(&decoded->accesses, 2 * replayed->access_count))
            return fail_memory(error);
        step->read_count = (uint8_t)add_accesses(decoded, replayed, DIRECTION_READ);
        step->write_count = (uint8_t)add_accesses(decoded, replayed, DIRECTION_WRITE);
        if (!trace->arch->fixed_size && (trace_insn(trace, replayed->site)->traits & INSN_REPEATS))
            actions_add_repeat(decoded);
    }
    if (unlikely(replayed->is_skipped))
        step->site = skipped_site(trace);
    else if (unlikely(trace_site(trace, replayed->site)->flow == FLOW_UNKNOWN))
        note_missing_code(decoded, replayed);
    return likely(!replayed->entered && !replayed->outgoing && !replayed->prior) ||
           arrivals_note_step(decoded, replayed, error);
}

static void drop_replay(struct decoded_chunk *decoded)
{
    struct error reported;
    if (decoded->replay)
        replay_close(decoded->replay, &reported);
    decoded->replay = NULL;
}

/* Empties the arrays, and gives each an address. */
static bool reset(struct decoded_chunk *decoded, uint64_t step_count)
{
    decoded->steps.count = decoded->accesses.count = decoded->notes.count = 0;
    decoded->effects.count = decoded->exposed.count = decoded->effect_bytes.count = 0;
    decoded->points.count = decoded->values.count = decoded->entries.count = 0;
    decoded->failed = false;
    return array_reserve(&decoded->steps, step_count + 1) && array_reserve(&decoded->accesses, 1) &&
           array_add(&decoded->notes, FIRST_NOTE) && array_reserve(&decoded->effects, 1) &&
           array_reserve(&decoded->exposed, 1) && array_reserve(&decoded->effect_bytes, 1) &&
           array_add(&decoded->points, 1);
}

static bool add_steps(struct decoded_chunk *decoded, uint64_t count, struct error *error)
{
    struct replay *replay = decoded->replay;
    struct event_visitor visitor = actions_visitor(decoded);
    struct event_stream stream;
    bool sound = true;
    event_stream_begin(&stream, decoded->memory, decoded->index, &visitor);
    for (const struct step *replayed;
         sound && decoded->steps.count < count && (replayed = replay_step(replay));) {
        sound = add_step(decoded, replayed, error);
        event_stream_step(&stream, replay, replayed);
    }
    return event_stream_end(&stream, error) && sound;
}

bool decoded_chunk_load(struct decoded_chunk *decoded, const struct memory *memory, size_t chunk,
                        struct error *error)
{
    const struct trace *trace = memory->trace;
    drop_replay(decoded);
    decoded->memory = memory;
    decoded->trace = trace;
    decoded->index = chunk;
    decoded->first = trace->firsts.items[chunk];
    uint64_t count = trace->firsts.items[chunk + 1] - decoded->first;
    if (!reset(decoded, count))
        return fail_memory(error);
    struct replay *replay = decoded->replay = replay_open(trace, chunk, error);
    if (!replay || !add_steps(decoded, count, error))
        return false;
    if (replay_failed(replay)) {
        decoded->replay = NULL;
        return replay_close(replay, error);
    }
    if (decoded->steps.count < count)
        return fail(error, "the trace has changed since it was indexed");
    arrivals_finish(decoded);
    if (decoded->failed)
        return fail_memory(error);
    actions_finish(decoded);
    return true;
}

void decoded_chunk_free(struct decoded_chunk *decoded)
{
    drop_replay(decoded);
    array_free(&decoded->steps);
    array_free(&decoded->accesses);
    array_free(&decoded->notes);
    array_free(&decoded->effects);
    array_free(&decoded->exposed);
    array_free(&decoded->effect_bytes);
    array_free(&decoded->points);
    array_free(&decoded->values);
    array_free(&decoded->entries);
}
