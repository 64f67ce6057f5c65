/* Expressions, and blocks of `name = value;`. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "decoder/base/ascii.h"
#include "decoder/ctf/tsdl/parser.h"

const char *const tsdl_booleans[] = { "false FALSE 0 ", "true TRUE 1 ", NULL };
const char *const tsdl_orders[] = {
    [ORDER_NATIVE] = "native ", [ORDER_LITTLE] = "le ", [ORDER_BIG] = "be network ", NULL
};

static bool parse_path(struct lexer *lexer, uint32_t *path)
{
    *path = 0;
    do {
        if (lexer->token.kind != TOKEN_WORD)
            return lexer_fail_expecting(lexer, "a name");
        *path = lexer_join(lexer, *path, '.', lexer->token.name);
        lexer_advance(lexer);
    } while (lexer_accept(lexer, '.'));
    return !lexer->failed;
}

bool tsdl_parse_expression(struct parser *parser, struct value *value)
{
    struct lexer *lexer = &parser->lexer;
    *value = (struct value){ .line = lexer->token.line };
    size_t open = 0;
    bool has_sign = false;
    for (int kind; (kind = lexer->token.kind) == '(' || kind == '+' || kind == '-';) {
        open += kind == '(';
        has_sign |= kind != '(';
        value->negative ^= kind == '-';
        lexer_advance(lexer);
    }
    struct token token = lexer->token;
    if (lexer_accept(lexer, TOKEN_NUMBER)) {
        value->kind = VALUE_NUMBER;
        value->number = token.number;
        value->negative &= token.number != 0;
    } else if (!has_sign && lexer_accept(lexer, TOKEN_STRING)) {
        value->kind = VALUE_STRING;
        value->name = token.name;
    } else if (!has_sign && token.kind == TOKEN_WORD) {
        value->kind = VALUE_PATH;
        parse_path(lexer, &value->name);
    } else {
        return lexer_fail_expecting(lexer, has_sign ? "a number" : "a value");
    }
    while (open && lexer_expect(lexer, ')'))
        open--;
    return !lexer->failed;
}

bool tsdl_value_to_signed(struct parser *parser, const struct value *value, int64_t *number)
{
    *number = (int64_t)(value->negative ? -value->number : value->number);
    return (*number < 0) == value->negative ||
           lexer_fail(&parser->lexer, value->line, "a number does not fit in 64 signed bits");
}

bool tsdl_value_to_mask(struct parser *parser, const struct value *alignment, uint32_t *mask)
{
    uint64_t bits = alignment->number;
    *mask = (uint32_t)(bits - 1);
    return (alignment->kind == VALUE_NUMBER && !alignment->negative && bits &&
            !(bits & (bits - 1)) && bits <= UINT32_MAX) ||
           lexer_fail(&parser->lexer, alignment->line,
                      "an alignment must be a power of two below 2^32");
}

static bool choose(struct parser *parser, const struct key *key, struct value *value)
{
    char word[32];
    if (value->kind == VALUE_NUMBER && !value->negative)
        snprintf(word, sizeof word, "%" PRIu64 " ", value->number);
    else if (value->kind == VALUE_PATH)
        snprintf(word, sizeof word, "%.24s ", parser_text(parser, value->name));
    else
        return false;
    for (value->number = 0; key->groups[value->number]; value->number++)
        for (const char *at = key->groups[value->number]; *at; at += strcspn(at, " ") + 1)
            if (starts_with(at, word))
                return true;
    return false;
}

static bool fail_choice(struct parser *parser, const struct key *key, uint32_t line)
{
    char usual[64] = "";
    for (const char *const *group = key->groups; *group; group++)
        snprintf(usual + strlen(usual), sizeof usual - strlen(usual), "%s%.*s",
                 group == key->groups ? ""
                 : group[1]           ? ", "
                                      : " or ",
                 (int)strcspn(*group, " "), *group);
    return lexer_fail(&parser->lexer, line, "`%s` must be %s, without quotes", key->name, usual);
}

static bool check_value(struct parser *parser, const struct key *key, struct value *value)
{
    const char *wanted = NULL;
    switch (key->kind) {
    case KEY_NATURAL:
        wanted = value->kind == VALUE_NUMBER && !value->negative ? NULL : "a number, not negative";
        break;
    case KEY_INTEGER: wanted = value->kind == VALUE_NUMBER ? NULL : "a number"; break;
    case KEY_TEXT:
        wanted = value->kind == VALUE_STRING || value->kind == VALUE_PATH ? NULL : "a string";
        break;
    case KEY_PATH: wanted = value->kind == VALUE_PATH ? NULL : "a name"; break;
    case KEY_CHOICE: return choose(parser, key, value) || fail_choice(parser, key, value->line);
    case KEY_STRUCTURE:
        if (value->kind != VALUE_TYPE || parser_type(parser, value->type)->field.kind != CTF_STRUCT)
            wanted = "a structure, given with `:=`";
        break;
    }
    return !wanted || lexer_fail(&parser->lexer, value->line, "`%s` must be %s", key->name, wanted);
}

/* A later setting of the same name takes the place of the earlier. */
static bool add_setting(struct parser *parser, const struct value *value)
{
    if (value->kind == VALUE_TYPE)
        return lexer_fail(&parser->lexer, value->line, "the environment cannot hold a type");
    uint64_t *place = map_add(&parser->settings, value->key);
    if (!place || (!*place && !array_add(&parser->model->environment, 1)))
        return lexer_fail_memory(&parser->lexer);
    *place = *place ? *place : parser->model->environment.count;
    parser->model->environment.items[*place - 1] = (struct ctf_env_entry){
        .name = value->key,
        .text = value->name,
        .is_number = value->kind == VALUE_NUMBER,
        .negative = value->negative,
        .magnitude = value->number,
    };
    return true;
}

static bool store(struct parser *parser, const struct key *keys, struct value *values,
                  const struct value *value)
{
    const char *name = parser_text(parser, value->key);
    for (size_t i = 0; keys[i].name; i++) {
        if (strcmp(keys[i].name, name) != 0)
            continue;
        if (values[i].kind != VALUE_ABSENT)
            return lexer_fail(&parser->lexer, value->line, "`%s` is given twice", name);
        values[i] = *value;
        return check_value(parser, &keys[i], &values[i]);
    }
    ctf_message_add(parser->warnings, "%s: line %u: the unknown attribute `%s` is ignored",
                    parser->path, value->line, name);
    return true;
}

static bool parse_attribute(struct parser *parser, struct value *value)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t key;
    *value = (struct value){ .kind = VALUE_TYPE, .line = lexer->token.line };
    if (!parse_path(lexer, &key))
        return false;
    bool parsed = lexer_accept(lexer, TOKEN_DEFINE)
                      ? (value->type = tsdl_parse_type(parser)) != 0
                      : lexer_expect(lexer, '=') && tsdl_parse_expression(parser, value);
    value->key = key;
    return parsed && lexer_expect(lexer, ';');
}

static bool at_attribute(const struct lexer *lexer)
{
    int next = lexer->next.kind;
    return next == '=' || next == '.' || next == TOKEN_DEFINE ||
           !lexer_is_keyword(lexer, lexer->token.name);
}

bool tsdl_parse_attributes(struct parser *parser, const struct key *keys, struct value *values)
{
    struct lexer *lexer = &parser->lexer;
    for (size_t i = 0; keys && keys[i].name; i++)
        values[i] = (struct value){ 0 };
    if (!lexer_expect(lexer, '{') || !parser_enter(parser, 0))
        return false;
    while (!lexer_accept(lexer, '}')) {
        struct value value;
        if (!at_attribute(lexer)) {
            if (!tsdl_parse_declaration(parser, 0, NULL))
                return false;
        } else if (!parse_attribute(parser, &value) ||
                   !(keys ? store(parser, keys, values, &value) : add_setting(parser, &value))) {
            return false;
        }
    }
    parser->depth--;
    return !lexer->failed;
}
