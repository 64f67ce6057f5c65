#include "decoder/analysis/memory/evidence.h"

#include "decoder/analysis/memory/event_scan.h"
#include "decoder/trace/memory_image.h"

struct gathering {
    struct evidence *evidence;
    uint64_t settled;     /* bytes of which no further chunk can tell more */
    uint64_t last_unseen; /* in the order of the visits */
    uint64_t chunk_start; /* the stamp at which the chunk being visited begins */
    bool done;
};

static struct observation observe(const struct memory_event *event, int value)
{
    const struct effects *effects = event->effects;
    return (struct observation){ .stamp = event->stamp,
                                 .name = effects ? effects->name : NULL,
                                 .site = event->step->site,
                                 .value = (uint8_t)value,
                                 .has_value = value >= 0,
                                 .is_gap = event->role == MEM_GAP,
                                 .is_vague = effects && value < 0 && effects->wants_memory &&
                                             (event->range.extent != EXTENT_EXACT ||
                                              event->range.kind == EFFECT_DERIVED ||
                                              event->range.kind == EFFECT_CONVERTED) };
}

/* Whether other threads run at the moment, while the call that makes this write is blocked. */
static bool is_under_way(const struct evidence *evidence, const struct memory_event *event)
{
    uint64_t number = stamp_number(evidence->moment);
    return number < event->done_before && number > event->step->number + 1;
}

/* The chunks come latest first, but each one's events in order: the highest stamp wins. */
static void take_earlier(struct gathering *gathering, struct byte_evidence *byte,
                         const struct memory_event *event, uint64_t offset)
{
    const struct effect *range = &event->range;
    int value = effect_byte(range, offset);
    if (event->role == MEM_READ) {
        if (value < 0)
            return;
        if (event->stamp > byte->read.stamp)
            byte->read = observe(event, value);
        if (!byte->write.has_value && byte->write.stamp >= gathering->chunk_start &&
            byte->write.stamp < event->stamp &&
            byte->write.stamp > max_u64(gathering->last_unseen, byte->doubt)) {
            byte->write.value = (uint8_t)value;
            byte->write.has_value = true;
        }
    } else if (!event_is_exact_write(event) || is_under_way(gathering->evidence, event)) {
        byte->doubt = max_u64(byte->doubt, event->stamp);
        if ((event->role == MEM_WRITE || event->role == MEM_GAP) &&
            event->stamp > byte->bounded_write.stamp)
            byte->bounded_write = observe(event, -1);
    } else if (event->stamp > byte->write.stamp) {
        gathering->settled += !byte->write.stamp;
        byte->write = observe(event, value);
        byte->source = range->kind == EFFECT_COPY ? range->source + offset : 0;
    }
}

static void take_later(struct gathering *gathering, struct byte_evidence *byte,
                       const struct memory_event *event, uint64_t offset)
{
    if (byte->next.stamp)
        return;
    int value = event->role == MEM_READ ? effect_byte(&event->range, offset)
                : event->old            ? event->old[offset]
                                        : -1;
    if (value >= 0 || event_is_exact_write(event)) {
        byte->next = observe(event, value);
        byte->next_writes = event->role == MEM_WRITE;
        gathering->settled++;
    } else if (event->role != MEM_READ) {
        byte->is_doubted_later = true;
    } else if (event->copied_to && !byte->copy.stamp && !byte->is_doubted_later) {
        byte->copy = observe(event, -1);
        byte->copied_to = event->copied_to + offset;
    }
}

ALWAYS_INLINE void take_bytes(struct gathering *gathering, const struct memory_event *event,
                              bool later)
{
    const struct evidence *evidence = gathering->evidence;
    if (event->role == MEM_EMPTY || event->role >= MEM_EXPOSED ||
        (event->stamp >= evidence->moment) != later)
        return;
    uint64_t first = max_u64(event->range.address, evidence->address);
    uint64_t at = first - evidence->address, offset = first - event->range.address;
    for (; at < evidence->size && offset < event->range.size; at++, offset++)
        (later ? take_later : take_earlier)(gathering, &evidence->bytes[at], event, offset);
    gathering->done = gathering->settled == evidence->size;
}

static void visit_earlier(void *context, const struct memory_event *event)
{
    struct gathering *gathering = context;
    if (event->stamp < gathering->chunk_start) {
        gathering->chunk_start = event->stamp;
        gathering->last_unseen = 0;
    }
    if (event->role == MEM_UNSEEN)
        gathering->last_unseen = event->stamp;
    take_bytes(gathering, event, false);
}

static void visit_later(void *gathering, const struct memory_event *event)
{
    take_bytes(gathering, event, true);
}

static const struct peek *peek_for(void *context, const struct call *call)
{
    const struct evidence *evidence = ((struct gathering *)context)->evidence;
    for (unsigned i = 0; i < evidence->refined_count; i++)
        if (evidence->refined[i] == call->first)
            return distant_peek_at(evidence->distant, call->first);
    return NULL;
}

static void visit_unseen(void *context, const struct memory_event *event)
{
    struct evidence *evidence = context;
    if (event->role == MEM_UNSEEN && event->stamp < evidence->moment)
        evidence->unseen_before = max_u64(evidence->unseen_before, event->stamp);
    else if (event->role == MEM_UNSEEN)
        evidence->unseen_after = min_u64(evidence->unseen_after, event->stamp);
}

static bool find_unseen(const struct memory *memory, struct evidence *evidence, size_t chunk,
                        struct task *task)
{
    struct event_scan scan = { { 0, 0, visit_unseen, evidence, .skips_accesses = true },
                               .unseen_only = true };
    evidence->unseen_before = 0;
    evidence->unseen_after = UINT64_MAX;
    for (size_t i = chunk + 1; i-- && !evidence->unseen_before;) {
        scan.from = scan.to = i;
        if ((memory->footprints[i].flags & FOOTPRINT_HAS_UNSEEN) &&
            !event_scan_run(memory, &scan, task))
            return false;
    }
    for (size_t i = chunk + 1;
         i < memory->trace->chunks.count && evidence->unseen_after == UINT64_MAX; i++) {
        scan.from = scan.to = i;
        if ((memory->footprints[i].flags & FOOTPRINT_HAS_UNSEEN) &&
            !event_scan_run(memory, &scan, task))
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
            byte->write = (struct observation){ IMAGE_STAMP, .value = *bytes, .has_value = true };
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
    struct event_scan scan = { { evidence->address, evidence->address + (evidence->size - 1),
                                 visit_earlier, &gathering, .peek_for = peek_for },
                               .from = chunk,
                               .budget = budget ? &share : NULL,
                               .done = &gathering.done };
    if (!find_unseen(memory, evidence, chunk, task) || !event_scan_run(memory, &scan, task))
        return false;
    if (!gathering.done && !scan.is_cut_short &&
        !first_image_read(trace, evidence->address, evidence->size, take_image, evidence,
                          &task->error))
        return false;
    if (budget)
        *budget -= given - share;
    given = share = budget ? *budget / 2 : 0;
    gathering = (struct gathering){ .evidence = evidence };
    scan.visitor.visit = visit_later;
    scan.to = trace->chunks.count - 1;
    bool scanned = event_scan_run(memory, &scan, task);
    if (budget)
        *budget -= given - share;
    return scanned;
}
