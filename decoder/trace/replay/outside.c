#include "decoder/trace/replay/outside.h"

#include "decoder/trace/replay/stack.h"

enum { SEARCH_DEPTH = 64, CARRY = 1 << 29 };

static uint64_t slot_bits(const uint8_t *slots, unsigned count)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < count; i++)
        bits |= BIT(slots[i]);
    return bits;
}

static void set_left(struct thread *thread)
{
    thread->since.left = true;
    thread->since.fresh = 0;
}

/* False if the last instruction cannot have made an outside call. Else it is `outgoing`. */
static bool depart(struct replay *replay)
{
    struct thread *thread = replay->thread;
    if (!thread->since.left && !thread->since.outgoing && thread->stack.top) {
        thread->since.outgoing = stack_call_outside(replay);
        thread->stack.used = slot_bits(replay->trace->abi->arguments, USUAL_ARGUMENTS);
        if (thread->since.interrupted && thread->since.outgoing)
            OBSERVE(replay, late_outcome, thread->since.outgoing, false);
    }
    if (!thread->since.left && thread->stack.top)
        set_left(thread);
    return machine_call(replay, thread->since.outgoing)->kind == CALL_OUTSIDE;
}

static void aim(struct replay *replay, uint64_t target)
{
    struct call *call = machine_edit_call(replay, replay->thread->since.outgoing);
    if (call && !(call->flags & CALL_HAS_TARGET)) {
        call->target = target;
        call->flags |= CALL_HAS_TARGET;
    }
}

static void leave_for(struct replay *replay, uint64_t target)
{
    struct thread *thread = replay->thread;
    if (!thread->since.left && !thread->since.outgoing && thread->stack.top &&
        thread->last.flow != FLOW_CALL &&
        stack_return_outside(replay, target, thread->last.flow == FLOW_RETURN))
        set_left(thread);
    else if (depart(replay))
        aim(replay, target);
}

/* Where the last instruction went, going by its code and the registers. */
static bool known_target(const struct replay *replay, uint64_t *target)
{
    const struct thread *thread = replay->thread;
    const struct insn *insn = trace_insn(replay->trace, thread->last.site);
    *target = insn->target;
    if (insn->traits & INSN_DIRECT)
        return true;
    if (!insn->size || insn->target_slot >= MAX_REGISTERS ||
        (insn->general_writes & BIT(insn->target_slot)))
        return false;
    *target = arch_code_address(replay->trace->arch, thread->now.general[insn->target_slot]);
    return registers_know(&thread->now, insn->target_slot);
}

/* Whether the thread's outermost call is returning, and `pc` is where that began. */
static bool starts_over(const struct replay *replay, uint64_t pc)
{
    const struct call *call = machine_call(replay, replay->thread->stack.top);
    if (call->kind == CALL_TAIL)
        call = machine_call(replay, call->parent);
    return call->kind == CALL_ROOT && replay->trace->functions.items[call->function].pc == pc;
}

/* The official recorder starts a further run on a thread with no event, and often no anchor. */
void outside_infer(struct replay *replay, uint64_t next_pc, bool anchored)
{
    struct thread *thread = replay->thread;
    if (thread->last.flow < FLOW_JUMP || thread->last.flow > FLOW_RETURN || thread->since.left ||
        !thread->last.pc_known || thread->since.signal || thread->news.after_gap ||
        thread->news.restored)
        return;
    /* A conditional jump or return that leads to the next instruction has done nothing. */
    if (next_pc == thread->last.pc + thread->last.size && thread->last.flow != FLOW_CALL &&
        (trace_insn(replay->trace, thread->last.site)->traits & INSN_CONDITIONAL)) {
        thread->last.flow = FLOW_NEXT;
        return;
    }
    const struct call *top = machine_call(replay, thread->stack.top);
    uint64_t target, back = thread->last.flow == FLOW_CALL ? thread->last.pc + thread->last.size
                                                           : top->return_address;
    bool is_back = back && same_code_address(back, next_pc);
    bool returns = thread->last.flow == FLOW_RETURN;
    if (returns ? is_back : !is_back && !anchored)
        return;
    bool known = known_target(replay, &target);
    if (returns && ((top->kind == CALL_BACK && !(top->flags & CALL_SHARES_RETURN) && anchored) ||
                    (!known && starts_over(replay, next_pc))))
        leave_for(replay, top->return_address);
    else if (!known && is_back && thread->last.flow == FLOW_CALL)
        depart(replay);
    else if (known && !same_code_address(target, next_pc) && next_pc != thread->last.pc)
        leave_for(replay, target);
}

/* Copies a record to where the call's line can find it. 0 if memory ran out. */
static uint32_t keep_record(struct replay *replay, const struct call *call, const uint8_t *record)
{
    if (call->flags & CALL_STORED)
        return replay->observer->store_record(replay->indexer, record);
    uint32_t place = (uint32_t)replay->calls.records.count + 1;
    return array_append(&replay->calls.records, record, record_size(&replay->trace->layout, record))
               ? place
               : machine_out_of_memory(replay);
}

static void take_api(struct replay *replay, const uint8_t *record)
{
    struct api_record api;
    api_record_read(&replay->trace->layout, record, &api);
    const struct abi *abi = replay->trace->abi;
    replay->thread->stack.used =
        slot_bits(abi->arguments, (unsigned)min_u64(api.argument_count, abi->argument_count));
    if (api.target || !api.name.size)
        aim(replay, api.target);
    struct call *call = machine_edit_call(replay, replay->thread->since.outgoing);
    if (!call || call->api)
        return;
    call->api = keep_record(replay, call, record);
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if (api.given_arguments >> i & 1)
            call->arguments[i] = api.arguments[i];
    call->known_arguments |= api.given_arguments;
    if (!api.name.size)
        OBSERVE(replay, call_named, call, api.id, api.argument_count);
}

static void take_objc(struct replay *replay, const uint8_t *record)
{
    struct call *call = machine_edit_call(replay, replay->thread->since.outgoing);
    if (!call || call->objc)
        return;
    call->objc = keep_record(replay, call, record);
    if (!call->api)
        OBSERVE(replay, call_named, call, STUB_OF_OBJC, 0);
}

static struct call *begin_syscall(struct replay *replay, uint32_t *id)
{
    struct call *call = machine_begin_call(replay, id);
    if (call)
        call->kind = CALL_SYSTEM;
    return call;
}

/* Darwin's system call 0 makes the one that its first argument names. */
static void resolve_indirect(const struct replay *replay, struct call *call)
{
    enum { LAST = SYSCALL_ARGUMENTS - 1 };
    const struct abi *abi = trace_syscall_abi(replay->trace, call->site, call->target);
    const struct registers *now = &replay->thread->now;
    call->flags &= ~CALL_INDIRECT;
    if (!(call->flags & CALL_HAS_TARGET) || !(call->known_arguments & 1) ||
        !syscall_is_indirect(abi, call->target))
        return;
    unsigned slot = syscall_slots(abi, true)[LAST];
    call->flags |= CALL_INDIRECT;
    call->target = call->arguments[0];
    memmove(call->arguments, call->arguments + 1, LAST * sizeof *call->arguments);
    call->arguments[LAST] = now->general[slot];
    call->known_arguments = call->known_arguments >> 1 | registers_know(now, slot) << LAST;
}

static void take_svc(struct replay *replay, const uint8_t *record)
{
    struct thread *thread = replay->thread;
    /* Some recorders write it after its instruction, but neither ours nor the official one does. */
    bool is_past = !trace_is_annotated(replay->trace) &&
                   machine_call(replay, thread->since.outgoing)->kind == CALL_SYSTEM &&
                   record_address(record) == thread->last.pc;
    if (!is_past && !thread->since.announced && !begin_syscall(replay, &thread->since.announced))
        return;
    struct call *call =
        machine_edit_call(replay, is_past ? thread->since.outgoing : thread->since.announced);
    if (!call)
        return;
    call->target = load_le64(record + SVC_NUMBER);
    call->flags |= CALL_HAS_TARGET;
    for (unsigned i = 0; i < SVC_ARGUMENT_COUNT; i++)
        call->arguments[i] = load_le64(record + SVC_ARGUMENTS + 8 * i);
    call->known_arguments = (1 << SVC_ARGUMENT_COUNT) - 1;
    if (is_past)
        resolve_indirect(replay, call);
}

static void set_result(struct call *call, uint64_t result, bool carry)
{
    if (!call || (call->flags & CALL_HAS_RESULT))
        return;
    call->result = result;
    call->flags |= CALL_HAS_RESULT | (carry ? CALL_CARRY : 0);
}

void outside_take_result(struct replay *replay, uint32_t id)
{
    const struct arch *arch = replay->trace->arch;
    const struct abi *abi = replay->trace->abi;
    const struct registers *now = &replay->thread->now;
    /* A log has only the low half of a result that the caller takes for an int. */
    bool is_int =
        (now->low_known & BIT(abi->result)) && machine_call(replay, id)->kind == CALL_OUTSIDE;
    if (registers_know(now, abi->result) || is_int)
        set_result(machine_edit_call(replay, id), now->general[abi->result],
                   registers_know(now, arch->flags) && (now->general[arch->flags] & CARRY));
}

/* The latest call of the record's kind from the record's site. One call may get two. */
static uint32_t find_answered(const struct replay *replay, const uint8_t *record)
{
    const struct thread *thread = replay->thread;
    if (record[1] == RECORD_SVC)
        return machine_call(replay, thread->since.outgoing)->kind == CALL_SYSTEM
                   ? thread->since.outgoing
                   : NO_CALL;
    uint32_t id = thread->stack.top;
    for (unsigned left = SEARCH_DEPTH; id && left; left--) {
        const struct call *call = machine_call(replay, id);
        if (call->kind == CALL_OUTSIDE &&
            machine_site(replay, call->site)->pc == load_le64(record + RETVAL_SITE))
            return id;
        id = call->parent;
    }
    return NO_CALL;
}

static void take_retval(struct replay *replay, const uint8_t *record)
{
    const struct arch *arch = replay->trace->arch;
    const struct abi *abi = replay->trace->abi;
    struct thread *thread = replay->thread;
    uint32_t id = find_answered(replay, record), flags = load_le32(record + RETVAL_FLAGS);
    set_result(machine_edit_call(replay, id), load_le64(record + RETVAL_RESULT), flags & CARRY);
    if (!id || (!thread->since.left && record[1] != RECORD_SVC))
        return;
    struct registers *now = machine_registers(replay);
    uint64_t given = BIT(abi->result);
    now->general[abi->result] = load_le64(record + RETVAL_RESULT);
    if (arch->has_nzcv) {
        now->general[abi->second_result] = load_le64(record + RETVAL_RESULT + 8);
        now->general[arch->flags] = nzcv_normal(replay->trace, flags);
        given |= BIT(abi->second_result) | BIT(arch->flags);
    }
    now->known |= given;
    thread->since.fresh |= given;
}

void outside_take_record(struct replay *replay, const uint8_t *record)
{
    if (record[0] == RECORD_EVENT && record[1] == EVENT_LEAVE)
        leave_for(replay, record_address(record));
    else if ((record[0] == RECORD_API || record[0] == ANNOTATION_CALL) && depart(replay))
        take_api(replay, record);
    else if (record[0] == RECORD_OBJC && depart(replay))
        take_objc(replay, record);
    else if (record[0] == RECORD_SVC)
        take_svc(replay, record);
    else if (record[0] == RECORD_RETVAL)
        take_retval(replay, record);
}

void outside_forget_registers(struct replay *replay, bool returned)
{
    const struct arch *arch = replay->trace->arch;
    const struct abi *abi = replay->trace->abi;
    struct thread *thread = replay->thread;
    if (thread->since.fresh == UINT64_MAX)
        return;
    struct registers *now = machine_registers(replay);
    now->known &= thread->since.fresh | (returned ? abi->preserved : 0);
    now->low_known &= thread->since.fresh | (returned ? abi->preserved : 0);
    now->vectors_known = 0;
    if (returned && !(thread->since.fresh & BIT(arch->sp)))
        now->general[arch->sp] = machine_call(replay, thread->since.outgoing)->base;
}

void outside_begin_syscall(struct replay *replay, uint32_t site)
{
    const struct trace *trace = replay->trace;
    const struct abi *abi = trace_syscall_abi(trace, site, 0);
    struct thread *thread = replay->thread;
    bool announced = thread->since.announced;
    thread->since.outgoing = thread->since.announced;
    thread->since.announced = NO_CALL;
    if (!announced && !begin_syscall(replay, &thread->since.outgoing))
        return;
    struct call *call = machine_edit_call(replay, thread->since.outgoing);
    if (call && !announced) {
        stack_take_arguments(thread, syscall_slots(abi, false), SYSCALL_ARGUMENTS, call);
        if (registers_know_part(&thread->now, abi->syscalls.number, PART_32)) {
            call->target = thread->now.general[abi->syscalls.number];
            call->flags |= CALL_HAS_TARGET;
        }
    }
    if (call) {
        call->first = call->last = replay->number;
        call->site = site;
        call->depth = machine_call(replay, thread->stack.top)->depth + 1;
        resolve_indirect(replay, call);
    }
    const struct call *made = machine_call(replay, thread->since.outgoing);
    bool is_indirect = made->flags & CALL_INDIRECT;
    unsigned count = trace_syscall(trace, made).argument_count + is_indirect;
    thread->stack.used |= slot_bits(syscall_slots(abi, false), count) & ~thread->stack.written;
}

/*
 * A recorder that diffs only an instruction's operands, and so never sp, misses what the kernel
 * writes. Until one system call has a diff, the lack of one does not mean that nothing changed.
 */
void outside_after_syscall(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    bool is_there = replay->step.listed & BIT(trace->abi->result);
    if (is_there)
        outside_take_result(replay, replay->thread->since.outgoing);
    if (!(trace->facts.quirks.silent & BIT(trace->arch->sp)) ||
        trace->facts.results_since <= replay->number)
        return;
    OBSERVE(replay, syscall_result, is_there);
    if (!is_there)
        replay->thread->now.known &=
            ~(BIT(trace->abi->result) |
              (trace->abi->system == SYSTEM_DARWIN ? BIT(trace->abi->second_result) : 0));
}

void outside_end_syscall(struct replay *replay)
{
    struct thread *thread = replay->thread;
    struct call *call = machine_edit_call(replay, thread->since.outgoing);
    if (!call || call->kind != CALL_SYSTEM)
        return;
    if (!thread->since.left && !thread->since.signal)
        outside_take_result(replay, thread->since.outgoing);
    call->flags &= ~CALL_OPEN;
}
