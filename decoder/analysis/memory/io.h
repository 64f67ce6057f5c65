/* The buffers that one call took in and gave out. It belongs to one thread. */
#pragma once

#include "decoder/analysis/memory/call_bytes.h"

enum { IO_MOST_BYTES = 4096, IO_MOST_BUFFERS = 1 << 17 };

struct io_buffer {
    uint64_t address, size;
    uint8_t side;
    uint8_t argument;    /* that points at it, or NO_ARGUMENT */
    bool is_result;      /* the call returns a pointer to it */
    bool is_guessed;     /* its length comes from a call whose range is only bounded */
    bool is_unconfirmed; /* code of unknown effect may have changed a byte that shows */
};

struct io {
    /* In before out; on each side those of the arguments, the result's, and the rest by address. */
    ARRAY(struct io_buffer) buffers;
    struct shadow shadow;
    bool has_unseen;
};

/*
 * For a complete call of traced code, of which `argument_count` arguments mean something. `io`
 * starts zeroed, and is to be freed even after a failure.
 */
bool io_find(const struct memory *memory, const struct call *call, unsigned argument_count,
             struct io *io, struct task *task);
void io_free(struct io *io);

/* One of a buffer's first IO_MOST_BYTES, or -1 if it is unknown or the call passed over it. */
int io_byte(const struct io *io, const struct io_buffer *buffer, uint64_t offset);
