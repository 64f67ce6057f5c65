/* analysis/crypto.txt: real implementations, their relatives, noise, instructions and API calls. */
#include <stdio.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "tests/support/probe.h"

#define REPORT "analysis/crypto.txt"

enum {
    CC_CRYPT = 134,
    CC_HMAC = 135,
    FIND_CLASS = 289,
    EVP_ENCRYPT_UPDATE = 601,
    EVP_SHA256 = 625
};
enum { LDRB = 0x39400020, STRB = 0x39000020, LDR_W = 0xb9400020, LIBRARY = 0x70000000 };

/* Checks the columns FUNCTION and ALGORITHM of every line. */
static void expect_verdicts(struct tree *tree, const char *expected)
{
    char *report = file_text(tree, REPORT), function[128], algorithm[16];
    struct text verdicts = { 0 };
    for (const char *line = report; *line; line = strchr(line, '\n') + 1) {
        assert_int_equal(sscanf(line, "%*s %*s %127s %15s", function, algorithm), 2);
        text_format(&verdicts, "%s %s, ", function, algorithm);
    }
    assert_string_equal(text_string(&verdicts), expected);
    text_free(&verdicts);
    free(report);
    tree_close(tree);
}

#define RECORDED(name)                                                                             \
    open_tree(OPTIONS(.trace = "tests/data/crypto/" name ".bin",                                   \
                      .symbols = "tests/data/crypto/" name ".names"))

static void finds_openssl(void **state)
{
    (void)state;
    expect_verdicts(
        RECORDED("openssl-aarch64"),
        "AES_set_encrypt_key AES, AES_encrypt AES, AES_set_decrypt_key AES, AES_decrypt AES, "
        "_vpaes_key_preheat AES, _vpaes_encrypt_preheat AES, aes_v8_set_encrypt_key AES, "
        "aes_v8_encrypt AES, DES_encrypt1 DES, ossl_sm4_set_key SM4, ossl_sm4_encrypt SM4, "
        "RC4_set_key RC4, RC4 RC4, ChaCha20_ctr32 ChaCha20, MD5_Init MD5, md5_block_data_order "
        "MD5, "
        "SHA1_Init SHA-1, sha1_block_data_order SHA-1, SHA224_Init SHA-224, "
        "sha256_block_data_order SHA-256, SHA256_Init SHA-256, SHA384_Init SHA-384, "
        "sha512_block_data_order SHA-512, SHA512_Init SHA-512, KeccakF1600_int SHA-3, "
        "ossl_sm3_init SM3, ossl_sm3_block_data_order SM3, evp_encodeblock_int Base64, "
        "evp_decodeblock_int Base64, crc32_z CRC-32, ");
}

/* Its Base64 has no table. MD4 and RIPEMD-160 run too, and must not pass for MD5 or SHA-1. */
static void finds_mbedtls_on_x86(void **state)
{
    (void)state;
    expect_verdicts(RECORDED("mbedtls-x86-64"),
                    "mbedtls_md5_starts_ret MD5, mbedtls_internal_md5_process HMAC, "
                    "mbedtls_internal_md5_process MD5, mbedtls_xtea_crypt_ecb TEA, "
                    "mbedtls_base64_encode Base64, mbedtls_base64_decode Base64, ");
}

static void tells_homemade_ciphers_from_their_lookalikes(void **state)
{
    (void)state;
    expect_verdicts(RECORDED("homemade-aarch64"),
                    "rc4 RC4, tea TEA, crc CRC-32, des_permute DES, ");
}

static void finds_the_signer_and_nothing_else(void **state)
{
    (void)state;
    expect_verdicts(open_tree(OPTIONS(.trace = "tests/data/official-threads.bin",
                                      .image = "tests/data/signer.elf")),
                    "sha256 SHA-256, sha256_block SHA-256, base64 Base64, ");
}

/* 0x31730 is sqlite3_randomness(), which is ChaCha20. */
static void finds_only_the_random_numbers_of_sqlite(void **state)
{
    (void)state;
    expect_verdicts(open_sample("official-sqlite"), "sub_31730 ChaCha20, ");
}

/* One load in 256 from such a table fits any S-box. */
static void finds_nothing_in_a_random_table(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.without = WITH_DIFFS));
    for (uint64_t i = 0; i < 100000; i++) {
        uint64_t random = hash_number(i), value = random >> 8 & 255;
        STEP(b, LDRB, .memory = { LOAD(0x5000 + (random & 255), 1, value) });
        STEP(b, STRB, .memory = { STORE(0x5000 + (random >> 16 & 255), 1, value) });
        STEP(b, LDR_W, .memory = { LOAD(0x6000, 4, random >> 32) }, .to = FIRST_PC);
    }
    expect_verdicts(open_built(b), "");
}

static const uint32_t sha1_constants[] = { 0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6 };

static struct tree *load_sha1_constants(unsigned count, uint64_t pause)
{
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned i = 0; i < count; i++) {
        build_move(b, 0, sha1_constants[i]);
        build_spin(b, pause);
    }
    return open_built(b);
}

/* Encodes a sentence through a table at 0x7000, which it reads whole at the end. */
static struct tree *encode_with(const char *alphabet)
{
    static const char text[] = "Many hands make light work, they say";
    struct builder *b = builder_new(RECIPE(0));
    STEP(b, 0x12001400); /* and w0, w0, #0x3f */
    for (size_t at = 0; at + 3 < sizeof text; at += 3) {
        for (size_t i = at; i < at + 3; i++)
            STEP(b, LDRB, .memory = { LOAD(0x5000 + i, 1, text[i]) });
        unsigned group = text[at] << 16 | text[at + 1] << 8 | text[at + 2];
        for (int shift = 18; shift >= 0; shift -= 6) {
            unsigned index = group >> shift & 63;
            STEP(b, LDRB, .memory = { LOAD(0x7000 + index, 1, alphabet[index]) });
        }
    }
    for (size_t i = 0; i < 60; i += 4)
        STEP(b, LDR_W, .memory = { LOAD(0x7000 + i, 4, load_le32((const uint8_t *)alphabet + i)) });
    return open_built(b);
}

static void tells_a_custom_base64_alphabet(void **state)
{
    (void)state;
    struct tree *tree =
        encode_with("zyxwvutsrqponmlkjihgfedcbaZYXWVUTSRQPONMLKJIHGFEDCBA9876543210*!");
    char *report = file_text(tree, REPORT);
    assert_string_equal(strstr(report, "Base64"),
                        "Base64 looks up the custom alphabet "
                        "zyxwvutsrqponmlkjihgfedcbaZYXWVUTSRQPONMLKJIHGFEDCBA98765432????\n");
    free(report);
    tree_close(tree);
    tree = encode_with("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
    report = file_text(tree, REPORT);
    assert_string_equal(strstr(report, "Base64"), "Base64 looks up the alphabet\n");
    free(report);
    tree_close(tree);
}

static void wants_enough_clues_close_together(void **state)
{
    (void)state;
    expect_verdicts(load_sha1_constants(4, 20000), "sub_1000 SHA-1, ");
    expect_verdicts(load_sha1_constants(3, 1), "");
    expect_verdicts(load_sha1_constants(4, 51000), "");
}

static void reads_constants_from_code_alone(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.without = WITH_DIFFS | WITH_MEMORY));
    for (unsigned i = 0; i < COUNT_OF(sha1_constants); i++) {
        STEP(b, 0x52800003 | (sha1_constants[i] & 0xffff) << 5); /* movz w3 */
        build_nops(b, 2);
        STEP(b, 0x72a00003 | sha1_constants[i] >> 16 << 5); /* movk w3, lsl #16 */
    }
    struct tree *tree = open_built(b);
    assert_file(tree, REPORT, "3 0x100c sub_1000 SHA-1 the 4 round constants\n");
    tree_close(tree);
}

static void ignores_the_registers_that_a_callee_restores(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned i = 0; i < COUNT_OF(sha1_constants); i++) /* ldr x19, [sp] */
        STEP(b, 0xf94003f3, .set = { SET(19, sha1_constants[i]) },
             .memory = { LOAD(FIRST_SP, 8, sha1_constants[i]) });
    expect_verdicts(open_built(b), "");
}

static void knows_the_instructions(void **state)
{
    (void)state;
    /* aese, sha1c, sha256h, sha512h, rax1, sm3ss1, sm4e, crc32b, crc32cb */
    static const uint32_t words[] = { 0x4e284820, 0x5e020020, 0x5e024020, 0xce628020, 0xce628c20,
                                      0xce420c20, 0xcec08420, 0x1ac24020, 0x1ac25020 };
    struct builder *b = builder_new(RECIPE(0));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        STEP(b, words[i]);
    expect_verdicts(open_built(b), "sub_1000 AES, sub_1000 SHA-1, sub_1000 SHA-256, "
                                   "sub_1000 SHA-512, sub_1000 SHA-3, sub_1000 SM3, sub_1000 SM4, "
                                   "sub_1000 CRC-32, sub_1000 CRC-32C, ");
    b = builder_new(RECIPE(.x86 = true));
    STEP(b, CODE("\xc4\xe2\x79\xdc\xc1")); /* vaesenc */
    STEP(b, CODE("\x0f\x38\xcb\xca"));     /* sha256rnds2 */
    STEP(b, CODE("\xf2\x0f\x38\xf1\xc1")); /* crc32, which is Castagnoli's */
    expect_verdicts(open_built(b), "sub_1000 AES, sub_1000 SHA-256, sub_1000 CRC-32C, ");
}

static void tells_salsa_from_chacha(void **state)
{
    (void)state;
    static const struct {
        unsigned rotations[4];
        const char *verdict;
    } cases[] = { { { 16, 12, 8, 7 }, "sub_1000 ChaCha20, " },
                  { { 7, 9, 13, 18 }, "sub_1000 Salsa20, " } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct builder *b = builder_new(RECIPE(0));
        for (size_t word = 0; word < 4; word++) {
            build_move(b, 0, load_le32((const uint8_t *)&"expand 32-byte k"[4 * word]));
            STEP(b, 0x13810021 | (32 - cases[i].rotations[word]) << 10); /* ror w1, w1 */
        }
        expect_verdicts(open_built(b), cases[i].verdict);
    }
}

static void names_calls_with_what_their_arguments_choose(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META, .os = 1));
    build_move(b, 1, 2); /* kCCAlgorithm3DES */
    OUTSIDE(b, LIBRARY, .api = CC_CRYPT, .argument_count = 8);
    for (int i = 0; i < 2; i++) {
        build_move(b, 0, 2); /* kCCHmacAlgSHA256 */
        OUTSIDE(b, LIBRARY, .api = CC_HMAC, .argument_count = 6);
    }
    OUTSIDE(b, LIBRARY, .api = EVP_ENCRYPT_UPDATE, .argument_count = 5);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, REPORT,
                "1 0x1004 sub_1000 3DES calls CCCrypt\n"
                "3 0x100c sub_1000 HMAC calls CCHmac with SHA-256 x2\n"
                "6 0x1018 sub_1000 ? calls EVP_EncryptUpdate\n");
    tree_close(tree);
}

static void credits_a_call_through_a_stub_to_its_caller(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META, .os = 2));
    struct outside_call call = { .target = LIBRARY, .api = EVP_SHA256 };
    build_call(b, 0x2000);
    build_jump(b, LIBRARY);
    build_leave(b, &call);
    build_come_back(b, &call, 0x2000, 0x1004);
    OUTSIDE(b, LIBRARY, .api = FIND_CLASS, .argument_count = 2,
            .strings = { { .argument = 1, .bytes = "javax/crypto/Cipher" } });
    OUTSIDE(b, LIBRARY, .api = FIND_CLASS, .argument_count = 2,
            .strings = { { .argument = 1, .bytes = "java/lang/String" } });
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, REPORT,
                "1 0x1000 sub_1000 SHA-256 calls EVP_sha256\n"
                "2 0x1004 sub_1000 ? calls FindClass with javax/crypto/Cipher\n");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_openssl),
        cmocka_unit_test(finds_mbedtls_on_x86),
        cmocka_unit_test(tells_homemade_ciphers_from_their_lookalikes),
        cmocka_unit_test(finds_the_signer_and_nothing_else),
        cmocka_unit_test(finds_only_the_random_numbers_of_sqlite),
        cmocka_unit_test(finds_nothing_in_a_random_table),
        cmocka_unit_test(tells_a_custom_base64_alphabet),
        cmocka_unit_test(wants_enough_clues_close_together),
        cmocka_unit_test(reads_constants_from_code_alone),
        cmocka_unit_test(ignores_the_registers_that_a_callee_restores),
        cmocka_unit_test(knows_the_instructions),
        cmocka_unit_test(tells_salsa_from_chacha),
        cmocka_unit_test(names_calls_with_what_their_arguments_choose),
        cmocka_unit_test(credits_a_call_through_a_stub_to_its_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
