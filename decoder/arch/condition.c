#include "decoder/arch/condition.h"

#include <string.h>

#include "decoder/arch/operations.h"

bool nzcv_meets(unsigned code, uint64_t flags)
{
    bool n = flags >> 31 & 1, z = flags >> 30 & 1, c = flags >> 29 & 1, v = flags >> 28 & 1;
    const bool even[] = { z, c, n, v, c && !z, n == v, n == v && !z };
    return code >= NZCV_ALWAYS || even[code / 2] != (code & 1);
}

unsigned nzcv_condition_named(const char *text)
{
    static const char names[] = "eqnehslomiplvsvchilsgeltgtlealnv";
    unsigned code = 0;
    text = !strncmp(text, "cs", 2) ? "hs" : !strncmp(text, "cc", 2) ? "lo" : text;
    while (code < NZCV_NO_CONDITION && strncmp(text, &names[2 * code], 2) != 0)
        code++;
    return code;
}

unsigned insn_it_block(const struct insn *insn, uint8_t modes[LONGEST_IT_BLOCK])
{
    unsigned count = 0;
    if (!(insn->mode & INSN_MODE_THUMB) || insn->size != 2 || insn->bytes[1] != 0xbf)
        return 0;
    /* As in the processor, the low five bits move up by one for each instruction. */
    for (unsigned state = insn->bytes[0]; state & 15;
         state = (state & 0xe0) | (state << 1 & 0x1f)) {
        unsigned code = state >> 4 < NZCV_ALWAYS ? state >> 4 : NZCV_ALWAYS;
        modes[count++] = INSN_MODE_THUMB | (code + 1) << INSN_MODE_IT_SHIFT;
    }
    return count;
}

bool condition_decide(const struct arch *arch, const struct insn *insn, const uint64_t *registers,
                      uint64_t known, bool *taken)
{
    unsigned condition = insn->condition;
    *taken = true;
    if (condition == CONDITION_NONE || condition == CONDITION_OTHER)
        return condition == CONDITION_NONE && !(insn->traits & INSN_UNDECODED);
    if (condition >= CONDITION_FLAGS && condition < CONDITION_BIT_CLEAR) {
        *taken = arch->operations->flags_meet(condition - CONDITION_FLAGS, registers[arch->flags]);
        return known >> arch->flags & 1;
    }
    /* An instruction that tests the zero register reads none. */
    struct operand tested = insn->reads[0];
    if (insn->read_count && (tested.slot >= arch->register_count || !(known >> tested.slot & 1)))
        return false;
    uint64_t value = insn->read_count ? part_value(registers[tested.slot], tested.part) : 0;
    if (condition >= CONDITION_BIT_CLEAR)
        value = value >> condition % 64 & 1;
    *taken = (value != 0) == (condition == CONDITION_NOT_ZERO || condition >= CONDITION_BIT_SET);
    return true;
}
