/* The loop over steps: which are lifted, and what becomes of those that cannot be. */
#include <inttypes.h>

#include "decoder/analysis/formula/executor/state.h"
#include "decoder/arch/address.h"

enum { STEPS_BETWEEN_CHECKS = 1 << 12 };

struct executor *executor_open(const struct executor_setup *setup, struct task *task)
{
    const struct lifter *lifter = lifter_find(setup->trace->arch);
    if (!lifter) {
        (void)fail(&task->error, "there are no formulas for %s", setup->trace->arch->name);
        return NULL;
    }
    struct executor *x = calloc(1, sizeof *x);
    struct lifted **sites = calloc(trace_site_count(setup->trace), sizeof *sites);
    if (!x || !sites) {
        free(x);
        free(sites);
        (void)fail_memory(&task->error);
        return NULL;
    }
    x->context = (struct execution_context){ .pool = setup->pool, .trace = setup->trace };
    x->setup = *setup;
    x->arch = setup->trace->arch;
    x->lifter = lifter;
    x->trusts_vectors = trace_is_annotated(setup->trace);
    x->task = task;
    x->sites = sites;
    x->number = setup->first;
    return x;
}

void executor_reset(struct executor *x)
{
    for (size_t i = 0; i < x->threads.count; i++)
        free(x->threads.items[i]);
    array_free(&x->threads);
    x->values = NULL;
    memory_tables_free(x);
    cells_free(x);
    array_free(&x->findings.conditions);
    array_free(&x->findings.doubts);
    x->findings = (struct executor_findings){ 0 };
    map_free(&x->doubt_places);
    x->doubt_places = (struct map){ 0 };
}

void executor_close(struct executor *x)
{
    if (!x)
        return;
    executor_reset(x);
    for (size_t i = 0; i < x->decoded_sites.count; i++)
        free(x->sites[x->decoded_sites.items[i]]);
    array_free(&x->decoded_sites);
    free(x->sites);
    free(x);
}

const struct executor_findings *executor_findings(const struct executor *x)
{
    return &x->findings;
}

void executor_run_out(struct executor *x)
{
    if (!x->has_failed)
        (void)fail_memory(&x->task->error);
    x->has_failed = true;
}

bool executor_is_sound(struct executor *x)
{
    const struct expr_pool *pool = x->context.pool;
    if (pool->has_failed)
        executor_run_out(x);
    if (pool->is_full && !x->has_failed)
        x->has_failed = !fail_limit(&x->task->error,
                                    "by instruction %" PRIu64 " the formula has %" PRIu32
                                    " terms or table entries, which is the limit",
                                    x->number, pool->capacity);
    return !x->has_failed;
}

uint32_t doubt_add(struct executor *x, enum doubt_reason reason, bool affects_all)
{
    uint64_t *place = map_add(&x->doubt_places, (uint64_t)x->site << 8 | reason);
    struct doubt first = { x->number, 1, x->site, reason, false, x->call_name, x->number };
    if (!place || (!*place && !array_append(&x->findings.doubts, &first, 1))) {
        executor_run_out(x);
        return 0;
    }
    if (!*place)
        *place = x->findings.doubts.count;
    struct doubt *doubt = &x->findings.doubts.items[*place - 1];
    doubt->count += doubt->last != x->number;
    doubt->last = x->number;
    doubt->affects_all |= affects_all;
    return *place - 1;
}

expr doubt_freeze(struct executor *x, enum doubt_reason reason, unsigned bits, uint64_t value,
                  bool is_known)
{
    expr frozen = expr_frozen(x->context.pool, bits, value, doubt_add(x, reason, false));
    if (!is_known)
        x->context.pool->nodes[frozen].flags |= EXPR_UNRECORDED;
    return frozen;
}

byte_ref doubt_freeze_byte(struct executor *x, enum doubt_reason reason, int value)
{
    return doubt_freeze(x, reason, 8, (uint8_t)value, value >= 0) << 3;
}

static const struct lifted *lifted_of(struct executor *x, uint32_t site)
{
    if (x->sites[site])
        return x->sites[site];
    struct lifted *lifted = calloc(1, sizeof *lifted);
    if (!lifted || !array_append(&x->decoded_sites, &site, 1)) {
        free(lifted);
        executor_run_out(x);
        return NULL;
    }
    lifter_decode(x->lifter, x->arch, trace_insn(x->context.trace, site),
                  trace_disassembly(x->context.trace, site), lifted);
    return x->sites[site] = lifted;
}

/* Whether other values could make it write other bytes, as with cmpxchg or a masked store. */
static bool may_store_elsewhere(const struct executor *x, const struct insn *insn)
{
    bool may = !x->writes.count || __builtin_popcount(insn->vector_reads) > 1;
    for (const struct operand *read = insn->reads; read < insn->reads + insn->read_count; read++)
        may |= read->is_address && read->slot < VECTOR_SLOT &&
               registers_vary(x, 1ULL << read->slot, 0);
    return may && (insn->traits & INSN_STORES);
}

/* The step is not understood. If it read a symbol, all that it wrote is frozen. */
static void give_up(struct executor *x, const struct insn *insn)
{
    uint64_t general = insn->general_reads;
    uint32_t vectors = insn->vector_reads;
    for (unsigned i = 0; i < insn->write_count; i++) {
        unsigned slot = insn->writes[i].slot;
        if (insn->writes[i].is_merged && slot < VECTOR_SLOT)
            general |= 1ULL << slot;
        else if (insn->writes[i].is_merged)
            vectors |= 1U << (slot - VECTOR_SLOT);
    }
    bool varies = !(insn->traits & INSN_CONSTANT) &&
                  (registers_vary(x, general, vectors) || accesses_read_symbols(x) ||
                   (x->values->has_hidden_symbols && insn->flow == FLOW_NEXT));
    if (varies && (insn->flow != FLOW_NEXT || may_store_elsewhere(x, insn)))
        doubt_add(x, DOUBT_NOT_UNDERSTOOD, true);
    else if (varies && !insn->general_writes && !insn->vector_writes && !x->writes.count)
        x->values->has_hidden_symbols = true;
    if (varies)
        registers_freeze(x, insn->general_writes, insn->vector_writes);
    else
        registers_forget(x, insn->general_writes, insn->vector_writes);
    accesses_take_writes(x, varies, DOUBT_NOT_UNDERSTOOD);
}

/* Whether it is one of x86-64's instructions that save or restore vectors without naming them. */
static bool moves_all_vectors(const struct executor *x, const struct insn *insn)
{
    if (insn->write_count || insn->vector_reads || insn->flow != FLOW_NEXT)
        return false;
    const char *text = trace_disassembly(x->context.trace, x->context.step->site);
    text += *text == 'f';
    return *text == 'x' && (!strncmp(text, "xsave", 5) || !strncmp(text, "xrstor", 6));
}

/* The area's layout depends on the processor, so the vectors that come back from it are frozen. */
static void move_all_vectors(struct executor *x, const struct insn *insn)
{
    struct thread_values *values = x->values;
    if (insn->traits & INSN_STORES) {
        for (unsigned i = 0; i < VECTOR_COUNT; i++)
            values->vectors_saved |= (uint32_t)registers_vary(x, 0, 1U << i) << i;
        values->open_saves += values->vectors_saved != 0;
        accesses_take_writes(x, values->vectors_saved, DOUBT_NOT_UNDERSTOOD);
    } else if (values->open_saves) {
        registers_freeze(x, 0, values->vectors_saved);
        values->vectors_saved = --values->open_saves ? values->vectors_saved : 0;
    }
}

/* Whether the step's own bytes may be on a page that has cells. */
static bool code_meets_cells(struct executor *x, const struct insn *insn)
{
    uint64_t pc = trace_site(x->context.trace, x->context.step->site)->pc;
    uint64_t last = pc + insn->size - 1;
    if (likely(pc / PAGE_CELLS + 1 == x->plain_code_page && pc / PAGE_CELLS == last / PAGE_CELLS))
        return false;
    if (cell_find(x, pc) || cell_find(x, last))
        return true;
    x->plain_code_page = pc / PAGE_CELLS + 1;
    return false;
}

/* Code that was made from symbols must come out the same for other values of them. */
static void pin_code(struct executor *x, const struct insn *insn)
{
    uint64_t pc = trace_site(x->context.trace, x->site)->pc;
    for (unsigned i = 0; i < insn->size; i++) {
        byte_ref ref = cell_expression(x, pc + i);
        if (ref)
            sym_pin(x, sym_join(x, &ref, 1));
    }
}

static void lift(struct executor *x, const struct insn *insn)
{
    const struct lifted *lifted = lifted_of(x, x->site);
    if (!lifted)
        return;
    x->findings.lifted++;
    x->written = x->vectors_written = 0;
    x->guard = NO_EXPR;
    x->has_stored = x->has_seen_symbol = false;
    enum lift_outcome outcome = lifter_run(x->lifter, x, lifted);
    if (outcome == LIFT_FAILED) {
        give_up(x, insn);
    } else if (outcome == LIFT_DONE) {
        /* What is left, such as the stack pointer and a return address, depends on no symbol. */
        registers_forget(x, insn->general_writes & ~x->written & ~(1ULL << x->arch->flags), 0);
        if (!x->has_stored)
            accesses_take_writes(x, false, 0);
    }
}

/* Whether the trace lacks a result that the lifter can work out from constants. */
static bool loses_constants(const struct executor *x, const struct insn *insn)
{
    const struct registers *after = x->context.step->after;
    uint64_t known = x->trusts_vectors ? after->vectors_known : 0;
    if (insn->vector_writes && insn->writes[0].is_wide)
        known &= known >> VECTOR_COUNT;
    return (insn->vector_writes & ~known) ||
           ((insn->general_writes & ~after->known) >> x->arch->flags & 1);
}

/* Such an instruction may still change vectors, as vzeroupper does. */
static bool names_no_register(const struct insn *insn)
{
    return !insn->read_count && !insn->write_count && insn->flow == FLOW_NEXT;
}

/* Code has run that the trace does not show, or shows without its bytes. */
static void pass_unseen_code(struct executor *x)
{
    if (x->context.pool->last_varying)
        doubt_add(x, DOUBT_GAP, true);
}

static void enter(struct executor *x, const struct step *step)
{
    x->context.pool->step = (uint32_t)(step->number - x->setup.first);
    x->context.pool->site = x->site = step->site;
    x->number = x->moment = step->number;
    x->before = step->before;
    x->call_name = NULL;
    x->keeps_nodes = false;
}

static void run(struct executor *x, const struct replay *replay, const struct insn *insn,
                bool touches_registers)
{
    const struct step *step = x->context.step;
    struct expr_pool *pool = x->context.pool;
    uint32_t count = pool->count;
    bool is_unknown = !insn->size || (insn->traits & INSN_UNDECODED);
    enter(x, step);
    accesses_gather(x);
    if (is_unknown || step->follows_gap || step->follows_restore)
        pass_unseen_code(x);
    if (code_meets_cells(x, insn))
        pin_code(x, insn);
    if (is_unknown) {
        registers_forget(x, step->listed, step->vectors_listed);
        accesses_take_writes(x, false, 0);
    } else if (moves_all_vectors(x, insn)) {
        move_all_vectors(x, insn);
    } else if (touches_registers || accesses_read_symbols(x) ||
               (x->setup.name_load && x->reads.count)) {
        lift(x, insn);
    } else {
        accesses_take_writes(x, false, 0);
    }
    if (step->outgoing)
        calls_follow(x, replay, replay_call(replay, step->outgoing));
    if (pool->last_varying < count && !x->keeps_nodes && !x->setup.note_store)
        expr_pool_rewind(pool, count);
}

bool executor_step(struct executor *x, const struct replay *replay, const struct step *step)
{
    if (unlikely(!x->values || step->thread != x->thread) && !registers_switch(x, step->thread))
        return false;
    if (unlikely(step->number % STEPS_BETWEEN_CHECKS == 0) && !task_continue(x->task))
        return false;
    const struct insn *insn = trace_insn(x->context.trace, step->site);
    x->context.step = step;
    bool touches = ((insn->general_reads | insn->general_writes) & x->values->held) ||
                   ((insn->vector_reads | insn->vector_writes) & x->values->vectors_held) ||
                   loses_constants(x, insn) ||
                   (x->values->vectors_held && names_no_register(insn)) ||
                   x->values->has_hidden_symbols;
    bool is_unusual =
        step->outgoing || step->follows_gap || step->follows_restore || !insn->size ||
        (insn->traits & INSN_UNDECODED) || code_meets_cells(x, insn) ||
        ((x->values->vectors_held || x->values->open_saves) && moves_all_vectors(x, insn));
    if (likely(!touches && !is_unusual &&
               !(step->access_count && (x->setup.name_load || accesses_meet_cells(x)))))
        return true;
    run(x, replay, insn, touches);
    return executor_is_sound(x);
}

void executor_set_memory(struct executor *x, uint64_t address, unsigned size, expr value)
{
    byte_ref bytes[8];
    sym_split(x, value, size, bytes);
    for (unsigned i = 0; i < size; i++)
        cell_write(x, address_untagged(x->arch, address + i), bytes[i]);
}

void executor_fetch(struct executor *x, uint64_t address, uint64_t size, uint64_t number)
{
    x->moment = number;
    cells_fetch(x, address, size);
}

expr executor_memory(struct executor *x, uint64_t address, unsigned size, uint64_t number)
{
    byte_ref bytes[8];
    x->moment = number;
    for (unsigned i = 0; i < size; i++)
        bytes[i] = cell_read(x, address_untagged(x->arch, address + i));
    return sym_join(x, bytes, size);
}
