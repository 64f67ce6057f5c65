/* Calls of library functions that do cryptography. */
#pragma once

#include "decoder/analysis/crypto/signature.h"

struct crypto_call {
    struct run_point at; /* through a stub, the site and function are those of the stub's caller */
    char name[128];      /* may come from the trace, and is cut if it is longer */
    const char *detail;  /* a constant text for what an argument chose, or NULL */
    enum algorithm algorithm;
};

/* False if the step's outgoing call is of no such function. */
bool crypto_call_of(const struct trace *trace, const struct replay *replay, const struct step *step,
                    struct crypto_call *found);
