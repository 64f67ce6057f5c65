/* What the vector instructions of all architectures share. Sizes are in bytes. */
#pragma once

#include "decoder/analysis/formula/lift/lifter.h"

enum lane_op {
    LANE_ADD,
    LANE_SUB,
    LANE_MUL,
    LANE_AND,
    LANE_OR,
    LANE_XOR,
    LANE_AND_NOT, /* a & ~b */
    LANE_OR_NOT,
    LANE_NOT_AND, /* ~a & b */
    LANE_EQUAL,   /* comparisons give all ones or zero */
    LANE_GREATER,
    LANE_NOT_LESS,
    LANE_LESS,
    LANE_NOT_GREATER,
    LANE_TEST,
    LANE_MIN,
    LANE_MAX,
    LANE_SATURATING_ADD,
    LANE_SATURATING_SUB,
    LANE_AVERAGE,
    LANE_DISTANCE,
    LANE_MUL_HIGH,
    LANE_SHL,
    LANE_SHR,
    LANE_SHIFT_BY_SIGNED, /* left by the low byte of b, or right if that is negative */
    LANE_NEGATE,          /* these four take only a */
    LANE_NOT,
    LANE_ABSOLUTE,
    LANE_COUNT_ONES,

    LANE_SIGNED = 64, /* added to any of the above */
};

struct vector {
    byte_ref bytes[VECTOR_BYTES];
};

static inline expr lane_get(struct executor *x, const struct vector *from, unsigned size,
                            unsigned index)
{
    return sym_join(x, &from->bytes[index * size % VECTOR_BYTES], size);
}

static inline void lane_set(struct executor *x, struct vector *into, unsigned size, unsigned index,
                            expr value)
{
    sym_split(x, value, size, &into->bytes[index * size % VECTOR_BYTES]);
}

static inline void lane_copy(struct vector *into, unsigned to, const struct vector *from,
                             unsigned index, unsigned size)
{
    memmove(&into->bytes[to * size % VECTOR_BYTES], &from->bytes[index * size % VECTOR_BYTES],
            size * sizeof(byte_ref));
}

static inline bool is_lane_size(unsigned size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

struct vector vector_of_zeros(void);
/* Every lane is the first of `from`, or the number. */
struct vector vector_repeat(const byte_ref *from, unsigned lane_size);
struct vector vector_of_number(struct executor *x, uint64_t number, unsigned lane_size);

expr lane_compute(struct executor *x, unsigned op, unsigned size, expr a, expr b);

/* A bitwise operation takes each stretch at the size of the values that it holds. */
struct vector lanes_compute(struct executor *x, unsigned op, unsigned lane_size, unsigned size,
                            const struct vector *a, const struct vector *b);

/* The bits of `a` where `mask` has ones, and those of `b` elsewhere. */
struct vector lanes_blend(struct executor *x, unsigned size, const struct vector *mask,
                          const struct vector *a, const struct vector *b);

/* The lanes of `from`, shifted by `count`, with the bits of `old` where none are shifted in. */
struct vector lanes_shift_into(struct executor *x, unsigned lane_size, unsigned size,
                               struct vector old, const struct vector *from, uint64_t count,
                               bool is_left);

/* Which lane of two joined vectors goes to `index` of result `part` of a `z`ip, `u`nzip or
 * `t`ransposition. */
static inline unsigned lane_permuted(char kind, unsigned index, unsigned count, unsigned part)
{
    return kind == 'u'   ? 2 * index + part
           : kind == 'z' ? index % 2 * count + index / 2 + part * count / 2
                         : index % 2 * count + index / 2 * 2 + part;
}

/* `value` of `from` bytes, brought within the range of `to` bytes. */
expr lane_saturate(struct executor *x, expr value, unsigned from, unsigned to, bool from_signed,
                   bool to_signed);

/* Byte `index` of a table, or `otherwise` if the index is not below `count`. */
byte_ref lane_look_up(struct executor *x, const byte_ref *table, unsigned count, expr index,
                      byte_ref otherwise);

/* Loads or stores `count` vectors of `size` bytes, whose lanes take turns if `interleaves`. */
void lanes_transfer(struct executor *x, expr address, struct vector *vectors, unsigned count,
                    unsigned size, unsigned lane_size, bool interleaves, bool stores);

/* The steps of an AES round, on the low 16 bytes. */
struct vector aes_substitute_and_shift(struct executor *x, const struct vector *state,
                                       bool inverts);
struct vector aes_mix_columns(struct executor *x, const struct vector *state, bool inverts);

/* One step of a bit-reflected CRC-32 with that polynomial, over `size` bytes. */
expr crc_update(struct executor *x, uint32_t polynomial, expr crc, expr data, unsigned size);

#define CRC32_POLYNOMIAL 0xedb88320U
#define CRC32C_POLYNOMIAL 0x82f63b78U
