/* Code bytes, from the trace's records or the user's image, and the memory image. */
#include <stdio.h>

#include "decoder/qbdt/annotation.h"
#include "decoder/trace/addresses.h"
#include "decoder/trace/index/learn.h"

enum { LATE_CODE_RECORDS = 128 };

static uint32_t add_site(struct indexer *indexer, uint64_t pc)
{
    struct trace *trace = indexer->trace;
    struct replay *replay = &indexer->replay;
    uint32_t module = modules_find(trace->modules, pc, replay->number);
    uint32_t id = modules_prepare(trace->modules, module, &replay->error)
                      ? code_add(&trace->code, pc, replay->number, &replay->error)
                      : NO_SITE;
    replay->failed |= !id;
    if (!id)
        return NO_SITE;
    struct site *site = &trace->code.sites.items[id];
    site->module = (uint16_t)module;
    /* Where a function started in a module that is gone says nothing of this one. */
    if (site->older && trace->code.sites.items[site->older].module != module) {
        site->is_start = site->only_jumped_to = false;
        site->start_since = NEVER;
    }
    uint64_t start;
    const struct symbol *symbol = trace_symbol_around(trace, pc, replay->number, &start);
    site->in_symbol = symbol && symbol->size;
    site->has_symbol = symbol && start == pc;
    if (site->has_symbol)
        code_mark_start(&trace->code, id, 0);
    return id;
}

/* Spells the target of a direct branch, which is the last number of its text, as it is shown. */
static void show_target(const struct trace *trace, uint64_t shown, char text[INSN_TEXT_MAX])
{
    char *number = strrchr(text, ' '), spelled[SHOWN_TEXT_MAX];
    if (!number++)
        return;
    number += *number == '#' && !shown_has_module(trace, shown);
    shown_format(trace, shown, spelled);
    snprintf(number, INSN_TEXT_MAX - (number - text), "%s", spelled);
}

static void define(struct indexer *indexer, uint32_t id, const uint8_t *bytes, size_t size)
{
    struct trace *trace = indexer->trace;
    const struct site *site = trace_site(trace, id);
    bool is_slid = !trace->runtime_addresses && site->module != NO_MODULE;
    uint64_t slide = is_slid ? modules_item(trace->modules, site->module)->slide : 0;
    struct insn insn;
    char text[INSN_TEXT_MAX];
    insn_decode(indexer->disassembler, bytes, size, site->pc - slide, &insn, text);
    uint64_t shown = insn.traits & INSN_DIRECT
                         ? trace_shown_at(trace, insn.target + slide, indexer->replay.number)
                         : insn.target;
    if (shown != insn.target)
        show_target(trace, shown, text);
    insn.target += slide;
    if (!code_define(&trace->code, id, trace->arch, &insn, text, &indexer->replay.error))
        indexer->replay.failed = true;
}

static void take_bytes(struct indexer *indexer, uint64_t pc, const uint8_t *bytes, size_t size)
{
    struct code *code = &indexer->trace->code;
    uint32_t id = code_find(code, pc, indexer->replay.number);
    if (code->sites.items[id].module !=
        modules_find(indexer->trace->modules, pc, indexer->replay.number))
        id = NO_SITE;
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
    if (record[0] >= ANNOTATION_MODULE && record[0] <= ANNOTATION_SYMBOLS) {
        indexer->replay.failed |=
            !modules_take(indexer->trace->modules, record, indexer->replay.number,
                          indexer_stream_offset(indexer, record), &indexer->replay.error);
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
    uint32_t module = trace_site(trace, id)->module;
    size_t size;
    if (record)
        take_bytes(indexer, pc, record + RECORD_BODY,
                   trace->layout.code_unit == 1 ? record[1] : trace->layout.code_unit);
    else if (module != NO_MODULE &&
             (size = symbols_code(modules_item(trace->modules, module)->symbols,
                                  pc - modules_item(trace->modules, module)->slide, bytes,
                                  sizeof bytes)))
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
