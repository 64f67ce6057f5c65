/* How bytes move through x86-64 instructions. */
#include <string.h>

#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"

enum { LANE = 16, HIGH = 32 /* added to a size */ };

static const struct portion stack_slot = { PLACE_MEMORY, 0, 8 };

static bool is_vex(const struct dataflow_builder *builder)
{
    return builder->statement->mnemonic[0] == 'v';
}

/* Source 0 or 1 of an operation with two, of which the older encodings overwrite the first. */
static struct portion source(const struct dataflow_builder *builder, unsigned index)
{
    return argument_portion(builder, index + is_vex(builder));
}

static const struct argument *last_argument(const struct dataflow_builder *builder)
{
    return statement_last(builder->statement);
}

static struct portion replace_first(struct dataflow_builder *builder)
{
    dataflow_replace(builder, argument_portion(builder, 0));
    return argument_portion(builder, 0);
}

static void extend(struct dataflow_builder *builder, unsigned is_signed)
{
    dataflow_extend(builder, replace_first(builder), argument_portion(builder, 1), is_signed);
}

/* movd and movq, which clear the rest of a vector. */
static void move_low(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = replace_first(builder), from = argument_portion(builder, 1);
    bool is_wide =
        (!portion_is_vector(to) && to.size == 8) || (!portion_is_vector(from) && from.size == 8);
    dataflow_copy(builder, to, portion_part(from, 0, is_wide ? 8 : size));
}

/* Writes one element of a vector. The others stay, or come from the first source. */
static struct portion write_element(struct dataflow_builder *builder, unsigned offset,
                                    unsigned size)
{
    struct portion to = argument_portion(builder, 0), others = argument_portion(builder, 1);
    if (is_vex(builder)) {
        unsigned end = offset + size;
        dataflow_replace(builder, to);
        dataflow_copy(builder, to, portion_part(others, 0, offset));
        dataflow_copy(builder, portion_part(to, end, to.size - end),
                      portion_part(others, end, to.size - end));
    }
    dataflow_write(builder, to.place, bytes_between(offset, size));
    return portion_part(to, offset, size);
}

/* movss and movsd, and the string instruction that shares a name with the second. */
static void move_scalar(struct dataflow_builder *builder, unsigned size)
{
    if (portion_is_vector(argument_portion(builder, 0)) &&
        portion_is_vector(argument_portion(builder, 1)))
        dataflow_copy(builder, write_element(builder, 0, size), source(builder, 1));
    else
        extend(builder, false);
}

static void move_half(struct dataflow_builder *builder, unsigned offset)
{
    struct portion from = source(builder, 1);
    if (!portion_is_vector(argument_portion(builder, 0)))
        dataflow_copy(builder, replace_first(builder),
                      portion_part(argument_portion(builder, 1), offset, 8));
    else
        dataflow_copy(builder, write_element(builder, offset, 8),
                      portion_is_vector(from) ? portion_part(from, 8 - offset, 8) : from);
}

static void scalar_operation(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = write_element(builder, 0, size), from = source(builder, 1);
    bool converts = strstr(builder->statement->mnemonic, "cvt");
    if (portion_is_vector(from))
        from.size = converts ? 12 - size : size;
    dataflow_mix(builder, to, from);
    if (!converts && !strstr(builder->statement->mnemonic, "sqrt"))
        dataflow_mix(builder, to, portion_part(source(builder, 0), 0, size));
}

static void insert(struct dataflow_builder *builder, unsigned size)
{
    unsigned offset =
        last_argument(builder)->number * size & (argument_portion(builder, 0).size - 1);
    dataflow_copy(builder, write_element(builder, offset, size), source(builder, 1));
}

static void extract(struct dataflow_builder *builder, unsigned size)
{
    struct portion from = argument_portion(builder, 1);
    dataflow_copy(
        builder, replace_first(builder),
        portion_part(from, last_argument(builder)->number * size & (from.size - 1), size));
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
    struct portion first = replace_first(builder), second = argument_portion(builder, 1);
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
    struct portion to = replace_first(builder);
    dataflow_reverse(builder, to, argument_portion(builder, index), 1, to.size);
}

static void elementwise(struct dataflow_builder *builder, unsigned size)
{
    const struct statement *statement = builder->statement;
    struct portion to = replace_first(builder);
    if (statement->arguments[1].is_number && statement_is(statement, "and or")) {
        int64_t mask = statement->arguments[1].number;
        dataflow_masked(builder, to, to, statement_is(statement, "or") ? ~mask : mask);
        return;
    }
    for (unsigned i = statement->count > 2; i < statement->count; i++)
        dataflow_elements(builder, to, argument_portion(builder, i), size);
}

static void shift_elements(struct dataflow_builder *builder, unsigned size)
{
    if (last_argument(builder)->is_number)
        dataflow_elements(builder, replace_first(builder), source(builder, 0), size);
}

static void shift(struct dataflow_builder *builder, unsigned how)
{
    const struct statement *statement = builder->statement;
    if (statement->count > 1 && !last_argument(builder)->is_number)
        return;
    struct portion to = replace_first(builder);
    unsigned count = statement->count > 1 ? last_argument(builder)->number : 1;
    dataflow_shift(builder, to, argument_portion(builder, statement->count > 2), how,
                   count & (to.size == 8 ? 63 : 31));
}

static void choose(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    elementwise(builder, 1);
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
    dataflow_mix(builder, replace_first(builder), carry);
    dataflow_write(builder, PLACE_FLAGS, ALL_FLAGS);
    dataflow_mix(builder, portion_part(carry, 0, 3), carry);
}

static void unpack(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = replace_first(builder);
    for (unsigned lane = 0; lane < to.size; lane += LANE) {
        unsigned half = lane + (size & HIGH ? 8 : 0);
        dataflow_interleave(builder, portion_part(to, lane, LANE),
                            portion_part(source(builder, 0), half, 8),
                            portion_part(source(builder, 1), half, 8), size % HIGH);
    }
}

static void shuffle_words(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = replace_first(builder);
    for (unsigned at = 0; at < to.size; at += 4) {
        unsigned word = last_argument(builder)->number >> at % LANE / 2 & 3;
        dataflow_copy(builder, portion_part(to, at, 4),
                      portion_part(argument_portion(builder, 1), at / LANE * LANE + 4 * word, 4));
    }
}

static void shuffle_bytes(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = replace_first(builder);
    dataflow_elements(builder, to, source(builder, 0), LANE);
    dataflow_copy(builder, to, source(builder, 1));
}

/* palignr, or a shift by whole bytes to the 'l'eft or 'r'ight. */
static void window(struct dataflow_builder *builder, unsigned kind)
{
    struct portion to = replace_first(builder), zeros = { PLACE_NONE, 0, 0 };
    struct portion low = kind == 'l' ? zeros : source(builder, kind != 'r');
    struct portion high = kind == 'r' ? zeros : source(builder, 0);
    unsigned count = last_argument(builder)->number & 0xff;
    for (unsigned lane = 0; lane < to.size && (kind != 'l' || count < LANE); lane += LANE)
        dataflow_window(builder, portion_part(to, lane, LANE), portion_part(low, lane, LANE),
                        portion_part(high, lane, LANE), kind == 'l' ? LANE - count : count);
}

static void clear_upper_halves(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    for (unsigned i = 0; i < X86_LEGACY_VECTORS; i++)
        dataflow_write(builder, PLACE_VECTOR + i, bytes_between(LANE, 64 - LANE));
}

static void set_origin(struct dataflow_builder *builder, unsigned origin)
{
    builder->dataflow->origin = origin;
}

/* A vector instruction's `v` is left off. */
static const struct dataflow_rule rules[] = {
    { "mov movabs movzx movdq* movap? movup? movnt* lddqu movsb movsw movsq lods? stos?", extend,
      false },
    { "movsx movsxd", extend, true },
    { "movd", move_low, 4 },
    { "movq", move_low, 8 },
    { "movss", move_scalar, 4 },
    { "movsd", move_scalar, 8 },
    { "movlp? movhlps", move_half, 0 },
    { "movhp? movlhps", move_half, 8 },
    { "addss subss mulss divss minss maxss sqrtss cvtsi2ss cvtsd2ss", scalar_operation, 4 },
    { "addsd subsd mulsd divsd minsd maxsd sqrtsd cvtsi2sd cvtss2sd", scalar_operation, 8 },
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
    { "and or xor not andn pand* por* pxor* andp? andnp? orp? xorp? paddb psubb pcmpeqb pcmpgtb "
      "pmin?b pmax?b",
      elementwise, 1 },
    { "paddw psubw pcmpeqw pcmpgtw pmullw", elementwise, 2 },
    { "paddd psubd pcmpeqd pcmpgtd pmulld", elementwise, 4 },
    { "paddq psubq pcmpeqq pcmpgtq pmuludq", elementwise, 8 },
    { "psllw psrlw psraw", shift_elements, 2 },
    { "pslld psrld psrad", shift_elements, 4 },
    { "psllq psrlq", shift_elements, 8 },
    { "shl sal", shift, SHIFT_LEFT },
    { "shr", shift, SHIFT_RIGHT },
    { "sar", shift, SHIFT_SIGNED },
    { "ror rorx", shift, SHIFT_ROTATE_RIGHT },
    { "rol", shift, SHIFT_ROTATE_LEFT },
    { "cmov*", choose, 0 },
    { "sbb", borrow, 0 },
    { "pinsrb", insert, 1 },
    { "pinsrw", insert, 2 },
    { "pinsrd", insert, 4 },
    { "pinsrq", insert, 8 },
    { "insert?128", insert, 16 },
    { "pextrb", extract, 1 },
    { "pextrw", extract, 2 },
    { "pextrd", extract, 4 },
    { "pextrq", extract, 8 },
    { "extract?128", extract, 16 },
    { "punpcklbw", unpack, 1 },
    { "punpcklwd", unpack, 2 },
    { "punpckldq unpcklps", unpack, 4 },
    { "punpcklqdq unpcklpd", unpack, 8 },
    { "punpckhbw", unpack, HIGH + 1 },
    { "punpckhwd", unpack, HIGH + 2 },
    { "punpckhdq unpckhps", unpack, HIGH + 4 },
    { "punpckhqdq unpckhpd", unpack, HIGH + 8 },
    { "pshufd", shuffle_words, 0 },
    { "pshufb", shuffle_bytes, 0 },
    { "palignr", window, 0 },
    { "pslldq", window, 'l' },
    { "psrldq", window, 'r' },
    { "zeroupper", clear_upper_halves, 0 },
    { "rdtsc* rdrand rdseed rdpid rdpmc rd?sbase cpuid xgetbv stmxcsr", set_origin,
      ORIGIN_MACHINE },
    { "*", NULL, 0 },
};

static bool may_rotate_by_zero(const struct statement *statement)
{
    const struct argument *count = &statement->arguments[1];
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

void x86_64_dataflow(struct dataflow_builder *builder)
{
    const struct statement *statement = builder->statement;
    choose_flags(builder);
    if (uses_hidden(statement))
        builder->dataflow->origin = ORIGIN_HIDDEN;
    else if (!argument_has(&statement->arguments[0], "{") &&
             !argument_has(last_argument(builder), "{"))
        dataflow_apply_rules(builder, rules, statement->mnemonic + is_vex(builder));
}
