/*
 * GumTrace, which gives Capstone's text and no bytes:
 *
 *     [MODULE] 0xADDRESS!0xOFFSET ASM; NAME=0xBEFORE... mem_r=0xA -> NAME=0xAFTER...
 *     call func: NAME(0xARGUMENT, ...)
 *     args0: TEXT
 *     ADDRESS: 48 74 74 70 |Http|
 *     ret: 0xRESULT
 *
 * `mem_r` and `mem_w` are not used: some builds leave out the shift of an index.
 */
#include "decoder/base/ascii.h"
#include "decoder/base/hash.h"
#include "decoder/import/format.h"
#include "decoder/import/register_list.h"

enum { DUMP_ROW = 16 };

/* Older builds put nothing between the disassembly and the first name: `[x22, x8]x22=0x7d48`. */
static const char *disassembly_end(const char *text, const char *end)
{
    const char *semicolon = memchr(text, ';', (size_t)(end - text));
    const char *at = semicolon ? semicolon : end;
    const char *equals = memchr(text, '=', (size_t)(at - text));
    if (unlikely(equals)) {
        for (at = equals; at > text && digit_value(at[-1]) < 10;)
            at--;
        at -= min_u64(at == equals ? 2 : 1, (size_t)(at - text));
        if (at - text >= 3 && !memcmp(at - 3, "-> ", 3))
            at -= 3;
    } else if (!semicolon) {
        const char *note = strstr(text, "//");
        at = note ? note : at;
    }
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at;
}

/* `close` ends the module's name. */
static bool parse_instruction(struct parser *parser, const struct log_line *line, const char *close)
{
    const char *at = close + 2;
    const char *open = memrchr(line->text, '[', (size_t)(close - line->text));
    uint64_t address, offset;
    if (!open || !scan_number(&at, &address) || !scan_word(&at, "!") ||
        !scan_number(&at, &offset) || *at != ' ')
        return false;
    const char *text = skip_spaces(at), *end = disassembly_end(text, line->end);
    /* A line that stops inside its disassembly would read as another instruction. */
    bool is_whole = !line->may_be_cut || end < line->end - 1 || !strcmp(text, "ret");
    struct logged_instruction *instruction = parser_add_instruction(parser, address);
    instruction->module = open + 1;
    instruction->module_length = (uint16_t)(close - open - 1);
    instruction->module_base = address - offset;
    instruction->text = text;
    instruction->text_length = is_whole || !strcmp(text, "ret ") ? (uint16_t)(end - text) : 0;
    instruction->code = hash_bytes(0, text, instruction->text_length);
    if (end < line->end)
        register_list_parse(parser, line, end + (*end == ';'), FACT_BEFORE);
    return true;
}

/* The C library resolves `memcpy` to a variant such as `__memcpy_aarch64_simd`.
 * Other tracers that write this format have `libc.so!memcpy+0x0`. */
static void add_call(struct parser *parser, struct fact call, const char *name, const char *end)
{
    static const char *const variants[] = { "_aarch64", "_neon", "_generic", "_mte", "_sve" };
    const char *module_end = memchr(name, '!', (size_t)(end - name));
    if (module_end && end - module_end > 4 && !memcmp(end - 4, "+0x0", 4)) {
        name = module_end + 1;
        end -= 4;
    }
    for (size_t i = 0; i < COUNT_OF(variants) && starts_with(name, "__"); i++) {
        const char *variant = memmem(name, (size_t)(end - name), variants[i], strlen(variants[i]));
        if (variant && variant > name + 2) {
            name += 2;
            end = variant;
        }
    }
    parser_add_bytes(parser, call, name, (size_t)(end - name));
}

static bool parse_call(struct parser *parser, const struct log_line *line, const char *name,
                       bool is_jni)
{
    const char *open = strrchr(name, '('), *at = open ? open + 1 : line->end;
    uint64_t arguments[MAX_ARGUMENTS];
    unsigned count = 0;
    if (!open && line->may_be_cut)
        return false;
    while (count < MAX_ARGUMENTS && scan_number(&at, &arguments[count]) &&
           (*at == ')' || scan_word(&at, ", ")))
        count++;
    struct fact call = { FACT_CALL,
                         (is_jni ? FACT_IS_JNI : 0) | (line->had_return ? FACT_HAD_RETURN : 0),
                         .slot = count && *at == ')' ? (uint8_t)count : UNCOUNTED };
    add_call(parser, call, name, open ? open : line->end);
    for (unsigned i = 0; i < count; i++)
        parser_add(parser, (struct fact){ FACT_ARGUMENT, .slot = i, .value = arguments[i] });
    return true;
}

static bool parse_string(struct parser *parser, const struct log_line *line, const char *at)
{
    unsigned argument = digit_value(at[0]);
    if (argument >= MAX_ARGUMENTS || at[1] != ':')
        return false;
    at += at[2] == ' ' ? 3 : 2;
    struct fact string = { FACT_STRING,
                           (line->may_be_cut ? FACT_CUT : 0) |
                               (line->had_return ? FACT_HAD_RETURN : 0),
                           .slot = (uint8_t)argument };
    parser_add_bytes(parser, string, at, (size_t)(line->end - at));
    return true;
}

static bool parse_dump_row(struct parser *parser, const char *at)
{
    uint64_t address[2];
    uint8_t bytes[DUMP_ROW];
    size_t size = 0;
    if (!scan_digits(&at, EITHER_CASE, address) || !scan_word(&at, ": "))
        return false;
    while (size < DUMP_ROW && scan_bytes(&at, bytes + size, 1) && scan_word(&at, " "))
        size++;
    if (!size || *skip_spaces(at) != '|')
        return false;
    parser_add_bytes(parser, (struct fact){ FACT_DUMP, .value = address[0] }, bytes, size);
    return true;
}

static bool parse_result(struct parser *parser, const struct log_line *line, const char *at)
{
    uint64_t value[2];
    scan_word(&at, "0x");
    if (!scan_digits(&at, EITHER_CASE, value) || (*at && *at != ' ' && *at != '\t'))
        return false;
    if (*at || !line->may_be_cut)
        parser_add(parser, (struct fact){ FACT_RESULT, .value = value[0] });
    return true;
}

static bool parse_call_line(struct parser *parser, const struct log_line *line)
{
    const char *at = skip_spaces(line->text);
    if (scan_word(&at, "call func: "))
        return parse_call(parser, line, at, false);
    if (scan_word(&at, "call jni func: "))
        return parse_call(parser, line, at, true);
    if (scan_word(&at, "args"))
        return parse_string(parser, line, at);
    if (scan_word(&at, "ret: "))
        return parse_result(parser, line, at);
    if (starts_with(at, "hexdump at address ") || starts_with(at, "jclass: ") ||
        starts_with(at, "jmethod: ")) {
        /* This ends a string. */
        parser_add(parser, (struct fact){ FACT_DUMP, .length = 0 });
        return true;
    }
    return parse_dump_row(parser, at);
}

static bool parse_line(struct parser *parser, const struct log_line *line)
{
    for (const char *close = line->text; (close = strchr(close, ']')); close++)
        if (!memcmp(close, "] 0x", 4) && parse_instruction(parser, line, close))
            return true;
    const char *rest = skip_spaces(line->text);
    if (!starts_with(rest, "-> "))
        return parse_call_line(parser, line);
    register_list_parse(parser, line, rest, FACT_AFTER);
    return true;
}

const struct log_format gumtrace_format = {
    .name = "gumtrace",
    .archs = { ARCH_AARCH64 },
    .parse_line = parse_line,
    .has_code = true,
    .has_vectors = true,
    .omits_atomics = true,
    .may_round_scalars = true,
    .strings_span_lines = true,
};
