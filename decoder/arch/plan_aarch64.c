/* How bytes move through AArch64's loads, stores and general registers. */
#include <string.h>

#include "decoder/arch/plan.h"

enum { SIGNED = 16 }; /* added to a size */

static int64_t number_of(const struct plan *plan, unsigned index)
{
    return plan->statement->arguments[index].number;
}

static struct piece memory(unsigned offset, unsigned size)
{
    return (struct piece){ PLACE_MEMORY, offset, size };
}

/* SVE and SME, whose vectors have no fixed size. */
static bool is_scalable(const struct plan *plan)
{
    const char *text = plan->statement->arguments[0].text;
    text += strspn(text, "{ ");
    return *text == 'z' || *text == 'p';
}

/* The size that ends a mnemonic, as in ldrsh, or else the register's. */
static unsigned access_size(const struct plan *plan, struct piece piece)
{
    const char *mnemonic = plan->statement->mnemonic;
    char last = mnemonic[strlen(mnemonic) - 1];
    return last == 'b' ? 1 : last == 'h' ? 2 : last == 'w' ? 4 : piece.size;
}

static void load(struct plan *plan, unsigned count)
{
    for (unsigned i = 0; i < count % SIGNED; i++) {
        struct piece to = plan_piece(plan, i);
        unsigned size = access_size(plan, to);
        plan_replace(plan, to);
        plan_extend(plan, to, memory(i * size, size), count & SIGNED);
    }
}

/* An exclusive store has its status before the `count` registers that it stores. */
static void store(struct plan *plan, unsigned count)
{
    unsigned first = !plan->statement->arguments[count].is_memory;
    if (first)
        plan_replace(plan, plan_piece(plan, 0));
    plan_write(plan, PLACE_MEMORY, UINT64_MAX);
    for (unsigned i = 0; i < count; i++) {
        struct piece from = plan_piece(plan, first + i);
        unsigned size = access_size(plan, from);
        plan_copy(plan, memory(i * size, size), from);
    }
}

/* The second register gets what memory held. */
static void atomic(struct plan *plan, unsigned swaps)
{
    struct piece from = plan_piece(plan, 0), to = plan_piece(plan, 1);
    struct piece cell = memory(0, access_size(plan, from));
    plan_replace(plan, to);
    plan_copy(plan, to, cell);
    if (swaps) {
        plan_write(plan, PLACE_MEMORY, UINT64_MAX);
        plan_copy(plan, cell, from);
    }
}

/* dc zva names an address, and stores zeros. */
static void clear(struct plan *plan, unsigned unused)
{
    (void)unused;
    if (plan->insn->traits & INSN_STORES)
        plan_write(plan, PLACE_MEMORY, UINT64_MAX);
}

/* `size` is how much of the source counts, or 0 for all. */
static void extend(struct plan *plan, unsigned size)
{
    struct piece to = plan_piece(plan, 0), from = plan_piece(plan, 1);
    if (plan->statement->count != 2 || to.place == PLACE_FLAGS || from.place == PLACE_FLAGS)
        return;
    from.size = size % SIGNED ? size % SIGNED : from.size;
    plan_replace(plan, to);
    plan_extend(plan, to, from, size & SIGNED);
}

/* Argument `index`, through the shift that may follow it. */
static void add_shifted(struct plan *plan, struct piece to, unsigned index)
{
    const struct argument *how = &plan->statement->arguments[index + 1];
    enum shift shift = argument_has(how, "lsr")   ? SHIFT_RIGHT
                       : argument_has(how, "asr") ? SHIFT_SIGNED
                       : argument_has(how, "ror") ? SHIFT_ROTATE_RIGHT
                                                  : SHIFT_LEFT;
    plan_shift(plan, to, plan_piece(plan, index), shift, (unsigned)how->number);
}

static void logic(struct plan *plan, unsigned sources)
{
    struct piece to = plan_piece(plan, 0);
    uint64_t mask = UINT64_MAX;
    if (piece_is_vector(to)) {
        plan_aarch64_vectors(plan, 0);
        return;
    }
    if (plan->statement->arguments[2].is_number && !statement_is(plan->statement, "eor"))
        mask = statement_is(plan->statement, "orr") ? ~number_of(plan, 2) : number_of(plan, 2);
    plan_replace(plan, to);
    if (sources == 2)
        plan_masked(plan, to, plan_piece(plan, 1), mask);
    add_shifted(plan, to, sources);
}

static void shift(struct plan *plan, unsigned how)
{
    if (!plan->statement->arguments[2].is_number)
        return;
    plan_replace(plan, plan_piece(plan, 0));
    plan_shift(plan, plan_piece(plan, 0), plan_piece(plan, 1), how, (unsigned)number_of(plan, 2));
}

/* `width` bits from `low` on are replaced. A byte that they only share keeps its other bits. */
static void write_field(struct plan *plan, struct piece to, unsigned low, unsigned width)
{
    unsigned end = low + width;
    plan_write(plan, to.place,
               bytes_between(low / 8, (end + 7) / 8 - low / 8) |
                   bytes_between(to.size, 8 - to.size));
    plan_bits(plan, to, low / 8 * 8, to, low / 8 * 8, low % 8);
    plan_bits(plan, to, end, to, end, -end % 8);
}

static void field(struct plan *plan, unsigned moves_up)
{
    struct piece to = plan_piece(plan, 0), from = plan_piece(plan, 1);
    unsigned low = number_of(plan, 2) & 63, width = number_of(plan, 3) & 127;
    unsigned to_bit = moves_up ? low : 0, from_bit = moves_up ? 0 : low;
    unsigned filled = (to_bit + width) / 8;
    char kind = plan->statement->mnemonic[0];
    if (kind == 'b')
        write_field(plan, to, to_bit, width);
    else
        plan_replace(plan, to);
    plan_bits(plan, to, to_bit, from, from_bit, width);
    if (kind == 's' && filled < to.size)
        plan_mix(plan, piece_part(to, filled, to.size - filled),
                 piece_part(from, (from_bit + width - 1) / 8, 1));
}

/* movk has its position in a shift, and bfc a position and a width. */
static void constant_field(struct plan *plan, unsigned width)
{
    write_field(plan, plan_piece(plan, 0), number_of(plan, width ? 2 : 1) & 63,
                width ? width : number_of(plan, 2) & 127);
}

static void extract(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = plan_piece(plan, 0);
    unsigned low = number_of(plan, 3) & 63, width = 8 * to.size;
    plan_replace(plan, to);
    plan_bits(plan, to, 0, plan_piece(plan, 2), low, width - low);
    plan_bits(plan, to, width - low, plan_piece(plan, 1), 0, low);
}

static void reverse(struct plan *plan, unsigned group)
{
    struct piece to = plan_piece(plan, 0);
    unsigned size = plan_element_size(plan, 0);
    plan_replace(plan, to);
    plan_reverse(plan, to, plan_piece(plan, 1), size ? size : 1,
                 group  ? group
                 : size ? size
                        : to.size);
}

static void choose(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = plan_piece(plan, 0);
    plan_replace(plan, to);
    plan_copy(plan, to, plan_piece(plan, 1));
    plan_copy(plan, to, plan_piece(plan, 2));
    plan_mix(plan, to, (struct piece){ PLACE_FLAGS, 0, 3 });
}

static void read_system(struct plan *plan, unsigned unused)
{
    (void)unused;
    if (!plan->insn->read_count)
        plan->moves->origin = ORIGIN_MACHINE;
}

static const struct plan_rule rules[] = {
    { "ldr ldr? ldur ldur? ldtr ldtr? ldar ldar? ldlar* ldxr* ldaxr* ldapr* ldapur ldapur?", load,
      1 },
    { "ldrs? ldurs? ldtrs? ldapurs?", load, SIGNED + 1 },
    { "ldp ldnp ldxp ldaxp", load, 2 },
    { "ldpsw", load, SIGNED + 2 },
    { "str str? stur* sttr* stlr* stllr* stlur* stxr* stlxr*", store, 1 },
    { "stp stnp stxp stlxp", store, 2 },
    { "ldadd* ldclr* ldeor* ldset* ldsm* ldum*", atomic, false },
    { "swp*", atomic, true },
    { "dc", clear, 0 },

    { "mov fmov umov ins", extend, 0 },
    { "smov", extend, SIGNED },
    { "uxtb", extend, 1 },
    { "uxth", extend, 2 },
    { "sxtb", extend, SIGNED + 1 },
    { "sxth", extend, SIGNED + 2 },
    { "sxtw", extend, SIGNED + 4 },
    { "and ands orr eor bic bics orn eon", logic, 2 },
    { "mvn", logic, 1 },
    { "lsl", shift, SHIFT_LEFT },
    { "lsr", shift, SHIFT_RIGHT },
    { "asr", shift, SHIFT_SIGNED },
    { "ror", shift, SHIFT_ROTATE_RIGHT },
    { "ubfx sbfx bfxil", field, false },
    { "ubfiz sbfiz bfi", field, true },
    { "movk", constant_field, 16 },
    { "bfc", constant_field, 0 },
    { "extr", extract, 0 },
    { "rev rbit", reverse, 0 },
    { "rev16", reverse, 2 },
    { "rev32", reverse, 4 },
    { "rev64", reverse, 8 },
    { "csel csinv fcsel", choose, 0 },
    { "mrs", read_system, 0 },
    { "*", plan_aarch64_vectors, 0 },
};

void plan_aarch64(struct plan *plan)
{
    if (!is_scalable(plan))
        plan_apply(plan, rules, plan->statement);
}
