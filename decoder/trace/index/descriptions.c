#include "decoder/trace/index/descriptions.h"

#include "decoder/qbdt/annotation_read.h"
#include "decoder/trace/index/sites.h"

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
    if (!replay->thread->last.exists || start < block->stream_offset)
        return true;
    struct transfer *transfer = array_add(&indexer->trace->transfers, 1);
    if (transfer) {
        transfer->number = replay->thread->last.number;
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

static bool add_image_part(struct indexer *indexer, const uint8_t *record)
{
    struct image_part part = { record_address(record),
                               indexer_stream_offset(indexer, record) + IMAGE_BYTES,
                               load_le32(record + IMAGE_LENGTH) };
    return !part.size || array_append(&indexer->trace->image, &part, 1);
}

void descriptions_take(struct indexer *indexer, const uint8_t *record)
{
    struct trace *trace = indexer->trace;
    bool kept = true;
    switch (record[0]) {
    case RECORD_CODE:
    case ANNOTATION_CODE_TEXT: sites_take_code(indexer, record); break;
    case RECORD_IMAGE: kept = add_image_part(indexer, record); break;
    case ANNOTATION_INFO: kept = add_info(trace, record); break;
    case ANNOTATION_MEMORY:
        kept = !load_le64(record + MEMORY_LENGTH) || add_transfer(indexer, record);
        break;
    case ANNOTATION_GAP: kept = add_gap(indexer, record); break;
    default:
        indexer->replay.failed |=
            !modules_take(trace->modules, record, indexer->replay.number,
                          indexer_stream_offset(indexer, record), &indexer->replay.error);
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

void descriptions_finish(struct indexer *indexer)
{
    array_sort(&indexer->trace->transfers, compare_transfers);
}
