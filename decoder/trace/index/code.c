/* Code bytes, from the trace's records or the user's image, and the memory image. */
#include "decoder/trace/index/learn.h"

enum { LATE_CODE_RECORDS = 128 };

/* False for an address outside the module. */
static bool static_address(const struct trace *trace, uint64_t pc, uint64_t *address)
{
    *address = header_static_address(&trace->header, pc);
    return pc >= trace->header.module_base;
}

static uint32_t add_spot(struct survey *survey, uint64_t pc)
{
    struct trace *trace = survey->trace;
    uint32_t id = code_add(&trace->code, pc, survey->replay.number, &survey->replay.error);
    uint64_t address;
    survey->replay.failed |= !id;
    if (id && static_address(trace, pc, &address)) {
        struct spot *spot = &trace->code.spots.items[id];
        const struct symbol *symbol = symbols_around(trace->symbols, address);
        spot->in_symbol = symbol && symbol->size;
        spot->has_symbol = symbol && symbol->address == address;
        if (spot->has_symbol)
            code_mark_start(&trace->code, id, 0);
    }
    return id;
}

static void define(struct survey *survey, uint32_t id, const uint8_t *bytes, size_t size)
{
    struct trace *trace = survey->trace;
    uint64_t pc = trace->code.spots.items[id].pc, shown = trace_shown(trace, pc);
    struct insn insn;
    char text[INSN_TEXT_MAX];
    insn_decode(survey->disassembler, bytes, size, shown, &insn, text);
    uint64_t target = insn.target + (pc - shown);
    /* Only the module is slid, so a branch into or out of it is shown as if from elsewhere. */
    if ((insn.traits & INSN_DIRECT) && trace_shown(trace, target) != insn.target)
        insn_decode(survey->disassembler, bytes, size, trace_shown(trace, target) - (target - pc),
                    &insn, text);
    insn.target = target;
    if (!code_define(&trace->code, id, trace->arch, &insn, text, &survey->replay.error))
        survey->replay.failed = true;
}

static void take_bytes(struct survey *survey, uint64_t pc, const uint8_t *bytes, size_t size)
{
    struct code *code = &survey->trace->code;
    uint32_t id = code_find(code, pc, survey->replay.number);
    const struct spot *spot = &code->spots.items[id];
    const struct insn *insn = &code->insns.items[id];
    bool same = insn->size && insn->size <= size && memcmp(insn->bytes, bytes, insn->size) == 0;
    /* Bytes that only come late hold from the start, as long as nothing was built on their lack. */
    bool in_place = id && (spot->recorded ? spot->older && spot->since == survey->replay.number
                                          : survey->rehearsing || spot->first_run == NEVER);
    if (!same && !in_place && !(id = add_spot(survey, pc)))
        return;
    if (!same)
        define(survey, id, bytes, size);
    code->spots.items[id].recorded = true;
}

static void take_code(struct survey *survey, const uint8_t *record)
{
    unsigned size = record[1], unit = survey->trace->layout.code_unit;
    unsigned each = unit == 1 ? size : unit;
    for (unsigned at = 0; at < size && !survey->replay.failed; at += each)
        take_bytes(survey, record_address(record) + at, record + RECORD_BODY + at, each);
}

void learn_record(struct survey *survey, const uint8_t *record)
{
    if (record[0] == RECORD_CODE) {
        if (survey->replay.number >= survey->code_read)
            take_code(survey, record);
        return;
    }
    struct image_part part = { record_address(record),
                               survey_stream_offset(survey, record) + IMAGE_BYTES,
                               load_le32(record + IMAGE_LENGTH) };
    if (part.size && !array_append(&survey->trace->image, &part, 1))
        machine_out_of_memory(&survey->replay);
}

/*
 * The official recorder writes the code of an exclusive load/store window when the window closes.
 */
static enum record_state find_late_code(const struct survey *survey, uint64_t pc,
                                        const uint8_t **found)
{
    const struct replay *replay = &survey->replay;
    const uint8_t *record = replay->at;
    for (unsigned left = LATE_CODE_RECORDS; left; left--) {
        size_t size;
        const char *fault;
        enum record_state state =
            record == replay->end
                ? RECORD_CUT
                : record_check(&survey->trace->layout, record, replay->end - record, &size, &fault);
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

uint32_t learn_spot(struct survey *survey, uint64_t pc)
{
    struct trace *trace = survey->trace;
    const uint8_t *record = NULL;
    if (trace_has(trace, HAS_CODE) && find_late_code(survey, pc, &record) == RECORD_CUT &&
        survey_can_wait(survey, survey->replay.at))
        return NO_SPOT;
    uint32_t id = add_spot(survey, pc);
    if (!id)
        return NO_SPOT;
    uint8_t bytes[INSN_MAX_BYTES];
    uint64_t address;
    size_t size;
    if (record)
        take_bytes(survey, pc, record + RECORD_BODY,
                   trace->layout.code_unit == 1 ? record[1] : trace->layout.code_unit);
    else if (static_address(trace, pc, &address) &&
             (size = symbols_code(trace->symbols, address, bytes, sizeof bytes)))
        define(survey, id, bytes, size);
    return id;
}

void learn_return(struct survey *survey, uint32_t spot)
{
    struct code *code = &survey->trace->code;
    uint32_t site = machine_call(&survey->replay, survey->replay.thread->top)->site;
    const struct stride *call = &code->strides.items[site];
    if (call->flow == FLOW_CALL && code->strides.items[spot].pc == call->pc + call->size)
        code_link(code, site, spot);
}
