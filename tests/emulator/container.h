/* A trace's file: plain, one zstd frame, or indexed blocks that are cut without regard to records.
 */
#pragma once

#include <stdio.h>
#include <zstd.h>

#include "tests/emulator/machine.h"

struct container {
    const struct settings *settings;
    FILE *file, *index;
    ZSTD_CCtx *zstd;
    uint8_t *plain, *packed;
    size_t filled, index_size;
    char *index_bytes;
    uint64_t stream_size;
    uint32_t block_count;
};

/* Writes the header. */
void container_open(struct container *container, const struct machine *machine);
void container_close(struct container *container);

void put_bytes(struct container *container, const void *bytes, size_t size);

/* The low `size` bytes, lowest first. */
void put_number(struct container *container, uint64_t number, size_t size);

/* Zeros, or the litter that QBDITrace leaves in the padding of its structs. */
void put_padding(struct container *container, size_t size);

/* With a NUL, and padded to four bytes. */
void put_text(struct container *container, const char *text, size_t length);
