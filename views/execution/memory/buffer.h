/* The word BUFFER of a path: `ADDRESS+LEN`, `static-ADDRESS+LEN` or `x2+LEN`. */
#pragma once

#include "decoder/arch/address.h"
#include "views/execution/execution.h"

enum { BUFFER_USUAL = 64, BUFFER_MAX = 1 << 20, REGISTER_NAME_MAX = 7 };

enum buffer_base { BUFFER_RUNTIME, BUFFER_STATIC, BUFFER_REGISTER };

struct buffer_name {
    enum buffer_base base;
    uint64_t address, size;
    char register_name[REGISTER_NAME_MAX + 1];
};

/* It is not empty, does not wrap, and has BUFFER_MAX bytes at most. */
struct buffer {
    uint64_t address; /* without its tag: compare with address_untagged() */
    uint64_t size;
    uint64_t tag; /* the top byte as it was given, in its place */
};

/* Needs no trace, so it takes a register of any architecture, and a length past the limit. */
bool buffer_parse(struct word word, struct buffer_name *name);

/*
 * The checks that need no moment, quick enough for an `exists`: fail_limit() past BUFFER_MAX, and
 * fail_missing() for a register of another architecture.
 */
bool buffer_check(const struct trace *trace, const struct buffer_name *name, struct error *error);

/*
 * Checks it and finds where it lies at `moment`, which need not be settled and only matters to a
 * register: that costs the replay of one chunk. Fails with fail_missing() if its value is unknown.
 */
bool buffer_settle(const struct execution *execution, const struct buffer_name *name,
                   struct moment moment, struct buffer *buffer, struct error *error);
