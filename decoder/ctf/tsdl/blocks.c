/* The top level of the text: trace, stream, event, clock, env and callsite. */
#include "decoder/base/bytes.h"
#include "decoder/ctf/tsdl/parser.h"

static bool read_uuid(struct parser *parser, const struct value *value, uint8_t *uuid)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    static const char digits[] = "0123456789abcdef0123456789ABCDEF";
    const char *text = parser_text(parser, value->name);
    bool sound = strlen(text) == strlen(shape);
    for (size_t at = 0, count = 0; sound && shape[at]; at++) {
        const char *digit = strchr(digits, text[at]);
        sound = shape[at] == '-' ? text[at] == '-' : digit != NULL;
        if (sound && digit) {
            uuid[count / 2] = (uint8_t)(uuid[count / 2] << 4 | (digit - digits) % 16);
            count++;
        }
    }
    return sound || lexer_fail(&parser->lexer, value->line, "`uuid` must be of the form %s", shape);
}

static bool parse_trace(struct parser *parser, uint32_t line)
{
    enum { MAJOR, MINOR, UUID, BYTES, HEADER, COUNT };
    static const struct key keys[COUNT + 1] = {
        [MAJOR] = { "major", KEY_NATURAL, NULL },
        [MINOR] = { "minor", KEY_NATURAL, NULL },
        [UUID] = { "uuid", KEY_TEXT, NULL },
        [BYTES] = { "byte_order", KEY_CHOICE, tsdl_orders },
        [HEADER] = { "packet.header", KEY_STRUCTURE, NULL },
    };
    struct value values[COUNT];
    if (parser->trace_line)
        return lexer_fail(&parser->lexer, line, "a second `trace` block");
    if (!tsdl_parse_attributes(parser, keys, values))
        return false;
    if (values[MAJOR].number > 1)
        return lexer_fail(&parser->lexer, line,
                          "`major` must be 1: only CTF 1.8 is written in TSDL");
    /* Some producers put their own version here. */
    if ((values[MAJOR].kind && values[MAJOR].number != 1) ||
        (values[MINOR].kind && values[MINOR].number != 8))
        ctf_message_add(
            parser->warnings,
            "%s: line %u: `major` and `minor` are not 1 and 8, but the trace is read as CTF 1.8",
            parser->path, line);
    if (values[BYTES].number == ORDER_NATIVE)
        return lexer_fail(&parser->lexer, line, "the trace needs a `byte_order` of le or be");
    parser->trace_line = line;
    parser->packet_header = values[HEADER].type;
    parser->model->big_endian = values[BYTES].number == ORDER_BIG;
    parser->model->has_uuid = values[UUID].kind;
    return !values[UUID].kind || read_uuid(parser, &values[UUID], parser->model->uuid);
}

static bool parse_stream(struct parser *parser, uint32_t line)
{
    enum { ID, PACKET, HEADER, CONTEXT, COUNT };
    static const struct key keys[COUNT + 1] = {
        [ID] = { "id", KEY_NATURAL, NULL },
        [PACKET] = { "packet.context", KEY_STRUCTURE, NULL },
        [HEADER] = { "event.header", KEY_STRUCTURE, NULL },
        [CONTEXT] = { "event.context", KEY_STRUCTURE, NULL },
    };
    struct value values[COUNT];
    if (!tsdl_parse_attributes(parser, keys, values))
        return false;
    struct tsdl_stream stream = {
        .class = { .id = values[ID].number,
                   .packet_context = values[PACKET].type,
                   .event_header = values[HEADER].type,
                   .event_context = values[CONTEXT].type },
        .line = line,
    };
    return array_append(&parser->streams, &stream, 1) || lexer_fail_memory(&parser->lexer);
}

static bool parse_event(struct parser *parser, uint32_t line)
{
    enum { NAME, ID, STREAM, LEVEL, URI, CONTEXT, FIELDS, COUNT };
    static const struct key keys[COUNT + 1] = {
        [NAME] = { "name", KEY_TEXT, NULL },
        [ID] = { "id", KEY_NATURAL, NULL },
        [STREAM] = { "stream_id", KEY_NATURAL, NULL },
        [LEVEL] = { "loglevel", KEY_INTEGER, NULL },
        [URI] = { "model.emf.uri", KEY_TEXT, NULL },
        [CONTEXT] = { "context", KEY_STRUCTURE, NULL },
        [FIELDS] = { "fields", KEY_STRUCTURE, NULL },
    };
    struct value values[COUNT];
    if (!tsdl_parse_attributes(parser, keys, values))
        return false;
    if (!values[NAME].kind)
        return lexer_fail(&parser->lexer, line, "an event needs a `name`");
    struct tsdl_event event = {
        .class = { .id = values[ID].number,
                   .name = values[NAME].name,
                   .context = values[CONTEXT].type,
                   .payload = values[FIELDS].type,
                   .uri = values[URI].name,
                   .has_level = values[LEVEL].kind },
        .stream_id = values[STREAM].number,
        .has_stream_id = values[STREAM].kind,
        .line = line,
    };
    return tsdl_value_to_signed(parser, &values[LEVEL], &event.class.level) &&
           (array_append(&parser->events, &event, 1) || lexer_fail_memory(&parser->lexer));
}

static bool parse_clock(struct parser *parser, uint32_t line)
{
    enum { NAME, UUID, DESCRIPTION, FREQUENCY, PRECISION, SECONDS, CYCLES, ABSOLUTE, COUNT };
    static const struct key keys[COUNT + 1] = {
        [NAME] = { "name", KEY_TEXT, NULL },
        [UUID] = { "uuid", KEY_TEXT, NULL },
        [DESCRIPTION] = { "description", KEY_TEXT, NULL },
        [FREQUENCY] = { "freq", KEY_NATURAL, NULL },
        [PRECISION] = { "precision", KEY_NATURAL, NULL },
        [SECONDS] = { "offset_s", KEY_INTEGER, NULL },
        [CYCLES] = { "offset", KEY_INTEGER, NULL },
        [ABSOLUTE] = { "absolute", KEY_CHOICE, tsdl_booleans },
    };
    struct lexer *lexer = &parser->lexer;
    struct value values[COUNT];
    if (!tsdl_parse_attributes(parser, keys, values))
        return false;
    struct ctf_clock clock = {
        .name = values[NAME].name,
        .frequency = values[FREQUENCY].kind ? values[FREQUENCY].number : CTF_NANOSECONDS,
    };
    if (!clock.name || !clock.frequency)
        return lexer_fail(lexer, line, "a clock needs a `name`, and a `freq` that is not 0");
    /* Any number of seconds that is cut here is out of range anyway. */
    int64_t seconds = (int64_t)min_u64(values[SECONDS].number, INT64_MAX);
    if (!ctf_clock_set_offset(&clock, values[SECONDS].negative ? -seconds : seconds,
                              values[CYCLES].number, values[CYCLES].negative))
        ctf_message_add(parser->warnings, "%s: line %u: " CTF_OFFSET_WARNING, parser->path, line,
                        parser_text(parser, clock.name));
    if (map_find(&parser->clock_names, clock.name))
        return lexer_fail(lexer, line, "the clock `%s` is declared twice",
                          parser_text(parser, clock.name));
    uint64_t *index = map_add(&parser->clock_names, clock.name);
    if (!index || !array_append(&parser->model->clocks, &clock, 1))
        return lexer_fail_memory(lexer);
    *index = parser->model->clocks.count - 1;
    return true;
}

static bool parse_callsite(struct parser *parser, uint32_t line)
{
    enum { NAME, FUNCTION, SOURCE, LINE, ADDRESS, COUNT };
    static const struct key keys[COUNT + 1] = {
        [NAME] = { "name", KEY_TEXT, NULL },     [FUNCTION] = { "func", KEY_TEXT, NULL },
        [SOURCE] = { "file", KEY_TEXT, NULL },   [LINE] = { "line", KEY_NATURAL, NULL },
        [ADDRESS] = { "ip", KEY_NATURAL, NULL },
    };
    struct value values[COUNT];
    (void)line;
    if (!tsdl_parse_attributes(parser, keys, values))
        return false;
    struct ctf_callsite callsite = { values[NAME].name, values[FUNCTION].name, values[SOURCE].name,
                                     values[LINE].number, values[ADDRESS].number };
    return array_append(&parser->model->callsites, &callsite, 1) ||
           lexer_fail_memory(&parser->lexer);
}

static bool parse_environment(struct parser *parser, uint32_t line)
{
    (void)line;
    return tsdl_parse_attributes(parser, NULL, NULL);
}

static bool parse_top_level(struct parser *parser)
{
    static const struct {
        const char *keyword;
        bool (*parse)(struct parser *parser, uint32_t line);
    } blocks[] = {
        { "event", parse_event }, { "stream", parse_stream },   { "trace", parse_trace },
        { "clock", parse_clock }, { "env", parse_environment }, { "callsite", parse_callsite },
    };
    uint32_t line = parser->lexer.token.line;
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (lexer_accept_word(&parser->lexer, blocks[i].keyword))
            return blocks[i].parse(parser, line) && lexer_expect(&parser->lexer, ';');
    return tsdl_parse_declaration(parser, 0, NULL);
}

bool tsdl_parse_document(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    while (lexer->token.kind != TOKEN_END && parse_top_level(parser))
        continue;
    return !lexer->failed && (parser->trace_line ||
                              lexer_fail(lexer, lexer->token.line, "there is no `trace` block"));
}
