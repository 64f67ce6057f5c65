/* The 536 bytes that start a QBDT file. */
#pragma once

#include "decoder/arch/arch.h"
#include "decoder/base/file.h"

enum { HEADER_SIZE = 536, MODULE_NAME_MAX = 256 };

enum header_flag {
    HAS_MEMORY = 1 << 0,
    HAS_NZCV = 1 << 1,
    HAS_DIFFS = 1 << 2,
    HAS_CODE = 1 << 3,
    HAS_PC_DELTA = 1 << 4,
    HAS_OLD_VALUES = 1 << 5,
    HAS_VECTORS = 1 << 6,
    HAS_ONE_FRAME = 1 << 7,
    HAS_BLOCKS = 1 << 8,
    HAS_HINTS = 1 << 9,
    HAS_CALL_META = 1 << 10,
    HAS_MEMORY_IMAGE = 1 << 11,
};

enum { HEADER_FLAG_COUNT = 12 };

enum target_os { OS_UNKNOWN, OS_IOS, OS_ANDROID, OS_LINUX };

struct header {
    uint32_t version, register_count;
    const struct arch *arch;
    uint64_t module_base, module_slide, trace_start, trace_end, flags;
    char module[MODULE_NAME_MAX + 1]; /* raw bytes */
    enum target_os os;
    bool os_guessed; /* from the module's path, the header not saying */
};

/* Refuses a header that cannot be trusted, and says what another kind of file looks like. */
bool header_read(struct header *header, const struct file *file, struct error *error);

/* A slide that would take the module below address 0 is not applied. */
static inline bool header_slide_is_sound(const struct header *header)
{
    return header->module_slide <= header->module_base;
}
