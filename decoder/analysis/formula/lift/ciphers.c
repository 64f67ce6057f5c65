/* The AES and CRC instructions, as the table look-ups that stand for them in portable code. */
#include "decoder/analysis/formula/lift/lanes.h"

enum { BYTE_VALUES = 256, BLOCK = 16 };

static uint8_t field_product(uint8_t a, uint8_t b)
{
    uint8_t product = 0;
    for (; b; b >>= 1, a = (uint8_t)(a << 1 ^ (a >> 7) * 0x1b))
        product ^= b & 1 ? a : 0;
    return product;
}

/* The S-box: the inverse in AES's field, in which 3 generates all and 0xf6 is its inverse. */
static void make_substitution(uint8_t box[BYTE_VALUES], bool inverts)
{
    uint8_t value = 1, inverse = 1;
    box[inverts ? 0x63 : 0] = inverts ? 0 : 0x63;
    do {
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        uint8_t image = (uint8_t)(spread ^ spread >> 8 ^ 0x63);
        box[inverts ? image : value] = inverts ? value : image;
        value = field_product(value, 3);
        inverse = field_product(inverse, 0xf6);
    } while (value != 1);
}

/* The table's node is made when an index first needs it. */
struct byte_table {
    uint8_t values[BYTE_VALUES];
    expr node;
};

static expr look_up(struct executor *x, struct byte_table *table, expr index)
{
    const struct expr_node *node = expr_at(sym_pool(x), index);
    if (node->op == EXPR_CONSTANT)
        return sym_number(x, table->values[(uint8_t)node->value]);
    if (!(node->flags & EXPR_VARIES))
        return expr_unknown(sym_pool(x), 8);
    if (!table->node) {
        expr entries[BYTE_VALUES];
        for (unsigned i = 0; i < BYTE_VALUES; i++)
            entries[i] = sym_number(x, table->values[i]);
        table->node = expr_table(sym_pool(x), 8, entries, BYTE_VALUES);
    }
    return expr_load(sym_pool(x), table->node, index, table->values[(uint8_t)node->value]);
}

struct vector aes_substitute_and_shift(struct executor *x, const struct vector *state, bool inverts)
{
    struct vector made = vector_of_zeros();
    struct byte_table box = { .node = NO_EXPR };
    make_substitution(box.values, inverts);
    for (unsigned i = 0; i < BLOCK; i++)
        lane_set(x, &made, 1, i,
                 look_up(x, &box, lane_get(x, state, 1, i * (inverts ? 13 : 5) % BLOCK)));
    return made;
}

struct vector aes_mix_columns(struct executor *x, const struct vector *state, bool inverts)
{
    static const uint8_t factors[2][4] = { { 2, 3, 1, 1 }, { 14, 11, 13, 9 } };
    struct byte_table products[4];
    struct vector made = vector_of_zeros();
    for (unsigned row = 0; row < 4; row++) {
        products[row].node = NO_EXPR;
        for (unsigned i = 0; i < BYTE_VALUES; i++)
            products[row].values[i] = field_product(i, factors[inverts][row]);
    }
    for (unsigned i = 0; i < BLOCK; i++) {
        expr sum = sym_number(x, 0);
        for (unsigned row = 0; row < 4; row++) {
            expr byte = lane_get(x, state, 1, i / 4 * 4 + (i + row) % 4);
            byte = factors[inverts][row] == 1 ? byte : look_up(x, &products[row], byte);
            sum = sym_op(x, EXPR_XOR, 8, sum, byte);
        }
        lane_set(x, &made, 1, i, sum);
    }
    return made;
}

static uint32_t crc_of_byte(uint32_t polynomial, uint32_t crc)
{
    for (unsigned i = 0; i < 8; i++)
        crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    return crc;
}

expr crc_update(struct executor *x, uint32_t polynomial, expr crc, expr data, unsigned size)
{
    expr entries[BYTE_VALUES], table = NO_EXPR;
    for (unsigned at = 0; at < size; at++) {
        expr index = sym_op(x, EXPR_XOR, 8, crc, sym_bits(x, data, 8 * at, 8));
        const struct expr_node *node = expr_at(sym_pool(x), index);
        if (!table && node->op != EXPR_CONSTANT) {
            for (unsigned i = 0; i < BYTE_VALUES; i++)
                entries[i] = sym_number(x, crc_of_byte(polynomial, i));
            table = expr_table(sym_pool(x), 32, entries, BYTE_VALUES);
        }
        uint32_t value = crc_of_byte(polynomial, (uint8_t)node->value);
        expr entry = node->op == EXPR_CONSTANT ? sym_number(x, value)
                                               : expr_load(sym_pool(x), table, index, value);
        crc = sym_op(x, EXPR_XOR, 32, entry, sym_bits(x, crc, 8, 24));
    }
    return crc;
}
