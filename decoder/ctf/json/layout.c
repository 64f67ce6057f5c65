/* Lays a field class out as fields of the model, with all the classes inside it. */
#include <stdio.h>
#include <string.h>

#include "decoder/base/bytes.h"
#include "decoder/ctf/json/parser.h"

static bool lay_out(struct ctf2_walk *walk, json_object *class, uint32_t name);

json_object *ctf2_resolve_alias(struct ctf2_parser *parser, json_object *class)
{
    if (json_object_is_type(class, json_type_object))
        return class;
    if (!json_object_is_type(class, json_type_string)) {
        (void)fail(parser->error, "a field class must be an object, or the name of an alias");
        return NULL;
    }
    json_object *named = json_object_object_get(parser->aliases, json_object_get_string(class));
    if (!named)
        (void)fail(parser->error, "the alias `%.100s` is not declared",
                   json_object_get_string(class));
    return named;
}

static uint32_t next_field(const struct ctf2_parser *parser)
{
    return (uint32_t)parser->model->fields.count;
}

/* Lays out the field class that is the property `key` of `holder`, inside the field `parent`. */
static bool lay_out_inner(struct ctf2_walk *walk, uint32_t parent, json_object *holder,
                          const char *key, uint32_t name)
{
    struct ctf2_parser *parser = walk->parser;
    json_object *class = json_object_object_get(holder, key);
    uint32_t inner = next_field(parser);
    if (!class)
        return fail(parser->error, "`%s` is missing", key);
    walk->open[walk->depth++] = parent;
    if (!lay_out(walk, class, name))
        return false;
    walk->depth--;
    struct ctf_field *field = ctf2_field(parser, parent);
    if (field->kind == CTF_STRUCT || field->kind == CTF_ARRAY)
        field->align_mask |= ctf2_field(parser, inner)->align_mask;
    return true;
}

static bool add_member(struct ctf2_walk *walk, uint32_t structure, json_object *member)
{
    struct ctf2_parser *parser = walk->parser;
    uint32_t name = 0;
    if (!ctf2_get_name(parser, member, "name", CTF2_REQUIRED, &name))
        return false;
    uint64_t *known = map_add(&parser->members, (uint64_t)structure << 32 | name);
    if (!known)
        return fail_memory(parser->error);
    if (*known)
        return fail(parser->error, "the member `%.100s` is declared twice",
                    ctf_string(parser->model, name));
    *known = next_field(parser);
    if (ctf2_refuse_extensions(parser, member) &&
        lay_out_inner(walk, structure, member, "field-class", name))
        return true;
    char place[128];
    snprintf(place, sizeof place, "member `%.100s`", ctf_string(parser->model, name));
    if (!walk->error_has_member)
        error_locate(parser->error, place);
    walk->error_has_member = true;
    return false;
}

static bool read_minimum_alignment(struct ctf2_parser *parser, json_object *class, uint32_t index)
{
    return ctf2_get_alignment(parser, class, "minimum-alignment",
                              &ctf2_field(parser, index)->align_mask);
}

static bool read_structure(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    json_object *members = NULL;
    if (!read_minimum_alignment(walk->parser, class, index) ||
        !ctf2_get(walk->parser, class, "member-classes", json_type_array, CTF2_OPTIONAL, &members))
        return false;
    for (size_t i = 0; members && i < json_object_array_length(members); i++)
        if (!add_member(walk, index, json_object_array_get_idx(members, i)))
            return false;
    return true;
}

static bool read_array(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    return read_minimum_alignment(walk->parser, class, index) &&
           lay_out_inner(walk, index, class, "element-field-class", 0);
}

static bool add_selector_ranges(struct ctf2_parser *parser, json_object *holder, uint32_t index,
                                uint32_t option)
{
    json_object *set = NULL;
    const struct ctf_field *selector = ctf2_field(parser, ctf2_field(parser, index)->source);
    if (selector->notation == CTF_AS_BOOLEAN) {
        struct ctf_range any_but_zero = { 1, UINT64_MAX, option };
        return array_append(&parser->model->ranges, &any_but_zero, 1) || fail_memory(parser->error);
    }
    return ctf2_get(parser, holder, "selector-field-ranges", json_type_array, CTF2_REQUIRED,
                    &set) &&
           ctf2_add_ranges(parser, set, selector->is_signed, option);
}

/* Makes the ranges added since `first` the field's mapping. */
static bool set_selector_mapping(struct ctf2_parser *parser, uint32_t index, size_t first)
{
    struct ctf_mapping *mapping = &ctf2_field(parser, index)->mapping;
    mapping->first = (uint32_t)first;
    mapping->count = (uint32_t)(parser->model->ranges.count - first);
    return ctf2_sort_ranges(parser->model, mapping) ||
           fail(parser->error, "the ranges of two options overlap");
}

static bool read_optional(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    size_t first = walk->parser->model->ranges.count;
    return add_selector_ranges(walk->parser, class, index, index + 1) &&
           set_selector_mapping(walk->parser, index, first) &&
           lay_out_inner(walk, index, class, "field-class", 0);
}

static bool read_variant(struct ctf2_walk *walk, json_object *class, uint32_t index)
{
    struct ctf2_parser *parser = walk->parser;
    json_object *options = NULL;
    if (!ctf2_get(parser, class, "options", json_type_array, CTF2_REQUIRED, &options))
        return false;
    size_t count = json_object_array_length(options);
    if (!count)
        return fail(parser->error, "a variant needs at least one option");
    for (size_t i = 0; i < count; i++) {
        json_object *option = json_object_array_get_idx(options, i);
        if (!ctf2_refuse_extensions(parser, option) ||
            !lay_out_inner(walk, index, option, "field-class", 0))
            return false;
    }
    /* The ranges come last, so that those of the fields inside do not lie between them. */
    size_t first = parser->model->ranges.count;
    for (uint32_t i = 0, option = index + 1; i < count;
         i++, option = ctf2_field(parser, option)->end)
        if (!add_selector_ranges(parser, json_object_array_get_idx(options, i), index, option))
            return false;
    return set_selector_mapping(parser, index, first);
}

/* What decides the size of a field, apart from its own bits. */
enum extent { SELF_CONTAINED, STATIC_LENGTH, DYNAMIC_LENGTH, SELECTED };

static const struct class_type {
    const char *name;
    bool (*read)(struct ctf2_walk *walk, json_object *class, uint32_t index);
    enum extent extent;
    struct ctf_field field;
} class_types[] = {
    { "fixed-length-unsigned-integer", ctf2_read_integer, SELF_CONTAINED, { 0 } },
    { "fixed-length-signed-integer", ctf2_read_integer, SELF_CONTAINED, { .is_signed = true } },
    { "variable-length-unsigned-integer",
      ctf2_read_integer,
      SELF_CONTAINED,
      { .is_varint = true, .bits = 64, .align_mask = 7 } },
    { "variable-length-signed-integer",
      ctf2_read_integer,
      SELF_CONTAINED,
      { .is_varint = true, .bits = 64, .align_mask = 7, .is_signed = true } },
    { "fixed-length-bit-array", ctf2_read_bit_array, SELF_CONTAINED, { .notation = CTF_AS_BITS } },
    { "fixed-length-bit-map", ctf2_read_bit_array, SELF_CONTAINED, { .notation = CTF_AS_FLAGS } },
    { "fixed-length-boolean", ctf2_read_bit_array, SELF_CONTAINED, { .notation = CTF_AS_BOOLEAN } },
    { "fixed-length-floating-point-number", ctf2_read_float, SELF_CONTAINED, { 0 } },
    { "null-terminated-string", ctf2_read_string, SELF_CONTAINED, { CTF_STRING, .align_mask = 7 } },
    { "static-length-string", ctf2_read_string, STATIC_LENGTH, { CTF_TEXT, .align_mask = 7 } },
    { "dynamic-length-string", ctf2_read_string, DYNAMIC_LENGTH, { CTF_TEXT, .align_mask = 7 } },
    { "static-length-blob", ctf2_read_blob, STATIC_LENGTH, { CTF_BLOB, .align_mask = 7 } },
    { "dynamic-length-blob", ctf2_read_blob, DYNAMIC_LENGTH, { CTF_BLOB, .align_mask = 7 } },
    { "structure", read_structure, SELF_CONTAINED, { .kind = CTF_STRUCT } },
    { "static-length-array", read_array, STATIC_LENGTH, { .kind = CTF_ARRAY } },
    { "dynamic-length-array", read_array, DYNAMIC_LENGTH, { .kind = CTF_ARRAY } },
    { "optional", read_optional, SELECTED, { .kind = CTF_OPTIONAL } },
    { "variant", read_variant, SELECTED, { .kind = CTF_VARIANT } },
};

static const struct class_type *find_type(struct ctf2_parser *parser, json_object *class)
{
    json_object *name = NULL;
    if (!ctf2_get(parser, class, "type", json_type_string, CTF2_REQUIRED, &name))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(class_types); i++)
        if (strcmp(class_types[i].name, json_object_get_string(name)) == 0)
            return &class_types[i];
    (void)fail(parser->error, "unknown type of field class `%.100s`", json_object_get_string(name));
    return NULL;
}

static bool read_extent(struct ctf2_walk *walk, json_object *class, enum extent extent,
                        uint32_t index)
{
    switch (extent) {
    case STATIC_LENGTH:
        return ctf2_get_unsigned(walk->parser, class, "length", CTF2_REQUIRED,
                                 &ctf2_field(walk->parser, index)->length);
    case DYNAMIC_LENGTH: return ctf2_link_source(walk, class, "length-field-location", index);
    case SELECTED: return ctf2_link_source(walk, class, "selector-field-location", index);
    default: return true;
    }
}

static bool lay_out(struct ctf2_walk *walk, json_object *class, uint32_t name)
{
    struct ctf2_parser *parser = walk->parser;
    const struct class_type *type;
    uint32_t index = next_field(parser);
    if (walk->depth == CTF_MAX_DEPTH)
        return fail(parser->error, "field classes nest more than %d deep", CTF_MAX_DEPTH);
    if (index >= CTF_MAX_FIELDS)
        return fail(parser->error, "the events have more than %d fields in all", CTF_MAX_FIELDS);
    if (!(class = ctf2_resolve_alias(parser, class)) || !ctf2_refuse_extensions(parser, class) ||
        !(type = find_type(parser, class)))
        return false;
    if (!walk->depth && type->field.kind != CTF_STRUCT)
        return fail(parser->error, "the field class of a scope must be a structure");
    struct ctf_field field = type->field;
    field.name = name;
    if (field.kind == CTF_NUMBER) {
        field.slot = walk->layout->slot_count;
        walk->layout->slot_count += 2; /* the second is for `is_conditional` */
    }
    if (!array_append(&parser->model->fields, &field, 1))
        return fail_memory(parser->error);
    if (!read_extent(walk, class, type->extent, index) || !type->read(walk, class, index))
        return false;
    ctf2_field(parser, index)->end = next_field(parser);
    return true;
}

bool ctf2_lay_out_scope(struct ctf2_parser *parser, json_object *fragment, enum ctf_scope scope,
                        struct ctf2_layout *layout)
{
    static const char *const keys[CTF_SCOPE_COUNT] = {
        "packet-header-field-class",       "packet-context-field-class",
        "event-record-header-field-class", "event-record-common-context-field-class",
        "specific-context-field-class",    "payload-field-class",
    };
    json_object *class = json_object_object_get(fragment, keys[scope]);
    struct ctf2_walk walk = { .parser = parser, .layout = layout, .scope = scope };
    if (!class)
        return true;
    layout->scopes[scope] = next_field(parser);
    if (!lay_out(&walk, class, 0)) {
        error_locate(parser->error, keys[scope]);
        return false;
    }
    parser->model->slot_count = (uint32_t)max_u64(parser->model->slot_count, layout->slot_count);
    return true;
}
