/* Loads, stores and library calls on AArch64, for tests that care only what happens to memory. */
#pragma once

#include "tests/support/builder.h"

enum api_id {
    API_UNKNOWN,
    API_MEMCPY,
    API_MEMSET = 3,
    API_STRLEN = 20,
    API_STRCPY = 26,
    API_STRCAT = 29,
    API_SNPRINTF = 40,
    API_ATOI = 42,
    API_MALLOC = 60,
    API_FREE = 63,
    API_FGETS = 84,
};

/* One instruction at `pc`, which makes this access. */
void build_access(struct builder *b, uint64_t pc, struct step_access access);

/* One instruction for each `width` bytes, 8 at most, all at `pc` as in a loop. */
void build_stores(struct builder *b, uint64_t pc, uint64_t address, const void *bytes, size_t size,
                  unsigned width);
void build_loads(struct builder *b, uint64_t pc, uint64_t address, const void *bytes, size_t size,
                 unsigned width);

struct library_call {
    enum api_id api;
    uint64_t arguments[3], result;
    struct captured string;
};

/* Two instructions: one that leaves the traced code, and a nop after the return. */
#define LIBRARY(b, ...) build_library_call(b, (struct library_call){ .api = __VA_ARGS__ })
void build_library_call(struct builder *b, struct library_call call);
