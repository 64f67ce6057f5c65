#include "decoder/trace/index/sites.h"

#include <stdio.h>

#include "decoder/qbdt/annotation_read.h"
#include "decoder/trace/addresses.h"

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
    if (site->older && trace_site(trace, site->older)->module != module) {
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

/* An instruction as the trace or the image gives it: its bytes, or failing those its text. */
struct source {
    const uint8_t *bytes;
    size_t size;
    unsigned mode;
    const char *text;
    size_t text_length;
};

struct decoded {
    struct insn insn;
    char text[INSN_TEXT_MAX];
};

static void decode(struct indexer *indexer, uint64_t pc, const struct source *source,
                   struct decoded *decoded)
{
    const struct trace *trace = indexer->trace;
    struct insn *insn = &decoded->insn;
    uint32_t module = modules_find(trace->modules, pc, indexer->replay.number);
    bool is_slid = !trace->runtime_addresses && module != NO_MODULE;
    uint64_t slide = is_slid ? modules_item(trace->modules, module)->slide : 0;
    if (source->bytes)
        insn_decode_in_mode(indexer->disassembler, source->bytes, source->size, pc - slide,
                            source->mode, insn, decoded->text);
    else
        insn_parse(trace->arch,
                   &(struct insn_source){ source->text, source->text_length, (unsigned)source->size,
                                          source->mode, pc - slide, slide },
                   insn, decoded->text);
    uint64_t target = (insn->target + slide) & arch_word_mask(trace->arch);
    uint64_t shown = insn->traits & INSN_DIRECT
                         ? trace_shown_at(trace, target, indexer->replay.number)
                         : insn->target;
    if (shown != insn->target)
        show_target(trace, shown, decoded->text);
    insn->target = insn->traits & (INSN_DIRECT | INSN_PC_RELATIVE) ? target : 0;
}

static void define(struct indexer *indexer, uint32_t id, const struct decoded *decoded)
{
    struct trace *trace = indexer->trace;
    if (!code_define(&trace->code, id, trace->abi, &decoded->insn, decoded->text,
                     &indexer->replay.error))
        indexer->replay.failed = true;
}

static bool has_same_bytes(const struct insn *insn, const struct source *source)
{
    return source->bytes && insn->size && insn->size <= source->size &&
           insn->mode == source->mode && !(insn->traits & INSN_NO_BYTES) &&
           memcmp(insn->bytes, source->bytes, insn->size) == 0;
}

static void take_instruction(struct indexer *indexer, uint64_t pc, const struct source *source)
{
    struct code *code = &indexer->trace->code;
    uint32_t id = code_find(code, pc, indexer->replay.number);
    if (code->sites.items[id].module !=
        modules_find(indexer->trace->modules, pc, indexer->replay.number))
        id = NO_SITE;
    const struct site *site = &code->sites.items[id];
    const struct insn *insn = trace_insn(indexer->trace, id);
    struct decoded decoded;
    bool same = has_same_bytes(insn, source);
    if (!same) {
        decode(indexer, pc, source, &decoded);
        same = !source->bytes && insn->size == decoded.insn.size && insn->mode == source->mode &&
               strcmp(code_text(code, id), decoded.text) == 0;
    }
    /* Bytes that only come late hold from the start, as long as nothing was built on their lack. */
    bool in_place = id && (site->recorded ? site->older && code_version(code, id)->since ==
                                                               indexer->replay.number
                                          : indexer->in_prepass || site->first_run == NEVER);
    if (!same && !in_place && !(id = add_site(indexer, pc)))
        return;
    if (!same)
        define(indexer, id, &decoded);
    code->sites.items[id].recorded = true;
}

/* The first instruction of a CODE record. */
static struct source source_of(const struct arch *arch, const uint8_t *record)
{
    return (struct source){ record + RECORD_BODY,
                            arch->fixed_size ? arch->fixed_size : record[CODE_SIZE],
                            .mode = arch->mode_bits ? record[CODE_MODE] : 0 };
}

static void take_code(struct indexer *indexer, const uint8_t *record)
{
    struct source source = source_of(indexer->trace->arch, record);
    for (size_t at = 0; at < record[CODE_SIZE] && !indexer->replay.failed; at += source.size) {
        source.bytes = record + RECORD_BODY + at;
        take_instruction(indexer, record_address(record) + at, &source);
    }
}

static void take_code_text(struct indexer *indexer, const uint8_t *annotation)
{
    struct source source = { .size = annotation_number(annotation),
                             .mode = annotation[ANNOTATION_TYPE],
                             .text = (const char *)annotation + ANNOTATION_BODY,
                             .text_length = annotation_size(annotation) - ANNOTATION_BODY };
    take_instruction(indexer, record_address(annotation), &source);
}

void sites_take_code(struct indexer *indexer, const uint8_t *record)
{
    if (indexer->replay.number >= indexer->code_read)
        (record[0] == RECORD_CODE ? take_code : take_code_text)(indexer, record);
}

/*
 * The official recorder writes the code of an exclusive load/store window when the window closes.
 */
static enum record_state find_late_code(const struct indexer *indexer, uint64_t pc,
                                        const uint8_t **found)
{
    const struct replay *replay = &indexer->replay;
    const uint8_t *record = replay->cursor.at;
    for (unsigned left = LATE_CODE_RECORDS; left; left--) {
        size_t size;
        const char *fault;
        enum record_state state = record == replay->cursor.end
                                      ? RECORD_CUT
                                      : record_check(&indexer->trace->layout, record,
                                                     replay->cursor.end - record, &size, &fault);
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

static void take_from_image(struct indexer *indexer, uint32_t id)
{
    const struct trace *trace = indexer->trace;
    const struct site *site = trace_site(trace, id);
    if (site->module == NO_MODULE)
        return;
    const struct module *module = modules_item(trace->modules, site->module);
    uint8_t bytes[INSN_MAX_BYTES];
    struct source source = { .bytes = bytes };
    struct decoded decoded;
    source.size = symbols_code(module->symbols, site->pc - module->slide, bytes, sizeof bytes);
    /* Where bytes can be read in several modes, only the trace can say which is meant. */
    if (!source.size || trace->arch->mode_bits)
        return;
    decode(indexer, site->pc, &source, &decoded);
    define(indexer, id, &decoded);
}

uint32_t sites_add_unknown(struct indexer *indexer, uint64_t pc)
{
    struct trace *trace = indexer->trace;
    const uint8_t *record = NULL;
    if (trace_has(trace, HAS_CODE) && !trace_is_annotated(trace) &&
        find_late_code(indexer, pc, &record) == RECORD_CUT &&
        indexer_can_wait(indexer, indexer->replay.cursor.at))
        return NO_SITE;
    uint32_t id = add_site(indexer, pc);
    if (id && record) {
        struct source source = source_of(trace->arch, record);
        take_instruction(indexer, pc, &source);
    } else if (id) {
        take_from_image(indexer, id);
    }
    return id;
}

void sites_link_return(struct indexer *indexer, uint32_t site)
{
    struct code *code = &indexer->trace->code;
    uint32_t call_site = machine_call(&indexer->replay, indexer->replay.thread->stack.top)->site;
    const struct hot_site *call = &code->hot_sites.items[call_site];
    if (call->flow == FLOW_CALL && code->hot_sites.items[site].pc == call->pc + call->size)
        code_link(code, call_site, site);
}
