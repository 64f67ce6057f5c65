/* An outside call while its effect on the symbols is worked out. */
#pragma once

#include "decoder/analysis/formula/executor/state.h"

enum { MAX_STRING = 1 << 20 };

struct library_call {
    struct executor *x;
    const struct call *call;
    uint64_t stack; /* where its arguments on the stack begin, or 0 */
    const char *name;
    expr result; /* NO_EXPR while it depends on no symbol */
};

typedef ARRAY(byte_ref) byte_refs;

/* An argument that is in a register. */
expr library_argument(const struct library_call *library, unsigned index, unsigned bits);

/*
 * Appends the string at an address, without its NUL and `most` bytes at most, and makes its length
 * a condition. False if a byte of it is not known.
 */
bool library_read_string(struct executor *x, expr address, uint64_t most, byte_refs *into);
void library_write(struct executor *x, uint64_t address, const byte_ref *bytes, size_t count);

/* Each gives false, having written nothing, if it cannot follow the call. */
bool library_follow_string_call(struct library_call *library);
bool library_follow_format(struct library_call *library);
