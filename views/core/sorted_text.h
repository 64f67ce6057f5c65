/*
 * Speeds up reading many slices of one log, such as every function's part of trace.txt. Each slice
 * decodes every chunk that it has a line in, so reading them all would decode a chunk once for each
 * slice in it. When that starts to happen, the whole log is written once, sorted by slice, into a
 * compressed scratch file, and the slices are read from there. Any thread may call these.
 */
#pragma once

#include "decoder/base/cache.h"
#include "decoder/base/file.h"
#include "decoder/base/once.h"
#include "views/core/tables.h"
#include "views/core/text.h"

/* A chunk's text, cut wherever its lines go over from one slice to another. */
struct sliced_text {
    struct text text;
    ARRAY(struct slice_start) starts;
};

struct slice_start {
    uint32_t slice;
    size_t offset;
};

/* Says that what is written from now on belongs to `slice`. A failure shows in the text. */
void sliced_text_switch(struct sliced_text *sliced, uint32_t slice);

struct sorted_source {
    /* Writes the chunk's lines of all slices. It runs on many threads. */
    bool (*write)(const struct sorted_source *source, size_t chunk, struct sliced_text *out,
                  struct error *error);
    const void *trace;
    uint64_t key;
    size_t chunk_count, slice_count;
    unsigned threads;
    bool may_use_cache;   /* as for temporary_file() */
    uint64_t limit_bytes; /* of the scratch file; 0 for the default */
};

/* Some text of one slice, compressed. */
struct sorted_frame {
    uint64_t text_offset, file_offset;
    uint32_t slice, size, packed_size;
};

struct sorted_text {
    struct sorted_source source;
    atomic_size_t slices_read, chunks_decoded;
    struct once sorting;
    /* Constant once sorted. If the file reached its limit, each slice has only its start there. */
    struct file file;
    ARRAY(struct sorted_frame) frames; /* by slice and offset */
};

void sorted_text_init(struct sorted_text *sorted, struct sorted_source source);
/* It also accepts a zeroed one. */
void sorted_text_free(struct sorted_text *sorted);

/* Counts a chunk that was decoded for one slice. */
void sorted_text_note_decoding(struct sorted_text *sorted, bool is_first_of_slice);

/*
 * Sorts the text if so many slices have been read that it would pay. Fails only if the task is
 * interrupted: after any other failure the slices are read as before.
 */
bool sorted_text_prepare(struct sorted_text *sorted, struct task *task);

/* The frame that holds that byte of the slice, or NULL if it must be read the slow way. */
const struct sorted_frame *sorted_text_find(const struct sorted_text *sorted, uint32_t slice,
                                            uint64_t offset);
bool sorted_text_read(const struct sorted_text *sorted, const struct sorted_frame *frame,
                      struct cached *text, struct error *error);
