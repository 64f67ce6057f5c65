/*
 * Byte strings by number, kept compressed: in memory while they are few, and then in a scratch
 * file. A zeroed spool is empty. Once all are added, any thread may read.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/file.h"

struct spooled {
    uint64_t key, offset;
    uint32_t packed_size, size;
};

struct spool {
    ARRAY(struct spooled) entries;
    ARRAY(uint8_t) memory; /* what comes after the file's bytes */
    struct file file;
    bool has_file, is_refused;
    struct ZSTD_CCtx_s *compressor;
};

/* Each key at most once. An empty string is left out. */
bool spool_add(struct spool *spool, uint64_t key, const void *bytes, size_t size,
               struct error *error);

/* Ends the adding. */
void spool_seal(struct spool *spool);

/* 0 if there is no such string. */
size_t spool_size(const struct spool *spool, uint64_t key);
bool spool_read(const struct spool *spool, uint64_t key, void *into, struct error *error);
void spool_free(struct spool *spool);
