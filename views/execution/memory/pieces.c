/* What the lines of the memory views share. */
#include "views/execution/memory/memory.h"

void text_value_bytes(struct text *out, const int16_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] < 0)
            text_put(out, "??");
        else
            text_hex_bytes(out, &(uint8_t){ (uint8_t)values[i] }, 1);
    }
}

void text_value_column(struct text *out, const int16_t *values, size_t count)
{
    text_char(out, '|');
    for (size_t i = 0; i < count; i++)
        text_char(out, (char)(values[i] >= ' ' && values[i] <= '~' ? values[i] : '.'));
    text_char(out, '|');
}

void text_sighting(struct text *out, uint64_t number, uint64_t address, uint64_t size,
                   bool is_written)
{
    text_decimal(out, number);
    text_char(out, ' ');
    text_hex(out, address);
    text_char(out, ' ');
    text_decimal(out, size);
    text_put(out, is_written ? " W" : " R");
}

struct span span_in_chunk(const struct log *log, size_t chunk, struct span span)
{
    if (log->firsts[chunk] == log->firsts[chunk + 1])
        return (struct span){ 1, 0 };
    return (struct span){ max_u64(span.first, log->firsts[chunk]),
                          min_u64(span.last, log->firsts[chunk + 1] - 1) };
}
