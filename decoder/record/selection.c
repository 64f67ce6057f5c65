#include "decoder/record/selection.h"

#include <stdlib.h>
#include <string.h>

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Whether `text` is the first `size` bytes of `start`, alone or followed by one of `ends`. */
static bool starts_with(const char *text, const char *start, size_t size, const char *ends)
{
    return size && strncmp(text, start, size) == 0 && strchr(ends, text[size]);
}

/* A file's name often has more of a version than people know it by, as in libz.so.1.2.13. */
static bool names_module(const struct selection *selection, const char *name, size_t size,
                         const char *path, bool is_main)
{
    if (starts_with(last_part(path), name, size, ".") ||
        (is_main && starts_with(last_part(selection->program), name, size, "")))
        return true;
    char *given = memchr(name, '/', size) ? strndup(name, size) : NULL;
    char *real = given ? realpath(given, NULL) : NULL;
    bool is_same = real && strcmp(real, path) == 0;
    free(given);
    free(real);
    return is_same;
}

uint64_t selection_match_module(const struct selection *selection, const char *path, bool is_main)
{
    uint64_t matches = 0;
    for (unsigned i = 0; i < selection->module_count; i++) {
        const char *name = selection->modules[i];
        matches |= (uint64_t)names_module(selection, name, strlen(name), path, is_main) << i;
    }
    return matches;
}

static bool parse_address(const char *text, uint64_t *address)
{
    const char *digits = strncmp(text, "0x", 2) == 0     ? text + 2
                         : strncmp(text, "sub_", 4) == 0 ? text + 4
                                                         : "";
    *address = strtoull(digits, NULL, 16);
    return *digits && !digits[strspn(digits, "0123456789abcdefABCDEF")];
}

/* C++ overloads and the compiler's variants, such as mix.isra.0, count, but not a cold part. */
static bool names_function(const char *name, const struct symbol *symbol)
{
    return strcmp(symbol->name, name) == 0 ||
           (starts_with(symbol->name, name, strlen(name), "(.@") && !strstr(symbol->name, ".cold"));
}

unsigned selection_find_entries(const struct selection *selection, const char *path, bool is_main,
                                const struct symbols *symbols, uint64_t *entries, unsigned most)
{
    const char *function = selection->function;
    if (!function)
        return 0;
    const char *plus = strrchr(function, '+');
    if (plus && parse_address(plus + 1, entries))
        return names_module(selection, function, plus - function, path, is_main);
    if (parse_address(function, entries))
        return is_main;
    unsigned count = 0;
    for (size_t i = 0; symbols && i < symbols_count(symbols) && count < most; i++)
        if (names_function(function, symbols_item(symbols, i)))
            entries[count++] = symbols_item(symbols, i)->address;
    return count;
}
