#include "decoder/ctf/fields.h"

#include "decoder/base/bytes.h"

static enum ctf_fault grow(struct ctf_values *values)
{
    if (values->words.count >= CTF_MAX_VALUES)
        return CTF_TOO_MANY;
    if (!array_reserve(&values->words, 16))
        return CTF_NO_MEMORY;
    /* So that the limit falls at the same value, however the array has grown. */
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

/* 1 to 64 bits. */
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

ALWAYS_INLINE enum ctf_fault read_number(struct ctf_field_reader *reader,
                                         const struct ctf_field *field)
{
    if (unlikely(reader->limit - reader->at < field->bits))
        return CTF_OVERRUN;
    uint64_t value =
        load_bits(reader, reader->at, field->bits, field->big_endian, field->is_signed);
    reader->at += field->bits;
    reader->slots[field->slot] = value;
    if (field->role) {
        uint64_t plain = value & UINT64_MAX >> (64 - field->bits);
        reader->roles[field->role] = (struct ctf_role_value){ plain, field->bits };
        if (field->role == CTF_CLOCK || field->role == CTF_PACKET_BEGIN)
            reader->cycles = ctf_clock_advance(reader->cycles, plain, field->bits);
    }
    return push(reader, field, value);
}

static enum ctf_fault read_wide(struct ctf_field_reader *reader, const struct ctf_field *field)
{
    if (reader->limit - reader->at < field->bits)
        return CTF_OVERRUN;
    enum ctf_fault fault = CTF_OK;
    for (uint32_t done = 0; !fault && done < field->bits; done += 64) {
        unsigned bits = (unsigned)min_u64(64, field->bits - done);
        uint64_t at = reader->at + (field->big_endian ? field->bits - done - bits : done);
        fault =
            push(reader, field, load_bits(reader, at, bits, field->big_endian, field->is_signed));
    }
    reader->at += field->bits;
    return fault;
}

/* One of no bits only ends its unit. */
static enum ctf_fault read_bit_field(struct ctf_field_reader *reader, const struct ctf_field *field)
{
    uint32_t used = reader->at % field->unit_bits;
    if (used && (!field->bits || used + field->bits > field->unit_bits))
        reader->at += field->unit_bits - used;
    if (reader->at > reader->limit)
        return CTF_OVERRUN;
    return field->bits ? read_number(reader, field) : CTF_OK;
}

static uint64_t length_of(const struct ctf_field_reader *reader, const struct ctf_field *field)
{
    return field->source ? reader->slots[reader->model->fields.items[field->source].slot]
                         : field->length;
}

static enum ctf_fault read_characters(struct ctf_field_reader *reader,
                                      const struct ctf_field *field)
{
    size_t offset = offset_of(reader, reader->at), room = (reader->limit - reader->at) / 8;
    bool is_text = field->kind == CTF_TEXT;
    uint64_t most = is_text ? length_of(reader, field) : room;
    if (most > room)
        return CTF_OVERRUN;
    size_t length = strnlen((const char *)reader->data + offset, most);
    if (!is_text && length == room)
        return CTF_OVERRUN;
    reader->at += 8 * (is_text ? most : length + 1);
    return push(reader, field, (uint64_t)offset << 32 | length);
}

ALWAYS_INLINE enum ctf_fault choose_option(struct ctf_field_reader *reader,
                                           const struct ctf_field *field,
                                           const struct ctf_field **option)
{
    const struct ctf_field *fields = reader->model->fields.items, *tag = &fields[field->source];
    const struct ctf_range *range =
        ctf_mapping_find(reader->model, &field->mapping,
                         ctf_sort_key(reader->slots[tag->slot], tag->is_signed), NULL);
    if (!range)
        return CTF_NO_OPTION;
    *option = &fields[range->target];
    return push(reader, field, range->target);
}

static enum ctf_fault read_array(struct ctf_field_reader *reader, uint32_t index)
{
    const struct ctf_field *field = &reader->model->fields.items[index];
    uint64_t length = length_of(reader, field);
    if (field[1].bits && length > (reader->limit - reader->at) / field[1].bits)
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
    if (field->role == CTF_UUID)
        reader->roles[CTF_UUID] = (struct ctf_role_value){ offset_of(reader, reader->at), 8 };
    switch (field->kind) {
    case CTF_NUMBER:
        return field->unit_bits ? read_bit_field(reader, field) : read_wide(reader, field);
    case CTF_VARIANT:
        fault = choose_option(reader, field, &field);
        return fault ? fault
                     : ctf_read_field(reader, (uint32_t)(field - reader->model->fields.items));
    case CTF_ARRAY: return read_array(reader, index);
    default: return read_characters(reader, field);
    }
}

/* Most of a trace is these, so a run of them is read with everything in registers. */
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
        unsigned spare = 64 - field->bits;
        if (unlikely(start + field->bits > limit || count == capacity))
            break;
        uint64_t word = load_le64(data + (start / 8 - base)) << spare;
        words[count++] = slots[field->slot] =
            field->is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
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
        } else if (field->kind == CTF_NUMBER && likely(field->bits <= 64 && !field->unit_bits)) {
            fault = read_number(reader, field++);
        } else if (field->kind == CTF_VARIANT && fields + field->end == stop) {
            /* Nothing follows it, as in most event headers, so its option is all that is left. */
            fault = choose_option(reader, field, &field);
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

enum ctf_fault ctf_skip_scope(struct ctf_field_reader *reader, uint32_t scope)
{
    const struct ctf_field *field = &reader->model->fields.items[scope];
    /* So close to the limit on values, only reading tells whether they fit. */
    if (!field->fixed_bits || reader->values.words.count > CTF_MAX_VALUES / 2)
        return ctf_read_scope(reader, scope);
    reader->at = ctf_aligned(reader->at, field) + field->fixed_bits;
    reader->skipped = field->fixed_values;
    return reader->at > reader->limit ? CTF_OVERRUN : CTF_OK;
}
