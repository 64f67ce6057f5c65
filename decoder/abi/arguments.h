/* Where each argument of a call lies: in a register, on the stack, or behind a `va_list`. */
#pragma once

#include "decoder/abi/abi.h"

enum argument_type {
    ARGUMENT_WORD,    /* an int, a long or a pointer */
    ARGUMENT_64_BITS, /* a long long */
    ARGUMENT_DOUBLE,
};

struct argument_location {
    enum { IN_GENERAL_REGISTER, IN_VECTOR_REGISTER, IN_MEMORY } kind;
    unsigned size;    /* in bytes; a value wider than a general register goes on in the next */
    unsigned index;   /* into the ABI's `arguments`, or a vector's number */
    uint64_t address; /* of one in memory */
};

/* What is left of the registers of one kind, or of their copies that a `va_list` points to. */
struct register_area {
    unsigned next, count;
    uint64_t saved_at; /* the address of the first one's copy */
};

struct argument_cursor {
    const struct abi *abi;
    struct register_area general, vectors;
    bool are_saved;
    uint64_t stack;
};

/* At a call's first argument. `stack` is the caller's stack pointer before the call instruction. */
struct argument_cursor arguments_of_call(const struct abi *abi, uint64_t stack);

/* At the `...` that follows `fixed` arguments of one word each. */
struct argument_cursor arguments_after_fixed(const struct abi *abi, uint64_t stack, unsigned fixed);

enum { VA_LIST_MAX_SIZE = 32 };

/* The size of the structure that a `va_list` argument points to, or 0 if there is none. */
unsigned va_list_size(const struct abi *abi);

/*
 * At the next value of a `va_list`. `argument` is what the call was given, and `structure` the
 * va_list_size() bytes that lay there. False if no compiler would have made them so.
 */
bool arguments_of_va_list(const struct abi *abi, uint64_t argument, const uint8_t *structure,
                          struct argument_cursor *cursor);

struct argument_location arguments_take(struct argument_cursor *cursor, enum argument_type type);
