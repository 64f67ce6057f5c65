#include "decoder/symbols/names.h"

#include <strings.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

/* The demangler recurses, so a name past this length stays as it is. */
enum { LONGEST_MANGLED = 1024 };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ library declares it for C++ only */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

/* The bracket that the one at `at` closes, or `name` if there is none. */
static char *opening_bracket(char *name, char *at, char open)
{
    unsigned depth = 0;
    for (char close = *at; at > name; at--) {
        depth += (*at == close) - (*at == open);
        if (!depth)
            break;
    }
    return at;
}

/* Only a template function has its return type in its name. */
static const char *skip_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    if (name[strlen(name) - 1] != '>')
        return name;
    for (const char *at = name; *at && (depth || !starts_with(at, "operator")); at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (*at == ' ' && !depth)
            start = at + 1;
    }
    return start;
}

char *name_demangled(const char *name)
{
    int status;
    char *text = starts_with(name, "_Z") && strlen(name) <= LONGEST_MANGLED
                     ? __cxa_demangle(name, NULL, NULL, &status)
                     : NULL;
    char *close = text ? strrchr(text, ')') : NULL;
    char *open = close && !strstr(close, "::") ? opening_bracket(text, close, '(') : text;
    if (open == text)
        return text;
    *open = 0;
    const char *start = skip_return_type(text);
    size_t length = strlen(start);
    memmove(text, start, length + 1);
    /* Keep a suffix such as `.cold`. It fits, because the text that was cut off held it too. */
    const char *clone = strchr(name, '.');
    if (clone && strstr(close + 1, clone))
        memcpy(text + length, clone, strlen(clone) + 1);
    return text;
}

const char *name_of_import(const char *name, size_t *length)
{
    /* As IDA, Ghidra, radare2, linkers and LLDB spell stubs. A stub of a stub has two prefixes. */
    static const char *const prefixes[] = { "j_",       ".",    "thunk_", "<EXTERNAL>::",
                                            "sym.imp.", "imp.", "__imp_", "symbol stub for: " };
    static const char *const suffixes[] = { "@plt", "@got.plt", "$plt", "$stub" };
    const char *import = name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(import, prefixes[i]))
            import += strlen(prefixes[i]);
    bool is_stub = import != name;
    size_t whole = strlen(import);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        is_stub |= whole > strlen(suffixes[i]) &&
                   !strcasecmp(import + whole - strlen(suffixes[i]), suffixes[i]);
    *length = strcspn(import, "@$");
    return is_stub && *length ? import : NULL;
}
