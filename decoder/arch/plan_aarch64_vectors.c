/* How bytes move through the elements of AArch64's vectors. */
#include <string.h>

#include "decoder/arch/plan.h"

static bool ends_in_2(const struct plan *plan)
{
    const char *mnemonic = plan->statement->mnemonic;
    return mnemonic[strlen(mnemonic) - 1] == '2';
}

/* ld1 to ld4 and st1 to st4: structures of `stride` elements, one from each register. */
static void structures(struct plan *plan, unsigned stride)
{
    const struct statement *statement = plan->statement;
    bool loads = statement->mnemonic[0] == 'l', repeats = statement->mnemonic[3] == 'r';
    unsigned size = plan_element_size(plan, 0);
    if (!loads)
        plan_write(plan, PLACE_MEMORY, UINT64_MAX);
    for (unsigned i = 0; i < statement->arguments[0].register_count; i++) {
        struct piece vector = plan_member(plan, 0, i);
        if (loads)
            plan_replace(plan, vector);
        for (unsigned at = 0; at < vector.size; at += size) {
            unsigned offset = repeats       ? i * size
                              : stride == 1 ? i * vector.size + at
                                            : at * stride + i * size;
            struct piece element = piece_part(vector, at, size),
                         cell = { PLACE_MEMORY, offset, size };
            plan_copy(plan, loads ? element : cell, loads ? cell : element);
        }
    }
}

/* Each element from the same of every source, or from the one element that a source names. */
static void elementwise(struct plan *plan, unsigned size)
{
    const struct statement *statement = plan->statement;
    struct piece to = plan_piece(plan, 0);
    bool updates = statement_is(statement, "bsl bit bif mla mls fmla fmls ?sra sli sri") ||
                   statement->arguments[1].is_number;
    size = size ? size : plan_element_size(plan, 0);
    plan_replace(plan, to);
    for (unsigned i = !updates; i < statement->count; i++) {
        if (argument_has(&statement->arguments[i], "["))
            plan_mix(plan, to, plan_piece(plan, i));
        else
            plan_elements(plan, to, plan_piece(plan, i), size);
    }
}

static void duplicate(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = plan_piece(plan, 0);
    unsigned size = plan_element_size(plan, 0);
    plan_replace(plan, to);
    for (unsigned at = 0; at < to.size; at += size)
        plan_copy(plan, piece_part(to, at, size), plan_piece(plan, 1));
}

static void window(struct plan *plan, unsigned unused)
{
    (void)unused;
    plan_replace(plan, plan_piece(plan, 0));
    plan_window(plan, plan_piece(plan, 0), plan_piece(plan, 1), plan_piece(plan, 2),
                plan->statement->arguments[3].number & 15);
}

static void permute(struct plan *plan, unsigned kind)
{
    struct piece to = plan_piece(plan, 0);
    unsigned size = plan_element_size(plan, 0), count = to.size / size, second = ends_in_2(plan);
    plan_replace(plan, to);
    for (unsigned i = 0; i < count; i++) {
        unsigned source = kind == 'u' ? 2 * i >= count : i % 2;
        unsigned element = kind == 'z'   ? i / 2 + second * count / 2
                           : kind == 'u' ? (2 * i + second) % count
                                         : i / 2 * 2 + second;
        plan_copy(plan, piece_part(to, i * size, size),
                  piece_part(plan_piece(plan, 1 + source), element * size, size));
    }
}

static void narrow(struct plan *plan, unsigned unused)
{
    (void)unused;
    struct piece to = piece_part(plan_piece(plan, 0), ends_in_2(plan) ? 8 : 0, 8);
    unsigned size = plan_element_size(plan, 0);
    plan_write(plan, to.place, bytes_between(to.offset, 16 - to.offset));
    for (unsigned at = 0; at < to.size; at += size)
        plan_bits(plan, piece_part(to, at, size), 0,
                  piece_part(plan_piece(plan, 1), 2 * at, 2 * size),
                  plan->statement->arguments[2].number & 63, 8 * size);
}

static void widen(struct plan *plan, unsigned is_signed)
{
    struct piece to = plan_piece(plan, 0);
    struct piece from = piece_part(plan_piece(plan, 1), ends_in_2(plan) ? 8 : 0, 8);
    unsigned size = plan_element_size(plan, 1);
    plan_replace(plan, to);
    for (unsigned at = 0; size && at < from.size; at += size) {
        struct piece wide = piece_part(to, 2 * at, 2 * size);
        if (plan->statement->arguments[2].number)
            plan_mix(plan, wide, piece_part(from, at, size));
        else
            plan_extend(plan, wide, piece_part(from, at, size), is_signed);
    }
}

static void look_up(struct plan *plan, unsigned keeps)
{
    struct piece to = plan_piece(plan, 0);
    plan_replace(plan, to);
    for (unsigned i = 0; i < plan->statement->arguments[1].register_count; i++)
        plan_mix(plan, to, plan_member(plan, 1, i));
    plan_copy(plan, to, plan_piece(plan, 2));
    if (keeps)
        plan_copy(plan, to, to);
}

static const struct plan_rule rules[] = {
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

void plan_aarch64_vectors(struct plan *plan, unsigned unused)
{
    (void)unused;
    if (piece_is_vector(plan_piece(plan, 0)) && plan_element_size(plan, 0))
        plan_apply(plan, rules, plan->statement);
}
