/* How bytes move through AArch64's loads, stores and general registers. */
#include <string.h>

#include "decoder/arch/dataflow_builder.h"

enum { SIGNED = 16 }; /* added to a size */

static int64_t number_of(const struct dataflow_builder *builder, unsigned index)
{
    return builder->statement->arguments[index].number;
}

static struct portion memory(unsigned offset, unsigned size)
{
    return (struct portion){ PLACE_MEMORY, offset, size };
}

/* SVE and SME, whose vectors have no fixed size. */
static bool is_scalable(const struct dataflow_builder *builder)
{
    const char *text = builder->statement->arguments[0].text;
    text += strspn(text, "{ ");
    return *text == 'z' || *text == 'p';
}

/* The size that ends a mnemonic, as in ldrsh, or else the register's. */
static unsigned access_size(const struct dataflow_builder *builder, struct portion portion)
{
    const char *mnemonic = builder->statement->mnemonic;
    char last = mnemonic[strlen(mnemonic) - 1];
    return last == 'b' ? 1 : last == 'h' ? 2 : last == 'w' ? 4 : portion.size;
}

static void load(struct dataflow_builder *builder, unsigned count)
{
    for (unsigned i = 0; i < count % SIGNED; i++) {
        struct portion to = argument_portion(builder, i);
        unsigned size = access_size(builder, to);
        build_replace(builder, to);
        build_extend(builder, to, memory(i * size, size), count & SIGNED);
    }
}

/* An exclusive store has its status before the `count` registers that it stores. */
static void store(struct dataflow_builder *builder, unsigned count)
{
    unsigned first = !builder->statement->arguments[count].is_memory;
    if (first)
        build_replace(builder, argument_portion(builder, 0));
    build_write(builder, PLACE_MEMORY, UINT64_MAX);
    for (unsigned i = 0; i < count; i++) {
        struct portion from = argument_portion(builder, first + i);
        unsigned size = access_size(builder, from);
        build_copy(builder, memory(i * size, size), from);
    }
}

/* The second register gets what memory held. */
static void atomic(struct dataflow_builder *builder, unsigned swaps)
{
    struct portion from = argument_portion(builder, 0), to = argument_portion(builder, 1);
    struct portion cell = memory(0, access_size(builder, from));
    build_replace(builder, to);
    build_copy(builder, to, cell);
    if (swaps) {
        build_write(builder, PLACE_MEMORY, UINT64_MAX);
        build_copy(builder, cell, from);
    }
}

/* dc zva names an address, and stores zeros. */
static void clear(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    if (builder->insn->traits & INSN_STORES)
        build_write(builder, PLACE_MEMORY, UINT64_MAX);
}

/* `size` is how much of the source counts, or 0 for all. */
static void extend(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = argument_portion(builder, 0), from = argument_portion(builder, 1);
    if (builder->statement->count != 2 || to.place == PLACE_FLAGS || from.place == PLACE_FLAGS)
        return;
    from.size = size % SIGNED ? size % SIGNED : from.size;
    build_replace(builder, to);
    build_extend(builder, to, from, size & SIGNED);
}

/* Argument `index`, through the shift that may follow it. */
static void add_shifted(struct dataflow_builder *builder, struct portion to, unsigned index)
{
    const struct argument *how = &builder->statement->arguments[index + 1];
    enum shift shift = argument_has(how, "lsr")   ? SHIFT_RIGHT
                       : argument_has(how, "asr") ? SHIFT_SIGNED
                       : argument_has(how, "ror") ? SHIFT_ROTATE_RIGHT
                                                  : SHIFT_LEFT;
    build_shift(builder, to, argument_portion(builder, index), shift, (unsigned)how->number);
}

static void logic(struct dataflow_builder *builder, unsigned sources)
{
    struct portion to = argument_portion(builder, 0);
    uint64_t mask = UINT64_MAX;
    if (portion_is_vector(to)) {
        aarch64_vector_dataflow(builder, 0);
        return;
    }
    if (builder->statement->arguments[2].is_number && !statement_is(builder->statement, "eor"))
        mask = statement_is(builder->statement, "orr") ? ~number_of(builder, 2)
                                                       : number_of(builder, 2);
    build_replace(builder, to);
    if (sources == 2)
        build_masked(builder, to, argument_portion(builder, 1), mask);
    add_shifted(builder, to, sources);
}

static void shift(struct dataflow_builder *builder, unsigned how)
{
    if (!builder->statement->arguments[2].is_number)
        return;
    build_replace(builder, argument_portion(builder, 0));
    build_shift(builder, argument_portion(builder, 0), argument_portion(builder, 1), how,
                (unsigned)number_of(builder, 2));
}

/* `width` bits from `low` on are replaced. A byte that they only share keeps its other bits. */
static void write_field(struct dataflow_builder *builder, struct portion to, unsigned low,
                        unsigned width)
{
    unsigned end = low + width;
    build_write(builder, to.place,
                bytes_between(low / 8, (end + 7) / 8 - low / 8) |
                    bytes_between(to.size, 8 - to.size));
    build_bits(builder, to, low / 8 * 8, to, low / 8 * 8, low % 8);
    build_bits(builder, to, end, to, end, -end % 8);
}

static void field(struct dataflow_builder *builder, unsigned moves_up)
{
    struct portion to = argument_portion(builder, 0), from = argument_portion(builder, 1);
    unsigned low = number_of(builder, 2) & 63, width = number_of(builder, 3) & 127;
    unsigned to_bit = moves_up ? low : 0, from_bit = moves_up ? 0 : low;
    unsigned filled = (to_bit + width) / 8;
    char kind = builder->statement->mnemonic[0];
    if (kind == 'b')
        write_field(builder, to, to_bit, width);
    else
        build_replace(builder, to);
    build_bits(builder, to, to_bit, from, from_bit, width);
    if (kind == 's' && filled < to.size)
        build_mix(builder, portion_part(to, filled, to.size - filled),
                  portion_part(from, (from_bit + width - 1) / 8, 1));
}

/* movk has its position in a shift, and bfc a position and a width. */
static void constant_field(struct dataflow_builder *builder, unsigned width)
{
    write_field(builder, argument_portion(builder, 0), number_of(builder, width ? 2 : 1) & 63,
                width ? width : number_of(builder, 2) & 127);
}

static void extract(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = argument_portion(builder, 0);
    unsigned low = number_of(builder, 3) & 63, width = 8 * to.size;
    build_replace(builder, to);
    build_bits(builder, to, 0, argument_portion(builder, 2), low, width - low);
    build_bits(builder, to, width - low, argument_portion(builder, 1), 0, low);
}

static void reverse(struct dataflow_builder *builder, unsigned group)
{
    struct portion to = argument_portion(builder, 0);
    unsigned size = argument_element_size(builder, 0);
    build_replace(builder, to);
    build_reverse(builder, to, argument_portion(builder, 1), size ? size : 1,
                  group  ? group
                  : size ? size
                         : to.size);
}

static void choose(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = argument_portion(builder, 0);
    build_replace(builder, to);
    build_copy(builder, to, argument_portion(builder, 1));
    build_copy(builder, to, argument_portion(builder, 2));
    build_mix(builder, to, (struct portion){ PLACE_FLAGS, 0, 3 });
}

static void read_system(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    if (!builder->insn->read_count)
        builder->dataflow->origin = ORIGIN_MACHINE;
}

static const struct dataflow_rule rules[] = {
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
    { "*", aarch64_vector_dataflow, 0 },
};

void aarch64_dataflow(struct dataflow_builder *builder)
{
    if (!is_scalable(builder))
        build_by_rules(builder, rules, builder->statement);
}
