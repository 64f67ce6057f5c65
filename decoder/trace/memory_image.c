#include "decoder/trace/memory_image.h"

#include "decoder/arch/address.h"

bool first_image_read(const struct trace *trace, uint64_t address, uint64_t size,
                      void (*take)(void *context, uint64_t address, const uint8_t *bytes,
                                   size_t size),
                      void *context, struct error *error)
{
    struct unpacker unpacker = { 0 };
    bool sound = true;
    for (size_t i = 0; sound && i < trace->image.count; i++) {
        const struct image_part *part = &trace->image.items[i];
        uint64_t start = address_untagged(trace->arch, part->address);
        uint64_t room = address_room(trace->arch, start, part->size);
        if (!ranges_overlap(start, room, address, size))
            continue;
        uint64_t at = max_u64(start, address), offset = part->stream_offset + (at - start);
        uint64_t left = min_u64(room - (at - start), size - (at - address));
        for (size_t index = blocks_find(&trace->blocks, offset);
             sound && left && index < trace->blocks.list.count; index++) {
            const struct block *block = &trace->blocks.list.items[index];
            uint64_t skipped = offset - block->stream_offset;
            if (skipped > block->unpacked_size)
                break;
            size_t piece = min_u64(left, block->unpacked_size - skipped);
            if ((sound = blocks_read(&trace->blocks, index, &unpacker, error)))
                take(context, at, unpacker.bytes + skipped, piece);
            at += piece, offset += piece, left -= piece;
        }
    }
    unpacker_free(&unpacker);
    return sound;
}
