/* The records between two instructions, and the arrival at the second. */
#include "decoder/arch/condition.h"
#include "decoder/trace/replay/checkpoint.h"
#include "decoder/trace/replay/outside.h"
#include "decoder/trace/replay/stack.h"

/* An x86 call writes, where the stack pointer then points, an address just past itself. */
static unsigned pushed_return_distance(const struct replay *replay)
{
    const struct thread *thread = replay->thread;
    for (unsigned i = 0; i < replay->step.access_count; i++) {
        struct access access;
        if (step_access(replay->trace, &replay->step, i, DIRECTION_WRITE, &access) &&
            access.size == replay->trace->abi->call_push && thread->stack.sp_known &&
            access.address == thread->stack.sp &&
            access.value[0] - thread->last.pc <= INSN_MAX_BYTES)
            return (unsigned)(access.value[0] - thread->last.pc);
    }
    return 0;
}

static bool links_past_last(const struct replay *replay)
{
    const struct arch *arch = replay->trace->arch;
    const struct thread *thread = replay->thread;
    return registers_know(&thread->now, arch->link) &&
           arch_code_address(arch, thread->now.general[arch->link]) ==
               thread->last.pc + thread->last.size;
}

/* For an instruction whose bytes are not known: from its hint, or from what it did. */
static void guess_flow(struct replay *replay)
{
    const struct arch *arch = replay->trace->arch;
    struct thread *thread = replay->thread;
    unsigned hint =
        trace_has(replay->trace, HAS_HINTS) ? replay->cursor.record[INST_FLAGS] >> 4 : 0;
    bool links;
    if (arch->link == NO_SLOT) {
        unsigned distance = pushed_return_distance(replay);
        thread->last.size = distance ? (uint8_t)distance : thread->last.size;
        links = distance;
    } else {
        links = links_past_last(replay);
    }
    if (hint == HINT_RETURN || hint == HINT_JUMP)
        thread->last.flow = hint == HINT_RETURN ? FLOW_RETURN : FLOW_JUMP;
    else if (hint == HINT_CALL || links)
        thread->last.flow = FLOW_CALL;
}

/* Tells the thread of the instructions that it has run since it was last told. */
static void catch_up(struct replay *replay)
{
    struct thread *thread = replay->thread;
    const struct hot_site *site = &replay->hot_sites[replay->step.site];
    thread->last.exists = true;
    thread->count += replay->number - replay->counted;
    thread->last.number = replay->step.number;
    thread->last.site = replay->step.site;
    thread->last.pc = site->pc;
    thread->last.pc_known = replay->step.site != NO_SITE;
    thread->last.flow = site->flow;
    thread->last.size = site->size;
    if (site->flow == FLOW_UNKNOWN && thread->last.pc_known)
        guess_flow(replay);
    else if (insn_may_call_by_jumping(replay->trace->arch,
                                      trace_insn(replay->trace, thread->last.site)) &&
             links_past_last(replay))
        thread->last.flow = FLOW_CALL;
    replay->counted = replay->number;
    replay->step.outcome = BRANCH_NOT_TAKEN;
    replay->stepped = false;
    if (thread->since.outgoing)
        outside_after_syscall(replay);
}

static void read_deferred(struct replay *replay)
{
    const struct deferred_outcome *deferred = replay->trace->deferred.items;
    size_t count = replay->trace->deferred.count;
    size_t at = count_while(i, count, deferred[i].number < replay->step.number);
    for (; at < count && deferred[at].number == replay->step.number; at++) {
        if (deferred[at].call)
            replay->step.outgoing = deferred[at].call;
        else
            replay->step.outcome = deferred[at].taken;
    }
}

/* What follows the thread's last instruction lies beyond this chunk or turn, if anywhere. */
void dispatch_interrupt(struct replay *replay)
{
    struct thread *thread = replay->thread;
    if (thread->since.interrupted || !thread->last.exists)
        return;
    thread->since.interrupted = true;
    if (thread->last.flow == FLOW_BRANCH) {
        bool taken = false;
        thread->since.undecided =
            !condition_decide(replay->trace->arch, trace_insn(replay->trace, thread->last.site),
                              thread->now.general, thread->now.known, &taken);
        replay->step.outcome = thread->since.undecided ? BRANCH_UNKNOWN : taken;
    }
    if (!replay->observer)
        read_deferred(replay);
    else if (thread->since.outgoing)
        OBSERVE(replay, late_outcome, thread->since.outgoing, false);
}

/* Whether the thread's last instruction can only lead to somewhere other than `pc`. */
static bool cannot_lead_to(const struct replay *replay, uint64_t pc)
{
    const struct thread *thread = replay->thread;
    const struct insn *insn = trace_insn(replay->trace, thread->last.site);
    if (!thread->last.pc_known || thread->since.left || pc == thread->last.pc ||
        pc == thread->last.pc + thread->last.size)
        return false;
    return thread->last.flow == FLOW_NEXT || thread->last.flow == FLOW_SYSCALL ||
           (thread->last.flow == FLOW_BRANCH && pc != insn->target);
}

static bool made_sigreturn(const struct replay *replay)
{
    const struct call *call = machine_call(replay, replay->thread->since.outgoing);
    const char *name = call->kind == CALL_SYSTEM ? trace_syscall(replay->trace, call).name : NULL;
    return name && strstr(name, "sigreturn");
}

/*
 * Other recorders do not mark signals. One shows as an anchor that the code cannot lead to, with
 * the stack pointer below a signal frame and the signal's number as the first argument.
 */
static void notice_unmarked_signal(struct replay *replay, const uint8_t *anchor)
{
    enum { LEAST_FRAME = 512, MOST_FRAME = 64 << 10, LAST_SIGNAL = 64 };
    const struct trace *trace = replay->trace;
    struct thread *thread = replay->thread;
    if (trace_is_annotated(trace) || !trace_has(trace, HAS_DIFFS) || thread->since.signal ||
        thread->news.restored || !cannot_lead_to(replay, thread->since.anchor_pc))
        return;
    uint64_t frame = thread->stack.sp - anchor_register(anchor, trace->arch->sp);
    uint64_t signal = anchor_register(anchor, trace->abi->arguments[0]);
    if (made_sigreturn(replay)) {
        dispatch_interrupt(replay);
        stack_leave_handler(replay);
    } else if (thread->stack.sp_known && frame >= LEAST_FRAME && frame <= MOST_FRAME && signal &&
               signal <= LAST_SIGNAL) {
        dispatch_interrupt(replay);
        thread->since.undecided = false;
        thread->since.signal = (uint8_t)signal;
    } else {
        thread->news.restored = true;
    }
}

static void take_anchor(struct replay *replay, const uint8_t *record)
{
    const struct trace *trace = replay->trace;
    struct thread *thread = replay->thread;
    thread->since.anchored = true;
    thread->since.anchor_pc = record_address(record);
    thread->has_early_anchor = anchor_is_forced(&trace->header, record);
    if (thread->has_early_anchor) {
        OBSERVE(replay, anchor, record);
        machine_load_anchor(trace, record, &thread->early_anchor);
        return;
    }
    outside_infer(replay, thread->since.anchor_pc, true);
    OBSERVE(replay, anchor, record);
    notice_unmarked_signal(replay, record);
    machine_load_anchor(trace, record, machine_registers(replay));
    thread->since.fresh = UINT64_MAX;
    thread->stack.sp = thread->now.general[trace->arch->sp];
    thread->stack.sp_known = true;
}

static void take_thread(struct replay *replay, uint64_t id)
{
    const struct traced_thread *current = &replay->trace->threads.items[replay->thread->index];
    if ((current->has_id && current->id == id) ||
        (replay->observer && replay->observer->names_thread(replay->indexer, id)))
        return;
    dispatch_interrupt(replay);
    checkpoint_switch(replay, id);
    replay->stale = true;
}

static void take_record(struct replay *replay, const uint8_t *record)
{
    switch (record[0]) {
    case RECORD_ANCHOR: take_anchor(replay, record); break;
    case RECORD_THREAD: take_thread(replay, record_address(record)); break;
    case RECORD_CODE:
    case RECORD_IMAGE: OBSERVE(replay, description, record); break;
    default: (record[0] >= ANNOTATION_INFO ? annotation_take : outside_take_record)(replay, record);
    }
}

/* False if the address cannot be known: a delta with nothing to count from. */
static bool locate(const struct replay *replay, uint64_t *pc)
{
    const struct thread *thread = replay->thread;
    if (!trace_has(replay->trace, HAS_PC_DELTA))
        *pc = record_address(replay->cursor.at);
    else if (thread->since.anchored)
        *pc = pc_after_anchor(thread->since.anchor_pc, thread->last.pc_known, thread->last.pc,
                              inst_delta(replay->cursor.at));
    else if (thread->last.pc_known)
        *pc = thread->last.pc + inst_delta(replay->cursor.at);
    else
        return false;
    return true;
}

/* A few instructions may be missing after the branch. False if `pc` does not tell where it went. */
static bool decide_across_gap(const struct replay *replay, uint64_t pc, bool *taken)
{
    enum { LONGEST_GAP = 16 /* bytes */ };
    const struct thread *thread = replay->thread;
    const struct insn *insn = trace_insn(replay->trace, thread->last.site);
    *taken = pc - insn->target <= LONGEST_GAP;
    return *taken != (pc - (thread->last.pc + thread->last.size) <= LONGEST_GAP);
}

/* Completes the step before, now that it is known what came of it. */
static void conclude(struct replay *replay, uint64_t pc)
{
    struct thread *thread = replay->thread;
    bool taken = thread->last.flow == FLOW_BRANCH &&
                 (thread->since.left || pc != thread->last.pc + thread->last.size);
    if (!thread->since.interrupted) {
        replay->step.outcome = taken;
        replay->step.outgoing = thread->since.outgoing;
    } else if (thread->since.undecided && replay->observer &&
               (!thread->news.after_gap || decide_across_gap(replay, pc, &taken))) {
        OBSERVE(replay, late_outcome, NO_CALL, taken);
    }
    struct call *outgoing = machine_edit_call(replay, thread->since.outgoing);
    if (outgoing && (outgoing->flags & CALL_OPEN))
        outgoing->flags |= CALL_LATE;
    thread->since.outgoing = NO_CALL;
    thread->since.fresh = 0;
    thread->since.anchored = thread->since.left = thread->since.interrupted =
        thread->since.undecided = false;
}

/* The site at `pc` if it is one that has followed the last instruction before, or else NO_SITE. */
static uint32_t guess_site(const struct replay *replay, uint64_t pc)
{
    const struct thread *thread = replay->thread;
    const struct hot_site *hot_sites = replay->trace->code.hot_sites.items;
    uint32_t id =
        thread->last.flow == FLOW_RETURN
            ? hot_sites[machine_call(replay, thread->stack.top)->site].next[0]
            : hot_sites[thread->last.site].next[pc != thread->last.pc + thread->last.size];
    return hot_sites[id].pc == pc && !(hot_sites[id].slow_flags & SLOW_CHANGED) ? id : NO_SITE;
}

static bool arrive(struct replay *replay)
{
    struct thread *thread = replay->thread;
    uint64_t pc = 0;
    uint32_t site = NO_SITE, guess = NO_SITE;
    if (locate(replay, &pc)) {
        guess = guess_site(replay, pc);
        site = guess ? guess : code_find(&replay->trace->code, pc, replay->number);
        if (!site && replay->observer &&
            !(site = replay->observer->unknown_address(replay->indexer, pc)))
            return false;
        outside_infer(replay, pc, false);
    }
    if (thread->since.outgoing)
        outside_end_syscall(replay);
    if (!guess)
        OBSERVE(replay, before_arrival, site);
    stack_arrive(replay, site);
    if (!guess)
        OBSERVE(replay, after_arrival, site);
    if (thread->last.exists)
        conclude(replay, pc);
    thread->since.anchored = false;
    thread->since.fresh = 0;
    if (thread->since.announced || replay->trace->code.hot_sites.items[site].flow == FLOW_SYSCALL)
        outside_begin_syscall(replay, site);
    replay->site = site;
    return !replay->failed;
}

void dispatch_records(struct replay *replay)
{
    if (replay->stepped)
        catch_up(replay);
    replay->refresh = true;
    while (!replay->failed && replay->cursor.at < replay->cursor.end &&
           (!replay->observer || replay->observer->accepts_record(replay->indexer))) {
        const uint8_t *record = replay->cursor.at;
        if (record[0] == RECORD_INST) {
            if ((replay->ready = arrive(replay)))
                return;
            break;
        }
        replay->cursor.at += record_size(&replay->trace->layout, record);
        take_record(replay, record);
    }
    replay->ready = false;
    dispatch_interrupt(replay);
}
