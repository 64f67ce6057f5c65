/*
 * unidbg's traceCode(), traceRead() and traceWrite(), and its verbose JNI lines:
 *
 *     [TIME][MODULE 0xOFFSET] [BYTES] 0xADDRESS: "ASM" NAME=0xBEFORE... => NAME=0xAFTER...
 *     ### Trace Instruction [MODULE] [0xOFFSET] [ BYTES ] 0xADDRESS: ASM>>> NAME=0xBEFORE...
 *
 * The newline comes before an instruction, so other output lands at the end of its line, and the
 * part from the arrow on then starts a later line.
 */
#include "decoder/base/ascii.h"
#include "decoder/import/format.h"
#include "decoder/import/register_list.h"

enum { CODE_MAX = 4, ACCESS_MAX = 64 };

/* The opening bracket that `close` closes, or NULL. */
static const char *bracket_before(const char *start, const char *close)
{
    return *close == ']' ? memrchr(start, '[', (size_t)(close - start)) : NULL;
}

static const char *last_before_spaces(const char *start, const char *end)
{
    while (end > start && end[-1] == ' ')
        end--;
    return end > start ? end - 1 : start;
}

/* Reads `[MODULE 0xOFFSET]` or `[MODULE] [0xOFFSET]`, which would end just before `end`. */
static bool parse_module(const char *start, const char *end, struct logged_instruction *into,
                         uint64_t *offset)
{
    const char *close = last_before_spaces(start, end), *open = bracket_before(start, close);
    const char *number = close;
    if (!open)
        return false;
    while (hex_digits[(uint8_t)number[-1]])
        number--;
    const char *name_end = number - 2, *at = name_end;
    if (number - open < 3 || !scan_number(&at, offset))
        return false;
    if (name_end == open + 1 &&
        !(open = bracket_before(start, name_end = last_before_spaces(start, open))))
        return false;
    into->module = skip_spaces(open + 1);
    while (name_end > into->module && name_end[-1] == ' ')
        name_end--;
    into->module_length = name_end > into->module ? (uint16_t)(name_end - into->module) : 0;
    return true;
}

static unsigned parse_code(const char *at, uint64_t *code)
{
    uint8_t bytes[8] = { 0 };
    size_t size = 0;
    const char *end = at;
    uint64_t word[2];
    if (likely(scan_digits(&end, EITHER_CASE, word) == 2 * CODE_MAX && *end == ']')) {
        *code = __builtin_bswap32((uint32_t)word[0]);
        return CODE_MAX;
    }
    for (size_t more; (more = scan_bytes(&at, bytes + size, CODE_MAX - size)) || *at == ' ';) {
        size += more;
        at = skip_spaces(at);
    }
    *code = load_le64(bytes);
    return *at == ']' && (size == 2 || size == 4) ? (unsigned)size : 0;
}

/* `close` ends the bytes. Gives where the disassembly ends, or NULL if this is no instruction. */
static const char *parse_instruction(struct parser *parser, const char *start, const char *close)
{
    const char *at = close + 2, *open = bracket_before(start, close);
    uint64_t address, code = 0, offset = 0;
    unsigned size = open ? parse_code(open + 1, &code) : 0;
    if (!size || size < parser->arch->code_unit || !scan_number(&at, &address) || *at != ':')
        return NULL;
    struct logged_instruction *instruction = parser_add_instruction(parser, address & ~1ULL);
    instruction->code = code;
    instruction->size = (uint8_t)size;
    bool in_module = parse_module(start, open, instruction, &offset);
    instruction->module_base = instruction->address - (offset & ~1ULL);
    instruction->flags = (offset & 1) || (address & 3) || size == 2 ? LOGGED_THUMB
                         : in_module                                ? 0
                                                                    : LOGGED_MODE_UNKNOWN;
    at = skip_spaces(at + 1);
    bool is_quoted = *at == '"';
    const char *text = at + is_quoted, *end = is_quoted ? strchrnul(text, '"') : strpbrk(at, ">=");
    if (!end)
        end = at + strlen(at);
    while (*end == '=' && end > text && end[-1] != ' ')
        end--;
    instruction->text = text;
    instruction->text_length = (uint16_t)(end - text);
    return end + (*end == '"');
}

/* Reads the address of a pointer such as `RX@0x40003c3a[libx.so]0x3c3a`. */
static bool parse_pointer(const char *at, uint64_t *address)
{
    const char *end = skip_name(at);
    at = *end == '@' ? end + 1 : at;
    return scan_number(&at, address);
}

/*
 * `Memory READ at 0xA, data size = N, data value = 0xV, PC=POINTER, LR=POINTER`. A value is a
 * number, but that of a read of an unusual size is its bytes in memory order. Two bytes were once
 * unusual, and those versions write the value without `0x`.
 */
static bool parse_access(struct parser *parser, const char *at)
{
    struct fact access = { scan_word(&at, "READ") ? FACT_READ : FACT_WRITE, .flags = 0 };
    uint8_t bytes[ACCESS_MAX] = { 0 };
    uint64_t value[2], pc;
    char *end;
    if ((access.kind == FACT_WRITE && !scan_word(&at, "WRITE")) || !scan_word(&at, " at ") ||
        !scan_number(&at, &access.value) || !scan_word(&at, ", data size = "))
        return false;
    size_t size = strtoul(at, &end, 10);
    at = end;
    if (size - 1 >= ACCESS_MAX || !scan_word(&at, ", data value = "))
        return false;
    bool has_prefix = scan_word(&at, "0x"), is_usual = size <= 8 && !(size & (size - 1));
    if (access.kind == FACT_READ && (!is_usual || !has_prefix)) {
        access.flags = scan_bytes(&at, bytes, size) == size ? 0 : FACT_NO_VALUE;
    } else {
        access.flags = scan_digits(&at, EITHER_CASE, value) && size <= 8 ? 0 : FACT_NO_VALUE;
        store_le64(bytes, value[0]);
        /* Versions differ in the order of two bytes that are read. */
        if (access.kind == FACT_READ && size == 2 && bytes[0] != bytes[1])
            access.flags = FACT_NO_VALUE;
    }
    at = strcasestr(at, "pc=");
    if (!at || !parse_pointer(at + 3, &pc) || !strcasestr(at, "lr="))
        return false;
    parser_add(parser, (struct fact){ FACT_ACCESSOR, .value = pc & ~1ULL });
    parser_add_bytes(parser, access, bytes, size);
    return true;
}

/* Java writes in the console's encoding, so only ASCII is sure to be as it lay in memory. */
static void add_string(struct parser *parser, unsigned argument, const char *text, const char *end,
                       bool is_whole)
{
    const char *at = text;
    while (at < end && !(*at & 0x80))
        at++;
    struct fact fact = { FACT_STRING, .flags = is_whole && at == end ? 0 : FACT_CUT,
                         .slot = (uint8_t)argument };
    parser_add_bytes(parser, fact, text, (size_t)(at - text));
}

/* `CLASS.NAME(PARAMETERS)RESULT`, of which the call was given the name and the rest. */
static void add_method(struct parser *parser, const char *text, const char *end)
{
    const char *signature = memchr(text, '(', (size_t)(end - text));
    const char *dot = signature ? memrchr(text, '.', (size_t)(signature - text)) : NULL;
    if (!dot)
        return;
    add_string(parser, 2, dot + 1, signature, true);
    add_string(parser, 3, signature, end, true);
}

/* `JNIEnv->NAME(ARGUMENTS) => RESULT was called from POINTER`. A string may span lines. */
static bool parse_jni(struct parser *parser, const char *name)
{
    const char *open = skip_name(name), *tail = strstr(open, " was called from ");
    if (open == name || *open != '(')
        return false;
    struct fact call = { FACT_CALL, FACT_IS_JNI, .slot = UNCOUNTED };
    if (tail && !parse_pointer(tail + strlen(" was called from "), &call.value))
        call.value = 0;
    parser_add_bytes(parser, call, name, (size_t)(open - name));
    const char *end = tail ? tail : open + strlen(open), *arrow = end;
    uint64_t result;
    while (arrow > open && hex_digits[(uint8_t)arrow[-1]])
        arrow--;
    if (tail && arrow - open > 7 && !strncmp(arrow - 7, ") => 0x", 7)) {
        end = arrow - 6;
        arrow -= 2;
        /* An id is a Java int, which a 64-bit register may hold with either extension. */
        if (scan_number(&arrow, &result) && !strncmp(open - 2, "ID", 2) &&
            (result <= INT32_MAX || parser->arch->word_size == 4))
            parser_add(parser, (struct fact){ FACT_RESULT, .value = result & UINT32_MAX });
    }
    bool is_whole = tail && end - open >= 2 && end[-1] == ')';
    bool is_quoted = open[1] == '"' && (!tail || (is_whole && end - open >= 4 && end[-2] == '"'));
    if (is_quoted &&
        (starts_with(name, "NewStringUTF(") || starts_with(name, "GetStringUtfChars(") ||
         starts_with(name, "GetStringUTFChars(")))
        add_string(parser, *name == 'N' ? 1 : RESULT_ARGUMENT, open + 2, tail ? end - 2 : end,
                   tail);
    else if (is_whole && starts_with(name, "FindClass("))
        add_string(parser, 1, open + 1, end - 1, true);
    else if (is_whole &&
             (starts_with(name, "GetMethodID(") || starts_with(name, "GetStaticMethodID(")))
        add_method(parser, open + 1, end - 1);
    return true;
}

static bool parse_message(struct parser *parser, const char *text)
{
    const char *jni = strstr(text, "JNIEnv->");
    if (jni)
        return parse_jni(parser, jni + strlen("JNIEnv->"));
    const char *memory = strstr(text, "Memory ");
    return memory && parse_access(parser, memory + strlen("Memory "));
}

static bool parse_line(struct parser *parser, const struct log_line *line)
{
    const char *rest = NULL;
    for (const char *close = line->text; !rest && (close = strchr(close, ']')); close++)
        if (!memcmp(close, "] 0x", 4))
            rest = parse_instruction(parser, line->text, close);
    if (unlikely(!rest)) {
        rest = skip_spaces(line->text);
        if (!starts_with(rest, "=> "))
            return parse_message(parser, rest);
    }
    if (!register_list_parse(parser, line, rest, FACT_BEFORE))
        parse_message(parser, rest);
    return true;
}

const struct log_format unidbg_format = {
    .name = "unidbg",
    .archs = { ARCH_AARCH64, ARCH_ARM },
    .parse_line = parse_line,
    .has_code = true,
    .has_flags = true,
    .has_vectors = true,
};
