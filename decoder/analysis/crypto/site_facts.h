/* What the code that ran tells by itself, before any value is looked at. Constant once made. */
#pragma once

#include "decoder/analysis/crypto/signature.h"

struct site_facts {
    uint64_t constant;       /* that the instruction has in it or completes, or 0 */
    uint32_t results;        /* the general registers that it may write: a record can list all */
    uint8_t signature, part; /* that running it is a clue to */
    bool is_xor;
    bool restores; /* its caller's registers, whose values are not this function's */
};

/* A zeroed one is empty. */
struct code_facts {
    ARRAY(struct site_facts) by_site;
    ARRAY(struct shifts) by_function;
};

bool code_facts_make(struct code_facts *code_facts, const struct trace *trace, struct task *task);
void code_facts_free(struct code_facts *code_facts);

enum { NO_PAD = -1 };

/* If the value's low `bytes` (1 or 4) all equal an HMAC pad, gives that pad's first part. */
static inline int pad_part(uint32_t value, unsigned bytes)
{
    uint32_t ones = bytes == 1 ? 1 : 0x01010101;
    return value == 0x36 * ones ? 0 : value == 0x5c * ones ? OUTER_PAD_PARTS : NO_PAD;
}
