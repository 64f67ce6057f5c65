/* One system or outside call as strace or ltrace would print it. */
#pragma once

#include "decoder/abi/prototypes.h"
#include "decoder/analysis/memory/call_effects.h"
#include "views/execution/execution.h"

enum { DECODED_ARGUMENTS = MAX_ARGUMENTS };

/* A call while its line is made. Its texts are reused for the next call, to save allocations. */
struct decoded_call {
    const struct execution *execution;
    const struct replay *replay;
    const struct call *call;
    struct named_call named;
    const struct prototype *prototype; /* NULL if the call's types are not known */
    const struct peek *peek;
    struct text arguments[DECODED_ARGUMENTS];
};

/* Call this with PEEK_BEFORE for the call's inputs, and then with PEEK_AFTER for what it wrote. */
void decoded_call_spell(struct decoded_call *decoded, enum peek_time time);

/* `N ADDRESS CALL = RESULT` */
void decoded_call_write(const struct decoded_call *decoded, struct text *out);
