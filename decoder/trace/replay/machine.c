/* What an instruction does to the registers beyond its plain diffs, and a replay's calls. */
#include "decoder/trace/replay/machine.h"

/* Whether every instruction has more to it than its diffs. */
static bool is_irregular(const struct trace *trace)
{
    return !trace_has(trace, HAS_DIFFS) || (trace->facts.quirks.silent & BIT(trace->arch->flags));
}

void machine_reset(struct replay *replay, uint64_t number)
{
    const struct trace *trace = replay->trace;
    const struct arch *arch = trace->arch;
    replay->number = replay->counted = number;
    replay->ready = replay->stepped = replay->failed = false;
    replay->refresh = replay->stale = true;
    replay->cursor.inst_size = trace->layout.inst_size;
    replay->cursor.access_size = trace->layout.access_size;
    replay->cursor.has_delta = trace_has(trace, HAS_PC_DELTA);
    replay->rules.always_irregular = is_irregular(trace);
    replay->rules.nzcv_bit = arch->has_nzcv ? BIT(arch->flags) : 0;
    replay->rules.has_nzcv = arch->has_nzcv && trace_has(trace, HAS_NZCV);
    replay->cursor.vector_count_offset = trace->layout.vector_count_offset;
    replay->rules.sp_slot = arch->sp;
    replay->rules.all = (BIT(arch->register_count) - 1) & ~BIT(arch->pc);
    replay->rules.has_fast_path =
        trace_has(trace, HAS_DIFFS) && !trace_has(trace, HAS_OLD_VALUES) &&
        !(trace->facts.quirks.silent & BIT(arch->flags)) &&
        (replay->rules.has_nzcv == arch->has_nzcv || trace_is_annotated(trace));
    replay->rules.may_miss_vectors = trace_has(trace, HAS_VECTORS) && !trace_is_annotated(trace);
    replay->rules.works_out_sp = !trace_is_annotated(trace);
    replay->rules.nzcv_slot = replay->rules.has_nzcv ? arch->flags : SPARE_SLOT - 1;
    replay->rules.high_diffs =
        (BIT(arch->sp) & ~trace->facts.quirks.silent) |
        (trace_is_annotated(trace) && !replay->rules.has_nzcv ? BIT(arch->flags) : 0);
    replay->rules.special = BIT(arch->sp) | BIT(arch->pc) |
                            (trace_is_annotated(trace) ? 0 : replay->rules.nzcv_bit) |
                            (UINT64_MAX << arch->register_count);
    replay->calls.list.count = replay->calls.records.count = 0;
    replay->step = (struct step){ .before = &replay->before };
}

static void copy_registers(const struct trace *trace, struct registers *to,
                           const struct registers *from)
{
    to->known = from->known;
    to->vectors_known = from->vectors_known;
    to->low_known = from->low_known;
    memcpy(to->general, from->general, trace->arch->register_count * sizeof *to->general);
    if (trace_has(trace, HAS_VECTORS))
        memcpy(to->vectors, from->vectors, vector_bytes(trace));
}

void machine_refresh(struct replay *replay)
{
    struct thread *thread = replay->thread;
    struct step *step = &replay->step;
    unsigned sp = replay->rules.sp_slot;
    if (replay->stale && !replay->observer)
        copy_registers(replay->trace, &replay->before, &thread->now);
    for (uint64_t left = replay->changed_vectors; left; left &= left - 1)
        memcpy(replay->before.vectors[__builtin_ctzll(left)],
               thread->now.vectors[__builtin_ctzll(left)], sizeof *thread->now.vectors);
    replay->changed_vectors = 0;
    replay->before.vectors_known = thread->now.vectors_known;
    replay->before.general[sp] = thread->now.general[sp];
    replay->hot_sites = replay->trace->code.hot_sites.items;
    replay->cursor.last_head = replay->cursor.end - replay->cursor.inst_size;
    replay->stale = false;
    replay->stepped = true;
    replay->irregular = thread->has_early_anchor || replay->rules.always_irregular;
    replay->halt = thread->since.outgoing ? UINT8_MAX : 0;
    replay->refresh = false;
    replay->has_news = thread->news.entered || thread->news.after_gap || thread->news.restored;
    step->after = &thread->now;
    step->thread = thread->index;
    step->function = thread->stack.function;
    step->call = thread->stack.top;
    step->outgoing = NO_CALL;
    step->entered = thread->news.entered;
    if (thread->news.after_gap || thread->news.restored)
        copy_registers(replay->trace, &replay->prior,
                       thread->has_prior ? &thread->prior : &thread->now);
    step->prior = thread->news.after_gap || thread->news.restored ? &replay->prior : NULL;
    step->is_skipped = step->has_faulted = false;
    step->follows_gap = thread->news.after_gap;
    step->follows_restore = thread->news.restored;
    step->restore_cause = thread->news.restore_cause;
    thread->news = (struct step_news){ 0 };
    thread->has_prior = false;
}

struct registers *machine_registers(struct replay *replay)
{
    struct thread *thread = replay->thread;
    if (!thread->has_prior)
        copy_registers(replay->trace, &thread->prior, &thread->now);
    if (replay->step.after == &thread->now)
        replay->step.after = &thread->prior;
    thread->has_prior = replay->stale = true;
    return &thread->now;
}

static bool sp_operand(const struct replay *replay, unsigned slot, uint64_t *value)
{
    const struct thread *thread = replay->thread;
    bool is_sp = slot == replay->trace->arch->sp;
    *value = slot == NO_SLOT ? 0 : is_sp ? thread->stack.sp : thread->now.general[slot];
    return slot == NO_SLOT || (is_sp ? thread->stack.sp_known : registers_know(&thread->now, slot));
}

/* Some recorders never put sp in a diff, so it is worked out. A diff, applied later, wins. */
void machine_move_sp(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    struct thread *thread = replay->thread;
    const struct sp_rule *rule = &trace_insn(trace, replay->site)->sp;
    const struct site *site = machine_site(replay, replay->site);
    unsigned sp = trace->arch->sp;
    uint64_t sp_bit = BIT(sp);
    if (site->flow == FLOW_UNKNOWN) {
        bool branches = trace_has(trace, HAS_HINTS) && replay->cursor.at[INST_FLAGS] >> 4;
        if (trace_has(trace, HAS_DIFFS) && (branches || !(trace->facts.quirks.silent & sp_bit)))
            return;
    }
    uint64_t base, index;
    bool was_exact = thread->now.known & sp_bit;
    thread->stack.sp_known = trace->code.hot_sites.items[replay->site].sp_kind != SP_UNWORKABLE &&
                             sp_operand(replay, rule->base, &base) &&
                             sp_operand(replay, rule->index, &index);
    if (thread->stack.sp_known)
        thread->now.general[sp] = thread->stack.sp = sp_rule_apply(rule, base, index);
    bool exact = thread->stack.sp_known && (was_exact || (rule->base != sp && rule->index != sp));
    thread->now.known = (thread->now.known & ~sp_bit) | (exact ? sp_bit : 0);
    replay->refresh = true;
}

static void apply_vector_diffs(struct replay *replay, const struct insn *insn, bool unseen)
{
    const struct trace *trace = replay->trace;
    struct registers *now = &replay->thread->now;
    uint64_t listed = 0, known = now->vectors_known;
    for (unsigned left = inst_vector_count(&trace->layout, replay->cursor.record); left; left--) {
        unsigned index = replay->cursor.at[0] % VECTOR_COUNT;
        now->vectors[index][0] = load_le64(replay->cursor.at + 8);
        now->vectors[index][1] = load_le64(replay->cursor.at + 16);
        listed |= BIT(index);
        replay->cursor.at += VECTOR_DIFF_SIZE;
    }
    uint64_t written = unseen ? UINT32_MAX : insn->vector_writes;
    if (!trace_has(trace, HAS_DIFFS))
        now->vectors_known = 0;
    else if (trace->facts.quirks.vectors_missed)
        now->vectors_known &= ~written;
    now->vectors_known |= listed;
    replay->step.vectors_listed = listed;
    if ((written | listed) && !trace_is_annotated(trace))
        OBSERVE(replay, vector_writes, written, listed);
    replay->changed_vectors |= listed;
    replay->refresh |= listed || known != now->vectors_known;
}

/* The diffs' own slots: `listed` also has the flags where the INST's byte changed them. */
static uint64_t diffed_slots(const struct replay *replay)
{
    uint64_t slots = 0;
    const uint8_t *diff = replay->cursor.record + replay->trace->layout.inst_size;
    for (unsigned left = replay->cursor.record[INST_DIFF_COUNT]; left; left--, diff += DIFF_SIZE)
        slots |= BIT(*diff & SPARE_SLOT);
    return slots;
}

void machine_fix_up(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    const struct arch *arch = trace->arch;
    const struct site *site = machine_site(replay, replay->site);
    struct thread *thread = replay->thread;
    struct registers *now = &thread->now;
    uint64_t diffed = diffed_slots(replay), flags = BIT(arch->flags);
    bool unseen = site->flow == FLOW_UNKNOWN;

    replay->step.listed &= ~BIT(arch->pc) & (BIT(arch->register_count) - 1);
    if ((diffed & trace->facts.quirks.silent))
        OBSERVE(replay, unexpected_diffs, diffed);
    if (!trace_has(trace, HAS_DIFFS))
        now->known = diffed | (replay->rules.has_nzcv ? flags : 0);
    if (arch->has_nzcv && (diffed & flags))
        now->general[arch->flags] = nzcv_normal(trace, now->general[arch->flags]);
    else if ((trace->facts.quirks.silent & flags) &&
             (unseen || (trace_insn(trace, replay->site)->general_writes & flags)))
        now->known &= ~flags;
    if (trace_has(trace, HAS_VECTORS))
        apply_vector_diffs(replay, trace_insn(trace, replay->site), unseen);
    if (thread->has_early_anchor) {
        copy_registers(trace, now, &thread->early_anchor);
        thread->has_early_anchor = false;
        replay->stale = replay->refresh = true;
    }
    if (registers_know(now, arch->sp)) {
        thread->stack.sp = now->general[arch->sp];
        thread->stack.sp_known = true;
    }
}

void machine_load_anchor(const struct trace *trace, const uint8_t *record, struct registers *into)
{
    const struct arch *arch = trace->arch;
    memcpy(into->general, record + RECORD_BODY, arch->register_count * sizeof *into->general);
    for (unsigned slot = 0; BYTE_ORDER != LITTLE_ENDIAN && slot < arch->register_count; slot++)
        into->general[slot] = le64toh(into->general[slot]);
    into->known = BIT(arch->register_count) - 1;
    into->low_known = 0;
    if (arch->has_nzcv)
        into->general[arch->flags] = nzcv_normal(trace, into->general[arch->flags]);
    into->vectors_known |= trace_has(trace, HAS_VECTORS) ? UINT32_MAX : 0;
    for (unsigned i = 0; trace_has(trace, HAS_VECTORS) && i < VECTOR_COUNT; i++)
        anchor_vector(&trace->layout, record, trace->facts.quirks.vector_pairs, i,
                      into->vectors[i]);
}

struct call *machine_begin_call(struct replay *replay, uint32_t *id)
{
    if (!array_reserve(&replay->calls.list, 1)) {
        machine_out_of_memory(replay);
        return NULL;
    }
    uint32_t serial = (uint32_t)replay->calls.list.count++;
    bool stored = replay->calls.next_stored < replay->calls.end_stored &&
                  replay->trace->calls.items[replay->calls.next_stored].serial == serial;
    *id = stored ? replay->calls.next_stored++ : serial | LOCAL_CALL;
    /* Copied, as compilers would clear it with a string instruction that is slow to start. */
    struct call *call = &replay->calls.list.items[serial];
    *call = replay->trace->calls.items[NO_CALL];
    call->serial = serial;
    call->thread = replay->thread->index;
    call->flags = CALL_OPEN;
    return call;
}

struct call *machine_edit_call(struct replay *replay, uint32_t id)
{
    if (id & LOCAL_CALL)
        return &replay->calls.list.items[id & ~LOCAL_CALL];
    return id && replay->observer ? replay->observer->stored_call(replay->indexer, id) : NULL;
}
