/*
 * An executable being read, from a file or from memory. Only the tables and the code are fetched,
 * so that gigabytes of debugging data cost nothing.
 */
#pragma once

#include "decoder/base/file.h"
#include "decoder/symbols/catalog.h"

struct image {
    const struct file *file; /* or NULL, and then: */
    const uint8_t *memory;
    uint64_t start, size; /* the part in use: all of it, or one slice of a fat file */
    uint64_t fetched;     /* so far; capped, or tables that overlap could take forever */
    bool is_installed;    /* it is a module of a program that is being recorded on this machine */
    const struct arch *arch;
    struct catalog *catalog;
};

/* Some bytes of the image, for their holder to free. */
struct image_bytes {
    uint8_t *bytes;
    uint64_t size;
};

/* Reads an ELF or Mach-O file into the catalog. */
void image_read(struct image *image);

/* As much of the range as there is, with a warning about `what` if that is not all of it. */
struct image_bytes image_fetch(struct image *image, uint64_t offset, uint64_t size,
                               const char *what);

/* Notes that the loaded image covers this range of addresses. */
void image_cover(struct image *image, uint64_t address, uint64_t size);

void image_refuse(struct image *image, const char *what_it_is);
void image_refuse_arch(struct image *image);

/* The string at `offset` in a table, with the most bytes that it can have; "" if out of range. */
const char *image_string(struct image_bytes strings, uint64_t offset, size_t *limit);

/* The readers of each format. */
void elf_read(struct image *image);
void macho_read(struct image *image);
void macho_read_fat(struct image *image);
