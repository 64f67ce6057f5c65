#include "decoder/analysis/scan.h"

#include <assert.h>

#include "decoder/base/parallel.h"
#include "decoder/trace/steps.h"

/* Outputs are written by different cores, so each is followed by this much unused memory. */
enum { CACHE_LINE_BYTES = 64 };

/* What one consumer made of one chunk. */
struct output {
    void *data;
    bool skipped; /* the consumer has failed, on this chunk or an earlier one */
    struct error error;
};

struct scan {
    const struct trace *trace;
    struct scan_consumer *consumers;
    size_t count;
    struct output *outputs; /* by pipeline slot, then by consumer */
};

static bool begin_output(const struct scan_consumer *consumer, struct output *output, size_t chunk)
{
    if (!output->data && !(output->data = calloc(1, consumer->output_size + CACHE_LINE_BYTES)))
        return fail_memory(&output->error);
    return !consumer->begin ||
           consumer->begin(consumer->state, output->data, chunk, &output->error);
}

static void feed_steps(const struct scan *scan, struct output *outputs, struct replay *replay)
{
    struct {
        void (*step)(const void *, void *, const struct replay *, const struct step *);
        const void *state;
        void *output;
    } fed[MAX_CONSUMERS];
    size_t count = 0;
    for (size_t i = 0; i < scan->count; i++) {
        if (!scan->consumers[i].step || outputs[i].skipped)
            continue;
        fed[count].step = scan->consumers[i].step;
        fed[count].state = scan->consumers[i].state;
        fed[count++].output = outputs[i].data;
    }
    for (const struct step *step; (step = replay_step(replay));) {
        /* Unrolled, each consumer is called from a place of its own, which the CPU can predict. */
#pragma GCC unroll 16
        for (size_t i = 0; i < MAX_CONSUMERS; i++) {
            if (i == count)
                break;
            fed[i].step(fed[i].state, fed[i].output, replay, step);
        }
    }
}

static bool needs_replay(const struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        if (scan->consumers[i].step || scan->consumers[i].end)
            return true;
    return false;
}

static bool read_chunk(void *context, size_t chunk, unsigned slot, struct error *error)
{
    const struct scan *scan = context;
    struct output *outputs = &scan->outputs[slot * scan->count];
    for (size_t i = 0; i < scan->count; i++)
        outputs[i].skipped =
            outputs[i].skipped || !begin_output(&scan->consumers[i], &outputs[i], chunk);
    if (!needs_replay(scan))
        return true;
    struct replay *replay = replay_open(scan->trace, chunk, error);
    if (!replay)
        return false;
    feed_steps(scan, outputs, replay);
    for (size_t i = 0; i < scan->count; i++) {
        const struct scan_consumer *consumer = &scan->consumers[i];
        if (consumer->end && !outputs[i].skipped)
            outputs[i].skipped =
                !consumer->end(consumer->state, outputs[i].data, replay, &outputs[i].error);
    }
    return replay_close(replay, error);
}

static bool merge_chunk(void *context, size_t chunk, unsigned slot, bool *done, struct task *task)
{
    (void)task;
    const struct scan *scan = context;
    *done = true;
    for (size_t i = 0; i < scan->count; i++) {
        struct scan_consumer *consumer = &scan->consumers[i];
        struct output *output = &scan->outputs[slot * scan->count + i];
        if (!consumer->failed && (output->skipped || !consumer->merge(consumer->state, output->data,
                                                                      chunk, &output->error))) {
            consumer->failed = true;
            consumer->error = output->error;
        }
        output->skipped = consumer->failed;
        *done &= consumer->failed;
    }
    return true;
}

static void free_outputs(struct scan *scan, size_t slots)
{
    for (size_t i = 0; scan->outputs && i < slots * scan->count; i++) {
        const struct scan_consumer *consumer = &scan->consumers[i % scan->count];
        if (scan->outputs[i].data && consumer->free_output)
            consumer->free_output(scan->outputs[i].data);
        free(scan->outputs[i].data);
    }
    free(scan->outputs);
}

static void choose_first_stage(struct scan_consumer *consumers, size_t count)
{
    size_t stepping = 0;
    for (size_t i = 0; i < count; i++)
        stepping += consumers[i].step != NULL;
    for (size_t i = 0; stepping == 1 && i < count; i++) {
        if (!consumers[i].read_alone)
            continue;
        consumers[i].begin = consumers[i].read_alone;
        consumers[i].step = NULL;
        consumers[i].end = NULL;
    }
}

bool scan_run(const struct trace *trace, struct scan_consumer *consumers, size_t count,
              unsigned threads, struct task *task)
{
    assert(count <= MAX_CONSUMERS);
    choose_first_stage(consumers, count);
    size_t slots = pipeline_slots(threads);
    struct scan scan = { trace, consumers, count, calloc(slots * count + 1, sizeof *scan.outputs) };
    bool complete = scan.outputs
                        ? pipeline_run(&(struct pipeline){ read_chunk, merge_chunk, &scan },
                                       threads, trace->chunks.count, task)
                        : fail_memory(&task->error);
    free_outputs(&scan, slots);
    const struct error *first_failure = NULL;
    for (struct scan_consumer *consumer = consumers; consumer < consumers + count; consumer++) {
        if (!consumer->failed &&
            (!complete || (consumer->finish && !consumer->finish(consumer->state, task)))) {
            consumer->failed = true;
            consumer->error = task->error;
        }
        if (consumer->failed && !first_failure)
            first_failure = &consumer->error;
        if (consumer->close)
            consumer->close(consumer->state);
    }
    if (first_failure)
        task->error = *first_failure;
    return !first_failure;
}
