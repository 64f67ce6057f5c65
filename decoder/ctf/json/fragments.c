/* The six types of fragment. A fragment can refer only to those before it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "decoder/base/bytes.h"
#include "decoder/ctf/json/parser.h"

static bool read_preamble(struct ctf2_parser *parser, json_object *fragment)
{
    uint64_t version = 0;
    json_object *uuid = NULL;
    if (!ctf2_get_unsigned(parser, fragment, "version", CTF2_REQUIRED, &version) ||
        !ctf2_get(parser, fragment, "uuid", json_type_array, CTF2_OPTIONAL, &uuid))
        return false;
    if (version != 2)
        return fail(parser->error, "this is CTF %" PRIu64 ", and only 1.8 and 2 can be read",
                    version);
    parser->model->has_uuid = uuid;
    for (size_t i = 0; uuid && i < CTF_UUID_BYTES; i++) {
        json_object *byte = json_object_array_get_idx(uuid, i);
        if (json_object_array_length(uuid) != CTF_UUID_BYTES ||
            !json_object_is_type(byte, json_type_int) ||
            (uint64_t)json_object_get_int64(byte) > UINT8_MAX)
            return fail(parser->error, "`uuid` must be 16 integers from 0 to 255");
        parser->model->uuid[i] = (uint8_t)json_object_get_int64(byte);
    }
    return true;
}

static bool read_alias(struct ctf2_parser *parser, json_object *fragment)
{
    uint32_t name = 0;
    if (!ctf2_get_name(parser, fragment, "name", CTF2_REQUIRED, &name))
        return false;
    const char *key = ctf_string(parser->model, name);
    json_object *class =
        ctf2_resolve_alias(parser, json_object_object_get(fragment, "field-class"));
    if (!class)
        return false;
    if (json_object_object_get(parser->aliases, key))
        return fail(parser->error, "the alias `%.100s` is declared twice", key);
    if (json_object_object_add(parser->aliases, key, class))
        return fail_memory(parser->error);
    json_object_get(class);
    return true;
}

static bool read_identity(struct ctf2_parser *parser, json_object *object,
                          struct ctf_identity *identity)
{
    return ctf2_get_name(parser, object, "namespace", CTF2_OPTIONAL, &identity->space) &&
           ctf2_get_name(parser, object, "name", CTF2_OPTIONAL, &identity->name) &&
           ctf2_get_name(parser, object, "uid", CTF2_OPTIONAL, &identity->uid);
}

static bool add_env_entry(struct ctf2_parser *parser, const char *key, json_object *value)
{
    struct ctf_env_entry entry = { .is_number = json_object_is_type(value, json_type_int) };
    if (entry.is_number) {
        entry.negative = json_object_get_int64(value) < 0;
        entry.magnitude = entry.negative ? -(uint64_t)json_object_get_int64(value)
                                         : json_object_get_uint64(value);
    } else if (!json_object_is_type(value, json_type_string)) {
        return fail(parser->error, "the environment's `%.100s` must be a string or an integer",
                    key);
    } else if (!ctf2_intern(parser, json_object_get_string(value), &entry.text)) {
        return false;
    }
    return ctf2_intern(parser, key, &entry.name) &&
           (array_append(&parser->model->environment, &entry, 1) || fail_memory(parser->error));
}

static bool read_trace_class(struct ctf2_parser *parser, json_object *fragment)
{
    json_object *environment = NULL;
    json_object_iter entry;
    if (parser->has_trace_class)
        return fail(parser->error, "a second trace class");
    if (parser->streams.count)
        return fail(parser->error, "the trace class must come before the data stream classes");
    parser->has_trace_class = true;
    if (!read_identity(parser, fragment, &parser->model->identity) ||
        !ctf2_get(parser, fragment, "environment", json_type_object, CTF2_OPTIONAL, &environment))
        return false;
    if (environment) {
        json_object_object_foreachC(environment, entry)
        {
            if (!add_env_entry(parser, entry.key, entry.val))
                return false;
        }
    }
    return ctf2_lay_out_scope(parser, fragment, CTF_PACKET_HEADER, &parser->trace_layout);
}

static bool read_clock_origin(struct ctf2_parser *parser, json_object *fragment,
                              struct ctf_clock *clock)
{
    static const char *const named_origins[] = { CTF_UNIX_EPOCH, NULL };
    json_object *origin = json_object_object_get(fragment, "origin");
    if (json_object_is_type(origin, json_type_object))
        return read_identity(parser, origin, &clock->origin);
    if (origin && ctf2_find_choice(origin, named_origins) < 0)
        return fail(parser->error, "`origin` must be `" CTF_UNIX_EPOCH "` or an object");
    return !origin || ctf2_intern(parser, CTF_UNIX_EPOCH, &clock->origin.name);
}

static bool read_clock_class(struct ctf2_parser *parser, json_object *fragment)
{
    struct ctf_clock clock = { 0 };
    json_object *offset = NULL, *seconds = NULL;
    uint64_t cycles = 0;
    if (!ctf2_get_name(parser, fragment, "id", CTF2_REQUIRED, &clock.name) ||
        !ctf2_get_unsigned(parser, fragment, "frequency", CTF2_REQUIRED, &clock.frequency) ||
        !read_clock_origin(parser, fragment, &clock) ||
        !ctf2_get(parser, fragment, "offset-from-origin", json_type_object, CTF2_OPTIONAL,
                  &offset) ||
        !ctf2_get(parser, offset, "seconds", json_type_int, CTF2_OPTIONAL, &seconds) ||
        !ctf2_get_unsigned(parser, offset, "cycles", CTF2_OPTIONAL, &cycles))
        return false;
    const char *id = ctf_string(parser->model, clock.name);
    if (!clock.frequency)
        return fail(parser->error, "`frequency` must not be 0");
    if (map_find(&parser->clock_ids, clock.name))
        return fail(parser->error, "the clock class `%.100s` is declared twice", id);
    if (!ctf_clock_set_offset(&clock, json_object_get_int64(seconds), cycles, false))
        ctf_message_add(parser->warnings, "%s: fragment %zu: " CTF_OFFSET_WARNING, parser->path,
                        parser->fragment, id);
    uint64_t *index = map_add(&parser->clock_ids, clock.name);
    if (!index || !array_append(&parser->model->clocks, &clock, 1))
        return fail_memory(parser->error);
    *index = parser->model->clocks.count - 1;
    return true;
}

static bool read_default_clock(struct ctf2_parser *parser, json_object *fragment,
                               struct ctf2_stream *stream)
{
    uint32_t id = UINT32_MAX;
    if (!ctf2_get_name(parser, fragment, "default-clock-class-id", CTF2_OPTIONAL, &id))
        return false;
    const uint64_t *index = map_find(&parser->clock_ids, id);
    if (index)
        stream->class.clock = parser->model->clocks.items[*index];
    stream->layout.has_clock = index;
    return index || id == UINT32_MAX ||
           fail(parser->error, "the clock class `%.100s` is not declared",
                ctf_string(parser->model, id));
}

static bool read_stream_class(struct ctf2_parser *parser, json_object *fragment)
{
    struct ctf2_stream stream = { .layout = parser->trace_layout };
    if (!ctf2_get_unsigned(parser, fragment, "id", CTF2_OPTIONAL, &stream.class.id) ||
        !read_default_clock(parser, fragment, &stream))
        return false;
    if (map_find(&parser->stream_ids, stream.class.id))
        return fail(parser->error, "a second data stream class with id %" PRIu64, stream.class.id);
    for (enum ctf_scope scope = CTF_PACKET_CONTEXT; scope <= CTF_STREAM_CONTEXT; scope++)
        if (!ctf2_lay_out_scope(parser, fragment, scope, &stream.layout))
            return false;
    stream.class.packet_context = stream.layout.scopes[CTF_PACKET_CONTEXT];
    stream.class.event_header = stream.layout.scopes[CTF_EVENT_HEADER];
    stream.class.event_context = stream.layout.scopes[CTF_STREAM_CONTEXT];
    uint64_t *index = map_add(&parser->stream_ids, stream.class.id);
    if (!index || !array_append(&parser->streams, &stream, 1))
        return fail_memory(parser->error);
    *index = parser->streams.count - 1;
    return true;
}

/* LTTng and babeltrace2 keep the log level and the URI of CTF 1.8 in attributes of their own. */
static bool read_event_attributes(struct ctf2_parser *parser, json_object *fragment,
                                  struct ctf_event_class *class)
{
    static const char *const namespaces[] = { "lttng.org,2009", "babeltrace.org,2020" };
    static const char *const levels[] = {
        "emergency",      "alert",         "critical",     "error",
        "warning",        "notice",        "info",         "debug:system",
        "debug:program",  "debug:process", "debug:module", "debug:unit",
        "debug:function", "debug:line",    "debug",        NULL,
    };
    json_object *attributes = json_object_object_get(fragment, "attributes");
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        json_object *own = json_object_object_get(attributes, namespaces[i]);
        json_object *uri = json_object_object_get(own, "emf-uri");
        int level = ctf2_find_choice(json_object_object_get(own, "log-level"), levels);
        if (level >= 0) {
            class->has_level = true;
            class->level = level;
        }
        if (json_object_is_type(uri, json_type_string) &&
            !ctf2_intern(parser, json_object_get_string(uri), &class->uri))
            return false;
    }
    return true;
}

static bool read_event_class(struct ctf2_parser *parser, json_object *fragment)
{
    struct ctf2_event event = { .fragment = parser->fragment };
    if (!ctf2_intern(parser, "<unknown>", &event.class.name) ||
        !ctf2_get_name(parser, fragment, "name", CTF2_OPTIONAL, &event.class.name) ||
        !ctf2_get_unsigned(parser, fragment, "id", CTF2_OPTIONAL, &event.class.id) ||
        !ctf2_get_unsigned(parser, fragment, "data-stream-class-id", CTF2_OPTIONAL,
                           &event.stream_id) ||
        !read_event_attributes(parser, fragment, &event.class))
        return false;
    const uint64_t *stream = map_find(&parser->stream_ids, event.stream_id);
    if (!stream)
        return fail(parser->error, "data stream class %" PRIu64 " is not declared",
                    event.stream_id);
    /* The layout is a copy, so that all event classes of a stream reuse the same slots. */
    struct ctf2_layout layout = parser->streams.items[*stream].layout;
    if (!ctf2_lay_out_scope(parser, fragment, CTF_EVENT_CONTEXT, &layout) ||
        !ctf2_lay_out_scope(parser, fragment, CTF_PAYLOAD, &layout))
        return false;
    event.class.context = layout.scopes[CTF_EVENT_CONTEXT];
    event.class.payload = layout.scopes[CTF_PAYLOAD];
    return array_append(&parser->events, &event, 1) || fail_memory(parser->error);
}

bool ctf2_read_fragment(struct ctf2_parser *parser, json_object *fragment)
{
    static const char *const types[] = { "preamble",    "field-class-alias", "trace-class",
                                         "clock-class", "data-stream-class", "event-record-class",
                                         NULL };
    static bool (*const readers[])(struct ctf2_parser *, json_object *) = {
        read_preamble,    read_alias,        read_trace_class,
        read_clock_class, read_stream_class, read_event_class,
    };
    unsigned type = 0;
    if (!json_object_is_type(fragment, json_type_object))
        return fail(parser->error, "a fragment must be a JSON object");
    if (!ctf2_get_choice(parser, fragment, "type", types, CTF2_REQUIRED, &type))
        return false;
    if ((readers[type] == read_preamble) != (parser->fragment == 1))
        return fail(parser->error, "the first fragment, and no other, must be the preamble");
    return ctf2_refuse_extensions(parser, fragment) && readers[type](parser, fragment);
}
