/* Runs a tracker over the chunks, which other threads decode ahead of it. */
#include "decoder/analysis/taint/slice.h"

#include "decoder/analysis/taint/tracker.h"
#include "decoder/base/parallel.h"

/* More threads than this only wait for the tracker. */
enum { MOST_THREADS = 4, SLOTS = 2 * MOST_THREADS + 2 };

/* How many chunks may be replayed to work out the vague calls on the trail. */
enum { REFINING_BUDGET = 384 };

struct run {
    struct memory memory;
    struct tracker tracker;
    size_t start; /* the chunk of the question */
    struct decoded_chunk decoded[SLOTS];
};

/* With none set. The caller frees `bits`. */
static bool selection_open(struct slice_selection *selection, const struct trace *trace,
                           size_t chunk, struct error *error)
{
    selection->first = trace->firsts.items[chunk];
    selection->words = (trace->firsts.items[chunk + 1] - selection->first) / 64 + 1;
    selection->bits = calloc(SELECTED_KINDS * selection->words, sizeof *selection->bits);
    return selection->bits || fail_memory(error);
}

static size_t chunk_at(const struct run *run, size_t index)
{
    return run->tracker.question->forward ? run->start + index : run->start - index;
}

static bool load(void *context, size_t index, unsigned slot, struct error *error)
{
    struct run *run = context;
    return decoded_chunk_load(&run->decoded[slot], &run->memory, chunk_at(run, index), error);
}

static void reverse(struct end *first, struct end *end)
{
    for (; first < end && first < --end; first++) {
        struct end swapped = *first;
        *first = *end;
        *end = swapped;
    }
}

/* Puts the instructions in rising order, and leaves each one's ends in theirs. */
static void turn_ends(struct ends *ends)
{
    struct end *items = ends->list.items;
    for (size_t first = 0, end = 0; first < ends->list.count; first = end) {
        while (end < ends->list.count && items[end].number == items[first].number)
            end++;
        reverse(items + first, items + end);
    }
    if (items)
        reverse(items, items + ends->list.count);
}

/* Without a record of memory, nothing can be said of what became of it. */
static enum reason memory_reason(const struct tracker *tracker, enum reason reason)
{
    return trace_has(tracker->trace, HAS_MEMORY) ? reason : END_UNKNOWN;
}

/* Lists the `found` bytes by address, each with its doubt. */
static void list_found(struct tracker *tracker, struct ends *ends, struct end end, bool are_inputs)
{
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        const struct byte_line *line = &tracker->found.list.items[i];
        const struct suspect *suspect = &byte_set_line(&tracker->memory, line->address)->suspect;
        uint64_t exposed = suspect->is_close ? suspect->mask & ~line->guessed : 0;
        const uint64_t masks[] = { [DOUBT_NONE] = ~(line->guessed | exposed),
                                   [DOUBT_GUESSED] = line->guessed,
                                   [DOUBT_EXPOSED] = exposed };
        for (uint64_t left = line->mask & ~(are_inputs ? line->covered : 0), run; left;
             left &= ~run) {
            end.doubt = DOUBT_NONE;
            while (end.doubt < DOUBT_EXPOSED && !(masks[end.doubt] & left & -left))
                end.doubt++;
            uint64_t others = left & ~masks[end.doubt];
            run = left & ((others & -others) - 1);
            tracker_list_bytes(tracker, ends, end, line->address, run);
        }
    }
}

/* What is still followed after the last instruction. */
static void end_live(struct tracker *tracker)
{
    tracker->number = trace_length(tracker->trace) - 1;
    for (size_t i = 0; i < tracker->trace->threads.count; i++) {
        tracker->registers = &tracker->threads[i];
        tracker_end_places(tracker, tracker->registers->places, BECAUSE(END_LIVE));
    }
    saved_end(tracker);
    byte_set_collect(&tracker->memory, 0, UINT64_MAX, &tracker->found);
    struct end live = { .number = tracker->number, .reason = memory_reason(tracker, END_LIVE) };
    list_found(tracker, &tracker->ends, live, false);
}

/* What is still followed before the first. It gets its true numbers in slice_place_ends(). */
static void end_inputs(struct tracker *tracker)
{
    struct end input = { .number = tracker->question->number,
                         .reason = memory_reason(tracker, END_INPUT) };
    tracker->number = 0;
    for (size_t i = 0; i < tracker->trace->threads.count; i++) {
        tracker->registers = &tracker->threads[i];
        tracker_end_places(tracker, tracker->registers->places, BECAUSE(END_INPUT));
    }
    saved_end(tracker);
    byte_set_collect(&tracker->memory, 0, UINT64_MAX, &tracker->found);
    list_found(tracker, &tracker->late_ends, input, true);
}

/* Starts from the question's moment, and gives the step that it lies just before. */
static size_t begin(struct tracker *tracker)
{
    const struct taint_question *question = tracker->question;
    size_t index = question->number - tracker->decoded->first;
    tracker_move_to(tracker, index);
    if (question->what.place != PLACE_MEMORY)
        tracker_set_register(tracker, question->what.place, question->what.bytes);
    if (!question->forward && !question->after)
        tracker_undo_arrival(tracker, &tracker->decoded->notes.items[tracker->step->note]);
    return index + question->after;
}

static void track_chunk(struct tracker *tracker, size_t chunk, bool is_first)
{
    size_t count = tracker->decoded->steps.count;
    if (tracker->question->forward) {
        track_forward(tracker, is_first ? begin(tracker) : 0, count);
        if (chunk + 1 == tracker->trace->chunks.count ||
            tracker->decoded->first + count == trace_length(tracker->trace))
            end_live(tracker);
    } else {
        track_backward(tracker, 0, is_first ? begin(tracker) : count);
        if (!tracker->decoded->first)
            end_inputs(tracker);
        turn_ends(&tracker->ends);
    }
}

static bool use(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct run *run = context;
    struct tracker *tracker = &run->tracker;
    struct slice_selection *selection = &tracker->selection;
    size_t chunk = chunk_at(run, index);
    tracker->decoded = &run->decoded[slot];
    if (!tracker->decoded->steps.count)
        return true;
    if (!selection_open(selection, tracker->trace, chunk, &task->error))
        return false;
    tracker->has_selection = false;
    tracker->selected_call = NO_CALL;
    tracker->ends.list.count = 0;
    track_chunk(tracker, chunk, !index);
    size_t size =
        tracker->has_selection ? SELECTED_KINDS * selection->words * sizeof *selection->bits : 0;
    bool sound =
        !tracker->failed && byte_set_check(&tracker->memory, &task->error) &&
        spool_add(&tracker->slice->selection, chunk, selection->bits, size, &task->error) &&
        spool_add(&tracker->slice->ends, chunk, tracker->ends.list.items,
                  tracker->ends.list.count * sizeof(struct end), &task->error);
    free(selection->bits);
    *done = !tracker->busy_threads && !tracker->memory.occupied && !saved_are_needed(tracker);
    return sound;
}

static int by_value(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool finish(struct tracker *tracker, struct error *error)
{
    struct slice *slice = tracker->slice;
    struct map_slot entry;
    for (size_t cursor = 0; map_next(&tracker->far_calls, &cursor, &entry);)
        if (!array_append(&slice->far_calls, &entry.key, 1))
            return fail_memory(error);
    array_sort(&slice->far_calls, by_value);
    if (!spool_add(&slice->unplaced, 0, tracker->late_ends.list.items,
                   tracker->late_ends.list.count * sizeof(struct end), error))
        return false;
    spool_seal(&slice->selection);
    spool_seal(&slice->ends);
    spool_seal(&slice->unplaced);
    return true;
}

static bool prepare(struct tracker *tracker)
{
    const struct taint_question *question = tracker->question;
    tracker->flows = calloc(skipped_site(tracker->trace) + 1, sizeof *tracker->flows);
    tracker->threads = calloc(tracker->trace->threads.count, sizeof *tracker->threads);
    if (!tracker->flows || !tracker->threads || !array_reserve(&tracker->moves, 1) ||
        !array_reserve(&tracker->results, 1))
        return fail_memory(&tracker->task->error);
    tracker->flows[skipped_site(tracker->trace)].is_made = true;
    if (question->what.place != PLACE_MEMORY)
        return true;
    byte_set_add_range(&tracker->memory, question->address, question->size, NULL, 0);
    return question->forward || tracker_look_ahead(tracker, question->number + question->after);
}

static void run_free(struct run *run)
{
    struct tracker *tracker = &run->tracker;
    for (unsigned i = 0; i < SLOTS; i++)
        decoded_chunk_free(&run->decoded[i]);
    decoded_chunk_free(&tracker->refined);
    array_free(&tracker->saved.sets);
    map_free(&tracker->saved.by_key);
    free(tracker->flows);
    free(tracker->threads);
    array_free(&tracker->moves);
    array_free(&tracker->results);
    byte_set_free(&tracker->memory);
    array_free(&tracker->found.list);
    array_free(&tracker->carried.list);
    map_free(&tracker->far_calls);
    array_free(&tracker->ends.list);
    array_free(&tracker->late_ends.list);
}

bool slice_make(struct slice *slice, const struct trace *trace,
                const struct taint_question *question, size_t reach, unsigned threads,
                struct task *task)
{
    struct run run = {
        .memory = { trace, question->footprints, threads },
        .tracker = { .trace = trace, .question = question, .task = task, .slice = slice },
        .start = trace_chunk_of(trace, question->number)
    };
    run.tracker.distant = (struct distant_peek){ &run.memory, task, .budget = REFINING_BUDGET };
    slice->footprints = question->footprints;
    size_t from = question->forward ? run.start : reach, to = question->forward ? reach : run.start;
    bool sound = prepare(&run.tracker) &&
                 pipeline_run(&(struct pipeline){ load, use, &run }, min_u64(threads, MOST_THREADS),
                              from <= to ? to - from + 1 : 0, task) &&
                 finish(&run.tracker, &task->error);
    run_free(&run);
    if (!sound)
        slice_free(slice);
    return sound;
}

void slice_free(struct slice *slice)
{
    spool_free(&slice->selection);
    spool_free(&slice->ends);
    spool_free(&slice->unplaced);
    spool_free(&slice->placed);
    array_free(&slice->far_calls);
    array_free(&slice->refined_reads);
}

/* How many of the far calls begin before instruction `number`. */
static size_t far_calls_before(const struct slice *slice, uint64_t number)
{
    return number ? count_at_most(slice->far_calls.items, slice->far_calls.count, 2 * number - 1)
                  : 0;
}

bool slice_selection(const struct slice *slice, const struct trace *trace, size_t chunk,
                     struct slice_selection *selection, struct error *error)
{
    if (!selection_open(selection, trace, chunk, error) ||
        !spool_read(&slice->selection, chunk, selection->bits, error))
        return false;
    size_t end = far_calls_before(slice, trace->firsts.items[chunk + 1]);
    for (size_t i = far_calls_before(slice, selection->first); i < end; i++) {
        uint64_t key = slice->far_calls.items[i];
        selection_set(selection, key % 2 ? SELECTED_OUTGOING : SELECTED_ENTERED, key / 2);
    }
    return true;
}

bool slice_has_instructions(const struct slice *slice, size_t chunk)
{
    return spool_size(&slice->selection, chunk);
}

bool slice_may_have_calls(const struct slice *slice, const struct trace *trace, size_t chunk)
{
    return slice_has_instructions(slice, chunk) ||
           far_calls_before(slice, trace->firsts.items[chunk]) <
               far_calls_before(slice, trace->firsts.items[chunk + 1]);
}
