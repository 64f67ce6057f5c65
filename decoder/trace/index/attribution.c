#include "decoder/trace/index/attribution.h"

#include "decoder/trace/replay/stack.h"

/* How much each contradiction counts against a reading. */
enum {
    ODD_EFFECT = 1,
    ODD_PATH = 2,
    ODD_STACK = 100,
    NEAR_STACK = 1 << 16,
    FOLLOWING_RECORDS = 12
};

/* A thread's way through some records, as far as their addresses go. */
struct walker {
    const struct indexer *indexer;
    const struct registers *registers; /* until the first instruction */
    uint32_t site;
    uint64_t pc, anchor_pc;
    bool pc_known, anchored, left;
    unsigned oddness;
};

static struct walker walker_of(const struct indexer *indexer, const struct thread *thread)
{
    if (!thread)
        return (struct walker){ .indexer = indexer };
    return (struct walker){ .indexer = indexer,
                            .registers = thread->since.anchored ? NULL : &thread->now,
                            .site = thread->last.site,
                            .pc = thread->last.pc,
                            .anchor_pc = thread->since.anchor_pc,
                            .pc_known = thread->last.pc_known,
                            .anchored = thread->since.anchored,
                            .left = thread->since.left };
}

static bool can_go_to(const struct walker *walker, uint64_t pc)
{
    const struct code *code = &walker->indexer->trace->code;
    const struct insn *insn = code_insn(code, walker->site);
    unsigned flow = code->sites.items[walker->site].flow;
    bool next = pc == walker->pc + insn->size;
    if (walker->left || flow == FLOW_UNKNOWN)
        return true;
    if (flow == FLOW_NEXT || flow == FLOW_SYSCALL)
        return next || (pc == walker->pc && (insn->traits & INSN_REPEATS));
    if (insn->traits & INSN_DIRECT)
        return pc == insn->target || (next && flow == FLOW_BRANCH);
    unsigned slot = insn->target_slot;
    return !walker->registers || slot >= MAX_REGISTERS ||
           !registers_know(walker->registers, slot) || (insn->general_writes & BIT(slot)) ||
           same_code_address(walker->registers->general[slot], pc);
}

static unsigned odd_effects(const struct trace *trace, uint32_t site, const uint8_t *record)
{
    const struct insn *insn = trace_insn(trace, site);
    if (trace->code.sites.items[site].flow == FLOW_UNKNOWN)
        return 0;
    bool accesses = insn->traits & (INSN_LOADS | INSN_STORES);
    unsigned odd = trace_has(trace, HAS_MEMORY) && accesses != !!record[INST_ACCESS_COUNT];
    const uint8_t *diff = record + trace->layout.inst_size;
    for (unsigned i = 0; trace_has(trace, HAS_DIFFS) && i < record[INST_DIFF_COUNT]; i++)
        odd += diff[i * DIFF_SIZE] != trace->arch->pc &&
               !(insn->general_writes & BIT(diff[i * DIFF_SIZE]));
    return odd * ODD_EFFECT;
}

static void walk_inst(struct walker *walker, const uint8_t *record)
{
    const struct trace *trace = walker->indexer->trace;
    uint64_t pc = record_address(record);
    if (trace_has(trace, HAS_PC_DELTA)) {
        if (!walker->anchored && !walker->pc_known)
            return;
        pc = walker->anchored ? pc_after_anchor(walker->anchor_pc, walker->pc_known, walker->pc,
                                                inst_delta(record))
                              : walker->pc + inst_delta(record);
    }
    uint32_t site = code_find(&trace->code, pc, walker->indexer->replay.number);
    walker->oddness += odd_effects(trace, site, record) + (can_go_to(walker, pc) ? 0 : ODD_PATH) +
                       (walker->anchored && pc != walker->anchor_pc ? ODD_PATH : 0);
    *walker = (struct walker){ .indexer = walker->indexer,
                               .site = site,
                               .pc = pc,
                               .pc_known = true,
                               .oddness = walker->oddness };
}

static unsigned odd_anchor(const struct walker *walker, const uint8_t *record)
{
    const struct arch *arch = walker->indexer->trace->arch;
    const struct registers *registers = walker->registers;
    if (!registers)
        return 0;
    unsigned odd = 0;
    uint64_t compared = registers->known & (walker->left ? walker->indexer->trace->abi->preserved
                                                         : arch_data_registers(arch));
    for (; compared; compared &= compared - 1)
        odd += registers->general[__builtin_ctzll(compared)] !=
               anchor_register(record, __builtin_ctzll(compared));
    uint64_t distance = anchor_register(record, arch->sp) - registers->general[arch->sp];
    return odd + (registers_know(registers, arch->sp) && distance + NEAR_STACK > 2 * NEAR_STACK
                      ? ODD_STACK
                      : 0);
}

/* `in_question` is the record whose owner is sought; those after the THREAD only test the path. */
static void walk(struct walker *walker, const uint8_t *record, bool in_question)
{
    bool leaves = record[0] == RECORD_API || record[0] == RECORD_OBJC;
    bool returns = record[0] == RECORD_RETVAL
                       ? record[1] != RECORD_SVC
                       : record[0] == RECORD_EVENT && record[1] == EVENT_RETURN;
    uint64_t site = record_address(record);
    if (record[0] == RECORD_EVENT && record[1] == EVENT_LEAVE) {
        leaves = true;
        site = load_le64(record + EVENT_SITE);
    }
    bool odd = false;
    if (record[0] == RECORD_INST) {
        walk_inst(walker, record);
    } else if (record[0] == RECORD_ANCHOR) {
        walker->oddness += in_question ? odd_anchor(walker, record) : 0;
        odd = !can_go_to(walker, site);
        walker->anchor_pc = site;
        walker->anchored = true;
        walker->registers = NULL;
    } else if (record[0] == RECORD_SVC) {
        odd = !can_go_to(walker, site);
    } else if (record[0] == RECORD_RETVAL && !returns) {
        odd = !walker->pc_known || load_le64(record + RETVAL_SITE) != walker->pc;
    } else if (leaves || returns) {
        odd = leaves ? !walker->pc_known || site != walker->pc : !walker->left;
        walker->left = true;
    }
    walker->oddness += odd ? ODD_PATH : 0;
}

static unsigned walk_on(struct walker *walker, const uint8_t *record)
{
    const struct indexer *indexer = walker->indexer;
    const uint8_t *end =
        record + min_u64(ATTRIBUTION_LOOKAHEAD - RECORD_BODY, indexer->replay.cursor.end - record);
    size_t size;
    const char *fault;
    for (unsigned left = FOLLOWING_RECORDS; left && record < end && record[0] != RECORD_THREAD;
         left--) {
        /* The last record of that turn may itself belong to the turn after. */
        if (record_check(&indexer->trace->layout, record, end - record, &size, &fault) !=
                RECORD_SOUND ||
            (record + size < end && record[size] == RECORD_THREAD && left < FOLLOWING_RECORDS))
            break;
        walk(walker, record, false);
        record += size;
    }
    return walker->oddness;
}

bool record_is_next_threads(struct indexer *indexer, const uint8_t *record,
                            const uint8_t *thread_record)
{
    const struct thread *current = indexer->replay.thread;
    const struct traced_thread *traced = &indexer->trace->threads.items[current->index];
    if (indexer->replay.cursor.end - thread_record < RECORD_BODY)
        return false;
    uint64_t id = indexer->other_thread = record_address(thread_record);
    if (traced->has_id ? traced->id == id : !current->last.exists)
        return false;
    const struct thread *next = threads_find(indexer, id);
    struct walker keeps = walker_of(indexer, current), without = walker_of(indexer, next),
                  with = without;
    walk(&keeps, record, true);
    walk(&with, record, true);
    /* A thread with no past fits anything, so it takes a clear misfit to hand it the record. */
    return keeps.oddness + walk_on(&without, thread_record + RECORD_BODY) >
           walk_on(&with, thread_record + RECORD_BODY) + (next ? 0 : ODD_EFFECT);
}
