/* The first step of indexing: finds the packets of every file, and sorts them into streams. */
#pragma once

#include "decoder/ctf/index.h"

/* A packet, with the facts that decide its stream and its position in that stream. */
struct ctf_found_packet {
    struct ctf_packet packet;
    uint64_t class_id, stream_id;
    uint64_t order;    /* never decreases within a file */
    uint64_t identity; /* a hash of its times, number and size; 0 if it has no start time */
    uint32_t trace;
    bool by_file;  /* its stream cannot continue in another file, and `stream_id` is the file */
    bool is_exact; /* it has a time and a number, so a match in its own file is a repeat too */
};

struct ctf_found_packets {
    ARRAY(struct ctf_found_packet) list;
};

/* Adds the packets of all files, each file's in their order. */
bool ctf_packets_find(struct ctf_found_packets *candidates, const struct ctf_sources *sources,
                      struct ctf_diagnostics *diagnostics, struct task *task);

/* Fills the index's packets and streams, leaving out packets that repeat. */
bool ctf_streams_group(struct ctf_index *index, struct ctf_found_packets *candidates,
                       const struct ctf_sources *sources, struct task *task);
