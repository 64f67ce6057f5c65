/* The cryptography that a trace ran or called, from one scan of it. Constant once scanned. */
#pragma once

#include "decoder/analysis/crypto/signature.h"
#include "decoder/analysis/scan.h"
#include "decoder/base/saved.h"

/* One kind of evidence of one algorithm in one function. */
struct finding {
    struct run_point at; /* its first clue */
    enum algorithm algorithm;
    enum signature_id signature;
    uint64_t count;            /* of different parts, or of calls */
    const char *name, *detail; /* of an API_CALL: see struct crypto_call */
    uint64_t table, last;      /* of BASE64_CUSTOM: the alphabet's address, and a look-up in it */
    uint64_t since;            /* the first clue of any finding of its function and algorithm */
};

/* A zeroed one is empty. Those of one function and algorithm are neighbours, by their `since`. */
struct findings {
    ARRAY(struct finding) list;
    ARRAY(char) texts; /* each finding's name and detail in turn, ending in NUL; empty for none */
};

/* Makes the consumer of a scan that fills zeroed `findings`. Free them however the scan ends. */
bool findings_consumer(struct findings *findings, const struct trace *trace,
                       struct scan_consumer *consumer, struct task *task);
void findings_saved(struct findings *findings, struct saved *saved);
void findings_free(struct findings *findings);
