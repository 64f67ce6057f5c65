/* The annotations that go into the index: lines of info.txt, and what happened to memory unseen. */
#include "decoder/qbdt/annotation_read.h"
#include "decoder/trace/index/learn.h"

enum { MOST_INFO_BYTES = 256 << 10, MAX_TRANSFERS = 1 << 26 };

/* Lines past the first MOST_INFO_BYTES are dropped, but how the run ended comes last and is kept.
 */
static bool add_info(struct trace *trace, const uint8_t *annotation)
{
    const char *text = (const char *)annotation + ANNOTATION_BODY;
    size_t length = strnlen(text, annotation_size(annotation) - ANNOTATION_BODY);
    size_t room = annotation[ANNOTATION_TYPE] == INFO_ENDED ? 2 * MOST_INFO_BYTES : MOST_INFO_BYTES;
    if (trace->info.count > room)
        return true;
    char *line = array_add(&trace->info, length + 2);
    if (line) {
        line[0] = (char)annotation[ANNOTATION_TYPE];
        memcpy(line + 1, text, length);
    }
    return line;
}

static bool add_transfer(struct indexer *indexer, const uint8_t *annotation)
{
    const struct replay *replay = &indexer->replay;
    const struct block *block = &indexer->trace->blocks.list.items[indexer->block];
    uint64_t start = indexer_stream_offset(indexer, annotation);
    /* Only a malformed block can leave one lying across its edge. */
    if (!replay->thread->has_run || start < block->stream_offset)
        return true;
    struct transfer *transfer = array_add(&indexer->trace->transfers, 1);
    if (transfer) {
        transfer->number = replay->thread->last_number;
        transfer->done_before = replay->number;
        transfer->address = record_address(annotation);
        transfer->length = load_le64(annotation + MEMORY_LENGTH);
        transfer->stream_offset = start + MEMORY_BYTES;
        transfer->byte_count = annotation_size(annotation) - MEMORY_BYTES;
        transfer->is_write = annotation[ANNOTATION_TYPE] == MEMORY_WRITTEN;
    }
    return transfer;
}

static bool add_gap(struct indexer *indexer, const uint8_t *annotation)
{
    if (!(annotation[ANNOTATION_TYPE] & GAP_CHANGES_MEMORY))
        return true;
    struct memory_gap gap = { indexer->replay.number, record_address(annotation),
                              load_le64(annotation + GAP_LENGTH) };
    return array_append(&indexer->trace->memory_gaps, &gap, 1);
}

void learn_annotation(struct indexer *indexer, const uint8_t *annotation)
{
    struct trace *trace = indexer->trace;
    bool kept = true;
    switch (annotation[0]) {
    case ANNOTATION_INFO: kept = add_info(trace, annotation); break;
    case ANNOTATION_MEMORY:
        kept = !load_le64(annotation + MEMORY_LENGTH) || add_transfer(indexer, annotation);
        break;
    case ANNOTATION_GAP: kept = add_gap(indexer, annotation); break;
    default: learn_record(indexer, annotation);
    }
    if (!kept)
        machine_out_of_memory(&indexer->replay);
    if (trace->transfers.count + trace->memory_gaps.count > MAX_TRANSFERS) {
        indexer->replay.failed = true;
        error_set(&indexer->replay.error, ERROR_LIMIT,
                  "more memory annotations than the limit of %d", MAX_TRANSFERS);
    }
}

static int compare_transfers(const void *a, const void *b)
{
    const struct transfer *first = a, *second = b;
    return first->number != second->number ? ORDER(first->number, second->number)
                                           : ORDER(first->stream_offset, second->stream_offset);
}

void learn_annotations_complete(struct indexer *indexer)
{
    array_sort(&indexer->trace->transfers, compare_transfers);
}
