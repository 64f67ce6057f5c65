#include "decoder/qbdt/record.h"

#include "decoder/arch/insn.h"
#include "decoder/qbdt/annotation_read.h"

enum {
    THREAD_SIZE = 16,
    EVENT_SIZE = 24,
    SVC_SIZE = 72,
    OBJC_SIZE = 80,
    OBJC_CLASS = 32,
    OBJC_CLASS_MAX = OBJC_SIZE - OBJC_CLASS - 1, /* the recorder keeps room for a NUL */
    API_SIZE = 88,
    API_STRING_HEAD = 4,
    API_RECORD_STRINGS = 4,
    RETVAL_LEAST = 64,
    VECTOR_BYTES = 16 * VECTOR_COUNT,
};

struct record_layout record_layout_of(const struct header *header)
{
    bool delta = header->flags & HAS_PC_DELTA, vectors = header->flags & HAS_VECTORS;
    unsigned head = delta ? 6 : 16;
    return (struct record_layout){
        .flags = header->flags,
        .register_count = header->register_count,
        .code_unit = header->arch->code_unit,
        .has_fixed_size = header->arch->fixed_size,
        .inst_size = head + (vectors ? delta ? 2 : 8 : 0),
        .vector_count_offset = vectors ? head : 0,
        .access_size = header->flags & HAS_OLD_VALUES ? 48 : 32,
        .anchor_size = RECORD_BODY + 8 * header->register_count + (vectors ? VECTOR_BYTES : 0),
    };
}

/* Text is stored with a NUL, padded to four bytes. */
static size_t padded_text(unsigned length)
{
    return (length + 4) & ~3U;
}

static const uint8_t *api_counts(const struct record_layout *layout, const uint8_t *record)
{
    return record + (layout->flags & HAS_CALL_META ? 1 : 2);
}

/* The size of the part that tells the whole size, or 0 for an unknown kind. */
static size_t head_size(const struct record_layout *layout, unsigned kind)
{
    switch (kind) {
    case RECORD_INST: return layout->inst_size;
    case RECORD_ANCHOR: return layout->anchor_size;
    case RECORD_THREAD: return THREAD_SIZE;
    case RECORD_EVENT: return EVENT_SIZE;
    case RECORD_SVC: return SVC_SIZE;
    case RECORD_OBJC: return OBJC_SIZE;
    case RECORD_CODE: return RECORD_BODY;
    case RECORD_API: return API_SIZE;
    case RECORD_RETVAL: return layout->flags & HAS_CALL_META ? RETVAL_LEAST : 0;
    case RECORD_IMAGE: return layout->flags & HAS_MEMORY_IMAGE ? IMAGE_BYTES : 0;
    default: return layout->is_annotated && is_annotation(kind) ? ANNOTATION_BODY : 0;
    }
}

/* More than `available` if the record is cut short. */
static size_t whole_size(const struct record_layout *layout, const uint8_t *record,
                         size_t available)
{
    size_t size = head_size(layout, record[0]);
    switch (record[0]) {
    case RECORD_INST: return inst_size(layout, record);
    case RECORD_CODE: return size + record[1];
    case RECORD_OBJC: return size + (layout->flags & HAS_CALL_META ? padded_text(record[2]) : 0);
    case RECORD_RETVAL: return load_le16(record + 6);
    case RECORD_IMAGE: return load_le16(record + 2);
    case RECORD_API:
        for (unsigned left = api_counts(layout, record)[1]; left; left--) {
            if (size + API_STRING_HEAD > available)
                return size + API_STRING_HEAD;
            size += API_STRING_HEAD + padded_text(record[size + 1]);
        }
        return size;
    default: return is_annotation(record[0]) ? annotation_size(record) : size;
    }
}

size_t record_size(const struct record_layout *layout, const uint8_t *record)
{
    return whole_size(layout, record, SIZE_MAX);
}

static const char *head_fault(const struct record_layout *layout, const uint8_t *record)
{
    switch (record[0]) {
    case RECORD_CODE:
        return !record[1] || record[1] % layout->code_unit ||
                       (!layout->has_fixed_size && record[1] > INSN_MAX_BYTES)
                   ? "a code record of impossible length"
                   : NULL;
    case RECORD_API:
        return api_counts(layout, record)[0] > MAX_ARGUMENTS ||
                       api_counts(layout, record)[1] > API_RECORD_STRINGS
                   ? "a call record with too many arguments"
                   : NULL;
    case RECORD_RETVAL:
        return load_le16(record + 6) < RETVAL_LEAST ? "a result record of impossible length" : NULL;
    case RECORD_IMAGE:
        return load_le16(record + 2) != (uint64_t)IMAGE_BYTES + load_le32(record + IMAGE_LENGTH)
                   ? "a memory image record of impossible length"
                   : NULL;
    default: return NULL;
    }
}

static const char *inst_fault(const struct record_layout *layout, const uint8_t *record)
{
    const uint8_t *diff = record + layout->inst_size;
    for (unsigned left = record[INST_DIFF_COUNT]; left; left--, diff += DIFF_SIZE)
        if (*diff >= layout->register_count)
            return "a register index out of range";
    for (unsigned left = inst_vector_count(layout, record); left; left--, diff += VECTOR_DIFF_SIZE)
        if (*diff >= VECTOR_COUNT)
            return "a vector register index out of range";
    return NULL;
}

enum record_state record_check(const struct record_layout *layout, const uint8_t *record,
                               size_t available, size_t *size, const char **fault)
{
    *size = head_size(layout, record[0]);
    *fault = *size ? NULL : "an unknown record kind";
    if (*size > available)
        return RECORD_CUT;
    if (*fault || (*fault = head_fault(layout, record)))
        return RECORD_BAD;
    if ((*size = whole_size(layout, record, available)) > available)
        return RECORD_CUT;
    if (record[0] == RECORD_INST)
        *fault = inst_fault(layout, record);
    else if (is_annotation(record[0]))
        *fault = annotation_fault(record, layout->register_count);
    return *fault ? RECORD_BAD : RECORD_SOUND;
}

void anchor_vector(const struct record_layout *layout, const uint8_t *record, bool pairs,
                   unsigned index, uint64_t value[2])
{
    for (unsigned half = 0; half < 2; half++)
        value[half] =
            anchor_register(record, layout->register_count +
                                        (pairs ? 2 * index + half : half * VECTOR_COUNT + index));
}

void api_record_read(const struct record_layout *layout, const uint8_t *record,
                     struct api_record *api)
{
    if (record[0] == ANNOTATION_CALL) {
        annotation_call_read(record, api);
        return;
    }
    api->name = (struct capture){ 0 };
    api->count_is_guessed = false;
    api->id = layout->flags & HAS_CALL_META ? load_le16(record + 4) : record[1];
    api->argument_count = api_counts(layout, record)[0];
    api->given_arguments = (1U << api->argument_count) - 1;
    api->string_count = api_counts(layout, record)[1];
    api->target = load_le64(record + 16);
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        api->arguments[i] = load_le64(record + 24 + 8 * i);
    const uint8_t *string = record + API_SIZE;
    for (unsigned i = 0; i < api->string_count; i++) {
        api->strings[i] = capture_make(string + API_STRING_HEAD, string[1], string[0], string[2]);
        string += API_STRING_HEAD + padded_text(string[1]);
    }
}

void objc_record_read(const struct record_layout *layout, const uint8_t *record,
                      struct objc_record *objc)
{
    const uint8_t *name = record + OBJC_CLASS;
    unsigned length = (unsigned)strnlen((const char *)name, OBJC_SIZE - OBJC_CLASS);
    *objc = (struct objc_record){
        .variant = record[1],
        .receiver = load_le64(record + 16),
        .selector_address = load_le64(record + 24),
        .class_name = { .bytes = name, .size = length, .cut = length >= OBJC_CLASS_MAX },
    };
    if ((layout->flags & HAS_CALL_META) && !(record[3] & 2))
        objc->selector = (struct capture){ .bytes = record + OBJC_SIZE,
                                           .size = record[2],
                                           .cut = record[3] & 1 };
}
