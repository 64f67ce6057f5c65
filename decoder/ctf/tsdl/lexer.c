#include "decoder/ctf/tsdl/lexer.h"

#include <stdarg.h>
#include <stdio.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

static void stop(struct lexer *lexer)
{
    lexer->failed = true;
    lexer->token.kind = lexer->next.kind = TOKEN_END;
}

void lexer_report(struct lexer *lexer, uint32_t line, const char *format, ...)
{
    if (lexer->failed)
        return;
    char cause[sizeof lexer->error->message];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start */
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(lexer->error, ERROR_FAILED, "line %u: %s", line, cause);
    stop(lexer);
}

void lexer_report_memory(struct lexer *lexer)
{
    if (!lexer->failed)
        (void)fail_memory(lexer->error);
    stop(lexer);
}

void lexer_report_expecting(struct lexer *lexer, const char *what)
{
    static const char *const kinds[] = {
        [TOKEN_END] = "the end of the text", [TOKEN_NUMBER] = "a number",
        [TOKEN_STRING] = "a string",         [TOKEN_DEFINE] = "`:=`",
        [TOKEN_ELLIPSIS] = "`...`",
    };
    const struct token *token = &lexer->token;
    if (token->kind == TOKEN_WORD)
        lexer_report(lexer, token->line, "expected %s, not %s`%s`", what,
                     lexer_is_keyword(lexer, token->name) ? "the keyword " : "",
                     ctf_string(lexer->model, token->name));
    else if (token->kind < (int)COUNT_OF(kinds))
        lexer_report(lexer, token->line, "expected %s, not %s", what, kinds[token->kind]);
    else
        lexer_report(lexer, token->line, "expected %s, not `%c`", what, token->kind);
}

uint32_t lexer_known(const struct lexer *lexer, const char *text, size_t length)
{
    return ctf_string_find(lexer->model, &lexer->names, text, length);
}

uint32_t lexer_intern(struct lexer *lexer, const char *text, size_t length)
{
    enum { MAX_STRINGS_BYTES = 128 << 20 };
    uint32_t name;
    if (lexer->model->strings.count > MAX_STRINGS_BYTES)
        return lexer_fail(lexer, lexer->line, "the names take over %d MiB",
                          MAX_STRINGS_BYTES >> 20);
    return ctf_string_intern(lexer->model, &lexer->names, text, length, &name)
               ? name
               : lexer_fail_memory(lexer);
}

static bool check_name_length(struct lexer *lexer, size_t length)
{
    return length <= TSDL_MAX_NAME_BYTES ||
           lexer_fail(lexer, lexer->line, "a name is longer than %d bytes", TSDL_MAX_NAME_BYTES);
}

uint32_t lexer_join(struct lexer *lexer, uint32_t first, char between, uint32_t second)
{
    if (!first)
        return second;
    char joined[TSDL_MAX_NAME_BYTES + 1];
    size_t length = snprintf(joined, sizeof joined, "%s%c%s", ctf_string(lexer->model, first),
                             between, ctf_string(lexer->model, second));
    return check_name_length(lexer, length) ? lexer_intern(lexer, joined, length) : 0;
}

static bool is_letter(char character)
{
    return character == '_' || ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

/* A lone CR ends a line too. */
static bool at_line_end(const char *at)
{
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static void skip_comment(struct lexer *lexer)
{
    uint32_t line = lexer->line;
    for (lexer->at += 2; lexer->at < lexer->end; lexer->at++) {
        if (lexer->at[0] == '*' && lexer->at[1] == '/') {
            lexer->at += 2;
            return;
        }
        lexer->line += at_line_end(lexer->at);
    }
    lexer_report(lexer, line, "a comment is never closed");
}

static void skip_space(struct lexer *lexer)
{
    while (lexer->at < lexer->end) {
        const char *at = lexer->at;
        if (at[0] == '/' && at[1] == '*') {
            skip_comment(lexer);
        } else if (at[0] == '/' && at[1] == '/') {
            lexer->at += strcspn(at, "\r\n");
        } else if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            lexer->line += at_line_end(lexer->at++);
        } else {
            return;
        }
    }
}

static bool spell(struct lexer *lexer, uint32_t byte)
{
    char character = (char)byte;
    return array_append(&lexer->spelling, &character, 1) || lexer_fail_memory(lexer);
}

/* Takes up to `most` digits, as long as the value stays within `limit`. Gives how many. */
static unsigned take_digits(struct lexer *lexer, unsigned base, unsigned most, uint64_t limit,
                            uint64_t *value)
{
    unsigned count = 0, digit;
    for (*value = 0; count < most && (digit = digit_value(*lexer->at)) < base &&
                     *value <= (limit - digit) / base;
         count++, lexer->at++)
        *value = *value * base + digit;
    return count;
}

/* Spells \uNNNN or \UNNNNNNNN, from its letter on, as UTF-8. */
static bool read_universal(struct lexer *lexer)
{
    uint64_t point;
    unsigned digits = *lexer->at++ == 'u' ? 4 : 8;
    if (take_digits(lexer, 16, digits, 0x10ffff, &point) != digits || !point)
        return lexer_fail(lexer, lexer->line, "a \\u escape names no character");
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    bool spelt = spell(lexer, more ? (0xff80 >> more) | point >> 6 * more : point);
    while (spelt && more--)
        spelt = spell(lexer, 0x80 | (point >> 6 * more & 0x3f));
    return spelt;
}

static bool read_escape(struct lexer *lexer)
{
    static const char letters[] = "'\"?\\abfnrtv", meanings[] = "'\"?\\\a\b\f\n\r\t\v";
    const char *simple = *lexer->at ? strchr(letters, *lexer->at) : NULL;
    uint64_t value;
    if (simple) {
        lexer->at++;
        return spell(lexer, meanings[simple - letters]);
    }
    if (*lexer->at == 'u' || *lexer->at == 'U')
        return read_universal(lexer);
    bool hex = *lexer->at == 'x';
    lexer->at += hex;
    return take_digits(lexer, hex ? 16 : 8, hex ? UINT32_MAX : 3, 0xff, &value)
               ? spell(lexer, value)
               : lexer_fail(lexer, lexer->line, "a string has an unknown escape");
}

static bool read_quoted(struct lexer *lexer, struct token *token)
{
    char quote = *lexer->at++;
    while (*lexer->at != quote) {
        if (lexer->at == lexer->end || at_line_end(lexer->at))
            return lexer_fail(lexer, lexer->line, "a string is not closed on its line");
        if (!*lexer->at)
            return lexer_fail(lexer, lexer->line, "a string holds a NUL byte");
        if (lexer->spelling.count >= TSDL_MAX_STRING_BYTES)
            return lexer_fail(lexer, lexer->line, "a string is longer than %d KiB",
                              TSDL_MAX_STRING_BYTES >> 10);
        char character = *lexer->at++;
        if (!(character == '\\' ? read_escape(lexer) : spell(lexer, character)))
            return false;
    }
    lexer->at++;
    const char *text = lexer->spelling.items;
    token->kind = quote == '"' ? TOKEN_STRING : TOKEN_NUMBER;
    if (quote == '"')
        token->name = lexer_intern(lexer, text, strnlen(text, lexer->spelling.count));
    for (size_t i = 0; quote != '"' && i < lexer->spelling.count; i++)
        token->number = token->number << 8 | (uint8_t)text[i];
    return true;
}

static bool at_universal(const char *at)
{
    return at[0] == '\\' && (at[1] == 'u' || at[1] == 'U');
}

static bool read_word(struct lexer *lexer, struct token *token)
{
    while (is_letter(*lexer->at) || digit_value(*lexer->at) < 10 || at_universal(lexer->at)) {
        char character = *lexer->at++;
        if (!(character == '\\' ? read_universal(lexer) : spell(lexer, character)) ||
            !check_name_length(lexer, lexer->spelling.count))
            return false;
    }
    token->kind = TOKEN_WORD;
    token->name = lexer_intern(lexer, lexer->spelling.items, lexer->spelling.count);
    return true;
}

static bool read_number(struct lexer *lexer, struct token *token)
{
    unsigned base = lexer->at[0] != '0' ? 10 : (lexer->at[1] | 0x20) == 'x' ? 16 : 8;
    lexer->at += base == 16 ? 2 : 0;
    unsigned digits = take_digits(lexer, base, UINT32_MAX, UINT64_MAX, &token->number);
    if (digit_value(*lexer->at) < base)
        return lexer_fail(lexer, lexer->line, "a number does not fit in 64 bits");
    lexer->at += min_u64(strspn(lexer->at, "uUlL"), 3);
    token->kind = TOKEN_NUMBER;
    return (digits && !is_letter(*lexer->at) && digit_value(*lexer->at) >= 10) ||
           lexer_fail(lexer, lexer->line, "a number is malformed");
}

static bool read_punctuator(struct lexer *lexer, struct token *token)
{
    static const struct {
        const char *text;
        int kind;
    } long_ones[] = { { ":=", TOKEN_DEFINE }, { "...", TOKEN_ELLIPSIS }, { "->", '.' } };
    for (size_t i = 0; i < COUNT_OF(long_ones); i++) {
        if (starts_with(lexer->at, long_ones[i].text)) {
            lexer->at += strlen(long_ones[i].text);
            token->kind = long_ones[i].kind;
            return true;
        }
    }
    token->kind = (uint8_t)*lexer->at++;
    if (token->kind <= ' ' || token->kind > '~')
        return lexer_fail(lexer, lexer->line, "stray byte 0x%02x", token->kind);
    return true;
}

static bool read_token(struct lexer *lexer, struct token *token)
{
    if (lexer->at[0] == 'L' && (lexer->at[1] == '"' || lexer->at[1] == '\''))
        lexer->at++;
    lexer->spelling.count = 0;
    if (*lexer->at == '"' || *lexer->at == '\'')
        return read_quoted(lexer, token);
    if (is_letter(*lexer->at) || at_universal(lexer->at))
        return read_word(lexer, token);
    return digit_value(*lexer->at) < 10 ? read_number(lexer, token) : read_punctuator(lexer, token);
}

void lexer_advance(struct lexer *lexer)
{
    if (lexer->failed)
        return;
    lexer->token = lexer->next;
    skip_space(lexer);
    bool ended = lexer->at == lexer->end;
    struct token token = { .line = ended && lexer->token.line ? lexer->token.line : lexer->line };
    if ((ended || read_token(lexer, &token)) && !lexer->failed)
        lexer->next = token;
}

/* Gives where the strings end after them. */
static uint32_t intern_words(struct lexer *lexer, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + 1)
        lexer_intern(lexer, words, length);
    return (uint32_t)lexer->model->strings.count;
}

bool lexer_open(struct lexer *lexer, struct ctf_model *model, const char *text, size_t length,
                struct error *error)
{
    *lexer = (struct lexer){
        .model = model, .error = error, .at = text, .end = text + length, .line = 1
    };
    if (!array_add(&model->strings, 1) || !array_reserve(&lexer->spelling, 1))
        return lexer_fail_memory(lexer);
    lexer->type_words_end = intern_words(lexer, "const char double float int long short signed "
                                                "unsigned void _Bool _Complex _Imaginary ");
    lexer->keywords_end = intern_words(lexer, "align callsite clock enum env event floating_point "
                                              "integer stream string struct trace typealias "
                                              "typedef variant ");
    lexer_advance(lexer);
    lexer_advance(lexer);
    return !lexer->failed;
}

void lexer_close(struct lexer *lexer)
{
    map_free(&lexer->names);
    array_free(&lexer->spelling);
}

bool lexer_at_word(const struct lexer *lexer, const char *word)
{
    return lexer->token.kind == TOKEN_WORD &&
           strcmp(ctf_string(lexer->model, lexer->token.name), word) == 0;
}

bool lexer_accept(struct lexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    lexer_advance(lexer);
    return true;
}

bool lexer_accept_word(struct lexer *lexer, const char *word)
{
    return lexer_at_word(lexer, word) && lexer_accept(lexer, TOKEN_WORD);
}

bool lexer_expect(struct lexer *lexer, char punctuator)
{
    char quoted[] = { '`', punctuator, '`', 0 };
    return lexer_accept(lexer, punctuator) || lexer_fail_expecting(lexer, quoted);
}
