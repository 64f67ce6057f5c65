#include "decoder/trace/addresses.h"
#include "decoder/trace/index/indexer.h"
#include "decoder/trace/index/sites.h"

enum {
    LONGEST_FUNCTION = 1 << 20, /* bytes */
    LONGEST_STUB = 6,           /* instructions */
    SHORTEST_FUNCTION = 4,      /* bytes; a start nearer than that is a second way in */
};

static struct site *site_of(struct indexer *indexer, uint32_t id)
{
    return &indexer->trace->code.sites.items[id];
}

static uint32_t function_at(struct indexer *indexer, uint32_t module, uint64_t pc)
{
    struct trace *trace = indexer->trace;
    uint64_t *id = map_add(&indexer->functions.ids, pc ^ (uint64_t)module << 48);
    if (id && *id)
        return (uint32_t)*id;
    if (!id ||
        !array_append(&trace->functions, (&(struct function){ .pc = pc, .first = NEVER }), 1))
        return machine_out_of_memory(&indexer->replay);
    *id = trace->functions.count - 1;
    return (uint32_t)*id;
}

static void set_bit(struct indexer *indexer, struct map *map, uint64_t index)
{
    uint64_t *bits = map_add(map, index / 64);
    if (bits)
        *bits |= BIT(index % 64);
    else
        machine_out_of_memory(&indexer->replay);
}

static void list_start(struct indexer *indexer, uint64_t pc)
{
    set_bit(indexer, &indexer->functions.start_bits, pc);
    set_bit(indexer, &indexer->functions.start_groups, pc / 64);
}

/* Whether a bit from `first` to `last` is set. */
static bool any_bit(const struct map *map, uint64_t first, uint64_t last)
{
    for (uint64_t word = first / 64; first <= last && word <= last / 64; word++) {
        const uint64_t *bits = map_find(map, word);
        uint64_t wanted = (word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX) &
                          (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
        if (bits && (*bits & wanted))
            return true;
    }
    return false;
}

static bool any_start(const struct indexer *indexer, uint64_t first, uint64_t last)
{
    if (first / 64 == last / 64)
        return any_bit(&indexer->functions.start_bits, first, last);
    return any_bit(&indexer->functions.start_bits, first, first | 63) ||
           any_bit(&indexer->functions.start_bits, last & ~(uint64_t)63, last) ||
           any_bit(&indexer->functions.start_groups, first / 64 + 1, last / 64 - 1);
}

void functions_add_start(struct indexer *indexer, uint32_t id)
{
    struct site *site = site_of(indexer, id);
    if (site->function || !id)
        return;
    site->function = function_at(indexer, site->module, site->pc);
    code_mark_start(&indexer->trace->code, id, indexer->replay.number);
    list_start(indexer, site->pc);
}

/* The function of the symbol that covers the site, or else one that starts at it. */
static uint32_t function_around(struct indexer *indexer, const struct site *site)
{
    uint64_t start;
    bool is_near = trace_symbol_around(indexer->trace, site->pc, indexer->replay.number, &start) &&
                   site->pc - start < LONGEST_FUNCTION;
    return function_at(indexer, site->module, is_near ? start : site->pc);
}

void functions_see_root(struct indexer *indexer, uint32_t id)
{
    struct site *site = site_of(indexer, id);
    if (id && !site->owner)
        site->owner = function_around(indexer, site);
}

/* Whether the last jump took a whole pointer. A switch adds two registers to get its target. */
static bool jumped_to_pointer(const struct indexer *indexer)
{
    enum { LOOKED_BACK = 32 /* bytes */ };
    const struct code *code = &indexer->trace->code;
    const struct thread *thread = indexer->replay.thread;
    const struct insn *jump = code_insn(code, thread->last.site);
    if (!jump->size || thread->last.flow != FLOW_JUMP || (jump->traits & INSN_DIRECT))
        return false;
    for (unsigned back = 1; jump->target_slot < MAX_REGISTERS && back <= LOOKED_BACK; back++) {
        const struct insn *insn =
            code_insn(code, code_find(code, thread->last.pc - back, indexer->replay.number));
        if (insn->general_writes & BIT(jump->target_slot))
            return (insn->traits & INSN_LOADS) || insn->read_count <= 1;
    }
    return jump->traits & INSN_LOADS;
}

/* GCC and linkers keep these for the target of a tail call. */
static bool jumped_by_scratch_register(const struct indexer *indexer)
{
    unsigned slot = trace_insn(indexer->trace, indexer->replay.thread->last.site)->target_slot;
    return slot < MAX_REGISTERS && (indexer->trace->abi->veneer_registers & BIT(slot));
}

static bool lies_outside(const struct indexer *indexer, uint64_t pc, uint64_t start)
{
    /* A root may have been joined in the middle, so what lies just below it may be its own. */
    bool is_root =
        machine_call(&indexer->replay, indexer->replay.thread->stack.top)->kind == CALL_ROOT;
    if (pc < start)
        return !is_root || start - pc > LONGEST_FUNCTION || any_start(indexer, pc, start);
    return pc - start > LONGEST_FUNCTION ||
           (pc - start >= SHORTEST_FUNCTION && any_start(indexer, start + SHORTEST_FUNCTION, pc));
}

void functions_judge_jump(struct indexer *indexer, uint32_t id)
{
    const struct trace *trace = indexer->trace;
    uint32_t current = indexer->replay.thread->stack.function;
    uint64_t start = trace->functions.items[current].pc;
    struct site *site = site_of(indexer, id);
    if (site->judged_for == current || site->in_symbol)
        return;
    site->judged_for = current;
    /* No label of a computed goto is its function's start, so a table that has one holds others. */
    if (site->pc == start)
        site->dispatches |= jumped_to_pointer(indexer);
    if (site->is_start || site->pc == start)
        return;
    bool dispatches = site_of(indexer, code_find(&trace->code, start, NEVER))->dispatches;
    bool is_pointer =
        (dispatches || jumped_by_scratch_register(indexer)) && jumped_to_pointer(indexer);
    if (is_pointer || (trace_insn(trace, id)->traits & INSN_PROLOGUE) ||
        lies_outside(indexer, site->pc, start)) {
        site->dispatches = dispatches && is_pointer;
        site->only_jumped_to = true;
        functions_add_start(indexer, id);
    }
}

void functions_see_call_target(struct indexer *indexer, uint32_t id)
{
    site_of(indexer, id)->called = true;
}

void functions_see_false_call(struct indexer *indexer, uint32_t site)
{
    const struct insn *insn = trace_insn(indexer->trace, site);
    if (!(insn->traits & INSN_DIRECT))
        return;
    struct site *target =
        site_of(indexer, code_find(&indexer->trace->code, insn->target, indexer->replay.number));
    if (target->has_symbol)
        return;
    target->doubted = true;
    site_of(indexer, site)->jump_since =
        min_u64(site_of(indexer, site)->jump_since, indexer->replay.number);
}

void functions_before_arrival(struct indexer *indexer, uint32_t id)
{
    struct site *site = site_of(indexer, id);
    if (id && indexer->replay.thread->last.flow == FLOW_RETURN)
        sites_link_return(indexer, id);
    if (site->first_run == NEVER && site->in_symbol)
        site->owner = function_around(indexer, site);
}

void functions_after_arrival(struct indexer *indexer, uint32_t id)
{
    struct site *site = site_of(indexer, id);
    if (site->first_run != NEVER)
        return;
    site->first_run = indexer->replay.number;
    site->owner = site->owner || !id ? site->owner : indexer->replay.thread->stack.function;
}

/* Credits the instructions since the last change of function to the function that ran them. */
static void credit(struct indexer *indexer)
{
    struct indexed_thread *thread = indexed_thread_of(indexer->replay.thread);
    indexer->trace->functions.items[thread->state.stack.function].own +=
        thread->state.count - thread->credited;
    thread->credited = thread->state.count;
}

/*
 * A function's total counts each instruction once, however many of its calls are under way. So the
 * thread's count is taken off when the first of them starts, and added when the last one stops.
 */
static void activate(struct indexer *indexer, const struct call *call, bool is_active)
{
    uint64_t *active =
        map_add(&indexer->functions.active, (uint64_t)call->thread << 32 | call->function);
    uint64_t *total = &indexer->trace->functions.items[call->function].total;
    if (!active)
        machine_out_of_memory(&indexer->replay);
    else if (is_active && !(*active)++)
        *total -= indexer->replay.thread->count;
    else if (!is_active && !--*active)
        *total += indexer->replay.thread->count;
}

void functions_begin_call(struct indexer *indexer, const struct call *call)
{
    credit(indexer);
    if (call->depth >= MAX_DEPTH) {
        indexer->replay.failed = true;
        error_set(&indexer->replay.error, ERROR_LIMIT, "calls nest deeper than the limit of %d",
                  MAX_DEPTH);
    }
    if (!call_is_traced(call))
        return;
    struct function *function = &indexer->trace->functions.items[call->function];
    function->calls++;
    function->first = min_u64(function->first, call->first);
    activate(indexer, call, true);
}

void functions_end_call(struct indexer *indexer, const struct call *call)
{
    credit(indexer);
    if (!call_is_traced(call))
        return;
    indexer->trace->functions.items[call->function].used |= indexer->replay.thread->stack.used;
    activate(indexer, call, false);
}

static void activate_stack(struct indexer *indexer, bool is_active)
{
    credit(indexer);
    for (uint32_t id = indexer->replay.thread->stack.top; id;) {
        const struct call *call = machine_call(&indexer->replay, id);
        if (call_is_traced(call))
            activate(indexer, call, is_active);
        id = call->parent;
    }
}

void functions_pause_stack(struct indexer *indexer)
{
    activate_stack(indexer, false);
}

void functions_resume_stack(struct indexer *indexer)
{
    activate_stack(indexer, true);
}

void functions_see_api(struct indexer *indexer, const struct call *call, unsigned id,
                       unsigned argument_count)
{
    const struct abi *abi = indexer->trace->abi;
    const struct call *caller = machine_call(&indexer->replay, call->parent);
    struct function *function = &indexer->trace->functions.items[caller->function];
    if (id != STUB_OF_OBJC)
        indexer->trace->facts.has_doubtful_api |=
            trace_api(indexer->trace, id, argument_count).doubtful;
    bool forwards = (call->flags & CALL_SHARES_RETURN) &&
                    call->thread_count - caller->thread_count <= LONGEST_STUB;
    for (unsigned i = 0; i < abi->argument_count; i++)
        forwards &= !(call->caller_written & BIT(abi->arguments[i]));
    function->is_no_stub |= !forwards || (function->stub_api && function->stub_api != id);
    function->stub_api = (uint16_t)id;
    function->stub_arguments = (uint16_t)argument_count;
}

void functions_forget(struct indexer *indexer)
{
    for (uint32_t id = 0; id < indexer->trace->code.sites.count; id++) {
        struct site *site = site_of(indexer, id);
        site->is_start = site->has_symbol;
        site->doubted = site->dispatches = site->called = site->only_jumped_to = false;
        site->jump_since = NEVER;
    }
}

void functions_rewind(struct indexer *indexer)
{
    code_rewind(&indexer->trace->code);
    functions_free(&indexer->functions);
    for (uint32_t id = 0; id < indexer->trace->code.sites.count; id++) {
        struct site *site = site_of(indexer, id);
        site->is_start &= !site->doubted;
        site->only_jumped_to &= site->is_start && !site->called;
        site->start_since = site->is_start ? 0 : NEVER;
        site->jump_since = site->jump_since == NEVER ? NEVER : 0;
        site->first_run = NEVER;
        site->function = site->owner = site->judged_for = 0;
        if (site->is_start)
            list_start(indexer, site->pc);
    }
}

void functions_free(struct function_finder *finder)
{
    map_free(&finder->ids);
    map_free(&finder->active);
    map_free(&finder->start_bits);
    map_free(&finder->start_groups);
}
