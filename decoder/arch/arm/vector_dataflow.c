/*
 * How bytes move through VFP and NEON. Several of their registers share one vector, so every result
 * is described here, by the bytes that its own argument names.
 */
#include "decoder/arch/arm/arm.h"
#include "decoder/base/bytes.h"

static struct portion replace(struct dataflow_builder *builder, unsigned index)
{
    dataflow_replace(builder, argument_portion(builder, index));
    return argument_portion(builder, index);
}

static bool is_source(const struct dataflow_builder *builder, unsigned index)
{
    return arm_role(builder->statement, index) != ROLE_WRITE;
}

static void mix_all(struct dataflow_builder *builder, unsigned unused)
{
    const struct statement *statement = builder->statement;
    (void)unused;
    for (unsigned to = 0; to < statement->count && role_writes(arm_role(statement, to)); to++) {
        struct portion result = replace(builder, to);
        for (unsigned from = 0; from < statement->count; from++)
            for (unsigned i = 0;
                 is_source(builder, from) && i < statement->arguments[from].register_count; i++)
                dataflow_mix(builder, result, member_portion(builder, from, i));
    }
}

/* One register to one or to two, or two to one or to two. */
static void move(struct dataflow_builder *builder, unsigned unused)
{
    const struct statement *statement = builder->statement;
    unsigned results = statement->count > 2 && !is_source(builder, 1) ? 2 : 1;
    (void)unused;
    if (statement->count <= 2) {
        dataflow_extend(builder, replace(builder, 0), argument_portion(builder, 1),
                        statement->types[0] == 's');
        return;
    }
    for (unsigned i = 0; i < 2; i++) {
        struct portion to = replace(builder, i % results);
        struct portion from = argument_portion(builder, min_u64(results + i, statement->count - 1));
        dataflow_copy(builder, portion_part(to, 4 * i % to.size, min_u64(to.size, 4)),
                      portion_part(from, 4 * i % from.size, 4));
    }
}

/* Each element from the same of every source, or from the one element that a source names. */
static void elementwise(struct dataflow_builder *builder, unsigned size)
{
    const struct statement *statement = builder->statement;
    struct portion to = replace(builder, 0);
    size = to.size == 4 ? 4 : size ? size : arm_element_size(statement);
    for (unsigned i = !is_source(builder, 0); i < statement->count; i++) {
        struct portion from = argument_portion(builder, i);
        if (from.size != to.size || !size || size > to.size)
            dataflow_mix(builder, to, from);
        else
            dataflow_elements(builder, to, from, size);
    }
}

static void duplicate(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = replace(builder, 0);
    for (unsigned at = 0; at < to.size; at += size)
        dataflow_copy(builder, portion_part(to, at, size), argument_portion(builder, 1));
}

static void window(struct dataflow_builder *builder, unsigned size)
{
    dataflow_window(builder, replace(builder, 0), argument_portion(builder, 1),
                    argument_portion(builder, 2),
                    builder->statement->arguments[3].number * size & 15);
}

static void reverse(struct dataflow_builder *builder, unsigned size)
{
    const char *bits = builder->statement->mnemonic + sizeof "vrev" - 1;
    unsigned group = bits[0] == '1' ? 2 : bits[0] == '3' ? 4 : 8;
    dataflow_reverse(builder, replace(builder, 0), argument_portion(builder, 1), size,
                     max_u64(group, size));
}

/* Both registers are rearranged, as one row of elements with the first register's first. */
static void permute(struct dataflow_builder *builder, unsigned size)
{
    const struct portion halves[] = { replace(builder, 0), replace(builder, 1) };
    unsigned count = halves[0].size / size;
    char kind = builder->statement->mnemonic[1];
    for (unsigned to = 0; to < 2 * count; to++) {
        unsigned half = to / count, index = to % count;
        unsigned from = kind == 'z'   ? to % 2 * count + to / 2
                        : kind == 'u' ? 2 * index + half
                                      : index % 2 * count + index / 2 * 2 + half;
        dataflow_copy(builder, portion_part(halves[half], index * size, size),
                      portion_part(halves[from / count % 2], from % count * size, size));
    }
}

static void swap(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    for (unsigned i = 0; i < 2; i++)
        dataflow_copy(builder, replace(builder, i), argument_portion(builder, 1 - i));
}

/* `size` is that of the source's elements, as in widen(). */
static void narrow(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = replace(builder, 0), from = argument_portion(builder, 1);
    for (unsigned at = 0; at < from.size; at += size)
        dataflow_bits(builder, portion_part(to, at / 2, size / 2), 0, portion_part(from, at, size),
                      builder->statement->arguments[2].number & 63, 4 * size);
}

static void widen(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = replace(builder, 0), from = argument_portion(builder, 1);
    for (unsigned at = 0; at < from.size; at += size)
        dataflow_extend(builder, portion_part(to, 2 * at, 2 * size), portion_part(from, at, size),
                        builder->statement->types[0] == 's');
}

static void look_up(struct dataflow_builder *builder, unsigned keeps)
{
    struct portion to = replace(builder, 0);
    for (unsigned i = 0; i < builder->statement->arguments[1].register_count; i++)
        dataflow_mix(builder, to, member_portion(builder, 1, i));
    dataflow_copy(builder, to, argument_portion(builder, 2));
    if (keeps)
        dataflow_copy(builder, to, to);
}

/* These are given the size of the elements. */
static const struct dataflow_rule typed_rules[] = {
    { "vdup", duplicate, 0 },         { "vext", window, 0 },        { "vrev??", reverse, 0 },
    { "vzip vuzp vtrn", permute, 0 }, { "vmovn vshrn", narrow, 0 }, { "vmovl", widen, 0 },
};

static const struct dataflow_rule rules[] = {
    { "vmov", move, 0 },
    { "vand vorr veor vbic vorn vmvn vbsl vbit vbif vcnt", elementwise, 1 },
    { "vadd vsub vmul vmla vmls vneg vabs vceq vcge vcgt vcle vclt vtst vshl vshr vsra vsli vsri "
      "vmax vmin vabd vqadd vqsub vhadd vrhadd vhsub vfma vfms vclz vcls",
      elementwise, 0 },
    { "vswp", swap, 0 },
    { "vtbl", look_up, false },
    { "vtbx", look_up, true },
    { "*", mix_all, 0 },
};

void arm_vector_dataflow(struct dataflow_builder *builder, unsigned unused)
{
    unsigned size = arm_element_size(builder->statement);
    (void)unused;
    for (size_t i = 0; size && i < COUNT_OF(typed_rules); i++) {
        if (statement_is(builder->statement, typed_rules[i].mnemonics)) {
            typed_rules[i].apply(builder, size);
            return;
        }
    }
    dataflow_apply_rules(builder, rules, builder->statement->mnemonic);
}
