#include "decoder/record/valgrind/cpu.h"

#if defined(VGA_amd64)

static bool is_prefix(uint8_t byte)
{
    return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
           byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

enum oddity cpu_oddity(const uint8_t *code, unsigned size)
{
    bool repeats = false;
    for (; size > 1 && is_prefix(*code); code++, size--)
        repeats |= *code == 0xf2 || *code == 0xf3;
    if (repeats && size == 1 && *code >= 0xa4 && *code <= 0xaf)
        return ODDITY_EXTRA_ROUND;
    bool tests_bit = size == 3 && code[0] == 0x0f && (code[1] & 0xe7) == 0xa3;
    return tests_bit && code[2] >= 0xc0 ? ODDITY_FALSE_ACCESS : ODDITY_NONE;
}

uint64_t cpu_enter_kernel(guest_state *guest)
{
    enum { SLOT_R11 = 9 };
    guest->guest_R11 = cpu_flags(guest);
    return 1 << SLOT_RESULT | 1 << SLOT_R11;
}

unsigned cpu_undecoded_size(Addr pc)
{
    const uint8_t *code = program_bytes(pc);
    unsigned size = MAX_CODE_SIZE;
    while (size > 1 && !program_can_read(pc, size))
        size--;
    bool is_ud2 = size >= 2 && code[0] == 0x0f && code[1] == 0x0b;
    return is_ud2 ? 2 : size;
}

#else

enum oddity cpu_oddity(const uint8_t *code, unsigned size)
{
    uint32_t word = 0;
    VG_(memcpy)(&word, code, size);
    bool stores_exclusive = (word & 0x3fe00000) == 0x08000000;
    bool stores_exclusive_pair = (word & 0xbfe00000) == 0x88200000;
    return stores_exclusive || stores_exclusive_pair ? ODDITY_FALSE_READ : ODDITY_NONE;
}

uint64_t cpu_enter_kernel(guest_state *guest)
{
    (void)guest;
    return 1 << SLOT_RESULT;
}

unsigned cpu_undecoded_size(Addr pc)
{
    (void)pc;
    return MAX_CODE_SIZE;
}

#endif
