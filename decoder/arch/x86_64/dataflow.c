/* How bytes move through x86-64's general registers and flags. */
#include <string.h>

#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"

static const struct portion stack_slot = { PLACE_MEMORY, 0, 8 };

static void extend(struct dataflow_builder *builder, unsigned is_signed)
{
    dataflow_extend(builder, dataflow_replace_first(builder), argument_portion(builder, 1),
                    is_signed);
}

static void push(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
    dataflow_copy(builder, stack_slot, argument_portion(builder, 0));
}

static void pop(struct dataflow_builder *builder, unsigned is_leave)
{
    struct portion to = is_leave ? (struct portion){ X86_RBP, 0, 8 } : argument_portion(builder, 0);
    dataflow_replace(builder, to);
    dataflow_copy(builder, to, stack_slot);
}

static void exchange(struct dataflow_builder *builder, unsigned adds)
{
    struct portion first = dataflow_replace_first(builder), second = argument_portion(builder, 1);
    dataflow_replace(builder, second);
    dataflow_copy(builder, second, first);
    dataflow_elements(builder, first, second, adds ? first.size : 1);
    if (adds)
        dataflow_mix(builder, first, first);
}

static void widen_accumulator(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = { X86_RAX, 0, 2 * size };
    dataflow_replace(builder, to);
    dataflow_extend(builder, to, portion_part(to, 0, size), true);
}

static void reverse(struct dataflow_builder *builder, unsigned index)
{
    struct portion to = dataflow_replace_first(builder);
    dataflow_reverse(builder, to, argument_portion(builder, index), 1, to.size);
}

static void bitwise(struct dataflow_builder *builder, unsigned unused)
{
    const struct statement *statement = builder->statement;
    struct portion to = dataflow_replace_first(builder);
    (void)unused;
    if (statement->arguments[1].is_number && statement_is(statement, "and or")) {
        int64_t mask = statement->arguments[1].number;
        dataflow_masked(builder, to, to, statement_is(statement, "or") ? ~mask : mask);
        return;
    }
    for (unsigned i = statement->count > 2; i < statement->count; i++)
        dataflow_copy(builder, to, argument_portion(builder, i));
}

static void shift(struct dataflow_builder *builder, unsigned how)
{
    const struct statement *statement = builder->statement;
    if (statement->count > 1 && !statement_last(builder->statement)->is_number)
        return;
    struct portion to = dataflow_replace_first(builder);
    unsigned count = statement->count > 1 ? statement_last(builder->statement)->number : 1;
    dataflow_shift(builder, to, argument_portion(builder, statement->count > 2), how,
                   count & (to.size == 8 ? 63 : 31));
}

static void choose(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    bitwise(builder, 0);
    struct portion to = argument_portion(builder, 0);
    dataflow_move(builder, (struct move){ builder->flags_read, portion_bytes(to), PLACE_FLAGS,
                                          to.place, MOVE_MIX, 0 });
}

/* sbb of a register with itself spreads the carry, whatever the register held. */
static void borrow(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = argument_portion(builder, 0), from = argument_portion(builder, 1),
                   carry = { PLACE_FLAGS, 0, 1 };
    if (to.place != from.place || to.offset != from.offset)
        return;
    dataflow_mix(builder, dataflow_replace_first(builder), carry);
    dataflow_write(builder, PLACE_FLAGS, ALL_FLAGS);
    dataflow_mix(builder, portion_part(carry, 0, 3), carry);
}

static void set_origin(struct dataflow_builder *builder, unsigned origin)
{
    builder->dataflow->origin = origin;
}

/* An instruction that leaves a 32-bit destination alone does not clear its upper half either. */
static void keep_upper_half(struct dataflow_builder *builder, struct portion result,
                            struct portion decider)
{
    if (result.place >= PLACE_FLAGS || result.size != 4)
        return;
    dataflow_copy(builder, portion_part(result, 4, 4), portion_part(result, 4, 4));
    dataflow_mix(builder, portion_part(result, 4, 4), decider);
}

/* With a repeat prefix and a count of zero, lods loads nothing. */
static void load_string(struct dataflow_builder *builder, unsigned unused)
{
    struct portion to = argument_portion(builder, 0);
    (void)unused;
    extend(builder, false);
    if (builder->insn->traits & INSN_REPEATS) {
        dataflow_copy(builder, to, to);
        keep_upper_half(builder, to, (struct portion){ PLACE_NONE, 0, 0 });
    }
}

/* bsf and bsr keep the old value if the source is zero. The flags tell only of the source. */
static void write_unless_failed(struct dataflow_builder *builder, unsigned unused)
{
    struct portion to = dataflow_replace_first(builder), from = argument_portion(builder, 1);
    (void)unused;
    dataflow_mix(builder, to, from);
    dataflow_copy(builder, to, to);
    keep_upper_half(builder, to, from);
    if (statement_is(builder->statement, "bs?")) {
        dataflow_write(builder, PLACE_FLAGS, ALL_FLAGS);
        dataflow_mix(builder, (struct portion){ PLACE_FLAGS, 0, 3 }, from);
    }
}

/* The accumulator is written only if the comparison fails, and the destination only if it holds. */
static void compare_exchange(struct dataflow_builder *builder, unsigned unused)
{
    struct portion compared = argument_portion(builder, 0);
    bool is_pair = statement_is(builder->statement, "cmpxchg8b");
    const struct portion results[] = { { X86_RAX, 0, is_pair ? 4 : compared.size },
                                       is_pair ? (struct portion){ X86_RDX, 0, 4 } : compared };
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i].place == PLACE_MEMORY)
            continue;
        const struct portion inputs[] = { compared, results[0],
                                          is_pair ? results[1] : argument_portion(builder, 1) };
        dataflow_replace(builder, results[i]);
        for (size_t j = 0; j < COUNT_OF(inputs); j++) {
            if (j == 2 && !i && !is_pair) /* the accumulator never gets the new value */
                break;
            dataflow_mix(builder, results[i], inputs[j]);
            keep_upper_half(builder, results[i], inputs[j]);
        }
    }
}

static void shift_double(struct dataflow_builder *builder, unsigned shift)
{
    struct portion to = argument_portion(builder, 0), filler = argument_portion(builder, 1);
    unsigned width = 8 * to.size,
             count = statement_last(builder->statement)->number & (to.size == 8 ? 63 : 31);
    if (!statement_last(builder->statement)->is_number || count > width)
        return;
    dataflow_replace(builder, to);
    dataflow_shift(builder, to, to, shift, count);
    dataflow_shift(builder, to, filler, shift == SHIFT_LEFT ? SHIFT_RIGHT : SHIFT_LEFT,
                   width - count);
}

static const struct dataflow_rule rules[] = {
    { "mov movabs movzx movnti movsb movsw movsq stos?", extend, false },
    { "lods?", load_string, 0 },
    { "movsx movsxd", extend, true },
    { "push", push, 0 },
    { "pop", pop, false },
    { "leave", pop, true },
    { "xchg", exchange, false },
    { "xadd", exchange, true },
    { "cbw", widen_accumulator, 1 },
    { "cwde", widen_accumulator, 2 },
    { "cdqe", widen_accumulator, 4 },
    { "bswap", reverse, 0 },
    { "movbe", reverse, 1 },
    { "and or xor not andn", bitwise, 0 },
    { "shl sal", shift, SHIFT_LEFT },
    { "shr", shift, SHIFT_RIGHT },
    { "sar", shift, SHIFT_SIGNED },
    { "ror rorx", shift, SHIFT_ROTATE_RIGHT },
    { "rol", shift, SHIFT_ROTATE_LEFT },
    { "cmov*", choose, 0 },
    { "sbb", borrow, 0 },
    { "shld", shift_double, SHIFT_LEFT },
    { "shrd", shift_double, SHIFT_RIGHT },
    { "bsf bsr lar lsl rdssp?", write_unless_failed, 0 },
    { "cmpxchg cmpxchg8b", compare_exchange, 0 },
    { "rdtsc* rdrand rdseed rdpid rdpmc rd?sbase cpuid xgetbv stmxcsr vstmxcsr umwait tpause",
      set_origin, ORIGIN_MACHINE },
    { "*", x86_64_vector_dataflow, 0 },
};

static bool may_rotate_by_zero(const struct statement *statement)
{
    const struct operand_text *count = &statement->arguments[1];
    return statement_is(statement, "rcl rcr") ||
           (statement->count > 1 && count->number % 32 == 0 && statement_is(statement, "rol ror"));
}

static void choose_flags(struct dataflow_builder *builder)
{
    static const struct {
        const char *mnemonics;
        uint8_t read, written;
    } uses[] = {
        { "adc sbb jb jae setb setae cmovb cmovae", FLAG_CARRY, ALL_FLAGS },
        { "jbe ja setbe seta cmovbe cmova", FLAG_CARRY | FLAG_OTHERS, 0 },
        { "jl* jg* setl* setg* cmovl* cmovg*", FLAG_OVERFLOW | FLAG_OTHERS, 0 },
        { "jo jno seto setno cmovo cmovno adox", FLAG_OVERFLOW, FLAG_OVERFLOW },
        { "j* set* cmov*", FLAG_OTHERS, 0 },
        { "inc dec", 0, FLAG_OVERFLOW | FLAG_OTHERS },
        { "bt bt? clc stc cmc adcx", FLAG_CARRY, FLAG_CARRY },
        { "rol ror rcl rcr", FLAG_CARRY, FLAG_CARRY | FLAG_OVERFLOW },
        { "cld std cli sti", 0, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (statement_is(builder->statement, uses[i].mnemonics)) {
            builder->flags_read = uses[i].read;
            builder->flags_written = uses[i].written;
            builder->flags_kept = may_rotate_by_zero(builder->statement) ? ALL_FLAGS : 0;
            return;
        }
    }
}

/* Whether it uses x87, MMX or a mask register's value. */
static bool uses_hidden(const struct statement *statement)
{
    for (unsigned i = 0; i < statement->count; i++)
        if (!strncmp(statement->arguments[i].text, "mm", 2) ||
            statement->arguments[i].text[0] == 'k')
            return true;
    return statement_is(statement, "f* xsave* xrstor*");
}

/* The area is too large for a set of bytes, so the vectors in it are not followed. */
static void save_vectors(struct dataflow_builder *builder)
{
    unsigned size = statement_is(builder->statement, "fx*") ? 16 : 32;
    for (unsigned i = 0; i < X86_LEGACY_VECTORS; i++)
        dataflow_mix(builder, (struct portion){ PLACE_NONE, 0, 1 },
                     (struct portion){ PLACE_VECTOR + i, 0, size });
}

void x86_64_dataflow(struct dataflow_builder *builder)
{
    const struct statement *statement = builder->statement;
    choose_flags(builder);
    if (statement_is(statement, "xsave* fxsave*"))
        save_vectors(builder);
    if (uses_hidden(statement))
        builder->dataflow->origin = ORIGIN_HIDDEN;
    else
        dataflow_apply_rules(builder, rules, statement->mnemonic);
}
