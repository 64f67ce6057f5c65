#include "views/execution/dispatch/effect_text.h"

#include <inttypes.h>

#include "views/execution/formula/expression.h"

/* A mark is followed by numbers in decimal, each with a comma after it. */
enum { MARK_VARIABLE = 1, MARK_FUNCTION = 2 };

enum {
    /* A line has room for so many terms. What does not fit is written as `...`. */
    ASSIGNMENT_TERMS = 80,
    CONDITION_TERMS = 24,
    MAX_TARGETS = 4,
    MAX_STACK_REACH = 16, /* elements from the top */
};

struct effect_writer {
    struct text *out;
    size_t start;
    struct program *program;
    const struct effect *effect;
    struct expr_pool *pool;
    unsigned terms; /* that there is still room for */
};

static void put_expression(struct effect_writer *writer, expr e, unsigned bits);

/* The stack pointer's symbol, if the address is a constant plus `size` times a sum of it. */
static const struct expr_node *stack_index(const struct effect_writer *writer,
                                           const struct data_place *place)
{
    const struct expr_pool *pool = writer->pool;
    const struct expr_node *node = expr_at(pool, place->where);
    int shift = 0;
    while (node->op == EXPR_FIELD || node->op == EXPR_EXTEND ||
           (node->op == EXPR_ADD && expr_is_constant(pool, node->b))) {
        if (node->op == EXPR_FIELD && (node->shift < 0 || bit_length(node->ones) < 16))
            return NULL;
        shift += node->op == EXPR_FIELD ? node->shift : 0;
        node = expr_at(pool, node->a);
    }
    if (node->op != EXPR_SYMBOL || shift > 3 || 1 << shift != place->size ||
        (uint32_t)(node->value + 1) > UINT16_MAX)
        return NULL;
    const struct data_place *index = &writer->effect->places[node->a];
    return !index->where &&
                   writer->program->variables.list.items[index->variable].role == ROLE_STACK_POINTER
               ? node
               : NULL;
}

/* Writes an element of a stack whose pointer is an index. False if the place is none. */
static bool put_stack_element(struct effect_writer *writer, const struct data_place *place)
{
    const struct expr_node *index = stack_index(writer, place);
    if (!index)
        return false;
    uint64_t base = place->address - (uint64_t)((int64_t)(int32_t)index->value * place->size);
    if (!writer->program->stack_base)
        writer->program->stack_base = base;
    int64_t bytes = (int64_t)(base - writer->program->stack_base), offset = bytes / place->size;
    if (bytes % place->size || offset < -MAX_STACK_REACH || offset > MAX_STACK_REACH)
        return false;
    text_put(writer->out, "stack[sp");
    if (offset)
        text_format(writer->out, " %c %d", offset < 0 ? '-' : '+', abs((int)offset));
    text_char(writer->out, ']');
    return true;
}

static void put_place(struct effect_writer *writer, const struct data_place *place)
{
    if (!place->where) {
        text_format(writer->out, "%c%" PRIu32 ",%" PRIu64 ",%u,", MARK_VARIABLE, place->variable,
                    place->address, place->size);
        return;
    }
    if (put_stack_element(writer, place))
        return;
    text_format(writer->out, "mem%u[", 8 * place->size);
    put_expression(writer, place->where, 8 * writer->program->execution->trace->arch->word_size);
    text_char(writer->out, ']');
}

static bool write_name(void *context, expr e, struct text *out)
{
    struct effect_writer *writer = context;
    const struct expr_node *node = expr_at(writer->pool, e);
    if (node->op == EXPR_SYMBOL)
        put_place(writer, &writer->effect->places[node->a]);
    else if (node->op < EXPR_FIELD || node->op == EXPR_LOAD || node->op == EXPR_STORE)
        text_char(out, '?');
    else
        return false;
    return true;
}

/* Takes the expression's terms off `*budget`, and is false if there are too many. */
static bool fits(const struct effect_writer *writer, expr e, unsigned *budget)
{
    const struct expr_node *node = expr_at(writer->pool, e);
    if (!*budget)
        return false;
    --*budget;
    if (node->op == EXPR_SYMBOL) {
        expr where = writer->effect->places[node->a].where;
        return !where || fits(writer, where, budget);
    }
    const expr operands[] = { node->a, node->b, node->c };
    for (unsigned i = 0; i < expr_arity(node->op); i++)
        if (!fits(writer, operands[i], budget))
            return false;
    return true;
}

static void put_expression(struct effect_writer *writer, expr e, unsigned bits)
{

    struct expression_writer python = { .pool = writer->pool,
                                        .out = writer->out,
                                        .write_name = write_name,
                                        .context = writer,
                                        .assumed_bits = bits };
    expression_write(&python, e);
}

static bool take_room(struct effect_writer *writer, expr e)
{
    return !e || fits(writer, e, &writer->terms);
}

static void begin_statement(struct effect_writer *writer)
{
    if (writer->out->length > writer->start)
        text_put(writer->out, "; ");
}

/* Memory comes first, so that a stack pointer moves after the accesses that use it. */
static void put_assignments(struct effect_writer *writer)
{
    const struct effect *effect = writer->effect;
    bool is_cut = false;
    writer->terms = ASSIGNMENT_TERMS;
    const unsigned count = effect->place_count;
    for (unsigned i = 0; i < 2 * count; i++) {
        const struct data_place *place = &effect->places[i < count ? i : i - count];
        bool is_late =
            location_is(place->address, LOCATION_REGISTER) ||
            (!place->where &&
             writer->program->variables.list.items[place->variable].role == ROLE_STACK_POINTER);
        if (is_late != (i >= count) || !data_place_is_changed(place))
            continue;
        unsigned room = writer->terms;
        if (!room || !take_room(writer, place->where) || !take_room(writer, place->after)) {
            writer->terms = room;
            is_cut = true;
            continue;
        }
        writer->terms -= (unsigned)min_u64(writer->terms, 2);
        begin_statement(writer);
        put_place(writer, place);
        text_put(writer->out, " = ");
        if (place->after)
            put_expression(writer, place->after, 8 * place->size);
        else
            python_write_number(writer->out, place->constant);
    }
    if (is_cut) {
        begin_statement(writer);
        text_put(writer->out, "...");
    }
}

static void put_calls(struct effect_writer *writer)
{
    const struct effect *effect = writer->effect;
    for (unsigned i = 0; i < effect->call_count; i++) {
        if (effect->is_whole && effect->calls[i].function)
            continue;
        begin_statement(writer);
        if (effect->calls[i].function)
            text_format(writer->out, "call %c%" PRIu32 ",", MARK_FUNCTION,
                        effect->calls[i].function);
        else
            text_format(writer->out, "outside call at %" PRIu64, effect->calls[i].number);
    }
}

static void put_conditions(struct effect_writer *writer, const struct conditions *conditions)
{
    writer->terms = CONDITION_TERMS;
    for (unsigned i = 0; i < conditions->count; i++) {
        text_put(writer->out, i ? " and " : "");
        if (!take_room(writer, conditions->items[i])) {
            text_put(writer->out, "...");
            return;
        }
        put_expression(writer, conditions->items[i], 0);
    }
    text_put(writer->out, conditions->has_more ? " and ..." : "");
}

/* The positions that followed an operation, other than the one that did the first time. */
struct other_targets {
    unsigned count;
    uint64_t positions[MAX_TARGETS + 1];
};

static struct other_targets other_targets(const struct dispatchers *dispatchers,
                                          const struct operation *operation)
{
    struct other_targets others = { 0 };
    for (uint32_t i = 0; i < operation->transition_count && others.count <= MAX_TARGETS; i++) {
        uint32_t to = dispatchers->transitions.items[operation->first_transition + i].to;
        uint64_t position = dispatchers->operations.items[to].position;
        if (position != operation->first_next &&
            (!others.count || position != others.positions[others.count - 1]))
            others.positions[others.count++] = position;
    }
    return others;
}

static void put_targets(struct text *out, const struct other_targets *others)
{
    for (unsigned i = 0; i < others->count; i++) {
        text_put(out, i ? " or " : "");
        if (i == MAX_TARGETS)
            text_put(out, "...");
        else
            text_position(out, others->positions[i]);
    }
}

/* The position that is listed after the operation's, to which bytecode goes on with no `goto`. */
static uint64_t listed_next(const struct program *program, uint32_t index)
{
    const struct operation *operations = program->dispatchers->operations.items;
    for (uint32_t i = index + 1; i < program->dispatcher->end_operation; i++)
        if (operations[i].position != operations[index].position)
            return program->dispatcher->candidate.kind == DISPATCHER_VM ? operations[i].position
                                                                        : NO_POSITION;
    return NO_POSITION;
}

static void put_branch(struct effect_writer *writer, const struct conditions *conditions,
                       uint64_t next, uint64_t listed, const struct other_targets *others)
{
    struct text *out = writer->out;
    begin_statement(writer);
    text_put(out, "if ");
    if (next == listed && others->count == 1 && conditions->count == 1) {
        struct conditions opposite = {
            .count = 1, .items = { expr_with(writer->pool, EXPR_XOR, 1, conditions->items[0], 1) }
        };
        put_conditions(writer, &opposite);
        text_put(out, " goto ");
        put_targets(out, others);
        return;
    }
    put_conditions(writer, conditions);
    text_put(out, " goto ");
    text_position(out, next);
    if (others->count > 1 || (others->count && others->positions[0] != listed)) {
        text_put(out, " else ");
        put_targets(out, others);
    }
}

static void put_jump(struct effect_writer *writer, uint64_t next,
                     const struct other_targets *others)
{
    begin_statement(writer);
    text_put(writer->out, "goto ");
    if (next != NO_POSITION || !others->count) {
        text_position(writer->out, next);
        text_put(writer->out, others->count ? " or " : "");
    }
    put_targets(writer->out, others);
}

/* A flattened block's branch chooses the next state if it went each way as often as the block did.
 */
static bool branch_chooses(const struct effect_writer *writer, const struct operation *operation)
{
    const struct trace *trace = writer->program->execution->trace;
    const struct site *branch = trace_site(trace, writer->effect->branch);
    const struct transition *ways =
        &writer->program->dispatchers->transitions.items[operation->first_transition];

    if (writer->program->dispatcher->candidate.kind == DISPATCHER_VM)
        return true;
    if (operation->transition_count != 2)
        return false;
    uint64_t runs =
        trace_site(trace, trace_find_site(trace, branch->pc + branch->size, operation->first))
            ->runs;
    return runs == ways[0].count || runs == ways[1].count;
}

static void put_control(struct effect_writer *writer, uint32_t index)
{
    const struct operation *operation = &writer->program->dispatchers->operations.items[index];
    const struct other_targets others = other_targets(writer->program->dispatchers, operation);
    const uint64_t next = operation->first_next, listed = listed_next(writer->program, index);
    const struct effect *effect = writer->effect;
    bool has_path = effect->is_whole && effect->path.count;
    bool is_tested = effect->is_whole && !effect->is_computed && next != NO_POSITION;
    if (!operation->transition_count) {
        begin_statement(writer);
        text_put(writer->out, "exit");
    } else if (is_tested && effect->choice.count && (others.count || next != listed)) {
        put_branch(writer, &effect->choice, next, listed, &others);
    } else if (is_tested && effect->path.count == 1 && others.count &&
               branch_chooses(writer, operation)) {
        put_branch(writer, &effect->path, next, listed, &others);
        return;
    } else if (others.count || next != listed) {
        put_jump(writer, next, &others);
    }
    if (writer->out->length == writer->start)
        text_put(writer->out, "nothing");
    if (has_path) {
        text_put(writer->out, " (when ");
        put_conditions(writer, &effect->path);
        text_char(writer->out, ')');
    }
}

void effect_text_make(struct program *program, struct effect_finder *finder)
{
    struct text *kept = &program->effects;
    struct effect_writer writer = { kept, kept->length, program, &finder->effect, finder->pool, 0 };
    const struct step_range *range = finder->range;
    put_calls(&writer);
    if (finder->effect.is_whole) {
        put_assignments(&writer);
    } else {
        begin_statement(&writer);
        text_format(kept, "... %" PRIu64 " instructions", range->last - range->first + 1);
    }
    put_control(&writer, range->operation);
    text_char(kept, 0);
}

static uint64_t take_number(const char **at)
{
    char *end;
    uint64_t number = strtoull(*at, &end, 10);
    *at = end + 1;
    return number;
}

void effect_text_write(struct text *out, const struct program *program, size_t operation)
{
    const char marks[] = { MARK_VARIABLE, MARK_FUNCTION, 0 };
    const char *at =
        program->effects.data +
        program->effect_offsets.items[operation - program->dispatcher->first_operation];
    for (;;) {
        size_t plain = strcspn(at, marks);
        text_bytes(out, at, plain);
        at += plain;
        if (!*at)
            return;
        if (*at++ == MARK_FUNCTION) {
            text_function(out, &program->execution->names, (uint32_t)take_number(&at));
            continue;
        }
        const struct variable *variable = &program->variables.list.items[take_number(&at)];
        uint64_t address = take_number(&at);
        text_variable(out, program->execution->trace->arch, variable, address,
                      (unsigned)take_number(&at));
    }
}

void text_variable(struct text *out, const struct arch *arch, const struct variable *variable,
                   uint64_t address, unsigned size)
{
    if (variable && variable->role == ROLE_STACK_POINTER) {
        text_put(out, "sp");
    } else if (variable && location_is(variable->location, LOCATION_REGISTER)) {
        /* The processor's registers are marked, since a machine's may have the same names. */
        text_char(out, '$');
        text_put(out, arch_register_name(arch, (uint8_t)variable->location,
                                         size < arch->word_size ? PART_32 : PART_64));
    } else if (variable && variable->size == size && variable->number) {
        text_char(out, 'r');
        text_decimal(out, variable->number - 1);
    } else if (variable && variable->size == size && variable->is_local) {
        int32_t offset = (int32_t)variable->location;
        text_format(out, offset < 0 ? "local_%x" : "frame_%x", (unsigned)abs(offset));
    } else {
        text_put(out, "mem");
        text_decimal(out, 8ULL * size);
        text_char(out, '[');
        text_hex(out, address);
        text_char(out, ']');
    }
}
