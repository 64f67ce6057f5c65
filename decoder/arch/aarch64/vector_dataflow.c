/* How bytes move through the elements of AArch64's vectors. */
#include <string.h>

#include "decoder/arch/aarch64/aarch64.h"

static bool ends_in_2(const struct dataflow_builder *builder)
{
    const char *mnemonic = builder->statement->mnemonic;
    return mnemonic[strlen(mnemonic) - 1] == '2';
}

/* ld1 to ld4 and st1 to st4: structures of `stride` elements, one from each register. */
static void structures(struct dataflow_builder *builder, unsigned stride)
{
    const struct statement *statement = builder->statement;
    bool loads = statement->mnemonic[0] == 'l', repeats = statement->mnemonic[3] == 'r';
    unsigned size = aarch64_element_size(&builder->statement->arguments[0]);
    if (!loads)
        dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
    for (unsigned i = 0; i < statement->arguments[0].register_count; i++) {
        struct portion vector = member_portion(builder, 0, i);
        if (loads)
            dataflow_replace(builder, vector);
        for (unsigned at = 0; at < vector.size; at += size) {
            unsigned offset = repeats       ? i * size
                              : stride == 1 ? i * vector.size + at
                                            : at * stride + i * size;
            struct portion element = portion_part(vector, at, size),
                           cell = { PLACE_MEMORY, offset, size };
            dataflow_copy(builder, loads ? element : cell, loads ? cell : element);
        }
    }
}

/* Each element from the same of every source, or from the one element that a source names. */
static void elementwise(struct dataflow_builder *builder, unsigned size)
{
    const struct statement *statement = builder->statement;
    struct portion to = argument_portion(builder, 0);
    bool updates = statement_is(statement, "bsl bit bif mla mls fmla fmls ?sra sli sri") ||
                   statement->arguments[1].is_number;
    size = size ? size : aarch64_element_size(&builder->statement->arguments[0]);
    dataflow_replace(builder, to);
    for (unsigned i = !updates; i < statement->count; i++) {
        if (argument_has(&statement->arguments[i], "["))
            dataflow_mix(builder, to, argument_portion(builder, i));
        else
            dataflow_elements(builder, to, argument_portion(builder, i), size);
    }
}

static void duplicate(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = argument_portion(builder, 0);
    unsigned size = aarch64_element_size(&builder->statement->arguments[0]);
    dataflow_replace(builder, to);
    for (unsigned at = 0; at < to.size; at += size)
        dataflow_copy(builder, portion_part(to, at, size), argument_portion(builder, 1));
}

static void window(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    dataflow_replace(builder, argument_portion(builder, 0));
    dataflow_window(builder, argument_portion(builder, 0), argument_portion(builder, 1),
                    argument_portion(builder, 2), builder->statement->arguments[3].number & 15);
}

static void permute(struct dataflow_builder *builder, unsigned kind)
{
    struct portion to = argument_portion(builder, 0);
    unsigned size = aarch64_element_size(&builder->statement->arguments[0]), count = to.size / size,
             second = ends_in_2(builder);
    dataflow_replace(builder, to);
    for (unsigned i = 0; i < count; i++) {
        unsigned source = kind == 'u' ? 2 * i >= count : i % 2;
        unsigned element = kind == 'z'   ? i / 2 + second * count / 2
                           : kind == 'u' ? (2 * i + second) % count
                                         : i / 2 * 2 + second;
        dataflow_copy(builder, portion_part(to, i * size, size),
                      portion_part(argument_portion(builder, 1 + source), element * size, size));
    }
}

static void narrow(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = portion_part(argument_portion(builder, 0), ends_in_2(builder) ? 8 : 0, 8);
    unsigned size = aarch64_element_size(&builder->statement->arguments[0]);
    dataflow_write(builder, to.place, bytes_between(to.offset, 16 - to.offset));
    for (unsigned at = 0; at < to.size; at += size)
        dataflow_bits(builder, portion_part(to, at, size), 0,
                      portion_part(argument_portion(builder, 1), 2 * at, 2 * size),
                      builder->statement->arguments[2].number & 63, 8 * size);
}

static void widen(struct dataflow_builder *builder, unsigned is_signed)
{
    struct portion to = argument_portion(builder, 0);
    struct portion from = portion_part(argument_portion(builder, 1), ends_in_2(builder) ? 8 : 0, 8);
    unsigned size = aarch64_element_size(&builder->statement->arguments[1]);
    dataflow_replace(builder, to);
    for (unsigned at = 0; size && at < from.size; at += size) {
        struct portion wide = portion_part(to, 2 * at, 2 * size);
        if (builder->statement->arguments[2].number)
            dataflow_mix(builder, wide, portion_part(from, at, size));
        else
            dataflow_extend(builder, wide, portion_part(from, at, size), is_signed);
    }
}

static void look_up(struct dataflow_builder *builder, unsigned keeps)
{
    struct portion to = argument_portion(builder, 0);
    dataflow_replace(builder, to);
    for (unsigned i = 0; i < builder->statement->arguments[1].register_count; i++)
        dataflow_mix(builder, to, member_portion(builder, 1, i));
    dataflow_copy(builder, to, argument_portion(builder, 2));
    if (keeps)
        dataflow_copy(builder, to, to);
}

static const struct dataflow_rule rules[] = {
    { "ld1 ld1r st1", structures, 1 },
    { "ld2 ld2r st2", structures, 2 },
    { "ld3 ld3r st3", structures, 3 },
    { "ld4 ld4r st4", structures, 4 },
    { "and orr eor bic orn mvn not bsl bit bif eor3 bcax cnt", elementwise, 1 },
    { "add sub mul mla mls neg abs cmeq cmge cmgt cmhi cmhs cmle cmlt cmtst shl sshr ushr sshl "
      "ushl "
      "ssra usra sli sri ?max ?min ?abd ?qadd ?qsub ?hadd fadd fsub fmul fdiv fneg fabs fmla fmls "
      "xar rax1",
      elementwise, 0 },
    { "dup", duplicate, 0 },
    { "ext", window, 0 },
    { "zip?", permute, 'z' },
    { "uzp?", permute, 'u' },
    { "trn?", permute, 't' },
    { "xtn xtn2 shrn shrn2", narrow, 0 },
    { "ushll* uxtl*", widen, false },
    { "sshll* sxtl*", widen, true },
    { "tbl", look_up, false },
    { "tbx", look_up, true },
    { "*", NULL, 0 },
};

void aarch64_vector_dataflow(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    if (portion_is_vector(argument_portion(builder, 0)) &&
        aarch64_element_size(&builder->statement->arguments[0]))
        dataflow_apply_rules(builder, rules, builder->statement->mnemonic);
}
