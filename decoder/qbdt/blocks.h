/*
 * The record stream as blocks that can be read alone, whether the file is plain, one zstd frame or
 * many. Tiny frames are read together as one block. A frame too large to decompress for each read
 * is cut up again, into a scratch file.
 *
 * Only the indexing thread changes the list; any thread may read with an unpacker of its own.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/qbdt/header.h"
#include "decoder/qbdt/losses.h"
#include "decoder/qbdt/scratch.h"

enum {
    BLOCK_USUAL = 1 << 20,
    BLOCK_MAX = 4 << 20,
    BLOCK_HEADROOM = 128 << 10, /* free before a block's bytes, for a record begun in the last */
    BLOCK_TAILROOM = 32 << 10,  /* readable after them, so that a reader may overshoot */
};

enum block_place { BLOCK_PLAIN, BLOCK_PACKED, BLOCK_SCRATCH };

struct block {
    uint64_t file_offset;
    uint64_t stream_offset; /* counts annotations too, once blocks_place() has been called */
    uint64_t hash;          /* of the bytes in the file, taken when they were first read */
    uint32_t file_size;
    uint32_t size;          /* of its records */
    uint32_t unpacked_size; /* with its annotations; known from the first reading */
    uint8_t place;          /* enum block_place */
    bool follows_loss;
};

/* How far the list can be believed. Each level is tried when the one before has failed. */
enum blocks_trust { BLOCKS_UNLISTED, BLOCKS_AS_INDEXED, BLOCKS_AS_WALKED, BLOCKS_PROVED };

struct blocks {
    const struct file *file;
    uint64_t flags;
    bool is_annotated;
    uint32_t usual_size; /* small blocks are joined up to this, and a plain file is cut at it */
    enum blocks_trust trust;
    ARRAY(struct block) list;
    struct scratch scratch;
    uint64_t index_offset; /* 0 without a sound footer */
    uint64_t indexed_size; /* the bytes of records that the index promises */
    uint64_t zeros_from;   /* the file offset from which all is zero */
    uint64_t walked;       /* how far into the file a frame that is being cut up has got */
    char index_fault[LOSS_MAX];
    struct losses losses;
};

/* Reads the block index, if there is one. A bad one is no error: see `index_fault`. */
bool blocks_open(struct blocks *blocks, const struct file *file, const struct header *header,
                 uint32_t usual_size, bool nocache, struct error *error);
void blocks_close(struct blocks *blocks);

/* Completes the list, by walking the frames unless the index has given it. */
bool blocks_list(struct blocks *blocks, struct task *task);

/* Lists again, after a block has failed to decompress, and this time proves every frame. */
bool blocks_prove(struct blocks *blocks, struct task *task);

/* Appends a block, or makes the last one longer. Fails past the limit on expansion. */
bool blocks_add(struct blocks *blocks, struct block block, struct error *error);

/* Room to read one block in, reused from one to the next. A zeroed one is ready. */
struct unpacker {
    struct ZSTD_DCtx_s *zstd;
    ARRAY(uint8_t) packed, plain, annotations;
    uint8_t *bytes; /* the block last read, with its headroom and tailroom */
    size_t size;
    size_t held; /* 1 more than that block's number, or 0 */
};

void unpacker_free(struct unpacker *unpacker);

/* Makes `bytes` room for a block of `size` bytes. */
bool unpacker_reserve(struct unpacker *unpacker, size_t size, struct error *error);

/* Decompresses a part of the block, which must come to exactly `size` bytes. */
bool unpacker_decompress(struct unpacker *unpacker, const struct block *block,
                         const uint8_t *packed, size_t packed_size, uint8_t *into, size_t size,
                         struct error *error);

/* Reads and checks a block that need not be in the list. */
bool blocks_try(const struct blocks *blocks, const struct block *block, struct unpacker *unpacker,
                struct error *error);

/* The first reading, which checks the frames and takes the hash. */
bool blocks_read_first(struct blocks *blocks, size_t index, struct unpacker *unpacker,
                       struct error *error);

/* After the first reading of this block and all before it: sets its `stream_offset`. */
bool blocks_place(struct blocks *blocks, size_t index, struct error *error);

/* The last block that starts at or before that place in the stream. */
size_t blocks_find(const struct blocks *blocks, uint64_t stream_offset);

/* Fails if the file no longer holds what the first reading saw. */
bool blocks_read(const struct blocks *blocks, size_t index, struct unpacker *unpacker,
                 struct error *error);
