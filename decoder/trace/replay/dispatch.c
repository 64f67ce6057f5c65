/* The records between two instructions, and the arrival at the second. */
#include "decoder/arch/condition.h"
#include "decoder/trace/index/learn.h"
#include "decoder/trace/index/validation.h"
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
            access.size == replay->trace->abi->call_push && thread->sp_known &&
            access.address == thread->sp && access.value[0] - thread->last_pc <= INSN_MAX_BYTES)
            return (unsigned)(access.value[0] - thread->last_pc);
    }
    return 0;
}

/* For an instruction whose bytes are not known: from its hint, or from what it did. */
static void guess_flow(struct replay *replay)
{
    const struct arch *arch = replay->trace->arch;
    struct thread *thread = replay->thread;
    unsigned hint = trace_has(replay->trace, HAS_HINTS) ? replay->record[INST_FLAGS] >> 4 : 0;
    bool links;
    if (arch->link == NO_SLOT) {
        unsigned distance = pushed_return_distance(replay);
        thread->size = distance ? (uint8_t)distance : thread->size;
        links = distance;
    } else {
        links = registers_know(&thread->now, arch->link) &&
                arch_code_address(arch, thread->now.general[arch->link]) ==
                    thread->last_pc + thread->size;
    }
    if (hint == HINT_RETURN || hint == HINT_JUMP)
        thread->flow = hint == HINT_RETURN ? FLOW_RETURN : FLOW_JUMP;
    else if (hint == HINT_CALL || links)
        thread->flow = FLOW_CALL;
}

/* Tells the thread of the instructions that it has run since the last gap. */
static void catch_up(struct replay *replay)
{
    struct thread *thread = replay->thread;
    const struct hot_site *site = &replay->hot_sites[replay->step.site];
    thread->has_run = true;
    thread->count += replay->number - replay->counted;
    thread->last_number = replay->step.number;
    thread->last_site = replay->step.site;
    thread->last_pc = site->pc;
    thread->pc_known = replay->step.site != NO_SITE;
    thread->flow = site->flow;
    thread->size = site->size;
    if (site->flow == FLOW_UNKNOWN && thread->pc_known)
        guess_flow(replay);
    replay->counted = replay->number;
    replay->step.outcome = BRANCH_NOT_TAKEN;
    replay->stepped = false;
    if (thread->outgoing)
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
    if (thread->interrupted || !thread->has_run)
        return;
    thread->interrupted = true;
    if (thread->flow == FLOW_BRANCH) {
        bool taken = false;
        thread->undecided = !condition_decide(replay->trace->arch,
                                              &replay->trace->code.insns.items[thread->last_site],
                                              thread->now.general, thread->now.known, &taken);
        replay->step.outcome = thread->undecided ? BRANCH_UNKNOWN : taken;
    }
    if (!replay->indexer)
        read_deferred(replay);
    else if (thread->outgoing)
        learn_deferred_outcome(replay->indexer, thread->outgoing, false);
}

static void take_anchor(struct replay *replay, const uint8_t *record)
{
    const struct trace *trace = replay->trace;
    struct thread *thread = replay->thread;
    thread->anchored = true;
    thread->anchor_pc = record_address(record);
    thread->has_early_anchor = anchor_is_forced(&trace->header, record);
    if (thread->has_early_anchor) {
        machine_load_anchor(trace, record, &thread->early_anchor);
        return;
    }
    outside_infer(replay, thread->anchor_pc, true);
    if (replay->indexer && trace_has(trace, HAS_VECTORS) && !trace_is_annotated(trace))
        learn_vectors(replay->indexer, record);
    machine_load_anchor(trace, record, machine_registers(replay));
    thread->fresh = UINT64_MAX;
    thread->sp = thread->now.general[trace->arch->sp];
    thread->sp_known = true;
}

static void take_thread(struct replay *replay, uint64_t id)
{
    const struct traced_thread *current = &replay->trace->threads.items[replay->thread->index];
    if ((current->has_id && current->id == id) ||
        (replay->indexer && learn_thread_id(replay->indexer, id)))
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
    case RECORD_IMAGE:
        if (replay->indexer)
            learn_record(replay->indexer, record);
        break;
    default: (record[0] >= ANNOTATION_INFO ? annotation_take : outside_take_record)(replay, record);
    }
}

/* False if the address cannot be known: a delta with nothing to count from. */
static bool locate(const struct replay *replay, uint64_t *pc)
{
    const struct thread *thread = replay->thread;
    if (!trace_has(replay->trace, HAS_PC_DELTA))
        *pc = record_address(replay->at);
    else if (thread->anchored)
        *pc = pc_after_anchor(thread->anchor_pc, thread->pc_known, thread->last_pc,
                              inst_delta(replay->at));
    else if (thread->pc_known)
        *pc = thread->last_pc + inst_delta(replay->at);
    else
        return false;
    return true;
}

/* A few instructions may be missing after the branch. False if `pc` does not tell where it went. */
static bool decide_across_gap(const struct replay *replay, uint64_t pc, bool *taken)
{
    enum { LONGEST_GAP = 16 /* bytes */ };
    const struct thread *thread = replay->thread;
    const struct insn *insn = trace_insn(replay->trace, thread->last_site);
    *taken = pc - insn->target <= LONGEST_GAP;
    return *taken != (pc - (thread->last_pc + thread->size) <= LONGEST_GAP);
}

/* Completes the step before, now that it is known what came of it. */
static void conclude(struct replay *replay, uint64_t pc)
{
    struct thread *thread = replay->thread;
    bool taken =
        thread->flow == FLOW_BRANCH && (thread->left || pc != thread->last_pc + thread->size);
    if (!thread->interrupted) {
        replay->step.outcome = taken;
        replay->step.outgoing = thread->outgoing;
    } else if (thread->undecided && replay->indexer &&
               (!thread->after_gap || decide_across_gap(replay, pc, &taken))) {
        learn_deferred_outcome(replay->indexer, NO_CALL, taken);
    }
    struct call *outgoing = machine_edit_call(replay, thread->outgoing);
    if (outgoing && (outgoing->flags & CALL_OPEN))
        outgoing->flags |= CALL_LATE;
    thread->outgoing = NO_CALL;
    thread->fresh = 0;
    thread->anchored = thread->left = thread->interrupted = thread->undecided = false;
}

/* The site at `pc` if it is one that has followed the last instruction before, or else NO_SITE. */
static uint32_t guess_site(const struct replay *replay, uint64_t pc)
{
    const struct thread *thread = replay->thread;
    const struct hot_site *hot_sites = replay->trace->code.hot_sites.items;
    uint32_t id = thread->flow == FLOW_RETURN
                      ? hot_sites[machine_call(replay, thread->top)->site].next[0]
                      : hot_sites[thread->last_site].next[pc != thread->last_pc + thread->size];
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
        if (!site && replay->indexer && !(site = learn_site(replay->indexer, pc)))
            return false;
        outside_infer(replay, pc, false);
        if (replay->indexer && !guess && thread->flow == FLOW_RETURN)
            learn_return(replay->indexer, site);
    }
    if (thread->outgoing)
        outside_end_syscall(replay);
    bool first_run = replay->indexer && !guess && machine_site(replay, site)->first_run == NEVER;
    if (first_run)
        learn_before_first_run(replay->indexer, site);
    stack_arrive(replay, site);
    if (first_run)
        learn_first_run(replay->indexer, site);
    if (thread->has_run)
        conclude(replay, pc);
    thread->anchored = false;
    thread->fresh = 0;
    if (thread->announced || replay->trace->code.hot_sites.items[site].flow == FLOW_SYSCALL)
        outside_begin_syscall(replay, site);
    replay->site = site;
    return !replay->failed;
}

void dispatch_records(struct replay *replay)
{
    if (replay->stepped)
        catch_up(replay);
    replay->refresh = true;
    while (!replay->failed && replay->at < replay->end &&
           (!replay->indexer || validate_plain_inst(replay->indexer) ||
            validate_record(replay->indexer))) {
        const uint8_t *record = replay->at;
        if (record[0] == RECORD_INST) {
            if ((replay->ready = arrive(replay)))
                return;
            break;
        }
        replay->at += record_size(&replay->trace->layout, record);
        take_record(replay, record);
    }
    replay->ready = false;
    dispatch_interrupt(replay);
}
