/*
 * Writes an annotated QBDT file: the header, compressed blocks, the index and the footer. One
 * thread at a time may call a writer, which compresses on threads of its own.
 *
 * There are three ways to add to a trace. They may be mixed, and blocks are stored in the order
 * of the calls. After a failure every call fails, and writer_close() still leaves a whole file.
 */
#pragma once

#include "decoder/qbdt/writer_pack.h"

struct writer_header {
    uint32_t arch, register_count, os;
    uint64_t flags; /* any of HAS_MEMORY, HAS_NZCV, HAS_CODE, HAS_VECTORS and HAS_HINTS */
    uint64_t module_base, module_slide, trace_start, trace_end;
    const char *module; /* cut to 255 bytes */
};

struct writer;

/*
 * `fd` is an empty regular file, which the caller closes afterwards. With no `threads`, the
 * caller's thread compresses.
 */
struct writer *writer_open(int fd, unsigned threads, struct error *error);

/* May be called at any time, and again. The file is no trace until it has been. */
bool writer_set_header(struct writer *writer, const struct writer_header *header,
                       struct error *error);

/*
 * The block to encode into, which has room for an instruction and its annotations. It is valid
 * until the next call of the writer.
 */
struct raw_block *writer_block(struct writer *writer, struct error *error);

/*
 * Adds a block that was encoded elsewhere, without copying it. `release` is called exactly once,
 * on any thread and in the order of the blocks, when its buffers are no longer needed.
 */
bool writer_lend_block(struct writer *writer, const struct raw_block *block,
                       void (*release)(void *context), void *context, struct error *error);

/* Adds the block that `packer` holds, which was encoded and compressed elsewhere. */
bool writer_add_packed(struct writer *writer, const struct packer *packer, struct error *error);

/* The bytes stored so far. */
uint64_t writer_size(struct writer *writer);

/*
 * Finishes the file and frees the writer. If any write failed, as on a full disk, the result is
 * false and the file is a whole trace up to some block, whose `ended` line gives the cause.
 */
bool writer_close(struct writer *writer, struct error *error);
