/* The registers of each architecture, numbered by their slot in a QBDT anchor. */
#pragma once

#include <stdint.h>

enum arch_id { ARCH_AARCH64 = 1, ARCH_X86_64 = 2 };

enum {
    MAX_REGISTERS = 34, /* general ones, with the stack pointer, flags and pc */
    VECTOR_COUNT = 32,
    VECTOR_SLOT = 64, /* slot VECTOR_SLOT + n is vector register n */
    NO_SLOT = 255,
    MAX_ARGUMENTS = 8,
};

/* How much of a register an instruction names. */
enum part { PART_64, PART_32, PART_16, PART_8, PART_HIGH_8 };

struct arch {
    enum arch_id id;
    const char *name;
    unsigned register_count; /* those that a snapshot shows: slots 0 to register_count - 1 */
    uint8_t sp, flags, pc;
    uint8_t link;   /* NO_SLOT where calls push the return address */
    uint8_t result; /* of functions and of system calls */
    uint8_t argument_count, arguments[MAX_ARGUMENTS];
    uint64_t preserved; /* a bit for each slot that a callee must leave as it was, sp included */
};

/* NULL for an unknown id. */
const struct arch *arch_find(uint32_t id);

/* "x6", "w6", "eax", "ah", "nzcv", "v0". A vector, sp on AArch64 and the flags ignore `part`. */
const char *arch_register_name(const struct arch *arch, unsigned slot, enum part part);

/* The slot that a name in either case means, `fp` and `lr` included, or NO_SLOT. */
unsigned arch_register_slot(const struct arch *arch, const char *name, enum part *part);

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
