#include "decoder/record/valgrind/instrument.h"

#include "decoder/record/valgrind/accesses.h"
#include "decoder/record/valgrind/channel.h"
#include "decoder/record/valgrind/modules.h"
#include "decoder/record/valgrind/scope.h"
#include "decoder/record/valgrind/system_calls.h"

/* The statements of one instruction, from its mark on. */
struct instruction {
    IRStmt **first, **end;
    IRJumpKind ending; /* Ijk_Boring unless it ends the superblock */
    struct site *site;
    bool is_listed;
    struct accesses accesses;
};

void instrument_configure(void)
{
    /* The optimiser would drop a load whose value is not needed, and the fault that it may cause.
     */
    VG_(clo_vex_control).iropt_level = 0;
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
    VG_(clo_px_file_backed) = VexRegUpdAllregsAtEachInsn;
    VG_(clo_vex_control).guest_chase = False;
}

/* The first argument is always cpu_guest_argument(). */
static void call_helper(IRSB *out, void *helper, IRExpr **arguments, IRExpr *guard)
{
    IRDirty *call = unsafeIRDirty_0_N(0, "record", VG_(fnptr_to_fnentry)(helper), arguments);
    call->nFxState = 1;
    VG_(memset)(call->fxState, 0, sizeof call->fxState);
    call->fxState[0].fx = Ifx_Modify;
    call->fxState[0].size = sizeof(guest_state);
    if (guard)
        call->guard = guard;
    addStmtToIRSB(out, IRStmt_Dirty(call));
}

static IRExpr *site_atom(const struct instruction *instruction)
{
    return mkIRExpr_HWord((HWord)instruction->site);
}

static void list_staged(IRSB *out, const struct instruction *instruction, void *helper,
                        IRExpr *guard)
{
    accesses_stage(&instruction->accesses);
    IRExpr *count = mkIRExpr_HWord(instruction->accesses.count);
    call_helper(out, helper, mkIRExprVec_3(cpu_guest_argument(), site_atom(instruction), count),
                guard);
}

static void list_finished(IRSB *out, struct instruction *instruction)
{
    struct site *site = instruction->site;
    const struct access *access = instruction->accesses.count ? instruction->accesses.items : NULL;
    uint64_t slots = site->slot_writes & ~(1ULL << SLOT_FLAGS);
    unsigned count = 0;
    for (; slots && count < FAST_SLOTS; slots &= slots - 1, count++) {
        site->slots[count] = (uint8_t)__builtin_ctzll(slots);
        site->offsets[count] = (uint16_t)cpu_slot_offset(site->slots[count]);
    }
    instruction->is_listed = true;
    if (slots || site->vector_writes || !accesses_are_simple(&instruction->accesses)) {
        list_staged(out, instruction, step_list, NULL);
        return;
    }
    IRExpr **arguments = mkIRExprVec_2(cpu_guest_argument(), site_atom(instruction));
    if (access) {
        site->access_head = (uint32_t)access_head_word(access->direction, 0, access->size);
        arguments =
            mkIRExprVec_4(arguments[0], arguments[1], access->address, access_word(out, access));
    }
    call_helper(out, step_helper_for(count, site->slot_writes >> SLOT_FLAGS & 1, access), arguments,
                NULL);
}

/* After these the instruction has not run. If the signal is a fault, signals.c lists it. */
static bool is_fault(IRJumpKind kind)
{
    return kind == Ijk_NoDecode || kind == Ijk_SigILL || kind == Ijk_SigSEGV ||
           kind == Ijk_SigBUS || kind == Ijk_SigFPE || kind == Ijk_SigFPE_IntDiv;
}

static bool has_effect(const IRStmt *statement, Int pc_offset)
{
    switch (statement->tag) {
    case Ist_NoOp:
    case Ist_AbiHint:
    case Ist_Exit: return false;
    case Ist_Put: return statement->Ist.Put.offset != pc_offset;
    case Ist_WrTmp: return statement->Ist.WrTmp.data->tag == Iex_Load;
    default: return true;
    }
}

/* Control may leave in the middle of an instruction, which must be listed before it does. */
static void list_before_exit(IRSB *out, struct instruction *instruction, IRStmt **exit)
{
    bool is_retry =
        instruction->accesses.has_swap && (*exit)->Ist.Exit.dst->Ico.U64 == instruction->site->pc;
    if (instruction->is_listed || is_retry || is_fault((*exit)->Ist.Exit.jk))
        return;
    bool has_more = false;
    for (IRStmt **later = exit + 1; later < instruction->end; later++)
        has_more |= has_effect(*later, out->offsIP);
    if (!has_more)
        list_finished(out, instruction);
    else if (instruction->accesses.oddity == ODDITY_EXTRA_ROUND)
        list_staged(out, instruction, step_list_unless_repeated, (*exit)->Ist.Exit.guard);
    else
        list_staged(out, instruction, step_list, (*exit)->Ist.Exit.guard);
}

static void note_register_writes(struct site *site, const IRSB *out, const IRStmt *statement)
{
    if (statement->tag == Ist_Put) {
        IRType type = typeOfIRExpr(out->tyenv, statement->Ist.Put.data);
        site_note_write(site, (unsigned)statement->Ist.Put.offset, (unsigned)sizeofIRType(type));
    } else if (statement->tag == Ist_Dirty) {
        const IRDirty *call = statement->Ist.Dirty.details;
        for (Int i = 0; i < call->nFxState; i++)
            if (call->fxState[i].fx != Ifx_Read)
                site_note_write(site, call->fxState[i].offset,
                                call->fxState[i].size +
                                    call->fxState[i].nRepeats * call->fxState[i].repeatLen);
    }
}

static void instrument_instruction(IRSB *out, struct instruction *instruction)
{
    struct site *site = instruction->site;
    instruction->is_listed = false;
    accesses_start(&instruction->accesses, out, cpu_oddity(site->code, site->size));
    for (IRStmt **statement = instruction->first; statement < instruction->end; statement++) {
        if ((*statement)->tag == Ist_Exit)
            list_before_exit(out, instruction, statement);
        addStmtToIRSB(out, *statement);
        note_register_writes(site, out, *statement);
        accesses_note(&instruction->accesses, *statement);
    }
    if (instruction->ending == Ijk_Sys_syscall) {
        call_helper(out, system_call_reached,
                    mkIRExprVec_2(cpu_guest_argument(), site_atom(instruction)), NULL);
    } else if (!instruction->is_listed && !is_fault(instruction->ending)) {
        list_finished(out, instruction);
    }
}

static IRStmt **copy_to_next_mark(IRSB *out, IRStmt **from, IRStmt **end)
{
    for (; from < end && (*from)->tag != Ist_IMark; from++)
        if (out)
            addStmtToIRSB(out, *from);
    return from;
}

/*
 * Ends the superblock before an instruction that must start one: where --function begins, where
 * the module ends, or after a store that may have changed the code that follows.
 */
static void cut_short(IRSB *in, const struct module *module, Addr start)
{
    bool is_writable = VG_(am_find_nsegment)(start)->hasW, may_have_changed = false;
    for (Int i = 0; i < in->stmts_used; i++) {
        const IRStmt *statement = in->stmts[i];
        may_have_changed |= is_writable && statement->tag == Ist_Store;
        Addr pc = statement->tag == Ist_IMark ? statement->Ist.IMark.addr : start;
        if (pc != start &&
            (may_have_changed || !module_holds(module, pc) || module_has_entry(module, pc))) {
            in->stmts_used = i;
            in->next = mkIRExpr_HWord(pc);
            in->jumpkind = Ijk_Boring;
        }
    }
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word)
{
    static struct instruction instruction;
    (void)closure, (void)layout, (void)host, (void)guest_word, (void)host_word;
    Addr start = extents->base[0];
    struct module *module = module_at(start);
    if (!module)
        return in;
    cut_short(in, module, start);
    IRSB *out = deepCopyIRSBExceptStmts(in);
    IRStmt **end = in->stmts + in->stmts_used, **mark = copy_to_next_mark(out, in->stmts, end);
    if (scope_is_partial()) {
        IRExpr *traits = mkIRExpr_HWord(scope_traits(module, start, in->jumpkind));
        call_helper(out, scope_enter_superblock,
                    mkIRExprVec_3(cpu_guest_argument(), mkIRExpr_HWord(start), traits), NULL);
    }
    while (mark < end) {
        Addr pc = (*mark)->Ist.IMark.addr;
        unsigned size = (*mark)->Ist.IMark.len;
        /* What is longer is a request to Valgrind, made of several instructions that do nothing. */
        if (!module->facts.is_selected || size > MAX_CODE_SIZE) {
            addStmtToIRSB(out, *mark);
            mark = copy_to_next_mark(out, mark + 1, end);
            continue;
        }
        instruction.first = mark;
        instruction.end = mark = copy_to_next_mark(NULL, mark + 1, end);
        instruction.ending = mark == end ? in->jumpkind : Ijk_Boring;
        instruction.site = site_for(pc, size ? size : cpu_undecoded_size(pc));
        instrument_instruction(out, &instruction);
    }
    return out;
}
