/*
 * Where a trace's packets are, and its events in time order, cut into chunks that can each be read
 * alone. A zeroed index is empty. It holds no pointer but its arrays', and is constant once built.
 */
#pragma once

#include "decoder/base/progress.h"
#include "decoder/base/saved.h"
#include "decoder/ctf/cursor.h"

struct ctf_packet {
    uint64_t file_offset, size;
    uint64_t events_end; /* in bits: the end of its content, or of what can be read of that */
    int64_t begin, end;  /* times, as it declares them */
    uint64_t event_count, lost_events, lost_packets;
    uint32_t file, stream;
    bool is_endless;                 /* it declares no size, and so fills its file */
    bool counts_events, is_numbered; /* whether it can tell of lost events, and of lost packets */
};

/* Streams are in the order that breaks ties in time. */
struct ctf_stream {
    uint64_t class_id, id;
    uint32_t trace;
    uint32_t first_packet, packet_count;
    uint64_t event_count, lost_events, lost_packets;
};

/* The checkpoint of one stream in one chunk: its next `event_count` events, from this place on. */
struct ctf_checkpoint {
    uint64_t at, cycles;
    uint32_t packet, event_count;
    uint32_t bytes; /* about how many they take */
};

struct ctf_chunk {
    uint64_t first_checkpoint, checkpoint_count;
    int64_t earliest, latest;
};

struct ctf_totals {
    uint64_t events, lost_events, lost_packets;
    int64_t earliest, latest; /* of the events that have a time; else CTF_NO_TIME */
};

struct ctf_index {
    ARRAY(struct ctf_packet) packets; /* by stream */
    ARRAY(struct ctf_stream) streams;
    ARRAY(struct ctf_checkpoint) checkpoints;
    ARRAY(struct ctf_chunk) chunks;
    ARRAY(uint64_t) firsts; /* each chunk's first event, then the number of events */
    struct ctf_totals totals;
    struct ctf_diagnostics diagnostics;
};

struct ctf_indexing {
    uint64_t boundary; /* a chunk starts at every multiple of this many events */
    struct progress progress;
};

/* The sources must have been hashed. Free the index whatever the result. */
bool ctf_index_build(struct ctf_index *index, const struct ctf_sources *sources,
                     const struct ctf_indexing *indexing, struct task *task);
void ctf_index_saved(struct ctf_index *index, struct saved *saved);
void ctf_index_free(struct ctf_index *index);
