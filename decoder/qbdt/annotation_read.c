#include "decoder/qbdt/annotation_read.h"

#include "decoder/arch/insn.h"

enum {
    MODULE_PATH = 32,
    SYMBOL_HEAD = 13,
    CALL_ARGUMENTS = 16,
    CALL_NAME_LENGTH = 80,
    CALL_NAME = 82,
    CALL_STRING_HEAD = 4,
    UNKNOWN_COUNT = 255,
    GUESSED_COUNT = 4,
};

static bool symbols_are_sound(const uint8_t *at, const uint8_t *end)
{
    while (end - at > SYMBOL_HEAD) {
        at = memchr(at + SYMBOL_HEAD, 0, end - at - SYMBOL_HEAD);
        if (!at)
            return false;
        at++;
    }
    return at == end;
}

static bool registers_are_sound(const uint8_t *at, const uint8_t *end, unsigned register_count)
{
    for (; at < end; at += stored_register_size(at)) {
        unsigned number = *at;
        if (stored_register_size(at) > (size_t)(end - at) ||
            (number >= register_count && number - STORED_VECTOR >= VECTOR_COUNT &&
             number - STORED_UPPER_HALF >= UPPER_HALF_COUNT &&
             number - STORED_LOW_HALF >= register_count))
            return false;
    }
    return true;
}

static bool call_is_sound(const uint8_t *annotation, size_t size)
{
    if (size < CALL_NAME)
        return false;
    size_t at = CALL_NAME + load_le16(annotation + CALL_NAME_LENGTH);
    while (at + CALL_STRING_HEAD <= size)
        at += CALL_STRING_HEAD + load_le16(annotation + at + 2);
    return at == size;
}

static bool fields_are_sound(const uint8_t *annotation, size_t size, unsigned register_count)
{
    const uint8_t *body = annotation + ANNOTATION_BODY, *end = annotation + size;
    unsigned type = annotation[ANNOTATION_TYPE];
    switch (annotation[0]) {
    case ANNOTATION_INFO: return type <= INFO_OTHER;
    case ANNOTATION_MODULE: return size >= MODULE_PATH;
    case ANNOTATION_SYMBOLS: return symbols_are_sound(body, end);
    case ANNOTATION_REGISTERS:
        return type <= REGISTERS_AFTER_LAST && registers_are_sound(body, end, register_count);
    case ANNOTATION_MEMORY:
        return (type == MEMORY_READ || type == MEMORY_WRITTEN) && size >= MEMORY_BYTES &&
               size - MEMORY_BYTES <= load_le64(annotation + MEMORY_LENGTH);
    case ANNOTATION_CODE_TEXT: return annotation_number(annotation) - 1 < INSN_MAX_BYTES;
    case ANNOTATION_CALL: return call_is_sound(annotation, size);
    case ANNOTATION_SIGNAL: return type <= SIGNAL_RETURNED;
    case ANNOTATION_GAP: return !(type & GAP_CHANGES_MEMORY) || size >= GAP_LENGTH + 8;
    default: return true;
    }
}

const char *annotation_fault(const uint8_t *annotation, unsigned register_count)
{
    size_t size = annotation_size(annotation);
    if (size < ANNOTATION_BODY || size > ANNOTATION_MAX_SIZE)
        return "an annotation of impossible length";
    return fields_are_sound(annotation, size, register_count)
               ? NULL
               : "an annotation with a field out of range";
}

/* A log gives the arguments that it knows of, but a recorder gives every argument register. */
static unsigned guess_argument_count(const struct api_record *api)
{
    enum { ALL_REGISTERS = 0x3f };
    unsigned seen = api->given_arguments;
    if ((seen & ALL_REGISTERS) == ALL_REGISTERS)
        return GUESSED_COUNT;
    for (unsigned i = 0; i < api->string_count; i++)
        seen |= api->strings[i].argument < MAX_ARGUMENTS ? 1U << api->strings[i].argument : 0;
    return seen >> GUESSED_COUNT ? 32 - (unsigned)__builtin_clz(seen) : GUESSED_COUNT;
}

void annotation_call_read(const uint8_t *annotation, struct api_record *api)
{
    const uint8_t *end = annotation + annotation_size(annotation);
    unsigned count = annotation[ANNOTATION_TYPE];
    *api = (struct api_record){
        .name = { annotation + CALL_NAME, .size = load_le16(annotation + CALL_NAME_LENGTH) },
        .given_arguments = annotation_number(annotation) & ((1U << MAX_ARGUMENTS) - 1),
        .count_is_guessed = count == UNKNOWN_COUNT,
        .target = load_le64(annotation + ANNOTATION_ADDRESS),
    };
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        api->arguments[i] = load_le64(annotation + CALL_ARGUMENTS + 8 * i);
    for (const uint8_t *at = api->name.bytes + api->name.size;
         at < end && api->string_count < API_MAX_STRINGS;
         at += CALL_STRING_HEAD + load_le16(at + 2))
        api->strings[api->string_count++] =
            capture_make(at + CALL_STRING_HEAD, load_le16(at + 2), at[0], at[1]);
    api->argument_count =
        api->count_is_guessed ? guess_argument_count(api) : (unsigned)min_u64(count, MAX_ARGUMENTS);
    if (!api->name.size)
        api->name = (struct capture){ (const uint8_t *)"?", .size = 1 };
}
