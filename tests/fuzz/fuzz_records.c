/*
 * The input is a record stream, read through to every view. Before it come two bytes of header
 * flags, one of other choices, and one each for the size of chunks, blocks and the pre-pass. An
 * annotated trace is made by leaving the annotations among the records, where the replay meets
 * them.
 */
#include <stdio.h>

#include "decoder/base/bytes.h"
#include "decoder/qbdt/annotation.h"
#include "tests/support/fuzzing.h"
#include "tests/support/story.h"

enum {
    PREFIX_SIZE = 6,
    ALL_FLAGS = 0xfff,
    X86 = 1,
    RUNTIME = 2,
    SLID = 4,
    OS_SHIFT = 3,
    ANNOTATED = 32,
    ARM = 64
};

/* The stack that a replay works out must be the indexer's, wherever its chunk starts. */
static void check_same_calls(struct tree *one, struct tree *other)
{
    char *ours = file_text(one, "calls/tree.txt"), *theirs = file_text(other, "calls/tree.txt");
    if (strcmp(ours, theirs) != 0) {
        fprintf(stderr, "in small chunks:\n%s\nin large ones:\n%s", ours, theirs);
        abort();
    }
    free(ours);
    free(theirs);
}

/* Reading every view takes several times as long as the rest, so only some inputs do. */
static void read_views(struct tree *tree, bool all)
{
    static const char *const few[] = { "trace.txt",         "calls/tree.txt", "disassembly.txt",
                                       "registers/end.txt", "info.txt",       NULL };
    if (all)
        fuzz_walk(tree);
    for (const char *const *path = all ? story_questions : few; *path; path++)
        fuzz_ask(tree, *path);
}

/* Replaces the index of a file of one block with an empty frame of annotations. */
static void annotate(struct text *file, bool is_arm)
{
    uint8_t frame[24];
    store_le64(frame, ANNOTATION_FRAME_MAGIC | (uint64_t)(ANNOTATION_FRAME_HEAD - 8) << 32);
    store_le64(frame + 8, ANNOTATION_SIGNATURE | (uint64_t)ANNOTATION_VERSION << 32);
    store_le64(frame + 16, 0);
    if (is_arm)
        store_le64((uint8_t *)file->data + 8, QBDT_ARCH_ARM | (uint64_t)17 << 32);
    file->length = load_le64((uint8_t *)file->data + file->length - 16);
    text_bytes(file, frame, ANNOTATION_FRAME_HEAD);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < PREFIX_SIZE)
        return 0;
    unsigned flags = load_le16(data) & ALL_FLAGS & ~(WITH_ONE_FRAME | WITH_BLOCKS);
    unsigned choices = data[2];
    flags |= choices & ANNOTATED ? WITH_BLOCKS : 0;
    struct builder *b = builder_new(RECIPE(.with = flags, .without = ~flags, .x86 = choices & X86,
                                           .slide = choices & SLID ? FIRST_PC / 2 : 0,
                                           .os = (int)(choices >> OS_SHIFT & 3) - 1));
    build_raw(b, data + PREFIX_SIZE, size - PREFIX_SIZE);
    struct text file = builder_file(b);
    builder_free(b);
    if (choices & ANNOTATED)
        annotate(&file, choices & ARM);
    struct tree_options options = { .runtime_addresses = choices & RUNTIME,
                                    .chunk_sizes = { data[3], 32U * data[4], data[5] } };
    struct tree *tree = fuzz_open(file.data, file.length, options);
    options.chunk_sizes.chunk_items = 0;
    struct tree *coarse = tree && data[3] ? fuzz_open(file.data, file.length, options) : NULL;
    text_free(&file);
    if (coarse)
        check_same_calls(tree, coarse);
    tree_close(coarse);
    if (!tree)
        return 0;
    read_views(tree, size % 4 == 0);
    tree_close(tree);
    return 0;
}
