#include "decoder/ctf/json/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "decoder/ctf/json/parser.h"

/* A nested field class takes three levels of JSON. json-c needs many times a fragment's size. */
enum { MAX_JSON_DEPTH = 4 * CTF_MAX_DEPTH, MAX_FRAGMENT_BYTES = 4 << 20 };

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\n' || *at == '\r'))
        at++;
    return at;
}

static size_t line_number(const char *text, const char *at)
{
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

static bool parse_fragment(struct ctf2_parser *parser, json_tokener *tokener, const char *text,
                           const char *start, const char *end)
{
    if (end - start > MAX_FRAGMENT_BYTES)
        return fail(parser->error, "it is larger than %d MiB", MAX_FRAGMENT_BYTES >> 20);
    json_tokener_reset(tokener);
    json_object *fragment = json_tokener_parse_ex(tokener, start, (int)(end - start));
    enum json_tokener_error status = json_tokener_get_error(tokener);
    const char *stop = skip_space(start + json_tokener_get_parse_end(tokener), end);
    bool read = status == json_tokener_success && stop == end
                    ? ctf2_read_fragment(parser, fragment)
                    : fail(parser->error, "line %zu: bad JSON: %s", line_number(text, stop),
                           status == json_tokener_continue  ? "the fragment is cut short"
                           : status == json_tokener_success ? "more text follows the fragment"
                                                            : json_tokener_error_desc(status));
    json_object_put(fragment);
    return read;
}

static bool parse_fragments(struct ctf2_parser *parser, json_tokener *tokener, const char *text,
                            const char *end)
{
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    for (const char *start = text, *stop; start < end; start = stop + (stop < end)) {
        stop = memchr(start, CTF_JSON_SEPARATOR, end - start);
        stop = stop ? stop : end;
        if (skip_space(start, stop) == stop)
            continue;
        parser->fragment++;
        if (!parse_fragment(parser, tokener, text, start, stop))
            return false;
    }
    return true;
}

static int compare_streams(const void *a, const void *b)
{
    return ORDER(((const struct ctf2_stream *)a)->class.id,
                 ((const struct ctf2_stream *)b)->class.id);
}

static int compare_events(const void *a, const void *b)
{
    const struct ctf2_event *left = a, *right = b;
    if (left->stream_id != right->stream_id)
        return ORDER(left->stream_id, right->stream_id);
    return left->class.id != right->class.id ? ORDER(left->class.id, right->class.id)
                                             : ORDER(left->fragment, right->fragment);
}

/* Moves the classes into the model, in the order of their ids. */
static bool store_classes(struct ctf2_parser *parser)
{
    struct ctf_model *model = parser->model;
    if (!parser->streams.count)
        return fail(parser->error, "the metadata ends without a data stream class");
    array_sort(&parser->streams, compare_streams);
    array_sort(&parser->events, compare_events);
    for (size_t i = 0; i < parser->streams.count; i++)
        if (!array_append(&model->streams, &parser->streams.items[i].class, 1))
            return fail_memory(parser->error);
    for (size_t i = 0; i < parser->events.count; i++) {
        const struct ctf2_event *event = &parser->events.items[i];
        parser->fragment = event->fragment;
        if (i && event[-1].stream_id == event->stream_id && event[-1].class.id == event->class.id)
            return fail(parser->error, "a second event record class with id %" PRIu64,
                        event->class.id);
        if (!ctf_event_class_add(model, ctf_stream_class_find(model, event->stream_id),
                                 &event->class))
            return fail_memory(parser->error);
    }
    model->packet_header = parser->trace_layout.scopes[CTF_PACKET_HEADER];
    ctf_model_finish(model);
    return true;
}

bool ctf_json_read(struct ctf_model *model, const char *text, size_t length, const char *path,
                   struct ctf_messages *warnings, struct error *error)
{
    struct ctf2_parser parser = { .model = model,
                                  .path = path,
                                  .warnings = warnings,
                                  .error = error,
                                  .aliases = json_object_new_object() };
    json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    model->is_ctf2 = true;
    bool read = ((tokener && parser.aliases && array_add(&model->strings, 1) &&
                  array_add(&model->fields, 1)) ||
                 fail_memory(error)) &&
                parse_fragments(&parser, tokener, text, text + length) && store_classes(&parser);
    if (!read && parser.fragment) {
        char place[32];
        snprintf(place, sizeof place, "fragment %zu", parser.fragment);
        error_locate(error, place);
    }
    if (tokener)
        json_tokener_free(tokener);
    json_object_put(parser.aliases);
    map_free(&parser.names);
    map_free(&parser.members);
    map_free(&parser.clock_ids);
    map_free(&parser.stream_ids);
    array_free(&parser.streams);
    array_free(&parser.events);
    return read;
}
