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
    return CTF_SOUND;
}

ALWAYS_INLINE enum ctf_fault push(struct ctf_reading *reading, const struct ctf_field *field,
                                  uint64_t value)
{
    struct ctf_values *values = &reading->values;
    enum ctf_fault fault;
    if (field->hidden)
        return CTF_SOUND;
    if (unlikely(values->words.count == values->words.capacity) && (fault = grow(values)))
        return fault;
    values->words.items[values->words.count++] = value;
    return CTF_SOUND;
}

static inline size_t offset_of(const struct ctf_reading *reading, uint64_t at)
{
    return (size_t)(at / 8 - reading->base);
}

/* 1 to 64 bits. */
ALWAYS_INLINE uint64_t load_bits(const struct ctf_reading *reading, uint64_t at, unsigned bits,
                                 bool big_endian, bool is_signed)
{
    const uint8_t *bytes = reading->data + offset_of(reading, at);
    unsigned skip = at % 8;
    uint64_t word = load_le64(bytes);
    if (big_endian)
        word = __builtin_bswap64(word) << skip | bytes[8] >> (8 - skip);
    else
        word = (word >> skip | (uint64_t)bytes[8] << 1 << (63 - skip)) << (64 - bits);
    return is_signed ? (uint64_t)((int64_t)word >> (64 - bits)) : word >> (64 - bits);
}

ALWAYS_INLINE enum ctf_fault read_number(struct ctf_reading *reading, const struct ctf_field *field)
{
    if (unlikely(reading->limit - reading->at < field->bits))
        return CTF_OVERRUN;
    uint64_t value =
        load_bits(reading, reading->at, field->bits, field->big_endian, field->is_signed);
    reading->at += field->bits;
    reading->slots[field->slot] = value;
    if (field->role) {
        uint64_t plain = value & UINT64_MAX >> (64 - field->bits);
        reading->marks[field->role] = (struct ctf_mark){ plain, field->bits };
        if (field->role == CTF_CLOCK || field->role == CTF_PACKET_BEGIN)
            reading->cycles = ctf_clock_advance(reading->cycles, plain, field->bits);
    }
    return push(reading, field, value);
}

static enum ctf_fault read_wide(struct ctf_reading *reading, const struct ctf_field *field)
{
    if (reading->limit - reading->at < field->bits)
        return CTF_OVERRUN;
    enum ctf_fault fault = CTF_SOUND;
    for (uint32_t done = 0; !fault && done < field->bits; done += 64) {
        unsigned bits = (unsigned)min_u64(64, field->bits - done);
        uint64_t at = reading->at + (field->big_endian ? field->bits - done - bits : done);
        fault =
            push(reading, field, load_bits(reading, at, bits, field->big_endian, field->is_signed));
    }
    reading->at += field->bits;
    return fault;
}

/* One of no bits only ends its unit. */
static enum ctf_fault read_bit_field(struct ctf_reading *reading, const struct ctf_field *field)
{
    uint32_t used = reading->at % field->unit_bits;
    if (used && (!field->bits || used + field->bits > field->unit_bits))
        reading->at += field->unit_bits - used;
    if (reading->at > reading->limit)
        return CTF_OVERRUN;
    return field->bits ? read_number(reading, field) : CTF_SOUND;
}

static uint64_t length_of(const struct ctf_reading *reading, const struct ctf_field *field)
{
    return field->source ? reading->slots[reading->model->fields.items[field->source].slot]
                         : field->length;
}

static enum ctf_fault read_characters(struct ctf_reading *reading, const struct ctf_field *field)
{
    size_t offset = offset_of(reading, reading->at), room = (reading->limit - reading->at) / 8;
    bool is_text = field->kind == CTF_TEXT;
    uint64_t most = is_text ? length_of(reading, field) : room;
    if (most > room)
        return CTF_OVERRUN;
    size_t length = strnlen((const char *)reading->data + offset, most);
    if (!is_text && length == room)
        return CTF_OVERRUN;
    reading->at += 8 * (is_text ? most : length + 1);
    return push(reading, field, (uint64_t)offset << 32 | length);
}

ALWAYS_INLINE enum ctf_fault choose_option(struct ctf_reading *reading,
                                           const struct ctf_field *field,
                                           const struct ctf_field **option)
{
    const struct ctf_field *fields = reading->model->fields.items, *tag = &fields[field->source];
    const struct ctf_range *range = ctf_mapping_find(
        reading->model, &field->mapping, ctf_rank(reading->slots[tag->slot], tag->is_signed), NULL);
    if (!range)
        return CTF_NO_OPTION;
    *option = &fields[range->target];
    return push(reading, field, range->target);
}

static enum ctf_fault read_array(struct ctf_reading *reading, uint32_t index)
{
    const struct ctf_field *field = &reading->model->fields.items[index];
    uint64_t length = length_of(reading, field);
    if (field[1].bits && length > (reading->limit - reading->at) / field[1].bits)
        return CTF_OVERRUN;
    enum ctf_fault fault = push(reading, field, length);
    for (uint64_t i = 0; !fault && i < length; i++) {
        uint64_t before = reading->at;
        fault = ctf_read_field(reading, index + 1);
        if (!fault && reading->at == before &&
            (reading->idle += field->end - index - 1) > CTF_MAX_EMPTY_ELEMENTS)
            return CTF_TOO_MANY;
    }
    return fault;
}

static enum ctf_fault read_other(struct ctf_reading *reading, uint32_t index)
{
    const struct ctf_field *field = &reading->model->fields.items[index];
    enum ctf_fault fault;
    if (field->role == CTF_UUID)
        reading->marks[CTF_UUID] = (struct ctf_mark){ offset_of(reading, reading->at), 8 };
    switch (field->kind) {
    case CTF_NUMBER:
        return field->unit_bits ? read_bit_field(reading, field) : read_wide(reading, field);
    case CTF_VARIANT:
        fault = choose_option(reading, field, &field);
        return fault ? fault
                     : ctf_read_field(reading, (uint32_t)(field - reading->model->fields.items));
    case CTF_ARRAY: return read_array(reading, index);
    default: return read_characters(reading, field);
    }
}

/* Most of a trace is these, so a run of them is read with everything in registers. */
ALWAYS_INLINE const struct ctf_field *read_simple_run(struct ctf_reading *reading,
                                                      const struct ctf_field *field,
                                                      const struct ctf_field *end)
{
    const uint8_t *data = reading->data;
    uint64_t at = reading->at, limit = reading->limit, base = reading->base,
             *slots = reading->slots;
    uint64_t *words = reading->values.words.items;
    size_t count = reading->values.words.count, capacity = reading->values.words.capacity;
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
    reading->at = at;
    reading->values.words.count = count;
    return field;
}

enum ctf_fault ctf_read_field(struct ctf_reading *reading, uint32_t index)
{
    const struct ctf_field *fields = reading->model->fields.items;
    for (const struct ctf_field *field = fields + index, *stop = fields + field->end;
         field < stop;) {
        enum ctf_fault fault = CTF_SOUND;
        if (field->is_simple && (field = read_simple_run(reading, field, stop)) == stop)
            break;
        reading->at = ctf_aligned(reading->at, field);
        if (unlikely(reading->at > reading->limit))
            return CTF_OVERRUN;
        if (field->kind == CTF_STRUCT) {
            field++;
        } else if (field->kind == CTF_NUMBER && likely(field->bits <= 64 && !field->unit_bits)) {
            fault = read_number(reading, field++);
        } else if (field->kind == CTF_VARIANT && fields + field->end == stop) {
            /* Nothing follows it, as in most event headers, so its option is all that is left. */
            fault = choose_option(reading, field, &field);
            stop = fields + field->end;
        } else {
            fault = read_other(reading, (uint32_t)(field - fields));
            field = fields + field->end;
        }
        if (unlikely(fault))
            return fault;
    }
    return CTF_SOUND;
}

enum ctf_fault ctf_skip_scope(struct ctf_reading *reading, uint32_t scope)
{
    const struct ctf_field *field = &reading->model->fields.items[scope];
    /* So close to the limit on values, only reading tells whether they fit. */
    if (!field->fixed_bits || reading->values.words.count > CTF_MAX_VALUES / 2)
        return ctf_read_scope(reading, scope);
    reading->at = ctf_aligned(reading->at, field) + field->fixed_bits;
    reading->skipped = field->fixed_values;
    return reading->at > reading->limit ? CTF_OVERRUN : CTF_SOUND;
}
