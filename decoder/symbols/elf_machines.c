#include "decoder/symbols/elf_machines.h"

#include <elf.h>

#include "decoder/base/bytes.h"

#define BTI_C 0xd503245fU
#define AUTIA1716 0xd503219fU
#define AUTIB1716 0xd50321dfU
#define BR_X17 0xd61f0220U
#define ENDBR64 0xfa1e0ff3U

static uint32_t word_at(const struct code_range *code, uint64_t at)
{
    return at + 4 <= code->size ? load_le32(code->bytes + at) : 0;
}

static uint64_t adrp_page(uint64_t address, uint32_t adrp)
{
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
    return (address & ~0xfffULL) + (((pages ^ sign) - sign) << 12);
}

/* [bti c]; adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [auti?1716]; br x17 */
static bool aarch64_stub(const struct code_range *code, uint64_t start, struct stub *stub)
{
    uint64_t at = start + (word_at(code, start) == BTI_C ? 4 : 0);
    uint32_t adrp = word_at(code, at), load = word_at(code, at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211 ||
        (word_at(code, at + 8) & 0xffc003ff) != 0x91000210)
        return false;
    stub->slot = adrp_page(code->address + at, adrp) + (load >> 10 & 0xfff) * 8;
    at += 12;
    if (word_at(code, at) == AUTIA1716 || word_at(code, at) == AUTIB1716)
        at += 4;
    stub->size = at + 4 - start;
    return word_at(code, at) == BR_X17;
}

/* [endbr64]; [bnd] jmp [rip + offset] */
static bool x86_64_stub(const struct code_range *code, uint64_t start, struct stub *stub)
{
    uint64_t at = start + (word_at(code, start) == ENDBR64 ? 4 : 0);
    at += (uint8_t)word_at(code, at) == 0xf2;
    if (at + 6 > code->size || load_le16(code->bytes + at) != 0x25ff)
        return false;
    stub->slot = code->address + at + 6 + (uint64_t)(int32_t)word_at(code, at + 2);
    at += 6;
    /* On its first call a lazy stub goes on to a push and a jump. */
    stub->size = (uint8_t)word_at(code, at) == 0x68 ? 16 : at - start;
    return true;
}

/* The immediate of an ARM `add`: eight bits, rotated right. */
static uint32_t arm_immediate(uint32_t word)
{
    unsigned rotation = word >> 7 & 30;
    return (word & 0xff) >> rotation | (word & 0xff) << (-rotation & 31);
}

/* add ip, pc, #high; add ip, ip, #middle, once or twice; ldr pc, [ip, #low]! */
static bool arm_stub(const struct code_range *code, uint64_t start, struct stub *stub)
{
    enum { PC_AHEAD = 8, LONGEST = 16 };
    if ((word_at(code, start) & 0xfffff000) != 0xe28fc000)
        return false;
    uint32_t slot =
        (uint32_t)(code->address + start + PC_AHEAD) + arm_immediate(word_at(code, start));
    uint64_t at = start + 4;
    for (; at + 4 < start + LONGEST && (word_at(code, at) & 0xfffff000) == 0xe28cc000; at += 4)
        slot += arm_immediate(word_at(code, at));
    stub->slot = slot + (word_at(code, at) & 0xfff);
    stub->size = at + 4 - start;
    return (word_at(code, at) & 0xfffff000) == 0xe5bcf000;
}

/* add xD, xN, #low, some instructions after adrp xN, page */
static uint64_t aarch64_address_taken(const struct code_range *code, uint64_t at)
{
    enum { LOOKED_BACK = 128 /* bytes */ };
    uint32_t add = word_at(code, at);
    if ((add & 0xffc00000) != 0x91000000)
        return 0;
    for (uint64_t back = 4; back <= min_u64(at, LOOKED_BACK); back += 4) {
        uint32_t adrp = word_at(code, at - back);
        if ((adrp & 0x9f00001f) == (0x90000000 | (add >> 5 & 31)))
            return adrp_page(code->address + at - back, adrp) + (add >> 10 & 0xfff);
    }
    return 0;
}

/* lea REGISTER, [rip + offset] */
static uint64_t x86_64_address_taken(const struct code_range *code, uint64_t at)
{
    if (at + 7 > code->size || (word_at(code, at) & 0xc7fffb) != 0x058d48)
        return 0;
    return code->address + at + 7 + (uint64_t)(int32_t)word_at(code, at + 3);
}

static const struct elf_machine machines[] = {
    { EM_AARCH64, .jump_slot = R_AARCH64_JUMP_SLOT, .indirect_function = R_AARCH64_IRELATIVE,
      .stub_alignment = 4, .code_alignment = 4, .match_stub = aarch64_stub,
      .address_taken = aarch64_address_taken },
    { EM_X86_64, .jump_slot = R_X86_64_JUMP_SLOT, .indirect_function = R_X86_64_IRELATIVE,
      .data_slot = R_X86_64_GLOB_DAT, .stub_alignment = 8, .code_alignment = 1,
      .match_stub = x86_64_stub, .address_taken = x86_64_address_taken },
    { EM_ARM, .is_32_bit = true, .has_thumb_bit = true, .jump_slot = R_ARM_JUMP_SLOT,
      .indirect_function = R_ARM_IRELATIVE, .stub_alignment = 4, .code_alignment = 2,
      .match_stub = arm_stub },
};

const struct elf_machine *elf_machine_of(const struct arch *arch)
{
    const struct elf_machine *machine = machines;
    while (machine->id != arch->elf_machine)
        machine++;
    return machine;
}

bool elf_next_stub(const struct elf_machine *machine, const struct code_range *code,
                   uint64_t *cursor, struct stub *stub)
{
    uint64_t at = *cursor + (-(code->address + *cursor) & (machine->stub_alignment - 1));
    for (; at < code->size; at += machine->stub_alignment)
        if (machine->match_stub(code, at, stub)) {
            stub->address = code->address + at;
            *cursor = at + stub->size;
            return true;
        }
    return false;
}
