/* How bytes move through AArch64's loads, stores and general registers. */

#include "decoder/arch/aarch64/aarch64.h"
#include "decoder/arch/bit_dataflow.h"

enum { SIGNED = 16 }; /* added to a size */

static int64_t number_of(const struct dataflow_builder *builder, unsigned index)
{
    return builder->statement->arguments[index].number;
}

static struct portion memory(unsigned offset, unsigned size)
{
    return (struct portion){ PLACE_MEMORY, offset, size };
}

static void load(struct dataflow_builder *builder, unsigned count)
{
    for (unsigned i = 0; i < count % SIGNED; i++) {
        struct portion to = argument_portion(builder, i);
        unsigned size = aarch64_access_size(builder->statement, to.size);
        dataflow_replace(builder, to);
        dataflow_extend(builder, to, memory(i * size, size), count & SIGNED);
    }
}

/* An exclusive store has its status before the `count` registers that it stores. */
static void store(struct dataflow_builder *builder, unsigned count)
{
    unsigned first = !builder->statement->arguments[count].is_memory;
    if (first)
        dataflow_replace(builder, argument_portion(builder, 0));
    dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
    for (unsigned i = 0; i < count; i++) {
        struct portion from = argument_portion(builder, first + i);
        unsigned size = aarch64_access_size(builder->statement, from.size);
        dataflow_copy(builder, memory(i * size, size), from);
    }
}

/* The second register gets what memory held. */
static void atomic(struct dataflow_builder *builder, unsigned swaps)
{
    struct portion from = argument_portion(builder, 0), to = argument_portion(builder, 1);
    struct portion cell = memory(0, aarch64_access_size(builder->statement, from.size));
    dataflow_replace(builder, to);
    dataflow_copy(builder, to, cell);
    if (swaps) {
        dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
        dataflow_copy(builder, cell, from);
    }
}

/* dc zva names an address, and stores zeros. */
static void clear(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    if (builder->insn->traits & INSN_STORES)
        dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
}

/* `size` is how much of the source counts, or 0 for all. */
static void extend(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = argument_portion(builder, 0), from = argument_portion(builder, 1);
    if (builder->statement->count != 2 || to.place == PLACE_FLAGS || from.place == PLACE_FLAGS)
        return;
    from.size = size % SIGNED ? size % SIGNED : from.size;
    dataflow_replace(builder, to);
    dataflow_extend(builder, to, from, size & SIGNED);
}

static void logic(struct dataflow_builder *builder, unsigned sources)
{
    if (portion_is_vector(argument_portion(builder, 0)))
        aarch64_vector_dataflow(builder, 0);
    else
        dataflow_logic(builder, sources);
}

static void move_keeping(struct dataflow_builder *builder, unsigned width)
{
    dataflow_write_field(builder, argument_portion(builder, 0), number_of(builder, 2) & 63, width);
}

static void extract(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = argument_portion(builder, 0);
    unsigned low = number_of(builder, 3) & 63, width = 8 * to.size;
    dataflow_replace(builder, to);
    dataflow_bits(builder, to, 0, argument_portion(builder, 2), low, width - low);
    dataflow_bits(builder, to, width - low, argument_portion(builder, 1), 0, low);
}

static void reverse(struct dataflow_builder *builder, unsigned group)
{
    struct portion to = argument_portion(builder, 0);
    unsigned size = aarch64_element_size(&builder->statement->arguments[0]);
    dataflow_replace(builder, to);
    dataflow_reverse(builder, to, argument_portion(builder, 1), size ? size : 1,
                     group  ? group
                     : size ? size
                            : to.size);
}

static void choose(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = argument_portion(builder, 0);
    dataflow_replace(builder, to);
    dataflow_copy(builder, to, argument_portion(builder, 1));
    dataflow_copy(builder, to, argument_portion(builder, 2));
    dataflow_mix(builder, to, (struct portion){ PLACE_FLAGS, 0, 3 });
}

static void read_system(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    if (!builder->insn->read_count)
        builder->dataflow->origin = ORIGIN_MACHINE;
}

static const struct dataflow_rule rules[] = {
    { AARCH64_LOADS, load, 1 },
    { AARCH64_SIGNED_LOADS, load, SIGNED + 1 },
    { AARCH64_PAIR_LOADS, load, 2 },
    { "ldpsw", load, SIGNED + 2 },
    { AARCH64_STORES, store, 1 },
    { AARCH64_PAIR_STORES, store, 2 },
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
    { "lsl", dataflow_constant_shift, SHIFT_LEFT },
    { "lsr", dataflow_constant_shift, SHIFT_RIGHT },
    { "asr", dataflow_constant_shift, SHIFT_SIGNED },
    { "ror", dataflow_constant_shift, SHIFT_ROTATE_RIGHT },
    { "ubfx sbfx bfxil", dataflow_field, false },
    { "ubfiz sbfiz bfi", dataflow_field, true },
    { "movk", move_keeping, 16 },
    { "bfc", dataflow_clear_field, 0 },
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
    if (!aarch64_is_scalable(builder->statement))
        dataflow_apply_rules(builder, rules, builder->statement->mnemonic);
}
