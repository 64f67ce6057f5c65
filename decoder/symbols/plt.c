#include "decoder/symbols/plt.h"

#include "decoder/base/bytes.h"

#define BTI_C 0xd503245fU
#define AUTIA1716 0xd503219fU
#define AUTIB1716 0xd50321dfU
#define BR_X17 0xd61f0220U
#define ENDBR64 0xfa1e0ff3U

static uint32_t word_at(const struct code *code, uint64_t at)
{
    return at + 4 <= code->size ? load_le32(code->bytes + at) : 0;
}

/* [bti c]; adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [auti?1716]; br x17 */
static bool aarch64_stub(const struct code *code, uint64_t start, struct stub *stub)
{
    uint64_t at = start + (word_at(code, start) == BTI_C ? 4 : 0);
    uint32_t adrp = word_at(code, at), load = word_at(code, at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211 ||
        (word_at(code, at + 8) & 0xffc003ff) != 0x91000210)
        return false;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
    stub->slot = ((code->address + at) & ~0xfffULL) + (((pages ^ sign) - sign) << 12) +
                 (load >> 10 & 0xfff) * 8;
    at += 12;
    if (word_at(code, at) == AUTIA1716 || word_at(code, at) == AUTIB1716)
        at += 4;
    stub->size = at + 4 - start;
    return word_at(code, at) == BR_X17;
}

/* [endbr64]; [bnd] jmp [rip + offset] */
static bool x86_64_stub(const struct code *code, uint64_t start, struct stub *stub)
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

bool plt_next(const struct arch *arch, const struct code *code, uint64_t *cursor, struct stub *stub)
{
    bool is_aarch64 = arch->id == ARCH_AARCH64;
    uint64_t alignment = is_aarch64 ? 4 : 8;
    uint64_t at = *cursor + (-(code->address + *cursor) & (alignment - 1));
    for (; at < code->size; at += alignment)
        if (is_aarch64 ? aarch64_stub(code, at, stub) : x86_64_stub(code, at, stub)) {
            stub->address = code->address + at;
            *cursor = at + stub->size;
            return true;
        }
    return false;
}
