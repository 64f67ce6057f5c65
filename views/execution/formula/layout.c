#include "views/execution/formula/layout.h"

enum { LINE_LENGTH = 88, NAME_LENGTH = 4 };

bool layout_input_word(const struct expr_pool *pool, expr e, struct input_word *word)
{
    const struct expr_node *node = expr_at(pool, e);
    struct fields fields;
    if (!(node->flags & EXPR_DISJOINT) ||
        (node->ones != 0xffff && node->ones != UINT32_MAX && node->ones != UINT64_MAX))
        return false;
    expr_fields(pool, e, &fields);
    unsigned size = bit_length(node->ones) / 8;
    uint32_t names[8] = { 0 };
    if (fields.count != size || fields.constant)
        return false;
    for (unsigned i = 0; i < size; i++) {
        const struct field *field = &fields.items[i];
        const struct expr_node *source = expr_at(pool, field->source);
        if (source->op != EXPR_SYMBOL || source->bits != 8 || field->shift % 8 ||
            field->mask != shifted_by(0xff, field->shift))
            return false;
        names[field->shift / 8] = source->a;
    }
    *word =
        (struct input_word){ min_u64(names[0], names[size - 1]), 8 * size, names[0] > names[1] };
    for (unsigned i = 0; i < size; i++)
        if (names[word->is_big_endian ? size - 1 - i : i] != word->name + formula_symbol_name(0, i))
            return false;
    return true;
}

static void use(struct node_layout *layout, expr e)
{
    layout[e].uses += layout[e].uses < 2;
}

static void use_table(const struct expr_pool *pool, struct node_layout *layout, expr table)
{
    const struct expr_node *node = expr_at(pool, table);
    const expr *entries = expr_entries(pool, table);
    layout[table].is_local = node->c != NO_EXPR;
    for (uint32_t i = 0; i < node->b; i++) {
        layout[table].is_partial |= !entries[i];
        layout[table].is_local |= entries[i] && !expr_is_constant(pool, entries[i]);
        if (entries[i] && !node->c)
            use(layout, entries[i]);
    }
    if (node->c)
        use(layout, node->c);
}

/* Whether the store makes an entry unknown, which the program leaves until it is read. */
static bool stores_unknown(const struct expr_pool *pool, const struct expr_node *node)
{
    return node->op == EXPR_STORE &&
           (expr_at(pool, node->c)->flags & (EXPR_VARIES | EXPR_UNRECORDED)) == EXPR_UNRECORDED;
}

static void count_uses(const struct formula *formula, struct node_layout *layout)
{
    const struct expr_pool *pool = formula->pool;
    const struct executor_findings *findings = executor_findings(formula->executor);
    struct input_word word;
    for (size_t i = 0; i < formula->pieces.count; i++)
        use(layout, formula->pieces.items[i].value);
    for (size_t i = 0; i < findings->conditions.count; i++)
        use(layout, findings->conditions.items[i].holds);
    for (expr e = pool->count; e-- > 0;) {
        const struct expr_node *node = expr_at(pool, e);
        if (!layout[e].uses || (layout[e].is_input_word = layout_input_word(pool, e, &word)))
            continue;
        const expr operands[] = { node->a, node->b, node->c };
        layout[e].is_partial = stores_unknown(pool, node);
        for (unsigned i = 0;
             i < expr_arity(node->op) - layout[e].is_partial && i < COUNT_OF(operands); i++)
            use(layout, operands[i]);
        if (node->op == EXPR_TABLE)
            use_table(pool, layout, e);
    }
}

static unsigned own_length(const struct expr_node *node)
{
    switch (node->op) {
    case EXPR_CONSTANT: return node->value < 10 ? 1 : 2 + (bit_length(node->value) + 3) / 4;
    case EXPR_ADD:
    case EXPR_SUB:
    case EXPR_MUL:
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_XOR: return 4;
    case EXPR_LOAD: return 2;
    case EXPR_FIELD: return node->shift ? 12 : 8;
    default: return 9;
    }
}

/* Gives lines to the longest operands until the node's text is short enough. */
static unsigned fit_operands(const struct expr_node *node, struct node_layout *layout)
{
    const expr operands[] = { node->a, node->b, node->c };
    for (;;) {
        unsigned length = own_length(node);
        struct node_layout *longest = NULL;
        for (unsigned i = 0; i < expr_arity(node->op) && i < COUNT_OF(operands); i++) {
            struct node_layout *operand = &layout[operands[i]];
            length += operand->has_line ? NAME_LENGTH : operand->length;
            if (!operand->has_line && (!longest || operand->length > longest->length))
                longest = operand;
        }
        if (length <= LINE_LENGTH || !longest)
            return length;
        longest->has_line = true;
    }
}

struct node_layout *layout_make(const struct formula *formula, struct error *error)
{
    const struct expr_pool *pool = formula->pool;
    struct node_layout *layout = calloc(pool->count, sizeof *layout);
    if (!layout) {
        (void)fail_memory(error);
        return NULL;
    }
    count_uses(formula, layout);
    for (expr e = 0; e < pool->count; e++) {
        const struct expr_node *node = expr_at(pool, e);
        struct node_layout *own = &layout[e];
        if (!own->uses)
            continue;
        own->length = own->is_input_word ? 14 : fit_operands(node, layout);
        if (node->op == EXPR_STORE) {
            own->is_partial |= layout[node->a].is_partial;
            own->is_local = true;
        }
        /* A table is changed in place, so what is read from it must be read at once. */
        own->has_line = node->op == EXPR_TABLE || node->op == EXPR_STORE ||
                        node->op == EXPR_FROZEN ||
                        (node->op == EXPR_LOAD && expr_at(pool, node->a)->op == EXPR_STORE) ||
                        (own->uses > 1 && expr_arity(node->op));
    }
    return layout;
}
