#include "decoder/analysis/memory/event_scan.h"

#include "decoder/base/parallel.h"

/* Most scans end within a chunk or two, so the batches start that short. */
enum { LARGEST_BATCH = 512, BATCH_GROWTH = 4, MOST_THREADS = 4 };

enum { INSTRUCTIONS_PER_UNIT = 1024, LEAST_CHARGE = 16 };

struct batch {
    const struct memory *memory;
    struct event_scan *scan;
    size_t chunks[LARGEST_BATCH], count;
    uint64_t unpaid; /* instructions visited since the budget was last charged */
    struct replay *replays[2 * MOST_THREADS + 2];
};

static bool is_done(const struct event_scan *scan)
{
    return scan->done && *scan->done;
}

static bool open_chunk(void *context, size_t index, unsigned slot, struct error *error)
{
    struct batch *batch = context;
    return (batch->replays[slot] = replay_open(batch->memory->trace, batch->chunks[index], error));
}

/* Short chunks share one unit of the budget, so that an answer does not depend on where they end.
 */
static void charge(struct batch *batch, size_t chunk)
{
    const uint64_t *firsts = batch->memory->trace->firsts.items;
    batch->unpaid += max_u64(firsts[chunk + 1] - firsts[chunk], LEAST_CHARGE);
    if (batch->scan->budget && batch->unpaid >= INSTRUCTIONS_PER_UNIT) {
        --*batch->scan->budget;
        batch->unpaid = 0;
    }
}

static bool visit_chunk(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct batch *batch = context;
    struct replay *replay = batch->replays[slot];
    batch->replays[slot] = NULL;
    charge(batch, batch->chunks[index]);
    bool visited = events_of_chunk(batch->memory, batch->chunks[index], replay,
                                   &batch->scan->visitor, &task->error);
    *done = is_done(batch->scan);
    return visited;
}

static bool run_batch(struct batch *batch, struct task *task)
{
    unsigned threads = (unsigned)min_u64(batch->memory->threads, MOST_THREADS);
    bool ran = pipeline_run(&(struct pipeline){ open_chunk, visit_chunk, batch }, threads,
                            batch->count, task);
    for (size_t slot = 0; slot < COUNT_OF(batch->replays); slot++) {
        struct error unwanted;
        if (batch->replays[slot])
            replay_close(batch->replays[slot], &unwanted);
        batch->replays[slot] = NULL;
    }
    return ran;
}

static bool is_wanted(const struct memory *memory, const struct event_scan *scan, size_t chunk)
{
    if (scan->needs & ~memory->footprints[chunk].flags)
        return false;
    if (scan->unseen_only)
        return memory->footprints[chunk].flags & FOOTPRINT_HAS_UNSEEN;
    /* A chunk may have a MEM_UNSEEN and nothing else. */
    bool wants_all = !scan->visitor.first && scan->visitor.last == UINT64_MAX;
    return wants_all || memory_chunk_meets(memory, chunk, scan->visitor.first, scan->visitor.last);
}

bool event_scan_run(const struct memory *memory, struct event_scan *scan, struct task *task)
{
    struct batch batch = { .memory = memory, .scan = scan };
    bool backward = scan->to < scan->from;
    size_t left = (backward ? scan->from - scan->to : scan->to - scan->from) + 1;
    size_t chunk = scan->from;
    for (size_t length = 1; left && !is_done(scan);
         length = min_u64(length * BATCH_GROWTH, LARGEST_BATCH)) {
        size_t most = scan->budget ? min_u64(length, *scan->budget) : length;
        if (!most) {
            scan->is_cut_short = true;
            break;
        }
        for (batch.count = 0; left && batch.count < most; left--, backward ? chunk-- : chunk++)
            if (is_wanted(memory, scan, chunk))
                batch.chunks[batch.count++] = chunk;
        if (!run_batch(&batch, task))
            return false;
    }
    return true;
}

struct event_scan event_scan_of_all(const struct trace *trace, uint64_t first, uint64_t last,
                                    void (*visit)(void *context, const struct memory_event *event),
                                    void *context)
{
    return (struct event_scan){ .visitor = { 0, UINT64_MAX, visit, .context = context },
                                .from = trace_chunk_of(trace, first),
                                .to = trace_chunk_of(trace, last) };
}
