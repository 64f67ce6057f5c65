/*
 * Tenet's text: a line for each instruction, with `NAME=0xVALUE` for the registers that changed and
 * `mr=`, `mw=` or `mrw=0xADDRESS:BYTES` for accesses, parted by commas. Its producers disagree on
 * whether each of these is the work of the line's instruction or of the one before.
 */
#include "decoder/import/format.h"

enum { MAX_ITEMS = 96, ACCESS_MAX = 4096 };

/* Our own export writes this for a value that is not known. */
#define UNKNOWN_VALUE 0x3f3f3f3f3f3f3f3f

enum item_kind { ITEM_REGISTER = 1, ITEM_READ = 2, ITEM_WRITE = 4 };

struct item {
    unsigned kinds;
    struct register_name name;
    uint64_t value[2];
    const char *digits; /* of an access */
    size_t digit_count;
};

struct items {
    struct item list[MAX_ITEMS];
    size_t count;
    uint64_t pc;
    bool has_pc, has_slide;
};

static unsigned access_kinds(const char *name, size_t length)
{
    if ((*name | 0x20) != 'm')
        return 0;
    return length == 2 && (name[1] | 0x20) == 'r'        ? ITEM_READ
           : length == 2 && (name[1] | 0x20) == 'w'      ? ITEM_WRITE
           : length == 3 && !strncasecmp(name, "mrw", 3) ? ITEM_READ | ITEM_WRITE
                                                         : 0;
}

/* Gives the end of the item, or NULL if there is none. */
static const char *parse_item(struct parser *parser, const char *name, struct item *item)
{
    const char *at = skip_name(name);
    size_t length = (size_t)(at - name);
    if (!length || !scan_word(&at, "="))
        return NULL;
    at += at[0] == '0' && (at[1] | 0x20) == 'x' ? 2 : 0;
    if (!scan_digits(&at, EITHER_CASE, item->value))
        return NULL;
    item->kinds = access_kinds(name, length);
    if (!item->kinds) {
        item->name = parser_register(parser, name, length);
        item->kinds = item->name.size ? ITEM_REGISTER : 0;
        return at;
    }
    if (!scan_word(&at, ":"))
        return NULL;
    for (item->digits = at; hex_digits[(uint8_t)*at];)
        at++;
    item->digit_count = (size_t)(at - item->digits);
    return at;
}

/* At the end of a file, an item is taken for whole only if it is as long as such items are. */
static bool looks_whole(struct parser *parser, const struct item *item)
{
    if (item->kinds != ITEM_REGISTER)
        return item->kinds && item->digit_count >= 2 &&
               !(item->digit_count & (item->digit_count - 1));
    if (item->name.slot != parser->arch->pc)
        return false;
    unsigned top_bit = 63 - __builtin_clzll(parser_previous_address(parser) | 1);
    return (item->value[0] | 1) >> top_bit / 4 * 4;
}

static void parse_items(struct parser *parser, const struct log_line *line, struct items *items)
{
    for (const char *at = line->text; items->count < MAX_ITEMS;) {
        const char *name = at + strspn(at, ", \t");
        struct item *item = &items->list[items->count];
        if (!(at = parse_item(parser, name, item)) || (*at && !strchr(", \t", *at)) ||
            (!*at && line->may_be_cut && !looks_whole(parser, item)))
            return;
        if (item->kinds == ITEM_REGISTER && item->name.slot == parser->arch->pc) {
            items->pc = item->value[0];
            items->has_pc = true;
        } else if (item->kinds) {
            items->count++;
        } else if (!strncasecmp(name, "slide=", 6)) {
            parser->piece.slide = item->value[0];
            parser->piece.has_slide = items->has_slide = true;
        }
        if (*skip_spaces(at) != ',')
            return;
    }
}

/* The tracer for Pin fetches the bytes of a read afterwards, when a write may have replaced them.
 */
static bool was_overwritten(const struct parser *parser, const struct items *items,
                            const struct item *read)
{
    for (const struct item *item = items->list; item < items->list + items->count; item++)
        if ((item->kinds & ITEM_WRITE) && item->value[0] == read->value[0] &&
            item->digit_count == read->digit_count &&
            !memcmp(item->digits, read->digits, read->digit_count))
            return item == read || parser->arch->link == NO_SLOT;
    return false;
}

static void add_access(struct parser *parser, const struct items *items, const struct item *item,
                       enum fact_kind kind)
{
    uint8_t bytes[ACCESS_MAX];
    const char *at = item->digits;
    struct fact access = { kind, .value = item->value[0] };
    for (size_t size; (size = scan_bytes(&at, bytes, sizeof bytes)); access.value += size) {
        bool is_unknown = (size >= 8 && load_le64(bytes + size - 8) == UNKNOWN_VALUE) ||
                          (kind == FACT_READ && was_overwritten(parser, items, item));
        access.flags = is_unknown ? FACT_NO_VALUE : 0;
        parser_add_bytes(parser, access, bytes, size);
    }
}

static void add_items(struct parser *parser, const struct items *items, unsigned kinds)
{
    const struct item *end = items->list + items->count;
    for (const struct item *item = items->list; item < end; item++) {
        if (item->kinds & kinds & ITEM_REGISTER) {
            struct fact fact = { FACT_AFTER, item->value[0] == UNKNOWN_VALUE ? FACT_NO_VALUE : 0,
                                 .bank = 0 };
            parser_add_register(parser, fact, item->name, item->value);
        }
        if (item->kinds & kinds & ITEM_READ)
            add_access(parser, items, item, FACT_READ);
        if (item->kinds & kinds & ITEM_WRITE)
            add_access(parser, items, item, FACT_WRITE);
    }
}

/* `earlier` has the kinds of items that are the work of the instruction before. */
static bool parse_line(struct parser *parser, const struct log_line *line, unsigned earlier)
{
    struct items items;
    items.count = items.pc = items.has_pc = items.has_slide = 0;
    parse_items(parser, line, &items);
    if (!items.has_pc)
        return items.has_slide;
    add_items(parser, &items, earlier);
    parser_add_instruction(parser, arch_code_address(parser->arch, items.pc))->flags =
        items.pc & 3 ? LOGGED_THUMB : LOGGED_MODE_UNKNOWN;
    add_items(parser, &items, ~earlier);
    return true;
}

static bool parse_pin_line(struct parser *parser, const struct log_line *line)
{
    return parse_line(parser, line, ITEM_REGISTER | ITEM_READ | ITEM_WRITE);
}

static bool parse_frinet_line(struct parser *parser, const struct log_line *line)
{
    return parse_line(parser, line, 0);
}

static bool parse_frinet_slow_line(struct parser *parser, const struct log_line *line)
{
    return parse_line(parser, line, ITEM_REGISTER | ITEM_WRITE);
}

static bool parse_qiling_line(struct parser *parser, const struct log_line *line)
{
    return parse_line(parser, line, ITEM_REGISTER);
}

/* Whether line `index` gives a register the value that was read, or the address written. */
static bool line_shows(const struct parsed_piece *piece, size_t index, const struct fact *access)
{
    const struct logged_instruction *line = &piece->instructions.items[index];
    const struct fact *facts = piece->facts.items, *end = facts + line[1].first_fact;
    uint64_t wanted = access->kind == FACT_WRITE ? access->value : load_le64(fact_bytes(access));
    for (const struct fact *fact = facts + line->first_fact; fact < end; fact = fact_next(fact))
        if (fact->kind == FACT_AFTER && fact->value == wanted)
            return true;
    return false;
}

static bool line_starts_with_pc(const struct parser *parser)
{
    const char *text = parser->lines.bytes.items, *end = parser->lines.owned_end;
    size_t pc_first = 0, other_first = 0;
    /* Parsing has left a NUL after each line. */
    for (; text < end; text += strlen(text) + 1) {
        const char *pc =
            strcasestr(text, arch_register_name(parser->arch, parser->arch->pc, PART_64));
        const char *first = strchr(text, '='), *comma = pc ? strchr(pc, ',') : NULL;
        if (pc && first && first < pc)
            other_first++;
        else if (comma && (comma[1] | 0x20) != 'm')
            pc_first++;
    }
    return pc_first > other_first;
}

/*
 * A load shows as a register that takes the value read, and a push as a register that takes the
 * address written. The dialects differ in whether that is on the access's own line or on the next.
 */
static const struct log_format *choose_dialect(const struct parser *parser)
{
    const struct parsed_piece *piece = &parser->piece;
    const struct fact *facts = piece->facts.items;
    int64_t reads_early = 0, writes_early = 0;
    for (size_t i = 0; i + 2 < piece->instructions.count; i++) {
        const struct logged_instruction *line = &piece->instructions.items[i];
        for (const struct fact *fact = facts + line->first_fact; fact < facts + line[1].first_fact;
             fact = fact_next(fact)) {
            if (fact->kind != FACT_READ && fact->kind != FACT_WRITE)
                continue;
            int vote = line_shows(piece, i + 1, fact) - line_shows(piece, i, fact);
            *(fact->kind == FACT_READ ? &reads_early : &writes_early) += vote;
        }
    }
    if (reads_early > 0)
        return writes_early > 0 || (!writes_early && !piece->has_slide) ? &qiling_format
                                                                        : &frinet_slow_format;
    return piece->has_slide && line_starts_with_pc(parser) ? &frinet_format : &pin_format;
}

#define TENET_GRAMMAR .archs = { ARCH_X86_64, ARCH_AARCH64, ARCH_ARM }, .lists_changes = true

const struct log_format tenet_format = {
    "tenet",
    TENET_GRAMMAR,
    .parse_line = parse_frinet_line,
    .choose_dialect = choose_dialect,
};

const struct log_format pin_format = {
    "tenet-pin",
    TENET_GRAMMAR,
    .parse_line = parse_pin_line,
    .has_exact_accesses = true,
    .results_follow = true,
};

const struct log_format frinet_format = {
    "tenet-frinet",
    TENET_GRAMMAR,
    .parse_line = parse_frinet_line,
};

const struct log_format frinet_slow_format = {
    "tenet-frinet-slow",
    TENET_GRAMMAR,
    .parse_line = parse_frinet_slow_line,
    .results_follow = true,
};

const struct log_format qiling_format = {
    "tenet-qiling",
    TENET_GRAMMAR,
    .parse_line = parse_qiling_line,
    .has_exact_accesses = true,
    .results_follow = true,
};
