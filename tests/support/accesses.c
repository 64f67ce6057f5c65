#include "tests/support/accesses.h"

#include "decoder/base/bytes.h"

enum { CALL_SITE = FIRST_PC + 0x80, LIBRARY_CODE = 0x200000 };

void build_access(struct builder *b, uint64_t pc, struct step_access access)
{
    const uint32_t ldr_xzr = 0xf940003f, str_xzr = 0xf900003f;
    b->cpu.pc = pc;
    STEP(b, access.type == 1 ? ldr_xzr : str_xzr, .memory = { access });
}

static void build_loop(struct builder *b, uint64_t pc, struct step_access access,
                       const uint8_t *bytes, size_t size, unsigned width)
{
    for (size_t at = 0; at < size; at += width, access.address += width) {
        uint8_t value[8] = { 0 };
        access.size = (unsigned)min_u64(width, size - at);
        memcpy(value, bytes + at, access.size);
        access.value = load_le64(value);
        build_access(b, pc, access);
    }
}

void build_stores(struct builder *b, uint64_t pc, uint64_t address, const void *bytes, size_t size,
                  unsigned width)
{
    build_loop(b, pc, (struct step_access)STORE(address, 0, 0), bytes, size, width);
}

void build_loads(struct builder *b, uint64_t pc, uint64_t address, const void *bytes, size_t size,
                 unsigned width)
{
    build_loop(b, pc, (struct step_access)LOAD(address, 0, 0), bytes, size, width);
}

void build_library_call(struct builder *b, struct library_call call)
{
    memcpy(b->cpu.x, call.arguments, sizeof call.arguments);
    b->cpu.pc = CALL_SITE + 8 * call.api;
    b->cpu.until_anchor = 0;
    bool takes_one = call.api == API_STRLEN || call.api == API_ATOI || call.api == API_MALLOC ||
                     call.api == API_FREE;
    unsigned count = takes_one ? 1 : call.api == API_STRCPY || call.api == API_STRCAT ? 2 : 3;
    OUTSIDE(b, LIBRARY_CODE + 16 * call.api, .api = call.api, .argument_count = count,
            .strings = { call.string }, .result = call.result);
    build_nops(b, 1);
}
