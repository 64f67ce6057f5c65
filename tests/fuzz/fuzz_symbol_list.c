/* Any bytes, as a symbol list: either some functions, each named on one line, or a message. */
#include <assert.h>
#include <string.h>

#include "decoder/symbols/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = { 0 };
    struct symbols *symbols = symbols_parse(NULL, 0, data, size, arch_find(ARCH_AARCH64),
                                            size % 2 ? 0x100000000 : 0, &error);
    assert(symbols ? symbols_count(symbols) > 0 : error.message[0] != 0);
    const struct symbol *symbol = symbols ? symbols_around(symbols, UINT64_MAX) : NULL;
    for (; symbol; symbol = symbol->address ? symbols_around(symbols, symbol->address - 1) : NULL)
        assert(symbol->name[0] && !strpbrk(symbol->name, "\r\n"));
    symbols_close(symbols);
    return 0;
}
