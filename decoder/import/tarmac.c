/*
 * Tarmac, from Arm's models and gem5. A line may start with a time, its unit and a processor:
 *
 *     IT (COUNT) ADDRESS OPCODE SET MODE : ASM        or  ES (ADDRESS:OPCODE) SET MODE: ASM
 *     R NAME VALUE
 *     MR4 VIRTUAL:PHYSICAL VALUE                      or  LD ADDRESS ........ 0000002a ...
 */
#include "decoder/base/ascii.h"
#include "decoder/base/hash.h"
#include "decoder/import/format.h"

enum { VALUE_MAX = 64, ROW_BYTES = 16, LEADING_WORDS = 4 };

static const char *skip_word(const char *at)
{
    while (*at && *at != ' ' && *at != '\t')
        at++;
    return at;
}

static bool is_word(const char *word, const char *end, const char *wanted)
{
    return (size_t)(end - word) == strlen(wanted) && !strncasecmp(word, wanted, strlen(wanted));
}

/* Numbers the modes that have stack pointers of their own, from `EL1h_ns`, `svc_s` or `EL1`. */
static uint8_t bank_of(const char *mode)
{
    static const char *const banks[] = { "usr", "el0", "el1", "el2", "el3", "svc",
                                         "irq", "fiq", "abt", "und", "mon", "hyp" };
    if (!strncasecmp(mode, "el", 2) && mode[2] && (mode[3] | 0x20) == 't')
        mode = "el0";
    for (size_t i = 0; i < COUNT_OF(banks); i++)
        if (!strncasecmp(mode, banks[i], 3))
            return (uint8_t)(i + 1);
    return !strncasecmp(mode, "sys", 3) ? 1 : UINT8_MAX;
}

/* The two halves of a Thumb opcode are written in the order in which they are fetched. */
static bool set_code(const struct parser *parser, struct logged_instruction *instruction, char set,
                     uint64_t opcode)
{
    bool is_thumb = set == 'T';
    if (!(parser->arch->word_size == 8 ? set == 'O' : set == 'A' || is_thumb))
        return false;
    instruction->size = is_thumb && opcode <= UINT16_MAX ? 2 : 4;
    instruction->code =
        is_thumb && opcode > UINT16_MAX ? (uint32_t)(opcode << 16 | opcode >> 16) : opcode;
    instruction->flags |= is_thumb ? LOGGED_THUMB : 0;
    return opcode <= UINT32_MAX;
}

static bool returns_from_exception(const char *text)
{
    static const char *const mnemonics[] = { "eret", "rfe", "svc", "hvc", "smc" };
    for (size_t i = 0; i < COUNT_OF(mnemonics); i++)
        if (!strncasecmp(text, mnemonics[i], strlen(mnemonics[i])))
            return true;
    return false;
}

/* `at` follows IT, IS or ES. Only ES has its address and opcode in the parentheses. */
static bool parse_instruction(struct parser *parser, const char *at, char style)
{
    struct logged_instruction found = { .flags = style == 'S' ? LOGGED_SKIPPED : LOGGED_EXECUTED };
    uint64_t address[2], opcode[2];
    at = skip_spaces(at);
    if (*at == '(')
        at = style == 'E' ? at + 1 : skip_spaces(skip_word(at));
    if (!scan_digits(&at, EITHER_CASE, address))
        return false;
    at = skip_spaces(style == 'E' && *at == ':' ? at + 1 : skip_word(at));
    if (!scan_digits(&at, EITHER_CASE, opcode) || !*at)
        return false;
    const char *set = skip_spaces(skip_word(at)), *mode = skip_spaces(skip_word(set));
    const char *colon = strchr(mode, ':'), *text = skip_spaces(colon ? colon + 1 : mode);
    if (!set_code(parser, &found, *set, opcode[0]))
        return false;
    if (scan_word(&text, "CCFAIL"))
        found.flags = (found.flags & ~LOGGED_EXECUTED) | LOGGED_SKIPPED;
    struct logged_instruction *instruction = parser_add_instruction(parser, address[0] & ~1ULL);
    instruction->code = found.code;
    instruction->size = found.size;
    instruction->flags = found.flags;
    instruction->bank = bank_of(mode);
    if (returns_from_exception(skip_spaces(text)))
        parser_add(parser, (struct fact){ FACT_EXCEPTION, .value = 0 });
    return true;
}

/* Reads a number whose digits may be grouped, into bytes with the lowest first. 0 if it is none. */
static size_t parse_value(const char *at, uint8_t bytes[VALUE_MAX])
{
    uint8_t written[VALUE_MAX];
    size_t size = 0;
    for (size_t more; (more = scan_bytes(&at, written + size, VALUE_MAX - size));) {
        size += more;
        at += (*at == '_' || *at == ':' || *at == ' ') &&
              strspn(at + 1, "0123456789abcdefABCDEF") >= 8;
    }
    for (size_t i = 0; i < size; i++)
        bytes[i] = written[size - 1 - i];
    return !*at || *at == ' ' || *at == '\t' ? size : 0;
}

/* System registers are understood, and of no use. */
static bool parse_register(struct parser *parser, const char *name)
{
    const char *end = name + strcspn(name, "_< \t"), *digits = skip_spaces(skip_word(name));
    struct fact fact = { FACT_AFTER, .bank = *end == '_' ? bank_of(end + 1) : 0 };
    struct register_name found = parser_register(parser, name, (size_t)(end - name));
    const struct arch *arch = parser->arch;
    if (is_word(name, end, "msp") || is_word(name, end, "psp")) {
        found = (struct register_name){ .slot = arch->sp, .size = 8 };
        fact.bank = UINT8_MAX - 1;
    } else if (is_word(name, end, "xpsr") || is_word(name, end, "psr")) {
        found = (struct register_name){ .slot = arch->flags, .size = 8 };
    }
    if (!found.size)
        return *name;
    if (found.slot < arch->sp && fact.bank == bank_of("usr")) /* all modes but one share these */
        fact.bank = 0;
    uint8_t bytes[VALUE_MAX] = { 0 };
    size_t size = parse_value(*digits == '(' ? skip_spaces(skip_word(digits)) : digits, bytes);
    size_t whole = found.slot == arch->flags  ? 4
                   : found.slot < VECTOR_SLOT ? min_u64(found.size, arch->word_size)
                                              : found.size;
    fact.flags = size < whole || *end == '<' ? FACT_NO_VALUE : 0;
    parser_add_register(parser, fact, found,
                        (const uint64_t[]){ load_le64(bytes), load_le64(bytes + 8) });
    return true;
}

/* `at` follows MR or MW. */
static bool parse_access(struct parser *parser, const char *at, enum fact_kind kind)
{
    uint8_t bytes[VALUE_MAX] = { 0 };
    uint64_t address[2];
    size_t size = strtoul(at, NULL, 10);
    at = skip_spaces(skip_word(at));
    at = *at == 'X' ? skip_spaces(at + 1) : at;
    if (size - 1 >= VALUE_MAX || !scan_digits(&at, EITHER_CASE, address) || !*at)
        return false;
    bool has_value = parse_value(skip_spaces(skip_word(at)), bytes) >= size;
    struct fact access = { kind, has_value ? 0 : FACT_NO_VALUE, .value = address[0] };
    parser_add_bytes(parser, access, bytes, size);
    return true;
}

/* Sixteen bytes, the highest first: `..` for one not touched, and `##` for one not known. */
static bool parse_row(struct parser *parser, const char *at, enum fact_kind kind)
{
    enum { UNTOUCHED, KNOWN, UNKNOWN };
    uint8_t bytes[ROW_BYTES] = { 0 }, states[ROW_BYTES + 1] = { UNTOUCHED };
    uint64_t address[2];
    at = skip_spaces(at);
    if (!scan_digits(&at, EITHER_CASE, address))
        return false;
    for (size_t i = ROW_BYTES; i-- > 0;) {
        at = skip_spaces(at);
        if (scan_bytes(&at, bytes + i, 1))
            states[i] = KNOWN;
        else if (scan_word(&at, "##"))
            states[i] = UNKNOWN;
        else if (!scan_word(&at, ".."))
            return false;
    }
    for (size_t first = 0, end = 1; first < ROW_BYTES; first = end++) {
        while (end < ROW_BYTES && states[end] == states[first])
            end++;
        struct fact access = { kind, states[first] == KNOWN ? 0 : FACT_NO_VALUE,
                               .value = address[0] + first };
        if (states[first] != UNTOUCHED)
            parser_add_bytes(parser, access, bytes + first, end - first);
    }
    return true;
}

static bool is_followed(struct parser *parser, const char *processor)
{
    if (!processor)
        return true;
    uint64_t hash = hash_bytes(0, processor, (size_t)(skip_word(processor) - processor));
    if (!parser->piece.processor)
        parser->piece.processor = hash;
    return !parser->processor || parser->processor == hash;
}

static bool parse_record(struct parser *parser, const char *word, const char *end)
{
    bool is_exception = is_word(word, end, "E") || is_word(word, end, "EXC") ||
                        (is_word(word, end, "ES") && starts_with(skip_spaces(end), "EXC"));
    if (is_exception)
        return parser_add(parser, (struct fact){ FACT_EXCEPTION, .value = 0 });
    if (is_word(word, end, "R"))
        return parse_register(parser, skip_spaces(end));
    if (is_word(word, end, "IT") || is_word(word, end, "IS") || is_word(word, end, "ES"))
        return parse_instruction(parser, end, *word == 'E' ? *word : word[1]);
    if (starts_with(word, "MR") || starts_with(word, "MW"))
        return parse_access(parser, word + 2, word[1] == 'R' ? FACT_READ : FACT_WRITE);
    if (is_word(word, end, "LD") || is_word(word, end, "ST"))
        return parse_row(parser, end, *word == 'L' ? FACT_READ : FACT_WRITE);
    return is_word(word, end, "BR") || starts_with(word, "SIGNAL:") || is_word(word, end, "CADI") ||
           is_word(word, end, "TTW") || is_word(word, end, "TLB") || is_word(word, end, "CACHE");
}

/* The kind of a record is the first word in capitals. */
static bool parse_line(struct parser *parser, const struct log_line *line)
{
    const char *word = skip_spaces(line->text), *processor = NULL;
    if (starts_with(word, "Tarmac Text Rev"))
        return true;
    bool has_time = digit_value(*word) < 10;
    for (unsigned i = 0; i < LEADING_WORDS && *word; i++) {
        const char *end = skip_word(word);
        if ((unsigned)(*word - 'A') < 26 && !starts_with(word, "CPU"))
            return is_followed(parser, processor) && parse_record(parser, word, end);
        if (!has_time)
            break;
        processor = i == 2 ? word : processor;
        word = skip_spaces(end);
    }
    return false;
}

const struct log_format tarmac_format = {
    .name = "tarmac",
    .archs = { ARCH_AARCH64, ARCH_ARM },
    .parse_line = parse_line,
    .has_code = true,
    .lists_changes = true,
    .has_flags = true,
    .has_vectors = true,
    .has_exact_accesses = true,
};
