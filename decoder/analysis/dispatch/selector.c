#include "decoder/analysis/dispatch/selector.h"

#include "decoder/arch/statement.h"

enum {
    MAX_AGE = 160, /* in instructions, of a value that still counts as part of the decision */
    MAX_ANCESTORS = 48,
    SMALL = 1 << 20,
    MAX_SUBTRACTION_AGE = 3,
    MAX_DEPTH_OF_SAMENESS = 3,
};

/* The values that one was made from, visited from the latest back. */
struct ancestors {
    const struct origins *origins;
    uint64_t oldest;
    unsigned count, visited;
    uint32_t waiting[MAX_ANCESTORS * MAX_INPUTS];
};

static void ancestors_begin(struct ancestors *ancestors, const struct origins *origins, uint32_t id)
{
    uint64_t number = origins_value(origins, id)->number;
    ancestors->origins = origins;
    ancestors->oldest = number - min_u64(number, MAX_AGE);
    ancestors->count = id != NO_VALUE;
    ancestors->visited = 0;
    ancestors->waiting[0] = id;
}

static void ancestors_add(struct ancestors *ancestors, uint32_t id)
{
    if (!id || origins_value(ancestors->origins, id)->number < ancestors->oldest)
        return;
    unsigned at = ancestors->count;
    while (at && ancestors->waiting[at - 1] > id)
        at--;
    if (at && ancestors->waiting[at - 1] == id)
        return;
    memmove(&ancestors->waiting[at + 1], &ancestors->waiting[at],
            (ancestors->count++ - at) * sizeof id);
    ancestors->waiting[at] = id;
}

static uint32_t ancestors_next(struct ancestors *ancestors)
{
    if (!ancestors->count || ++ancestors->visited == MAX_ANCESTORS)
        return NO_VALUE;
    uint32_t id = ancestors->waiting[--ancestors->count];
    const struct value *value = origins_value(ancestors->origins, id);
    /* An earlier load of the same bytes is no part of how this one came about. */
    unsigned inputs = value->kind == VALUE_LOAD && !value->store_site ? STORED_INPUT : MAX_INPUTS;
    for (unsigned i = value->is_local ? STORED_INPUT : 0; i < inputs; i++)
        ancestors_add(ancestors, value->inputs[i]);
    return id;
}

uint32_t selector_of(const struct origins *origins, const struct comparison *tested,
                     uint32_t branch)
{
    const struct value *sum = origins_value(origins, tested->value);
    const char *text = trace_disassembly(origins->trace, branch);
    char mnemonic[MNEMONIC_SIZE] = { 0 };
    memcpy(mnemonic, text, min_u64(strcspn(text, " "), sizeof mnemonic - 1));
    bool is_subtraction =
        sum->kind == VALUE_SUM && sum->inputs[0] &&
        tested->number - sum->number <= MAX_SUBTRACTION_AGE &&
        mnemonic_is(mnemonic, "ja jae jb jbe b.hi b.hs b.lo b.ls bhi* bhs* blo* bls*") &&
        !origins_value(origins, sum->inputs[0])->was_selector;
    return is_subtraction ? sum->inputs[0] : tested->value;
}

/* The load of which the value is a copy, but for sums and exclusive ors, or NO_VALUE. */
static uint32_t encoded_load(const struct origins *origins, uint32_t id, bool passes_locals)
{
    for (unsigned i = 0; id && i < MAX_ANCESTORS; i++) {
        const struct value *value = origins_value(origins, id);
        if (value->was_selector || value->kind == VALUE_SELECT || value->kind == VALUE_OTHER)
            break;
        if (value->kind == VALUE_LOAD && !(value->is_local && passes_locals))
            return id;
        id = value->inputs[value->kind == VALUE_LOAD ? STORED_INPUT : 0];
    }
    return NO_VALUE;
}

bool selector_is_related(const struct origins *origins, uint32_t a, uint32_t b)
{
    for (int passes_locals = 0; passes_locals < 2; passes_locals++) {
        uint32_t load = encoded_load(origins, a, passes_locals);
        if (load && load == encoded_load(origins, b, passes_locals))
            return true;
    }
    return selector_is_same(origins, a, b);
}

static bool is_same(const struct origins *origins, uint32_t a, uint32_t b, unsigned depth)
{
    a = origins_source(origins, a), b = origins_source(origins, b);
    const struct value *first = origins_value(origins, a), *second = origins_value(origins, b);
    if (a == b)
        return true;
    if (!depth || first->kind != second->kind ||
        (first->kind != VALUE_OTHER && first->kind != VALUE_XOR) || first->bits != second->bits ||
        !first->inputs[0])
        return false;
    for (unsigned i = 0; i < MAX_INPUTS; i++)
        if (!is_same(origins, first->inputs[i], second->inputs[i], depth - 1))
            return false;
    return true;
}

bool selector_is_same(const struct origins *origins, uint32_t a, uint32_t b)
{
    return a && b && is_same(origins, a, b, MAX_DEPTH_OF_SAMENESS);
}

bool selector_feeds(const struct origins *origins, uint32_t selector, uint32_t target)
{
    struct ancestors ancestors;
    ancestors_begin(&ancestors, origins, selector ? target : NO_VALUE);
    /* What lies beyond the table and one more load only says where the selector was found. */
    for (uint32_t id, loads = 0; loads < 2 && (id = ancestors_next(&ancestors));) {
        const struct value *value = origins_value(origins, id);
        if (selector_is_related(origins, id, selector))
            return true;
        loads += value->kind == VALUE_LOAD && !value->is_local;
    }
    return false;
}

uint32_t selector_table_entry(const struct origins *origins, uint32_t target)
{
    struct ancestors ancestors;
    ancestors_begin(&ancestors, origins, target);
    for (uint32_t id; (id = ancestors_next(&ancestors));)
        if (origins_value(origins, id)->kind == VALUE_LOAD && !origins_value(origins, id)->is_local)
            return id;
    return NO_VALUE;
}

/* The input through which a selector's history goes on, or NO_VALUE. */
static uint32_t main_input(const struct origins *origins, uint32_t id)
{
    const struct value *value = origins_value(origins, id);
    if (value->kind == VALUE_SELECT)
        return NO_VALUE;
    if (value->kind == VALUE_LOAD && value->store_site && !origins_array(origins, id))
        return value->inputs[STORED_INPUT];
    if (value->kind == VALUE_LOAD && !origins_array(origins, id))
        return NO_VALUE;
    /* Of an array and its index, or a table's address and an entry, the smaller is what varies. */
    uint32_t smallest = NO_VALUE;
    for (unsigned i = 0; i < (value->kind == VALUE_LOAD ? STORED_INPUT : MAX_INPUTS); i++) {
        bool is_small = origins_value(origins, value->inputs[i])->bits + SMALL < 2 * SMALL;
        if (value->inputs[i] && (!smallest || is_small))
            smallest = value->inputs[i];
    }
    return smallest;
}

uint32_t selector_setter(struct origins *origins, uint32_t id)
{
    uint32_t setter = NO_SITE;
    for (unsigned i = 0; id && i < MAX_ANCESTORS; i++, id = main_input(origins, id)) {
        struct value *value = origins_value(origins, id);
        if (value->was_selector || value->kind == VALUE_OUTSIDE)
            break;
        value->was_selector = true;
        setter = value->site;
    }
    return setter;
}

uint16_t selector_loads(const struct origins *origins, uint32_t id,
                        struct selector_load loads[MAX_SELECTOR_LOADS])
{
    struct ancestors ancestors;
    ancestors_begin(&ancestors, origins, id);
    uint16_t count = 0;
    while (count < MAX_SELECTOR_LOADS && (id = ancestors_next(&ancestors))) {
        const struct value *value = origins_value(origins, id);
        bool is_text = value->size == 1 && (value->bits - ' ' <= '~' - ' ' || value->bits == '\n');
        if (value->kind == VALUE_LOAD && !value->is_local)
            loads[count++] = (struct selector_load){ value->address, value->number, value->site,
                                                     is_text, origins_array(origins, id) != 0 };
    }
    return count;
}
