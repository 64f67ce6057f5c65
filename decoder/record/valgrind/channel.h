/*
 * The tool's end of the connection to the driver. Valgrind runs one thread at a time, so nothing
 * in the tool needs a lock.
 */
#pragma once

#include "decoder/record/valgrind/valgrind.h"

struct channel {
    struct shared_memory *shared;
    /*
     * An instruction needs no preparation while the records end below this. Whatever calls for
     * another look sets it to NULL.
     */
    uint8_t *fast_end;
    bool is_closed;  /* nothing more is recorded, and the program runs on */
    uint64_t blocks; /* how many have been sent */
};

extern struct channel channel;

void channel_open(Int socket, Int memory_id);

/* Leaves the rest of the trace to the driver, which takes the unfinished block. */
void channel_close(void);

/* Sends the block unless it is empty, and starts the next. The channel may turn out closed. */
void channel_send_block(void);

/* Sends a request and waits for its reply. False if the channel is closed. */
bool channel_ask(const struct request *request, struct reply *reply);
