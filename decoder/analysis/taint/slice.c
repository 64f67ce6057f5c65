/* Runs a walk over the chunks, which other threads turn into tapes ahead of it. */
#include "decoder/analysis/taint/slice.h"

#include "decoder/analysis/taint/walk.h"
#include "decoder/base/parallel.h"

/* More threads than this only wait for the walk. */
enum { MOST_THREADS = 4, SLOTS = 2 * MOST_THREADS + 2 };

struct run {
    struct walk walk;
    size_t start; /* the chunk of the question */
    struct tape tapes[SLOTS];
};

/* With none set. The caller frees `bits`. */
static bool marks_open(struct marks *marks, const struct trace *trace, size_t chunk,
                       struct error *error)
{
    marks->first = trace->firsts.items[chunk];
    marks->words = (trace->firsts.items[chunk + 1] - marks->first) / 64 + 1;
    marks->bits = calloc(MARK_KINDS * marks->words, sizeof *marks->bits);
    return marks->bits || fail_memory(error);
}

static size_t chunk_at(const struct run *run, size_t index)
{
    return run->walk.question->forward ? run->start + index : run->start - index;
}

static bool load(void *context, size_t index, unsigned slot, struct error *error)
{
    struct run *run = context;
    return tape_load(&run->tapes[slot], run->walk.trace, chunk_at(run, index), error);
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
static enum reason memory_reason(const struct walk *walk, enum reason reason)
{
    return trace_has(walk->trace, HAS_MEMORY) ? reason : END_UNKNOWN;
}

/* What is still followed after the last instruction. */
static void end_live(struct walk *walk)
{
    walk->number = trace_length(walk->trace) - 1;
    for (size_t i = 0; i < walk->trace->threads.count; i++) {
        walk->held = &walk->threads[i];
        walk_end_places(walk, walk->held->places, BECAUSE(END_LIVE));
    }
    byte_set_collect(&walk->memory, 0, UINT64_MAX, &walk->found);
    walk_end_found(walk, BECAUSE(memory_reason(walk, END_LIVE)));
}

/* What is still followed before the first. It gets its true numbers in slice_place_ends(). */
static void end_inputs(struct walk *walk)
{
    struct end input = { .number = walk->question->number,
                         .reason = memory_reason(walk, END_INPUT) };
    walk->number = 0;
    for (size_t i = 0; i < walk->trace->threads.count; i++) {
        walk->held = &walk->threads[i];
        walk_end_places(walk, walk->held->places, BECAUSE(END_INPUT));
    }
    byte_set_collect(&walk->memory, 0, UINT64_MAX, &walk->found);
    for (size_t i = 0; i < walk->found.list.count; i++) {
        const struct patch *patch = &walk->found.list.items[i];
        walk_list_bytes(walk, &walk->late_ends, input, patch->address,
                        patch->mask & ~patch->covered);
    }
}

/* Starts from the question's moment, and gives the beat that it lies just before. */
static size_t begin(struct walk *walk)
{
    const struct taint_question *question = walk->question;
    size_t index = question->number - walk->tape->first;
    walk_stand_at(walk, index);
    if (question->what.place != PLACE_MEMORY)
        walk_hold(walk, question->what.place, question->what.bytes);
    if (!question->forward && !question->after)
        walk_arrival(walk, &walk->tape->notes.items[walk->beat->note]);
    return index + question->after;
}

static void walk_chunk(struct walk *walk, size_t chunk, bool is_first)
{
    size_t count = walk->tape->beats.count;
    if (walk->question->forward) {
        walk_forward(walk, is_first ? begin(walk) : 0, count);
        if (chunk + 1 == walk->trace->chunks.count ||
            walk->tape->first + count == trace_length(walk->trace))
            end_live(walk);
    } else {
        walk_backward(walk, 0, is_first ? begin(walk) : count);
        if (!walk->tape->first)
            end_inputs(walk);
        turn_ends(&walk->ends);
    }
}

static bool use(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct run *run = context;
    struct walk *walk = &run->walk;
    struct marks *marks = &walk->marks;
    size_t chunk = chunk_at(run, index);
    walk->tape = &run->tapes[slot];
    if (!walk->tape->beats.count)
        return true;
    if (!marks_open(marks, walk->trace, chunk, &task->error))
        return false;
    walk->has_marks = false;
    walk->marked_call = NO_CALL;
    walk->ends.list.count = 0;
    walk_chunk(walk, chunk, !index);
    size_t size = walk->has_marks ? MARK_KINDS * marks->words * sizeof *marks->bits : 0;
    bool sound = !walk->failed && byte_set_check(&walk->memory, &task->error) &&
                 spool_add(&walk->slice->marks, chunk, marks->bits, size, &task->error) &&
                 spool_add(&walk->slice->ends, chunk, walk->ends.list.items,
                           walk->ends.list.count * sizeof(struct end), &task->error);
    free(marks->bits);
    *done = !walk->busy_threads && !walk->memory.occupied;
    return sound;
}

static int by_value(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool finish(struct walk *walk, struct error *error)
{
    struct slice *slice = walk->slice;
    struct map_slot entry;
    for (size_t cursor = 0; map_next(&walk->far_calls, &cursor, &entry);)
        if (!array_append(&slice->far_calls, &entry.key, 1))
            return fail_memory(error);
    array_sort(&slice->far_calls, by_value);
    if (!spool_add(&slice->unplaced, 0, walk->late_ends.list.items,
                   walk->late_ends.list.count * sizeof(struct end), error))
        return false;
    spool_seal(&slice->marks);
    spool_seal(&slice->ends);
    spool_seal(&slice->unplaced);
    return true;
}

static bool prepare(struct walk *walk)
{
    const struct taint_question *question = walk->question;
    walk->recipes = calloc(trace_site_count(walk->trace), sizeof *walk->recipes);
    walk->threads = calloc(walk->trace->threads.count, sizeof *walk->threads);
    if (!walk->recipes || !walk->threads || !array_reserve(&walk->moves, 1) ||
        !array_reserve(&walk->results, 1))
        return fail_memory(&walk->task->error);
    if (question->what.place != PLACE_MEMORY)
        return true;
    byte_set_add_range(&walk->memory, question->address, question->size, NULL, 0);
    return question->forward || walk_look_ahead(walk, question->number + question->after);
}

static void run_free(struct run *run)
{
    struct walk *walk = &run->walk;
    for (unsigned i = 0; i < SLOTS; i++)
        tape_free(&run->tapes[i]);
    free(walk->recipes);
    free(walk->threads);
    array_free(&walk->moves);
    array_free(&walk->results);
    byte_set_free(&walk->memory);
    array_free(&walk->found.list);
    array_free(&walk->carried.list);
    map_free(&walk->far_calls);
    array_free(&walk->ends.list);
    array_free(&walk->late_ends.list);
}

bool slice_make(struct slice *slice, const struct trace *trace,
                const struct taint_question *question, size_t reach, unsigned threads,
                struct task *task)
{
    struct run run = {
        .walk = { .trace = trace, .question = question, .task = task, .slice = slice },
        .start = trace_chunk_of(trace, question->number)
    };
    size_t from = question->forward ? run.start : reach, to = question->forward ? reach : run.start;
    bool sound = prepare(&run.walk) &&
                 pipeline_run(&(struct pipeline){ load, use, &run }, min_u64(threads, MOST_THREADS),
                              from <= to ? to - from + 1 : 0, task) &&
                 finish(&run.walk, &task->error);
    run_free(&run);
    if (!sound)
        slice_free(slice);
    return sound;
}

void slice_free(struct slice *slice)
{
    spool_free(&slice->marks);
    spool_free(&slice->ends);
    spool_free(&slice->unplaced);
    spool_free(&slice->placed);
    array_free(&slice->far_calls);
}

/* How many of the far calls begin before instruction `number`. */
static size_t far_calls_before(const struct slice *slice, uint64_t number)
{
    return number ? count_at_most(slice->far_calls.items, slice->far_calls.count, 2 * number - 1)
                  : 0;
}

bool slice_marks(const struct slice *slice, const struct trace *trace, size_t chunk,
                 struct marks *marks, struct error *error)
{
    if (!marks_open(marks, trace, chunk, error) ||
        !spool_read(&slice->marks, chunk, marks->bits, error))
        return false;
    size_t end = far_calls_before(slice, trace->firsts.items[chunk + 1]);
    for (size_t i = far_calls_before(slice, marks->first); i < end; i++) {
        uint64_t key = slice->far_calls.items[i];
        marks_set(marks, key % 2 ? MARK_OUTGOING : MARK_ENTERED, key / 2);
    }
    return true;
}

bool slice_has_instructions(const struct slice *slice, size_t chunk)
{
    return spool_size(&slice->marks, chunk);
}

bool slice_may_have_calls(const struct slice *slice, const struct trace *trace, size_t chunk)
{
    return slice_has_instructions(slice, chunk) ||
           far_calls_before(slice, trace->firsts.items[chunk]) <
               far_calls_before(slice, trace->firsts.items[chunk + 1]);
}
