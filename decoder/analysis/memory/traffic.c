#include "decoder/analysis/memory/traffic.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/analysis/memory/recall.h"
#include "decoder/analysis/memory/tour.h"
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

struct follower {
    const struct memory *memory;
    const struct call *call;
    struct task *task;
    struct shadow *shadow;
    uint64_t base, depth; /* the call's frames are the `depth` bytes below `base` */
    struct map blocks;    /* the sizes of what it has allocated */
    struct map exposed;   /* by page, a bit for each byte that outside code may have written */
    call_values values;
    size_t budget;
    bool is_over, has_error, has_unseen;
};

static bool is_on_own_stack(struct follower *follower, const struct touch *touch)
{
    const struct arch *arch = follower->memory->trace->arch;
    const struct registers *registers = touch->step->after;
    uint64_t depth = registers_know(registers, arch->sp)
                         ? follower->base - address_untagged(arch, registers->general[arch->sp])
                         : USUAL_STACK;
    if (depth < LARGEST_STACK)
        follower->depth = max_u64(follower->depth, depth + RED_ZONE);
    return follower->base && follower->base - touch->range.address - 1 < follower->depth;
}

static void expose(struct follower *follower, uint64_t address, uint64_t size)
{
    for (uint64_t run; follower->exposed.count < MOST_EXPOSED && (run = shadow_run(address, size));
         address += run, size -= run) {
        uint64_t *mask = map_add(&follower->exposed, address / SHADOW_PAGE);
        follower->shadow->failed |= !mask;
        if (mask)
            *mask |= bytes_between(address % SHADOW_PAGE, (unsigned)run);
    }
}

/* A bit for each byte from `address` to the end of its page. */
static uint64_t exposed_from(const struct follower *follower, uint64_t address)
{
    if (follower->exposed.count >= MOST_EXPOSED)
        return UINT64_MAX;
    const uint64_t *mask =
        follower->exposed.count ? map_find(&follower->exposed, address / SHADOW_PAGE) : NULL;
    return mask ? *mask >> address % SHADOW_PAGE : 0;
}

static void doubt_output(void *cells, size_t count)
{
    for (struct traffic_cell *cell = cells; count--; cell++)
        cell->sides[SIDE_OUT].has_value = false;
}

/*
 * A range that the call's arguments only bound ends at its NUL, which sets `ended`, or where
 * knowledge of it does.
 */
static uint64_t measure(struct follower *follower, const struct touch *touch, bool *ended)
{
    const struct effect *range = &touch->range;
    size_t size = min_u64(range->size, STRING_BOUND), known = 0;
    bool is_string = range->extent == EXTENT_STRING;
    if (!is_string && range->size != STRING_BOUND)
        return range->size;
    if (follower->budget < 2)
        return max_u64(range->byte_count, 1);
    struct recalled *bytes = calloc(size, sizeof *bytes);
    uint64_t number = touch->step->number + (touch->role == TOUCH_WRITE);
    follower->budget--;
    if (bytes ? !recall(follower->memory, range->address, size, number, &follower->budget, bytes,
                        follower->task)
              : !fail_memory(&follower->task->error)) {
        follower->is_over = follower->has_error = true;
        size = 0;
    }
    for (; !*ended && known < size && bytes[known].is_known; known++)
        *ended = is_string && !bytes[known].value;
    free(bytes);
    return max_u64(max_u64(known, range->byte_count), 1);
}

static struct passage passage_of(const struct touch *touch)
{
    uint64_t digest = touch->range.address * 0x9e3779b97f4a7c15 >> 40;
    return (struct passage){ .is_used = true,
                             .is_own = touch->role == TOUCH_WRITE,
                             .site = touch->access ? touch->step->site : digest,
                             .function = touch->access ? touch->step->function : digest >> 16 };
}

ALWAYS_INLINE void pass(struct traffic_cell *cell, struct passage passage, int value,
                        bool is_exposed)
{
    struct passage *in = &cell->sides[SIDE_IN], *out = &cell->sides[SIDE_OUT];
    passage.value = (uint8_t)value;
    passage.has_value = value >= 0;
    if (passage.is_own) {
        *out = passage;
    } else if (!out->is_own && is_exposed) {
        passage.is_late = passage.has_value;
        passage.has_value = false;
        *in = in->is_used ? *in : passage;
    } else if (!out->is_own) {
        *in = in->has_value ? *in : passage;
    } else if (passage.has_value) {
        out->value = passage.value;
        out->has_value = true;
    }
}

static int known_byte(void *context, uint64_t address)
{
    const struct follower *follower = context;
    const struct traffic_cell *cell =
        exposed_from(follower, address) & 1 ? NULL : shadow_find(follower->shadow, address);
    const struct passage *last =
        cell ? &cell->sides[cell->sides[SIDE_OUT].is_own ? SIDE_OUT : SIDE_IN] : NULL;
    return last && last->has_value ? last->value : UNKNOWN_BYTE;
}

static void take(struct follower *follower, const struct touch *touch)
{
    const struct effect *range = &touch->range;
    struct shadow *shadow = follower->shadow;
    call_values *copied = &follower->values;
    bool ended = range->extent == EXTENT_EXACT || touch->access;
    uint64_t size = ended ? range->size : measure(follower, touch, &ended);
    struct passage passage = passage_of(touch);
    /* Constants lie close together, so there the doubt spreads only as the bytes are handled. */
    if ((exposed_from(follower, range->address) & 1) &&
        traffic_is_in_module(follower->memory->trace, range->address))
        expose(follower, range->address, size + 1);
    copied->count = 0;
    if (range->kind == EFFECT_COPY)
        shadow->failed |= !call_values_find(copied, range, known_byte, follower);
    for (uint64_t at = 0, run; (run = shadow_run(range->address + at, size - at)); at += run) {
        struct traffic_cell *cells = shadow_add(shadow, range->address + at);
        if (!cells || shadow->has_evicted)
            break;
        uint64_t exposed = exposed_from(follower, range->address + at);
        for (size_t i = 0; i < run; i++)
            pass(&cells[i], passage,
                 at + i < copied->count ? copied->items[at + i] : effect_byte(range, at + i),
                 exposed >> i & 1);
    }
    if (!ended && touch->role == TOUCH_WRITE && size < range->size) {
        uint64_t rest = min_u64(range->size - size, STRING_BOUND);
        shadow_each(shadow, range->address + size, rest, doubt_output);
        expose(follower, range->address + size, rest);
    }
}

static void forget_output(void *cells, size_t count)
{
    for (struct traffic_cell *cell = cells; count--; cell++)
        cell->sides[SIDE_OUT].is_used = false;
}

/* What the call allocates and frees again is as much its own as its stack. */
static void take_block(struct follower *follower, const struct touch *touch)
{
    uint64_t address = touch->range.address, *size = map_find(&follower->blocks, address);
    if (touch->role == TOUCH_RELEASED && size) {
        shadow_each(follower->shadow, address, *size, forget_output);
        *size = 0;
    } else if (touch->role == TOUCH_ALLOCATED && (size || follower->blocks.count < MOST_BLOCKS)) {
        if ((size = map_add(&follower->blocks, address)))
            *size = touch->range.size;
        follower->shadow->failed |= !size;
    }
}

static void visit(void *context, const struct touch *touch)
{
    struct follower *follower = context;
    const struct step *step = touch->step;
    const struct function *function = &follower->memory->trace->functions.items[step->function];
    if (step->number < follower->call->first || step->number > follower->call->last ||
        step->thread != follower->call->thread || follower->is_over)
        return;
    /* All that an import stub reads is the address that it jumps to. */
    bool is_of_stub = touch->access && function->stub_api && !function->is_no_stub;
    /* A large mapping or zeroed block is room to work in, not a result. */
    bool is_room = touch->role == TOUCH_WRITE && touch->range.size > LARGEST_RESULT &&
                   touch->range.argument == NO_ARGUMENT;
    follower->has_unseen |= touch->role == TOUCH_UNSEEN;
    if (touch->role == TOUCH_SUSPECT && !is_on_own_stack(follower, touch))
        expose(follower, touch->range.address,
               traffic_is_in_module(follower->memory->trace, touch->range.address)
                   ? 1
                   : touch->range.size);
    else if (touch->role > TOUCH_WRITE)
        take_block(follower, touch);
    else if (!is_on_own_stack(follower, touch) && !is_of_stub && !is_room)
        take(follower, touch);
    follower->is_over |= follower->shadow->failed || follower->shadow->has_evicted;
}

bool traffic_follow(const struct memory *memory, const struct call *call, struct shadow *shadow,
                    bool *has_unseen, struct task *task)
{
    const struct trace *trace = memory->trace;
    *shadow = (struct shadow){ sizeof(struct traffic_cell), .most_pages = TRAFFIC_MOST_PAGES };
    struct follower follower = { memory,
                                 call,
                                 task,
                                 shadow,
                                 .base = call->flags & CALL_HAS_BASE
                                             ? address_untagged(trace->arch, call->base)
                                             : 0,
                                 .depth = RED_ZONE,
                                 .budget = MEASURING_BUDGET };
    struct tour tour = tour_of_all(trace, call->first, call->last, visit, &follower);
    tour.done = &follower.is_over;
    bool sound = tour_run(memory, &tour, task) && !follower.has_error;
    *has_unseen = follower.has_unseen;
    map_free(&follower.blocks);
    map_free(&follower.exposed);
    array_free(&follower.values);
    return sound && (!shadow->failed || fail_memory(&task->error)) &&
           (!shadow->has_evicted ||
            fail_limit(&task->error, "the call touches more than %d MiB: ask about its callees",
                       TRAFFIC_MOST_PAGES * SHADOW_PAGE >> 20));
}
