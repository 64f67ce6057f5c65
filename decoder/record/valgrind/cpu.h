/* Where Valgrind keeps the registers of each architecture, by their slots in a QBDT anchor. */
#pragma once

#include "decoder/record/valgrind/valgrind.h"

/* Instructions for which Valgrind's translation does more than the processor would. */
enum oddity {
    ODDITY_NONE,
    ODDITY_EXTRA_ROUND,  /* a repeated string instruction runs once more, to find its count at 0 */
    ODDITY_FALSE_ACCESS, /* a bit test of a register goes through the stack */
    ODDITY_FALSE_READ,   /* a store-exclusive reads before it writes */
};

#if defined(VGA_amd64)

#include "libvex_guest_amd64.h"

typedef VexGuestAMD64State guest_state;
#define GUEST_OFFSET(name) offsetof(guest_state, guest_##name)

enum {
    SLOT_RESULT = 0,
    SLOT_SP = 15,
    SLOT_PC = 16,
    SLOT_FLAGS = 17,
    PLAIN_SLOTS = 16, /* those that are simply words of the guest state */
    SLOT_COUNT = 18,
    ARGUMENT_COUNT = 6,
    VECTORS = 16,
    VECTOR_SIZE = 32,
    FIRST_VECTOR_OFFSET = GUEST_OFFSET(YMM0),
    MAX_CODE_SIZE = 15,
    FLAGS_HAVE_DIFFS = true, /* or else every INST has them */
};

static inline unsigned cpu_slot_offset(unsigned slot)
{
    static const uint16_t offsets[PLAIN_SLOTS] = {
        GUEST_OFFSET(RAX), GUEST_OFFSET(RBX), GUEST_OFFSET(RCX), GUEST_OFFSET(RDX),
        GUEST_OFFSET(RSI), GUEST_OFFSET(RDI), GUEST_OFFSET(R8),  GUEST_OFFSET(R9),
        GUEST_OFFSET(R10), GUEST_OFFSET(R11), GUEST_OFFSET(R12), GUEST_OFFSET(R13),
        GUEST_OFFSET(R14), GUEST_OFFSET(R15), GUEST_OFFSET(RBP), GUEST_OFFSET(RSP),
    };
    return offsets[slot];
}

static inline unsigned cpu_argument_slot(unsigned index)
{
    static const uint8_t slots[ARGUMENT_COUNT] = { 5, 4, 3, 2, 6, 7 };
    return slots[index];
}

static inline bool cpu_offset_holds_flags(unsigned offset)
{
    return (offset >= GUEST_OFFSET(CC_OP) && offset <= GUEST_OFFSET(DFLAG)) ||
           offset == GUEST_OFFSET(ACFLAG) || offset == GUEST_OFFSET(IDFLAG);
}

/* Valgrind leaves out the two bits that are always set in a user's program. */
static inline uint64_t cpu_flags(const guest_state *guest)
{
    return LibVEX_GuestAMD64_get_rflags(guest) | 0x202;
}

static inline unsigned cpu_nzcv(uint64_t flags)
{
    (void)flags;
    return 0;
}

/* Where a function that has just been entered will return to with the same stack pointer. */
static inline uint64_t cpu_link(const guest_state *guest)
{
    (void)guest;
    return 0;
}

/* Translated code passes this to a helper, and cpu_guest() makes the guest state of it. */
static inline IRExpr *cpu_guest_argument(void)
{
    return IRExpr_GSPTR();
}

static inline guest_state *cpu_guest(void *argument)
{
    return argument;
}

#elif defined(VGA_arm64)

#include "libvex_guest_arm64.h"

typedef VexGuestARM64State guest_state;
#define GUEST_OFFSET(name) offsetof(guest_state, guest_##name)

enum {
    SLOT_RESULT = 0,
    SLOT_SP = 31,
    SLOT_FLAGS = 32,
    SLOT_PC = 33,
    PLAIN_SLOTS = 32,
    SLOT_COUNT = 34,
    ARGUMENT_COUNT = 8,
    VECTORS = 32,
    VECTOR_SIZE = 16,
    FIRST_VECTOR_OFFSET = GUEST_OFFSET(Q0),
    MAX_CODE_SIZE = 4,
    FLAGS_HAVE_DIFFS = false,
};

static inline unsigned cpu_slot_offset(unsigned slot)
{
    return GUEST_OFFSET(X0) + 8 * slot;
}

static inline unsigned cpu_argument_slot(unsigned index)
{
    return index;
}

static inline bool cpu_offset_holds_flags(unsigned offset)
{
    return offset >= GUEST_OFFSET(CC_OP) && offset <= GUEST_OFFSET(CC_NDEP);
}

static inline uint64_t cpu_flags(const guest_state *guest)
{
    return LibVEX_GuestARM64_get_nzcv(guest);
}

static inline unsigned cpu_nzcv(uint64_t flags)
{
    return (unsigned)(flags >> 28);
}

static inline uint64_t cpu_link(const guest_state *guest)
{
    return guest->guest_X30;
}

static inline IRExpr *cpu_guest_argument(void)
{
    return mkIRExpr_HWord(0);
}

/* Valgrind cannot pass it here, but keeps it in x21, which the tool is compiled to leave alone. */
static inline guest_state *cpu_guest(void *argument)
{
    __asm__ volatile("mov %0, x21" : "=r"(argument));
    return argument;
}

#else
#error "The recorder is for x86-64 and AArch64"
#endif

static inline uint64_t cpu_word(const guest_state *guest, unsigned offset)
{
    return *(const uint64_t *)((const uint8_t *)guest + offset);
}

static inline uint64_t cpu_register(const guest_state *guest, unsigned slot)
{
    return slot == SLOT_FLAGS ? cpu_flags(guest) : cpu_word(guest, cpu_slot_offset(slot));
}

/* VECTOR_SIZE bytes, lowest first. */
static inline const uint64_t *cpu_vector(const guest_state *guest, unsigned index)
{
    return (const uint64_t *)((const uint8_t *)guest + FIRST_VECTOR_OFFSET) +
           index * (VECTOR_SIZE / 8);
}

enum oddity cpu_oddity(const uint8_t *code, unsigned size);

/* Does what the instruction of a system call does and Valgrind leaves out. Gives a bit for each
 * slot that this or the call may change. */
uint64_t cpu_enter_kernel(guest_state *guest);

/* How many bytes to store of an instruction that Valgrind could not decode. */
unsigned cpu_undecoded_size(Addr pc);
