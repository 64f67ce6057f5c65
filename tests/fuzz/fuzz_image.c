/* Any bytes, as the executable of a trace of each architecture. */
#include <assert.h>

#include "decoder/symbols/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(enum arch_id id, uint64_t base, const uint8_t *data, size_t size)
{
    struct error error = { 0 };
    struct symbols *symbols = symbols_parse(data, size, NULL, 0, arch_find(id), base, &error);
    assert(symbols || error.message[0]);
    for (uint64_t offset = 0; symbols && offset < 0x5000; offset += 0x1f0) {
        const struct symbol *symbol = symbols_around(symbols, base + offset);
        uint8_t code[64];
        assert(!symbol || (symbol->name[0] && symbols_at(symbols, symbol->address) == symbol));
        assert(symbols_code(symbols, base + offset, code, sizeof code) <= sizeof code);
    }
    symbols_close(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t base = size % 2 ? UINT64_MAX - 0xfff : 0;
    check(ARCH_AARCH64, base, data, size);
    check(ARCH_X86_64, base, data, size);
    check(ARCH_ARM, base, data, size);
    return 0;
}
