/* The cryptography that a trace ran or called, from one scan of it. Constant once scanned. */
#pragma once

#include "decoder/analysis/crypto/signature.h"

/* One kind of evidence of one algorithm in one function. Its texts last as long as the trace. */
struct finding {
    struct sighting at; /* its first clue */
    enum algorithm algorithm;
    enum signature_id signature;
    uint64_t count;            /* of different parts, or of calls */
    const char *name, *detail; /* of an API_CALL: see struct crypto_call */
    uint64_t since;            /* the first clue of any finding of its function and algorithm */
};

/* A zeroed one is empty. Those of one function and algorithm are neighbours, by their `since`. */
struct findings {
    ARRAY(struct finding) list;
};

/* Leaves `findings` empty if it fails. */
bool findings_scan(struct findings *findings, const struct trace *trace, unsigned threads,
                   struct task *task);
