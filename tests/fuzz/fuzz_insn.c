/* Any bytes, as instructions and as disassembly: what comes out must agree with itself. */
#include <assert.h>
#include <string.h>

#include "decoder/arch/accesses.h"
#include "decoder/arch/condition.h"
#include "decoder/arch/dataflow.h"
#include "decoder/arch/summary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_operands(const struct arch *arch, const struct operand *operands, unsigned count,
                           uint64_t general, uint32_t vector)
{
    assert(count <= INSN_MAX_OPERANDS);
    for (unsigned i = 0; i < count; i++) {
        unsigned slot = operands[i].slot;
        enum part part;
        assert(slot != arch->pc);
        assert(arch_register_slot(arch, arch_register_name(arch, slot, operands[i].part), &part) ==
               slot);
        assert(slot < VECTOR_SLOT ? general >> slot & 1 : vector >> (slot - VECTOR_SLOT) & 1);
    }
}

static void check_sp_rule(const struct arch *arch, const struct insn *insn)
{
    const struct sp_rule *rule = &insn->sp;
    assert((rule->kind != SP_UNTOUCHED) == (insn->general_writes >> arch->sp & 1));
    if (rule->kind == SP_UNTOUCHED || rule->kind == SP_UNWORKABLE)
        return;
    assert(rule->base < arch->register_count && insn->general_reads >> rule->base & 1);
    assert(rule->index == NO_SLOT ||
           (rule->index < arch->register_count && insn->general_reads >> rule->index & 1));
    sp_rule_apply(rule, UINT64_MAX, UINT64_MAX);
}

/* A move leads only to bytes that are written, and the two directions agree. */
static void check_moves(const struct arch *arch, const struct insn *insn, const char *text)
{
    struct dataflow moves;
    uint64_t written[PLACE_COUNT] = { [PLACE_NONE] = UINT64_MAX };
    dataflow_of(arch, insn, text, &moves);
    for (unsigned i = 0; i < moves.result_count; i++)
        written[moves.results[i].place] |= moves.results[i].bytes;
    for (const struct move *move = moves.items; move < moves.items + moves.count; move++) {
        assert(move->from <= PLACE_MEMORY && move->to < PLACE_COUNT);
        assert(!(move->to_bytes & ~written[move->to]));
        assert(move_forward(move, UINT64_MAX) == move->to_bytes);
        assert(move_backward(move, UINT64_MAX) == move->from_bytes);
    }
}

/* Its users index registers by these slots, and copy by these sizes. */
static void check_accesses(const struct arch *arch, const struct insn *insn, const char *text)
{
    struct access_pattern pattern;
    if (!access_pattern_of(arch, insn, text, &pattern) || !pattern.count)
        return;
    const uint8_t general[] = { pattern.base, pattern.offset.index, pattern.step.index,
                                pattern.operand };
    for (size_t i = 0; i < sizeof general; i++)
        assert(general[i] < arch->register_count || general[i] >= ZERO_SLOT);
    for (const struct access_element *each = pattern.elements;
         each < pattern.elements + pattern.count; each++) {
        bool is_vector = (unsigned)each->slot - VECTOR_SLOT < arch->vector_count;
        assert(is_vector || each->slot < arch->register_count || each->slot >= ZERO_SLOT);
        assert(each->size &&
               each->register_offset + each->size <= (is_vector || each->slot == NO_SLOT ? 16 : 8));
        if (pattern.atomic_operation)
            atomic_result(pattern.atomic_operation, each->size, 1, 2);
    }
    address_term_value(arch, &pattern.offset, UINT64_MAX);
    address_term_value(arch, &pattern.step, UINT64_MAX);
}

static void check_insn(const struct arch *arch, const struct insn *insn, const char *text)
{
    static const uint64_t registers[MAX_REGISTERS];
    bool taken;
    assert(text[0] && text[strlen(text) - 1] != ' ');
    for (const char *c = text; *c; c++)
        assert(*c >= ' ' && *c <= '~' && *c != ';');
    assert(insn->target_slot == NO_SLOT || insn->target_slot < arch->register_count);
    check_operands(arch, insn->reads, insn->read_count, insn->general_reads, insn->vector_reads);
    check_operands(arch, insn->writes, insn->write_count, insn->general_writes,
                   insn->vector_writes);
    check_sp_rule(arch, insn);
    check_moves(arch, insn, text);
    check_accesses(arch, insn, text);
    condition_decide(arch, insn, registers, UINT64_MAX, &taken);
    unsigned source = insn_summarize(arch, insn, text).source;
    assert(source == NO_SLOT || source < arch->register_count);
}

static void check(const struct arch *arch, const uint8_t *data, size_t size)
{
    struct error error;
    struct disassembler *disassembler = disassembler_open(arch, &error);
    struct insn insn;
    char text[INSN_TEXT_MAX];
    assert(disassembler);
    for (size_t at = 0; at < size; at += insn.size) {
        insn_decode_in_mode(disassembler, data + at, size - at, at - size / 2, data[size - 1],
                            &insn, text);
        assert(insn.size && insn.size <= size - at && !memcmp(insn.bytes, data + at, insn.size));
        check_insn(arch, &insn, text);
    }
    disassembler_close(disassembler);

    for (const uint8_t *line = data, *end; line < data + size; line = end + 1) {
        end = memchr(line, '\n', data + size - line);
        end = end ? end : data + size;
        insn_parse(
            arch,
            &(struct insn_source){ (const char *)line, end - line, 4, size % 2, 0x1000, size },
            &insn, text);
        check_insn(arch, &insn, text);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (unsigned i = 0; arch_at(i); i++)
        check(arch_at(i), data, size);
    return 0;
}
