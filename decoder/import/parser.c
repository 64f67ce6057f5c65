#include "decoder/import/parser.h"

#include "decoder/import/format.h"

#define DECIMAL_DIGITS ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
#define LETTER_DIGITS(first) [first] = 11, 12, 13, 14, 15, 16

const uint8_t hex_digits[256] = { DECIMAL_DIGITS, LETTER_DIGITS('A'), LETTER_DIGITS('a') };

void parser_learn_name(struct parser *parser, struct register_name *name, uint64_t key)
{
    const struct arch *arch = parser->arch;
    char text[sizeof key];
    store_le64((uint8_t *)text, key);
    struct named_register found = arch_find_register(arch, text);
    /* Tracers call the flags of either ARM architecture by either name. */
    if (arch->has_nzcv && (!strcasecmp(text, "cpsr") || !strcasecmp(text, "nzcv")))
        found = (struct named_register){ .slot = arch->flags, .part = PART_64 };
    *name = (struct register_name){ .key = key, .slot = found.slot };
    if (found.slot < arch->register_count) {
        name->size = found.part == PART_64 ? 8 : found.part == PART_32 ? 4 : 0;
    } else if (found.slot - (unsigned)VECTOR_SLOT < VECTOR_COUNT && found.size <= VECTOR_BYTES) {
        name->offset = found.offset;
        name->size = found.size;
    }
}

void parser_add_bytes(struct parser *parser, struct fact fact, const void *bytes, size_t size)
{
    fact.flags |= size > FACT_MAX_BYTES ? FACT_CUT : 0;
    fact.length = (uint16_t)min_u64(size, FACT_MAX_BYTES);
    struct fact *place =
        array_add(&parser->piece.facts, 1 + (fact.length + sizeof fact - 1) / sizeof fact);
    if (!place) {
        parser->piece.out_of_memory = true;
        return;
    }
    *place = fact;
    memcpy(place + 1, bytes, fact.length);
}

unsigned scan_many_digits(const char **text, enum letter_case letters, uint64_t value[2])
{
    size_t count = 0;
    value[0] = value[1] = 0;
    for (unsigned digit;
         (digit = hex_digits[(uint8_t) * *text]) && (digit <= 10 || ((**text | letters) & 0x20));
         ++*text, count++) {
        value[1] = value[1] << 4 | value[0] >> 60;
        value[0] = value[0] << 4 | (digit - 1);
    }
    return count <= 32 ? (unsigned)count : 0;
}

size_t scan_bytes(const char **text, uint8_t *bytes, size_t room)
{
    const uint8_t *at = (const uint8_t *)*text;
    size_t size = 0;
    for (; size < room && hex_digits[at[0]] && hex_digits[at[1]]; at += 2)
        bytes[size++] = (uint8_t)((hex_digits[at[0]] - 1) << 4 | (hex_digits[at[1]] - 1));
    *text = (const char *)at;
    return size;
}

/* Whether such a line continues a string is told later, when the lines before it are at hand. */
static void add_other_line(struct parser *parser, const struct log_line *line)
{
    struct fact fact = { FACT_OTHER_LINE,
                         .flags = (*skip_spaces(line->text) ? 0 : FACT_IS_BLANK) |
                                  (line->had_return ? FACT_HAD_RETURN : 0) |
                                  (line->may_be_cut ? FACT_CUT : 0),
                         .value = parser->piece.line_count };
    if (parser->format->strings_span_lines)
        parser_add_bytes(parser, fact, line->text, (size_t)(line->end - line->text));
    else if (!(fact.flags & FACT_IS_BLANK))
        parser_add(parser, fact);
}

static bool parse_piece(struct parser *parser, const struct log_text *text, size_t piece,
                        uint64_t previous_address, struct error *error)
{
    struct parsed_piece *parsed = &parser->piece;
    parsed->instructions.count = parsed->facts.count = parsed->line_count = 0;
    parser->previous_address = previous_address;
    parser->needs_earlier_address = false;
    if (!line_reader_load(&parser->lines, text, piece, error))
        return false;
    for (struct log_line line; line_reader_next(&parser->lines, &line); parsed->line_count++)
        if (!parser->format->parse_line(parser, &line))
            add_other_line(parser, &line);
    return !parsed->out_of_memory || fail_memory(error);
}

bool parser_run(struct parser *parser, const struct log_text *text, size_t piece,
                struct error *error)
{
    if (!parse_piece(parser, text, piece, 0, error))
        return false;
    if (!parser->needs_earlier_address)
        return true;
    uint64_t address = 0;
    for (size_t earlier = piece; earlier--;) {
        if (!parse_piece(parser, text, earlier, 0, error))
            return false;
        address = parser->previous_address;
        if (parser->piece.instructions.count)
            break;
    }
    return parse_piece(parser, text, piece, address, error);
}

void parser_free(struct parser *parser)
{
    array_free(&parser->piece.instructions);
    array_free(&parser->piece.facts);
    line_reader_free(&parser->lines);
}
