/*
 * Every way of writing digits against printf. With -DSTANDALONE it needs no cmocka, so that it can
 * be built for another CPU and run under an emulator.
 */
#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/hash.h"
#include "views/core/line_writer.h"

enum { RANDOM_VALUES = 20000, ROOM = 2 * WRITER_SLACK };

static bool is_written(const struct line_writer *writer, const struct line_writer *counted,
                       const char *expected)
{
    return writer->at == strlen(expected) && counted->at == writer->at &&
           !memcmp(writer->data, expected, writer->at);
}

static bool agrees_with_printf(uint64_t value, bool vectors)
{
    char expected[ROOM], written[ROOM];
    struct line_writer writer = { .data = written, .vectors = vectors }, counted = COUNTING_WRITER;
    snprintf(expected, sizeof expected, "0x%" PRIx64 " %016" PRIx64 " %" PRIu64, value, value,
             value);
    for (struct line_writer *each = &writer; each; each = each == &writer ? &counted : NULL) {
        line_put_hex(each, value);
        line_put_char(each, ' ');
        line_put_digits(each, value, 16);
        line_put_char(each, ' ');
        line_put_decimal(each, value);
    }
    bool same = is_written(&writer, &counted, expected);
    if (!same)
        printf("%s path: %.*s, should be %s\n", vectors ? "vector" : "plain", (int)writer.at,
               written, expected);
    return same;
}

/* Each length's edges in both bases, and values of every length. */
static unsigned count_faults(bool vectors)
{
    unsigned faults = 0;
    uint64_t power = 1;
    for (unsigned i = 0; i < 64; i++, power *= 10) {
        const uint64_t edges[] = { (uint64_t)1 << i, ((uint64_t)1 << i) - 1, UINT64_MAX << i, power,
                                   power - 1 };
        for (size_t k = 0; k < COUNT_OF(edges); k++)
            faults += !agrees_with_printf(edges[k], vectors);
    }
    for (uint64_t i = 0; i < RANDOM_VALUES; i++)
        faults += !agrees_with_printf(hash_number(i) >> i % 64, vectors);
    return faults;
}

#ifdef STANDALONE

int main(void)
{
    bool sound = hex_vectors_usable() && !count_faults(true) && !count_faults(false);
    puts(sound ? "the vector and plain paths agree with printf"
               : "the vector or plain path is wrong");
    return !sound;
}

#else

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void plain_path_agrees_with_printf(void **state)
{
    (void)state;
    assert_int_equal(count_faults(false), 0);
}

static void vector_path_agrees_with_printf(void **state)
{
    (void)state;
    if (!hex_vectors_usable())
        skip();
    assert_int_equal(count_faults(true), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_path_agrees_with_printf),
        cmocka_unit_test(vector_path_agrees_with_printf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
