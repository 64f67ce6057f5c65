#include "decoder/analysis/dispatch/variables.h"

enum { MAX_STRIDE = 64, MAX_MACHINE_REGISTERS = 256 };

/* What the first steps did with one location. The counts are of steps. */
struct usage {
    uint32_t reads, writes, changes, after_fetch;
    uint32_t writer, same_writer; /* how often a write came from the site of the one before */
    uint32_t moves, in_step;      /* how often it moved in proportion to the position */
    uint32_t states;              /* how often it was read as the position itself */
    uint32_t ups, downs, leaps;
    int64_t stride;
    uint64_t value, position;            /* at its last read */
    bool is_shared, is_wide, is_decoded; /* the last: it was read between a fetch and a handler */
};

struct variable *variables_add(struct variables *variables, uint64_t location, unsigned size)
{
    struct variable *found = variables_at(variables, location);
    if (found)
        return found;
    struct variable fresh = { .location = location, .size = (uint8_t)size };
    uint64_t *place =
        array_append(&variables->list, &fresh, 1) ? map_add(&variables->places, location) : NULL;
    if (!place)
        return NULL;
    *place = variables->list.count;
    return &variables->list.items[*place - 1];
}

static void note_read(struct usage *usage, const struct touch *touch, uint64_t position)
{
    if (usage->reads++ && position != usage->position) {
        int64_t moved = (int32_t)(touch->before - usage->value);
        int64_t distance = (int32_t)(position - usage->position);
        int64_t stride = moved && distance % moved == 0 ? distance / moved : 0;
        usage->moves++;
        usage->in_step +=
            stride > 0 && stride <= MAX_STRIDE && (stride == usage->stride || usage->moves == 1);
        usage->stride = stride;
    }
    usage->states += touch->before == position;
    usage->value = touch->before;
    usage->position = position;
    usage->is_wide |= touch->is_wide;
    usage->is_decoded |= touch->follows_fetch && touch->size == 1;
}

static void note_write(struct usage *usage, const struct touch *touch)
{
    usage->same_writer += !usage->writes++ || usage->writer == touch->writer;
    usage->writer = touch->writer;
    usage->after_fetch += touch->follows_fetch;
    int64_t moved = (int64_t)(touch->after - touch->before);
    usage->changes += moved || !(touch->is_read || location_is(touch->location, LOCATION_REGISTER));
    usage->ups += touch->is_read && moved > 0;
    usage->downs += touch->is_read && moved < 0;
    usage->leaps += !touch->is_read || moved > MAX_STRIDE || moved < -MAX_STRIDE;
}

static enum variable_role role_of(const struct variable *variable, const struct usage *usage,
                                  enum dispatcher_kind kind, uint32_t steps)
{
    bool is_register = location_is(variable->location, LOCATION_REGISTER);
    bool is_private = is_register || !usage->is_shared, is_vm = kind == DISPATCHER_VM;
    if (!usage->reads)
        return is_private ? ROLE_SCRATCH : ROLE_DATA;
    if (usage->in_step >= 2 && usage->in_step * 2 > usage->moves &&
        (is_private || usage->reads * 2 >= steps || usage->in_step >= 8))
        return ROLE_CONTROL;
    if (!is_vm && usage->states == usage->reads && usage->position > UINT8_MAX)
        return ROLE_CONTROL;
    if (!usage->changes)
        return is_register ||
                       (is_vm && (is_private || usage->is_decoded || usage->reads * 2 >= steps))
                   ? ROLE_FIXED
                   : ROLE_DATA;
    if (is_vm && (uint64_t)usage->same_writer * 5 >= (uint64_t)steps * 4)
        return ROLE_CONTROL;
    if (is_vm && usage->ups && usage->downs && usage->changes * 4 >= steps &&
        usage->leaps * 8 <= usage->writes)
        return ROLE_STACK_POINTER;
    if (is_vm && (uint64_t)usage->after_fetch * 5 >= (uint64_t)steps * 4)
        return ROLE_CONTROL;
    bool is_always_written = (uint64_t)usage->writes * 10 >= (uint64_t)steps * 9;
    return is_vm && is_always_written && usage->after_fetch * 2 >= steps ? ROLE_CONTROL : ROLE_DATA;
}

typedef ARRAY(struct usage) usages;

static bool note_step(struct variables *variables, usages *all,
                      const struct step_footprint *footprint, const struct step_range *range)
{
    for (unsigned i = 0; i < footprint->count; i++) {
        const struct touch *touch = &footprint->touches[i];
        struct variable *variable = variables_add(variables, touch->location, touch->size);
        if (!variable || (all->count < variables->list.count && !array_add(all, 1)))
            return false;
        struct usage *usage = &all->items[variable - variables->list.items];
        usage->is_shared |= !touch->is_local;
        if (touch->is_read)
            note_read(usage, touch, range->position);
        /* The last step of a call restores the caller's registers, or sets a flag to stop. */
        if (touch->is_written && !range->ends_call)
            note_write(usage, touch);
    }
    return true;
}

static void give_roles(struct variables *variables, const usages *all, enum dispatcher_kind kind,
                       uint32_t steps)
{
    bool has_stack_pointer = false;
    for (size_t i = 0; i < all->count; i++) {
        struct variable *variable = &variables->list.items[i];
        variable->role = role_of(variable, &all->items[i], kind, steps);
        if (variable->role == ROLE_STACK_POINTER && has_stack_pointer)
            variable->role = ROLE_DATA;
        has_stack_pointer |= variable->role == ROLE_STACK_POINTER;
        variable->is_written = all->items[i].writes;
        variable->is_local = !all->items[i].is_shared;
        if (location_is(variable->location, LOCATION_REGISTER) && !all->items[i].is_wide)
            variable->size = 4;
    }
}

bool variables_find(struct variables *variables, const struct trace *trace,
                    const struct candidates *candidates, const step_ranges *firsts,
                    struct task *task)
{
    struct step_reader reader = { .trace = trace };
    struct step_footprint footprint;
    usages all = { 0 };
    uint32_t whole_steps = 0;
    bool sound = true;
    for (const struct step_range *range = firsts->items;
         sound && range < firsts->items + firsts->count; range++) {
        sound = task_continue(task) &&
                step_footprint_read(&footprint, &reader, candidates, range, &task->error) &&
                (note_step(variables, &all, &footprint, range) || fail_memory(&task->error));
        whole_steps += sound && footprint.is_whole && !range->ends_call;
    }
    if (sound && firsts->count)
        give_roles(variables, &all, candidates->list.items[firsts->items[0].candidate - 1].kind,
                   whole_steps);
    array_free(&all);
    return step_reader_close(&reader, &task->error) && sound;
}

bool variables_number(struct variables *variables)
{
    struct map uses = { 0 };
    struct variable *list = variables->list.items, best = { 0 };
    uint64_t most = 0;
    for (size_t i = 0; i < variables->list.count; i++) {
        uint64_t *count = map_add(&uses, list[i].array);
        if (!count) {
            map_free(&uses);
            return false;
        }
        if (list[i].array && list[i].is_written && (*count += list[i].uses) > most)
            most = *count, best = list[i];
    }
    map_free(&uses);
    uint64_t highest = 0;
    for (size_t i = 0; most && i < variables->list.count; i++)
        if (list[i].array == best.array)
            highest = max_u64(highest, (list[i].address - best.array) / best.size);
    /* Registers that are only written were not seen in the array, but lie beside the others. */
    uint64_t count = min_u64((highest | 15) + 1, MAX_MACHINE_REGISTERS);
    for (size_t i = 0; most && i < variables->list.count; i++) {
        uint64_t offset = list[i].address - best.array;
        if (list[i].uses && list[i].role == ROLE_DATA && list[i].size == best.size &&
            offset % best.size == 0 && offset / best.size < count &&
            (!list[i].array || list[i].array == best.array))
            list[i].number = (uint32_t)(offset / best.size) + 1;
    }
    return true;
}

void variables_saved(struct variables *variables, struct saved *saved)
{
    saved_array(saved, &variables->list);
    for (size_t i = 0; i < variables->list.count; i++) {
        uint64_t *place = map_add(&variables->places, variables->list.items[i].location);
        if (!saved_check(saved, place))
            return;
        *place = i + 1;
    }
}

void variables_free(struct variables *variables)
{
    array_free(&variables->list);
    map_free(&variables->places);
}
