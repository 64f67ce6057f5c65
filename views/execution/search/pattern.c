#include "views/execution/search/pattern.h"

#include <ctype.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

bool pattern_stays_in_line(struct word pattern)
{
    for (const char *at = pattern.text; at < pattern.text + pattern.length; at++) {
        if ((uint8_t)*at < ' ' || starts_with(at, "[^") || starts_with(at, "[:") ||
            starts_with(at, "(*") ||
            (starts_with(at, "(?") && !starts_with(at, "(?:") && !starts_with(at, "(?i)")))
            return false;
        if (*at != '\\')
            continue;
        /* In a class, \b is a backspace, and a range from it would take in the newline. */
        uint8_t escaped = (uint8_t)at[1];
        if (escaped < ' ' || (isalnum(escaped) && !strchr("dwSb", escaped)) ||
            starts_with(at, "\\b-"))
            return false;
        at++;
    }
    return true;
}

/* Whether an escape is two bytes long, and changes the meaning of nothing after it. */
static bool is_simple_escape(const char *at)
{
    return at[1] && (!isalnum((uint8_t)at[1]) || strchr("dDwWsSbB", at[1]));
}

/* The end of the class that starts at `at`, or NULL. */
static const char *skip_class(const char *at)
{
    at += 1 + (at[1] == '^');
    at += *at == ']';
    for (; *at != ']'; at += 1 + (*at == '\\'))
        if (!*at || *at == '[' || (*at == '\\' && !is_simple_escape(at)))
            return NULL;
    return at + 1;
}

/* The end of the item or operator that starts at `at`, or NULL. */
static const char *skip_token(const char *at)
{
    switch (*at) {
    case 0: return NULL;
    case '\\': return is_simple_escape(at) ? at + 2 : NULL;
    case '[': return skip_class(at);
    case '{': at += 1 + strspn(at + 1, "0123456789,"); return *at == '}' ? at + 1 : NULL;
    case '(': return starts_with(at, "(?:") ? at + 3 : at[1] == '?' || at[1] == '*' ? NULL : at + 1;
    default: return at + 1;
    }
}

/* The longest row of plain bytes that are in no group and have no quantifier. */
struct literal pattern_literal(struct word pattern)
{
    struct literal longest = { 0 }, row = { 0 };
    unsigned depth = 0;
    for (const char *at = pattern.text, *next; at < pattern.text + pattern.length; at = next) {
        if (!(next = skip_token(at)) || (*at == '|' && !depth))
            return (struct literal){ 0 };
        depth += (unsigned)(*at == '(') - (unsigned)(*at == ')');
        bool is_plain = *at == '\\' ? !isalnum((uint8_t)at[1]) : !strchr("^$.[|()?*+{", *at);
        if (is_plain && !depth && !(*next && strchr("?*+{", *next)))
            row.bytes[row.length++] = next[-1];
        else
            row.length = 0;
        if (row.length > longest.length)
            longest = row;
    }
    return longest;
}

struct literal_finder literal_finder_for(const struct literal *literal, struct word text)
{
    enum { SAMPLES = 4096 };
    unsigned counts[256] = { 0 };
    for (size_t at = 0, step = text.length / SAMPLES + 1; at < text.length; at += step)
        counts[(uint8_t)text.text[at]]++;
    const uint8_t *bytes = (const uint8_t *)literal->bytes;
    size_t rarest = 0, second = 0;
    for (size_t i = 1; i < literal->length; i++) {
        if (counts[bytes[i]] < counts[bytes[rarest]]) {
            second = rarest;
            rarest = i;
        } else if (second == rarest || counts[bytes[i]] < counts[bytes[second]]) {
            second = i;
        }
    }
    return (struct literal_finder){ literal, { rarest, second } };
}

typedef uint8_t byte_vector __attribute__((vector_size(16)));

/* For each of 16 places from `at` on, all ones if both rare bytes fit, and otherwise zero. */
ALWAYS_INLINE byte_vector candidates(const char *at, const size_t rare[2], const uint8_t bytes[2])
{
    byte_vector first, second;
    memcpy(&first, at + rare[0], sizeof first);
    memcpy(&second, at + rare[1], sizeof second);
    return (byte_vector)((first == bytes[0]) & (second == bytes[1]));
}

const char *literal_find(const struct literal_finder *finder, const char *at, const char *end)
{
    const struct literal *literal = finder->literal;
    const size_t rare[2] = { finder->rare[0], finder->rare[1] }, length = literal->length;
    const uint8_t bytes[2] = { (uint8_t)literal->bytes[rare[0]], (uint8_t)literal->bytes[rare[1]] };
    for (; (size_t)(end - at) >= length + sizeof(byte_vector); at += sizeof(byte_vector)) {
        byte_vector found = candidates(at, rare, bytes);
        uint64_t halves[2];
        memcpy(halves, &found, sizeof halves);
        if (likely(!(halves[0] | halves[1])))
            continue;
        for (unsigned half = 0; half < 2; half++) {
            for (uint64_t left = le64toh(halves[half]) & 0x0101010101010101; left;
                 left &= left - 1) {
                const char *place = at + 8 * half + __builtin_ctzll(left) / 8;
                if (!memcmp(place, literal->bytes, length))
                    return place;
            }
        }
    }
    return memmem(at, end - at, literal->bytes, length);
}
