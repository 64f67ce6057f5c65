/* A slice's ends in order. That of an input is at the first of its instructions to read it. */
#include "decoder/analysis/taint/decoded_chunk.h"
#include "decoder/analysis/taint/slice.h"
#include "decoder/base/parallel.h"

enum { MOST_THREADS = 8 };

struct placing {
    const struct slice *slice;
    struct memory memory;
    const struct trace *trace;
    struct ends ends;
    /* The inputs are the last of `ends`, by address. */
    struct end *inputs;
    size_t input_count;
    uint64_t *addresses;
    _Atomic uint64_t *readers;
    atomic_size_t unread;
    struct decoded_chunk decoded[MOST_THREADS];
};

static bool read_ends(const struct spool *spool, uint64_t key, struct ends *ends,
                      struct error *error)
{
    size_t count = spool_size(spool, key) / sizeof(struct end);
    struct end *added = count ? array_add(&ends->list, count) : NULL;
    return !count || (added ? spool_read(spool, key, added, error) : fail_memory(error));
}

static void note_read(struct placing *placing, uint64_t address, uint64_t size, uint64_t number,
                      bool is_guess)
{
    size_t index = count_at_most(placing->addresses, placing->input_count, address + size - 1);
    while (index--) {
        const struct end *input = &placing->inputs[index];
        if (input->address + input->size - 1 < address)
            return;
        if (is_guess && input->doubt != DOUBT_GUESSED)
            continue;
        uint64_t old = placing->readers[index];
        while (number < old &&
               !atomic_compare_exchange_weak(&placing->readers[index], &old, number))
            continue;
        if (old == NEVER)
            placing->unread--;
    }
}

static void note_reads(struct placing *placing, const struct decoded_chunk *decoded, size_t index)
{
    const struct decoded_step *step = &decoded->steps.items[index];
    const struct action *action = &decoded->notes.items[step->note].action;
    const struct decoded_access *access = decoded_reads(decoded, step);
    const struct effect *effect = action->effects;
    for (unsigned left = step->read_count; left; left--, access++)
        note_read(placing, access->address, access->size, decoded->first + index, false);
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        if (effect_sure_size(effect))
            note_read(placing, effect->address, effect_sure_size(effect), decoded->first + index,
                      false);
        note_read(placing, effect->address, effect->size, decoded->first + index, true);
    }
}

/* Whether an input may still get a reader in the chunk that starts at `first`. */
static bool is_open(const struct placing *placing, uint64_t first)
{
    for (size_t i = 0; !placing->unread && i < placing->input_count; i++)
        if (placing->readers[i] > first)
            return true;
    return placing->unread > 0;
}

static bool search_chunk(void *context, size_t chunk, unsigned worker, struct error *error)
{
    struct placing *placing = context;
    struct decoded_chunk *decoded = &placing->decoded[worker];
    struct slice_selection selection;
    if (!slice_has_instructions(placing->slice, chunk) ||
        !is_open(placing, placing->trace->firsts.items[chunk]))
        return true;
    bool sound = slice_selection(placing->slice, placing->trace, chunk, &selection, error) &&
                 decoded_chunk_load(decoded, &placing->memory, chunk, error);
    for (size_t i = 0; sound && i < decoded->steps.count; i++)
        if (selection_has(&selection, SELECTED_INSTRUCTION, decoded->first + i))
            note_reads(placing, decoded, i);
    free(selection.bits);
    return sound;
}

static bool find_readers(struct placing *placing, unsigned threads, struct task *task)
{
    struct end *end = placing->ends.list.items + placing->ends.list.count;
    for (placing->inputs = end;
         placing->inputs > placing->ends.list.items && placing->inputs[-1].blame == BLAME_NONE;)
        placing->inputs--;
    size_t count = placing->input_count = end - placing->inputs;
    placing->unread = count;
    placing->addresses = calloc(count + 1, sizeof *placing->addresses);
    placing->readers = calloc(count + 1, sizeof *placing->readers);
    if (!placing->addresses || !placing->readers)
        return fail_memory(&task->error);
    for (size_t i = 0; i < count; i++) {
        placing->addresses[i] = placing->inputs[i].address;
        placing->readers[i] = NEVER;
    }
    const struct refined_read *read = placing->slice->refined_reads.items;
    for (size_t left = placing->slice->refined_reads.count; left; left--, read++)
        note_read(placing, read->address, read->size, read->number, false);
    if (!parallel_for(min_u64(threads, MOST_THREADS), placing->trace->chunks.count, search_chunk,
                      placing, task))
        return false;
    for (size_t i = 0; i < count; i++)
        placing->inputs[i].number = min_u64(placing->inputs[i].number, placing->readers[i]);
    return true;
}

static int by_place(const void *left, const void *right)
{
    const struct end *a = left, *b = right;
    return a->number != b->number     ? ORDER(a->number, b->number)
           : a->place != b->place     ? ORDER(a->place, b->place)
           : a->address != b->address ? ORDER(a->address, b->address)
                                      : memcmp(a, b, sizeof *a);
}

/* Bytes that one call changed unseen are found one store at a time. */
static void join_guesses(struct ends *ends)
{
    size_t kept = 0;
    for (size_t i = 0; i < ends->list.count; i++) {
        struct end *end = &ends->list.items[i], *last = kept ? &ends->list.items[kept - 1] : NULL;
        if (last && end->blame == BLAME_GUESS && last->blame == BLAME_GUESS &&
            last->number == end->number && last->address + last->size == end->address)
            last->size += end->size;
        else
            ends->list.items[kept++] = *end;
    }
    ends->list.count = kept;
}

static bool deal_out(struct spool *spool, const struct trace *trace, struct ends *ends,
                     struct error *error)
{
    array_sort(&ends->list, by_place);
    join_guesses(ends);
    for (size_t first = 0, end = 0; first < ends->list.count; first = end) {
        size_t chunk = trace_chunk_of(trace, ends->list.items[first].number);
        while (end < ends->list.count &&
               ends->list.items[end].number < trace->firsts.items[chunk + 1])
            end++;
        if (!spool_add(spool, chunk, ends->list.items + first, (end - first) * sizeof(struct end),
                       error))
            return false;
    }
    spool_seal(spool);
    return true;
}

bool slice_place_ends(struct slice *slice, const struct trace *trace, unsigned threads,
                      struct task *task)
{
    struct placing placing = { .slice = slice,
                               .memory = { trace, slice->footprints, threads },
                               .trace = trace };
    bool sound = read_ends(&slice->unplaced, 0, &placing.ends, &task->error) &&
                 (!placing.ends.list.count || find_readers(&placing, threads, task)) &&
                 deal_out(&slice->placed, trace, &placing.ends, &task->error);
    for (unsigned i = 0; i < MOST_THREADS; i++)
        decoded_chunk_free(&placing.decoded[i]);
    free(placing.addresses);
    free((void *)placing.readers);
    array_free(&placing.ends.list);
    spool_free(sound ? &slice->unplaced : &slice->placed);
    return sound;
}

bool slice_has_ends(const struct slice *slice, size_t chunk)
{
    return spool_size(&slice->ends, chunk) || spool_size(&slice->placed, chunk);
}

bool slice_ends(const struct slice *slice, size_t chunk, struct ends *ends, struct error *error)
{
    if (!read_ends(&slice->ends, chunk, ends, error) ||
        !read_ends(&slice->placed, chunk, ends, error))
        return false;
    if (spool_size(&slice->placed, chunk))
        array_sort(&ends->list, by_place);
    return true;
}
