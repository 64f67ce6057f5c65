/*
 * One table for each architecture. Registers are numbered by their slot in a QBDT anchor. What
 * depends on the operating system too, such as the calling convention, is in decoder/abi.
 *
 * A new architecture is a folder here that fills in a `struct arch`, and a row in arch.c.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The tags that a QBDT header uses. */
enum arch_id { ARCH_AARCH64 = 1, ARCH_X86_64 = 2, ARCH_ARM = 0x4001 };

enum {
    MAX_REGISTERS = 34, /* general ones, with the stack pointer, flags and pc */
    VECTOR_COUNT = 32,
    VECTOR_SLOT = 64, /* slot VECTOR_SLOT + n is vector register n */
    NO_SLOT = 255,
    MAX_ARGUMENTS = 8,
};

/* How much of a register an instruction names. PART_64 is all of it, also on 32-bit ARM. */
enum part { PART_64, PART_32, PART_16, PART_8, PART_HIGH_8 };

struct arch {
    enum arch_id id;
    const char *name;
    unsigned register_count;     /* those that a snapshot shows: slots 0 to register_count - 1 */
    unsigned optional_registers; /* that an anchor may hold after those, as x86-64's fs and gs */
    uint8_t sp, flags, pc;
    uint8_t link;             /* NO_SLOT where calls push the return address */
    uint8_t word_size;        /* of a general register, in bytes */
    uint8_t vector_count;     /* the 128-bit registers; ARM's d and s registers are parts of them */
    uint8_t upper_half_count; /* how many of them have an upper half that a trace may hold */
    uint8_t code_unit;        /* every instruction's address and size are multiples of this */
    uint8_t fixed_size;       /* of every instruction, or 0 where sizes differ */
    uint8_t mode_bits;        /* the low bits of a code pointer that are no part of the address */
    bool has_nzcv;            /* the flags are N, Z, C and V in bits 31 to 28, and nothing else */
    bool calls_by_jumping;    /* compilers may set the link register and then jump: mov lr, pc */
    bool moves_pairs;         /* one load or store may move two general registers */
    bool multiplies_index;    /* a memory operand is written `base + index*scale + displacement` */
    uint64_t frame_pointers;  /* a bit for each register that compilers use as one */
    uint64_t address_mask;    /* the bits of a data address that say where it is */
    uint16_t elf_machine;
    uint32_t macho_cpu;
    const struct arch_operations *operations; /* private to decoder/arch */
};

/* NULL for an unknown id. */
const struct arch *arch_find(uint32_t id);

/* Each architecture in turn from 0, and then NULL. */
const struct arch *arch_at(unsigned index);

/* "x6", "w6", "eax", "ah", "nzcv", "v0". A vector, sp on AArch64 and the flags ignore `part`. */
const char *arch_register_name(const struct arch *arch, unsigned slot, enum part part);

/* The name of a vector together with its upper half, "ymm0", or "?" if it has none. */
const char *arch_wide_vector_name(const struct arch *arch, unsigned number);

/* What a name stands for: ARM's `d17` is the 8 bytes from byte 8 on of vector 8. */
struct named_register {
    uint8_t slot, part, offset, size;
};

/* Takes a name in either case, and aliases such as `fp` and `lr`. The slot is NO_SLOT if none. */
struct named_register arch_find_register(const struct arch *arch, const char *name);

/* The same, for those who need only the slot. `part` may be NULL. */
unsigned arch_register_slot(const struct arch *arch, const char *name, enum part *part);

/* The bits that a general register has. */
static inline uint64_t arch_word_mask(const struct arch *arch)
{
    return UINT64_MAX >> (64 - 8 * arch->word_size);
}

/* Where a return address or a function pointer leads: ARM's have bit 0 set for Thumb. */
static inline uint64_t arch_code_address(const struct arch *arch, uint64_t pointer)
{
    return pointer & ~(uint64_t)arch->mode_bits;
}

/* A bit for each general register but the stack pointer, the flags and the pc. */
static inline uint64_t arch_data_registers(const struct arch *arch)
{
    return ((1ULL << arch->register_count) - 1) &
           ~(1ULL << arch->sp | 1ULL << arch->flags | 1ULL << arch->pc);
}

static inline uint64_t part_mask(enum part part)
{
    return part == PART_64   ? UINT64_MAX
           : part == PART_32 ? UINT32_MAX
           : part == PART_16 ? 0xffff
                             : 0xff;
}

static inline uint64_t part_value(uint64_t whole, enum part part)
{
    return (part == PART_HIGH_8 ? whole >> 8 : whole) & part_mask(part);
}
