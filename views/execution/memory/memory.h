/* The views of memory: memory/, search/text, search/bytes and calls/N/. */
#pragma once

#include "decoder/analysis/memory/regions.h"
#include "decoder/analysis/memory/string_list.h"
#include "views/execution/execution.h"

extern const struct view buffer_history_file, dump_file, raw_dump_file;
extern const struct view regions_file, strings_file;
extern const struct view text_search_folder, bytes_search_folder;

/* The `resolve` of calls/: a moment names the call that runs then. */
const struct view *call_resolve(const char *name, struct question *question);

static inline struct memory memory_of(const struct execution *execution)
{
    return (struct memory){ execution->trace, execution->log_sizes.footprints.items,
                            execution->threads };
}

/* Values are bytes, or negative where not known. */
void text_value_bytes(struct text *out, const int16_t *values, size_t count);  /* 61??63 */
void text_value_column(struct text *out, const int16_t *values, size_t count); /* |a.c| */

/* `N ADDRESS LEN R|W`, with which the lines of strings.txt and of the searches start. */
void text_sighting(struct text *out, uint64_t number, uint64_t address, uint64_t size,
                   bool is_written);

/* The instructions of `span` that are in the chunk. */
struct span span_in_chunk(const struct log *log, size_t chunk, struct span span);
