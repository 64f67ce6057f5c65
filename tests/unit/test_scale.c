/*
 * Traces of extreme shapes, and traces past each limit. Each runs in a process of its own with a
 * limit on memory and on processor time, which anything quadratic would overrun many times over.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include "decoder/base/bytes.h"
#include "tests/support/probe.h"

#include "decoder/trace/code.h"

enum { MILLION = 1000000, MOST_SECONDS = 300 };

/* A sanitizer reserves terabytes of address space. */
#ifdef __has_feature
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#elif defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

struct shape {
    struct text (*make)(void);
    unsigned most_mib;
    void (*check)(struct tree *tree);
    const char *refusal; /* or else part of the message */
};

static void examine(const struct shape *shape, const struct text *file)
{
    struct task task = { 0 };
    struct tree *tree =
        try_open_bytes(file->data, file->length, OPTIONS(.threads = 2), &task.error);
    bool indexed = tree && tree_wait(tree, &task);
    if (indexed && shape->check)
        shape->check(tree);
    else if (indexed || !shape->refusal || task.error.kind != ERROR_LIMIT ||
             !strstr(task.error.message, shape->refusal))
        fail_test("%s", indexed ? "not refused" : task.error.message);
    tree_close(tree);
}

static void within_bounds(void **state)
{
    const struct shape *shape = *state;
    struct text file = shape->make();
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        rlim_t bytes = SANITIZED ? RLIM_INFINITY : (rlim_t)shape->most_mib << 20;
        setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, bytes });
        setrlimit(RLIMIT_CPU, &(struct rlimit){ MOST_SECONDS, MOST_SECONDS });
        setenv("CMOCKA_TEST_ABORT", "1", true);
        examine(shape, &file);
        _exit(0);
    }
    int status;
    struct rusage usage;
    text_free(&file);
    assert_int_equal(wait4(child, &status, 0, &usage), child);
    print_message("%.2f s, %ld MiB\n", usage.ru_utime.tv_sec + usage.ru_utime.tv_usec / 1e6,
                  usage.ru_maxrss >> 10);
    assert_int_equal(status, 0);
}

static struct builder *packed(unsigned with)
{
    return builder_new(RECIPE(.with = WITH_BLOCKS | WITH_PC_DELTA | with, .official = true));
}

static struct text finish(struct builder *b)
{
    struct text file = builder_file(b);
    builder_free(b);
    return file;
}

static struct builder *descend(unsigned depth)
{
    struct builder *b = packed(0);
    build_call(b, 0x2000);
    while (depth--) {
        build_prologue(b);
        build_call(b, 0x2000);
    }
    return b;
}

static struct text deep_recursion(void)
{
    struct builder *b = descend(100000);
    build_prologue(b);
    build_jump(b, 0x2008);
    for (unsigned i = 0; i <= 100000; i++) {
        build_epilogue(b);
        build_return(b);
    }
    build_nops(b, 1);
    return finish(b);
}

static void check_recursion(struct tree *tree)
{
    assert_file(tree, "functions/index.txt",
                "0x1000 sub_1000 1 2 400006 0\n0x2000 sub_2000 100001 400004 400004 1\n");
    assert_line(tree, "calls/tree.txt", 100001,
                "200001 100001 sub_2000() = 0x0 trace/200001-200004.txt");
    assert_file_has(tree, "registers/200001.txt",
                    "\nframe 255 0x2004 sub_2000 trace/199491-200514.txt\n");
}

/* Each is a `ret`, called from one place. */
static struct text many_functions(void)
{
    struct builder *b = packed(0);
    for (unsigned i = 0; i < MILLION; i++) {
        STEP(b, 0x91001210, .set = { SET(16, 0x10000 + 4 * i) });
        STEP(b, 0xd63f0200, .set = { SET(X30, 0x1008) }, .to = 0x10000 + 4 * i);
        build_return(b);
        build_jump(b, 0x1000);
    }
    return finish(b);
}

static void check_functions(struct tree *tree)
{
    assert_line(tree, "functions/index.txt", MILLION, "0x3e08fc sub_3e08fc 1 1 1 3999998");
    assert_file_has(tree, "functions/sub_3e08fc/disassembly.txt", "\n0x3e08fc c0035fd6 1 ret\n");
    assert_file(tree, "functions/sub_3e08fc/trace.txt", "3999998 0x3e08fc ret ; x30=0x1008\n");
}

static struct text many_threads(void)
{
    struct builder *b = packed(0);
    for (unsigned turn = 0; turn < 100 * 1000; turn++) {
        build_thread(b, 1 + turn % 1000);
        for (unsigned i = 0; i < 5; i++) {
            STEP(b, 0x91000400, .set = { SET(0, turn < 1000 && !i ? 1 : b->cpu.x[0] + 1) });
            build_jump(b, 0x1000);
        }
    }
    return finish(b);
}

static void check_threads(struct tree *tree)
{
    assert_file_has(tree, "info.txt", "\nthreads: 1000\n");
    assert_line(tree, "threads/1000/trace.txt", 998,
                "999998 0x1000 add x0, x0, #1 ; x0=0x1f3 => x0=0x1f4");
}

static struct text large_image(void)
{
    static const char page[1 << 20] = "a page";
    struct builder *b = packed(WITH_MEMORY_IMAGE);
    for (uint64_t i = 0; i < 256; i++)
        build_image(b, 0x10000000 + (i << 20), page, sizeof page);
    build_nops(b, 1);
    return finish(b);
}

static void check_image(struct tree *tree)
{
    assert_file(tree, "trace.txt", "0 0x1000 nop\n");
    assert_file_has(tree, "info.txt", "\ndamage: none\n");
}

static struct text endless_calls(void)
{
    struct builder *b = packed(0);
    build_call(b, 0x2000);
    build_prologue(b);
    for (unsigned i = 0; i < MILLION; i++)
        build_call(b, 0x2004 + (i + 1) % 50 * 0x10);
    return finish(b);
}

static void check_flat(struct tree *tree)
{
    assert_file(tree, "functions/index.txt",
                "0x1000 sub_1000 1 1 1000002 0\n0x2000 sub_2000 1 1000001 1000001 1\n");
}

static struct text restless_code(void)
{
    struct builder *b = packed(0);
    for (unsigned i = 0; i < 100000; i++) {
        build_move(b, 0, i % 2);
        build_jump(b, 0x1000);
    }
    return finish(b);
}

static void check_restless(struct tree *tree)
{
    assert_file_has(tree, "disassembly.txt", "\n0x1000 200080d2 50000 ");
    assert_file_has(tree, "trace/2-2.txt", " => x0=0x1\n");
}

static struct text too_many_threads(void)
{
    struct builder *b = packed(0);
    for (uint64_t id = 1; id <= 70000; id++) {
        uint8_t record[16] = { 2 };
        store_le64(record + 8, id);
        build_raw(b, record, sizeof record);
    }
    return finish(b);
}

static struct text too_deep(void)
{
    return finish(descend((1 << 21) + 1));
}

/* One frame of blocks that each repeat a zero 128 Ki times, in four bytes. */
static struct text frame_of(uint8_t window_log, size_t blocks)
{
    struct text file = finish(builder_new(RECIPE(.with = WITH_ONE_FRAME)));
    file.length = BUILT_HEADER_SIZE;
    text_bytes(&file, "\x28\xb5\x2f\xfd\0", 5);
    text_char(&file, (char)((window_log - 10) << 3));
    while (blocks--)
        text_bytes(&file, blocks ? "\x02\x00\x10\x00" : "\x03\x00\x10\x00", 4);
    return file;
}

static struct text terabyte_frame(void)
{
    return frame_of(17, 8 << 20);
}

static struct text huge_window(void)
{
    return frame_of(31, 1);
}

/* A million frames of a mebibyte each, as a crash leaves them: with no index. */
static struct text terabyte_of_blocks(void)
{
    static const char zeros[1 << 20];
    char frame[100];
    struct text file = finish(packed(0));
    size_t size = ZSTD_compress(frame, sizeof frame, zeros, sizeof zeros, 1);
    file.length = BUILT_HEADER_SIZE;
    for (unsigned i = 0; i < 1 << 20; i++)
        text_bytes(&file, frame, size);
    return file;
}

static struct text huge_blocks(void)
{
    struct builder *b = builder_new(RECIPE(.with = WITH_BLOCKS, .block_size = 9 << 20));
    build_spin(b, MILLION);
    return finish(b);
}

static void check_huge_blocks(struct tree *tree)
{
    assert_file_has(tree, "disassembly.txt", " 1000000 cbnz ");
    assert_file_has(tree, "info.txt", "\ndamage: none\n");
}

/* So many would take gigabytes, so the count is forged. */
static void too_many_instructions(void **state)
{
    (void)state;
    struct code code = { .sites.count = (1 << 24) + 1 };
    struct error error;
    assert_int_equal(code_add(&code, 0x1000, 0, &error), NO_SITE);
    assert_int_equal(error.kind, ERROR_LIMIT);
    assert_string_equal(error.message, "more distinct instructions than the limit of 16777216");
}

#define SHAPE(make_, ...)                                                                          \
    {                                                                                              \
        .name = #make_, .test_func = within_bounds,                                                \
        .initial_state = &(struct shape){ .make = (make_), .most_mib = __VA_ARGS__ },              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHAPE(deep_recursion, 200, .check = check_recursion),
        SHAPE(many_functions, 1500, .check = check_functions),
        SHAPE(many_threads, 200, .check = check_threads),
        SHAPE(large_image, 200, .check = check_image),
        SHAPE(endless_calls, 200, .check = check_flat),
        SHAPE(restless_code, 200, .check = check_restless),
        SHAPE(huge_blocks, 200, .check = check_huge_blocks),
        SHAPE(too_many_threads, 300, .refusal = "more threads than the limit of 65536"),
        SHAPE(too_deep, 800, .refusal = "calls nest deeper than the limit of 2097152"),
        SHAPE(terabyte_frame, 200, .refusal = "more than 2000 times its size"),
        SHAPE(terabyte_of_blocks, 200, .refusal = "more than 2000 times its size"),
        SHAPE(huge_window, 200, .refusal = "zstd window is past the limit of 128 MiB"),
        cmocka_unit_test(too_many_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
