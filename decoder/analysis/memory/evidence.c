#include "decoder/analysis/memory/evidence.h"

#include "decoder/analysis/memory/tour.h"
#include "decoder/trace/memory_image.h"

struct gathering {
    struct evidence *evidence;
    uint64_t settled;     /* bytes of which no further chunk can tell more */
    uint64_t last_unseen; /* in the order of the visits */
    uint64_t chunk_start; /* the stamp at which the chunk being visited begins */
    bool done;
};

static struct mark mark_of(const struct touch *touch, int value)
{
    return (struct mark){ touch->stamp,   touch->name, touch->step->site,
                          (uint8_t)value, value >= 0,  false };
}

/* The chunks come latest first, but each one's touches in order: the highest stamp wins. */
static void take_earlier(struct gathering *gathering, struct byte_evidence *byte,
                         const struct touch *touch, uint64_t offset)
{
    const struct effect *range = &touch->range;
    int value = effect_byte(range, offset);
    if (touch->role == TOUCH_READ) {
        if (value < 0)
            return;
        if (touch->stamp > byte->read.stamp)
            byte->read = mark_of(touch, value);
        if (!byte->write.has_value && byte->write.stamp >= gathering->chunk_start &&
            byte->write.stamp < touch->stamp &&
            byte->write.stamp > max_u64(gathering->last_unseen, byte->doubt)) {
            byte->write.value = (uint8_t)value;
            byte->write.has_value = true;
        }
    } else if (!touch_is_exact_write(touch)) {
        byte->doubt = max_u64(byte->doubt, touch->stamp);
        if (touch->role == TOUCH_WRITE && touch->stamp > byte->loose.stamp)
            byte->loose = mark_of(touch, -1);
    } else if (touch->stamp > byte->write.stamp) {
        gathering->settled += !byte->write.stamp;
        byte->write = mark_of(touch, value);
        byte->source = range->kind == EFFECT_COPY ? range->source + offset : 0;
    }
}

static void take_later(struct gathering *gathering, struct byte_evidence *byte,
                       const struct touch *touch, uint64_t offset)
{
    if (byte->next.stamp)
        return;
    int value = touch->role == TOUCH_READ ? effect_byte(&touch->range, offset)
                : touch->old              ? touch->old[offset]
                                          : -1;
    if (value >= 0 || touch_is_exact_write(touch)) {
        byte->next = mark_of(touch, value);
        byte->next_writes = touch->role == TOUCH_WRITE;
        gathering->settled++;
    } else if (touch->role != TOUCH_READ) {
        byte->is_doubted_later = true;
    } else if (touch->copied_to && !byte->copy.stamp && !byte->is_doubted_later) {
        byte->copy = mark_of(touch, -1);
        byte->copied_to = touch->copied_to + offset;
    }
}

ALWAYS_INLINE void take_bytes(struct gathering *gathering, const struct touch *touch, bool later)
{
    const struct evidence *evidence = gathering->evidence;
    if (touch->role == TOUCH_EMPTY || touch->role >= TOUCH_SUSPECT ||
        (touch->stamp >= evidence->moment) != later)
        return;
    uint64_t first = max_u64(touch->range.address, evidence->address);
    uint64_t at = first - evidence->address, offset = first - touch->range.address;
    for (; at < evidence->size && offset < touch->range.size; at++, offset++)
        (later ? take_later : take_earlier)(gathering, &evidence->bytes[at], touch, offset);
    gathering->done = gathering->settled == evidence->size;
}

static void visit_earlier(void *context, const struct touch *touch)
{
    struct gathering *gathering = context;
    if (touch->stamp < gathering->chunk_start) {
        gathering->chunk_start = touch->stamp;
        gathering->last_unseen = 0;
    }
    if (touch->role == TOUCH_UNSEEN)
        gathering->last_unseen = touch->stamp;
    take_bytes(gathering, touch, false);
}

static void visit_later(void *gathering, const struct touch *touch)
{
    take_bytes(gathering, touch, true);
}

static void visit_unseen(void *context, const struct touch *touch)
{
    struct evidence *evidence = context;
    if (touch->role == TOUCH_UNSEEN && touch->stamp < evidence->moment)
        evidence->unseen_before = max_u64(evidence->unseen_before, touch->stamp);
    else if (touch->role == TOUCH_UNSEEN)
        evidence->unseen_after = min_u64(evidence->unseen_after, touch->stamp);
}

static bool find_unseen(const struct memory *memory, struct evidence *evidence, size_t chunk,
                        struct task *task)
{
    struct tour tour = { { 0, 0, visit_unseen, evidence }, .unseen_only = true };
    evidence->unseen_before = 0;
    evidence->unseen_after = UINT64_MAX;
    for (size_t i = chunk + 1; i-- && !evidence->unseen_before;) {
        tour.from = tour.to = i;
        if ((memory->footprints[i].flags & FOOTPRINT_HAS_UNSEEN) && !tour_run(memory, &tour, task))
            return false;
    }
    for (size_t i = chunk + 1;
         i < memory->trace->chunks.count && evidence->unseen_after == UINT64_MAX; i++) {
        tour.from = tour.to = i;
        if ((memory->footprints[i].flags & FOOTPRINT_HAS_UNSEEN) && !tour_run(memory, &tour, task))
            return false;
    }
    return true;
}

static void take_image(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct evidence *evidence = context;
    for (struct byte_evidence *byte = &evidence->bytes[address - evidence->address]; size--;
         byte++, bytes++)
        if (byte->write.stamp <= IMAGE_STAMP)
            byte->write = (struct mark){ IMAGE_STAMP, .value = *bytes, .has_value = true };
}

bool evidence_gather(const struct memory *memory, struct evidence *evidence, size_t *budget,
                     struct task *task)
{
    const struct trace *trace = memory->trace;
    size_t chunk =
        trace_chunk_of(trace, min_u64(stamp_number(evidence->moment), trace_length(trace) - 1));
    /* The search for a writer may be long and vain, and must leave something for the rest. */
    size_t share = budget ? *budget / 2 : 0, given = share;
    struct gathering gathering = { evidence, .chunk_start = UINT64_MAX };
    struct tour tour = { { evidence->address, evidence->address + (evidence->size - 1),
                           visit_earlier, &gathering },
                         .from = chunk,
                         .budget = budget ? &share : NULL,
                         .done = &gathering.done };
    if (!find_unseen(memory, evidence, chunk, task) || !tour_run(memory, &tour, task))
        return false;
    if (!gathering.done && !tour.is_cut_short &&
        !first_image_read(trace, evidence->address, evidence->size, take_image, evidence,
                          &task->error))
        return false;
    if (budget)
        *budget -= given - share;
    given = share = budget ? *budget / 2 : 0;
    gathering = (struct gathering){ .evidence = evidence };
    tour.visitor.visit = visit_later;
    tour.to = trace->chunks.count - 1;
    bool toured = tour_run(memory, &tour, task);
    if (budget)
        *budget -= given - share;
    return toured;
}
