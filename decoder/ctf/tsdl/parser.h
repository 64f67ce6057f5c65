/*
 * What the files of the TSDL front end share. Parsing gives types, which may be used many times,
 * and the blocks that use them; compiling then lays each use out as fields of the model.
 *
 * Types and members are known by their index, and 0 is none. A function that gives a type gives 0
 * once it has recorded a fault in the lexer.
 */
#pragma once

#include "decoder/ctf/diagnostics.h"
#include "decoder/ctf/tsdl/lexer.h"

enum tsdl_order { ORDER_NATIVE, ORDER_LITTLE, ORDER_BIG };

/* The place of a variant's tag or a sequence's length. */
struct tsdl_reference {
    uint32_t path, line;
    uint32_t owner; /* the structure around the declaration in which the path starts, if any */
};

struct tsdl_type {
    struct ctf_field field; /* all that does not depend on where it is used */
    enum tsdl_order order;
    bool is_character;
    uint32_t clock;      /* the name of the clock that it, or the first field within it, maps to */
    uint32_t outer_mask; /* the alignment that it asks of what holds it, less one */
    uint32_t field_count, depth;
    uint32_t element, first_member;
    uint32_t origin; /* the type under which its members are named: itself, unless it is a copy */
    struct tsdl_reference reference;
    uint32_t line;
};

struct tsdl_member {
    uint32_t name, shown_name, type, next;
    uint32_t offset; /* of its field from that of the structure or variant */
};

/* In both, the class's scopes are still types. */
struct tsdl_stream {
    struct ctf_stream_class class;
    uint32_t line;
};

struct tsdl_event {
    struct ctf_event_class class;
    uint64_t stream_id;
    bool has_stream_id;
    uint32_t line;
};

struct parser {
    struct lexer lexer;
    struct ctf_model *model;
    const char *path;
    struct ctf_messages *warnings;

    ARRAY(struct tsdl_type) types;
    ARRAY(struct tsdl_member) members;
    struct map member_names; /* a structure or variant, and a name, to the member */
    struct map type_names;   /* a lexical scope's id, and a name, to the type */
    struct map clock_names;  /* to the index in the model */
    struct map settings;     /* likewise */
    struct {
        uint32_t id, structure;
    } nesting[CTF_MAX_DEPTH + 1]; /* the open lexical scopes, from the root to `depth` */
    uint32_t depth, scopes_opened;

    uint64_t labels_tried; /* against the options of variants; it bounds the work */
    uint32_t trace_line, packet_header;
    ARRAY(struct tsdl_stream) streams;
    ARRAY(struct tsdl_event) events;
};

static inline struct tsdl_type *parser_type(const struct parser *parser, uint32_t type)
{
    return &parser->types.items[type];
}

static inline const char *parser_text(const struct parser *parser, uint32_t name)
{
    return ctf_string(parser->model, name);
}

/* names.c: the table of types, lexical scopes, members, and what references must lead to. */

uint32_t parser_add_type(struct parser *parser, const struct tsdl_type *type);
bool parser_enter(struct parser *parser, uint32_t structure);
bool parser_define(struct parser *parser, uint32_t name, uint32_t type, uint32_t line);
/* 0, and no fault, if no open scope has the name. */
uint32_t parser_lookup(const struct parser *parser, uint32_t name);
/* Appends a member after `*last`, which starts as 0. A member with no name is padding. */
bool parser_add_member(struct parser *parser, uint32_t owner, uint32_t *last, uint32_t name,
                       uint32_t type);
void parser_choose_shown_names(struct parser *parser, uint32_t owner);
/* Returns the member with that name, or else with an underscore before that name, or NULL. */
const struct tsdl_member *parser_member(const struct parser *parser, uint32_t owner,
                                        const char *name, size_t length);
/* Ties the reference of a new sequence or variant to the structures open around it. */
bool parser_bind(struct parser *parser, uint32_t type, uint32_t path, uint32_t line);
/* Whether a field of type `source` can be the tag or the length of `type`. */
bool parser_check_source(struct parser *parser, uint32_t type, uint32_t source);

/* attributes.c: expressions, and blocks of `name = value;`. */

enum value_kind { VALUE_ABSENT, VALUE_NUMBER, VALUE_STRING, VALUE_PATH, VALUE_TYPE };

struct value {
    enum value_kind kind;
    uint32_t line, key;
    uint32_t name, type;
    bool negative;
    uint64_t number; /* without its sign */
};

enum key_kind { KEY_NATURAL, KEY_INTEGER, KEY_TEXT, KEY_PATH, KEY_CHOICE, KEY_STRUCTURE };

struct key {
    const char *name; /* NULL ends a list */
    enum key_kind kind;
    /* For a choice: groups of spellings, each followed by a space. `number` is the group. */
    const char *const *groups;
};

extern const char *const tsdl_booleans[], *const tsdl_orders[];

bool tsdl_parse_expression(struct parser *parser, struct value *value);
/* Fills one of `values` for each of `keys`. With no keys, the block is the environment. */
bool tsdl_parse_attributes(struct parser *parser, const struct key *keys, struct value *values);
bool tsdl_value_to_signed(struct parser *parser, const struct value *value, int64_t *number);
bool tsdl_value_to_mask(struct parser *parser, const struct value *alignment, uint32_t *mask);

/* scalars.c: each starts after its keyword, but an enumeration at its brace. */

uint32_t tsdl_parse_integer(struct parser *parser);
uint32_t tsdl_parse_float(struct parser *parser);
uint32_t tsdl_parse_string(struct parser *parser);
uint32_t tsdl_parse_enumerators(struct parser *parser, uint32_t container);

/* declarations.c */

uint32_t tsdl_parse_type(struct parser *parser);
/* Parses through the semicolon. It may declare members only if there is an `owner`. */
bool tsdl_parse_declaration(struct parser *parser, uint32_t owner, uint32_t *last_member);

/* blocks.c */

bool tsdl_parse_document(struct parser *parser);

/* layout.c */

/* The scopes that a reference may reach, and the state that laying them out has built up. */
struct tsdl_layout {
    struct {
        uint32_t type, field;
    } scopes[CTF_SCOPE_COUNT];
    struct ctf_clock *clock; /* the stream's */
    uint32_t slot_count;
    bool has_stream_class;
};

/* Turns `*scope` from a type into the first of its new fields. */
bool tsdl_layout_scope(struct parser *parser, struct tsdl_layout *layout, enum ctf_scope which,
                       uint32_t *scope);

/* roles.c */

bool roles_find_clock(struct parser *parser, uint32_t type, struct ctf_clock *clock);
/* Gives a new field the role that its name, place and type call for. */
bool roles_assign(struct parser *parser, struct tsdl_layout *layout, enum ctf_scope scope,
                  bool outermost, uint32_t type, struct ctf_field *field);
