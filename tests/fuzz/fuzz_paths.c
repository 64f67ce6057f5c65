/* The input is paths, one a line, asked of a small trace that has something of everything. */
#include "tests/support/fuzzing.h"
#include "tests/support/story.h"

enum { PATH_MAX_BYTES = 1000 };

/* Indexing would take most of the time, so one tree serves every input. */
static struct tree *story(void)
{
    static struct tree *tree;
    if (!tree) {
        struct builder *b =
            build_story(RECIPE(.with = WITH_VECTORS | WITH_CALL_META | WITH_MEMORY_IMAGE));
        struct text file = builder_file(b);
        builder_free(b);
        tree = fuzz_open(file.data, file.length, OPTIONS(.chunk_sizes.chunk_items = 40));
        text_free(&file);
    }
    return tree;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[PATH_MAX_BYTES + 1];
    for (size_t at = 0; at < size; at++) {
        size_t length = 0;
        while (at < size && data[at] != '\n' && length < PATH_MAX_BYTES)
            path[length++] = (char)data[at++];
        path[length] = 0;
        /* The top, which any path of dots and slashes names, would walk the whole tree. */
        if (path[strspn(path, "./")])
            fuzz_ask(story(), path);
    }
    return 0;
}
