/*
 * The index records where a trace's packets are, and divides its events, in time order, into chunks
 * that can each be read alone. A zeroed index is empty. Its only pointers are those of its arrays,
 * so it can be saved. It is constant once built.
 */
#pragma once

#include "decoder/base/progress.h"
#include "decoder/base/saved.h"
#include "decoder/ctf/cursor.h"

struct ctf_packet {
    uint64_t file_offset, size;
    /* The bit at which its readable content ends. The merge lowers it while workers read it. */
    _Atomic uint64_t events_end;
    int64_t begin, end; /* the times that it declares */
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

/* Where one stream's events start in one chunk, and how many of them the chunk has. */
struct ctf_checkpoint {
    uint64_t at, cycles;
    uint32_t packet, event_count;
    uint32_t bytes; /* roughly the size of those events */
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

/* What is needed to read one chunk. */
struct ctf_chunk_start {
    size_t chunk;
    uint64_t first_event;
    const struct ctf_checkpoint *checkpoints;
    size_t checkpoint_count;
};

static inline struct ctf_chunk_start ctf_index_chunk_start(const struct ctf_index *index,
                                                           size_t chunk)
{
    const struct ctf_chunk *entry = &index->chunks.items[chunk];
    return (struct ctf_chunk_start){ chunk, index->firsts.items[chunk],
                                     index->checkpoints.items + entry->first_checkpoint,
                                     entry->checkpoint_count };
}

struct ctf_indexing {
    uint64_t boundary; /* a chunk starts at every multiple of this many events */
    unsigned threads;
    struct progress merging, visiting;
    /*
     * Is called once for each chunk, on any thread, while the merge goes on. It may replay the
     * chunk and count the index's streams. `worker` is below MAX_THREADS, and gets its chunks one
     * at a time and in rising order.
     */
    bool (*visit_chunk)(void *context, const struct ctf_chunk_start *start, unsigned worker,
                        struct error *error);
    void *context;
};

/* The sources must have been hashed. Free the index whatever the result. */
bool ctf_index_build(struct ctf_index *index, const struct ctf_sources *sources,
                     const struct ctf_indexing *indexing, struct task *task);
void ctf_index_saved(struct ctf_index *index, struct saved *saved);
void ctf_index_free(struct ctf_index *index);
