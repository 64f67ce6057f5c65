/* Specifiers and declarators, structures and variants, typedef and typealias. */
#include <string.h>

#include "decoder/ctf/tsdl/parser.h"

/* The type before a declarator. Its name is looked up late, as `*`s may still be added to it. */
struct specifier {
    uint32_t line;
    uint32_t name, name_without_const;
    uint32_t type;            /* if it was spelt out */
    unsigned type_count;      /* how many were */
    bool is_typedef, defines; /* the latter: `struct NAME { ... }` or its like */
    struct value tag;         /* after the name of a variant */
};

struct declarator {
    uint32_t name, line;
    unsigned length_count;
    struct value *lengths; /* room for CTF_MAX_DEPTH, the outermost first */
};

static void add_word(struct lexer *lexer, struct specifier *specifier, uint32_t word)
{
    specifier->name = lexer_join(lexer, specifier->name, ' ', word);
    if (strcmp(ctf_string(lexer->model, word), "const") != 0)
        specifier->name_without_const = lexer_join(lexer, specifier->name_without_const, ' ', word);
}

static bool at_identifier(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_WORD && !lexer_is_keyword(lexer, lexer->token.name);
}

/* Steps over `struct`, `enum` or `variant` and its name. Gives both as one name, or 0. */
static uint32_t take_compound_name(struct lexer *lexer)
{
    uint32_t keyword = lexer->token.name;
    lexer_advance(lexer);
    if (!at_identifier(lexer))
        return 0;
    uint32_t name = lexer_join(lexer, keyword, ' ', lexer->token.name);
    lexer_advance(lexer);
    return name;
}

static uint32_t resolve(struct parser *parser, const struct specifier *specifier)
{
    if (specifier->type_count + !!specifier->name_without_const > 1)
        return lexer_fail(&parser->lexer, specifier->line,
                          "two types run together: is a `;` missing, or a keyword used as a name?");
    if (specifier->type)
        return specifier->type;
    uint32_t type = parser_lookup(parser, specifier->name);
    type = type ? type : parser_lookup(parser, specifier->name_without_const);
    if (!type)
        return lexer_fail(&parser->lexer, specifier->line, "the type `%s` is not declared",
                          parser_text(parser, specifier->name));
    if (!specifier->tag.kind)
        return type;
    /* A variant that gets its tag here is a new type, which shares the options of the old. */
    uint32_t tagged = parser_add_type(parser, parser_type(parser, type));
    return tagged && parser_bind(parser, tagged, specifier->tag.name, specifier->tag.line) ? tagged
                                                                                           : 0;
}

static uint32_t parse_members(struct parser *parser, enum ctf_kind kind)
{
    struct lexer *lexer = &parser->lexer;
    struct tsdl_type empty = { .field.kind = kind, .line = lexer->token.line };
    uint32_t type = parser_add_type(parser, &empty), last = 0;
    if (!type || !lexer_expect(lexer, '{') || !parser_enter(parser, kind == CTF_STRUCT ? type : 0))
        return 0;
    parser_type(parser, type)->origin = type;
    while (!lexer_accept(lexer, '}'))
        if (!tsdl_parse_declaration(parser, type, &last))
            return 0;
    parser->depth--;
    parser_choose_shown_names(parser, type);
    return type;
}

static bool parse_struct_alignment(struct parser *parser, uint32_t type)
{
    struct value value;
    uint32_t mask;
    if (!lexer_expect(&parser->lexer, '(') || !tsdl_parse_expression(parser, &value) ||
        !lexer_expect(&parser->lexer, ')') || !tsdl_value_to_mask(parser, &value, &mask))
        return false;
    parser_type(parser, type)->field.align_mask = parser_type(parser, type)->outer_mask |= mask;
    return true;
}

static bool add_type(struct specifier *specifier, uint32_t type)
{
    specifier->type = type;
    specifier->type_count++;
    return type != 0;
}

static bool add_named_type(struct parser *parser, struct specifier *specifier, uint32_t name,
                           uint32_t type)
{
    specifier->defines = name != 0;
    return add_type(specifier, type) &&
           (!name || parser_define(parser, name, type, specifier->line));
}

static bool parse_struct(struct parser *parser, struct specifier *specifier)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t name = take_compound_name(lexer), type;
    if (name && lexer->token.kind != '{') {
        if (!lexer_accept_word(lexer, "align")) {
            add_word(lexer, specifier, name);
            return true;
        }
        type = resolve(parser, &(struct specifier){ .line = specifier->line, .name = name });
        return add_type(specifier, type ? parser_add_type(parser, parser_type(parser, type)) : 0) &&
               parse_struct_alignment(parser, specifier->type);
    }
    return (type = parse_members(parser, CTF_STRUCT)) &&
           (!lexer_accept_word(lexer, "align") || parse_struct_alignment(parser, type)) &&
           add_named_type(parser, specifier, name, type);
}

static bool parse_variant(struct parser *parser, struct specifier *specifier)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t name = take_compound_name(lexer);
    struct value tag = { 0 };
    if (lexer_accept(lexer, '<')) {
        if (lexer->token.kind != TOKEN_WORD && lexer->token.kind != '(')
            return lexer_fail_expecting(lexer, "the name of the variant's tag");
        if (!tsdl_parse_expression(parser, &tag) || !lexer_expect(lexer, '>'))
            return false;
        if (tag.kind != VALUE_PATH)
            return lexer_fail(lexer, tag.line, "a variant's tag must name a field");
    }
    if (name && lexer->token.kind != '{') {
        add_word(lexer, specifier, name);
        specifier->tag = tag;
        return true;
    }
    uint32_t type = parse_members(parser, CTF_VARIANT);
    return type && (!tag.kind || parser_bind(parser, type, tag.name, tag.line)) &&
           add_named_type(parser, specifier, name, type);
}

static bool parse_enum(struct parser *parser, struct specifier *specifier)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t name = take_compound_name(lexer), container;
    struct specifier base = { .line = lexer->token.line };
    if (name && lexer->token.kind != '{' && lexer->token.kind != ':') {
        add_word(lexer, specifier, name);
        return true;
    }
    if (!lexer_accept(lexer, ':')) {
        base.name = lexer_known(lexer, "int", strlen("int"));
        container = resolve(parser, &base);
    } else if (parser_enter(parser, 0)) { /* only to bound `enum : enum : ...` */
        container = tsdl_parse_type(parser);
        parser->depth--;
    } else {
        return false;
    }
    return container &&
           add_named_type(parser, specifier, name, tsdl_parse_enumerators(parser, container));
}

/* A plain word after a type is the declarator, unless more of the type follows it. */
static bool at_type_word(const struct lexer *lexer, const struct specifier *specifier,
                         bool names_follow)
{
    if (!at_identifier(lexer))
        return lexer->token.kind == TOKEN_WORD && lexer_is_type_word(lexer, lexer->token.name);
    if (specifier->type_count)
        return false;
    return !specifier->name_without_const || !names_follow || lexer->next.kind == '*' ||
           (lexer->next.kind == TOKEN_WORD && lexer->next.line == lexer->token.line);
}

static bool parse_specifier(struct parser *parser, struct specifier *specifier, bool names_follow)
{
    struct lexer *lexer = &parser->lexer;
    *specifier = (struct specifier){ .line = lexer->token.line };
    while (!lexer->failed) {
        if (lexer_at_word(lexer, "struct")) {
            parse_struct(parser, specifier);
        } else if (lexer_at_word(lexer, "variant")) {
            parse_variant(parser, specifier);
        } else if (lexer_at_word(lexer, "enum")) {
            parse_enum(parser, specifier);
        } else if (lexer_accept_word(lexer, "integer")) {
            add_type(specifier, tsdl_parse_integer(parser));
        } else if (lexer_accept_word(lexer, "floating_point")) {
            add_type(specifier, tsdl_parse_float(parser));
        } else if (lexer_accept_word(lexer, "string")) {
            add_type(specifier, tsdl_parse_string(parser));
        } else if (names_follow && lexer_accept_word(lexer, "typedef")) {
            specifier->is_typedef = true;
        } else if (at_type_word(lexer, specifier, names_follow)) {
            add_word(lexer, specifier, lexer->token.name);
            lexer_advance(lexer);
        } else {
            return specifier->type || specifier->name || lexer_fail_expecting(lexer, "a type");
        }
    }
    return false;
}

uint32_t tsdl_parse_type(struct parser *parser)
{
    struct specifier specifier;
    return parse_specifier(parser, &specifier, false) ? resolve(parser, &specifier) : 0;
}

static bool parse_length(struct parser *parser, struct declarator *declarator)
{
    struct lexer *lexer = &parser->lexer;
    if (declarator->length_count == CTF_MAX_DEPTH)
        return lexer_fail(lexer, lexer->token.line, "an array has too many dimensions");
    struct value *length = &declarator->lengths[declarator->length_count++];
    if (!tsdl_parse_expression(parser, length))
        return false;
    if (length->kind == VALUE_STRING || length->negative)
        return lexer_fail(lexer, length->line, "a length must be a field, or a number not below 0");
    return lexer_expect(lexer, ']');
}

/* Stars go into the name of the type. The declarator's own name may be missing. */
static bool parse_declarator(struct parser *parser, struct specifier *specifier,
                             struct declarator *declarator)
{
    struct lexer *lexer = &parser->lexer;
    size_t open = 0;
    for (bool starred = false;; lexer_advance(lexer)) {
        starred |= lexer->token.kind == '*';
        if (lexer->token.kind == '(')
            open++;
        else if (lexer->token.kind == '*')
            add_word(lexer, specifier, lexer_intern(lexer, "*", 1));
        else if (starred && lexer_at_word(lexer, "const"))
            add_word(lexer, specifier, lexer->token.name);
        else
            break;
    }
    declarator->line = lexer->token.line;
    if (at_identifier(lexer)) {
        declarator->name = lexer->token.name;
        lexer_advance(lexer);
    }
    for (;;) {
        if (lexer_accept(lexer, '[')) {
            if (!parse_length(parser, declarator))
                return false;
        } else if (!open-- || !lexer_expect(lexer, ')')) {
            return !lexer->failed;
        }
    }
}

static uint32_t make_array(struct parser *parser, uint32_t element, const struct value *length)
{
    const struct tsdl_type *inner = parser_type(parser, element);
    bool is_text = inner->is_character && inner->field.bits == 8 && inner->field.align_mask == 7;
    struct tsdl_type array = {
        .field = { .kind = is_text ? CTF_TEXT : CTF_ARRAY,
                   .align_mask = inner->outer_mask,
                   .length = length->number },
        .clock = inner->clock,
        .outer_mask = inner->outer_mask,
        .field_count = inner->field_count + 1,
        .depth = inner->depth + 1,
        .element = element,
        .line = length->line,
    };
    uint32_t type = parser_add_type(parser, &array);
    if (type && length->kind == VALUE_PATH && !parser_bind(parser, type, length->name, array.line))
        return 0;
    return type;
}

static uint32_t apply_lengths(struct parser *parser, uint32_t type,
                              const struct declarator *declarator)
{
    for (unsigned i = declarator->length_count; type && i--;)
        type = make_array(parser, type, &declarator->lengths[i]);
    return type;
}

/* Gives the type that a declarator makes of the specifier's, and its name, which may be 0. */
static uint32_t parse_declared(struct parser *parser, struct specifier specifier, uint32_t *name)
{
    struct value lengths[CTF_MAX_DEPTH];
    struct declarator declarator = { .lengths = lengths };
    if (!parse_declarator(parser, &specifier, &declarator))
        return 0;
    *name = declarator.name;
    return apply_lengths(parser, resolve(parser, &specifier), &declarator);
}

static uint32_t parse_bit_field(struct parser *parser, uint32_t unit, uint32_t name)
{
    struct value width;
    if (!tsdl_parse_expression(parser, &width))
        return 0;
    struct tsdl_type type = *parser_type(parser, unit);
    if (type.field.kind != CTF_NUMBER || type.field.exponent_bits || type.field.bits > 64)
        return lexer_fail(&parser->lexer, width.line,
                          "a bit field must be of an integer of at most 64 bits");
    if (width.kind != VALUE_NUMBER || width.negative || width.number > type.field.bits ||
        (name && !width.number))
        return lexer_fail(&parser->lexer, width.line, "a bit field must be 1 to %u bits wide",
                          type.field.bits);
    type.field.unit_bits = type.field.bits;
    type.field.bits = (uint32_t)width.number;
    type.field.align_mask = 0;
    type.field.hidden = !name;
    type.clock = name ? type.clock : 0;
    return parser_add_type(parser, &type);
}

/* The new name is all its words and stars: `unsigned long`, `struct page *`. */
static bool parse_alias_name(struct parser *parser, uint32_t type)
{
    struct lexer *lexer = &parser->lexer;
    struct specifier alias = { 0 };
    struct value lengths[CTF_MAX_DEPTH];
    struct declarator declarator = { .lengths = lengths };
    bool is_compound = lexer_at_word(lexer, "struct") || lexer_at_word(lexer, "enum") ||
                       lexer_at_word(lexer, "variant");
    if (is_compound)
        add_word(lexer, &alias, take_compound_name(lexer));
    for (; at_type_word(lexer, &alias, false); lexer_advance(lexer))
        add_word(lexer, &alias, lexer->token.name);
    if (!alias.name)
        return lexer_fail_expecting(lexer, "the name of the alias");
    if (is_compound && lexer->token.kind != '*')
        return lexer_fail_expecting(lexer, "`*`");
    return parse_declarator(parser, &alias, &declarator) &&
           (type = apply_lengths(parser, type, &declarator)) &&
           parser_define(parser, lexer_join(lexer, declarator.name, ' ', alias.name), type,
                         declarator.line);
}

static bool parse_typealias(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct specifier specifier;
    uint32_t type, name = 0;
    if (!parse_specifier(parser, &specifier, false) ||
        !(type = parse_declared(parser, specifier, &name)))
        return false;
    if (!lexer_accept(lexer, TOKEN_DEFINE))
        return lexer_fail_expecting(lexer, "`:=`");
    while (parse_alias_name(parser, type) && lexer_accept(lexer, ','))
        continue;
    return lexer_expect(lexer, ';');
}

static bool parse_one_name(struct parser *parser, const struct specifier *specifier, uint32_t owner,
                           uint32_t *last_member)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t name = 0, type = parse_declared(parser, *specifier, &name);
    bool is_member = !specifier->is_typedef;
    if (!type)
        return false;
    if (is_member && lexer_accept(lexer, ':'))
        type = parse_bit_field(parser, type, name);
    else if (!name)
        return lexer_fail_expecting(lexer, "a name");
    return type && (is_member ? parser_add_member(parser, owner, last_member, name, type)
                              : parser_define(parser, name, type, specifier->line));
}

bool tsdl_parse_declaration(struct parser *parser, uint32_t owner, uint32_t *last_member)
{
    struct lexer *lexer = &parser->lexer;
    struct specifier specifier;
    if (lexer_accept_word(lexer, "typealias"))
        return parse_typealias(parser);
    if (!parse_specifier(parser, &specifier, true))
        return false;
    if (!specifier.is_typedef && !owner)
        return lexer_expect(lexer, ';');
    /* Inside a structure, only a declaration that names a type may lack a field name. */
    if (!specifier.is_typedef && specifier.defines && specifier.type_count == 1 &&
        !specifier.name && lexer_accept(lexer, ';'))
        return true;
    while (parse_one_name(parser, &specifier, owner, last_member) && lexer_accept(lexer, ','))
        continue;
    return lexer_expect(lexer, ';');
}
