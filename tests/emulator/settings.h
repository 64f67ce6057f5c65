/* What is to be recorded, and how. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum trace_flag {
    WITH_MEMORY = 1 << 0,
    WITH_NZCV = 1 << 1,
    WITH_DIFFS = 1 << 2,
    WITH_CODE = 1 << 3,
    WITH_DELTAS = 1 << 4,
    WITH_OLD_VALUES = 1 << 5,
    WITH_VECTORS = 1 << 6,
    IN_ONE_FRAME = 1 << 7,
    IN_BLOCKS = 1 << 8,
    WITH_HINTS = 1 << 9,
    WITH_RESULTS = 1 << 10,
    WITH_IMAGE = 1 << 11,
};

enum { MAX_RANGES = 8, MAX_APIS = 256, SYSTEM_IOS = 1, SYSTEM_LINUX = 3 };

/* Addresses in the program are offsets from its base. */
struct settings {
    const char *trace, *truth, *module;
    uint64_t flags, system, thread;
    uint64_t base, static_base, stack;
    uint64_t limit, sample_spacing, anchor_spacing, block_size;
    uint64_t is_official; /* has the habits of QBDITrace, rather than the published description's */
    uint64_t has_sequences; /* writes an event at each end of a run of instructions */
    uint64_t objc_send;     /* the address of objc_msgSend */

    /* The code that is traced, or none for all. The first is the PLT. */
    unsigned range_count;
    struct range {
        uint64_t start, end;
    } ranges[MAX_RANGES];

    unsigned api_count;
    struct api {
        uint64_t address, id, argument_count, string_arguments;
    } apis[MAX_APIS];
};

/* Gives the index of the program among the words. */
int settings_parse(struct settings *settings, int count, char **words);

_Noreturn void die(const char *why);

/* Zeroed. */
void *allocate(uint64_t size);
