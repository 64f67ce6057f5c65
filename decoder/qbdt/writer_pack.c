#include "decoder/qbdt/writer_pack.h"

#include <stdlib.h>
#include <zstd.h>

enum {
    LEVEL = 1,
    /* Readers refuse a file that expands far more than real traces do, as an idle loop would. */
    MAX_EXPANSION = 1000,
    LOOSE_PIECE = 4 << 10,
    MAGIC_SIZE = 4,
    SKIPPABLE_HEAD = 8,
    RECORD_BOUND = ZSTD_COMPRESSBOUND(RECORDS_PER_BLOCK),
    ANNOTATION_BOUND = ZSTD_COMPRESSBOUND(ANNOTATIONS_PER_BLOCK),
};

static bool prepare(struct packer *packer)
{
    if (!packer->bytes)
        packer->bytes = malloc(RECORD_BOUND + ANNOTATION_FRAME_HEAD + ANNOTATION_BOUND);
    if (!packer->zstd && (packer->zstd = ZSTD_createCCtx())) {
        ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
    }
    return packer->bytes && packer->zstd;
}

/* Each piece is flushed, which costs at least four bytes. */
static size_t pack_loosely(struct packer *packer, const uint8_t *records, size_t size)
{
    ZSTD_outBuffer output = { packer->bytes, RECORD_BOUND, 0 };
    ZSTD_inBuffer input = { records, 0, 0 };
    size_t status = ZSTD_CCtx_setPledgedSrcSize(packer->zstd, size);
    while (input.pos < size && !ZSTD_isError(status)) {
        input.size = size - input.pos > LOOSE_PIECE ? input.pos + LOOSE_PIECE : size;
        status = ZSTD_compressStream2(packer->zstd, &output, &input,
                                      input.size == size ? ZSTD_e_end : ZSTD_e_flush);
    }
    return ZSTD_isError(status) ? status : output.pos;
}

/* Gives the size of the skippable frame, or 0 if memory ran out. */
static size_t pack_annotations(struct packer *packer, const struct raw_block *block, uint8_t *frame)
{
    size_t size = block->annotation_end - block->annotations, frame_size = ANNOTATION_FRAME_HEAD;
    if (size) {
        /* The head then overwrites the inner frame's magic number, which is not stored. */
        size_t packed = ZSTD_compress2(packer->zstd, frame + ANNOTATION_FRAME_HEAD - MAGIC_SIZE,
                                       ANNOTATION_BOUND, block->annotations, size);
        if (ZSTD_isError(packed))
            return 0;
        frame_size += packed - MAGIC_SIZE;
    }
    uint32_t head[] = { ANNOTATION_FRAME_MAGIC, (uint32_t)(frame_size - SKIPPABLE_HEAD),
                        ANNOTATION_SIGNATURE, ANNOTATION_VERSION, (uint32_t)size };
    encode_bytes(frame, head, sizeof head);
    return frame_size;
}

bool packer_pack(struct packer *packer, const struct raw_block *block, struct error *error)
{
    if (!prepare(packer))
        return fail_memory(error);
    packer->record_size = (uint32_t)(block->record_end - block->records);
    size_t records = ZSTD_compress2(packer->zstd, packer->bytes, RECORD_BOUND, block->records,
                                    packer->record_size);
    if (!ZSTD_isError(records) && records < packer->record_size / MAX_EXPANSION)
        records = pack_loosely(packer, block->records, packer->record_size);
    size_t annotations =
        ZSTD_isError(records) ? 0 : pack_annotations(packer, block, packer->bytes + records);
    packer->size = (uint32_t)(records + annotations);
    return annotations || fail_memory(error);
}

void packer_free(struct packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    free(packer->bytes);
    *packer = (struct packer){ 0 };
}

bool raw_block_allocate(struct raw_block *block, struct error *error)
{
    uint8_t *bytes = malloc(RECORDS_PER_BLOCK + ANNOTATIONS_PER_BLOCK);
    if (!bytes)
        return fail_memory(error);
    *block = raw_block_over(bytes, bytes + RECORDS_PER_BLOCK);
    return true;
}

void raw_block_free(struct raw_block *block)
{
    free(block->records);
    *block = (struct raw_block){ 0 };
}
