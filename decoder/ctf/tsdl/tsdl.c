#include "decoder/ctf/tsdl/tsdl.h"

#include <inttypes.h>

#include "decoder/ctf/tsdl/parser.h"

static int compare_streams(const void *a, const void *b)
{
    const struct tsdl_stream *left = a, *right = b;
    return left->class.id != right->class.id ? ORDER(left->class.id, right->class.id)
                                             : ORDER(left->line, right->line);
}

static int compare_events(const void *a, const void *b)
{
    const struct tsdl_event *left = a, *right = b;
    if (left->stream_id != right->stream_id)
        return ORDER(left->stream_id, right->stream_id);
    return left->class.id != right->class.id ? ORDER(left->class.id, right->class.id)
                                             : ORDER(left->line, right->line);
}

/* A trace with one kind of stream need not declare it, nor name it in its events. */
static bool gather_streams(struct parser *parser)
{
    if (!parser->streams.count && !array_add(&parser->streams, 1))
        return lexer_fail_memory(&parser->lexer);
    array_sort(&parser->streams, compare_streams);
    for (size_t i = 0; i < parser->streams.count; i++) {
        const struct tsdl_stream *stream = &parser->streams.items[i];
        if (i && stream[-1].class.id == stream->class.id)
            return lexer_fail(&parser->lexer, stream->line, "a second stream with id %" PRIu64,
                              stream->class.id);
        if (!array_append(&parser->model->streams, &stream->class, 1))
            return lexer_fail_memory(&parser->lexer);
    }
    for (size_t i = 0; i < parser->events.count; i++) {
        struct tsdl_event *event = &parser->events.items[i];
        if (!event->has_stream_id && parser->streams.count > 1)
            return lexer_fail(&parser->lexer, event->line,
                              "an event needs a `stream_id` where there are several streams");
        if (!event->has_stream_id)
            event->stream_id = parser->streams.items[0].class.id;
    }
    return true;
}

static bool gather_events(struct parser *parser)
{
    struct ctf_model *model = parser->model;
    array_sort(&parser->events, compare_events);
    for (size_t i = 0; i < parser->events.count; i++) {
        struct tsdl_event *event = &parser->events.items[i];
        const struct ctf_stream_class *found = ctf_stream_class_find(model, event->stream_id);
        if (!found)
            return lexer_fail(&parser->lexer, event->line, "stream %" PRIu64 " is not declared",
                              event->stream_id);
        if (found->event_count && event[-1].class.id == event->class.id)
            return lexer_fail(&parser->lexer, event->line,
                              "a second event with id %" PRIu64 " in one stream", event->class.id);
        if (!ctf_event_class_add(model, found, &event->class))
            return lexer_fail_memory(&parser->lexer);
    }
    return true;
}

/* The layout is a copy, so that streams reuse each other's slots, as events do. */
static bool compile_stream(struct parser *parser, struct tsdl_layout layout,
                           struct ctf_stream_class *stream)
{
    uint32_t timed = parser_type(parser, stream->event_header)->clock ? stream->event_header
                                                                      : stream->packet_context;
    layout.clock = &stream->clock;
    if ((parser_type(parser, timed)->clock && !roles_find_clock(parser, timed, layout.clock)) ||
        !tsdl_layout_scope(parser, &layout, CTF_PACKET_CONTEXT, &stream->packet_context) ||
        !tsdl_layout_scope(parser, &layout, CTF_EVENT_HEADER, &stream->event_header) ||
        !tsdl_layout_scope(parser, &layout, CTF_STREAM_CONTEXT, &stream->event_context))
        return false;
    for (uint32_t i = 0; i < stream->event_count; i++) {
        struct ctf_event_class *event = &parser->model->events.items[stream->first_event + i];
        struct tsdl_layout own = layout;
        if (!tsdl_layout_scope(parser, &own, CTF_EVENT_CONTEXT, &event->context) ||
            !tsdl_layout_scope(parser, &own, CTF_PAYLOAD, &event->payload))
            return false;
    }
    return true;
}

static bool compile(struct parser *parser)
{
    struct ctf_model *model = parser->model;
    struct tsdl_layout layout = { 0 };
    model->packet_header = parser->packet_header;
    if (!gather_streams(parser) || !gather_events(parser) ||
        !tsdl_layout_scope(parser, &layout, CTF_PACKET_HEADER, &model->packet_header))
        return false;
    if (model->streams.count > 1 && !layout.has_stream_class)
        return lexer_fail(&parser->lexer, parser->trace_line,
                          "the packet header needs a `stream_id` where there are several streams");
    for (size_t i = 0; i < model->streams.count; i++)
        if (!compile_stream(parser, layout, &model->streams.items[i]))
            return false;
    ctf_model_finish(model);
    return true;
}

bool tsdl_read(struct ctf_model *model, const char *text, size_t length, const char *path,
               struct ctf_messages *warnings, struct error *error)
{
    struct parser parser = { .model = model, .path = path, .warnings = warnings };
    bool read = lexer_open(&parser.lexer, model, text, length, error) &&
                ((array_add(&parser.types, 1) && array_add(&parser.members, 1) &&
                  array_add(&model->fields, 1)) ||
                 fail_memory(error)) &&
                tsdl_parse_document(&parser) && compile(&parser);
    lexer_close(&parser.lexer);
    array_free(&parser.types);
    array_free(&parser.members);
    array_free(&parser.streams);
    array_free(&parser.events);
    map_free(&parser.member_names);
    map_free(&parser.type_names);
    map_free(&parser.clock_names);
    map_free(&parser.settings);
    return read;
}
