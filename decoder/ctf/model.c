#include "decoder/ctf/model.h"

#include <string.h>

#include "decoder/base/hash.h"

void ctf_model_free(struct ctf_model *model)
{
    array_free(&model->strings);
    array_free(&model->fields);
    array_free(&model->ranges);
    array_free(&model->clocks);
    array_free(&model->streams);
    array_free(&model->events);
    array_free(&model->environment);
    array_free(&model->callsites);
}

/* Returns the name, or 0 and the free key under which it belongs. */
static uint32_t probe(const struct ctf_model *model, const struct map *names, const char *text,
                      size_t length, uint64_t *key)
{
    const uint64_t *name;
    for (*key = hash_bytes(0, text, length); (name = map_find(names, *key)); ++*key) {
        const char *known = ctf_string(model, (uint32_t)*name);
        if (strncmp(known, text, length) == 0 && !known[length])
            return (uint32_t)*name;
    }
    return 0;
}

uint32_t ctf_string_find(const struct ctf_model *model, const struct map *names, const char *text,
                         size_t length)
{
    uint64_t key;
    return probe(model, names, text, length, &key);
}

bool ctf_string_intern(struct ctf_model *model, struct map *names, const char *text, size_t length,
                       uint32_t *name)
{
    uint64_t key, *slot;
    *name = probe(model, names, text, length, &key);
    if (*name || !length)
        return true;
    char *copy = array_add(&model->strings, length + 1);
    if (!copy || !(slot = map_add(names, key)))
        return false;
    memcpy(copy, text, length);
    *slot = *name = (uint32_t)(copy - model->strings.items);
    return true;
}

/* Whole seconds are split off first, so that only the rest is rounded. */
bool ctf_clock_set_offset(struct ctf_clock *clock, int64_t seconds, uint64_t cycles,
                          bool cycles_are_negative)
{
    uint64_t whole = cycles / clock->frequency, rest = cycles % clock->frequency;
    if (cycles_are_negative && rest) {
        whole++;
        rest = clock->frequency - rest;
    }
    bool overflows = (cycles_are_negative ? __builtin_sub_overflow(seconds, whole, &seconds)
                                          : __builtin_add_overflow(seconds, whole, &seconds)) ||
                     __builtin_mul_overflow(seconds, CTF_NANOSECONDS, &clock->offset);
    clock->offset = overflows ? CTF_TIME_OVERFLOW : ctf_clock_time(clock, rest);
    return clock->offset != CTF_TIME_OVERFLOW;
}

bool ctf_event_class_add(struct ctf_model *model, const struct ctf_stream_class *stream,
                         const struct ctf_event_class *event)
{
    uint32_t index = (uint32_t)(stream - model->streams.items);
    if (!array_append(&model->events, event, 1))
        return false;
    model->events.items[model->events.count - 1].stream_class = index;
    if (!model->streams.items[index].event_count++)
        model->streams.items[index].first_event = (uint32_t)model->events.count - 1;
    return true;
}

/* Both kinds of class start with their id. */
static int compare_id(const void *id, const void *class)
{
    return ORDER(*(const uint64_t *)id, *(const uint64_t *)class);
}

const struct ctf_stream_class *ctf_stream_class_find(const struct ctf_model *model, uint64_t id)
{
    return bsearch(&id, model->streams.items, model->streams.count, sizeof *model->streams.items,
                   compare_id);
}

const struct ctf_event_class *ctf_event_class_find(const struct ctf_model *model,
                                                   const struct ctf_stream_class *stream,
                                                   uint64_t id)
{
    if (!stream->event_count)
        return NULL;
    const struct ctf_event_class *events = model->events.items + stream->first_event;
    return bsearch(&id, events, stream->event_count, sizeof *events, compare_id);
}

const struct ctf_env_entry *ctf_env_find(const struct ctf_model *model, const char *name)
{
    for (size_t i = 0; i < model->environment.count; i++)
        if (strcmp(ctf_string(model, model->environment.items[i].name), name) == 0)
            return &model->environment.items[i];
    return NULL;
}

static void set_hidden(struct ctf_field *fields, uint32_t outermost, bool hidden)
{
    for (uint32_t i = outermost; i < fields[outermost].end; i++)
        fields[i].hidden = hidden;
}

static bool holds_only_hidden(const struct ctf_field *fields, uint32_t parent)
{
    for (uint32_t i = parent + 1; i < fields[parent].end; i = fields[i].end)
        if (!fields[i].hidden)
            return false;
    return fields[parent].end > parent + 1;
}

static void decide_hidden(struct ctf_model *model)
{
    struct ctf_field *fields = model->fields.items;
    /* This goes backward, since a field comes after its source and before the fields inside it. */
    for (uint32_t i = (uint32_t)model->fields.count - 1; i > 0; i--) {
        struct ctf_field *field = &fields[i];
        if (field->kind != CTF_NUMBER)
            field->hidden = holds_only_hidden(fields, i);
        if ((field->kind == CTF_VARIANT || field->kind == CTF_OPTIONAL) && !field->hidden)
            set_hidden(fields, i, false);
        if (field->source && !field->hidden)
            fields[field->source].hidden = false;
    }
    set_hidden(fields, model->packet_header, true);
    for (size_t i = 0; i < model->streams.count; i++)
        set_hidden(fields, model->streams.items[i].event_header, true);
}

/* A field is aligned at least as strictly as those inside it, so its size is the same anywhere. */
static uint64_t find_fixed_bits(const struct ctf_field *fields, uint32_t index)
{
    const struct ctf_field *field = &fields[index];
    if (field->role || field->source || (field->kind == CTF_NUMBER && !field->is_ordinary) ||
        field->length > UINT16_MAX)
        return 0;
    if (field->kind == CTF_TEXT || field->kind == CTF_BLOB)
        return 8 * field->length;
    if (field->kind == CTF_ARRAY && field->length)
        return (field->length - 1) * ctf_aligned(field[1].fixed_bits, &field[1]) +
               field[1].fixed_bits;
    uint64_t bits = field->bits;
    for (uint32_t i = index + 1; field->kind == CTF_STRUCT && i < field->end; i = fields[i].end) {
        if (!fields[i].fixed_bits)
            return 0;
        bits = ctf_aligned(bits, &fields[i]) + fields[i].fixed_bits;
    }
    return bits;
}

/* About how many values a field of fixed size has. */
static uint16_t count_values(const struct ctf_field *fields, uint32_t index)
{
    uint64_t count = 0;
    for (uint32_t i = index + 1; fields[index].kind != CTF_TEXT && i < fields[index].end;
         i = fields[i].end)
        count += fields[i].fixed_values * (fields[index].length + !fields[index].length);
    return (uint16_t)(count + !count);
}

static bool has_plain_encoding(const struct ctf_field *field)
{
    return field->kind == CTF_NUMBER && field->bits <= 64 && !field->unit_bits &&
           !field->is_reversed && !field->is_varint && !field->is_conditional && !field->more_roles;
}

/* Adds the field if it can be the header's one id or its one time. */
static bool place_in_header(struct ctf_short_header *header, const struct ctf_field *fields,
                            uint32_t index)
{
    const struct ctf_field *field = &fields[index];
    struct ctf_header_field *position = field->role == CTF_CLOCK ? &header->time : &header->id;
    if ((field->role != CTF_CLOCK && field->role != CTF_EVENT_CLASS) || position->field ||
        !has_plain_encoding(field) || field->big_endian || field->is_signed ||
        header->bits % 8 + field->bits > 64 || header->bits / 8 > UINT8_MAX)
        return false;
    *position = (struct ctf_header_field){ .mask = UINT64_MAX >> (64 - field->bits),
                                           .field = index,
                                           .slot = field->slot,
                                           .byte = (uint8_t)(header->bits / 8),
                                           .shift = header->bits % 8,
                                           .bits = (uint8_t)field->bits };
    header->bits += field->bits;
    return true;
}

/*
 * If the header ends in a variant on the id, as LTTng's does, the lowest ids have the short form.
 */
static struct ctf_short_header find_short_header(const struct ctf_model *model, uint32_t scope)
{
    const struct ctf_field *fields = model->fields.items;
    struct ctf_short_header header = { .high = UINT64_MAX }, none = { 0 };
    uint32_t align_mask = fields[scope].align_mask;
    if (align_mask < 7 || align_mask > UINT8_MAX)
        return none;
    bool chosen = false;
    for (uint32_t i = scope, stop = fields[scope].end; i < stop;) {
        const struct ctf_field *field = &fields[i];
        /* An option may be aligned more strictly than the header, and then has no fixed place. */
        if (field->align_mask > align_mask)
            return none;
        header.bits = (uint32_t)ctf_aligned(header.bits, field);
        if (field->kind == CTF_VARIANT && !field->has_conditional && !chosen &&
            field->end == stop && field->source == header.id.field && field->mapping.sorted &&
            field->mapping.count) {
            const struct ctf_range *range = &model->ranges.items[field->mapping.first];
            header.low = range->low;
            header.high = range->high;
            i = range->target;
            stop = fields[i].end;
            chosen = true;
        } else if (field->kind == CTF_STRUCT || place_in_header(&header, fields, i)) {
            i++;
        } else {
            return none;
        }
    }
    return header.id.field && header.time.field ? header : none;
}

static bool may_share_a_byte(const struct ctf_field *field)
{
    return field->kind == CTF_NUMBER && (field->bits % 8 || field->align_mask < 7);
}

static bool may_mix_byte_orders(const struct ctf_model *model)
{
    bool has_order[2] = { false, false };
    for (size_t i = 1; i < model->fields.count; i++)
        has_order[model->fields.items[i].big_endian] |= may_share_a_byte(&model->fields.items[i]);
    return has_order[false] && has_order[true];
}

static bool is_flat(const struct ctf_field *fields, uint32_t payload)
{
    if (!fields[payload].fixed_bits || fields[payload].fixed_bits % 8)
        return false;
    for (uint32_t i = payload + 1; i < fields[payload].end; i++)
        if (!fields[i].is_simple && (fields[i].kind != CTF_TEXT || fields[i].wide_char_bytes))
            return false;
    return true;
}

static uint32_t find_magic(const struct ctf_model *model)
{
    uint32_t first = model->packet_header + 1;
    if (!model->packet_header || first == model->fields.count)
        return 0;
    const struct ctf_field *field = &model->fields.items[first];
    return field->role == CTF_MAGIC && field->bits == 32 && !field->is_reversed ? first : 0;
}

void ctf_model_finish(struct ctf_model *model)
{
    struct ctf_field *fields = model->fields.items;
    bool mixes_orders = may_mix_byte_orders(model);
    model->magic = find_magic(model);
    decide_hidden(model);
    for (uint32_t i = (uint32_t)model->fields.count - 1; i > 0; i--) {
        struct ctf_field *field = &fields[i];
        field->checks_order = mixes_orders && may_share_a_byte(field);
        field->is_ordinary = has_plain_encoding(field) && !field->checks_order;
        uint64_t bits = find_fixed_bits(fields, i);
        field->fixed_bits = bits <= UINT16_MAX ? (uint16_t)bits : 0;
        field->fixed_values = field->fixed_bits ? count_values(fields, i) : 0;
        field->is_simple = field->is_ordinary && !field->role && field->align_mask >= 7 &&
                           !field->big_endian && !field->hidden;
    }
    for (size_t i = 0; i < model->events.count; i++)
        model->events.items[i].is_flat = is_flat(fields, model->events.items[i].payload);
    for (size_t i = 0; i < model->streams.count; i++) {
        struct ctf_stream_class *stream = &model->streams.items[i];
        stream->short_header = find_short_header(model, stream->event_header);
    }
}
