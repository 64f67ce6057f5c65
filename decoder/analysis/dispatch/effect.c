#include "decoder/analysis/dispatch/effect.h"

enum { POOL_NODES = 1 << 20, MAX_ORIGINS = 1 << 16, MAX_DECODING = 100 /* instructions */ };
enum { MAX_ADDRESS_TERMS = 64 };

static void add_condition(struct conditions *conditions, expr holds)
{
    for (unsigned i = 0; i < conditions->count; i++)
        if (conditions->items[i] == holds)
            return;
    if (conditions->count < EFFECT_MAX_CONDITIONS)
        conditions->items[conditions->count++] = holds;
    else
        conditions->has_more = true;
}

/* A position or state that was chosen with no branch shows its condition in an address. */
static void note_choice(struct effect_finder *finder, expr where)
{
    struct two_values values;
    if (where && expr_two_values(finder->pool, where, &values))
        add_condition(&finder->effect.choice,
                      expr_with(finder->pool, EXPR_XOR, 1, values.condition,
                                !expr_at(finder->pool, values.condition)->value));
}

/* Whether the expression uses only bytecode and variables that no step writes. */
static bool is_steady(const struct effect_finder *finder, expr e, unsigned *budget)
{
    const struct expr_node *node = expr_at(finder->pool, e);
    if (!*budget || node->op == EXPR_FROZEN)
        return false;
    --*budget;
    if (node->op == EXPR_SYMBOL) {
        const struct data_place *place = &finder->effect.places[node->a];
        return place->where ? is_steady(finder, place->where, budget)
                            : !finder->variables->list.items[place->variable].is_written;
    }
    const expr operands[] = { node->a, node->b, node->c };
    for (unsigned i = 0; i < expr_arity(node->op); i++)
        if (!is_steady(finder, operands[i], budget))
            return false;
    return true;
}

/*
 * Whether a load only fetches the next opcode, which a dispatcher may do twice, as to check its
 * range. If data gave the address, the load may be of data too, and the effect is marked computed.
 */
static bool note_fetch(struct effect_finder *finder, expr where, uint64_t address)
{
    const struct step_range *range = finder->range;
    struct two_values values;
    if (finder->candidates->list.items[range->candidate - 1].kind != DISPATCHER_VM ||
        address != range->next)
        return false;
    bool is_computed = where && !expr_two_values(finder->pool, where, &values) &&
                       !is_steady(finder, where, &(unsigned){ MAX_ADDRESS_TERMS });
    finder->effect.is_computed |= is_computed;
    return !is_computed;
}

static struct data_place *add_place(struct effect_finder *finder, struct data_place place)
{
    struct effect *effect = &finder->effect;
    if (effect->place_count == EFFECT_MAX_PLACES) {
        effect->is_whole = false;
        return NULL;
    }
    effect->places[effect->place_count] = place;
    return &effect->places[effect->place_count++];
}

/* The place of an access, or NULL if it holds no data. */
static struct data_place *place_at(struct effect_finder *finder, expr where, uint64_t address,
                                   unsigned size)
{
    struct effect *effect = &finder->effect;
    for (struct data_place *place = effect->places; place < effect->places + effect->place_count;
         place++)
        if (place->address == address && place->size == size && place->where == where)
            return place;
    struct data_place place = { .where = where, .address = address, .size = (uint8_t)size };
    if (access_is_transient(finder->reader.trace, finder->step, address, finder->stack_pointer))
        return NULL;
    if (where)
        return add_place(finder, place);
    struct variable *variable =
        variables_add(finder->variables, location_of(address, finder->stack_pointer), size);
    finder->failed |= !variable;
    if (!variable || !role_is_data(variable->role))
        return NULL;
    place.variable = (uint32_t)(variable - finder->variables->list.items);
    if (finder->candidates->list.items[finder->range->candidate - 1].kind == DISPATCHER_VM &&
        !step_uses_frame(finder->reader.trace, finder->step)) {
        uint64_t array = finder->load ? origins_array(&finder->origins, finder->load) : 0;
        variable->array = array ? array : variable->array;
        variable->address = address;
        variable->uses++;
    }
    return add_place(finder, place);
}

static expr name_place(struct effect_finder *finder, struct data_place *place, uint64_t value)
{
    return place->before = expr_symbol(finder->pool, 8 * place->size, value,
                                       (uint32_t)(place - finder->effect.places));
}

static expr name_load(void *context, expr where, uint64_t address, unsigned size, uint64_t value)
{
    struct effect_finder *finder = context;
    const struct site_rule *rule = candidates_rule(finder->candidates, finder->step->site);
    uint64_t array = finder->load ? origins_array(&finder->origins, finder->load) : 0;
    bool is_owned = rule->owner == finder->range->candidate;
    if (note_fetch(finder, where, address) || is_owned) {
        finder->failed |= is_owned && array && !map_add(&finder->tables, array);
        note_choice(finder, where);
        return NO_EXPR;
    }
    if (!where && (map_find(&finder->tables, array) ||
                   step_range_owns(finder->range, rule, finder->candidates, address)))
        return NO_EXPR;
    /* What the step itself has stored is no input, even if it is a constant. */
    for (unsigned i = 0; i < finder->effect.place_count; i++) {
        const struct data_place *place = &finder->effect.places[i];
        if (place->stored_at && address - place->address < place->size)
            return NO_EXPR;
    }
    struct data_place *place = place_at(finder, where, address, size);
    return place ? name_place(finder, place, value) : NO_EXPR;
}

static void note_store(void *context, expr where, uint64_t address, unsigned size, expr value)
{
    struct effect_finder *finder = context;
    struct data_place *place = place_at(finder, where, address, size);
    if (!place)
        return;
    /* The executor takes back the nodes of an instruction that made nothing but constants. */
    bool is_constant = expr_is_constant(finder->pool, value);
    place->stored_at = finder->step->number + 1;
    place->after = is_constant ? NO_EXPR : value;
    place->constant = expr_at(finder->pool, value)->value;
}

/* The executor tells only of the stores that involve a symbol. */
static void note_other_stores(struct effect_finder *finder, const struct step *step)
{
    struct effect *effect = &finder->effect;
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (!step_access(finder->reader.trace, step, i, DIRECTION_WRITE, &access))
            continue;
        unsigned size = access.size_known ? (unsigned)min_u64(access.size, ACCESS_MAX_VALUE) : 1;
        for (unsigned offset = 0; offset < size; offset += 8) {
            unsigned part = (unsigned)min_u64(size - offset, 8);
            uint64_t address = access.address + offset;
            expr where = NO_EXPR;
            bool is_told = false;
            for (const struct data_place *place = effect->places;
                 place < effect->places + effect->place_count; place++)
                if (address - place->address < place->size) {
                    is_told |= place->stored_at == step->number + 1;
                    where = place->address == address ? place->where : where;
                }
            if (is_told)
                continue;
            expr value = executor_memory(finder->executor, address, part, step->number + 1);
            if (!expr_varies(finder->pool, value) && access.value_known)
                value = expr_constant(finder->pool, access.value[offset / 8]);
            note_store(finder, where, address, part, value);
        }
    }
}

static void name_registers(struct effect_finder *finder, const struct step *step)
{
    const struct arch *arch = finder->reader.trace->arch;
    finder->stack_pointer = step->before->general[arch->sp];
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        const struct variable *variable = variables_at(finder->variables, LOCATION_REGISTER | slot);
        if (!variable || !role_is_data(variable->role))
            continue;
        uint64_t value = step->before->general[slot];
        struct data_place fresh = { .variable =
                                        (uint32_t)(variable - finder->variables->list.items),
                                    .address = LOCATION_REGISTER | slot,
                                    .size = value >> 32 ? arch->word_size : variable->size };
        executor_set_register(finder->executor, step->thread, slot,
                              name_place(finder, add_place(finder, fresh), value));
    }
}

static void read_registers(struct effect_finder *finder, const struct step *step)
{
    struct effect *effect = &finder->effect;
    for (struct data_place *place = effect->places; place < effect->places + effect->place_count;
         place++)
        if (location_is(place->address, LOCATION_REGISTER))
            place->after = executor_register(finder->executor, step->thread, step->after,
                                             (uint8_t)place->address);
}

static void note_call(struct effect_finder *finder, const struct step *step, uint32_t level)
{
    struct effect *effect = &finder->effect;
    const struct call *call = replay_call(finder->reader.replay, step->call);
    bool enters = step->entered && step->number > finder->range->first && call->kind != CALL_TAIL &&
                  call_level(call) == level + 1;
    if ((enters || step->outgoing) && effect->call_count < EFFECT_MAX_CALLS)
        effect->calls[effect->call_count++] =
            (struct effect_call){ enters ? step->function : NO_FUNCTION, step->number };
}

static void begin_effect(struct effect_finder *finder, const struct step *step)
{
    struct effect *effect = &finder->effect;
    executor_reset(finder->executor);
    expr_pool_rewind(finder->pool, finder->empty_pool);
    effect->is_whole = step_range_end(finder->range) == finder->range->last + 1;
    effect->path = effect->choice = (struct conditions){ 0 };
    effect->is_computed = false;
    effect->place_count = effect->call_count = 0;
    name_registers(finder, step);
}

static bool run_instruction(struct effect_finder *finder, const struct step *step)
{
    finder->step = step;
    finder->load = origins_follow(&finder->origins, step);
    if (!executor_step(finder->executor, finder->reader.replay, step))
        return false;
    note_other_stores(finder, step);
    return true;
}

/*
 * A dispatcher may load the operands before it goes to the handler, so the code from the fetch on
 * is run too. `*is_usable` is false if that code changes data, which is the previous step's work.
 */
static bool run_decoding(struct effect_finder *finder, bool *is_usable, struct error *error)
{
    const struct step_range *range = finder->range;
    const struct step *step = NULL;
    *is_usable = false;
    if (finder->candidates->list.items[range->candidate - 1].kind != DISPATCHER_VM ||
        range->first - range->fetched - 1 >= MAX_DECODING)
        return true;
    for (uint64_t number = range->fetched, thread = 0; number < range->first; number++) {
        if (!(step = step_reader_at(&finder->reader, number, error)))
            return false;
        if (number == range->fetched) {
            thread = step->thread;
            begin_effect(finder, step);
        }
        if (step->thread != thread)
            return true;
        if (!run_instruction(finder, step))
            return false;
    }
    if (!step || step->after->general[finder->reader.trace->arch->sp] != finder->stack_pointer)
        return true;
    read_registers(finder, step);
    *is_usable = true;
    for (unsigned i = 0; i < finder->effect.place_count; i++)
        *is_usable &= !data_place_is_changed(&finder->effect.places[i]);
    return true;
}

static bool run_step(struct effect_finder *finder, struct error *error)
{
    const struct step_range *range = finder->range;
    uint32_t thread = 0, level = 0;
    bool has_begun;
    if (!run_decoding(finder, &has_begun, error))
        return false;
    for (uint64_t number = range->first; number < step_range_end(range); number++) {
        const struct step *step = step_reader_at(&finder->reader, number, error);
        if (!step)
            return false;
        if (number == range->first) {
            thread = step->thread;
            level = call_level(replay_call(finder->reader.replay, step->call));
            if (!has_begun)
                begin_effect(finder, step);
        }
        if (step->thread != thread) {
            finder->effect.is_whole = false;
            break;
        }
        note_call(finder, step, level);
        if (finder->effect.is_whole && !run_instruction(finder, step))
            return false;
        if (finder->effect.is_whole && number == range->last && !range->ends_call)
            read_registers(finder, step);
    }
    return true;
}

bool effect_find(struct effect_finder *finder, const struct step_range *range, struct task *task)
{
    struct effect *effect = &finder->effect;
    if (finder->origins.values.count > MAX_ORIGINS && !origins_restart(&finder->origins))
        return fail_memory(&task->error);
    if (finder->reader.next > range->fetched) {
        struct step_reader ahead = finder->reader;
        finder->reader = finder->other_reader;
        finder->other_reader = ahead;
    }
    finder->range = range;
    if (!task_continue(task) || !run_step(finder, &task->error))
        return false;
    const struct executor_findings *findings = executor_findings(finder->executor);
    for (size_t i = 0; i < findings->conditions.count; i++) {
        const struct condition_met *met = &findings->conditions.items[i];
        bool chooses = candidates_rule(finder->candidates, met->site)->brancher == range->candidate;
        effect->branch = chooses ? effect->branch : met->site;
        add_condition(chooses ? &effect->choice : &effect->path, met->holds);
    }
    return (!finder->failed && !finder->origins.failed) || fail_memory(&task->error);
}

bool effect_finder_open(struct effect_finder *finder, const struct trace *trace,
                        const struct candidates *candidates, struct variables *variables,
                        struct task *task)
{
    *finder = (struct effect_finder){ .candidates = candidates,
                                      .variables = variables,
                                      .pool = expr_pool_open(POOL_NODES, &task->error),
                                      .reader.trace = trace,
                                      .other_reader.trace = trace,
                                      .origins.trace = trace };
    if (!finder->pool)
        return false;
    finder->empty_pool = finder->pool->count;
    struct executor_setup setup = { .trace = trace,
                                    .pool = finder->pool,
                                    .name_load = name_load,
                                    .note_store = note_store,
                                    .keeps_addresses = true,
                                    .context = finder };
    return (finder->executor = executor_open(&setup, task)) &&
           (origins_restart(&finder->origins) || fail_memory(&task->error));
}

bool effect_finder_close(struct effect_finder *finder, struct error *error)
{
    executor_close(finder->executor);
    if (finder->pool)
        expr_pool_close(finder->pool);
    origins_free(&finder->origins);
    map_free(&finder->tables);
    bool closed = step_reader_close(&finder->other_reader, error);
    return step_reader_close(&finder->reader, error) && closed;
}
