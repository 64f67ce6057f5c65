#include "decoder/analysis/crypto/signature.h"

const char *algorithm_name(enum algorithm algorithm)
{
    static const char *const names[ALGORITHM_COUNT] = {
        "?",     "AES",     "DES",     "3DES",    "SM4",     "RC4",     "ChaCha20", "Salsa20",
        "TEA",   "RSA",     "HMAC",    "PBKDF2",  "CRC-32",  "CRC-32C", "Base64",   "MD5",
        "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA-3",   "SM3",
    };
    return names[algorithm];
}

#define ONE(number) (1U << (number))
#define ANY_HASH (ONE(ALGORITHM_COUNT) - ONE(ALGORITHM_MD5))
#define INSTRUCTIONS "instructions made for it"

/*
 * How many parts are enough: random data must not reach the number in billions of instructions, nor
 * a relative that shares some of them. RIPEMD has three of SHA-1's constants, MD4 the initial
 * values of MD5, BLAKE2 those of SHA-2, and many a hash table multiplies by TEA's delta.
 */
/* clang-format off */
const struct signature signatures[SIGNATURE_COUNT] = {
    [AES_INSTRUCTION] = { ALGORITHM_AES, .least = 1, INSTRUCTIONS },
    [AES_SBOX] = { ALGORITHM_AES, .least = 12, "looks up the S-box" },
    [AES_INVERSE_SBOX] = { ALGORITHM_AES, .least = 12, "looks up the inverse S-box" },
    [AES_SBOX_WORDS] = { ALGORITHM_AES, .least = 48, "loads the whole S-box" },
    [AES_TABLES] = { ALGORITHM_AES, .least = 24, "words of the encryption tables" },
    [AES_INVERSE_TABLES] = { ALGORITHM_AES, .least = 24, "words of the decryption tables" },
    [AES_PERMUTE_TABLES] = { ALGORITHM_AES, .least = 4, "tables of the vector permute method" },
    [DES_SP_TABLES] = { ALGORITHM_DES, 16, "words of the SP tables",
                        .not_in = IN_CODE | IN_REGISTER },
    [DES_PC2] = { ALGORITHM_DES, .least = 32, "looks up the permutation PC-2" },
    [DES_P] = { ALGORITHM_DES, .least = 16, "looks up the permutation P" },
    [SM4_INSTRUCTION] = { ALGORITHM_SM4, .least = 1, INSTRUCTIONS },
    [SM4_SBOX] = { ALGORITHM_SM4, .least = 12, "looks up the S-box" },
    [SM4_TABLES] = { ALGORITHM_SM4, .least = 24, "words of the round tables" },
    [SM4_KEY_CONSTANTS] = { ALGORITHM_SM4, .least = 4, "the 4 constants FK of the key schedule" },
    [RC4_SCHEDULE] = { ALGORITHM_RC4, 64, "swaps with j += S[i] + key, as the key schedule",
                       .clue_distance = 4000 },
    [RC4_STREAM] = { ALGORITHM_RC4, 16, "swaps with j += S[i], as the key stream",
                     .clue_distance = 4000 },
    [CHACHA_ROUNDS] = { ALGORITHM_CHACHA20, 4, "\"expand 32-byte k\" and rotations by 12 and 7",
                        .wants.left = ONE(12) | ONE(7) },
    [SALSA_ROUNDS] = { ALGORITHM_SALSA20, 4,
                       "\"expand 32-byte k\" and rotations by 7, 9, 13 and 18",
                       .wants.left = ONE(7) | ONE(9) | ONE(13) | ONE(18) },
    [CHACHA_CONSTANT] = { ALGORITHM_CHACHA20, 4, "\"expand 32-byte k\", which Salsa20 has too",
                          .unless = ONE(ALGORITHM_CHACHA20) | ONE(ALGORITHM_SALSA20) },
    [TEA_ROUNDS] = { ALGORITHM_TEA, 6, "# multiples of 0x9e3779b9 and shifts by 4 and 5",
                     .wants = { .left = ONE(4), .right = ONE(5) } },
    [TEA_SCHEDULE] = { ALGORITHM_TEA, 30, "# multiples of 0x9e3779b9 and XTEA's shift by 11",
                       .wants.right = ONE(11), .yields_to = TEA_ROUNDS },
    [MD5_CONSTANTS] = { ALGORITHM_MD5, .least = 16, "# of the 64 round constants" },
    [SHA1_INSTRUCTION] = { ALGORITHM_SHA1, .least = 1, INSTRUCTIONS },
    [SHA1_CONSTANTS] = { ALGORITHM_SHA1, .least = 4, "the 4 round constants" },
    [SHA256_INSTRUCTION] = { ALGORITHM_SHA256, .least = 1, INSTRUCTIONS },
    [SHA256_CONSTANTS] = { ALGORITHM_SHA256, .least = 16, "# of the 64 round constants" },
    [SHA512_INSTRUCTION] = { ALGORITHM_SHA512, .least = 1, INSTRUCTIONS },
    [SHA512_CONSTANTS] = { ALGORITHM_SHA512, .least = 16, "# of the 80 round constants" },
    [SHA3_INSTRUCTION] = { ALGORITHM_SHA3, .least = 1, INSTRUCTIONS },
    [SHA3_CONSTANTS] = { ALGORITHM_SHA3, .least = 10, "round constants of Keccak" },
    [SM3_INSTRUCTION] = { ALGORITHM_SM3, .least = 1, INSTRUCTIONS },
    [SM3_CONSTANTS] = { ALGORITHM_SM3, .least = 16, "# of the 48 round constants" },
    [SM3_START] = { ALGORITHM_SM3, 8, "the initial values", .needs = ONE(ALGORITHM_SM3) },
    [SHA512_START] = { ALGORITHM_SHA512, 8, "the initial values", .needs = ONE(ALGORITHM_SHA512) },
    [SHA384_START] = { ALGORITHM_SHA384, 8, "the initial values", .needs = ONE(ALGORITHM_SHA512) },
    [SHA256_START] = { ALGORITHM_SHA256, 8, "the initial values", .needs = ONE(ALGORITHM_SHA256) },
    [SHA224_START] = { ALGORITHM_SHA224, 8, "the initial values", .needs = ONE(ALGORITHM_SHA256),
                       .yields_to = SHA384_START },
    [SHA1_START] = { ALGORITHM_SHA1, 5, "the initial values", .needs = ONE(ALGORITHM_SHA1) },
    [MD5_START] = { ALGORITHM_MD5, 4, "the initial values", .needs = ONE(ALGORITHM_MD5),
                    .yields_to = SHA1_START },
    [HMAC_XOR] = { ALGORITHM_HMAC, 1, "XORs with the pads 0x36 and 0x5c",
                   .split = OUTER_PAD_PARTS, .needs = ANY_HASH },
    [HMAC_BLOCKS] = { ALGORITHM_HMAC, 4, "reads blocks padded with 0x36 and 0x5c",
                      .split = OUTER_PAD_PARTS, .needs = ANY_HASH, .unless = ONE(ALGORITHM_HMAC) },
    [CRC32_INSTRUCTION] = { ALGORITHM_CRC32, .least = 1, INSTRUCTIONS },
    [CRC32_TABLE] = { ALGORITHM_CRC32, .least = 8, "# words of the table" },
    [CRC32_POLYNOMIAL] = { ALGORITHM_CRC32, 1, "the polynomial in its code",
                           .not_in = IN_REGISTER | IN_MEMORY },
    [CRC32C_INSTRUCTION] = { ALGORITHM_CRC32C, .least = 1, INSTRUCTIONS },
    [CRC32C_TABLE] = { ALGORITHM_CRC32C, .least = 8, "# words of the table" },
    [CRC32C_POLYNOMIAL] = { ALGORITHM_CRC32C, 1, "the polynomial in its code",
                            .not_in = IN_REGISTER | IN_MEMORY },
    [BASE64_CUSTOM] = { ALGORITHM_BASE64, 4, "looks up the custom alphabet ", .clue_distance = 2000 },
    [BASE64_ALPHABET] = { ALGORITHM_BASE64, 2, "looks up the alphabet", .yields_to = BASE64_CUSTOM,
                          .split = SMALL_LETTER_PARTS, .wants.takes_six_bits = true },
    [BASE64_ENCODES] = { ALGORITHM_BASE64, 4, "writes the encoding of what it reads",
                         .clue_distance = 2000 },
    [BASE64_INVERSE] = { ALGORITHM_BASE64, 2, "looks up the inverse alphabet",
                         .split = SMALL_LETTER_PARTS },
    [BASE64_DECODES] = { ALGORITHM_BASE64, 4, "writes the decoding of what it reads",
                         .clue_distance = 2000 },
};
/* clang-format on */

_Static_assert(ALGORITHM_COUNT < 32 && SIGNATURE_COUNT <= UINT8_MAX, "see `needs` and clues");
