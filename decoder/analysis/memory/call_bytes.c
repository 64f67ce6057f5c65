#include "decoder/analysis/memory/call_bytes.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/analysis/memory/distant_peek.h"
#include "decoder/analysis/memory/event_scan.h"
#include "decoder/analysis/memory/memory_at.h"
#include "decoder/arch/dataflow.h"
#include "decoder/base/map.h"

enum {
    RED_ZONE = 256,
    USUAL_STACK = 1 << 20, /* taken to be the call's where its stack pointer is not known */
    LARGEST_STACK = 1 << 30,
    MEASURING_BUDGET = 256, /* chunks, for finding where the strings of library calls end */
    LARGEST_RESULT = 1 << 20,
    MOST_BLOCKS = 1 << 20,
    MOST_EXPOSED = 1 << 19, /* pages; past that, all of memory is */
};

struct collector {
    const struct memory *memory;
    const struct call *call;
    struct task *task;
    struct shadow *shadow;
    uint64_t base, depth; /* the call's frames are the `depth` bytes below `base` */
    struct map blocks;    /* the sizes of what it has allocated */
    struct map exposed;   /* by page, a bit for each byte that outside code may have written */
    call_values values;
    struct distant_peek distant; /* its budget is also that for measuring */
    bool is_over, has_error, has_unseen;
};

static bool is_on_own_stack(struct collector *collector, const struct memory_event *event)
{
    const struct arch *arch = collector->memory->trace->arch;
    const struct registers *registers = event->step->after;
    uint64_t depth = registers_know(registers, arch->sp)
                         ? collector->base - address_untagged(arch, registers->general[arch->sp])
                         : USUAL_STACK;
    if (depth < LARGEST_STACK)
        collector->depth = max_u64(collector->depth, depth + RED_ZONE);
    return collector->base && collector->base - event->range.address - 1 < collector->depth;
}

static void expose(struct collector *collector, uint64_t address, uint64_t size)
{
    for (uint64_t run; collector->exposed.count < MOST_EXPOSED && (run = shadow_run(address, size));
         address += run, size -= run) {
        uint64_t *mask = map_add(&collector->exposed, address / SHADOW_PAGE);
        collector->shadow->failed |= !mask;
        if (mask)
            *mask |= bytes_between(address % SHADOW_PAGE, (unsigned)run);
    }
}

/* A bit for each byte from `address` to the end of its page. */
static uint64_t exposed_from(const struct collector *collector, uint64_t address)
{
    if (collector->exposed.count >= MOST_EXPOSED)
        return UINT64_MAX;
    const uint64_t *mask =
        collector->exposed.count ? map_find(&collector->exposed, address / SHADOW_PAGE) : NULL;
    return mask ? *mask >> address % SHADOW_PAGE : 0;
}

static void doubt_output(void *cells, size_t count)
{
    for (struct call_byte *cell = cells; count--; cell++)
        cell->sides[SIDE_OUT].has_value = false;
}

/*
 * A range that the call's arguments only bound ends at its NUL, which sets `ended`, or where
 * knowledge of it does.
 */
static uint64_t measure(struct collector *collector, const struct memory_event *event, bool *ended)
{
    const struct effect *range = &event->range;
    size_t size = min_u64(range->size, STRING_BOUND), known = 0;
    bool is_string = range->extent == EXTENT_STRING;
    if (!is_string && range->size != STRING_BOUND)
        return range->size;
    if (collector->distant.budget < 2)
        return max_u64(range->byte_count, 1);
    struct memory_byte *bytes = calloc(size, sizeof *bytes);
    uint64_t number = event->step->number + (event->role == MEM_WRITE);
    collector->distant.budget--;
    if (bytes ? !memory_at(collector->memory, range->address, size, number,
                           &collector->distant.budget, bytes, collector->task)
              : !fail_memory(&collector->task->error)) {
        collector->is_over = collector->has_error = true;
        size = 0;
    }
    for (; !*ended && known < size && bytes[known].is_known; known++)
        *ended = is_string && !bytes[known].value;
    free(bytes);
    return max_u64(max_u64(known, range->byte_count), 1);
}

static struct byte_use use_of(const struct memory_event *event)
{
    uint64_t digest = event->range.address * 0x9e3779b97f4a7c15 >> 40;
    return (struct byte_use){ .is_used = true,
                              .is_own = event->role == MEM_WRITE,
                              .site = event->access ? event->step->site : digest,
                              .function = event->access ? event->step->function : digest >> 16 };
}

ALWAYS_INLINE void note_use(struct call_byte *cell, struct byte_use use, int value, bool is_exposed)
{
    struct byte_use *in = &cell->sides[SIDE_IN], *out = &cell->sides[SIDE_OUT];
    use.value = (uint8_t)value;
    use.has_value = value >= 0;
    use.is_late &= use.has_value;
    if (use.is_own) {
        *out = use;
    } else if (!out->is_own && is_exposed) {
        use.is_late = use.has_value;
        use.has_value = false;
        *in = in->is_used ? *in : use;
    } else if (!out->is_own) {
        *in = in->has_value ? *in : use;
    } else if (use.has_value) {
        out->value = use.value;
        out->has_value = true;
    }
}

static int known_byte(void *context, uint64_t address)
{
    const struct collector *collector = context;
    const struct call_byte *cell =
        exposed_from(collector, address) & 1 ? NULL : shadow_find(collector->shadow, address);
    const struct byte_use *last =
        cell ? &cell->sides[cell->sides[SIDE_OUT].is_own ? SIDE_OUT : SIDE_IN] : NULL;
    return last && last->has_value ? last->value : UNKNOWN_BYTE;
}

static void take(struct collector *collector, const struct memory_event *event)
{
    const struct effect *range = &event->range;
    struct shadow *shadow = collector->shadow;
    call_values *copied = &collector->values;
    bool ended = range->extent == EXTENT_EXACT || event->access;
    uint64_t size = ended ? range->size : measure(collector, event, &ended);
    struct byte_use use = use_of(event);
    use.is_late = collector->has_unseen && !use.is_own;
    use.is_guessed = !ended;
    /* Constants lie close together, so there the doubt spreads only as the bytes are handled. */
    if ((exposed_from(collector, range->address) & 1) &&
        is_module_data(collector->memory->trace, range->address, event->step->number))
        expose(collector, range->address, size + 1);
    copied->count = 0;
    if (range->kind == EFFECT_COPY)
        shadow->failed |= !call_values_find(copied, range, known_byte, collector);
    for (uint64_t at = 0, run; (run = shadow_run(range->address + at, size - at)); at += run) {
        struct call_byte *cells = shadow_add(shadow, range->address + at);
        if (!cells || shadow->has_evicted)
            break;
        uint64_t exposed = exposed_from(collector, range->address + at);
        for (size_t i = 0; i < run; i++)
            note_use(&cells[i], use,
                     at + i < copied->count ? copied->items[at + i] : effect_byte(range, at + i),
                     exposed >> i & 1);
    }
    if (!ended && event->role == MEM_WRITE && size < range->size) {
        uint64_t rest = min_u64(range->size - size, STRING_BOUND);
        shadow_each(shadow, range->address + size, rest, doubt_output);
        expose(collector, range->address + size, rest);
    }
}

static void forget_output(void *cells, size_t count)
{
    for (struct call_byte *cell = cells; count--; cell++)
        cell->sides[SIDE_OUT].is_used = false;
}

/* What the call allocates and frees again is as much its own as its stack. */
static void take_block(struct collector *collector, const struct memory_event *event)
{
    uint64_t address = event->range.address, *size = map_find(&collector->blocks, address);
    if (event->role == MEM_RELEASED && size) {
        shadow_each(collector->shadow, address, *size, forget_output);
        *size = 0;
    } else if (event->role == MEM_ALLOCATED && (size || collector->blocks.count < MOST_BLOCKS)) {
        if ((size = map_add(&collector->blocks, address)))
            *size = event->range.size;
        collector->shadow->failed |= !size;
    }
}

static bool is_in_call(const struct collector *collector, uint64_t number, uint32_t thread)
{
    const struct call *call = collector->call;
    return number >= call->first && number <= call->last && thread == call->thread;
}

static const struct peek *peek_for(void *context, const struct call *call)
{
    struct collector *collector = context;
    return is_in_call(collector, call->first, call->thread)
               ? distant_peek_at(&collector->distant, call->first)
               : NULL;
}

static void visit(void *context, const struct memory_event *event)
{
    struct collector *collector = context;
    const struct step *step = event->step;
    const struct function *function = &collector->memory->trace->functions.items[step->function];
    if (!is_in_call(collector, step->number, step->thread) || collector->is_over)
        return;
    /* All that an import stub reads is the address that it jumps to. */
    bool is_of_stub = event->access && function->stub_api && !function->is_no_stub;
    /* A large mapping or zeroed block is room to work in, not a result. */
    bool is_room = event->role == MEM_WRITE && event->range.size > LARGEST_RESULT &&
                   event->range.argument == NO_ARGUMENT;
    collector->has_unseen |= event->role == MEM_UNSEEN || event->role == MEM_GAP;
    if (event->role == MEM_EXPOSED && !is_on_own_stack(collector, event))
        expose(collector, event->range.address,
               is_module_data(collector->memory->trace, event->range.address, step->number)
                   ? 1
                   : event->range.size);
    else if (event->role == MEM_GAP)
        expose(collector, event->range.address, event->range.size);
    else if (event->role > MEM_WRITE)
        take_block(collector, event);
    else if (!is_on_own_stack(collector, event) && !is_of_stub && !is_room)
        take(collector, event);
    collector->is_over |= collector->shadow->failed || collector->shadow->has_evicted;
}

bool call_bytes_collect(const struct memory *memory, const struct call *call, struct shadow *shadow,
                        bool *has_unseen, struct task *task)
{
    const struct trace *trace = memory->trace;
    *shadow = (struct shadow){ sizeof(struct call_byte), .most_pages = CALL_BYTES_MOST_PAGES };
    struct collector collector = { memory,
                                   call,
                                   task,
                                   shadow,
                                   .base = call->flags & CALL_HAS_BASE
                                               ? address_untagged(trace->arch, call->base)
                                               : 0,
                                   .depth = RED_ZONE,
                                   .distant = { memory, task, .budget = MEASURING_BUDGET } };
    struct event_scan scan = event_scan_of_all(trace, call->first, call->last, visit, &collector);
    scan.visitor.peek_for = peek_for;
    scan.done = &collector.is_over;
    bool sound =
        event_scan_run(memory, &scan, task) && !collector.has_error && !collector.distant.failed;
    *has_unseen = collector.has_unseen;
    map_free(&collector.blocks);
    map_free(&collector.exposed);
    array_free(&collector.values);
    return sound && (!shadow->failed || fail_memory(&task->error)) &&
           (!shadow->has_evicted ||
            fail_limit(&task->error, "the call touches more than %d MiB: ask about its callees",
                       CALL_BYTES_MOST_PAGES * SHADOW_PAGE >> 20));
}
