/* The field classes that hold no other: numbers, strings and BLOBs, with their roles. */
#include <inttypes.h>
#include <string.h>

#include "decoder/base/bytes.h"
#include "decoder/ctf/json/parser.h"

enum { MAX_ROLES = 16, MAX_INTEGER_BITS = 64 };

static const struct {
    const char *name;
    enum ctf_scope scope;
    enum ctf_role role;
} known_roles[] = {
    { "packet-magic-number", CTF_PACKET_HEADER, CTF_MAGIC },
    { "metadata-stream-uuid", CTF_PACKET_HEADER, CTF_UUID },
    { "data-stream-class-id", CTF_PACKET_HEADER, CTF_STREAM_CLASS },
    { "data-stream-id", CTF_PACKET_HEADER, CTF_STREAM_INSTANCE },
    { "packet-total-length", CTF_PACKET_CONTEXT, CTF_PACKET_SIZE },
    { "packet-content-length", CTF_PACKET_CONTEXT, CTF_CONTENT_SIZE },
    { "default-clock-timestamp", CTF_PACKET_CONTEXT, CTF_PACKET_BEGIN },
    { "packet-end-default-clock-timestamp", CTF_PACKET_CONTEXT, CTF_PACKET_END },
    { "packet-sequence-number", CTF_PACKET_CONTEXT, CTF_PACKET_NUMBER },
    { "discarded-event-record-counter-snapshot", CTF_PACKET_CONTEXT, CTF_DISCARDED },
    { "event-record-class-id", CTF_EVENT_HEADER, CTF_EVENT_CLASS },
    { "default-clock-timestamp", CTF_EVENT_HEADER, CTF_CLOCK },
};

static bool add_role(struct ctf2_walk *walk, const char *name, struct ctf_field *field)
{
    struct error *error = walk->parser->error;
    enum ctf_role role = CTF_PLAIN;
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(known_roles); i++) {
        if (strcmp(known_roles[i].name, name) != 0)
            continue;
        is_known = true;
        role = known_roles[i].scope == walk->scope ? known_roles[i].role : role;
    }
    if (!role)
        return fail(error, is_known ? "the role `%s` is not allowed here" : "unknown role `%.100s`",
                    name);
    if (role == CTF_UUID && (field->kind != CTF_BLOB || field->length != CTF_UUID_BYTES))
        return fail(error, "the role `%s` needs a static-length BLOB of 16 bytes", name);
    if (role != CTF_UUID && (field->kind != CTF_NUMBER || field->is_signed))
        return fail(error, "the role `%s` needs an unsigned integer", name);
    if (ctf_role_is_time(role) && !walk->layout->has_clock)
        return fail(error, "the role `%s` needs a `default-clock-class-id`", name);
    if (field->role && field->role != role)
        field->more_roles |= 1 << role;
    else
        field->role = role;
    field->hidden = true;
    return true;
}

static bool read_roles(struct ctf2_walk *walk, json_object *class, struct ctf_field *field)
{
    json_object *roles = NULL;
    if (!ctf2_get(walk->parser, class, "roles", json_type_array, CTF2_OPTIONAL, &roles))
        return false;
    for (size_t i = 0; roles && i < json_object_array_length(roles); i++) {
        json_object *role = json_object_array_get_idx(roles, i);
        if (i == MAX_ROLES || !json_object_is_type(role, json_type_string))
            return fail(walk->parser->error, "`roles` must be at most %d strings", MAX_ROLES);
        if (!add_role(walk, json_object_get_string(role), field))
            return false;
    }
    return true;
}

/* Reads what all fixed-length numbers have: a length, an alignment, and byte and bit orders. */
static bool read_fixed_length(struct ctf2_parser *parser, json_object *class,
                              struct ctf_field *field, unsigned max_bits)
{
    static const char *const byte_orders[] = { "little-endian", "big-endian", NULL };
    static const char *const bit_orders[] = { "first-to-last", "last-to-first", NULL };
    uint64_t bits = 0;
    unsigned byte_order = 0;
    if (!ctf2_get_unsigned(parser, class, "length", CTF2_REQUIRED, &bits) ||
        !ctf2_get_choice(parser, class, "byte-order", byte_orders, CTF2_REQUIRED, &byte_order) ||
        !ctf2_get_alignment(parser, class, "alignment", &field->align_mask))
        return false;
    unsigned bit_order = byte_order;
    if (!ctf2_get_choice(parser, class, "bit-order", bit_orders, CTF2_OPTIONAL, &bit_order))
        return false;
    field->bits = (uint32_t)bits;
    field->big_endian = byte_order;
    field->is_reversed = bit_order != byte_order;
    return (bits && bits <= max_bits) ||
           fail(parser->error, "`length` must be 1 to %u bits, not %" PRIu64, max_bits, bits);
}

bool ctf2_read_integer(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    struct ctf2_parser *parser = walk->parser;
    struct ctf_field *field = ctf2_field(parser, index);
    uint64_t base = 10;
    if ((!field->is_varint && !read_fixed_length(parser, class, field, MAX_INTEGER_BITS)) ||
        !ctf2_get_unsigned(parser, class, "preferred-display-base", CTF2_OPTIONAL, &base))
        return false;
    if (base != 2 && base != 8 && base != 10 && base != 16)
        return fail(parser->error, "`preferred-display-base` must be 2, 8, 10 or 16");
    field->base = (uint8_t)base;
    return ctf2_read_labels(parser, class, field) && read_roles(walk, class, field);
}

bool ctf2_read_bit_array(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    struct ctf_field *field = ctf2_field(walk->parser, index);
    field->base = 16;
    return read_fixed_length(walk->parser, class, field, MAX_INTEGER_BITS) &&
           (field->notation != CTF_AS_FLAGS || ctf2_read_labels(walk->parser, class, field));
}

bool ctf2_read_float(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    struct ctf_field *field = ctf2_field(walk->parser, index);
    if (!read_fixed_length(walk->parser, class, field, 128))
        return false;
    switch (field->bits) {
    case 16: field->exponent_bits = 5; return true;
    case 32: field->exponent_bits = 8; return true;
    case 64: field->exponent_bits = 11; return true;
    case 128: field->exponent_bits = 15; return true;
    default: return fail(walk->parser->error, "a float must have 16, 32, 64 or 128 bits");
    }
}

bool ctf2_read_string(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    static const char *const encodings[] = { "utf-8",    "utf-16be", "utf-16le",
                                             "utf-32be", "utf-32le", NULL };
    struct ctf_field *field = ctf2_field(walk->parser, index);
    unsigned encoding = 0;
    if (!ctf2_get_choice(walk->parser, class, "encoding", encodings, CTF2_OPTIONAL, &encoding))
        return false;
    field->wide_char_bytes = (encoding + 1) / 2 * 2;
    field->big_endian = encoding % 2;
    return !encoding || field->length % field->wide_char_bytes == 0 ||
           fail(walk->parser->error, "a string in %s cannot have %" PRIu64 " bytes",
                encodings[encoding], field->length);
}

bool ctf2_read_blob(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    return read_roles(walk, class, ctf2_field(walk->parser, index));
}
