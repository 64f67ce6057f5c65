/* Lays one use of a type out as fields, and turns its references into indexes. */
#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/ctf/tsdl/parser.h"

/* A field, and the type that it was made from. Field 0 means that none was found. */
struct place {
    uint32_t type, field;
};

struct walk {
    struct parser *parser;
    struct tsdl_layout *layout;
    enum ctf_scope scope;
    struct place open[CTF_MAX_DEPTH + 1]; /* what is being laid out, the outermost first */
    unsigned depth;
};

static const char *const scope_prefixes[CTF_SCOPE_COUNT] = {
    "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
    "stream.event.context.", "event.context.",         "event.fields.",
};

static struct ctf_field *field_at(const struct walk *walk, uint32_t field)
{
    return &walk->parser->model->fields.items[field];
}

static bool is_open(const struct walk *walk, uint32_t field)
{
    return !field_at(walk, field)->end;
}

/*
 * A path can reach only fields that have certainly been read. So it enters an array or a variant's
 * option only if the field with the reference lies inside it too.
 */
static struct place follow(const struct walk *walk, struct place at, const char *path)
{
    const struct parser *parser = walk->parser;
    for (size_t length; at.field; path += length + 1) {
        while (parser_type(parser, at.type)->element && is_open(walk, at.field) &&
               at.field + 1 < parser->model->fields.count)
            at = (struct place){ parser_type(parser, at.type)->element, at.field + 1 };
        length = strcspn(path, ".");
        const struct tsdl_member *member = parser_member(parser, at.type, path, length);
        if (!member || at.field + member->offset >= parser->model->fields.count)
            break;
        bool is_option = field_at(walk, at.field)->kind == CTF_VARIANT;
        at = (struct place){ member->type, at.field + member->offset };
        if (is_option && !is_open(walk, at.field))
            break;
        if (!path[length])
            return is_open(walk, at.field) ? (struct place){ 0 } : at;
    }
    return (struct place){ 0 };
}

static struct place follow_from_scope(const struct walk *walk, unsigned scope, const char *path)
{
    const struct tsdl_layout *layout = walk->layout;
    return follow(walk, (struct place){ layout->scopes[scope].type, layout->scopes[scope].field },
                  path);
}

static struct place find_source(const struct walk *walk, const struct tsdl_reference *reference)
{
    const char *path = parser_text(walk->parser, reference->path);
    struct place found = { 0 };
    for (unsigned scope = 0; scope <= walk->scope; scope++)
        if (starts_with(path, scope_prefixes[scope]))
            return follow_from_scope(walk, scope, path + strlen(scope_prefixes[scope]));
    for (unsigned level = walk->depth; !found.field && level--;) {
        const struct tsdl_type *around = parser_type(walk->parser, walk->open[level].type);
        if (around->field.kind == CTF_STRUCT &&
            (!reference->owner || reference->owner == around->origin))
            found = follow(walk, walk->open[level], path);
    }
    /* The specification wants an absolute path for this, but producers count on it. */
    for (unsigned scope = walk->scope; !found.field && !reference->owner && scope--;)
        found = follow_from_scope(walk, scope, path);
    return found;
}

static bool find_constant_length(const struct parser *parser, const char *path, uint64_t *length)
{
    static const char prefix[] = "env.";
    if (!starts_with(path, prefix))
        return false;
    path += strlen(prefix);
    const uint64_t *place =
        map_find(&parser->settings, lexer_known(&parser->lexer, path, strlen(path)));
    const struct ctf_env_entry *setting =
        place ? &parser->model->environment.items[*place - 1] : NULL;
    if (!setting || !setting->is_number || setting->negative)
        return false;
    *length = setting->magnitude;
    return true;
}

static bool map_options(struct walk *walk, struct place variant)
{
    struct parser *parser = walk->parser;
    struct ctf_model *model = parser->model;
    struct ctf_field *field = field_at(walk, variant.field);
    struct ctf_mapping labels = field_at(walk, field->source)->mapping;
    field->mapping = (struct ctf_mapping){ (uint32_t)model->ranges.count, 0, labels.sorted };
    if ((parser->labels_tried += labels.count) > CTF_MAX_RANGES)
        return lexer_fail(&parser->lexer, parser_type(parser, variant.type)->line,
                          "the variants' tags have more than %d labels in all", CTF_MAX_RANGES);
    for (uint32_t i = 0; i < labels.count; i++) {
        struct ctf_range range = model->ranges.items[labels.first + i];
        const char *label = parser_text(parser, range.target);
        const struct tsdl_member *option =
            parser_member(parser, variant.type, label, strlen(label));
        if (!option)
            continue;
        range.target = variant.field + option->offset;
        if (!array_append(&model->ranges, &range, 1))
            return lexer_fail_memory(&parser->lexer);
        field->mapping.count++;
    }
    return true;
}

static bool link_source(struct walk *walk, struct place place)
{
    struct parser *parser = walk->parser;
    const struct tsdl_type *type = parser_type(parser, place.type);
    struct ctf_field *field = field_at(walk, place.field);
    const char *path = parser_text(parser, type->reference.path);
    bool is_variant = field->kind == CTF_VARIANT;
    if (!*path)
        return !is_variant || lexer_fail(&parser->lexer, type->line, "a variant has no tag");
    if (!is_variant && find_constant_length(parser, path, &field->length))
        return true;
    struct place source = find_source(walk, &type->reference);
    if (!source.field)
        return lexer_fail(&parser->lexer, type->reference.line,
                          "the %s `%s` names no earlier field", is_variant ? "tag" : "length",
                          path);
    field->source = source.field;
    return parser_check_source(parser, place.type, source.type) &&
           (!is_variant || map_options(walk, place));
}

static bool lay_out(struct walk *walk, uint32_t type_index, uint32_t name)
{
    struct parser *parser = walk->parser;
    struct ctf_model *model = parser->model;
    const struct tsdl_type *type = parser_type(parser, type_index);
    struct place place = { type_index, (uint32_t)model->fields.count };
    struct ctf_field field = type->field;
    field.name = name;
    field.big_endian = type->order == ORDER_NATIVE ? model->big_endian : type->order == ORDER_BIG;
    field.slot = field.kind == CTF_NUMBER ? walk->layout->slot_count++ : 0;
    if (!roles_assign(parser, walk->layout, walk->scope, walk->depth == 1, type_index, &field))
        return false;
    if (!array_append(&model->fields, &field, 1))
        return lexer_fail_memory(&parser->lexer);
    if (!link_source(walk, place))
        return false;
    walk->open[walk->depth++] = place;
    if (type->element && !lay_out(walk, type->element, 0))
        return false;
    for (uint32_t at = type->first_member; at; at = parser->members.items[at].next)
        if (!lay_out(walk, parser->members.items[at].type, parser->members.items[at].shown_name))
            return false;
    walk->depth--;
    field_at(walk, place.field)->end = (uint32_t)model->fields.count;
    return true;
}

bool tsdl_layout_scope(struct parser *parser, struct tsdl_layout *layout, enum ctf_scope which,
                       uint32_t *scope)
{
    struct ctf_model *model = parser->model;
    uint32_t type = *scope;
    layout->scopes[which].type = type;
    layout->scopes[which].field = *scope = type ? (uint32_t)model->fields.count : 0;
    if (!type)
        return true;
    if (model->fields.count + parser_type(parser, type)->field_count > CTF_MAX_FIELDS)
        return lexer_fail(&parser->lexer, parser_type(parser, type)->line,
                          "the events have more than %d fields in all", CTF_MAX_FIELDS);
    struct walk walk = { .parser = parser, .layout = layout, .scope = which };
    if (!lay_out(&walk, type, 0))
        return false;
    model->slot_count = (uint32_t)max_u64(model->slot_count, layout->slot_count);
    return true;
}
