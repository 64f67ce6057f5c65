/*
 * Field locations, which name the field that holds a length or a selector. A path names members of
 * structures only, and passes through arrays, variants and optionals on its way.
 */
#include <string.h>

#include "decoder/ctf/json/parser.h"

enum { MAX_LOCATION_STEPS = 1 << 24 };

/* A path with its nulls worked out: it starts at a field and goes down through these names. */
struct search {
    struct ctf2_walk *walk;
    const char *key;
    uint32_t dependent; /* the field that has the location */
    uint32_t start;
    uint32_t names[CTF_MAX_DEPTH];
    unsigned name_count;
};

static bool is_open(const struct ctf2_parser *parser, uint32_t index)
{
    return !ctf2_field(parser, index)->end;
}

/* Lowers `*depth` to that of the next structure outward. False if there is none. */
static bool leave_to_structure(const struct ctf2_walk *walk, unsigned *depth)
{
    while (*depth)
        if (ctf2_field(walk->parser, walk->open[--*depth])->kind == CTF_STRUCT)
            return true;
    return false;
}

static bool read_path(struct search *search, json_object *location)
{
    static const char *const origins[CTF_SCOPE_COUNT + 1] = {
        "packet-header",
        "packet-context",
        "event-record-header",
        "event-record-common-context",
        "event-record-specific-context",
        "event-record-payload",
    };
    const struct ctf2_walk *walk = search->walk;
    struct ctf2_parser *parser = walk->parser;
    unsigned origin = CTF_SCOPE_COUNT, depth = walk->depth;
    json_object *path = NULL;
    if (!ctf2_get_choice(parser, location, "origin", origins, CTF2_OPTIONAL, &origin) ||
        !ctf2_get(parser, location, "path", json_type_array, CTF2_REQUIRED, &path))
        return false;
    bool is_relative = origin == CTF_SCOPE_COUNT;
    if (json_object_array_length(path) > CTF_MAX_DEPTH)
        return fail(parser->error, "a `path` has more than %d elements", CTF_MAX_DEPTH);
    leave_to_structure(walk, &depth);
    for (size_t i = 0; i < json_object_array_length(path); i++) {
        json_object *element = json_object_array_get_idx(path, i);
        if (json_object_is_type(element, json_type_string)) {
            if (!ctf2_intern(parser, json_object_get_string(element),
                             &search->names[search->name_count++]))
                return false;
        } else if (element) {
            return fail(parser->error, "a `path` can hold only strings and nulls");
        } else if (search->name_count) {
            search->name_count--;
        } else if (!is_relative || !leave_to_structure(walk, &depth)) {
            return fail(parser->error, "`%s` leads out of its scope", search->key);
        }
    }
    search->start = is_relative ? walk->open[depth] : walk->layout->scopes[origin];
    return true;
}

/* A location may name a field in each option of a variant. They then share one slot. */
static bool add_source(struct search *search, uint32_t index, bool is_conditional)
{
    struct ctf2_parser *parser = search->walk->parser;
    struct ctf_field *dependent = ctf2_field(parser, search->dependent);
    struct ctf_field *source = ctf2_field(parser, index);
    bool is_integer =
        source->kind == CTF_NUMBER && source->notation == CTF_AS_INTEGER && !source->exponent_bits;
    if (dependent->kind == CTF_OPTIONAL) {
        if (!is_integer && source->notation != CTF_AS_BOOLEAN)
            return fail(parser->error, "the selector is neither a boolean nor an integer");
    } else if (dependent->kind == CTF_VARIANT) {
        if (!is_integer)
            return fail(parser->error, "the selector is not an integer");
    } else if (!is_integer || source->is_signed) {
        return fail(parser->error, "the length is not an unsigned integer");
    }
    if (!dependent->source)
        dependent->source = index;
    const struct ctf_field *first = ctf2_field(parser, dependent->source);
    source->slot = first->slot;
    source->is_conditional |= is_conditional;
    return (source->is_signed == first->is_signed && source->notation == first->notation) ||
           fail(parser->error, "`%s` names fields of different types", search->key);
}

/* `is_conditional` says that the path has entered an option which a given event may lack. */
static bool follow(struct search *search, uint32_t index, unsigned used, bool is_conditional)
{
    struct ctf2_parser *parser = search->walk->parser;
    if (index >= search->dependent)
        return true;
    if (++parser->location_steps > MAX_LOCATION_STEPS)
        return fail(parser->error, "the field locations pass through more than %d fields in all",
                    MAX_LOCATION_STEPS);
    struct ctf_field *field = ctf2_field(parser, index);
    if (field->kind == CTF_STRUCT && used < search->name_count) {
        const uint64_t *member =
            map_find(&parser->members, (uint64_t)index << 32 | search->names[used]);
        return !member || follow(search, (uint32_t)*member, used + 1, is_conditional);
    }
    if (field->kind != CTF_STRUCT && is_open(parser, index)) {
        /* The dependent field is inside this one, so the current element or option is meant. */
        const struct ctf2_walk *walk = search->walk;
        for (unsigned depth = 1; depth < walk->depth; depth++)
            if (walk->open[depth - 1] == index)
                return follow(search, walk->open[depth], used, is_conditional);
        return true;
    }
    if (field->kind != CTF_VARIANT && field->kind != CTF_OPTIONAL)
        return used < search->name_count || add_source(search, index, is_conditional);
    field->has_conditional |= !is_conditional;
    for (uint32_t option = index + 1; option < field->end; option = ctf2_field(parser, option)->end)
        if (!follow(search, option, used, true))
            return false;
    return true;
}

bool ctf2_link_source(struct ctf2_walk *walk, json_object *class, const char *key, uint32_t index)
{
    struct ctf2_parser *parser = walk->parser;
    struct search search = { .walk = walk, .key = key, .dependent = index };
    json_object *location = NULL;
    if (!ctf2_get(parser, class, key, json_type_object, CTF2_REQUIRED, &location) ||
        !read_path(&search, location) || (search.start && !follow(&search, search.start, 0, false)))
        return false;
    return ctf2_field(parser, index)->source ||
           fail(parser->error, "`%s` names no earlier field: %.200s", key,
                json_object_to_json_string_ext(location, JSON_C_TO_STRING_PLAIN));
}
