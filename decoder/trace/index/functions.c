/* Where functions start, and what each has run. */
#include "decoder/qbdt/apis.h"
#include "decoder/trace/index/learn.h"

enum {
    LONGEST_FUNCTION = 1 << 20, /* bytes */
    LONGEST_STUB = 6,           /* instructions */
    SHORTEST_FUNCTION = 4,      /* bytes; a start nearer than that is a second way in */
};

static struct spot *spot_of(struct survey *survey, uint32_t id)
{
    return &survey->trace->code.spots.items[id];
}

static uint32_t function_at(struct survey *survey, uint64_t pc)
{
    struct trace *trace = survey->trace;
    uint64_t *id = map_add(&survey->function_ids, pc);
    if (id && *id)
        return (uint32_t)*id;
    if (!id ||
        !array_append(&trace->functions, (&(struct function){ .pc = pc, .first = NEVER }), 1))
        return machine_out_of_memory(&survey->replay);
    *id = trace->functions.count - 1;
    return (uint32_t)*id;
}

static void set_bit(struct survey *survey, struct map *map, uint64_t index)
{
    uint64_t *bits = map_add(map, index / 64);
    if (bits)
        *bits |= BIT(index % 64);
    else
        machine_out_of_memory(&survey->replay);
}

static void list_start(struct survey *survey, uint64_t pc)
{
    set_bit(survey, &survey->start_bits, pc);
    set_bit(survey, &survey->start_groups, pc / 64);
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

static bool any_start(const struct survey *survey, uint64_t first, uint64_t last)
{
    if (first / 64 == last / 64)
        return any_bit(&survey->start_bits, first, last);
    return any_bit(&survey->start_bits, first, first | 63) ||
           any_bit(&survey->start_bits, last & ~(uint64_t)63, last) ||
           any_bit(&survey->start_groups, first / 64 + 1, last / 64 - 1);
}

void learn_start(struct survey *survey, uint32_t id)
{
    struct spot *spot = spot_of(survey, id);
    if (spot->function || !id)
        return;
    spot->function = function_at(survey, spot->pc);
    code_mark_start(&survey->trace->code, id, survey->replay.number);
    list_start(survey, spot->pc);
}

/* The function of the symbol that covers the spot, or else one that starts at it. */
static uint32_t function_around(struct survey *survey, const struct spot *spot)
{
    const struct trace *trace = survey->trace;
    uint64_t address = header_static_address(&trace->header, spot->pc);
    const struct symbol *symbol =
        spot->pc >= trace->header.module_base ? symbols_around(trace->symbols, address) : NULL;
    bool near = symbol && address - symbol->address < LONGEST_FUNCTION;
    return function_at(survey, near ? spot->pc - (address - symbol->address) : spot->pc);
}

void learn_root(struct survey *survey, uint32_t id)
{
    struct spot *spot = spot_of(survey, id);
    if (id && !spot->owner)
        spot->owner = function_around(survey, spot);
}

/* Whether the last jump took a whole pointer. A switch adds two registers to get its target. */
static bool jumped_to_pointer(const struct survey *survey)
{
    enum { LOOKED_BACK = 32 /* bytes */ };
    const struct code *code = &survey->trace->code;
    const struct thread *thread = survey->replay.thread;
    const struct insn *jump = &code->insns.items[thread->last_spot];
    if (!jump->size || thread->flow != FLOW_JUMP || (jump->traits & INSN_DIRECT))
        return false;
    for (unsigned back = 1; jump->target_slot < MAX_REGISTERS && back <= LOOKED_BACK; back++) {
        const struct insn *insn =
            &code->insns.items[code_find(code, thread->last_pc - back, survey->replay.number)];
        if (insn->general_writes & BIT(jump->target_slot))
            return (insn->traits & INSN_LOADS) || insn->read_count <= 1;
    }
    return jump->traits & INSN_LOADS;
}

/* GCC and linkers keep these for the target of a tail call. */
static bool jumped_by_scratch_register(const struct survey *survey)
{
    enum { X16 = 16, X17 = 17 };
    unsigned slot = survey->trace->code.insns.items[survey->replay.thread->last_spot].target_slot;
    return survey->trace->arch->id == ARCH_AARCH64 && (slot == X16 || slot == X17);
}

static bool lies_outside(const struct survey *survey, uint64_t pc, uint64_t start)
{
    /* A root may have been joined in the middle, so what lies just below it may be its own. */
    bool is_root = machine_call(&survey->replay, survey->replay.thread->top)->kind == CALL_ROOT;
    if (pc < start)
        return !is_root || start - pc > LONGEST_FUNCTION || any_start(survey, pc, start);
    return pc - start > LONGEST_FUNCTION ||
           (pc - start >= SHORTEST_FUNCTION && any_start(survey, start + SHORTEST_FUNCTION, pc));
}

void learn_jump(struct survey *survey, uint32_t id)
{
    const struct trace *trace = survey->trace;
    uint32_t current = survey->replay.thread->function;
    uint64_t start = trace->functions.items[current].pc;
    struct spot *spot = spot_of(survey, id);
    if (spot->judged_for == current || spot->in_symbol)
        return;
    spot->judged_for = current;
    /* No label of a computed goto is its function's start, so a table that has one holds others. */
    if (spot->pc == start)
        spot->dispatches |= jumped_to_pointer(survey);
    if (spot->is_start || spot->pc == start)
        return;
    bool dispatches = spot_of(survey, code_find(&trace->code, start, NEVER))->dispatches;
    bool is_pointer =
        (dispatches || jumped_by_scratch_register(survey)) && jumped_to_pointer(survey);
    if (is_pointer || (trace->code.insns.items[id].traits & INSN_PROLOGUE) ||
        lies_outside(survey, spot->pc, start)) {
        spot->dispatches = dispatches && is_pointer;
        spot->only_jumped_to = true;
        learn_start(survey, id);
    }
}

void learn_called(struct survey *survey, uint32_t id)
{
    spot_of(survey, id)->called = true;
}

void learn_mere_jump(struct survey *survey, uint32_t site)
{
    const struct insn *insn = &survey->trace->code.insns.items[site];
    if (!(insn->traits & INSN_DIRECT))
        return;
    struct spot *target =
        spot_of(survey, code_find(&survey->trace->code, insn->target, survey->replay.number));
    if (target->has_symbol)
        return;
    target->doubted = true;
    spot_of(survey, site)->jump_since =
        min_u64(spot_of(survey, site)->jump_since, survey->replay.number);
}

void learn_before_first_run(struct survey *survey, uint32_t id)
{
    struct spot *spot = spot_of(survey, id);
    if (spot->in_symbol)
        spot->owner = function_around(survey, spot);
}

void learn_first_run(struct survey *survey, uint32_t id)
{
    struct spot *spot = spot_of(survey, id);
    spot->first_run = survey->replay.number;
    spot->owner = spot->owner || !id ? spot->owner : survey->replay.thread->function;
}

/* Credits the instructions since the last change of function to the function that ran them. */
static void credit(struct survey *survey)
{
    struct thread *thread = survey->replay.thread;
    survey->trace->functions.items[thread->function].own += thread->count - thread->counted;
    thread->counted = thread->count;
}

static uint64_t *active_count(struct survey *survey, const struct call *call)
{
    uint64_t *count = map_add(&survey->active, (uint64_t)call->thread << 32 | call->function);
    if (!count)
        machine_out_of_memory(&survey->replay);
    return count;
}

void learn_call_begins(struct survey *survey, const struct call *call)
{
    credit(survey);
    if (call->depth >= MAX_DEPTH) {
        survey->replay.failed = true;
        error_set(&survey->replay.error, ERROR_LIMIT, "calls nest deeper than the limit of %d",
                  MAX_DEPTH);
    }
    uint64_t *active = call_is_traced(call) ? active_count(survey, call) : NULL;
    if (!active)
        return;
    struct function *function = &survey->trace->functions.items[call->function];
    ++*active;
    function->calls++;
    function->first = min_u64(function->first, call->first);
}

void learn_call_ends(struct survey *survey, const struct call *call)
{
    credit(survey);
    uint64_t *active = call_is_traced(call) ? active_count(survey, call) : NULL;
    if (!active)
        return;
    struct function *function = &survey->trace->functions.items[call->function];
    function->used |= survey->replay.thread->used;
    if (!--*active)
        function->total += survey->replay.thread->count - call->thread_count;
}

void learn_api(struct survey *survey, const struct call *call, unsigned id, unsigned argument_count)
{
    const struct arch *arch = survey->trace->arch;
    const struct call *caller = machine_call(&survey->replay, call->parent);
    struct function *function = &survey->trace->functions.items[caller->function];
    if (id != STUB_OF_OBJC)
        survey->trace->facts.has_doubtful_api |=
            api_identify(&survey->trace->header, id, argument_count).doubtful;
    bool forwards = (call->flags & CALL_SHARES_RETURN) &&
                    call->thread_count - caller->thread_count <= LONGEST_STUB;
    for (unsigned i = 0; i < arch->argument_count; i++)
        forwards &= !(call->caller_written & BIT(arch->arguments[i]));
    function->is_no_stub |= !forwards || (function->stub_api && function->stub_api != id);
    function->stub_api = (uint16_t)id;
    function->stub_arguments = (uint16_t)argument_count;
}

void learn_functions_afresh(struct survey *survey)
{
    for (uint32_t id = 0; id < survey->trace->code.spots.count; id++) {
        struct spot *spot = spot_of(survey, id);
        spot->is_start = spot->has_symbol;
        spot->doubted = spot->dispatches = spot->called = spot->only_jumped_to = false;
        spot->jump_since = NEVER;
    }
}

void learn_functions_again(struct survey *survey)
{
    code_rewind(&survey->trace->code);
    map_free(&survey->function_ids);
    map_free(&survey->active);
    map_free(&survey->start_bits);
    map_free(&survey->start_groups);
    for (uint32_t id = 0; id < survey->trace->code.spots.count; id++) {
        struct spot *spot = spot_of(survey, id);
        spot->is_start &= !spot->doubted;
        spot->only_jumped_to &= spot->is_start && !spot->called;
        spot->start_since = spot->is_start ? 0 : NEVER;
        spot->jump_since = spot->jump_since == NEVER ? NEVER : 0;
        spot->first_run = NEVER;
        spot->function = spot->owner = spot->judged_for = 0;
        if (spot->is_start)
            list_start(survey, spot->pc);
    }
}
