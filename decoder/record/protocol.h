/*
 * What the Valgrind tool and its driver say to each other. The tool encodes blocks in shared
 * memory, and sends requests over a socket. Both ends are built together, so this may change.
 */
#pragma once

#include "decoder/qbdt/encode.h"

enum {
    PROTOCOL_VERSION = 1,
    SHARED_BLOCKS = 12,
    PROTOCOL_TEXT_SIZE = 4096,
    MAX_EXTENTS = 8,
    MAX_FUNCTION_ENTRIES = 256, /* places in one module at which --function starts recording */
};

/*
 * The driver reads the tool's fields once the tool has gone, so they must be true at every moment:
 * a program may be killed, or replace itself, with no warning.
 */
struct shared_memory {
    /* The driver sets these. */
    uint32_t version;
    uint64_t instruction_limit;
    bool selects_modules, selects_function;

    /* The tool sets these. */
    struct raw_block block; /* the one being filled, in the tool's addresses */
    uint64_t instructions;
    bool reached_limit, reached_end;
    uint32_t fault_signal; /* of the latest fault */
    uint64_t fault_address;
    char executed[PROTOCOL_TEXT_SIZE]; /* the path given to an execve() that has not returned */

    /* Used in turn. */
    _Alignas(4096) struct shared_block {
        uint8_t records[RECORDS_PER_BLOCK], annotations[ANNOTATIONS_PER_BLOCK];
    } blocks[SHARED_BLOCKS];
};

enum request_kind {
    REQUEST_BLOCK,  /* the next block is full; answered by REPLY_BLOCK when it may be used again */
    REQUEST_MODULE, /* a mapping holds code; the driver stores its module and symbols */
    REQUEST_NAME,   /* which function starts at an address? */
};

struct request {
    uint32_t kind;
    uint32_t record_size, annotation_size; /* BLOCK */
    uint32_t module, module_flags;         /* MODULE and NAME */
    uint64_t start, end, file_offset, inode;
    char path[PROTOCOL_TEXT_SIZE]; /* sent only for MODULE */
};

struct extent {
    uint64_t start, end;
};

enum reply_kind { REPLY_BLOCK, REPLY_MODULE, REPLY_NAME };

/* REPLY_BLOCK is only the kind. */
struct reply {
    uint32_t kind;
    union {
        struct module_reply {
            /* Other code may come to lie in the holes between these. */
            uint32_t extent_count;
            struct extent extents[MAX_EXTENTS];
            bool is_selected;
            uint32_t entry_count;
            uint64_t entries[MAX_FUNCTION_ENTRIES];
        } module;
        struct name_reply {
            bool is_stub;
            char text[PROTOCOL_TEXT_SIZE]; /* empty if none starts there; for a stub, its import */
        } name;
    };
};
