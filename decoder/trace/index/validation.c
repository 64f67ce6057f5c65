#include "decoder/trace/index/validation.h"

#include "decoder/trace/index/attribution.h"
#include "decoder/trace/index/descriptions.h"

enum { ZERO_RUN = 256, PROVING_RECORDS = 16 };

static bool stop(struct indexer *indexer, enum stop reason)
{
    indexer->stop = reason;
    return false;
}

static size_t zeros_at(const uint8_t *at, const uint8_t *end)
{
    size_t count = 0;
    while (count < ZERO_RUN && at + count < end && !at[count])
        count++;
    return count;
}

static bool may_repeat(const struct indexer *indexer)
{
    const struct thread *thread = indexer->replay.thread;
    const struct code *code = &indexer->trace->code;
    uint64_t pc = thread->since.anchored ? thread->since.anchor_pc : thread->last.pc;
    const struct insn *insn = code_insn(code, code_find(code, pc, indexer->replay.number));
    return (insn->traits & INSN_REPEATS) || ((insn->traits & INSN_DIRECT) && insn->target == pc);
}

/*
 * Zeros read as an INST. With a delta they may be one: the same instruction again, changing
 * nothing.
 */
static bool validate_zeros(struct indexer *indexer, size_t size)
{
    const struct replay *replay = &indexer->replay;
    const struct blocks *blocks = &indexer->trace->blocks;
    size_t zeros = zeros_at(replay->cursor.at, replay->cursor.end);
    bool to_the_end = replay->cursor.at + zeros == replay->cursor.end;
    if (zeros < size || (zeros < ZERO_RUN && !to_the_end))
        return true;
    if (zeros < ZERO_RUN && !indexer->is_last)
        return stop(indexer, STOP_NEEDS_BLOCK);
    bool preallocated =
        blocks->list.items[indexer->block].place == BLOCK_PLAIN &&
        HEADER_SIZE + indexer_stream_offset(indexer, replay->cursor.at) >= blocks->zeros_from;
    if (trace_has(indexer->trace, HAS_PC_DELTA) &&
        ((replay->thread->since.anchored && zeros == size) ||
         (may_repeat(indexer) && !preallocated)))
        return true;
    return stop(indexer, STOP_ZEROS);
}

bool validate_record(struct indexer *indexer)
{
    const struct replay *replay = &indexer->replay;
    const uint8_t *record = replay->cursor.at;
    size_t size, available = replay->cursor.end - record;
    enum record_state state =
        record_check(&indexer->trace->layout, record, available, &size, &indexer->fault);
    if (state == RECORD_BAD)
        return stop(indexer, STOP_BAD);
    /* Our own writer puts each record in its thread's turn, and ends a block between instructions.
     */
    if (state == RECORD_SOUND && trace_is_annotated(indexer->trace))
        return record[0] != RECORD_INST || replay->number < indexer->limit ||
               stop(indexer, STOP_FULL);
    /* One more byte says whether a THREAD follows. */
    if (state == RECORD_CUT || (size == available && !indexer->is_last))
        return stop(indexer, STOP_NEEDS_BLOCK);
    if (record[0] == RECORD_INST && replay->number >= indexer->limit)
        return stop(indexer, STOP_FULL);
    if (record[0] == RECORD_INST && !validate_zeros(indexer, size))
        return false;
    if (size == available || record[size] != RECORD_THREAD || record[0] == RECORD_THREAD)
        return true;
    if (available - size < ATTRIBUTION_LOOKAHEAD && !indexer->is_last)
        return stop(indexer, STOP_NEEDS_BLOCK);
    return !record_is_next_threads(indexer, record, record + size) ||
           stop(indexer, STOP_OTHER_THREAD);
}

static bool is_plausible_pc(const struct indexer *indexer, uint64_t pc)
{
    const struct trace *trace = indexer->trace;
    return (pc >= trace->header.trace_start && pc < trace->header.trace_end) ||
           code_find(&trace->code, pc, NEVER);
}

/*
 * A register diff or a read starts with the same byte as an anchor, and also has an address next.
 */
static bool looks_like_anchor(const struct indexer *indexer, const uint8_t *record)
{
    const struct trace *trace = indexer->trace;
    uint64_t pc = record_address(record), slot = anchor_register(record, trace->arch->pc);
    if (!pc || pc % trace->layout.code_unit || anchor_register(record, trace->arch->flags) >> 32)
        return false;
    return slot == pc ||
           (is_plausible_pc(indexer, pc) && anchor_register(record, trace->arch->sp) &&
            (!slot || (trace_has(trace, HAS_PC_DELTA) && is_plausible_pc(indexer, slot))));
}

/* RECORD_CUT if the bytes ran out after nothing but sound records, an INST among them or not. */
static enum record_state prove(const struct indexer *indexer, const uint8_t *anchor, bool *has_inst)
{
    const struct trace *trace = indexer->trace;
    const uint8_t *record = anchor + trace->layout.anchor_size, *end = indexer->replay.cursor.end;
    bool sure = anchor_register(anchor, trace->arch->pc) == record_address(anchor);
    for (unsigned left = PROVING_RECORDS; left; left--) {
        size_t size;
        const char *fault;
        enum record_state state =
            record == end ? RECORD_CUT
                          : record_check(&trace->layout, record, end - record, &size, &fault);
        if (state != RECORD_SOUND)
            return state;
        if (zeros_at(record, end) == ZERO_RUN)
            return *has_inst && sure ? RECORD_SOUND : RECORD_BAD;
        if (record[0] == RECORD_INST && !*has_inst &&
            (trace_has(trace, HAS_PC_DELTA) ? !sure && inst_delta(record)
                                            : record_address(record) != record_address(anchor)))
            return RECORD_BAD;
        *has_inst |= record[0] == RECORD_INST;
        record += size;
    }
    return *has_inst || sure ? RECORD_SOUND : RECORD_BAD;
}

bool find_sound_anchor(const struct indexer *indexer, const uint8_t **at)
{
    const uint8_t *end = indexer->replay.cursor.end;
    for (const uint8_t *record = *at; (record = memchr(record, RECORD_ANCHOR, end - record));
         record++) {
        bool whole = (size_t)(end - record) >= indexer->trace->layout.anchor_size, has_inst = false;
        enum record_state state = !whole ? RECORD_CUT
                                  : looks_like_anchor(indexer, record)
                                      ? prove(indexer, record, &has_inst)
                                      : RECORD_BAD;
        *at = record;
        if (state == RECORD_CUT && indexer_can_wait(indexer, record))
            return false;
        if (state == RECORD_SOUND || (state == RECORD_CUT && has_inst))
            return true;
    }
    *at = end;
    return false;
}

bool skip_to_anchor(struct indexer *indexer, bool *knows_thread)
{
    struct replay *replay = &indexer->replay;
    size_t size;
    const char *fault;
    for (const uint8_t *record;
         (record = replay->cursor.at) < replay->cursor.end && !replay->failed;
         replay->cursor.at += size) {
        if (record_check(&indexer->trace->layout, record, replay->cursor.end - record, &size,
                         &fault) != RECORD_SOUND)
            return find_sound_anchor(indexer, &replay->cursor.at);
        switch (record[0]) {
        case RECORD_ANCHOR: return true;
        case RECORD_THREAD:
            threads_select(indexer, record_address(record));
            *knows_thread = true;
            break;
        case RECORD_CODE:
        case ANNOTATION_INFO:
        case ANNOTATION_MODULE:
        case ANNOTATION_UNLOAD:
        case ANNOTATION_SYMBOLS:
        case ANNOTATION_CODE_TEXT: descriptions_take(indexer, record); break;
        default: break;
        }
    }
    return false;
}
