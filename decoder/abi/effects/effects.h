/*
 * What a library or system call reads and writes, worked out from its name, its arguments and its
 * result. This knows nothing of traces: analysis/memory/call_effects.h applies it to their calls.
 * These are pure functions, and any thread may call them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "decoder/abi/abi.h"

enum effect_kind {
    EFFECT_READ,
    /* The others are writes. They differ in where their bytes come from. */
    EFFECT_COPY,      /* byte for byte from `source` */
    EFFECT_FILL,      /* each is `fill`, which is the low byte of the one in `inputs`, if any */
    EFFECT_CONVERTED, /* from `inputs` and the `source_size` bytes at `source`, as `%d` makes them
                       */
    EFFECT_DERIVED,   /* from all that the call reads, and from its `value_arguments` */
    EFFECT_OUTSIDE,   /* from a file, the network, chance, or an object that cannot be seen into */
};

enum extent {
    EXTENT_EXACT,
    EXTENT_AT_MOST, /* any number of the first `size` bytes, or none */
    EXTENT_STRING,  /* up to and including a NUL whose place is not known, `size` bytes at most */
};

enum {
    NO_ARGUMENT = 255,
    AT_RESULT = 254, /* stands for the result where an argument's number is expected */
    /* In a set of arguments, the floating-point ones have the bits from FIRST_REAL on. */
    FIRST_REAL = MAX_ARGUMENTS,
    MAX_REALS = 8,
    MAX_EFFECTS = 24,
    MAX_PIECES = 48,
    MAX_CAPTURES = 9,
    STRING_BOUND = 4096, /* the size that is assumed for a string that nothing else bounds */
    UNKNOWN_BYTE = -1,
};

/* A range that a call reads or writes. It is not empty, does not wrap, and has no tag. */
struct effect {
    uint64_t address, size, source;
    /* Its first bytes, where they are known. They lie in a capture or in the struct effects. */
    const uint8_t *bytes;
    uint32_t byte_count;
    uint16_t source_size;
    uint16_t inputs;  /* a set of arguments */
    bool ends_in_nul; /* the last byte of an exact range is known to be 0 */
    bool is_context;  /* it stands for the whole of a library's opaque state, such as a digest's */
    bool has_pieces;  /* the call's `pieces` say the same in more detail */
    uint8_t kind, extent;
    uint8_t argument; /* the one that points at or into it, or NO_ARGUMENT */
    uint8_t fill;
};

enum result_origin {
    RESULT_OUTSIDE,  /* a status, a handle, a count of bytes received, or nothing at all */
    RESULT_ARGUMENT, /* it is the first argument */
    RESULT_DERIVED,  /* as EFFECT_DERIVED */
    RESULT_FRESH,    /* it points at `allocated` new bytes of heap; 0 if their number is unknown */
};

/* What the contents of memory before the call can add to its effects. */
enum peek_use { PEEK_USELESS, PEEK_NARROWS, PEEK_FINDS_POINTERS };

/* It points into itself, so it cannot be copied. */
struct effects {
    const char *name; /* NULL if the call is not in the table; otherwise it lasts for ever */
    unsigned count, piece_count;
    uint8_t result;           /* enum result_origin */
    uint8_t peek_use;         /* enum peek_use */
    uint16_t value_arguments; /* the set of arguments that are data, not a pointer or a size */
    bool is_partial;          /* it may write more than is listed */
    bool reads_more;          /* it may read more than is listed, and derive its output from that */
    bool wants_memory;        /* it asked for a byte that the peek did not know */
    uint64_t allocated;
    uint64_t released; /* the block of heap that it gives up, or 0 */

    struct effect list[MAX_EFFECTS]; /* the reads come first */
    /* Formatted output, in order: the format's own text, each string and each number. */
    struct effect pieces[MAX_PIECES];
    size_t text_size;
    uint8_t text[1024]; /* the bytes that were worked out */
};

/* A string that the recorder copied out of the program. */
struct captured_string {
    const uint8_t *bytes;
    unsigned size;
    uint8_t argument; /* or AT_RESULT */
    bool is_cut;      /* the string goes on beyond these bytes */
};

/* All that is known of one call. */
struct observed_call {
    const struct abi *abi;
    uint64_t arguments[MAX_ARGUMENTS], reals[MAX_REALS], result;
    uint64_t stack;           /* where its arguments on the stack begin, or 0 */
    uint16_t known_arguments; /* a set */
    uint8_t argument_count;   /* as far as the recorder gave them; 0 if it gave none */
    bool has_result;
    bool is_open; /* it was not seen to return */
    bool is_system;
    bool has_failed; /* of a system call */
    unsigned string_count;
    struct captured_string strings[MAX_CAPTURES];
};

enum peek_time { PEEK_BEFORE, PEEK_AFTER };

/*
 * What the caller knows of memory just before and just after the call. With it the ends of strings
 * are found, so that `strcat` becomes an exact copy. Without it such ranges are only bounded, and
 * they are never smaller.
 */
struct peek {
    /* Fills in the values that it knows. All of them start as UNKNOWN_BYTE. */
    void (*fill)(void *context, enum peek_time time, uint64_t address, int16_t *values,
                 size_t size);
    void *context;
};

/*
 * Works out the effects of the function or system call of that name, in any C library's spelling.
 * `name` and `peek` may be NULL. If the table does not have the name, the result is false, and the
 * effects are the captured strings as reads and are marked partial.
 */
bool effects_find(const char *name, const struct observed_call *call, const struct peek *peek,
                  struct effects *effects);

/* Byte `offset` of the range, or UNKNOWN_BYTE if the effect alone does not tell it. */
static inline int effect_byte(const struct effect *effect, uint64_t offset)
{
    if (offset < effect->byte_count)
        return effect->bytes[offset];
    if (effect->kind == EFFECT_FILL && effect->extent == EXTENT_EXACT)
        return effect->fill;
    return effect->ends_in_nul && offset == effect->size - 1 ? 0 : UNKNOWN_BYTE;
}

/* How many bytes from its start the range certainly covers. */
static inline uint64_t effect_sure_size(const struct effect *effect)
{
    if (effect->extent == EXTENT_EXACT)
        return effect->size;
    uint64_t size = effect->byte_count + (uint64_t)(effect->extent == EXTENT_STRING);
    return size < effect->size ? size : effect->size;
}
