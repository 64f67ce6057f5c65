/* Reads the properties of JSON objects, and reports those that are missing or of the wrong type. */
#include <string.h>

#include "decoder/ctf/json/parser.h"

enum { MAX_STRING_BYTES = 64 << 10 };

bool ctf2_get(struct ctf2_parser *parser, json_object *object, const char *key, json_type type,
              enum ctf2_presence presence, json_object **value)
{
    static const char *const type_names[] = {
        [json_type_int] = "an integer",
        [json_type_object] = "an object",
        [json_type_array] = "an array",
        [json_type_string] = "a string",
    };
    json_object *found = json_object_object_get(object, key);
    if (!found)
        return presence == CTF2_OPTIONAL || fail(parser->error, "`%s` is missing", key);
    *value = found;
    return json_object_is_type(found, type) ||
           fail(parser->error, "`%s` must be %s", key, type_names[type]);
}

bool ctf2_get_unsigned(struct ctf2_parser *parser, json_object *object, const char *key,
                       enum ctf2_presence presence, uint64_t *value)
{
    json_object *number = NULL;
    if (!ctf2_get(parser, object, key, json_type_int, presence, &number))
        return false;
    if (number)
        *value = json_object_get_uint64(number);
    return json_object_get_int64(number) >= 0 ||
           fail(parser->error, "`%s` must not be negative", key);
}

bool ctf2_intern(struct ctf2_parser *parser, const char *text, uint32_t *name)
{
    size_t length = strnlen(text, MAX_STRING_BYTES + 1);
    if (length > MAX_STRING_BYTES)
        return fail(parser->error, "a string is longer than %d bytes", MAX_STRING_BYTES);
    return ctf_string_intern(parser->model, &parser->names, text, length, name) ||
           fail_memory(parser->error);
}

bool ctf2_get_name(struct ctf2_parser *parser, json_object *object, const char *key,
                   enum ctf2_presence presence, uint32_t *name)
{
    json_object *string = NULL;
    return ctf2_get(parser, object, key, json_type_string, presence, &string) &&
           (!string || ctf2_intern(parser, json_object_get_string(string), name));
}

int ctf2_find_choice(json_object *value, const char *const *choices)
{
    for (int i = 0; json_object_is_type(value, json_type_string) && choices[i]; i++)
        if (strcmp(json_object_get_string(value), choices[i]) == 0)
            return i;
    return -1;
}

bool ctf2_get_choice(struct ctf2_parser *parser, json_object *object, const char *key,
                     const char *const *choices, enum ctf2_presence presence, unsigned *choice)
{
    json_object *string = NULL;
    if (!ctf2_get(parser, object, key, json_type_string, presence, &string))
        return false;
    int found = ctf2_find_choice(string, choices);
    if (found >= 0)
        *choice = (unsigned)found;
    return !string || found >= 0 ||
           fail(parser->error, "unknown %s `%.100s`", key, json_object_get_string(string));
}

bool ctf2_get_alignment(struct ctf2_parser *parser, json_object *object, const char *key,
                        uint32_t *mask)
{
    uint64_t bits = 1;
    if (!ctf2_get_unsigned(parser, object, key, CTF2_OPTIONAL, &bits))
        return false;
    *mask = (uint32_t)(bits - 1);
    return (bits && bits <= UINT32_MAX && !(bits & (bits - 1))) ||
           fail(parser->error, "`%s` must be a power of two below 2^32", key);
}

bool ctf2_refuse_extensions(struct ctf2_parser *parser, json_object *object)
{
    json_object *namespaces = NULL;
    if (!ctf2_get(parser, object, "extensions", json_type_object, CTF2_OPTIONAL, &namespaces))
        return false;
    if (!namespaces)
        return true;
    json_object_iter space, extension;
    json_object_object_foreachC(namespaces, space)
    {
        if (!json_object_is_type(space.val, json_type_object))
            return fail(parser->error, "the extensions of `%.100s` must be an object", space.key);
        json_object_object_foreachC(space.val, extension)
        {
            return fail(parser->error, "the extension `%.100s` of `%.100s` is not supported",
                        extension.key, space.key);
        }
    }
    return true;
}
