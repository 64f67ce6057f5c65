#include "decoder/arch/condition.h"

#include "decoder/base/bytes.h"

static bool aarch64_holds(unsigned condition, uint64_t flags)
{
    bool n = flags >> 31 & 1, z = flags >> 30 & 1, c = flags >> 29 & 1, v = flags >> 28 & 1;
    const bool even[] = { z, c, n, v, c && !z, n == v, n == v && !z };
    return condition >= 14 || even[condition / 2] != (condition & 1);
}

static bool aarch64_decide(const struct arch *arch, uint32_t word, const uint64_t *registers,
                           uint64_t known, bool *taken)
{
    if (word >> 24 == 0x54) {
        *taken = aarch64_holds(word & 15, registers[arch->flags]);
        return known >> arch->flags & 1;
    }
    unsigned slot = word & 31;
    bool is_zero_register = slot == 31, tests_bit = word >> 25 & 1, if_nonzero = word >> 24 & 1;
    uint64_t mask = tests_bit    ? (uint64_t)1 << ((word >> 31) << 5 | (word >> 19 & 31))
                    : word >> 31 ? UINT64_MAX
                                 : UINT32_MAX;
    *taken = (!is_zero_register && (registers[slot] & mask)) == if_nonzero;
    return is_zero_register || (known >> slot & 1);
}

static bool x86_decide(const struct insn *insn, uint64_t flags, bool *taken)
{
    /* Prefixes come first, so the opcode is found from the end: before 1 or 4 bytes of distance. */
    const uint8_t *end = insn->bytes + insn->size;
    unsigned opcode;
    if (insn->size >= 6 && end[-6] == 0x0f && end[-5] >> 4 == 8)
        opcode = end[-5];
    else if (insn->size >= 2 && end[-2] >> 4 == 7)
        opcode = end[-2];
    else
        return false;
    bool c = flags & 1, p = flags >> 2 & 1, z = flags >> 6 & 1, s = flags >> 7 & 1,
         o = flags >> 11 & 1;
    const bool even[] = { o, c, z, c || z, s, p, s != o, z || s != o };
    *taken = even[opcode / 2 & 7] != (opcode & 1);
    return true;
}

bool condition_decide(const struct arch *arch, const struct insn *insn, const uint64_t *registers,
                      uint64_t known, bool *taken)
{
    if (arch->id == ARCH_AARCH64)
        return aarch64_decide(arch, load_le32(insn->bytes), registers, known, taken);
    return (known >> arch->flags & 1) && x86_decide(insn, registers[arch->flags], taken);
}
