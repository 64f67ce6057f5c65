#include "decoder/ctf/fields.h"

#include "decoder/base/bytes.h"

static enum ctf_fault grow(struct ctf_values *values)
{
    if (values->words.count >= CTF_MAX_VALUES)
        return CTF_TOO_MANY;
    if (!array_reserve(&values->words, 16))
        return CTF_NO_MEMORY;
    /* This makes the limit apply at the same value, however the array has grown. */
    values->words.capacity = min_u64(values->words.capacity, CTF_MAX_VALUES);
    return CTF_OK;
}

ALWAYS_INLINE enum ctf_fault push(struct ctf_field_reader *reader, const struct ctf_field *field,
                                  uint64_t value)
{
    struct ctf_values *values = &reader->values;
    enum ctf_fault fault;
    if (field->hidden)
        return CTF_OK;
    if (unlikely(values->words.count == values->words.capacity) && (fault = grow(values)))
        return fault;
    values->words.items[values->words.count++] = value;
    return CTF_OK;
}

static inline size_t offset_of(const struct ctf_field_reader *reader, uint64_t at)
{
    return (size_t)(at / 8 - reader->base);
}

/* Loads 1 to 64 bits from bit `at` of the packet. */
ALWAYS_INLINE uint64_t load_bits(const struct ctf_field_reader *reader, uint64_t at, unsigned bits,
                                 bool big_endian, bool is_signed)
{
    const uint8_t *bytes = reader->data + offset_of(reader, at);
    unsigned skip = at % 8;
    uint64_t word = load_le64(bytes);
    if (big_endian)
        word = __builtin_bswap64(word) << skip | bytes[8] >> (8 - skip);
    else
        word = (word >> skip | (uint64_t)bytes[8] << 1 << (63 - skip)) << (64 - bits);
    return is_signed ? (uint64_t)((int64_t)word >> (64 - bits)) : word >> (64 - bits);
}

ALWAYS_INLINE void set_role(struct ctf_field_reader *reader, enum ctf_role role, uint64_t value,
                            unsigned bits)
{
    value &= UINT64_MAX >> (64 - bits);
    reader->roles[role] = (struct ctf_role_value){ value, bits };
    if (role == CTF_CLOCK || role == CTF_PACKET_BEGIN)
        reader->cycles = ctf_clock_advance(reader->cycles, value, bits);
}

ALWAYS_INLINE enum ctf_fault store_number(struct ctf_field_reader *reader,
                                          const struct ctf_field *field, uint64_t value,
                                          unsigned bits)
{
    reader->slots[field->slot] = value;
    if (field->role)
        set_role(reader, field->role, value, bits);
    return push(reader, field, value);
}

ALWAYS_INLINE enum ctf_fault read_ordinary_number(struct ctf_field_reader *reader,
                                                  const struct ctf_field *field)
{
    if (unlikely(reader->limit - reader->at < field->bits))
        return CTF_OVERRUN;
    uint64_t value =
        load_bits(reader, reader->at, field->bits, field->big_endian, field->is_signed);
    reader->at += field->bits;
    return store_number(reader, field, value, field->bits);
}

static uint64_t reverse_bits(uint64_t word)
{
    word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
    word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
    word = (word & 0x0f0f0f0f0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(word);
}

/* Loads up to 64 bits of the number at the reader's position, from its bit `low` upward. */
static uint64_t load_word(const struct ctf_field_reader *reader, const struct ctf_field *field,
                          uint32_t low)
{
    unsigned bits = (unsigned)min_u64(64, field->bits - low);
    bool high_bits_first = field->big_endian != field->is_reversed;
    uint64_t at = reader->at + (high_bits_first ? field->bits - low - bits : low);
    uint64_t word = load_bits(reader, at, bits, field->big_endian, field->is_signed);
    if (!field->is_reversed)
        return word;
    word = reverse_bits(word);
    return field->is_signed ? (uint64_t)((int64_t)word >> (64 - bits)) : word >> (64 - bits);
}

/* `*bits` is how many the encoding held, which matters to a clock. */
static enum ctf_fault load_varint(struct ctf_field_reader *reader, bool is_signed, uint64_t *value,
                                  unsigned *bits)
{
    uint8_t byte = 0x80;
    for (*value = *bits = 0; byte & 0x80; *bits += 7, reader->at += 8) {
        if (reader->limit - reader->at < 8)
            return CTF_OVERRUN;
        byte = reader->data[offset_of(reader, reader->at)];
        /* A tenth byte holds bit 63 alone. As in babeltrace2, it may not be mere padding. */
        if (*bits == 63 && (is_signed ? byte && byte != 0x7f : byte != 1))
            return CTF_LONG_VARINT;
        *value |= (uint64_t)(byte & 0x7f) << *bits;
    }
    if (is_signed && *bits < 64 && byte & 0x40)
        *value |= UINT64_MAX << *bits;
    *bits = (unsigned)min_u64(*bits, 64);
    return CTF_OK;
}

/* Moves to where a fixed-length number starts. A bit field of no bits only ends its unit. */
static enum ctf_fault start_number(struct ctf_field_reader *reader, const struct ctf_field *field)
{
    uint32_t used = field->unit_bits ? reader->at % field->unit_bits : 0;
    if (used && (!field->bits || used + field->bits > field->unit_bits))
        reader->at += field->unit_bits - used;
    if (reader->at + field->bits > reader->limit)
        return CTF_OVERRUN;
    if (field->checks_order && field->bits) {
        reader->mixed_orders |= reader->at % 8 && reader->ended_big_endian != field->big_endian;
        reader->ended_big_endian = field->big_endian;
    }
    return CTF_OK;
}

static enum ctf_fault read_any_number(struct ctf_field_reader *reader,
                                      const struct ctf_field *field)
{
    uint64_t value = 0;
    unsigned bits = field->bits;
    enum ctf_fault fault = field->is_varint ? load_varint(reader, field->is_signed, &value, &bits)
                                            : start_number(reader, field);
    if (fault || !bits)
        return fault;
    if (bits > 64) {
        for (uint32_t low = 0; !fault && low < bits; low += 64)
            fault = push(reader, field, load_word(reader, field, low));
        reader->at += bits;
        return fault;
    }
    if (!field->is_varint) {
        value = load_word(reader, field, 0);
        reader->at += bits;
    }
    if (field->is_conditional)
        reader->slots[field->slot + 1] = true;
    for (unsigned roles = field->more_roles; roles; roles &= roles - 1)
        set_role(reader, (enum ctf_role)__builtin_ctz(roles), value, bits);
    return store_number(reader, field, value, bits);
}

/* Gets the field's length or selector. False if the event lacks the field that should hold it. */
ALWAYS_INLINE bool load_source(const struct ctf_field_reader *reader, const struct ctf_field *field,
                               uint64_t *value)
{
    const struct ctf_field *source = &reader->model->fields.items[field->source];
    *value = field->source ? reader->slots[source->slot] : field->length;
    return !source->is_conditional || reader->slots[source->slot + 1];
}

/* The number of bytes before the first NUL character, or `size` if there is none. */
static size_t string_length(const struct ctf_field *field, const uint8_t *bytes, size_t size)
{
    static const uint8_t nul[4];
    size_t width = field->wide_char_bytes;
    if (!width)
        return strnlen((const char *)bytes, size);
    for (size_t at = 0; at + width <= size; at += width)
        if (memcmp(bytes + at, nul, width) == 0)
            return at;
    return size;
}

static enum ctf_fault read_bytes(struct ctf_field_reader *reader, const struct ctf_field *field)
{
    size_t offset = offset_of(reader, reader->at), room = (reader->limit - reader->at) / 8;
    uint64_t size = room;
    if (field->kind != CTF_STRING) {
        if (!load_source(reader, field, &size))
            return CTF_NO_SOURCE;
        if (size > room)
            return CTF_OVERRUN;
        if (field->wide_char_bytes && size % field->wide_char_bytes)
            return CTF_HALF_CHARACTER;
    }
    size_t length =
        field->kind == CTF_BLOB ? size : string_length(field, reader->data + offset, size);
    if (field->kind == CTF_STRING) {
        if (length == room)
            return CTF_OVERRUN;
        size = length + max_u64(field->wide_char_bytes, 1);
    }
    reader->at += 8 * size;
    return push(reader, field, (uint64_t)offset << 32 | length);
}

static void clear_conditional_slots(struct ctf_field_reader *reader, const struct ctf_field *field)
{
    const struct ctf_field *end = reader->model->fields.items + field->end;
    for (; field < end; field++)
        if (field->is_conditional)
            reader->slots[field->slot + 1] = false;
}

/* `*option` becomes the index of the selected field, or 0 for an optional that has none. */
ALWAYS_INLINE enum ctf_fault choose_option(struct ctf_field_reader *reader,
                                           const struct ctf_field *field, uint32_t *option)
{
    uint64_t selector;
    if (!load_source(reader, field, &selector))
        return CTF_NO_SOURCE;
    bool is_signed = reader->model->fields.items[field->source].is_signed;
    const struct ctf_range *range =
        ctf_mapping_find(reader->model, &field->mapping, ctf_sort_key(selector, is_signed), NULL);
    if (!range && field->kind == CTF_VARIANT)
        return CTF_NO_OPTION;
    if (unlikely(field->has_conditional))
        clear_conditional_slots(reader, field);
    *option = range ? range->target : 0;
    return push(reader, field, *option);
}

static enum ctf_fault read_array(struct ctf_field_reader *reader, uint32_t index)
{
    const struct ctf_field *field = &reader->model->fields.items[index];
    uint64_t length;
    if (!load_source(reader, field, &length))
        return CTF_NO_SOURCE;
    if (field[1].bits && !field[1].is_varint &&
        length > (reader->limit - reader->at) / field[1].bits)
        return CTF_OVERRUN;
    enum ctf_fault fault = push(reader, field, length);
    for (uint64_t i = 0; !fault && i < length; i++) {
        uint64_t before = reader->at;
        fault = ctf_read_field(reader, index + 1);
        if (!fault && reader->at == before &&
            (reader->empty_fields += field->end - index - 1) > CTF_MAX_EMPTY_ELEMENTS)
            return CTF_TOO_MANY;
    }
    return fault;
}

static enum ctf_fault read_other(struct ctf_field_reader *reader, uint32_t index)
{
    const struct ctf_field *field = &reader->model->fields.items[index];
    enum ctf_fault fault;
    uint32_t option = 0;
    if (field->role == CTF_UUID)
        reader->roles[CTF_UUID] = (struct ctf_role_value){ offset_of(reader, reader->at), 8 };
    switch (field->kind) {
    case CTF_NUMBER: return read_any_number(reader, field);
    case CTF_VARIANT:
    case CTF_OPTIONAL:
        fault = choose_option(reader, field, &option);
        return fault ? fault : ctf_read_scope(reader, option);
    case CTF_ARRAY: return read_array(reader, index);
    default: return read_bytes(reader, field);
    }
}

/* Simple numbers make up most of a trace, so a run of them is read with all state in registers. */
ALWAYS_INLINE const struct ctf_field *read_simple_run(struct ctf_field_reader *reader,
                                                      const struct ctf_field *field,
                                                      const struct ctf_field *end)
{
    const uint8_t *data = reader->data;
    uint64_t at = reader->at, limit = reader->limit, base = reader->base, *slots = reader->slots;
    uint64_t *words = reader->values.words.items;
    size_t count = reader->values.words.count, capacity = reader->values.words.capacity;
    for (; field < end && field->is_simple; field++) {
        uint64_t start = ctf_aligned(at, field);

        if (unlikely(start + field->bits > limit || count == capacity))
            break;
        words[count++] = slots[field->slot] = ctf_load_simple(data + (start / 8 - base), field);
        at = start + field->bits;
    }
    reader->at = at;
    reader->values.words.count = count;
    return field;
}

enum ctf_fault ctf_read_field(struct ctf_field_reader *reader, uint32_t index)
{
    const struct ctf_field *fields = reader->model->fields.items;
    for (const struct ctf_field *field = fields + index, *stop = fields + field->end;
         field < stop;) {
        enum ctf_fault fault = CTF_OK;
        if (field->is_simple && (field = read_simple_run(reader, field, stop)) == stop)
            break;
        reader->at = ctf_aligned(reader->at, field);
        if (unlikely(reader->at > reader->limit))
            return CTF_OVERRUN;
        if (field->kind == CTF_STRUCT) {
            field++;
        } else if (field->is_ordinary) {
            fault = read_ordinary_number(reader, field++);
        } else if (field->kind == CTF_VARIANT && fields + field->end == stop) {
            /* Nothing follows it, as in most event headers, so its option is all that is left. */
            uint32_t option = 0;
            fault = choose_option(reader, field, &option);
            field = fields + option;
            stop = fields + field->end;
        } else {
            fault = read_other(reader, (uint32_t)(field - fields));
            field = fields + field->end;
        }
        if (unlikely(fault))
            return fault;
    }
    return CTF_OK;
}
