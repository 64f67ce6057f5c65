#include "views/execution/formula/program.h"

enum { BYTES_PER_LINE = 32, TEXT_PER_LINE = 80 };

static bool is_plain_character(uint64_t value)
{
    return value >= ' ' && value <= '~' && value != '"' && value != '\\';
}

static void write_bytes(const struct expr_pool *pool, const expr *entries, uint32_t count,
                        bool is_text, struct text *out)
{
    uint32_t per_line = is_text ? TEXT_PER_LINE : BYTES_PER_LINE;
    bool has_lines = count > per_line;
    text_put(out, !is_text ? "bytes.fromhex(" : has_lines ? "(" : "");
    for (uint32_t i = 0; i < count; i++) {
        uint8_t byte = (uint8_t)expr_at(pool, entries[i])->value;
        if (i % per_line == 0)
            text_format(out, "%s%s\"", has_lines ? "\n    " : "", is_text ? "b" : "");
        if (is_text)
            text_char(out, (char)byte);
        else
            text_hex_bytes(out, &byte, 1);
        if (i + 1 == count || (i + 1) % per_line == 0)
            text_char(out, '"');
    }
    text_put(out, has_lines || !is_text ? ")" : "");
}

void table_write_constants(const struct expr_pool *pool, expr table, struct text *out)
{
    const struct expr_node *node = expr_at(pool, table);
    const expr *entries = expr_entries(pool, table);
    bool is_whole = true, is_text = true, counts_up = true;
    for (uint32_t i = 0; i < node->b; i++) {
        is_whole &= entries[i] != NO_EXPR;
        is_text &= is_plain_character(expr_at(pool, entries[i])->value);
        counts_up &= expr_at(pool, entries[i])->value == i;
    }
    if (is_whole && counts_up) {
        text_format(out, "range(%u)", node->b);
        return;
    }
    if (is_whole && node->bits == 8) {
        write_bytes(pool, entries, node->b, is_text, out);
        return;
    }
    unsigned digits = node->bits / 4, per_line = digits > 8 ? 4 : digits > 2 ? 8 : 16;
    text_char(out, '[');
    for (uint32_t i = 0; i < node->b; i++) {
        text_put(out, i % per_line ? " " : "\n    ");
        if (entries[i])
            text_format(out, "0x%0*llx,", (int)digits,
                        (unsigned long long)expr_at(pool, entries[i])->value);
        else
            text_put(out, "None,");
    }
    text_put(out, "\n]");
}
