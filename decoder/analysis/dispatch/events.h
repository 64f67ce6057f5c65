/*
 * The first stage of the scan for dispatchers: what a chunk's instructions mean to the candidates.
 * It needs nothing from other chunks, so it runs on many threads.
 */
#pragma once

#include "decoder/analysis/dispatch/candidates.h"

enum dispatch_event_kind {
    EVENT_THREAD,   /* thread `value` goes on with `site` */
    EVENT_PAUSE,    /* it stops after `site`, which ran at `level` */
    EVENT_POSITION, /* the candidate's next step is at position `value` */
    EVENT_HANDLER, /* the branch at site `value`, which ran at `level`, has led to handler `site` */
    EVENT_UNWIND,  /* the calls deeper than `level` have ended */
};

struct dispatch_event {
    uint64_t number, value;
    uint32_t site, level;
    uint8_t kind, candidate;
};

/* A zeroed one is empty. */
struct dispatch_events {
    ARRAY(struct dispatch_event) list;
    bool failed;

    bool has_begun;
    uint32_t thread, call, level, lowest_level;
    uint32_t branch; /* the last instruction, if it is a candidate's branch */
    uint64_t last_number;
};

void dispatch_events_begin(struct dispatch_events *events);
void dispatch_events_add_step(struct dispatch_events *events, const struct candidates *candidates,
                              const struct trace *trace, const struct replay *replay,
                              const struct step *step);
bool dispatch_events_end(struct dispatch_events *events, struct error *error);

/* Whether the site that runs after a candidate's branch is a handler. */
static inline bool rule_leads_to_handler(const struct site_rule *rule, uint32_t next)
{
    return rule->brancher && next != rule->goes_on[0] && next != rule->goes_on[1];
}
