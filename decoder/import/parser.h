/* What each log format's parser is given to work with. A parser serves one thread at a time. */
#pragma once

#include "decoder/import/facts.h"
#include "decoder/import/lines.h"

struct log_format;

/* Where a name's value lies. `size` is 0 if the name is no register's. */
struct register_name {
    uint64_t key;
    uint8_t slot, offset, size;
};

enum { NAME_CACHE_BITS = 9 };

/* Zero all but the first three members before the first use. */
struct parser {
    const struct log_format *format;
    const struct arch *arch;
    uint64_t processor; /* if not 0, the lines of other processors are passed over */

    struct parsed_piece piece;
    struct line_reader lines;
    uint64_t previous_address;  /* use parser_previous_address() */
    bool needs_earlier_address; /* it was asked for before the piece's first instruction */
    struct register_name names[1 << NAME_CACHE_BITS];
    struct logged_instruction spare_instruction; /* these two take what memory has no room for */
    struct fact spare_fact;
};

/* Fills `parser->piece`, which holds until the next call. */
bool parser_run(struct parser *parser, const struct log_text *text, size_t piece,
                struct error *error);
void parser_free(struct parser *parser);

/* The rest is for the parsers. */

void parser_learn_name(struct parser *parser, struct register_name *name, uint64_t key);

/* `text` is in a line, and may be in either case. */
static inline struct register_name parser_register(struct parser *parser, const char *text,
                                                   size_t length)
{
    if (length - 1 >= sizeof(uint64_t) - 1)
        return (struct register_name){ 0 };
    uint64_t key = load_le64((const uint8_t *)text) & (((uint64_t)1 << 8 * length) - 1);
    struct register_name *name = &parser->names[key * 0x9e3779b97f4a7c15 >> (64 - NAME_CACHE_BITS)];
    if (unlikely(name->key != key))
        parser_learn_name(parser, name, key);
    return *name;
}

static inline struct logged_instruction *parser_add_instruction(struct parser *parser,
                                                                uint64_t address)
{
    struct parsed_piece *piece = &parser->piece;
    struct logged_instruction *instruction = &parser->spare_instruction;
    if (likely(array_reserve(&piece->instructions, 1)))
        instruction = &piece->instructions.items[piece->instructions.count++];
    else
        piece->out_of_memory = true;
    *instruction = (struct logged_instruction){ .address = address,
                                                .first_fact = (uint32_t)piece->facts.count };
    parser->previous_address = address;
    return instruction;
}

/*
 * The address of the instruction before this line, or 0. If that lies in an earlier piece,
 * parser_run() finds it there and then parses this piece again.
 */
static inline uint64_t parser_previous_address(struct parser *parser)
{
    parser->needs_earlier_address |= !parser->piece.instructions.count;
    return parser->previous_address;
}

/* The fact may be changed until the next is added. */
static inline struct fact *parser_add(struct parser *parser, struct fact fact)
{
    struct parsed_piece *piece = &parser->piece;
    struct fact *place = &parser->spare_fact;
    if (likely(array_reserve(&piece->facts, 1)))
        place = &piece->facts.items[piece->facts.count++];
    else
        piece->out_of_memory = true;
    *place = fact;
    return place;
}

void parser_add_bytes(struct parser *parser, struct fact fact, const void *bytes, size_t size);

/* `fact` has the kind, the flags and the bank. `value` has its low half first. */
static inline void parser_add_register(struct parser *parser, struct fact fact,
                                       struct register_name name, const uint64_t value[2])
{
    fact.slot = name.slot;
    fact.offset = name.offset;
    fact.size = name.size < 8 ? name.size : 8;
    fact.value = name.size < 8 ? value[0] & (((uint64_t)1 << 8 * name.size) - 1) : value[0];
    if (unlikely(name.slot == parser->arch->flags || name.slot == parser->arch->pc)) {
        if (name.slot == parser->arch->pc)
            return;
        fact.value &= parser->arch->has_nzcv ? 0xf0000000 : UINT32_MAX;
    }
    if (name.slot >= VECTOR_SLOT && name.size < VECTOR_BYTES)
        fact.flags |= FACT_IS_SCALAR;
    parser_add(parser, fact);
    if (unlikely(name.size > 8)) {
        fact.offset += 8;
        fact.value = value[1];
        parser_add(parser, fact);
    }
}

/* Each hex digit's value and 1. Other bytes have 0. */
extern const uint8_t hex_digits[256];

enum letter_case { LOWER_CASE = 0, EITHER_CASE = 0x20 };

unsigned scan_many_digits(const char **text, enum letter_case letters, uint64_t value[2]);

/*
 * Reads up to 32 digits into `value`, low half first, and moves past them. Gives how many, or 0 for
 * more. Numbers differ in length at random, so it takes 16 bytes at once and branches on none.
 */
ALWAYS_INLINE unsigned scan_digits(const char **text, enum letter_case letters, uint64_t value[2])
{
    typedef uint8_t bytes16 __attribute__((vector_size(16)));
    typedef uint16_t pairs8 __attribute__((vector_size(16)));
    typedef uint8_t bytes8 __attribute__((vector_size(8)));
    bytes16 bytes;
    memcpy(&bytes, *text, sizeof bytes);
    bytes16 is_letter = (bytes16)((bytes16)((bytes | (uint8_t)letters) - 'a') < 6);
    bytes16 is_other = ~(is_letter | (bytes16)((bytes16)(bytes - '0') < 10));
    pairs8 digits = (pairs8)((bytes & 15) + (is_letter & 9));
    uint64_t others = (uint64_t) __builtin_convertvector((pairs8)is_other >> 4, bytes8);
    uint64_t number = (uint64_t) __builtin_convertvector(digits << 4 | digits >> 8, bytes8);
    unsigned bits = others ? (unsigned)__builtin_ctzll(others) : 64;
    if (unlikely(!bits || (!others && hex_digits[(uint8_t)(*text)[16]])))
        return scan_many_digits(text, letters, value);
    value[0] = __builtin_bswap64(number) >> (64 - bits);
    value[1] = 0;
    *text += bits / 4;
    return bits / 4;
}

/* Moves past `word` if the text starts with it. */
ALWAYS_INLINE bool scan_word(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (memcmp(*text, word, length) != 0)
        return false;
    *text += length;
    return true;
}

/* Reads `0x` and a number of up to 64 bits. */
ALWAYS_INLINE bool scan_number(const char **text, uint64_t *number)
{
    uint64_t value[2];
    if (!scan_word(text, "0x") || !scan_digits(text, EITHER_CASE, value))
        return false;
    *number = value[0];
    return !value[1];
}

static inline const char *skip_spaces(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static inline const char *skip_name(const char *text)
{
    while ((unsigned)((*text | 0x20) - 'a') < 26 || (unsigned)(*text - '0') < 10 || *text == '_')
        text++;
    return text;
}

/* Reads pairs of digits into at most `room` bytes, and gives how many. */
size_t scan_bytes(const char **text, uint8_t *bytes, size_t room);
