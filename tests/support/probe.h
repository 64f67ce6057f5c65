/*
 * Opens trees and reads them through views/tree.h, for cmocka tests: whatever goes wrong fails the
 * running test. Trees are started, save no index, and are closed with tree_close().
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* decoder/base/error.h has a fail() of its own, so cmocka's is spelt fail_test() here. */
#undef fail
#define fail_test(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#include "tests/support/builder.h"
#include "views/tree.h"

#define OPTIONS(...) ((struct tree_options){ __VA_ARGS__ })

/* Frees the builder. */
struct tree *open_built(struct builder *b);
/* tests/data/NAME.bin */
struct tree *open_sample(const char *name);
/* Leaves the bytes to the caller. For options with a builder, give it builder_file(). */
struct tree *open_bytes(const struct text *file, struct tree_options options);
struct tree *open_tree(struct tree_options options);

/* Like open_bytes(), but NULL with an error if the trace is refused. */
struct tree *try_open_bytes(const void *bytes, size_t size, struct tree_options options,
                            struct error *error);

/* A file on disk, to be freed with text_free(). */
struct text disk_file(const char *path);

/* All of a file, NUL-terminated, to be freed. Its length is checked against its size. */
char *file_text(struct tree *tree, const char *path);
/* The same for a file that may hold NULs. */
struct text file_bytes(struct tree *tree, const char *path);
/* A folder's names, one a line, to be freed. */
char *folder_text(struct tree *tree, const char *path);
/* Why a path has no size, which must be so. */
struct error path_error(struct tree *tree, const char *path);

size_t count_lines(const char *text);

/* The next of a sequence that depends on the seed alone. `end` is at most 2^31. */
static inline uint64_t random_below(uint64_t *seed, uint64_t end)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (*seed >> 33) % end;
}

enum match { MATCH_EXACT, MATCH_WHOLE, MATCH_PART, MATCH_NO_PART };
void check_file(struct tree *tree, const char *path, enum match match, const char *expected,
                const char *source, int line);
void check_line(struct tree *tree, const char *path, size_t number, const char *expected,
                const char *source, int line);

/* But for the first, these read every run of spaces, in the file and as expected, as one space. */
#define assert_file_exactly(t, path, text)                                                         \
    check_file(t, path, MATCH_EXACT, text, __FILE__, __LINE__)
#define assert_file(t, path, text) check_file(t, path, MATCH_WHOLE, text, __FILE__, __LINE__)
#define assert_file_has(t, path, part) check_file(t, path, MATCH_PART, part, __FILE__, __LINE__)
#define assert_file_lacks(t, path, part)                                                           \
    check_file(t, path, MATCH_NO_PART, part, __FILE__, __LINE__)
/* Lines are counted from 0, and given without their newline. */
#define assert_line(t, path, number, text) check_line(t, path, number, text, __FILE__, __LINE__)
#define assert_missing(t, path) assert_int_equal(path_error(t, path).kind, ERROR_NOT_FOUND)
