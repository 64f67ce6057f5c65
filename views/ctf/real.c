#include "views/ctf/real.h"

#include <float.h>

#include "views/core/line_writer.h"

enum { DIGITS = 6, LEAST_SCALED = 100000, MAX_QUICK_EXPONENT = 300, REAL_MAX = 16 };

/* `count` is 1 to 64. */
static uint64_t bits_at(const uint64_t *words, unsigned first, unsigned count)
{
    uint64_t value = words[first / 64] >> first % 64;
    if (first % 64 + count > 64)
        value |= words[first / 64 + 1] << (64 - first % 64);
    return value & UINT64_MAX >> (64 - count);
}

static long double power(long double base, unsigned exponent)
{
    long double result = exponent & 1 ? base : 1;
    while (exponent >>= 1) {
        base *= base;
        result *= exponent & 1 ? base : 1;
    }
    return result;
}

static long double scale(long double value, long double base, int exponent)
{
    return exponent < 0 ? value / power(base, -exponent) : value * power(base, exponent);
}

/* Six digits and the power of ten of the first. False if rounding errors could change them. */
static bool round_quickly(long double value, int binary_exponent, uint32_t *digits, int *exponent)
{
    *exponent = (binary_exponent * 1233 >> 12) - 1; /* at most two short */
    if (*exponent < -MAX_QUICK_EXPONENT || *exponent > MAX_QUICK_EXPONENT)
        return false;
    double scaled = (double)scale(value, 10, DIGITS - 1 - *exponent);
    for (; scaled >= 10 * LEAST_SCALED; ++*exponent)
        scaled /= 10;
    *digits = (uint32_t)scaled;
    double rest = scaled - *digits;
    if (*digits < LEAST_SCALED || (rest > 0.5 - 1e-7 && rest < 0.5 + 1e-7))
        return false;
    if (rest > 0.5 && ++*digits == 10 * LEAST_SCALED) {
        *digits = LEAST_SCALED;
        ++*exponent;
    }
    return true;
}

static void write_rounded(struct text *text, uint32_t number, int exponent)
{
    char digits[DIGITS];
    int count = DIGITS;
    for (int i = DIGITS; i--; number /= 10)
        digits[i] = (char)('0' + number % 10);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    bool is_plain = exponent >= -4 && exponent < DIGITS;
    int whole = is_plain ? exponent + 1 : 1;
    struct line_writer writer = line_writer_begin(text, REAL_MAX);
    if (whole <= 0) {
        line_put_bytes(&writer, "0.000", 2 - whole);
        line_put_bytes(&writer, digits, count);
    } else {
        line_put_bytes(&writer, digits, whole);
        if (count > whole) {
            line_put_char(&writer, '.');
            line_put_bytes(&writer, digits + whole, count - whole);
        }
    }
    if (!is_plain) {
        line_put_bytes(&writer, exponent < 0 ? "e-0" : "e+0", abs(exponent) < 10 ? 3 : 2);
        line_put_decimal(&writer, abs(exponent));
    }
    line_writer_end(text, &writer);
}

/* `significand` times 2 to the `shift`. */
static void write_finite(struct text *text, uint64_t significand, int shift)
{
    /* In two steps, since the power alone may be out of range. */
    long double value = scale(scale(significand, 2, shift / 2), 2, shift - shift / 2);
    int binary_exponent = shift + 63 - __builtin_clzll(significand), exponent;
    uint32_t digits;
    if (binary_exponent >= LDBL_MAX_EXP || shift < LDBL_MIN_EXP - LDBL_MANT_DIG)
        text_char(text, '?');
    else if (round_quickly(value, binary_exponent, &digits, &exponent))
        write_rounded(text, digits, exponent);
    else
        text_format(text, "%Lg", value);
}

void text_ctf_real(struct text *text, const struct ctf_field *field, const uint64_t *words)
{
    unsigned fraction_bits = field->bits - field->exponent_bits - 1;
    unsigned kept = (unsigned)min_u64(fraction_bits, 63), dropped = fraction_bits - kept;
    uint64_t fraction = bits_at(words, dropped, kept);
    bool has_more = dropped && bits_at(words, 0, dropped);
    int biased = (int)bits_at(words, fraction_bits, field->exponent_bits);
    int bias = (1 << (field->exponent_bits - 1)) - 1;
    if (bits_at(words, field->bits - 1, 1))
        text_char(text, '-');
    if (biased == 2 * bias + 1)
        text_put(text, fraction || has_more ? "nan" : "inf");
    else if (!biased && !fraction)
        text_char(text, has_more ? '?' : '0');
    else
        write_finite(text, (uint64_t)(biased != 0) << kept | fraction | has_more,
                     biased + !biased - bias - (int)kept);
}
