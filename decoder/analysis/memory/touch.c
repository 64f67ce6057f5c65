#include "decoder/analysis/memory/touch.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/trace/replay/machine.h"

enum {
    SCRATCH_SIZE = 8192,
    SUSPECT_SIZE = 256,
    RELEASED_SIZE = 32, /* allocators keep their lists in the first bytes of a free block */
    LOWEST_POINTER = 1 << 16,
    MOST_PAGES = 1 << 15,
    MOST_SHARING = 64, /* calls that are looked at for ending together */
};

struct walk {
    const struct trace *trace;
    const struct replay *replay;
    const struct visitor *visitor;
    const struct step *step;
    uint64_t stamp;
    struct contents *contents; /* what the chunk has shown so far, if its calls need to know */
};

ALWAYS_INLINE bool is_wanted(const struct visitor *visitor, const struct effect *range)
{
    return range->address <= visitor->last && range->address + (range->size - 1) >= visitor->first;
}

ALWAYS_INLINE void emit(struct walk *walk, struct touch *touch)
{
    touch->stamp = walk->stamp++;
    touch->step = walk->step;
    touch->replay = walk->replay;
    if (walk->contents)
        contents_take(walk->contents, touch);
    if (touch->role == TOUCH_UNSEEN || is_wanted(walk->visitor, &touch->range))
        walk->visitor->visit(walk->visitor->context, touch);
}

static void emit_unseen(struct walk *walk)
{
    emit(walk, &(struct touch){ .role = TOUCH_UNSEEN });
}

static void emit_aside(struct walk *walk, enum touch_role role, uint64_t address, uint64_t size)
{
    address = address_untagged(walk->trace->arch, address);
    struct touch touch = { .role = role,
                           .range = { .address = address,
                                      .size = address_room(walk->trace->arch, address, size),
                                      .kind = EFFECT_OUTSIDE,
                                      .extent = EXTENT_AT_MOST } };
    if (size && address >= LOWEST_POINTER)
        emit(walk, &touch);
}

static void emit_effect(struct walk *walk, const struct effects *effects,
                        const struct effect *effect)
{
    struct touch touch = { .range = *effect,
                           .role = effect->kind == EFFECT_READ ? TOUCH_READ : TOUCH_WRITE,
                           .name = effects->name };
    if (effect->is_context)
        touch.range.extent = EXTENT_AT_MOST;
    for (const struct effect *copy = effect + 1; copy < effects->list + effects->count; copy++)
        if (copy->kind == EFFECT_COPY && copy->extent == EXTENT_EXACT &&
            copy->source == effect->address && copy->size == effect->size)
            touch.copied_to = copy->address;
    emit(walk, &touch);
}

static enum peek_use emit_call(struct walk *walk, const struct call *call)
{
    struct peek peek = { contents_peek, walk->contents };
    struct effects effects;
    if (!effects_of(walk->trace, walk->replay, call, walk->contents ? &peek : NULL, &effects))
        effects_captured(walk->trace, walk->replay, call, &effects);
    if (effects.result == RESULT_FRESH && (call->flags & CALL_HAS_RESULT) &&
        address_untagged(walk->trace->arch, call->result) != effects.released)
        emit_aside(walk, TOUCH_ALLOCATED, call->result, effects.allocated);
    for (unsigned i = 0; i < effects.count; i++)
        emit_effect(walk, &effects, &effects.list[i]);
    if (effects.result != RESULT_FRESH ||
        address_untagged(walk->trace->arch, call->result) != effects.released)
        emit_aside(walk, TOUCH_RELEASED, effects.released, RELEASED_SIZE);
    if (call->kind == CALL_OUTSIDE && (call->flags & CALL_HAS_BASE) && call->base > SCRATCH_SIZE)
        emit_aside(walk, TOUCH_SCRATCH, call->base - SCRATCH_SIZE,
                   SCRATCH_SIZE - (walk->trace->arch->link == NO_SLOT ? 8 : 0));
    if (!effects.is_partial)
        return effects.peek_use;
    for (unsigned i = 0; i < USUAL_ARGUMENTS; i++)
        if (call->known_arguments >> i & 1)
            emit_aside(walk, TOUCH_SUSPECT, call->arguments[i], SUSPECT_SIZE);
    emit_unseen(walk);
    return effects.peek_use;
}

enum peek_use touches_of_call(const struct trace *trace, const struct replay *replay,
                              const struct call *call, const struct visitor *visitor)
{
    return emit_call(&(struct walk){ trace, replay, visitor, .stamp = stamp_before(call->first) },
                     call);
}

ALWAYS_INLINE void store_value(uint8_t bytes[ACCESS_MAX_VALUE], const uint64_t value[2])
{
    store_le64(bytes, value[0]);
    store_le64(bytes + 8, value[1]);
}

ALWAYS_INLINE void emit_accesses(struct walk *walk, enum direction direction)
{
    for (unsigned i = 0; i < walk->step->access_count; i++) {
        struct access access;
        if (!step_access(walk->trace, walk->step, i, direction, &access))
            continue;
        struct effect range = access_range(walk->trace->arch, &access);
        if (!walk->contents && !is_wanted(walk->visitor, &range)) {
            walk->stamp++;
            continue;
        }
        uint8_t bytes[ACCESS_MAX_VALUE], old[ACCESS_MAX_VALUE];
        store_value(bytes, access.value);
        store_value(old, access.old);
        range.kind = direction == DIRECTION_READ ? EFFECT_READ : EFFECT_DERIVED;
        range.bytes = bytes;
        range.byte_count = access.value_known ? (uint32_t)range.size : 0;
        enum touch_role role = access.size_known && !access.size ? TOUCH_EMPTY
                               : direction == DIRECTION_READ     ? TOUCH_READ
                                                                 : TOUCH_WRITE;
        emit(walk, &(struct touch){ range, role, .access = &access,
                                    .old = access.old_known ? old : NULL });
    }
}

/* Whether the step is the last of a callback, so that its caller runs on outside. */
static bool ends_callback(const struct walk *walk)
{
    const struct call *call = machine_call(walk->replay, walk->step->call);
    for (unsigned left = MOST_SHARING;
         left && call->last == walk->step->number && !(call->flags & CALL_OPEN); left--) {
        if (call->kind == CALL_BACK)
            return true;
        call = machine_call(walk->replay, call->parent);
    }
    return false;
}

static void emit_unusual(struct walk *walk)
{
    const struct step *step = walk->step;
    if (step->outgoing)
        emit_call(walk, machine_call(walk->replay, step->outgoing));
    if (ends_callback(walk))
        emit_unseen(walk);
}

bool touches_of_chunk(const struct memory *memory, size_t chunk, struct replay *replay,
                      const struct visitor *visitor, struct error *error)
{
    uint8_t flags = memory->footprints[chunk].flags;
    struct contents contents = contents_make(MOST_PAGES);
    struct walk walk = { memory->trace, replay, visitor,
                         .contents = flags & FOOTPRINT_NEEDS_PEEK ? &contents : NULL };
    bool has_unseen = flags & FOOTPRINT_HAS_UNSEEN;
    for (const struct step *step; (step = machine_step(replay));) {
        if (!(step->access_count | step->outgoing | has_unseen))
            continue;
        walk.step = step;
        walk.stamp = stamp_before(step->number) - 1;
        if (has_unseen && step->entered && call_follows_unseen(machine_call(replay, step->call)))
            emit_unseen(&walk);
        walk.stamp = stamp_before(step->number);
        emit_accesses(&walk, DIRECTION_READ);
        emit_accesses(&walk, DIRECTION_WRITE);
        if (step->outgoing || (has_unseen && machine_site(replay, step->site)->flow > FLOW_BRANCH))
            emit_unusual(&walk);
    }
    bool sound = !contents.shadow.failed;
    contents_free(&contents);
    return replay_close(replay, error) && (sound || fail_memory(error));
}
