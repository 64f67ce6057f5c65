/*
 * What gives an algorithm away. A signature has up to 256 parts, such as the words of a table, and
 * a clue is one part seen once. Enough different parts, in one function and close in time, are
 * evidence.
 */
#pragma once

#include "decoder/trace/replay.h"

enum algorithm {
    ALGORITHM_UNKNOWN,
    ALGORITHM_AES,
    ALGORITHM_DES,
    ALGORITHM_3DES,
    ALGORITHM_SM4,
    ALGORITHM_RC4,
    ALGORITHM_CHACHA20,
    ALGORITHM_SALSA20,
    ALGORITHM_TEA,
    ALGORITHM_RSA,
    ALGORITHM_HMAC,
    ALGORITHM_PBKDF2,
    ALGORITHM_CRC32,
    ALGORITHM_CRC32C,
    ALGORITHM_BASE64,
    ALGORITHM_MD5, /* the hashes come last */
    ALGORITHM_SHA1,
    ALGORITHM_SHA224,
    ALGORITHM_SHA256,
    ALGORITHM_SHA384,
    ALGORITHM_SHA512,
    ALGORITHM_SHA3,
    ALGORITHM_SM3,
    ALGORITHM_COUNT,
};

/* `AES`, `SHA-256`, or `?`. */
const char *algorithm_name(enum algorithm algorithm);

/* They are judged in this order, so each comes after those on which it depends. */
enum signature_id {
    NO_SIGNATURE,
    API_CALL,
    AES_INSTRUCTION,
    AES_SBOX,
    AES_INVERSE_SBOX,
    AES_SBOX_WORDS,
    AES_TABLES,
    AES_INVERSE_TABLES,
    AES_PERMUTE_TABLES,
    DES_SP_TABLES,
    DES_PC2,
    DES_P,
    SM4_INSTRUCTION,
    SM4_SBOX,
    SM4_TABLES,
    SM4_KEY_CONSTANTS,
    RC4_SCHEDULE,
    RC4_STREAM,
    CHACHA_ROUNDS,
    SALSA_ROUNDS,
    CHACHA_CONSTANT,
    TEA_ROUNDS,
    TEA_SCHEDULE,
    MD5_CONSTANTS,
    SHA1_INSTRUCTION,
    SHA1_CONSTANTS,
    SHA256_INSTRUCTION,
    SHA256_CONSTANTS,
    SHA512_INSTRUCTION,
    SHA512_CONSTANTS,
    SHA3_INSTRUCTION,
    SHA3_CONSTANTS,
    SM3_INSTRUCTION,
    SM3_CONSTANTS,
    SM3_START,
    SHA512_START,
    SHA384_START,
    SHA256_START,
    SHA224_START,
    SHA1_START,
    MD5_START,
    HMAC_XOR,
    HMAC_BLOCKS,
    CRC32_INSTRUCTION,
    CRC32_TABLE,
    CRC32_POLYNOMIAL,
    CRC32C_INSTRUCTION,
    CRC32C_TABLE,
    CRC32C_POLYNOMIAL,
    BASE64_CUSTOM,
    BASE64_ALPHABET,
    BASE64_ENCODES,
    BASE64_INVERSE,
    BASE64_DECODES,
    SIGNATURE_COUNT,
};

/* Where a constant was seen. */
enum source { IN_CODE = 1, IN_REGISTER = 2, IN_MEMORY = 4 };

/* Where the parts of HMAC's outer pad and Base64's small letters start. */
enum { OUTER_PAD_PARTS = 16, SMALL_LETTER_PARTS = 26 };

/* What the code that a function ran has in it. Each has a bit for every amount. */
struct shifts {
    uint32_t left, right; /* a rotation is both */
    bool takes_six_bits;
};

struct signature {
    enum algorithm algorithm;
    unsigned least;       /* different parts; with a `split`, on either side of it */
    const char *evidence; /* a `#` in it stands for the number of parts */
    unsigned split;
    unsigned not_in;        /* sources that do not count */
    uint32_t clue_distance; /* instructions from one clue to the next, or 0 for the usual */
    struct shifts wants;    /* of the function */
    /* Weak evidence counts once, in the first function to show it. These have a bit for each. */
    uint32_t needs;              /* algorithms, one of which must have been found anywhere */
    uint32_t unless;             /* algorithms, none of which may have been */
    enum signature_id yields_to; /* which explains the same values if the function has it */
};

extern const struct signature signatures[SIGNATURE_COUNT];

/* A place in the run. */
struct run_point {
    uint64_t number;
    uint32_t site, function;
};

struct clue {
    struct run_point at;
    uint64_t group; /* clues add up only within one, such as a table's address */
    uint8_t signature, part;
};

/* A zeroed one is empty. If memory runs out, `failed` is set. */
struct clues {
    ARRAY(struct clue) list;
    bool failed;
};

static inline struct run_point run_point_of(const struct step *step)
{
    return (struct run_point){ step->number, step->site, step->function };
}

static inline void clues_add(struct clues *clues, struct run_point at, enum signature_id signature,
                             unsigned part, uint64_t group)
{
    if (array_reserve(&clues->list, 1))
        clues->list.items[clues->list.count++] =
            (struct clue){ at, group, (uint8_t)signature, (uint8_t)part };
    else
        clues->failed = true;
}

/* A set of parts. */
struct parts {
    uint64_t bits[4];
};

/* False if it was there already. */
static inline bool parts_add(struct parts *parts, uint8_t part)
{
    uint64_t bit = (uint64_t)1 << part % 64, before = parts->bits[part / 64];
    parts->bits[part / 64] |= bit;
    return !(before & bit);
}
