/* The expected addresses and code are what llvm-nm and llvm-objdump show for these images. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail /* error.h has one of its own */

#include "decoder/base/bytes.h"
#include "decoder/base/file.h"
#include "decoder/symbols/symbols.h"

#define IMAGES "tests/data/images/"

struct blob {
    uint8_t *bytes;
    size_t size;
};

static struct blob load(const char *path)
{
    struct file file;
    struct error error;
    assert_true(file_open(&file, path, &error));
    struct blob blob = { (uint8_t *)file_read_all(&file, 1 << 20, &error), file.size };
    file_close(&file);
    assert_non_null(blob.bytes);
    return blob;
}

static struct symbols *parse(struct blob image, enum arch_id id, const char *list, uint64_t base,
                             struct error *error)
{
    return symbols_parse(image.bytes, image.size, (const uint8_t *)list, list ? strlen(list) : 0,
                         arch_find(id), base, error);
}

static const char *name_at(const struct symbols *symbols, uint64_t address)
{
    assert_non_null(symbols);
    const struct symbol *symbol = symbols_at(symbols, address);
    return symbol ? symbol->name : "(none)";
}

static uint32_t word_at(const struct symbols *symbols, uint64_t address)
{
    uint8_t code[4];
    return symbols_code(symbols, address, code, sizeof code) == sizeof code ? load_le32(code) : 0;
}

static void names_stubs_and_code(void **state)
{
    static const struct {
        const char *path;
        enum arch_id id;
        uint32_t greet, first_word, hidden, stub;
        const char *hidden_name;
    } images[] = {
        { IMAGES "aarch64.so", ARCH_AARCH64, 0x13c4, 0xa9be7bfd, 0x13f4, 0x1430, "hidden" },
        { IMAGES "aarch64-stripped.so", ARCH_AARCH64, 0x13c4, 0xa9be7bfd, 0x13f4, 0x1430,
          "sub_13f4" },
        { IMAGES "aarch64-bti.so", ARCH_AARCH64, 0x1454, 0xd503233f, 0x148c, 0x14d0, "hidden" },
        { IMAGES "x86-64.so", ARCH_X86_64, 0x1460, 0xfa1e0ff3, 0x1480, 0x14b0, "hidden" },
        { IMAGES "arm64.dylib", ARCH_AARCH64, 0x4000, 0xa9be4ff4, 0x4030, 0x4040, "hidden" },
        { IMAGES "x86-64.dylib", ARCH_X86_64, 0x550, 0xe5894855, 0x580, 0x590, "hidden" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct error error;
        struct symbols *symbols =
            symbols_open(images[i].path, NULL, arch_find(images[i].id), 0, &error);
        assert_string_equal(name_at(symbols, images[i].greet), "greet");
        assert_string_equal(name_at(symbols, images[i].hidden), images[i].hidden_name);
        assert_string_equal(name_at(symbols, images[i].stub), "j_puts");
        assert_int_equal(symbols_count(symbols), 3);
        assert_int_equal(word_at(symbols, images[i].greet), images[i].first_word);
        assert_int_equal(word_at(symbols, 0xc008), 0);
        assert_null(symbols_warning(symbols));
        symbols_close(symbols);
    }
}

static void list_wins_and_both_move(void **state)
{
    struct blob image = load(IMAGES "aarch64.so");
    struct error error;
    struct symbols *plain = parse(image, ARCH_AARCH64, NULL, 0, &error);
    struct symbols *named = parse(image, ARCH_AARCH64, "13c4 __mine\n13f4 sub_13F4", 0, &error);
    struct symbols *moved = parse(image, ARCH_AARCH64, "13c4 __mine", 0x100000000, &error);
    (void)state;
    assert_string_equal(name_at(named, 0x13c4), "__mine");
    assert_int_equal(symbols_at(named, 0x13c4)->size, 0x30);
    assert_string_equal(name_at(named, 0x13f4), "hidden");
    assert_int_not_equal(symbols_hash(plain), symbols_hash(named));
    assert_string_equal(name_at(moved, 0x1000013c4), "__mine");
    assert_int_equal(word_at(moved, 0x1000013c4), 0xa9be7bfd);
    assert_non_null(strstr(symbols_warning(moved), "moved from 0x0"));
    symbols_close(plain);
    symbols_close(named);
    symbols_close(moved);
    free(image.bytes);
}

static void thumb_functions_start_at_even_addresses(void **state)
{
    struct blob image = load(IMAGES "thumb.so");
    struct error error;
    struct symbols *symbols = parse(image, ARCH_ARM, NULL, 0, &error);
    struct symbols *listed = parse(image, ARCH_ARM, "1259 mine\n1254 $d.1\n1270 $a", 0, &error);
    (void)state;
    assert_string_equal(name_at(symbols, 0x123c), "greet");
    assert_string_equal(name_at(symbols, 0x1258), "hidden");
    assert_string_equal(name_at(symbols, 0x1290), "j_puts");
    assert_true(symbols_at(symbols, 0x123c)->is_thumb && !symbols_at(symbols, 0x1290)->is_thumb);
    assert_string_equal(name_at(listed, 0x1258), "mine");
    assert_int_equal(symbols_count(listed), symbols_count(symbols));
    assert_null(parse(image, ARCH_AARCH64, NULL, 0, &error));
    symbols_close(symbols);
    symbols_close(listed);
    free(image.bytes);
}

static void stripped_names_come_from_gnu_debugdata(void **state)
{
    struct blob image = load(IMAGES "aarch64-debugdata.so");
    struct error error;
    struct symbols *whole = parse(image, ARCH_AARCH64, NULL, 0, &error);
    (void)state;
    assert_string_equal(name_at(whole, 0x13f4), "hidden");
    ((uint8_t *)memmem(image.bytes, image.size, "7zXZ", 4))[60] ^= 1;
    struct symbols *damaged = parse(image, ARCH_AARCH64, NULL, 0, &error);
    assert_string_equal(name_at(damaged, 0x13c4), "greet");
    assert_string_equal(name_at(damaged, 0x13f4), "sub_13f4");
    assert_non_null(strstr(symbols_warning(damaged), ".gnu_debugdata"));
    symbols_close(whole);
    symbols_close(damaged);
    free(image.bytes);
}

static void an_indirect_function_names_its_implementations(void **state)
{
    static const struct {
        const char *path;
        enum arch_id id;
        uint32_t resolver, first, second;
    } images[] = { { IMAGES "aarch64-indirect.so", ARCH_AARCH64, 0x135c, 0x1384, 0x1390 },
                   { IMAGES "x86-64-indirect.so", ARCH_X86_64, 0x1360, 0x1380, 0x1390 } };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct error error;
        struct symbols *symbols =
            symbols_of_installed(images[i].path, arch_find(images[i].id), &error);
        assert_string_equal(name_at(symbols, images[i].resolver), "resolve_length");
        assert_string_equal(name_at(symbols, images[i].first), "length");
        assert_string_equal(name_at(symbols, images[i].second), "length");
        symbols_close(symbols);
    }
}

static void a_stub_keeps_its_import_under_any_name(void **state)
{
    struct blob image = load(IMAGES "aarch64.so");
    struct error error;
    struct symbols *symbols = parse(image, ARCH_AARCH64, "1430 say", 0, &error);
    (void)state;
    assert_string_equal(name_at(symbols, 0x1430), "say");
    assert_string_equal(symbols_at(symbols, 0x1430)->import, "puts");
    assert_null(symbols_at(symbols, 0x13c4)->import);
    symbols_close(symbols);
    free(image.bytes);
}

static void fat_file(void **state)
{
    struct blob x86 = load(IMAGES "x86-64.dylib"), arm = load(IMAGES "arm64.dylib");
    const uint32_t header[] = { 0xcafebabe,    2, /* then x86_64 and arm64e */
                                0x01000007,    3,        48, x86.size, 0, 0x0100000c, 0x80000002,
                                48 + x86.size, arm.size, 0 };
    struct blob fat = { malloc(sizeof header + x86.size + arm.size),
                        sizeof header + x86.size + arm.size };
    (void)state;
    assert_non_null(fat.bytes);
    for (size_t i = 0; i < sizeof header; i++)
        fat.bytes[i] = header[i / 4] >> (24 - i % 4 * 8);
    memcpy(mempcpy(fat.bytes + sizeof header, x86.bytes, x86.size), arm.bytes, arm.size);
    for (enum arch_id id = ARCH_AARCH64; id <= ARCH_X86_64; id++) {
        struct error error;
        struct symbols *symbols = parse(fat, id, NULL, 0, &error);
        assert_string_equal(name_at(symbols, id == ARCH_AARCH64 ? 0x4000 : 0x550), "greet");
        symbols_close(symbols);
    }
    free(fat.bytes);
    free(x86.bytes);
    free(arm.bytes);
}

static uint8_t *find_command(struct blob image, uint32_t kind)
{
    uint8_t *command = image.bytes + 32;
    while (load_le32(command) != kind)
        command += load_le32(command + 4);
    return command;
}

static void encrypted_and_stripped_macho(void **state)
{
    struct blob image = load(IMAGES "arm64.dylib");
    struct error error;
    (void)state;
    find_command(image, 0x2c)[16] = 1; /* LC_ENCRYPTION_INFO_64's cryptid */
    find_command(image, 0x02)[12] = 0; /* LC_SYMTAB's nsyms */
    struct symbols *symbols = parse(image, ARCH_AARCH64, NULL, 0, &error);
    assert_string_equal(name_at(symbols, 0x4030), "sub_4030");
    assert_int_equal(word_at(symbols, 0x4000), 0);
    assert_non_null(strstr(symbols_warning(symbols), "encrypted"));
    symbols_close(symbols);
    free(image.bytes);
}

static void cut_short_anywhere(void **state)
{
    struct blob image = load(IMAGES "aarch64.so");
    (void)state;
    for (size_t size = 0; size < image.size; size += 7) {
        struct error error;
        struct symbols *symbols =
            parse((struct blob){ image.bytes, size }, ARCH_AARCH64, NULL, 0, &error);
        if (symbols)
            assert_non_null(strstr(symbols_warning(symbols), "the image ends"));
        if (size >= 1344) /* all that is loaded */
            assert_string_equal(name_at(symbols, 0x1430), "j_puts");
        symbols_close(symbols);
    }
    free(image.bytes);
}

static void refusals_name_the_cause(void **state)
{
    static const char *const files[][2] = {
        { IMAGES "x86-64.so", "no aarch64 code" },
        { IMAGES "x86-64.dylib", "no aarch64 code" },
        { IMAGES "source.c", "neither ELF nor Mach-O" },
        { IMAGES "absent", "No such file" },
        { IMAGES, "not a regular file" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct error error;
        assert_null(symbols_open(files[i][0], NULL, arch_find(ARCH_AARCH64), 0, &error));
        assert_non_null(strstr(error.message, files[i][0]));
        assert_non_null(strstr(error.message, files[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stubs_and_code),
        cmocka_unit_test(list_wins_and_both_move),
        cmocka_unit_test(thumb_functions_start_at_even_addresses),
        cmocka_unit_test(stripped_names_come_from_gnu_debugdata),
        cmocka_unit_test(an_indirect_function_names_its_implementations),
        cmocka_unit_test(a_stub_keeps_its_import_under_any_name),
        cmocka_unit_test(fat_file),
        cmocka_unit_test(encrypted_and_stripped_macho),
        cmocka_unit_test(cut_short_anywhere),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
