/*
 * What library and system calls read and write, which no record shows. Memory, io.txt and taint all
 * go by this one account. These are pure functions, for any thread.
 */
#pragma once

#include "decoder/trace/replay.h"

enum effect_kind {
    EFFECT_READ,
    /* The others are writes, by where their bytes come from: */
    EFFECT_COPY,    /* byte for byte from `source` */
    EFFECT_FILL,    /* each is `fill`, the low byte of argument `fill_argument` if there is one */
    EFFECT_DERIVED, /* from all that the call reads, and from its `value_arguments` */
    EFFECT_OUTSIDE, /* from a file, the network, chance, or an object that cannot be seen into */
};

enum extent {
    EXTENT_EXACT,
    EXTENT_AT_MOST, /* any number of the first `size` bytes, or none */
    EXTENT_STRING,  /* up to and with a NUL whose place is not known, and `size` bytes at most */
};

enum {
    NO_ARGUMENT = 255,
    MAX_EFFECTS = 16,
    REAL_ARGUMENTS = 8,  /* how many of the vector registers carry floating-point arguments */
    STRING_BOUND = 4096, /* the size of a string that nothing else bounds */
};

/* The address has no tag, and the range is not empty and does not wrap. */
struct effect {
    uint64_t address, size, source;
    /* Its first bytes, where the recorder captured them. They last as replay_api()'s do. */
    const uint8_t *bytes;
    uint32_t byte_count;
    bool ends_in_nul; /* the last byte of an exact range is known to be 0 */
    bool is_context;  /* it stands for the whole of a library's opaque state, such as a digest's */
    uint8_t kind, extent;
    uint8_t argument; /* that points at or into it, or NO_ARGUMENT */
    uint8_t fill, fill_argument;
};

enum result_origin {
    RESULT_OUTSIDE,  /* a status, a handle, a count of bytes received, or nothing at all */
    RESULT_ARGUMENT, /* it is the first argument */
    RESULT_DERIVED,  /* as EFFECT_DERIVED */
    RESULT_FRESH,    /* it points at `allocated` new bytes of heap; 0 if their number is unknown */
};

/* What a `struct peek` can add to a call's effects. */
enum peek_use { PEEK_USELESS, PEEK_NARROWS, PEEK_FINDS_POINTERS };

struct effects {
    const char *name;
    struct effect list[MAX_EFFECTS]; /* the reads come first */
    unsigned count;
    uint8_t result;          /* enum result_origin */
    uint8_t value_arguments; /* a bit for each argument that is data, not a pointer or a size */
    bool is_partial;         /* it may write more than is listed */
    bool reads_more;         /* than is listed, and what it derives depends on that too */
    uint8_t peek_use;
    uint64_t allocated;
    uint64_t released; /* the block of heap that it gives up, or 0 */
};

/*
 * What the requester knows of memory just before the call. With it the ends of strings are found,
 * so that `strcat` becomes an exact copy; without it such ranges are only bounded, and never
 * smaller.
 */
struct peek {
    /* Copies the known bytes from `address` on, `size` at most, and gives how many. */
    size_t (*bytes)(void *context, uint64_t address, uint8_t *into, size_t size);
    void *context;
};

/*
 * The effects of an outside or system call, such as a step's `outgoing`: they come after that
 * step's own accesses. False if nothing is known of the call, or its name is in doubt. `peek` may
 * be NULL.
 */
bool effects_of(const struct trace *trace, const struct replay *replay, const struct call *call,
                const struct peek *peek, struct effects *effects);

/* For a call of which nothing is known: the strings that the recorder captured, as reads. */
void effects_captured(const struct trace *trace, const struct replay *replay,
                      const struct call *call, struct effects *effects);

/* Byte `offset` of the range, or -1 if the effect alone does not tell it. */
static inline int effect_byte(const struct effect *effect, uint64_t offset)
{
    if (offset < effect->byte_count)
        return effect->bytes[offset];
    if (effect->kind == EFFECT_FILL && effect->extent == EXTENT_EXACT)
        return effect->fill;
    return effect->ends_in_nul && offset == effect->size - 1 ? 0 : -1;
}

/* effects_of() by name, for a call whose captured strings, if it has any, are in `api`. */
bool effects_by_name(const struct trace *trace, const char *name, const struct call *call,
                     const struct api_record *api, const struct peek *peek,
                     struct effects *effects);
