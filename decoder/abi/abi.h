/*
 * One description for each pair of an architecture and a family of operating systems: how functions
 * and the kernel are called. A new one is a file in systems/ and a row in abi.c.
 */
#pragma once

#include <stddef.h>

#include "decoder/arch/arch.h"

enum abi_system { SYSTEM_LINUX, SYSTEM_DARWIN };

/* What a function that takes a `va_list` is given. arguments.h reads all three. */
enum va_list_layout {
    VA_LIST_POINTER,  /* the address of the next value */
    VA_LIST_AAPCS64,  /* the address of a structure of 32 bytes */
    VA_LIST_SYSTEM_V, /* the address of a structure of 24 bytes */
};

enum { MAX_SYSCALL_ARGUMENTS = 7 };

struct syscall_row {
    int number;
    unsigned argument_count; /* in registers, so that a 64-bit value counts twice on ARM */
    const char *name;
};

struct syscall_convention {
    uint8_t number; /* the slot that holds it */
    uint8_t arguments[MAX_SYSCALL_ARGUMENTS];
    bool has_indirect_call; /* number 0 takes the real number as its first argument */
    bool has_class_bits;    /* bits 24 and up of the number tell Mach's calls from BSD's */
    bool fails_with_carry;  /* a failure sets it and gives errno; otherwise it gives -errno */
    const struct syscall_row *rows; /* by rising number */
    size_t row_count;
};

/* Registers are given by their slots, and sets of them have a bit for each slot. */
struct abi {
    const struct arch *arch;
    enum abi_system system;
    uint8_t pointer_size; /* also of a `long`, and of a value on the stack */
    uint8_t red_zone;     /* the bytes below the stack pointer that a function may use */
    uint8_t call_push;    /* the bytes that a call instruction puts on the stack */

    uint8_t argument_count, arguments[MAX_ARGUMENTS];
    uint8_t real_argument_count; /* the first vectors, which carry floating-point arguments */
    uint8_t result;              /* of functions and of system calls */
    uint8_t second_result;       /* which has the upper half of a result of two words */
    bool stacks_variadics;       /* the arguments for a `...` are all on the stack */
    bool passes_result_address;  /* of a large structure, as a hidden first argument */
    enum va_list_layout va_list_layout;

    uint64_t preserved;            /* that a callee must leave as they were, sp included */
    uint32_t preserved_vectors;    /* the same, with a bit for each vector's number */
    uint8_t preserved_vector_size; /* how many of each one's low bytes */
    uint64_t veneer_registers;     /* that linkers and compilers keep for a far jump's target */

    struct syscall_convention syscalls;
};

/* The architecture's first ABI, which is Linux's, stands in where it has none for the system. */
const struct abi *abi_find(const struct arch *arch, enum abi_system system);
