#include "decoder/qbdt/annotation_frame.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "decoder/qbdt/annotation_read.h"

enum {
    FRAME_LENGTH = 4,
    FRAME_SIGNATURE = 8,
    FRAME_VERSION = 12,
    FRAME_ENTRIES_SIZE = 16,
    MAGIC_SIZE = 4,
    ENTRY_OFFSET_SIZE = 4,
    DETECTION_BYTES = 2 * BLOCK_USUAL,
};

static bool is_annotation_frame(const uint8_t *at, size_t available)
{
    return available >= ANNOTATION_FRAME_HEAD && load_le32(at) == ANNOTATION_FRAME_MAGIC &&
           load_le32(at + FRAME_SIGNATURE) == ANNOTATION_SIGNATURE;
}

/* The frame after the first block. If that block is damaged, any such frame will do. */
static const uint8_t *find_first_frame(const uint8_t *bytes, size_t size)
{
    size_t first = ZSTD_findFrameCompressedSize(bytes, size);
    if (ZSTD_isError(first))
        first = 0;
    else if (size - first >= MAGIC_SIZE && load_le32(bytes + first) == ZSTD_MAGICNUMBER)
        return NULL;
    for (size_t i = 0; i < size; i++) {
        size_t at = (first + i) % size;
        if (is_annotation_frame(bytes + at, size - at))
            return bytes + at;
    }
    return NULL;
}

bool annotation_frames_detect(const struct file *file, bool *is_annotated, struct error *error)
{
    size_t size = min_u64(file->size - HEADER_SIZE, DETECTION_BYTES);
    uint8_t *bytes = malloc(size + 1);
    bool sound = bytes ? file_read(file, HEADER_SIZE, bytes, size, error) : fail_memory(error);
    const uint8_t *frame = sound ? find_first_frame(bytes, size) : NULL;
    *is_annotated = frame;
    if (frame && load_le32(frame + FRAME_VERSION) != ANNOTATION_VERSION)
        sound =
            fail(error,
                 "the trace's annotations are of version %" PRIu32
                 ", and this qbdtfs reads only version %d: use the one that wrote it, or a newer",
                 load_le32(frame + FRAME_VERSION), ANNOTATION_VERSION);
    free(bytes);
    return sound;
}

size_t annotated_block_size(const uint8_t *packed, size_t available)
{
    size_t records = ZSTD_findFrameCompressedSize(packed, available);
    if (ZSTD_isError(records) || !is_annotation_frame(packed + records, available - records))
        return 0;
    uint64_t frame = (uint64_t)FRAME_SIGNATURE + load_le32(packed + records + FRAME_LENGTH);
    return frame >= ANNOTATION_FRAME_HEAD && frame <= available - records ? records + frame : 0;
}

static bool fail_broken(const struct block *block, struct error *error)
{
    return fail(error, "byte %" PRIu64 ": the block's annotations are broken", block->file_offset);
}

/* Decompresses the entries. The inner frame's magic number is put back over the field before it. */
static bool unpack_entries(const struct block *block, uint8_t *frame, size_t frame_size,
                           struct unpacker *unpacker, struct error *error)
{
    uint32_t size = load_le32(frame + FRAME_ENTRIES_SIZE), magic = htole32(ZSTD_MAGICNUMBER);
    unpacker->annotations.count = 0;
    if (load_le32(frame + FRAME_VERSION) != ANNOTATION_VERSION || size > ANNOTATIONS_PER_BLOCK ||
        (!size && frame_size != ANNOTATION_FRAME_HEAD))
        return fail_broken(block, error);
    if (!array_reserve(&unpacker->annotations, size))
        return fail_memory(error);
    unpacker->annotations.count = size;
    memcpy(frame + FRAME_ENTRIES_SIZE, &magic, sizeof magic);
    return !size || unpacker_decompress(unpacker, block, frame + FRAME_ENTRIES_SIZE,
                                        frame_size - FRAME_ENTRIES_SIZE,
                                        unpacker->annotations.items, size, error);
}

/* Adds up the sizes of the annotations. False if the entries are out of order or out of bounds. */
static bool measure_entries(const struct unpacker *unpacker, uint32_t records_size, size_t *total)
{
    const uint8_t *at = unpacker->annotations.items, *end = at + unpacker->annotations.count;
    *total = 0;
    for (uint32_t last = 0; end - at >= ENTRY_OFFSET_SIZE + ANNOTATION_BODY;) {
        uint32_t offset = load_le32(at), size = annotation_size(at + ENTRY_OFFSET_SIZE);
        at += ENTRY_OFFSET_SIZE;
        if (offset < last || offset > records_size || size < ANNOTATION_BODY || size > end - at ||
            *at < ANNOTATION_INFO)
            return false;
        last = offset;
        at += size;
        *total += size;
    }
    return at == end;
}

/* The records lie `gap` bytes too far on. They move down, and the annotations go between them. */
static void interleave(const struct unpacker *unpacker, size_t gap)
{
    const uint8_t *entry = unpacker->annotations.items;
    uint8_t *to = unpacker->bytes;
    for (uint32_t moved = 0; gap;) {
        uint32_t offset = load_le32(entry), size = annotation_size(entry + ENTRY_OFFSET_SIZE);
        memmove(to, to + gap, offset - moved);
        to += offset - moved;
        memcpy(to, entry + ENTRY_OFFSET_SIZE, size);
        to += size;
        gap -= size;
        moved = offset;
        entry += ENTRY_OFFSET_SIZE + size;
    }
}

bool annotated_block_unpack(const struct block *block, struct unpacker *unpacker,
                            struct error *error)
{
    uint8_t *packed = unpacker->packed.items;
    size_t total, records = ZSTD_findFrameCompressedSize(packed, block->file_size);
    if (!block->file_size || annotated_block_size(packed, block->file_size) != block->file_size)
        return fail_broken(block, error);
    if (!unpack_entries(block, packed + records, block->file_size - records, unpacker, error))
        return false;
    if (!measure_entries(unpacker, block->size, &total))
        return fail_broken(block, error);
    if (!unpacker_reserve(unpacker, block->size + total, error) ||
        !unpacker_decompress(unpacker, block, packed, records, unpacker->bytes + total, block->size,
                             error))
        return false;
    interleave(unpacker, total);
    return true;
}
