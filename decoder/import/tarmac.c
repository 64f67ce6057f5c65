/*
 * Tarmac, from Arm's models and gem5. A line may start with a time, its unit and a processor:
 *
 *     IT (COUNT) ADDRESS OPCODE SET MODE : ASM        or  ES (ADDRESS:OPCODE) SET MODE: ASM
 *     R NAME VALUE
 *     MR4 VIRTUAL:PHYSICAL VALUE                      or  LD ADDRESS ........ 0000002a ...
 *
 * Every producer spells these a little differently, and the comments below name the variants.
 */
#include "decoder/base/ascii.h"
#include "decoder/base/hash.h"
#include "decoder/import/format.h"

enum { VALUE_MAX = 64, ROW_BYTES = 16, LEADING_WORDS = 4, USER_BANK = 1, OTHER_BANK = UINT8_MAX };

static const char *skip_word(const char *at)
{
    while (*at && *at != ' ' && *at != '\t')
        at++;
    return at;
}

static const char *next_word(const char *at)
{
    return skip_spaces(skip_word(at));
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
        if ((*mode | 0x20) == *banks[i] && !strncasecmp(mode, banks[i], 3))
            return (uint8_t)(USER_BANK + i);
    return !strncasecmp(mode, "sys", 3) ? USER_BANK : OTHER_BANK;
}

/* `O`, `A`, `T`, `T16` or `T32`. */
static bool is_instruction_set(const char *word)
{
    const char *end = skip_word(word);
    return (end == word + 1 && strchr("OAT", *word)) || is_word(word, end, "T16") ||
           is_word(word, end, "T32");
}

/* The two halves of a Thumb opcode are written in the order in which they are fetched. */
static void set_code(struct logged_instruction *instruction, uint32_t opcode, bool is_thumb)
{
    instruction->size = is_thumb && opcode <= UINT16_MAX ? 2 : 4;
    instruction->code = is_thumb && opcode > UINT16_MAX ? opcode << 16 | opcode >> 16 : opcode;
    instruction->flags |= is_thumb ? LOGGED_THUMB : 0;
}

static bool changes_exception_level(const char *text)
{
    static const char *const mnemonics[] = { "eret", "rfe", "svc", "hvc", "smc" };
    for (size_t i = 0; i < COUNT_OF(mnemonics); i++)
        if ((*text | 0x20) == *mnemonics[i] &&
            !strncasecmp(text, mnemonics[i], strlen(mnemonics[i])))
            return true;
    return false;
}

/*
 * `at` follows IT, IS or ES. The parentheses hold a count, or the address, or for ES the address
 * and the opcode. Microcontrollers leave out the set and the mode, since they have only Thumb.
 */
static bool parse_instruction(struct parser *parser, const char *at, bool is_es, bool is_skipped)
{
    uint64_t address[2], opcode[2];
    if (*at == '(')
        at = is_es || is_instruction_set(next_word(next_word(at))) ? at + 1 : next_word(at);
    if (!scan_digits(&at, EITHER_CASE, address))
        return false;
    at = is_es && *at == ':' ? at + 1 : next_word(at);
    bool has_opcode = !scan_word(&at, "----");
    if ((has_opcode && (!scan_digits(&at, EITHER_CASE, opcode) || opcode[0] > UINT32_MAX)) || !*at)
        return false;
    const char *set = next_word(at);
    bool has_set = is_instruction_set(set);
    const char *mode = has_set ? next_word(set) : "", *colon = has_set ? strchr(mode, ':') : NULL;
    const char *text = colon ? skip_spaces(colon + 1) : has_set ? mode : set;
    if (!*set || (has_set && *set == 'O') != (parser->arch->word_size == 8))
        return false;
    struct logged_instruction *instruction = parser_add_instruction(parser, address[0] & ~1ULL);
    instruction->flags =
        is_skipped || scan_word(&text, "CCFAIL") ? LOGGED_SKIPPED : LOGGED_EXECUTED;
    instruction->bank = bank_of(mode);
    if (has_opcode)
        set_code(instruction, (uint32_t)opcode[0], !has_set || *set == 'T');
    if (changes_exception_level(text))
        parser_add(parser, (struct fact){ FACT_EXCEPTION, .value = 0 });
    return true;
}

/* A number, with its lowest byte first. */
struct value {
    uint8_t bytes[VALUE_MAX];
    uint64_t missing; /* a bit for each byte that has `-` or `x` for a digit */
    size_t digits;
};

/* The digits may be grouped by `_`, `:` or spaces. Of a longer number it keeps the low end. */
static struct value parse_value(const char *at)
{
    static const char digits[] = "0123456789abcdefABCDEF-xX";
    struct value value = { .digits = 0 };
    const char *end = at + strspn(at, digits);
    while (end > at && *end && strchr("_: ", *end) && strspn(end + 1, digits) >= 8)
        end += 1 + strspn(end + 1, digits);
    if (*end && *end != ' ' && *end != '\t')
        return value;
    while (end-- > at && value.digits < 2 * (size_t)VALUE_MAX) {
        unsigned digit = hex_digits[(uint8_t)*end];
        if (digit)
            value.bytes[value.digits / 2] |= (uint8_t)((digit - 1) << 4 * (value.digits % 2));
        else if (*end == '-' || (*end | 0x20) == 'x')
            value.missing |= (uint64_t)1 << value.digits / 2;
        else
            continue;
        value.digits++;
    }
    return value;
}

static bool value_has(const struct value *value, size_t offset, size_t size)
{
    return value->digits >= 2 * (offset + size) && !(value->missing >> offset << (64 - size));
}

static struct register_name find_register(struct parser *parser, const char *name, const char *end)
{
    char alias[sizeof(uint64_t) + 1] = { 0 };
    size_t length = (size_t)(end - name);
    if (is_word(name, end, "msp") || is_word(name, end, "psp"))
        return (struct register_name){ .slot = parser->arch->sp, .size = 8 };
    if (is_word(name, end, "xpsr") || is_word(name, end, "psr"))
        return (struct register_name){ .slot = parser->arch->flags, .size = 8 };
    if ((*name != 'E' && (*name | 0x20) != 'z') || length > 3)
        return parser_register(parser, name, length);
    /* E15 is x15, and the low part of z3 is v3. */
    memcpy(alias, name, length);
    *alias = *name == 'E' ? 'x' : 'v';
    return parser_register(parser, alias, length);
}

/* A vector may come a half at a time: as `V0<127:64>`, or with dashes for the other half. */
static void add_halves(struct parser *parser, struct register_name name, const char *range,
                       const struct value *value)
{
    bool is_high = starts_with(range, "<127:64>"), is_low = starts_with(range, "<63:0>");
    for (unsigned offset = 0; offset < VECTOR_BYTES; offset += 8) {
        unsigned from = *range == '<' ? 0 : offset;
        if (*range == '<'
                ? (offset ? is_high : is_low) && value->digits >= 8 && !value->missing
                : value->digits >= 2 * (size_t)VECTOR_BYTES && value_has(value, offset, 8))
            parser_add(parser, (struct fact){ FACT_AFTER, .slot = name.slot, .size = 8,
                                              .offset = (uint8_t)offset,
                                              .value = load_le64(value->bytes + from) });
    }
}

/* A bank is written `SP_EL1`, `r13_svc` or `R13 (SVC)`. System registers are of no use. */
static bool parse_register(struct parser *parser, const char *name)
{
    const struct arch *arch = parser->arch;
    const char *end = name + strcspn(name, "_< \t"), *digits = next_word(name);
    struct register_name found = find_register(parser, name, end);
    if (!found.size)
        return *name;
    struct fact fact = { FACT_AFTER, .bank = *end == '_'      ? bank_of(end + 1)
                                             : *digits == '(' ? bank_of(digits + 1)
                                                              : 0 };
    if (found.slot != arch->sp && found.slot != arch->link && fact.bank != bank_of("fiq"))
        fact.bank = 0;
    /* A microcontroller's mode does not say which stack pointer is in use. */
    if (found.slot == arch->sp &&
        (fact.bank == OTHER_BANK || (*name | 0x20) == 'm' || (*name | 0x20) == 'p'))
        fact.bank = OTHER_BANK - 1;
    struct value value = parse_value(*digits == '(' ? next_word(digits) : digits);
    size_t size = found.slot == arch->flags  ? 4
                  : found.slot < VECTOR_SLOT ? min_u64(found.size, arch->word_size)
                                             : found.size;
    if (size == VECTOR_BYTES) {
        add_halves(parser, found, end, &value);
        return true;
    }
    fact.flags = value_has(&value, 0, size) && *end != '<' ? 0 : FACT_NO_VALUE;
    parser_add_register(
        parser, fact, found,
        (const uint64_t[]){ load_le64(value.bytes) & UINT64_MAX >> (64 - 8 * size), 0 });
    return true;
}

/*
 * `MR4`, `MW8_D`, `R08` or `W04`. In the form `MNW4___D` the bytes are in memory order. A closing
 * `I` marks the fetch of an instruction.
 */
static bool parse_access(struct parser *parser, const char *word, const char *end)
{
    bool is_in_order = word[0] == 'M' && (word[1] == 'N' || word[1] == 'S');
    const char *direction = word + (word[0] == 'M') + is_in_order, *at = skip_spaces(end);
    size_t size = digit_value(direction[1]) < 10 ? strtoul(direction + 1, NULL, 10) : 0;
    uint64_t address[2];
    at = *at == 'X' ? next_word(at) : at;
    if ((*direction != 'R' && *direction != 'W') || size - 1 >= VALUE_MAX ||
        !scan_digits(&at, EITHER_CASE, address) || !*at)
        return false;
    at = next_word(at);
    if (end[-1] == 'I' || starts_with(at, "(ABORTED"))
        return true;
    struct value value = parse_value(at);
    struct fact access = { *direction == 'R' ? FACT_READ : FACT_WRITE,
                           value_has(&value, 0, size) && value.digits == 2 * size ? 0
                                                                                  : FACT_NO_VALUE,
                           .value = address[0] };
    if (is_in_order && scan_bytes(&at, value.bytes, size) < size)
        access.flags = FACT_NO_VALUE;
    parser_add_bytes(parser, access, value.bytes, size);
    return true;
}

/* Sixteen bytes, the highest first: `..` for one not touched, and `##` for one not known. */
static bool parse_row(struct parser *parser, const char *at, struct fact access)
{
    enum { UNTOUCHED, KNOWN, UNKNOWN };
    uint8_t bytes[ROW_BYTES] = { 0 }, states[ROW_BYTES] = { UNTOUCHED }, flags = access.flags;
    uint64_t address[2];
    if (!scan_digits(&at, EITHER_CASE, address))
        return false;
    for (size_t i = ROW_BYTES; i-- > 0;) {
        if (i % 4 == 3 && *at != ' ')
            return false;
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
        access.flags = flags | (states[first] == KNOWN ? 0 : FACT_NO_VALUE);
        access.value = address[0] + first;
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
    const char *rest = skip_spaces(end);
    bool is_es = is_word(word, end, "ES");
    if (end == word + 1 && *word == 'R')
        return parse_register(parser, rest);
    if (is_word(word, end, "IT") || is_word(word, end, "IS") || (is_es && *rest == '('))
        return parse_instruction(parser, rest, is_es, !is_es && word[1] == 'S');
    if (is_es || is_word(word, end, "E") || is_word(word, end, "EXC"))
        return parser_add(parser, (struct fact){ FACT_EXCEPTION, .value = 0 });
    if (is_word(word, end, "LD") || is_word(word, end, "ST"))
        return parse_row(parser, rest,
                         (struct fact){ *word == 'L' ? FACT_READ : FACT_WRITE, .flags = 0 });
    if (*word == 'M' || *word == 'R' || *word == 'W')
        return parse_access(parser, word, end);
    return is_word(word, end, "BR") || starts_with(word, "SIGNAL:") || is_word(word, end, "CADI") ||
           is_word(word, end, "TTW") || is_word(word, end, "TLB") || is_word(word, end, "CACHE");
}

/* The kind of a record is the first word in capitals. A further row of an access may have none. */
static bool parse_line(struct parser *parser, const struct log_line *line)
{
    const char *word = skip_spaces(line->text), *processor = NULL;
    if (starts_with(word, "Tarmac Text Rev") ||
        (word > line->text &&
         parse_row(parser, word, (struct fact){ FACT_READ, .flags = FACT_CONTINUES })))
        return true;
    bool has_time = digit_value(*word) < 10;
    unsigned processor_place = has_time && digit_value(skip_word(word)[-1]) < 10 ? 2 : 1;
    for (unsigned i = 0; i < LEADING_WORDS && *word; i++, word = next_word(word)) {
        if ((unsigned)(*word - 'A') < 26 && !starts_with(word, "CPU"))
            return is_followed(parser, processor) && parse_record(parser, word, skip_word(word));
        if (!has_time)
            break;
        processor = i == processor_place ? word : processor;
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
