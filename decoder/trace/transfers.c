#include "decoder/trace/transfers.h"

#include "decoder/trace/replay/machine.h"

const struct transfer *trace_transfers(const struct trace *trace, uint64_t first, uint64_t last,
                                       size_t *count)
{
    const struct transfer *all = trace->transfers.items;
    size_t start = count_while(i, trace->transfers.count, all[i].number < first);
    *count = count_while(i, trace->transfers.count - start, all[start + i].number <= last);
    return *count ? all + start : NULL;
}

const struct memory_gap *trace_memory_gaps(const struct trace *trace, uint64_t first, uint64_t last,
                                           size_t *count)
{
    const struct memory_gap *all = trace->memory_gaps.items;
    size_t start = count_while(i, trace->memory_gaps.count, all[i].number < first);
    *count = count_while(i, trace->memory_gaps.count - start, all[start + i].number <= last);
    return *count ? all + start : NULL;
}

const uint8_t *transfer_bytes(const struct trace *trace, const struct transfer *transfer,
                              const struct replay *replay, struct transfer_reader *reader,
                              struct error *error)
{
    size_t index = blocks_find(&trace->blocks, transfer->stream_offset - 1);
    const struct block *block = &trace->blocks.list.items[index];
    uint64_t offset = transfer->stream_offset - block->stream_offset;
    if (replay && replay->unpacker.held == index + 1)
        return replay->unpacker.bytes + offset;
    return blocks_read(&trace->blocks, index, &reader->unpacker, error)
               ? reader->unpacker.bytes + offset
               : NULL;
}

void transfer_reader_free(struct transfer_reader *reader)
{
    unpacker_free(&reader->unpacker);
}
