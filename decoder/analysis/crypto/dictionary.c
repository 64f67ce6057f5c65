#include "decoder/analysis/crypto/dictionary.h"

#include "decoder/analysis/crypto/constants.h"

/* Smaller numbers are too common to be evidence. */
enum { SMALLEST = 1 << 16 };

static void add_in_group(struct dictionary *dictionary, uint64_t value, enum signature_id signature,
                         unsigned part, unsigned group)
{
    if (value < SMALLEST)
        return;
    uint64_t *first = map_add(&dictionary->first_meanings, value);
    struct meaning *meaning = first ? array_add(&dictionary->meanings, 1) : NULL;
    if (!meaning) {
        dictionary->failed = true;
        return;
    }
    *meaning =
        (struct meaning){ (uint32_t)*first, (uint8_t)signature, (uint8_t)part, (uint8_t)group };
    *first = dictionary->meanings.count;
    dictionary->filter[dictionary_bit(value) / 8] |= 1 << dictionary_bit(value) % 8;
}

static void add(struct dictionary *dictionary, uint64_t value, enum signature_id signature,
                unsigned part)
{
    add_in_group(dictionary, value, signature, part, 0);
}

/* A compiler may subtract the negative of a constant that is to be added. */
static void add_summand(struct dictionary *dictionary, uint32_t value, enum signature_id signature,
                        unsigned part)
{
    add(dictionary, value, signature, part);
    add(dictionary, 0 - value, signature, part);
}

static uint32_t rotate(uint32_t value, unsigned left)
{
    return value << left % 32 | value >> (0 - left) % 32;
}

static uint32_t reflect(uint32_t value)
{
    uint32_t reflected = 0;
    for (unsigned i = 0; i < 32; i++)
        reflected |= (value >> i & 1) << (31 - i);
    return reflected;
}

/* A word of a round table, which comes in four rotations and both byte orders. */
static void add_column(struct dictionary *dictionary, uint32_t column, enum signature_id signature,
                       unsigned part)
{
    for (unsigned left = 0; left < 32; left += 8) {
        add(dictionary, rotate(column, left), signature, part);
        add(dictionary, __builtin_bswap32(rotate(column, left)), signature, part);
    }
}

/* Each byte of `factors` times `byte`, in the field of AES. */
static uint32_t aes_column(uint32_t factors, unsigned byte)
{
    uint32_t product = 0;
    for (; byte; byte >>= 1) {
        product ^= byte & 1 ? factors : 0;
        factors = (factors & 0x7f7f7f7f) << 1 ^ (factors >> 7 & 0x01010101) * 0x1b;
    }
    return product;
}

static void add_aes_and_sm4(struct dictionary *dictionary)
{
    /* The inverses in GF(16) and the input transform of Hamburg's method, which has no S-box. */
    static const uint64_t permutes[] = { 0x0e05060f0d080180, 0x040703090a0b0c02, 0x01040a060f0b0780,
                                         0x030d0e0c02050809, 0xc2b2e8985a2a7000, 0xcabae09052227808,
                                         0x4c01307d317c4d00, 0xcd80b1fcb0fdcc81 };
    static const uint32_t sm4_fk[] = { 0xa3b1bac6, 0x56aa3350, 0x677d9197, 0xb27022dc };
    for (uint32_t byte = 1; byte < 256; byte++) {
        add_column(dictionary, aes_column(0x02010103, byte), AES_TABLES, byte);
        add_column(dictionary, aes_column(0x0e090d0b, byte), AES_INVERSE_TABLES, byte);
        add_column(dictionary,
                   byte ^ rotate(byte, 2) ^ rotate(byte, 10) ^ rotate(byte, 18) ^ rotate(byte, 24),
                   SM4_TABLES, byte);
    }
    for (unsigned i = 0; i < sizeof aes_sbox; i += 4)
        add(dictionary, load_le32(aes_sbox + i), AES_SBOX_WORDS, i / 4);
    for (unsigned i = 0; i < COUNT_OF(permutes); i++)
        add(dictionary, permutes[i], AES_PERMUTE_TABLES, i);
    for (unsigned i = 0; i < COUNT_OF(sm4_fk); i++)
        add(dictionary, sm4_fk[i], SM4_KEY_CONSTANTS, i);
}

/*
 * A word of an SP table is an S-box's output after the permutation P. Each library keeps the halves
 * of a block rotated or reflected in its own way, and each such layout is a group.
 */
static void add_des(struct dictionary *dictionary)
{
    for (unsigned part = 0; part < 8 * 16; part++) {
        uint32_t output = (part % 16) << (part / 16 * 4), word = 0;
        for (unsigned i = 0; i < 32; i++)
            word = word << 1 | (output >> (32 - des_p[i]) & 1);
        for (unsigned left = 0; left < 32 && __builtin_popcount(word) >= 3; left++) {
            add_in_group(dictionary, rotate(word, left), DES_SP_TABLES, part, left);
            add_in_group(dictionary, rotate(reflect(word), left), DES_SP_TABLES, part, 32 + left);
        }
    }
}

static void add_chacha_and_tea(struct dictionary *dictionary)
{
    static const char texts[][17] = { "expand 32-byte k", "expand 16-byte k" };
    for (unsigned signature = CHACHA_ROUNDS; signature <= CHACHA_CONSTANT; signature++)
        for (unsigned i = 0; i < 8; i++)
            add(dictionary, load_le32((const uint8_t *)&texts[i / 4][i % 4 * 4]), signature, i % 4);
    for (uint32_t round = 1; round <= 64; round++) {
        add(dictionary, (uint32_t)(round * 0x9e3779b9), TEA_ROUNDS, round);
        add(dictionary, (uint32_t)(round * 0x9e3779b9), TEA_SCHEDULE, round);
    }
}

static void add_round_constants(struct dictionary *dictionary)
{
    static const uint32_t sha1[] = { 0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6 };
    for (unsigned i = 0; i < 64; i++) {
        add_summand(dictionary, md5_sines[i], MD5_CONSTANTS, i);
        add_summand(dictionary, (uint32_t)(sha512_roots[i] >> 32), SHA256_CONSTANTS, i);
    }
    for (unsigned i = 0; i < COUNT_OF(sha1); i++)
        add_summand(dictionary, sha1[i], SHA1_CONSTANTS, i);
    for (unsigned i = 0; i < COUNT_OF(sha512_roots); i++)
        add(dictionary, sha512_roots[i], SHA512_CONSTANTS, i);
    for (unsigned i = 0; i < COUNT_OF(keccak_constants); i++)
        if (keccak_constants[i] >> 32 &&
            !map_find(&dictionary->first_meanings, keccak_constants[i]))
            add(dictionary, keccak_constants[i], SHA3_CONSTANTS, i);
    for (unsigned i = 0; i < 48; i++)
        add_summand(dictionary, rotate(i < 16 ? 0x79cc4519 : 0x7a879d8a, i), SM3_CONSTANTS, i);
}

static void add_initial_values(struct dictionary *dictionary)
{
    static const uint32_t sha1[] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };
    for (unsigned i = 0; i < COUNT_OF(sha1); i++) {
        add(dictionary, sha1[i], SHA1_START, i);
        if (i < 4)
            add(dictionary, sha1[i], MD5_START, i);
    }
    for (unsigned i = 0; i < 8; i++) {
        add(dictionary, sha512_start[i], SHA512_START, i);
        add(dictionary, sha512_start[i] >> 32, SHA256_START, i);
        add(dictionary, sha384_start[i], SHA384_START, i);
        add(dictionary, (uint32_t)sha384_start[i], SHA224_START, i);
        add(dictionary, sm3_start[i], SM3_START, i);
    }
}

/* With the lowest bit first, as `polynomial` is given, and with the highest. */
static void add_crc(struct dictionary *dictionary, uint32_t polynomial, enum signature_id table,
                    enum signature_id alone)
{
    add(dictionary, polynomial, alone, 0);
    add(dictionary, reflect(polynomial), alone, 0);
    for (uint32_t byte = 1; byte < 256; byte++) {
        uint32_t word = byte;
        for (unsigned bit = 0; bit < 8; bit++)
            word = word >> 1 ^ (word & 1 ? polynomial : 0);
        add(dictionary, word, table, byte);
        add(dictionary, reflect(word), table, byte);
    }
}

bool dictionary_make(struct dictionary *dictionary, struct error *error)
{
    add_aes_and_sm4(dictionary);
    add_des(dictionary);
    add_chacha_and_tea(dictionary);
    add_round_constants(dictionary);
    add_initial_values(dictionary);
    add_crc(dictionary, 0xedb88320, CRC32_TABLE, CRC32_POLYNOMIAL);
    add_crc(dictionary, 0x82f63b78, CRC32C_TABLE, CRC32C_POLYNOMIAL);
    return !dictionary->failed || fail_memory(error);
}

void dictionary_free(struct dictionary *dictionary)
{
    map_free(&dictionary->first_meanings);
    array_free(&dictionary->meanings);
}

bool dictionary_report(const struct dictionary *dictionary, uint64_t value, enum source source,
                       const struct step *step, struct clues *clues)
{
    const uint64_t *first = map_find(&dictionary->first_meanings, value);
    for (uint64_t next = first ? *first : 0; next;) {
        const struct meaning *meaning = &dictionary->meanings.items[next - 1];
        if (!(signatures[meaning->signature].not_in & source))
            clues_add(clues, run_point_of(step), meaning->signature, meaning->part, meaning->group);
        next = meaning->next;
    }
    return first;
}
