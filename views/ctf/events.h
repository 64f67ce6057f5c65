/* events.txt, and the logs that select from it. */
#pragma once

#include "views/ctf/trace.h"

extern const struct view ctf_events_file;

/* Describes the log of that key of the trace's tables. */
void ctf_events_describe(const struct ctf_trace *trace, size_t key, struct log *log);

/* Describes the log of the events from time `first` to `last`, both in. */
bool ctf_events_describe_period(const struct ctf_trace *trace, int64_t first, int64_t last,
                                struct log *log, struct error *error);
