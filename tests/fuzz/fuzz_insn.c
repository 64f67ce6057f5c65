/* Any bytes, as an instruction of each architecture: what comes out must agree with itself. */
#include <assert.h>
#include <string.h>

#include "decoder/arch/dataflow.h"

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

static void check(const struct arch *arch, const uint8_t *data, size_t size)
{
    struct error error;
    struct disassembler *disassembler = disassembler_open(arch, &error);
    struct insn insn;
    char text[INSN_TEXT_MAX];
    assert(disassembler);
    for (size_t at = 0; at < size; at += insn.size) {
        insn_decode(disassembler, data + at, size - at, at - size / 2, &insn, text);
        assert(insn.size && insn.size <= size - at && !memcmp(insn.bytes, data + at, insn.size));
        assert(text[0] && text[strlen(text) - 1] != ' ');
        for (const char *c = text; *c; c++)
            assert(*c >= ' ' && *c <= '~' && *c != ';');
        assert(insn.target_slot == NO_SLOT || insn.target_slot < arch->register_count);
        check_operands(arch, insn.reads, insn.read_count, insn.general_reads, insn.vector_reads);
        check_operands(arch, insn.writes, insn.write_count, insn.general_writes,
                       insn.vector_writes);
        check_sp_rule(arch, &insn);
        check_moves(arch, &insn, text);
    }
    disassembler_close(disassembler);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(arch_find(ARCH_AARCH64), data, size);
    check(arch_find(ARCH_X86_64), data, size);
    return 0;
}
