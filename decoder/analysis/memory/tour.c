#include "decoder/analysis/memory/tour.h"

#include "decoder/base/parallel.h"

/* Most tours end within a chunk or two, so the legs start that short. */
enum { LONGEST_LEG = 512, LEG_GROWTH = 4, MOST_THREADS = 4 };

struct leg {
    const struct memory *memory;
    struct tour *tour;
    size_t chunks[LONGEST_LEG], count;
    struct replay *replays[2 * MOST_THREADS + 2];
};

static bool is_done(const struct tour *tour)
{
    return tour->done && *tour->done;
}

static bool open_chunk(void *context, size_t index, unsigned slot, struct error *error)
{
    struct leg *leg = context;
    return (leg->replays[slot] = replay_open(leg->memory->trace, leg->chunks[index], error));
}

static bool visit_chunk(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct leg *leg = context;
    struct replay *replay = leg->replays[slot];
    leg->replays[slot] = NULL;
    if (leg->tour->budget)
        --*leg->tour->budget;
    bool visited = touches_of_chunk(leg->memory, leg->chunks[index], replay, &leg->tour->visitor,
                                    &task->error);
    *done = is_done(leg->tour);
    return visited;
}

static bool run_leg(struct leg *leg, struct task *task)
{
    unsigned threads = (unsigned)min_u64(leg->memory->threads, MOST_THREADS);
    bool ran =
        pipeline_run(&(struct pipeline){ open_chunk, visit_chunk, leg }, threads, leg->count, task);
    for (size_t slot = 0; slot < COUNT_OF(leg->replays); slot++) {
        struct error unwanted;
        if (leg->replays[slot])
            replay_close(leg->replays[slot], &unwanted);
        leg->replays[slot] = NULL;
    }
    return ran;
}

static bool is_on_tour(const struct tour *tour, const struct footprint *footprint)
{
    if (tour->unseen_only)
        return footprint->flags & FOOTPRINT_HAS_UNSEEN;
    return footprint_meets(footprint, tour->visitor.first, tour->visitor.last);
}

bool tour_run(const struct memory *memory, struct tour *tour, struct task *task)
{
    struct leg leg = { .memory = memory, .tour = tour };
    bool backward = tour->to < tour->from;
    size_t left = (backward ? tour->from - tour->to : tour->to - tour->from) + 1;
    size_t chunk = tour->from;
    for (size_t length = 1; left && !is_done(tour);
         length = min_u64(length * LEG_GROWTH, LONGEST_LEG)) {
        size_t most = tour->budget ? min_u64(length, *tour->budget) : length;
        if (!most) {
            tour->is_cut_short = true;
            break;
        }
        for (leg.count = 0; left && leg.count < most; left--, backward ? chunk-- : chunk++)
            if (is_on_tour(tour, &memory->footprints[chunk]))
                leg.chunks[leg.count++] = chunk;
        if (!run_leg(&leg, task))
            return false;
    }
    return true;
}

struct tour tour_of_all(const struct trace *trace, uint64_t first, uint64_t last,
                        void (*visit)(void *context, const struct touch *touch), void *context)
{
    return (struct tour){ .visitor = { 0, UINT64_MAX, visit, context },
                          .from = trace_chunk_of(trace, first),
                          .to = trace_chunk_of(trace, last) };
}
