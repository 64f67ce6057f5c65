#include "decoder/import/register_list.h"

/* Reads `: N=0, Z=1, C=1, V=0`. */
static bool scan_flags(const char **text, uint64_t *flags)
{
    static const char shape[] = ": N=0, Z=0, C=0, V=0";
    const char *at = *text;
    *flags = 0;
    for (size_t i = 0; i < sizeof shape - 1; i++) {
        if (shape[i] == '0' ? at[i] != '0' && at[i] != '1' : at[i] != shape[i])
            return false;
        if (shape[i] == '0')
            *flags = *flags << 1 | (uint64_t)(at[i] - '0') << 28;
    }
    *text += sizeof shape - 1;
    return true;
}

/*
 * Other output may follow a value with nothing between. The tracers write digits in lower case, so
 * the value is sure unless that output may itself start with digits: a word, a date or a time.
 */
static bool value_ends_at(const struct log_line *line, const char *at)
{
    if (likely(*at == ' '))
        return true;
    return *at ? (unsigned)(*at - 'a') >= 26 && !strchr(":-./_", *at) : !line->may_be_cut;
}

/* Passes over `(string: "...")`, whose text may hold anything. */
static const char *skip_string(const char *at)
{
    for (const char *end = at; (end = strstr(end, "\")")); end += 2) {
        const char *next = skip_spaces(end + 2), *name_end = skip_name(next);
        if (!*next ||
            (next > end + 2 && (!strncmp(name_end, "=0x", 3) || !strncmp(name_end, ": N=", 4) ||
                                !strncmp(next, "=>", 2))))
            return next;
    }
    return at + strlen(at);
}

/* Passes over one token. `*is_foreign` is set unless tracers or their patches are known to add it.
 */
static const char *skip_token(const char *at, bool *is_foreign)
{
    const char *end = at;
    if (scan_word(&end, "(string: \""))
        return skip_string(end);
    if (scan_word(&end, ">>>") || scan_word(&end, "mem[READ]") || scan_word(&end, "mem[WRITE]"))
        return end;
    if (*at == '(' && (at[1] == 'r' || at[1] == 'w') && (end = strchr(at, ')')))
        return end + 1;
    *is_foreign = true;
    if (*at == '#' || *at == '<' || !strncmp(at, "//", 2)) /* a note, to the end of the line */
        return at + strlen(at);
    return at + strcspn(at, " \t");
}

/* Some tracers write the four flags as one digit. A value too wide for its register is none. */
static void add_value(struct parser *parser, struct fact fact, struct register_name name,
                      uint64_t value[2])
{
    if (name.slot == parser->arch->flags && value[0] <= 0xf)
        value[0] <<= 28;
    if (name.size <= 8 &&
        (value[1] || (name.slot >= VECTOR_SLOT && value[0] >> 1 >> (8 * name.size - 1))))
        fact.flags |= FACT_NO_VALUE;
    parser_add_register(parser, fact, name, value);
}

/* Takes the usual token, a general register and its value, with few branches. */
ALWAYS_INLINE bool take_plain(struct parser *parser, const struct log_line *line, const char **text,
                              enum fact_kind kind)
{
    static const uint64_t ones = 0x0101010101010101;
    uint64_t others = load_le64((const uint8_t *)*text) ^ ones * '=', value[2];
    size_t length =
        (size_t)__builtin_ctzll(((others - ones) & ~others & ones << 7) | 1ULL << 63) / 8;
    const char *at = *text + length;
    if (!scan_word(&at, "=0x"))
        return false;
    struct register_name name = parser_register(parser, *text, length);
    if (!scan_digits(&at, LOWER_CASE, value) || value[1] ||
        (*at != ' ' && (*at || line->may_be_cut)))
        return false;
    if (name.size && name.slot < parser->arch->register_count && name.slot != parser->arch->flags &&
        name.slot != parser->arch->pc)
        parser_add(parser, (struct fact){ kind, .slot = name.slot, .size = name.size,
                                          .value = value[0] & UINT64_MAX >> (64 - 8 * name.size) });
    else if (length != 5 || memcmp(*text, "mem_", 4) != 0)
        return false;
    *text = at;
    return true;
}

bool register_list_parse(struct parser *parser, const struct log_line *line, const char *text,
                         enum fact_kind kind)
{
    bool is_foreign = false;
    for (const char *at = text; *(at = skip_spaces(at));) {
        /* Without a branch, since the arrow may come anywhere. `=` and `-` differ in one bit. */
        bool is_arrow = (load_le32((const uint8_t *)at) & 0xffffef) == ('-' | '>' << 8 | ' ' << 16);
        kind = is_arrow ? FACT_AFTER : kind;
        at += 3 * (size_t)is_arrow;
        if ((likely(!is_foreign) && take_plain(parser, line, &at, kind)) || is_arrow)
            continue;
        if (scan_word(&at, ";"))
            continue;
        const char *end = skip_name(at);
        struct register_name name = parser_register(parser, at, (size_t)(end - at));
        struct fact fact = { kind, .flags = is_foreign ? FACT_DOUBTFUL : 0 };
        uint64_t value[2] = { 0 };
        if (likely(end > at && scan_word(&end, "=0x"))) {
            if (scan_digits(&end, LOWER_CASE, value) && name.size && value_ends_at(line, end))
                add_value(parser, fact, name, value);
        } else if (name.size && name.slot == parser->arch->flags && scan_flags(&end, value)) {
            parser_add_register(parser, fact, name, value);
        } else {
            end = skip_token(at, &is_foreign);
        }
        at = end;
    }
    return !is_foreign;
}
