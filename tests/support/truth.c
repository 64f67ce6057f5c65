#include "tests/support/truth.h"

#include <stdio.h>

#include "tests/support/probe.h"

char *truth_load(const char *name)
{
    char part[4096];
    struct text text = { 0 };
    snprintf(part, sizeof part, "gzip -dc tests/data/%s.truth.gz", name);
    FILE *pipe = popen(part, "r");
    assert_non_null(pipe);
    for (size_t got; (got = fread(part, 1, sizeof part, pipe));)
        text_bytes(&text, part, got);
    assert_int_equal(pclose(pipe), 0);
    text_char(&text, 0);
    return text.data;
}

/* To the comma, colon or bracket that follows the value. */
static const char *past(const char *at)
{
    for (int depth = 0; depth || !strchr(",:]}", *at); at++) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (*at == '"')
            for (at++; *at != '"'; at++)
                at += *at == '\\';
    }
    return at;
}

const char *json_first(const char *array)
{
    return array[1] == ']' || array[1] == '}' ? NULL : array + 1;
}

const char *json_next(const char *item)
{
    item = past(item);
    return *item == ',' || *item == ':' ? item + 2 : NULL;
}

const char *json_item(const char *array, unsigned index)
{
    const char *item = json_first(array);
    while (item && index--)
        item = json_next(item);
    return item;
}

const char *json_member(const char *object, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = json_first(object); at; at = json_next(json_next(at)))
        if (strncmp(at + 1, key, length) == 0 && at[1 + length] == '"')
            return json_next(at);
    return NULL;
}

uint64_t json_number(const char *value)
{
    return strtoull(value, NULL, 10);
}
