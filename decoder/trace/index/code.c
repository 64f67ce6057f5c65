/* Code bytes, from the trace's records or the user's image, and the memory image. */
#include "decoder/trace/index/learn.h"

enum { LATE_CODE_RECORDS = 128 };

/* False for an address outside the module. */
static bool static_address(const struct trace *trace, uint64_t pc, uint64_t *address)
{
    *address = header_static_address(&trace->header, pc);
    return pc >= trace->header.module_base;
}

static uint32_t add_site(struct indexer *indexer, uint64_t pc)
{
    struct trace *trace = indexer->trace;
    uint32_t id = code_add(&trace->code, pc, indexer->replay.number, &indexer->replay.error);
    uint64_t address;
    indexer->replay.failed |= !id;
    if (id && static_address(trace, pc, &address)) {
        struct site *site = &trace->code.sites.items[id];
        const struct symbol *symbol = symbols_around(trace->symbols, address);
        site->in_symbol = symbol && symbol->size;
        site->has_symbol = symbol && symbol->address == address;
        if (site->has_symbol)
            code_mark_start(&trace->code, id, 0);
    }
    return id;
}

static void define(struct indexer *indexer, uint32_t id, const uint8_t *bytes, size_t size)
{
    struct trace *trace = indexer->trace;
    uint64_t pc = trace->code.sites.items[id].pc, shown = trace_shown(trace, pc);
    struct insn insn;
    char text[INSN_TEXT_MAX];
    insn_decode(indexer->disassembler, bytes, size, shown, &insn, text);
    uint64_t target = insn.target + (pc - shown);
    /* Only the module is slid, so a branch into or out of it is shown as if from elsewhere. */
    if ((insn.traits & INSN_DIRECT) && trace_shown(trace, target) != insn.target)
        insn_decode(indexer->disassembler, bytes, size, trace_shown(trace, target) - (target - pc),
                    &insn, text);
    insn.target = target;
    if (!code_define(&trace->code, id, trace->arch, &insn, text, &indexer->replay.error))
        indexer->replay.failed = true;
}

static void take_bytes(struct indexer *indexer, uint64_t pc, const uint8_t *bytes, size_t size)
{
    struct code *code = &indexer->trace->code;
    uint32_t id = code_find(code, pc, indexer->replay.number);
    const struct site *site = &code->sites.items[id];
    const struct insn *insn = &code->insns.items[id];
    bool same = insn->size && insn->size <= size && memcmp(insn->bytes, bytes, insn->size) == 0;
    /* Bytes that only come late hold from the start, as long as nothing was built on their lack. */
    bool in_place = id && (site->recorded ? site->older && site->since == indexer->replay.number
                                          : indexer->in_prepass || site->first_run == NEVER);
    if (!same && !in_place && !(id = add_site(indexer, pc)))
        return;
    if (!same)
        define(indexer, id, bytes, size);
    code->sites.items[id].recorded = true;
}

static void take_code(struct indexer *indexer, const uint8_t *record)
{
    unsigned size = record[1], unit = indexer->trace->layout.code_unit;
    unsigned each = unit == 1 ? size : unit;
    for (unsigned at = 0; at < size && !indexer->replay.failed; at += each)
        take_bytes(indexer, record_address(record) + at, record + RECORD_BODY + at, each);
}

void learn_record(struct indexer *indexer, const uint8_t *record)
{
    if (record[0] == RECORD_CODE) {
        if (indexer->replay.number >= indexer->code_read)
            take_code(indexer, record);
        return;
    }
    struct image_part part = { record_address(record),
                               indexer_stream_offset(indexer, record) + IMAGE_BYTES,
                               load_le32(record + IMAGE_LENGTH) };
    if (part.size && !array_append(&indexer->trace->image, &part, 1))
        machine_out_of_memory(&indexer->replay);
}

/*
 * The official recorder writes the code of an exclusive load/store window when the window closes.
 */
static enum record_state find_late_code(const struct indexer *indexer, uint64_t pc,
                                        const uint8_t **found)
{
    const struct replay *replay = &indexer->replay;
    const uint8_t *record = replay->at;
    for (unsigned left = LATE_CODE_RECORDS; left; left--) {
        size_t size;
        const char *fault;
        enum record_state state = record == replay->end
                                      ? RECORD_CUT
                                      : record_check(&indexer->trace->layout, record,
                                                     replay->end - record, &size, &fault);
        if (state != RECORD_SOUND)
            return state;
        if (record[0] == RECORD_CODE && record_address(record) == pc) {
            *found = record;
            break;
        }
        record += size;
    }
    return RECORD_SOUND;
}

uint32_t learn_site(struct indexer *indexer, uint64_t pc)
{
    struct trace *trace = indexer->trace;
    const uint8_t *record = NULL;
    if (trace_has(trace, HAS_CODE) && find_late_code(indexer, pc, &record) == RECORD_CUT &&
        indexer_can_wait(indexer, indexer->replay.at))
        return NO_SITE;
    uint32_t id = add_site(indexer, pc);
    if (!id)
        return NO_SITE;
    uint8_t bytes[INSN_MAX_BYTES];
    uint64_t address;
    size_t size;
    if (record)
        take_bytes(indexer, pc, record + RECORD_BODY,
                   trace->layout.code_unit == 1 ? record[1] : trace->layout.code_unit);
    else if (static_address(trace, pc, &address) &&
             (size = symbols_code(trace->symbols, address, bytes, sizeof bytes)))
        define(indexer, id, bytes, size);
    return id;
}

void learn_return(struct indexer *indexer, uint32_t site)
{
    struct code *code = &indexer->trace->code;
    uint32_t call_site = machine_call(&indexer->replay, indexer->replay.thread->top)->site;
    const struct hot_site *call = &code->hot_sites.items[call_site];
    if (call->flow == FLOW_CALL && code->hot_sites.items[site].pc == call->pc + call->size)
        code_link(code, call_site, site);
}
