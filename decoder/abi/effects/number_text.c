#include "decoder/abi/effects/number_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A number before it is padded: a sign or `0x`, then zeros, then the digits. */
struct number {
    const char *prefix;
    size_t zeros;
    int length; /* of the digits, or negative */
    char digits[LONGEST_NUMBER];
    bool pads_with_zeros;
};

static const char *sign_of(const struct conversion *conversion, bool is_negative)
{
    return is_negative ? "-" : conversion->plus ? "+" : conversion->space ? " " : "";
}

static void write_integer(const struct conversion *conversion, uint64_t value,
                          struct number *number)
{
    char letter = conversion->letter;
    uint64_t mask = UINT64_MAX >> (64 - 8 * conversion->size);
    value &= mask;
    if (letter == 'd' || letter == 'i') {
        number->prefix = sign_of(conversion, value > mask / 2);
        value = value > mask / 2 ? -value & mask : value;
    }
    bool is_hex = letter == 'x' || letter == 'X' || letter == 'p';
    if (is_hex && value && (conversion->alternate || letter == 'p'))
        number->prefix = letter == 'X' ? "0X" : "0x";
    number->length = snprintf(number->digits, sizeof number->digits,
                              is_hex          ? "%" PRIx64
                              : letter == 'o' ? "%" PRIo64
                                              : "%" PRIu64,
                              value);
    if (conversion->precision != NO_PRECISION) {
        number->length = value ? number->length : 0;
        number->zeros = conversion->precision - min_u64(conversion->precision, number->length);
        number->pads_with_zeros = false;
    }
    if (letter == 'o' && conversion->alternate && !number->zeros && (value || !number->length))
        number->zeros = 1;
    /* A null pointer is `(nil)` or `0x0`. */
    if (letter == 'p' && !value)
        number->length = -1;
}

static void write_real(const struct conversion *conversion, uint64_t bits, struct number *number)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    char letter = (char)tolower(conversion->letter);
    int precision = conversion->precision == NO_PRECISION
                        ? 6
                        : (int)min_u64(conversion->precision, LONGEST_NUMBER);
    number->prefix = sign_of(conversion, signbit(value));
    number->length = !isfinite(value) || letter == 'a' || conversion->alternate
                         ? -1
                         : snprintf(number->digits, sizeof number->digits,
                                    letter == 'f'   ? "%.*f"
                                    : letter == 'e' ? "%.*e"
                                                    : "%.*g",
                                    precision, fabs(value));
}

static char *repeat(char *at, char character, size_t count)
{
    return (char *)memset(at, character, count) + count;
}

int number_text(const struct conversion *conversion, uint64_t value, char text[LONGEST_NUMBER])
{
    struct number number = { .prefix = "", .pads_with_zeros = conversion->zeros };
    if (conversion->letter == 'c') {
        number.digits[0] = (char)value;
        number.length = conversion->modifier || conversion->zeros ? -1 : 1;
    } else if (conversion_is_real(conversion)) {
        write_real(conversion, value, &number);
    } else {
        write_integer(conversion, value, &number);
    }
    size_t prefix = strlen(number.prefix), size = prefix + number.zeros + (size_t)number.length;
    size_t padding = conversion->width - min_u64(conversion->width, size);
    if (number.length < 0 || conversion->grouped || size + padding >= LONGEST_NUMBER)
        return -1;
    bool pads_with_zeros = number.pads_with_zeros && !conversion->left;
    char *at = repeat(text, ' ', conversion->left || pads_with_zeros ? 0 : padding);
    at = mempcpy(at, number.prefix, prefix);
    at = repeat(at, '0', number.zeros + (pads_with_zeros ? padding : 0));
    for (int i = 0; i < number.length; i++)
        *at++ = (char)(isupper(conversion->letter) ? toupper(number.digits[i]) : number.digits[i]);
    repeat(at, ' ', conversion->left ? padding : 0);
    return (int)(size + padding);
}
