/*
 * Splits TSDL text into tokens. Words and strings are kept once each in the model's strings, so
 * equal names have equal offsets. Only the first fault is recorded, and every token after it is
 * TOKEN_END.
 */
#pragma once

#include "decoder/base/error.h"
#include "decoder/base/map.h"
#include "decoder/ctf/model.h"

enum { TSDL_MAX_NAME_BYTES = 1024, TSDL_MAX_STRING_BYTES = 64 << 10 };

/* Any other punctuator is its own character, and `->` is a dot. */
enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_DEFINE, TOKEN_ELLIPSIS };

struct token {
    int kind;
    uint32_t line, name;
    uint64_t number;
};

struct lexer {
    struct token token, next;
    struct ctf_model *model;
    struct error *error;
    bool failed;

    const char *at, *end;
    uint32_t line;
    struct map names;                      /* a hash, or the next free key, to an offset */
    uint32_t type_words_end, keywords_end; /* the keywords are the first strings */
    ARRAY(char) spelling;
};

/* Close it whatever the result. */
bool lexer_open(struct lexer *lexer, struct ctf_model *model, const char *text, size_t length,
                struct error *error);
void lexer_close(struct lexer *lexer);
void lexer_advance(struct lexer *lexer);

/* Each records a fault unless there is one, and is false. */
#define lexer_fail(lexer, line, ...) (lexer_report(lexer, line, __VA_ARGS__), error_result())
#define lexer_fail_memory(lexer) (lexer_report_memory(lexer), error_result())
#define lexer_fail_expecting(lexer, what) (lexer_report_expecting(lexer, what), error_result())

void lexer_report(struct lexer *lexer, uint32_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void lexer_report_memory(struct lexer *lexer);
void lexer_report_expecting(struct lexer *lexer, const char *what);

/* The offset of `text`, which must not lie in the model's strings. 0 if empty, or on failure. */
uint32_t lexer_intern(struct lexer *lexer, const char *text, size_t length);
/* The same for any text, but 0 if it was never seen. */
uint32_t lexer_known(const struct lexer *lexer, const char *text, size_t length);
/* `first`, `between` and `second` as one name; `second` alone if `first` is 0. */
uint32_t lexer_join(struct lexer *lexer, uint32_t first, char between, uint32_t second);

static inline bool lexer_is_keyword(const struct lexer *lexer, uint32_t name)
{
    return name && name < lexer->keywords_end;
}

/* `int`, `unsigned` and their like, which mean nothing until a typealias says what. */
static inline bool lexer_is_type_word(const struct lexer *lexer, uint32_t name)
{
    return name && name < lexer->type_words_end;
}

bool lexer_at_word(const struct lexer *lexer, const char *word);
/* Each steps over the token if it is that one. */
bool lexer_accept(struct lexer *lexer, int kind);
bool lexer_accept_word(struct lexer *lexer, const char *word);
bool lexer_expect(struct lexer *lexer, char punctuator);
