/*
 * The first pass over one stream. It finds where each packet's readable events end, so that later
 * passes meet no damage. It also counts what the tracer lost, and times that are out of order.
 */
#pragma once

#include "decoder/ctf/index.h"

/* How often each kind of unexpected time was seen, in all streams. */
struct ctf_time_anomalies {
    uint64_t unended_packets, overlapping_packets, outside_events, overflows;
};

struct ctf_stream_scan {
    struct ctf_cursor cursor;
    struct ctf_index *index;
    struct ctf_time_anomalies *anomalies;
    struct ctf_stream *stream;
    struct ctf_packet *packet; /* NULL before the first */
    uint64_t zeros_at;         /* the bit from which an endless packet has only zeros */
    struct ctf_role_value number, discarded; /* of the packet before */
    int64_t last_time;
    uint64_t backward_steps, mixed_order_events;
};

/* Reads the stream's next event into the cursor, or sets `*ended`. */
bool ctf_stream_scan_next(struct ctf_stream_scan *scan, bool *ended, struct task *task);

void ctf_time_anomalies_report(const struct ctf_time_anomalies *anomalies,
                               struct ctf_messages *warnings);
