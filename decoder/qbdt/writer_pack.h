/* Compresses a block into the two frames that a file stores. A packer is for one thread at a time.
 */
#pragma once

#include "decoder/base/error.h"
#include "decoder/qbdt/encode.h"

/* A zeroed one is ready for use. It holds the block that it packed last. */
struct packer {
    struct ZSTD_CCtx_s *zstd;
    uint8_t *bytes;
    uint32_t size, record_size;
};

bool packer_pack(struct packer *packer, const struct raw_block *block, struct error *error);
void packer_free(struct packer *packer);

/* An empty block with buffers of its own, which raw_block_free() frees. */
bool raw_block_allocate(struct raw_block *block, struct error *error);
void raw_block_free(struct raw_block *block);
