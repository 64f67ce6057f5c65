/*
 * What each location means to one dispatcher's program: whether it holds the program's data, or
 * only serves the dispatch. That is judged from the first step of each operation.
 */
#pragma once

#include "decoder/analysis/dispatch/footprint.h"

enum variable_role {
    ROLE_DATA,
    ROLE_STACK_POINTER, /* data that goes up and down in small steps */
    ROLE_CONTROL,       /* the position, or what the dispatch decodes from the bytecode */
    ROLE_FIXED,         /* a pointer or constant that no step changes */
    ROLE_SCRATCH,       /* no step reads what another left there */
};

struct variable {
    uint64_t location;
    uint64_t array;   /* the start of the array in which the bytecode has named it, or 0 */
    uint64_t address; /* at which it was seen then */
    uint32_t uses;    /* by the bytecode naming it */
    uint32_t number;  /* 1 more than its index among the machine's registers, or 0 */
    uint8_t role, size;
    bool is_written;
    bool is_local; /* it is only accessed as a fixed place in a stack frame */
};

/* A zeroed one is empty. Once it is complete, any thread may read it. */
struct variables {
    ARRAY(struct variable) list;
    struct map places; /* 1 more than the index in the list, by location */
};

typedef ARRAY(struct step_range) step_ranges;

/* `firsts` are the first steps of the operations, in order. */
bool variables_find(struct variables *variables, const struct trace *trace,
                    const struct candidates *candidates, const step_ranges *firsts,
                    struct task *task);

/* NULL if no first step used the location. */
static inline struct variable *variables_at(const struct variables *variables, uint64_t location)
{
    const uint64_t *place = map_find(&variables->places, location);
    return place ? &variables->list.items[*place - 1] : NULL;
}

/* Adds the location as data if it is new. NULL if memory ran out. */
struct variable *variables_add(struct variables *variables, uint64_t location, unsigned size);

/* Numbers the elements of the array that the bytecode names most, as the machine's registers. */
bool variables_number(struct variables *variables);

static inline bool role_is_data(enum variable_role role)
{
    return role <= ROLE_STACK_POINTER;
}

void variables_saved(struct variables *variables, struct saved *saved);
void variables_free(struct variables *variables);
