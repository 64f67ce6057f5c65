/* Traces with several modules: addresses, names, modules/, and the user's files for each. */
#include "tests/support/probe.h"

#include <stdio.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/qbdt/header.h"
#include "decoder/qbdt/writer.h"

enum {
    APP = 0x400000,
    LIBRARY = 0x7000000,
    JIT = 0x9000000,
    DISTANCE = LIBRARY - APP,
};

#define NOP 0xd503201fU
#define RET 0xd65f03c0U
#define BLR_X8 0xd63f0100U
#define BL(distance) (0x94000000U | (distance) / 4)

static void add_module(struct raw_block *block, uint32_t id, unsigned flags, uint64_t base,
                       const char *path)
{
    uint64_t slide = flags & MODULE_HAS_NO_FILE ? 0 : base;
    encode_module(block, &(struct stored_module){ id, flags, base, base + 0x1000, slide, path,
                                                  strlen(path) });
}

static void add_symbol(struct raw_block *block, uint32_t module, uint64_t address, const char *name)
{
    encode_annotation(block, ANNOTATION_SYMBOLS, 0, module, 0);
    encode_more_symbol(block, address, 8, *name ? 0 : STORED_SYMBOL_IS_UNNAMED, name, strlen(name));
}

static void run(struct raw_block *block, uint64_t pc, uint32_t word)
{
    encode_code(block, pc, &word, sizeof word, 0);
    uint8_t *inst = encode_inst(block, false, pc, 0);
    if (word != NOP && word != RET)
        encode_diff(block, inst, X30, pc + 4);
}

/*
 * The program calls a library twice, unloads it, calls another library at the same address, which
 * has the same bytes there, and then calls code in no file.
 */
static void encode_run(struct raw_block *block)
{
    uint64_t registers[SLOT_COUNT] = { [8] = JIT, [SP] = 0x7ff000 };
    encode_thread(block, 1);
    add_module(block, 0, MODULE_IS_MAIN, APP, "/bin/app");
    add_symbol(block, 0, 0x100, "main");
    add_module(block, 1, 0, LIBRARY, "/lib/libc++ one.so");
    add_symbol(block, 1, 0x100, "_ZN6Signer4signEPKc");
    add_symbol(block, 1, 0x204, "");
    encode_anchor(block, APP + 0x100, registers, SLOT_COUNT, NULL);
    run(block, APP + 0x100, BL(DISTANCE));
    run(block, LIBRARY + 0x100, RET);
    run(block, APP + 0x104, BL(DISTANCE + 0x100));
    run(block, LIBRARY + 0x204, RET);
    encode_annotation(block, ANNOTATION_UNLOAD, 0, 1, 0);
    add_module(block, 2, 0, LIBRARY, "/lib/libtwo.so");
    add_symbol(block, 2, 0x100, "main");
    run(block, APP + 0x108, BL(DISTANCE - 8));
    run(block, LIBRARY + 0x100, RET);
    add_module(block, 3, MODULE_HAS_NO_FILE, JIT, "");
    run(block, APP + 0x10c, BLR_X8);
    run(block, JIT, RET);
    run(block, APP + 0x110, NOP);
}

static struct tree *open_run(struct tree_options options)
{
    struct error error;
    FILE *file = tmpfile();
    struct writer *writer = writer_open(fileno(file), 0, &error);
    struct writer_header header = {
        ARCH_AARCH64, SLOT_COUNT,   OS_LINUX,  HAS_MEMORY | HAS_NZCV | HAS_CODE, APP, APP,
        APP,          APP + 0x1000, "/bin/app"
    };
    assert_true(writer_set_header(writer, &header, &error));
    encode_run(writer_block(writer, &error));
    assert_true(writer_close(writer, &error));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    options.trace = path;
    struct tree *tree = open_tree(options);
    fclose(file);
    return tree;
}

static void each_module_has_its_instructions(void **state)
{
    (void)state;
    struct tree *tree = open_run(OPTIONS(0));
    assert_file(tree, "modules/index.txt",
                "app 0x400000 0x401000 5 /bin/app\n"
                "libc++_one.so 0x7000000 0x7001000 2 /lib/libc++ one.so\n"
                "libtwo.so 0x7000000 0x7001000 1 /lib/libtwo.so\n"
                "anonymous 0x9000000 0x9001000 1 -\n");
    assert_file(
        tree, "modules/libc++_one.so/trace.txt",
        "1 libc++_one.so+0x100 ret ; x30=0x400104\n3 libc++_one.so+0x204 ret ; x30=0x400108\n");
    assert_file(tree, "modules/libtwo.so/trace.txt", "5 libtwo.so+0x100 ret ; x30=0x40010c\n");
    assert_file(tree, "modules/anonymous/trace.txt", "7 0x9000000 ret ; x30=0x400110\n");
    assert_line(tree, "modules/app/trace.txt", 2, "4 0x108 bl libtwo.so+0x100 ; => x30=0x40010c");
    assert_file(tree, "modules/app/trace/7-8.txt", "8 0x110 nop\n");
    assert_missing(tree, "modules/libthree.so/trace.txt");
    tree_close(tree);
}

static void functions_are_named_by_their_own_module(void **state)
{
    (void)state;
    struct tree *tree = open_run(OPTIONS(0));
    assert_file(tree, "functions/index.txt",
                "0x100 main 1 5 9 0\n"
                "0x9000000 sub_9000000 1 1 1 7\n"
                "libc++_one.so+0x100 Signer::sign 1 1 1 1\n"
                "libc++_one.so+0x204 libc++_one.so+0x204 1 1 1 3\n"
                "libtwo.so+0x100 main@libtwo.so 1 1 1 5\n");
    assert_file_has(tree, "functions/libc++_one.so+0x100/calls.txt", "Signer::sign(");
    assert_file_has(tree, "functions/libtwo.so+0x100/calls.txt", "main@libtwo.so(");
    assert_file(tree, "calls/indirect.txt", "0x10c 0x9000000 1 6\n");
    assert_file_has(tree, "disassembly.txt", "main@libtwo.so:\nlibtwo.so+0x100 c0035fd6 1 ret\n");
    assert_file_has(tree, "export/coverage.drcov", "count 4\n");
    assert_file_has(tree, "export/coverage.drcov",
                    "\n2, 0x7000000, 0x7001000, 0x0, /lib/libtwo.so\n");
    tree_close(tree);
}

static void runtime_addresses_name_no_module(void **state)
{
    (void)state;
    struct tree *tree = open_run(OPTIONS(.runtime_addresses = true));
    assert_line(tree, "trace.txt", 0, "0 0x400100 bl #0x7000100 ; => x30=0x400104");
    assert_file_lacks(tree, "trace.txt", ".so+");
    assert_file_has(tree, "functions/index.txt", "0x7000204 sub_7000204 ");
    tree_close(tree);
}

/* A list in a pipe, as the shell's <(...) gives it. The caller closes the result. */
static int pipe_with(const char *prefix, const char *text, char given[64])
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
    close(ends[1]);
    snprintf(given, 64, "%s/dev/fd/%d", prefix, ends[0]);
    return ends[0];
}

static void each_list_goes_to_its_module(void **state)
{
    (void)state;
    char two[64], missing[64], app[64];
    int fds[] = { pipe_with("libtwo.so:", "100 T second\n", two),
                  pipe_with("libthree.so:", "100 T third\n", missing),
                  pipe_with("", "100 T first\n", app) };
    const char *earlier[] = { two, missing, NULL };
    struct tree *tree = open_run(OPTIONS(.symbols = app, .more_symbols = earlier));
    assert_file_has(tree, "functions/index.txt", "0x100 first ");
    assert_file_has(tree, "functions/index.txt", "libtwo.so+0x100 second ");
    assert_file_has(tree, "functions/index.txt", " Signer::sign ");
    assert_file_has(tree, "info.txt", "warning: libthree.so: no module has this name");
    tree_close(tree);
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        close(fds[i]);
}

static void a_trace_that_lists_none_has_one_module(void **state)
{
    (void)state;
    struct tree *tree = open_sample("official-ios-v8");
    char *whole = file_text(tree, "trace.txt"), *modules = folder_text(tree, "modules");
    assert_string_equal(modules, "README.txt\nindex.txt\nShop\n");
    assert_file_exactly(tree, "modules/Shop/trace.txt", whole);
    free(whole);
    free(modules);
    tree_close(tree);
}

/* The sample's main function is at 0x100008a70, and its slide is 0x4a58000. */
static struct tree *open_ios_with_slide(uint64_t slide, struct tree_options options)
{
    struct text file = disk_file("tests/data/official-ios-v8.bin");
    store_le64((uint8_t *)file.data + 0x18, slide);
    struct tree *tree = open_bytes(&file, options);
    text_free(&file);
    return tree;
}

static void a_wrong_slide_is_corrected(void **state)
{
    (void)state;
    struct tree *right = open_sample("official-ios-v8");
    struct tree *official = open_ios_with_slide(0x104a58000, OPTIONS(0));
    struct tree *given =
        open_ios_with_slide(0x1234, OPTIONS(.has_slide = true, .slide = 0x4a58000));
    char *listing = file_text(right, "trace.txt"),
         *calls = file_text(right, "functions/0x100008a70/calls.txt");
    assert_file_exactly(official, "trace.txt", listing);
    assert_file_exactly(official, "functions/sub_8a70/calls.txt", calls);
    assert_file_has(official, "info.txt", "\nslide: 0x4a58000\n");
    assert_file_has(official, "info.txt", "warning: module_slide equals module_base");
    assert_file_exactly(given, "trace.txt", listing);
    free(listing);
    free(calls);
    tree_close(right);
    tree_close(official);
    tree_close(given);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_module_has_its_instructions),
        cmocka_unit_test(functions_are_named_by_their_own_module),
        cmocka_unit_test(runtime_addresses_name_no_module),
        cmocka_unit_test(each_list_goes_to_its_module),
        cmocka_unit_test(a_trace_that_lists_none_has_one_module),
        cmocka_unit_test(a_wrong_slide_is_corrected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
