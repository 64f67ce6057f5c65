/* How bytes move through x86-64 instructions. */
#include <string.h>

#include "decoder/arch/plan.h"
#include "decoder/base/bytes.h"

enum { RAX = 0, RBP = 14, LANE = 16, LEGACY_VECTORS = 16, HIGH = 32 /* added to a size */ };

static const struct piece stack_slot = { PLACE_MEMORY, 0, 8 };

static bool is_vex(const struct plan *plan)
{
    return plan->statement->mnemonic[0] == 'v';
}

/* Source 0 or 1 of an operation with two, of which the older encodings overwrite the first. */
static struct piece source(const struct plan *plan, unsigned index)
{
    return plan_piece(plan, index + is_vex(plan));
}

static const struct argument *last_argument(const struct plan *plan)
{
    return &plan->statement->arguments[plan->statement->count ? plan->statement->count - 1 : 0];
}

static struct piece replace_first(struct plan *plan)
{
    plan_replace(plan, plan_piece(plan, 0));
    return plan_piece(plan, 0);
}

static void extend(struct plan *plan, unsigned is_signed)
{
    plan_extend(plan, replace_first(plan), plan_piece(plan, 1), is_signed);
}

/* movd and movq, which clear the rest of a vector. */
static void move_low(struct plan *plan, unsigned size)
{
    struct piece to = replace_first(plan), from = plan_piece(plan, 1);
    bool is_wide =
        (!piece_is_vector(to) && to.size == 8) || (!piece_is_vector(from) && from.size == 8);
    plan_copy(plan, to, piece_part(from, 0, is_wide ? 8 : size));
}

/* Writes one element of a vector. The others stay, or come from the first source. */
static struct piece write_element(struct plan *plan, unsigned offset, unsigned size)
{
    struct piece to = plan_piece(plan, 0), others = plan_piece(plan, 1);
    if (is_vex(plan)) {
        unsigned end = offset + size;
        plan_replace(plan, to);
        plan_copy(plan, to, piece_part(others, 0, offset));
        plan_copy(plan, piece_part(to, end, to.size - end), piece_part(others, end, to.size - end));
    }
    plan_write(plan, to.place, bytes_between(offset, size));
    return piece_part(to, offset, size);
}

/* movss and movsd, and the string instruction that shares a name with the second. */
static void move_scalar(struct plan *plan, unsigned size)
{
    if (piece_is_vector(plan_piece(plan, 0)) && piece_is_vector(plan_piece(plan, 1)))
        plan_copy(plan, write_element(plan, 0, size), source(plan, 1));
    else
        extend(plan, false);
}

static void move_half(struct plan *plan, unsigned offset)
{
    struct piece from = source(plan, 1);
    if (!piece_is_vector(plan_piece(plan, 0)))
        plan_copy(plan, replace_first(plan), piece_part(plan_piece(plan, 1), offset, 8));
    else
        plan_copy(plan, write_element(plan, offset, 8),
                  piece_is_vector(from) ? piece_part(from, 8 - offset, 8) : from);
}

static void scalar_operation(struct plan *plan, unsigned size)
{
    struct piece to = write_element(plan, 0, size), from = source(plan, 1);
    bool converts = strstr(plan->statement->mnemonic, "cvt");
    if (piece_is_vector(from))
        from.size = converts ? 12 - size : size;
    plan_mix(plan, to, from);
    if (!converts && !strstr(plan->statement->mnemonic, "sqrt"))
        plan_mix(plan, to, piece_part(source(plan, 0), 0, size));
}

static void insert(struct plan *plan, unsigned size)
{
    unsigned offset = last_argument(plan)->number * size & (plan_piece(plan, 0).size - 1);
    plan_copy(plan, write_element(plan, offset, size), source(plan, 1));
}

static void extract(struct plan *plan, unsigned size)
{
    struct piece from = plan_piece(plan, 1);
    plan_copy(plan, replace_first(plan),
              piece_part(from, last_argument(plan)->number * size & (from.size - 1), size));
}

static void push(struct plan *plan, unsigned unused)
{
    (void)unused;
    plan_write(plan, PLACE_MEMORY, UINT64_MAX);
    plan_copy(plan, stack_slot, plan_piece(plan, 0));
}

static void pop(struct plan *plan, unsigned is_leave)
{
    struct piece to = is_leave ? (struct piece){ RBP, 0, 8 } : plan_piece(plan, 0);
    plan_replace(plan, to);
    plan_copy(plan, to, stack_slot);
}

static void exchange(struct plan *plan, unsigned adds)
{
    struct piece first = replace_first(plan), second = plan_piece(plan, 1);
    plan_replace(plan, second);
    plan_copy(plan, second, first);
    plan_elements(plan, first, second, adds ? first.size : 1);
    if (adds)
        plan_mix(plan, first, first);
}

static void widen_accumulator(struct plan *plan, unsigned size)
{
    struct piece to = { RAX, 0, 2 * size };
    plan_replace(plan, to);
    plan_extend(plan, to, piece_part(to, 0, size), true);
}

static void reverse(struct plan *plan, unsigned index)
{
    struct piece to = replace_first(plan);
    plan_reverse(plan, to, plan_piece(plan, index), 1, to.size);
}

static void elementwise(struct plan *plan, unsigned size)
{
    const struct statement *statement = plan->statement;
    struct piece to = replace_first(plan);
    if (statement->arguments[1].is_number && statement_is(statement, "and or")) {
        int64_t mask = statement->arguments[1].number;
        plan_masked(plan, to, to, statement_is(statement, "or") ? ~mask : mask);
        return;
    }
    for (unsigned i = statement->count > 2; i < statement->count; i++)
        plan_elements(plan, to, plan_piece(plan, i), size);
}

static void shift_elements(struct plan *plan, unsigned size)
{
    if (last_argument(plan)->is_number)
        plan_elements(plan, replace_first(plan), source(plan, 0), size);
}

static void shift(struct plan *plan, unsigned how)
{
    const struct statement *statement = plan->statement;
    if (statement->count > 1 && !last_argument(plan)->is_number)
        return;
    struct piece to = replace_first(plan);
    unsigned count = statement->count > 1 ? last_argument(plan)->number : 1;
    plan_shift(plan, to, plan_piece(plan, statement->count > 2), how,
               count & (to.size == 8 ? 63 : 31));
}

static void choose(struct plan *plan, unsigned unused)
{
    (void)unused;
    elementwise(plan, 1);
    struct piece to = plan_piece(plan, 0);
    plan_move(plan, (struct move){ plan->flags_read, piece_bytes(to), PLACE_FLAGS, to.place,
                                   MOVE_MIX, 0 });
}

/* sbb of a register with itself spreads the carry, whatever the register held. */
static void borrow(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = plan_piece(plan, 0), from = plan_piece(plan, 1),
                 carry = { PLACE_FLAGS, 0, 1 };
    if (to.place != from.place || to.offset != from.offset)
        return;
    plan_mix(plan, replace_first(plan), carry);
    plan_write(plan, PLACE_FLAGS, ALL_FLAGS);
    plan_mix(plan, piece_part(carry, 0, 3), carry);
}

static void unpack(struct plan *plan, unsigned size)
{
    struct piece to = replace_first(plan);
    for (unsigned lane = 0; lane < to.size; lane += LANE) {
        unsigned half = lane + (size & HIGH ? 8 : 0);
        plan_interleave(plan, piece_part(to, lane, LANE), piece_part(source(plan, 0), half, 8),
                        piece_part(source(plan, 1), half, 8), size % HIGH);
    }
}

static void shuffle_words(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = replace_first(plan);
    for (unsigned at = 0; at < to.size; at += 4) {
        unsigned word = last_argument(plan)->number >> at % LANE / 2 & 3;
        plan_copy(plan, piece_part(to, at, 4),
                  piece_part(plan_piece(plan, 1), at / LANE * LANE + 4 * word, 4));
    }
}

static void shuffle_bytes(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = replace_first(plan);
    plan_elements(plan, to, source(plan, 0), LANE);
    plan_copy(plan, to, source(plan, 1));
}

/* palignr, or a shift by whole bytes to the 'l'eft or 'r'ight. */
static void window(struct plan *plan, unsigned kind)
{
    struct piece to = replace_first(plan), zeros = { PLACE_NONE, 0, 0 };
    struct piece low = kind == 'l' ? zeros : source(plan, kind != 'r');
    struct piece high = kind == 'r' ? zeros : source(plan, 0);
    unsigned count = last_argument(plan)->number & 0xff;
    for (unsigned lane = 0; lane < to.size && (kind != 'l' || count < LANE); lane += LANE)
        plan_window(plan, piece_part(to, lane, LANE), piece_part(low, lane, LANE),
                    piece_part(high, lane, LANE), kind == 'l' ? LANE - count : count);
}

static void clear_upper_halves(struct plan *plan, unsigned unused)
{
    (void)unused;
    for (unsigned i = 0; i < LEGACY_VECTORS; i++)
        plan_write(plan, PLACE_VECTOR + i, bytes_between(LANE, 64 - LANE));
}

static void set_origin(struct plan *plan, unsigned origin)
{
    plan->moves->origin = origin;
}

/* A vector instruction's `v` is left off. */
static const struct plan_rule rules[] = {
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

static void choose_flags(struct plan *plan)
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
        if (statement_is(plan->statement, uses[i].mnemonics)) {
            plan->flags_read = uses[i].read;
            plan->flags_written = uses[i].written;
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

void plan_x86_64(struct plan *plan)
{
    const struct statement *statement = plan->statement;
    choose_flags(plan);
    if (uses_hidden(statement))
        plan->moves->origin = ORIGIN_HIDDEN;
    else if (!argument_has(&statement->arguments[0], "{") &&
             !argument_has(last_argument(plan), "{"))
        plan_apply(plan, rules,
                   &(struct statement){ .mnemonic = statement->mnemonic + is_vex(plan) });
}
