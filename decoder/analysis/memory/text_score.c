#include "decoder/analysis/memory/text_score.h"

#include <string.h>

enum kind { LOWER, UPPER, DIGIT, SPACE, COMMON, RARE, KIND_COUNT };

/* Each is 10 log2(256 P), for the chance P that text goes on with a given character. */
enum {
    ANY_PRINTABLE = 14, /* a password */
    ANY_OF_BASE64 = 20, /* a token, or hex */
    BY_LENGTH_IN_UTF8 = 15,
    COUNTING = 7, /* a part of an alphabet, which tables are full of */
};

static const int8_t in_language[KIND_COUNT][KIND_COUNT] = {
    [LOWER] = { 29, -10, -5, 42, 5, -30 },  [UPPER] = { 20, 22, 0, 38, 5, -30 },
    [DIGIT] = { 8, 0, 38, 35, 12, -25 },    [SPACE] = { 24, 12, 12, 20, 5, -15 },
    [COMMON] = { 22, 10, 20, 45, 12, -15 }, [RARE] = { 15, 10, 15, 40, 15, 5 },
};

static size_t character_length(const uint8_t *bytes, size_t size)
{
    uint8_t lead = bytes[0];
    size_t length = lead < 0x80 ? 1 : lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (length > size)
        return 0;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

size_t text_prefix_length(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (size_t length; at < size && (length = character_length(bytes + at, size - at));)
        at += length;
    return at;
}

static enum kind kind_of(uint8_t byte)
{
    if (byte >= 'a' && byte <= 'z')
        return LOWER;
    if (byte >= 'A' && byte <= 'Z')
        return UPPER;
    if (byte >= '0' && byte <= '9')
        return DIGIT;
    return byte == ' ' ? SPACE : strchr("._-/:=,&%\"'()\n", byte) ? COMMON : RARE;
}

static int letter_weight(uint8_t byte)
{
    return strchr("etaoinsr", byte | 0x20) ? 8 : strchr("jkqvwxz", byte | 0x20) ? -15 : -2;
}

long text_score(const uint8_t *bytes, size_t size)
{
    long language = 0, password = 0, token = 0;
    enum kind previous = SPACE;
    for (size_t at = 0; at < size; at++) {
        uint8_t byte = bytes[at];
        if (byte >= 0x80) {
            bool goes_on = byte < 0xc0;
            language += goes_on ? BY_LENGTH_IN_UTF8 : 0;
            token -= ANY_OF_BASE64;
            continue;
        }
        enum kind kind = kind_of(byte);
        /* Pads, fills and rows of equal words repeat themselves. */
        bool repeats = (at >= 2 && byte == bytes[at - 1] && byte == bytes[at - 2]) ||
                       (at >= 5 && memcmp(bytes + at - 1, bytes + at - 5, 2) == 0);
        bool counts = at >= 2 && byte == bytes[at - 1] + 1 && byte == bytes[at - 2] + 2;
        if (counts) {
            language += COUNTING, password += COUNTING, token += COUNTING;
        } else if (!repeats) {
            language += in_language[previous][kind] + (kind <= UPPER ? letter_weight(byte) : 0);
            password += byte < ' ' ? 0 : ANY_PRINTABLE;
            token += kind <= DIGIT || strchr("+/=", byte) ? ANY_OF_BASE64 : -2 * ANY_OF_BASE64;
        }
        previous = kind;
    }
    long best = language > password ? language : password;
    return best > token ? best : token;
}
