/* Calls of library functions that do cryptography. */
#pragma once

#include "decoder/analysis/crypto/signature.h"

/* Its texts last as long as the trace. */
struct crypto_call {
    struct run_point at; /* through a stub, the site and function are those of the stub's caller */
    const char *name;    /* may come from the trace's symbols */
    const char *detail;  /* what an argument chose, or NULL */
    enum algorithm algorithm;
};

/* False if the step's outgoing call is of no such function. */
bool crypto_call_of(const struct trace *trace, const struct replay *replay, const struct step *step,
                    struct crypto_call *found);
