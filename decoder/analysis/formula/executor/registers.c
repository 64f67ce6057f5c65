/* General and vector registers, and the bytes that vectors and memory are made of. */
#include "decoder/analysis/formula/executor/state.h"

bool registers_switch(struct executor *x, uint32_t thread)
{
    if (thread >= x->threads.count && !array_add(&x->threads, thread + 1 - x->threads.count)) {
        executor_run_out(x);
        return false;
    }
    struct thread_values **values = &x->threads.items[thread];
    if (!*values && !(*values = calloc(1, sizeof **values))) {
        executor_run_out(x);
        return false;
    }
    x->values = *values;
    x->thread = thread;
    return true;
}

bool sym_holds(const struct executor *x, unsigned slot)
{
    return slot < MAX_REGISTERS && (x->values->held >> slot & 1);
}

static void hold(struct executor *x, unsigned slot, expr value)
{
    x->values->general[slot] = value;
    x->values->held = (x->values->held & ~(1ULL << slot)) | (uint64_t)(value != NO_EXPR) << slot;
}

/* The bits of a register whose values the trace has. */
static uint64_t known_bits(const struct registers *registers, unsigned slot)
{
    return registers_know(registers, slot)                 ? UINT64_MAX
           : registers_know_part(registers, slot, PART_32) ? UINT32_MAX
                                                           : 0;
}

expr sym_register(struct executor *x, unsigned slot, unsigned bits)
{
    struct expr_pool *pool = x->context.pool;
    uint64_t known = known_bits(x->before, slot), recorded = x->before->general[slot];
    if (!sym_holds(x, slot))
        return ~known & low_bits(bits) ? expr_unknown(pool, bits)
                                       : expr_constant(pool, recorded & low_bits(bits));
    const struct expr_node *node = expr_at(pool, x->values->general[slot]);
    /* A register that this step has set is past its recorded value. */
    if (((node->value ^ recorded) & known) && !(x->written >> slot & 1) &&
        !(node->flags & EXPR_UNRECORDED))
        hold(x, slot,
             doubt_freeze(x, DOUBT_CHANGED_UNSEEN, 8 * x->arch->word_size, recorded & known, true));
    expr value = expr_settled(pool, x->values->general[slot]);
    value = expr_settled(pool, expr_low(pool, value, bits));
    x->has_seen_symbol |= expr_varies(pool, value);
    return value;
}

/* Whether it finds the first byte that passes a test, as strlen does a word or a vector at a time.
 */
static bool is_length(const struct expr_pool *pool, const struct expr_node *node)
{
    if (node->op != EXPR_LEADING_ZEROS && node->op != EXPR_TRAILING_ZEROS)
        return false;
    uint64_t ones = expr_at(pool, node->a)->ones;
    return (node->flags & EXPR_ONLY_TESTS) || !(ones & 0x7f7f7f7f7f7f7f7f) ||
           !(ones & 0xfefefefefefefefe);
}

void sym_guard_registers(struct executor *x, expr condition)
{
    x->guard = condition;
}

void sym_set_register(struct executor *x, unsigned slot, expr value)
{
    struct expr_pool *pool = x->context.pool;
    if (x->guard)
        value = expr_select(pool, x->guard, value, sym_register(x, slot, 8 * x->arch->word_size));
    const struct expr_node *node = expr_at(pool, value);
    const struct registers *after = x->context.step->after;
    uint64_t known = known_bits(after, slot), recorded = after->general[slot];
    bool is_unrecorded = node->flags & EXPR_UNRECORDED, varies = node->flags & EXPR_VARIES;

    x->written |= 1ULL << slot;
    if (is_unrecorded ? varies && known == UINT64_MAX
                      : x->has_seen_symbol && ((node->value ^ recorded) & known)) {
        value = doubt_freeze(x, is_unrecorded ? DOUBT_NOT_RECORDED : DOUBT_DISAGREES,
                             8 * x->arch->word_size, recorded & known, true);
    } else if (varies && (slot == x->arch->sp || is_length(pool, node))) {
        sym_pin(x, value);
        value = NO_EXPR;
    } else if (!varies && (known || is_unrecorded)) {
        value = NO_EXPR;
    }
    x->keeps_nodes |= value != NO_EXPR;
    hold(x, slot, value);
}

void sym_split(struct executor *x, expr value, unsigned size, byte_ref *into)
{
    const struct expr_node *node = expr_at(x->context.pool, value);
    for (unsigned i = 0; i < size; i++)
        into[i] = node->flags & EXPR_VARIES       ? value << 3 | i
                  : node->flags & EXPR_UNRECORDED ? 0
                                                  : ref_of_value((uint8_t)(node->value >> 8 * i));
}

expr sym_join(struct executor *x, const byte_ref *bytes, unsigned size)
{
    struct expr_pool *pool = x->context.pool;
    uint64_t constant = 0;
    expr joined = NO_EXPR;
    for (unsigned at = 0, run = 1; at < size; at += run, run = 1) {
        byte_ref ref = bytes[at];
        if (ref & CONSTANT_BYTE) {
            constant |= (uint64_t)(uint8_t)ref << 8 * at;
            continue;
        }
        while (at + run < size && (ref & 7) + run < 8 && bytes[at + run] == (ref ? ref + run : 0))
            run++;
        expr source = ref ? expr_settled(pool, ref_expression(ref)) : expr_unknown(pool, 8 * run);
        expr part =
            expr_field(pool, source, 8 * ((int)at - (int)(ref & 7)), low_bits(8 * run) << 8 * at);
        joined = joined ? expr_binary(pool, EXPR_OR, 64, joined, part) : part;
    }
    if (!joined)
        return expr_constant(pool, constant);
    joined = expr_settled(pool, constant ? expr_with(pool, EXPR_OR, 64, joined, constant) : joined);
    x->has_seen_symbol |= expr_varies(pool, joined);
    return joined;
}

byte_ref ref_checked(struct executor *x, byte_ref ref, int recorded, enum doubt_reason reason)
{
    int value = ref_value(x, ref);
    if (recorded < 0 || value == recorded)
        return ref;
    if (!ref_is_expression(ref) && !(ref && x->has_seen_symbol && reason == DOUBT_DISAGREES))
        return ref_of_value(recorded);
    struct expr_node *node = &x->context.pool->nodes[ref & CONSTANT_BYTE ? 0 : ref_expression(ref)];
    if (value < 0 && node->op == EXPR_SYMBOL && node->bits == 8 && !(ref & 7)) {
        /* This is the first that the trace shows of a byte of the input. */
        node->value = recorded;
        node->flags &= ~EXPR_UNRECORDED;
        return ref;
    }
    return doubt_freeze_byte(x, value < 0 ? DOUBT_NOT_RECORDED : reason, recorded);
}

static int recorded_byte(const struct registers *registers, unsigned slot, unsigned offset)
{
    if (offset >= 16 && slot - VECTOR_SLOT >= UPPER_COUNT)
        return -1;
    slot += offset < 16 ? 0 : VECTOR_COUNT;
    return registers_know(registers, slot)
               ? (uint8_t)(registers->vectors[slot - VECTOR_SLOT][offset / 8 % 2] >> offset % 8 * 8)
               : -1;
}

void sym_vector(struct executor *x, unsigned slot, unsigned offset, unsigned size, byte_ref *into)
{
    byte_ref *held = x->values->vectors[slot - VECTOR_SLOT];
    bool is_new = x->vectors_written >> (slot - VECTOR_SLOT) & 1;
    for (unsigned i = 0, at = offset; i < size; i++, at++) {
        int recorded = recorded_byte(is_new ? x->context.step->after : x->before, slot, at);
        if (!x->trusts_vectors && at < VECTOR_BYTES && held[at])
            recorded = -1;
        into[i] = at < VECTOR_BYTES ? ref_checked(x, held[at], recorded, DOUBT_CHANGED_UNSEEN) : 0;
    }
}

static void note_vector(struct executor *x, unsigned number)
{
    byte_ref any = 0;
    for (unsigned i = 0; i < VECTOR_BYTES; i++)
        any |= x->values->vectors[number][i];
    x->values->vectors_held &= ~(1U << number);
    x->values->vectors_held |= (uint32_t)(any != 0) << number;
}

void sym_set_vector(struct executor *x, unsigned slot, unsigned offset, unsigned size,
                    const byte_ref *from)
{
    const struct step *step = x->context.step;
    bool is_recorded = x->trusts_vectors || step->vectors_listed == 1ULL << (slot - VECTOR_SLOT);
    byte_ref *held = x->values->vectors[slot - VECTOR_SLOT];
    for (unsigned i = 0, at = offset; i < size && at < VECTOR_BYTES; i++, at++) {
        int recorded = is_recorded ? recorded_byte(step->after, slot, at) : -1;
        byte_ref ref = ref_checked(x, from[i], recorded, DOUBT_DISAGREES);
        held[at] = recorded < 0 || !x->trusts_vectors || ref_is_expression(ref) ? ref : 0;
    }
    x->vectors_written |= 1U << (slot - VECTOR_SLOT);
    note_vector(x, slot - VECTOR_SLOT);
}

bool registers_vary(const struct executor *x, uint64_t general, uint32_t vectors)
{
    for (general &= x->values->held; general; general &= general - 1) {
        unsigned slot = __builtin_ctzll(general);
        const struct expr_node *node = expr_at(x->context.pool, x->values->general[slot]);
        if (slot == x->arch->flags ? flags_vary(x)
                                   : (node->flags & (EXPR_VARIES | EXPR_PINNED)) == EXPR_VARIES)
            return true;
    }
    for (vectors &= x->values->vectors_held; vectors; vectors &= vectors - 1)
        for (unsigned i = 0; i < VECTOR_BYTES; i++)
            if (ref_is_expression(x->values->vectors[__builtin_ctz(vectors)][i]))
                return true;
    return false;
}

void registers_forget(struct executor *x, uint64_t general, uint32_t vectors)
{
    struct thread_values *values = x->values;
    if ((general & values->held) >> x->arch->flags & 1)
        memset(values->flags, 0, sizeof values->flags);
    values->held &= ~general;
    for (uint32_t rest = vectors & values->vectors_held; rest; rest &= rest - 1)
        memset(values->vectors[__builtin_ctz(rest)], 0, sizeof values->vectors[0]);
    values->vectors_held &= ~vectors;
}

void registers_freeze(struct executor *x, uint64_t general, uint32_t vectors)
{
    const struct registers *after = x->context.step->after;
    if (general >> x->arch->flags & 1)
        sym_set_flags(x, EVERY_FLAG, (struct flag_source){ .origin = FLAGS_UNDEFINED });
    for (general &= arch_data_registers(x->arch); general; general &= general - 1) {
        unsigned slot = __builtin_ctzll(general);
        hold(x, slot,
             doubt_freeze(x, DOUBT_NOT_UNDERSTOOD, 8 * x->arch->word_size, after->general[slot],
                          registers_know(after, slot)));
    }
    for (; vectors; vectors &= vectors - 1) {
        unsigned number = __builtin_ctz(vectors);
        for (unsigned at = 0; at < (x->arch->upper_half_count ? VECTOR_BYTES : 16); at += 8) {
            unsigned half = number + (at < 16 ? 0 : VECTOR_COUNT);
            bool is_known = recorded_byte(after, VECTOR_SLOT + number, at) >= 0;
            uint64_t value = is_known ? after->vectors[half][at / 8 % 2] : 0;
            sym_split(x, doubt_freeze(x, DOUBT_NOT_UNDERSTOOD, 64, value, is_known), 8,
                      &x->values->vectors[number][at]);
        }
        note_vector(x, number);
    }
}

void executor_set_register(struct executor *x, uint32_t thread, unsigned slot, expr value)
{
    if (registers_switch(x, thread))
        hold(x, slot, value);
}

void executor_set_vector(struct executor *x, uint32_t thread, unsigned slot, unsigned offset,
                         unsigned size, expr value)
{
    if (!registers_switch(x, thread))
        return;
    sym_split(x, value, size, &x->values->vectors[slot - VECTOR_SLOT][offset]);
    note_vector(x, slot - VECTOR_SLOT);
}

static bool look_at(struct executor *x, uint32_t thread, const struct registers *recorded)
{
    x->before = recorded;
    x->written = x->vectors_written = 0;
    return registers_switch(x, thread);
}

expr executor_register(struct executor *x, uint32_t thread, const struct registers *recorded,
                       unsigned slot)
{
    return look_at(x, thread, recorded) ? sym_register(x, slot, 8 * x->arch->word_size) : NO_EXPR;
}

expr executor_vector(struct executor *x, uint32_t thread, const struct registers *recorded,
                     unsigned slot, unsigned offset, unsigned size)
{
    byte_ref bytes[8];
    if (!look_at(x, thread, recorded))
        return NO_EXPR;
    sym_vector(x, slot, offset, size, bytes);
    return sym_join(x, bytes, size);
}
