/* The table of types, lexical scopes, members, and what references must lead to. */
#include "decoder/base/bytes.h"
#include "decoder/ctf/tsdl/parser.h"

static uint64_t pair(uint32_t owner, uint32_t name)
{
    return (uint64_t)owner << 32 | name;
}

static uint32_t find(const struct map *map, uint32_t owner, uint32_t name)
{
    const uint64_t *found = map_find(map, pair(owner, name));
    return found ? (uint32_t)*found : 0;
}

static bool fail_nesting(struct parser *parser)
{
    return lexer_fail(&parser->lexer, parser->lexer.token.line, "types nest more than %d deep",
                      CTF_MAX_DEPTH);
}

static bool check_size(struct parser *parser, const struct tsdl_type *type)
{
    if (type->depth > CTF_MAX_DEPTH)
        return fail_nesting(parser);
    return type->field_count <= CTF_MAX_FIELDS ||
           lexer_fail(&parser->lexer, parser->lexer.token.line, "a type has more than %d fields",
                      CTF_MAX_FIELDS);
}

uint32_t parser_add_type(struct parser *parser, const struct tsdl_type *type)
{
    struct tsdl_type copy = *type; /* it may lie in the table, which is about to move */
    copy.field_count += !copy.field_count;
    if (parser->types.count > CTF_MAX_FIELDS)
        return lexer_fail(&parser->lexer, parser->lexer.token.line, "more than %d types",
                          CTF_MAX_FIELDS);
    if (!check_size(parser, &copy))
        return 0;
    if (!array_append(&parser->types, &copy, 1))
        return lexer_fail_memory(&parser->lexer);
    return (uint32_t)parser->types.count - 1;
}

bool parser_enter(struct parser *parser, uint32_t structure)
{
    if (parser->depth == CTF_MAX_DEPTH)
        return fail_nesting(parser);
    parser->depth++;
    parser->nesting[parser->depth].id = ++parser->scopes_opened;
    parser->nesting[parser->depth].structure = structure;
    return true;
}

static bool add_name(struct parser *parser, struct map *map, uint64_t key, uint32_t meaning,
                     uint32_t line)
{
    uint64_t *slot = map_add(map, key);
    if (!slot)
        return lexer_fail_memory(&parser->lexer);
    if (*slot)
        return lexer_fail(&parser->lexer, line, "`%s` is declared twice",
                          parser_text(parser, (uint32_t)key));
    *slot = meaning;
    return true;
}

bool parser_define(struct parser *parser, uint32_t name, uint32_t type, uint32_t line)
{
    return add_name(parser, &parser->type_names, pair(parser->nesting[parser->depth].id, name),
                    type, line);
}

uint32_t parser_lookup(const struct parser *parser, uint32_t name)
{
    uint32_t type = 0;
    for (uint32_t level = parser->depth + 1; !type && level--;)
        type = find(&parser->type_names, parser->nesting[level].id, name);
    return type;
}

bool parser_add_member(struct parser *parser, uint32_t owner, uint32_t *last, uint32_t name,
                       uint32_t type)
{
    struct tsdl_type *outer = parser_type(parser, owner);
    const struct tsdl_type *inner = parser_type(parser, type);
    struct tsdl_member member = { .name = name, .type = type, .offset = outer->field_count };
    uint32_t index = (uint32_t)parser->members.count;
    if (!array_append(&parser->members, &member, 1))
        return lexer_fail_memory(&parser->lexer);
    *(*last ? &parser->members.items[*last].next : &outer->first_member) = index;
    *last = index;
    outer->field_count += inner->field_count;
    outer->depth = (uint32_t)max_u64(outer->depth, inner->depth + 1);
    outer->clock = outer->clock ? outer->clock : inner->clock;
    if (outer->field.kind == CTF_STRUCT)
        outer->field.align_mask = outer->outer_mask |= inner->outer_mask;
    return check_size(parser, outer) &&
           (!name || add_name(parser, &parser->member_names, pair(owner, name), index,
                              parser->lexer.token.line));
}

static uint32_t find_member(const struct parser *parser, uint32_t owner, const char *name,
                            size_t length)
{
    return find(&parser->member_names, parser_type(parser, owner)->origin,
                lexer_known(&parser->lexer, name, length));
}

/* A leading underscore goes, unless the name would then be one that a neighbour keeps. */
static bool keeps_name(const struct parser *parser, uint32_t owner, const char *name)
{
    for (; *name == '_'; name++)
        if (!find_member(parser, owner, name + 1, strlen(name + 1)))
            return false;
    return true;
}

void parser_choose_shown_names(struct parser *parser, uint32_t owner)
{
    for (uint32_t at = parser_type(parser, owner)->first_member; at;) {
        struct tsdl_member *member = &parser->members.items[at];
        member->shown_name =
            member->name + !keeps_name(parser, owner, parser_text(parser, member->name));
        at = member->next;
    }
}

const struct tsdl_member *parser_member(const struct parser *parser, uint32_t owner,
                                        const char *name, size_t length)
{
    uint32_t member = find_member(parser, owner, name, length);
    if (!member && length && length < TSDL_MAX_NAME_BYTES) {
        char escaped[TSDL_MAX_NAME_BYTES];
        escaped[0] = '_';
        memcpy(escaped + 1, name, length);
        member = find_member(parser, owner, escaped, length + 1);
    }
    if (!member && length && *name == '_')
        member = find_member(parser, owner, name + 1, length - 1);
    return member ? &parser->members.items[member] : NULL;
}

static bool selects_an_option(const struct parser *parser, uint32_t variant,
                              const struct ctf_mapping *labels)
{
    for (uint32_t i = 0; i < labels->count; i++) {
        const char *label =
            parser_text(parser, parser->model->ranges.items[labels->first + i].target);
        if (parser_member(parser, variant, label, strlen(label)))
            return true;
    }
    return false;
}

bool parser_check_source(struct parser *parser, uint32_t type, uint32_t source)
{
    const struct tsdl_reference *reference = &parser_type(parser, type)->reference;
    const struct ctf_field *field = &parser_type(parser, source)->field;
    const char *path = parser_text(parser, reference->path);
    if (parser_type(parser, type)->field.kind != CTF_VARIANT)
        return (field->kind == CTF_NUMBER && !field->exponent_bits && !field->is_signed &&
                field->bits <= 64) ||
               lexer_fail(&parser->lexer, reference->line,
                          "the length `%s` is not an unsigned integer of at most 64 bits", path);
    if (!field->mapping.count)
        return lexer_fail(&parser->lexer, reference->line, "the tag `%s` is not an enumeration",
                          path);
    return selects_an_option(parser, type, &field->mapping) ||
           lexer_fail(&parser->lexer, reference->line,
                      "no label of the tag `%s` names an option of the variant", path);
}

bool parser_bind(struct parser *parser, uint32_t type, uint32_t path, uint32_t line)
{
    struct tsdl_reference *reference = &parser_type(parser, type)->reference;
    *reference = (struct tsdl_reference){ .path = path, .line = line };
    const char *text = parser_text(parser, path);
    size_t length = strcspn(text, ".");
    bool is_absolute = lexer_is_keyword(&parser->lexer, lexer_known(&parser->lexer, text, length));
    if (is_absolute)
        return text[length] ||
               lexer_fail(&parser->lexer, line, "the keyword `%s` cannot name a field", text);
    for (uint32_t level = parser->depth; level; level--) {
        uint32_t owner = parser->nesting[level].structure;
        uint32_t member = find_member(parser, owner, text, length);
        if (member) {
            reference->owner = owner;
            return text[length] ||
                   parser_check_source(parser, type, parser->members.items[member].type);
        }
    }
    /* Each use of the type resolves the path, but a sequence must be inside some scope. */
    return parser->depth || parser_type(parser, type)->field.kind == CTF_VARIANT ||
           lexer_fail(&parser->lexer, line, "the length `%s` names no earlier field", text);
}
