/*
 * Where the readers of images and lists put what they find. The first fault sticks: it is left in
 * `error`, and every later addition does nothing, so a reader need not check each one.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/symbols/symbols.h"

enum {
    SYMBOL_NAME_MAX = 4096, /* a longer name is cut */
    CATALOG_MAX_SYMBOLS = 4 << 20,
    CATALOG_MAX_NAME_BYTES = 512 << 20,
};

/* Of several names for an address, that of the earliest origin is kept. */
enum name_origin { FROM_LIST, FROM_TRACE, FROM_RESOLVER, FROM_IMAGE, FROM_STUB, FROM_PLACEHOLDER };
enum binding { BINDING_GLOBAL, BINDING_WEAK, BINDING_LOCAL };

struct candidate {
    struct symbol symbol;
    uint8_t origin;  /* enum name_origin */
    uint8_t binding; /* enum binding */
};

struct code_range {
    uint64_t address, size;
    uint8_t *bytes;
};

struct catalog {
    ARRAY(struct candidate) candidates;
    ARRAY(struct code_range) code;
    ARRAY(char *) pages; /* of names, which never move */
    size_t page_used;
    uint64_t input_size;             /* of the files so far */
    uint64_t image_start, image_end; /* the addresses that the image takes when loaded */
    char warning[512];
    bool demangles;
    bool failed;
    struct error *error;
};

void catalog_free(struct catalog *catalog);

/* Copies `candidate` with the name `prefix` + `name`, which ends at `limit` bytes or at a NUL. */
void catalog_add(struct catalog *catalog, struct candidate candidate, const char *prefix,
                 const char *name, size_t limit);

/* A function of which only the start is known. catalog_name_starts() names it. */
void catalog_add_start(struct catalog *catalog, uint64_t address);
void catalog_name_starts(struct catalog *catalog);

/* Takes `bytes` over, even on failure. */
void catalog_add_code(struct catalog *catalog, uint64_t address, uint8_t *bytes, uint64_t size);

/* Sorts the candidates and the code by address, and keeps the best name for each. */
void catalog_sort(struct catalog *catalog);

/* The last of the first `count` candidates, which are sorted, at or below `address`, or NULL. */
const struct symbol *catalog_below(const struct catalog *catalog, size_t count, uint64_t address);

/* The code that holds an address, or NULL. The catalog must be sorted. */
const struct code_range *catalog_code_at(const struct catalog *catalog, uint64_t address);

void catalog_warn(struct catalog *catalog, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Makes the fault that `fail(catalog->error, ...)` and its like have recorded stick. */
static inline void catalog_check(struct catalog *catalog, bool succeeded)
{
    catalog->failed |= !succeeded;
}
