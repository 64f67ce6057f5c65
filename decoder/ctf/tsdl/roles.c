/* CTF 1.8 tells what a field is for by its name. This turns those names into roles. */
#include "decoder/base/bytes.h"
#include "decoder/ctf/tsdl/parser.h"

static const struct ctf_clock nanosecond_clock = { .frequency = CTF_NANOSECONDS };

static const struct {
    const char *name;
    enum ctf_scope scope;
    enum ctf_role role;
} named_roles[] = {
    { "magic", CTF_PACKET_HEADER, CTF_MAGIC },
    { "stream_id", CTF_PACKET_HEADER, CTF_STREAM_CLASS },
    { "stream_instance_id", CTF_PACKET_HEADER, CTF_STREAM_INSTANCE },
    { "packet_size", CTF_PACKET_CONTEXT, CTF_PACKET_SIZE },
    { "content_size", CTF_PACKET_CONTEXT, CTF_CONTENT_SIZE },
    { "timestamp_begin", CTF_PACKET_CONTEXT, CTF_PACKET_BEGIN },
    { "timestamp_end", CTF_PACKET_CONTEXT, CTF_PACKET_END },
    { "packet_seq_num", CTF_PACKET_CONTEXT, CTF_PACKET_NUMBER },
    { "events_discarded", CTF_PACKET_CONTEXT, CTF_DISCARDED },
    { "compression_scheme", CTF_PACKET_CONTEXT, CTF_COMPRESSION },
    { "encryption_scheme", CTF_PACKET_CONTEXT, CTF_ENCRYPTION },
    { "id", CTF_EVENT_HEADER, CTF_EVENT_CLASS },
    { "timestamp", CTF_EVENT_HEADER, CTF_CLOCK },
};

bool roles_find_clock(struct parser *parser, uint32_t type, struct ctf_clock *clock)
{
    uint32_t name = parser_type(parser, type)->clock;
    const uint64_t *index = map_find(&parser->clock_names, name);
    /* Early LTTng mapped to a clock that it never declared. */
    if (!index && strcmp(parser_text(parser, name), "monotonic") != 0)
        return lexer_fail(&parser->lexer, parser_type(parser, type)->line,
                          "the clock `%s` is not declared", parser_text(parser, name));
    *clock = index ? parser->model->clocks.items[*index] : nanosecond_clock;
    clock->name = name;
    return true;
}

static enum ctf_role role_by_name(const char *name, enum ctf_scope scope, bool outermost)
{
    for (size_t i = 0; i < COUNT_OF(named_roles); i++)
        if (named_roles[i].scope == scope && (outermost || scope == CTF_EVENT_HEADER) &&
            strcmp(named_roles[i].name, name) == 0)
            return named_roles[i].role;
    return CTF_PLAIN;
}

static enum ctf_role role_of_mapped(const char *name, enum ctf_scope scope)
{
    const char *suffix = scope == CTF_PACKET_CONTEXT ? strrchr(name, '_') : NULL;
    if (suffix && strcmp(suffix, "_begin") == 0)
        return CTF_PACKET_BEGIN;
    return suffix && strcmp(suffix, "_end") == 0 ? CTF_PACKET_END : CTF_CLOCK;
}

static bool is_uuid(const struct parser *parser, const struct tsdl_type *type, const char *name)
{
    const struct ctf_field *element = &parser_type(parser, type->element)->field;
    return strcmp(name, "uuid") == 0 && type->field.length == CTF_UUID_BYTES &&
           element->bits == 8 && element->align_mask == 7;
}

bool roles_assign(struct parser *parser, struct tsdl_layout *layout, enum ctf_scope scope,
                  bool outermost, uint32_t type, struct ctf_field *field)
{
    const struct ctf_model *model = parser->model;
    const char *name = parser_text(parser, field->name);
    if (scope == CTF_PACKET_HEADER && outermost && is_uuid(parser, parser_type(parser, type), name))
        field->role = CTF_UUID;
    if (field->kind != CTF_NUMBER || field->exponent_bits || field->bits > 64 || field->hidden)
        return true;
    enum ctf_role role = role_by_name(name, scope, outermost);
    if (parser_type(parser, type)->clock && scope != CTF_PACKET_HEADER) {
        struct ctf_clock mapped;
        if (!roles_find_clock(parser, type, &mapped))
            return false;
        if (!layout->clock->frequency)
            *layout->clock = mapped;
        /* A stream has one clock; a field that counts another is an ordinary number. */
        if (mapped.name != layout->clock->name)
            role = ctf_role_is_time(role) ? CTF_PLAIN : role;
        else if (role == CTF_PLAIN)
            role = role_of_mapped(name, scope);
    } else if (ctf_role_is_time(role) && !layout->clock->frequency) {
        *layout->clock = model->clocks.count ? model->clocks.items[0] : nanosecond_clock;
    }
    field->role = role;
    field->hidden = role != CTF_PLAIN && role != CTF_COMPRESSION && role != CTF_ENCRYPTION;
    layout->has_stream_class |= role == CTF_STREAM_CLASS;
    return true;
}
