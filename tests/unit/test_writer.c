/* The QBDT writer, and the stored files of each version of the annotations. */
#include "tests/support/probe.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/qbdt/header.h"
#include "decoder/qbdt/writer.h"

#define TEXT(literal) literal, sizeof(literal) - 1

enum { SLOTS = 18, BASE = 0x50000, LIBRARY = 0x90000, STACK = 0x8000 };

struct draft {
    FILE *file;
    struct writer *writer;
    struct error error;
};

static struct raw_block *start(struct draft *draft, unsigned threads)
{
    static const struct writer_header header = {
        .arch = ARCH_X86_64,
        .register_count = SLOTS,
        .os = OS_LINUX,
        .flags = HAS_MEMORY | HAS_CODE | HAS_VECTORS,
        .module_base = BASE,
        .module_slide = BASE,
        .trace_start = BASE,
        .trace_end = BASE + 0x1000,
        .module = "/bin/app",
    };
    draft->file = tmpfile();
    draft->writer = writer_open(fileno(draft->file), threads, &draft->error);
    assert_true(writer_set_header(draft->writer, &header, &draft->error));
    return writer_block(draft->writer, &draft->error);
}

/* Of a draft whose writer is closed. */
static struct text take_bytes(struct draft *draft)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(draft->file));
    struct text bytes = disk_file(path);
    fclose(draft->file);
    return bytes;
}

static struct tree *open_draft(struct draft *draft)
{
    struct text bytes = take_bytes(draft);
    struct tree *tree = open_bytes(&bytes, OPTIONS(0));
    text_free(&bytes);
    assert_file_has(tree, "info.txt", "damage: none\n");
    return tree;
}

static void anchor(struct raw_block *block, uint64_t pc, uint64_t sp, uint64_t rax)
{
    static const uint64_t vectors[64];
    uint64_t registers[SLOTS] = { [RAX] = rax, [RSP] = sp, [RIP] = pc };
    encode_anchor(block, pc, registers, SLOTS, vectors);
}

static uint8_t *instruction(struct raw_block *block, uint64_t pc, const char *code, size_t size)
{
    encode_code(block, pc, code, (unsigned)size, 0);
    return encode_inst(block, true, pc, 0);
}

static void describe_process(struct raw_block *block)
{
    encode_info(block, INFO_SOURCE, TEXT("app --flag"));
    encode_module(block, &(struct stored_module){ 0, MODULE_IS_MAIN, BASE, BASE + 0x1000, BASE,
                                                  TEXT("/bin/app") });
    encode_annotation(block, ANNOTATION_SYMBOLS, 0, 0, 0);
    encode_more_symbol(block, 0x100, 0x40, 0, TEXT("main"));
    encode_module(block, &(struct stored_module){ 1, 0, LIBRARY, LIBRARY + 0x1000, LIBRARY,
                                                  TEXT("/lib/libx.so") });
    encode_annotation(block, ANNOTATION_SYMBOLS, 0, 1, 0);
    encode_more_symbol(block, 0x20, 0x10, 0, TEXT("on_fault"));
}

/* A read(), a vector, an outside call, gaps, and a fault whose handler is in a library. */
static void write_every_kind(struct raw_block *block)
{
    describe_process(block);
    encode_thread(block, 77);
    anchor(block, BASE + 0x100, STACK, 0);
    encode_system_call(block, BASE + 0x100, 0, (uint64_t[6]){ 3, 0x7000, 16 });
    encode_diff(block, instruction(block, BASE + 0x100, TEXT("\x0f\x05")), RAX, 5);
    encode_memory(block, MEMORY_WRITTEN, 0x7000, 5, TEXT("hello"));

    uint8_t *inst = instruction(block, BASE + 0x102, TEXT("\xc5\xf5\x76\xc9"));
    encode_vector_diff(block, inst, 1, UINT64_MAX, UINT64_MAX);
    encode_annotation(block, ANNOTATION_REGISTERS, REGISTERS_AFTER_LAST, 0, 0);
    encode_more_register(block, STORED_UPPER_HALF + 1, UINT64_MAX, UINT64_MAX);

    encode_gap(block, GAP_CHANGES_MEMORY, 0x7004, 1);
    inst = instruction(block, BASE + 0x106, TEXT("\xff\xd3"));
    encode_diff(block, inst, RSP, STACK - 8);
    encode_access(block, inst, access_head_word(MEMORY_WRITTEN, 0, 8), STACK - 8, BASE + 0x108, 0);
    encode_event(block, 3, 0xa0000, BASE + 0x106);
    encode_call(block, &(struct stored_call){ 0xa0000, 1, 1, { 0x7000 }, TEXT("greet") });
    encode_more_string(block, 0, 0, TEXT("hello"));
    anchor(block, BASE + 0x108, STACK, 9);
    instruction(block, BASE + 0x108, TEXT("\x90"));

    encode_gap(block, 0, 0, 0);
    anchor(block, BASE + 0x120, STACK, 0x10);
    instruction(block, BASE + 0x120, TEXT("\x8b\x08"));
    encode_annotation(block, ANNOTATION_SKIPPED, SKIPPED_FAULTED, 0, 0);
    encode_annotation(block, ANNOTATION_SIGNAL, SIGNAL_DELIVERED, SIGSEGV, 0x10);
    anchor(block, LIBRARY + 0x20, STACK - 0x400, 0);
    encode_code_text(block, LIBRARY + 0x20, 1, 0, TEXT("nop"));
    encode_inst(block, true, LIBRARY + 0x20, 0);
    encode_annotation(block, ANNOTATION_UNLOAD, 0, 1, 0);
    encode_info(block, INFO_ENDED, TEXT("SIGKILL"));
}

static void check_every_kind(const struct text *bytes)
{
    struct tree *tree = open_bytes(bytes, OPTIONS(0));
    assert_file_has(tree, "info.txt", "source: app --flag\nended: SIGKILL\n");
    assert_file_has(tree, "info.txt", "damage: none\n");
    assert_file_has(tree, "calls/syscalls.txt", "0 0x100 read(0x3, 0x7000, 0x10) = 0x5\n");
    assert_file_has(tree, "memory/0x7000+5/after-0.txt", "68 65 6c 6c 6f");
    assert_file_has(tree, "registers/2.txt",
                    "ymm1 0xffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\n");
    assert_file(tree, "calls/external.txt", "2 0x106 greet(0x7000 \"hello\") = 0x9\n");
    assert_file_lacks(tree, "memory/0x7000+4/2.txt", "unconfirmed");
    assert_line(tree, "trace.txt", 4, "4 0x120 mov ecx, dword ptr [rax] ; rax=0x10 # faulted");
    assert_file_has(tree, "trace.txt", "\n5 libx.so+0x20 ");
    assert_file_has(tree, "threads/77/trace.txt", "0 0x100 syscall");
    assert_file_has(tree, "functions/on_fault/calls.txt", "5 1 on_fault(");
    assert_file(tree, "modules/index.txt",
                "app 0x50000 0x51000 5 /bin/app\nlibx.so 0x90000 0x91000 1 /lib/libx.so\n");
    tree_close(tree);
}

static void every_kind_of_annotation_reads_back(void **state)
{
    (void)state;
    struct draft draft;
    write_every_kind(start(&draft, 0));
    assert_true(writer_close(draft.writer, &draft.error));
    struct text bytes = take_bytes(&draft);
    check_every_kind(&bytes);
    text_free(&bytes);
}

static void a_file_of_version_1_still_opens(void **state)
{
    (void)state;
    struct text bytes = disk_file("tests/data/stored/annotations-v1.bin");
    check_every_kind(&bytes);
    text_free(&bytes);
}

static void start_loop(struct raw_block *block)
{
    anchor(block, BASE, STACK, 0);
    encode_code(block, BASE, TEXT("\x48\x0f\xc7\xf0"), 0); /* rdrand rax */
    encode_code(block, BASE + 4, TEXT("\xeb\xfa"), 0);
}

static void add_round(struct raw_block *block, uint64_t value)
{
    encode_diff(block, encode_inst(block, true, BASE, 0), RAX, value);
    encode_inst(block, true, BASE + 4, 0);
}

static void assert_round(struct tree *tree, uint64_t round, uint64_t value)
{
    char path[64], part[64];
    snprintf(path, sizeof path, "registers/%ju.txt", (uintmax_t)(2 * round + 1));
    snprintf(part, sizeof part, "\nrax 0x%jx\n", (uintmax_t)value);
    assert_file_has(tree, path, part);
}

static void release(void *block)
{
    raw_block_free(block);
}

static void blocks_keep_their_order_however_they_are_added(void **state)
{
    (void)state;
    enum { TURNS = 40 };
    for (unsigned threads = 0; threads <= 3; threads += 3) {
        struct draft draft;
        struct raw_block lent[TURNS], own;
        struct packer packer = { 0 };
        start_loop(start(&draft, threads));
        for (unsigned turn = 0; turn < TURNS; turn++) {
            add_round(writer_block(draft.writer, &draft.error), turn);
            struct raw_block *block = turn % 16 ? &lent[turn] : &own;
            assert_true(raw_block_allocate(block, &draft.error));
            add_round(block, 1000 + turn);
            if (block == &own) {
                assert_true(packer_pack(&packer, block, &draft.error));
                assert_true(writer_add_packed(draft.writer, &packer, &draft.error));
                raw_block_free(block);
            } else {
                assert_true(writer_lend_block(draft.writer, block, release, block, &draft.error));
            }
        }
        assert_true(writer_close(draft.writer, &draft.error));
        packer_free(&packer);
        struct tree *tree = open_draft(&draft);
        for (unsigned round = 0; round < 2 * TURNS; round++)
            assert_round(tree, round, round / 2 + round % 2 * 1000);
        tree_close(tree);
    }
}

static void a_full_disk_leaves_a_whole_file(void **state)
{
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 150000; room < 400000; room += 60001) {
        struct draft draft;
        struct raw_block *block = start(&draft, 2);
        uint64_t seed = 1, first = 1;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, usual.rlim_max });
        for (start_loop(block); (block = writer_block(draft.writer, &draft.error));)
            add_round(block, random_below(&seed, 1 << 30));
        bool is_whole = writer_close(draft.writer, &draft.error);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(is_whole);
        struct tree *tree = open_draft(&draft);
        assert_file_has(tree, "info.txt",
                        "ended: the trace could not be written: File too large\n");
        assert_round(tree, 0, random_below(&first, 1 << 30));
        tree_close(tree);
    }
}

/* A reader refuses a long file that expands more than 2,000-fold. */
static void an_idle_loop_does_not_compress_too_far(void **state)
{
    (void)state;
    struct error error;
    struct raw_block block;
    struct packer packer = { 0 };
    assert_true(raw_block_allocate(&block, &error));
    while (raw_block_has_room(&block))
        encode_inst(&block, true, BASE, 0);
    assert_true(packer_pack(&packer, &block, &error));
    assert_in_range(packer.record_size / packer.size, 100, 1000);
    packer_free(&packer);
    raw_block_free(&block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_annotation_reads_back),
        cmocka_unit_test(a_file_of_version_1_still_opens),
        cmocka_unit_test(blocks_keep_their_order_however_they_are_added),
        cmocka_unit_test(a_full_disk_leaves_a_whole_file),
        cmocka_unit_test(an_idle_loop_does_not_compress_too_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
