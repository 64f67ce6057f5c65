/*
 * What the files of the CTF 2 front end share. Fragments are read in order, and each field class is
 * laid out as fields of the model as soon as a fragment uses it. A function that returns false has
 * put the cause in the parser's error.
 */
#pragma once

#include <json-c/json.h>

#include "decoder/base/error.h"
#include "decoder/base/map.h"
#include "decoder/ctf/diagnostics.h"
#include "decoder/ctf/model.h"

/* The scopes laid out so far for one event, and the slots that they use. */
struct ctf2_layout {
    uint32_t scopes[CTF_SCOPE_COUNT];
    uint32_t slot_count;
    bool has_clock;
};

struct ctf2_stream {
    struct ctf_stream_class class;
    struct ctf2_layout layout;
};

struct ctf2_event {
    struct ctf_event_class class;
    uint64_t stream_id;
    size_t fragment;
};

struct ctf2_parser {
    struct ctf_model *model;
    const char *path;
    struct ctf_messages *warnings;
    struct error *error;
    size_t fragment; /* the number of the one being read */

    struct map names;      /* for ctf_string_intern() */
    struct map members;    /* from a structure's field << 32 | a name, to the member's field */
    struct map clock_ids;  /* from a name to an index in the model's clocks */
    struct map stream_ids; /* from an id to an index in `streams` */
    json_object *aliases;  /* from a name to a field class */
    uint64_t location_steps;

    bool has_trace_class;
    struct ctf2_layout trace_layout;
    ARRAY(struct ctf2_stream) streams;
    ARRAY(struct ctf2_event) events;
};

/* The state of laying out one scope. */
struct ctf2_walk {
    struct ctf2_parser *parser;
    struct ctf2_layout *layout;
    enum ctf_scope scope;
    uint32_t open[CTF_MAX_DEPTH]; /* the fields around the current one, the outermost first */
    unsigned depth;
    bool error_has_member; /* the error already names the innermost member */
};

static inline struct ctf_field *ctf2_field(const struct ctf2_parser *parser, uint32_t index)
{
    return &parser->model->fields.items[index];
}

/*
 * properties.c: each getter checks the type of a property. If an optional property is absent, the
 * result keeps the value that it had.
 */

enum ctf2_presence { CTF2_OPTIONAL, CTF2_REQUIRED };

bool ctf2_get(struct ctf2_parser *parser, json_object *object, const char *key, json_type type,
              enum ctf2_presence presence, json_object **value);
bool ctf2_get_unsigned(struct ctf2_parser *parser, json_object *object, const char *key,
                       enum ctf2_presence presence, uint64_t *value);
/* The result is an offset in the model's strings. */
bool ctf2_get_name(struct ctf2_parser *parser, json_object *object, const char *key,
                   enum ctf2_presence presence, uint32_t *name);
/* The result is an index in `choices`, which ends with NULL. */
bool ctf2_get_choice(struct ctf2_parser *parser, json_object *object, const char *key,
                     const char *const *choices, enum ctf2_presence presence, unsigned *choice);
/* The result is the alignment less one. */
bool ctf2_get_alignment(struct ctf2_parser *parser, json_object *object, const char *key,
                        uint32_t *mask);
/* The index of a JSON string in `choices`, or -1. */
int ctf2_find_choice(json_object *value, const char *const *choices);
bool ctf2_intern(struct ctf2_parser *parser, const char *text, uint32_t *name);
/* No extension is supported, so this fails with the name of the first that the object has. */
bool ctf2_refuse_extensions(struct ctf2_parser *parser, json_object *object);

/* ranges.c: integer range sets. */

/* Appends a set's ranges to the model's, as sort keys. */
bool ctf2_add_ranges(struct ctf2_parser *parser, json_object *set, bool is_signed, uint32_t target);
/* Sorts a mapping's ranges and joins those of one target. False if two targets overlap. */
bool ctf2_sort_ranges(struct ctf_model *model, struct ctf_mapping *mapping);
/* Reads the `mappings` of an integer, or the `flags` of a bit map. */
bool ctf2_read_labels(struct ctf2_parser *parser, json_object *class, struct ctf_field *field);

/* scalars.c: each completes a field whose kind, signedness and notation are set. */

bool ctf2_read_integer(struct ctf2_walk *walk, json_object *class, uint32_t index);
bool ctf2_read_bit_array(struct ctf2_walk *walk, json_object *class, uint32_t index);
bool ctf2_read_float(struct ctf2_walk *walk, json_object *class, uint32_t index);
bool ctf2_read_string(struct ctf2_walk *walk, json_object *class, uint32_t index);
bool ctf2_read_blob(struct ctf2_walk *walk, json_object *class, uint32_t index);

/* locations.c */

/* Sets the `source` of a field from the field location that is its class's property `key`. */
bool ctf2_link_source(struct ctf2_walk *walk, json_object *class, const char *key, uint32_t index);

/* layout.c */

/* Returns the field class that `class` is or, if it is an alias, names. NULL on error. */
json_object *ctf2_resolve_alias(struct ctf2_parser *parser, json_object *class);
/* Lays out the scope's field class, if the fragment has one, and sets `layout->scopes[scope]`. */
bool ctf2_lay_out_scope(struct ctf2_parser *parser, json_object *fragment, enum ctf_scope scope,
                        struct ctf2_layout *layout);

/* fragments.c */

bool ctf2_read_fragment(struct ctf2_parser *parser, json_object *fragment);
