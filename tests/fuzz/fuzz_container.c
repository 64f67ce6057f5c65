/* The input is a whole file: header, frames, block index and footer. */
#include "tests/support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The header's last byte is padding, and here says whether small blocks stay apart. */
    uint32_t block_bytes = size >= BUILT_HEADER_SIZE ? 8U * data[BUILT_HEADER_SIZE - 1] : 0;
    struct tree *tree = fuzz_open(data, size, OPTIONS(.chunk_sizes.block_bytes = block_bytes));
    if (!tree)
        return 0;
    fuzz_ask(tree, "info.txt");
    fuzz_ask(tree, "trace.txt");
    fuzz_ask(tree, "registers/end.txt");
    tree_close(tree);
    return 0;
}
