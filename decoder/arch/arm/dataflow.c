/* How bytes move through ARM's loads, stores, general registers and flags. */
#include "decoder/arch/arm/arm.h"
#include "decoder/arch/bit_dataflow.h"
#include "decoder/arch/condition.h"

enum { SIGNED = 16 }; /* added to a size */

/* `vld1.8 {d0[], d1[]}` copies what it loads into every lane. */
static void load_all_lanes(struct dataflow_builder *builder, const struct access_pattern *pattern)
{
    unsigned count = builder->statement->arguments[0].register_count;
    for (unsigned i = 0; i < count; i++) {
        struct access_element element = pattern->elements[i * pattern->count / count];
        struct portion to = member_portion(builder, 0, i);
        dataflow_replace(builder, to);
        for (unsigned at = 0; at + element.size <= to.size; at += element.size)
            dataflow_copy(builder, portion_part(to, at, element.size),
                          (struct portion){ PLACE_MEMORY, element.offset, element.size });
    }
}

static void access_memory(struct dataflow_builder *builder)
{
    const struct statement *statement = builder->statement;
    struct access_pattern pattern = pattern_empty();
    if (!arm_accesses(builder->insn, statement, &pattern) || !pattern.count)
        return;
    if (argument_has(&statement->arguments[0], "[]")) {
        load_all_lanes(builder, &pattern);
        return;
    }
    /* The base of stm may be in its list too, and is then not listed as an address. */
    if (builder->insn->traits & INSN_STORES)
        dataflow_move(builder, (struct move){ bytes_between(0, 4), 1,
                                              place_of_slot(builder->arch, pattern.base),
                                              PLACE_NONE, MOVE_ADDRESS, 0 });
    if (pattern.store_condition == STORE_IF_STATUS_ZERO)
        dataflow_replace(builder, argument_portion(builder, 0));
    for (const struct access_element *each = pattern.elements;
         each < pattern.elements + pattern.count; each++) {
        struct portion memory = { PLACE_MEMORY, each->offset, each->size };
        struct portion held = { place_of_slot(builder->arch, each->slot), each->register_offset,
                                each->slot < VECTOR_SLOT ? 4 : each->size };
        if (each->is_store) {
            dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
            dataflow_copy(builder, memory, held);
        } else {
            dataflow_replace(builder, held);
            dataflow_extend(builder, held, memory, statement_is(statement, "ldrs*"));
        }
    }
}

static void logic(struct dataflow_builder *builder, unsigned sources)
{
    const struct operand_text *shift = &builder->statement->arguments[sources + 1];
    if (!shift->register_count && !shift->has_pc && !argument_has(shift, "rrx"))
        dataflow_logic(builder, sources);
}

/* The source may be rotated by whole bytes first. */
static void extend(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = argument_portion(builder, 0), from = argument_portion(builder, 1);
    unsigned first = builder->statement->arguments[2].number / 8 & 3, count = size % SIGNED;
    dataflow_replace(builder, to);
    for (unsigned i = 0; i + 1 < count; i++)
        dataflow_copy(builder, portion_part(to, i, 1), portion_part(from, (first + i) % 4, 1));
    dataflow_extend(builder, portion_part(to, count - 1, 5 - count),
                    portion_part(from, (first + count - 1) % 4, 1), size & SIGNED);
}

static void reverse(struct dataflow_builder *builder, unsigned group)
{
    dataflow_replace(builder, argument_portion(builder, 0));
    dataflow_reverse(builder, argument_portion(builder, 0), argument_portion(builder, 1), 1, group);
}

static void move_top(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    dataflow_write_field(builder, argument_portion(builder, 0), 16, 16);
}

static struct portion flag_portion(unsigned flag)
{
    return (struct portion){ PLACE_FLAGS, __builtin_ctz(flag), 1 };
}

/* uadd8 and its kind, and sel. */
static void parallel(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = argument_portion(builder, 0), flag = flag_portion(FLAG_GREATER_EQUAL);
    bool sets_flag = mnemonic_is(builder->statement->mnemonic + 1, "add* sub* asx sax") &&
                     !statement_is(builder->statement, "q*");
    dataflow_replace(builder, to);
    if (sets_flag)
        dataflow_write(builder, PLACE_FLAGS, FLAG_GREATER_EQUAL);
    else if (statement_is(builder->statement, "sel"))
        dataflow_mix(builder, to, flag);
    for (unsigned i = 1; i <= 2; i++) {
        dataflow_elements(builder, to, argument_portion(builder, i), size);
        if (sets_flag)
            dataflow_mix(builder, flag, argument_portion(builder, i));
    }
}

static void compare_reals(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    dataflow_write(builder, PLACE_FLAGS, FLAG_REAL_COMPARISON);
    if (statement_is(builder->statement, "vjcvt"))
        arm_vector_dataflow(builder, 0);
    for (unsigned i = 0; i < 2; i++)
        dataflow_mix(builder, flag_portion(FLAG_REAL_COMPARISON), argument_portion(builder, i));
}

static void read_system(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    if (builder->insn->general_writes >> ARM_FLAGS & 1 &&
        statement_is(builder->statement, "vmrs")) {
        dataflow_write(builder, PLACE_FLAGS, ALL_FLAGS);
        dataflow_mix(builder, (struct portion){ PLACE_FLAGS, 0, 3 },
                     flag_portion(FLAG_REAL_COMPARISON));
    } else if (argument_slot(&builder->statement->arguments[1]) != ARM_FLAGS) {
        builder->dataflow->origin = ORIGIN_MACHINE;
    }
}

static const struct dataflow_rule rules[] = {
    { ARM_LOGIC, logic, 2 },
    { "mov mvn", logic, 1 },
    { "lsl", dataflow_constant_shift, SHIFT_LEFT },
    { "lsr", dataflow_constant_shift, SHIFT_RIGHT },
    { "asr", dataflow_constant_shift, SHIFT_SIGNED },
    { "ror", dataflow_constant_shift, SHIFT_ROTATE_RIGHT },
    { "uxtb", extend, 1 },
    { "uxth", extend, 2 },
    { "sxtb", extend, SIGNED + 1 },
    { "sxth", extend, SIGNED + 2 },
    { "ubfx sbfx", dataflow_field, false },
    { "bfi", dataflow_field, true },
    { "bfc", dataflow_clear_field, 0 },
    { "movt", move_top, 0 },
    { "rev rbit", reverse, 4 },
    { "rev16", reverse, 2 },
    { "sel ?add8 ?sub8 ??add8 ??sub8", parallel, 1 },
    { "?add16 ?sub16 ??add16 ??sub16", parallel, 2 },
    { "?asx ?sax", parallel, 4 },
    { "vcmp vcmpe vjcvt", compare_reals, 0 },
    { "mrs vmrs mrc* mrrc*", read_system, 0 },
    { "v* aes* sha1* sha256*", arm_vector_dataflow, 0 },
    { "*", NULL, 0 },
};

static unsigned flags_of_condition(unsigned code)
{
    static const uint8_t by_pair[] = { FLAG_OTHERS,
                                       FLAG_CARRY,
                                       FLAG_OTHERS,
                                       FLAG_OVERFLOW,
                                       FLAG_CARRY | FLAG_OTHERS,
                                       FLAG_OVERFLOW | FLAG_OTHERS,
                                       FLAG_OVERFLOW | FLAG_OTHERS };
    return code < NZCV_ALWAYS ? by_pair[code / 2] : 0;
}

/* Logic sets the carry only from a shift or from a rotated immediate. */
static void choose_logic_flags(struct dataflow_builder *builder)
{
    const struct statement *statement = builder->statement;
    const struct operand_text *last = statement_last(statement);
    bool shifts = statement_is(statement, ARM_SHIFTS " rrx") || argument_shift(last) ||
                  argument_has(last, "rrx");
    bool may_be_rotated =
        last->is_number && ((uint32_t)last->number > UINT8_MAX || argument_has(last, ","));
    builder->flags_written = FLAG_OTHERS | (shifts || may_be_rotated ? FLAG_CARRY : 0);
    builder->flags_kept = shifts && last->number && !last->register_count ? 0 : FLAG_CARRY;
}

static void choose_flags(struct dataflow_builder *builder)
{
    const struct statement *statement = builder->statement;
    builder->flags_read = flags_of_condition(builder->insn->condition - CONDITION_FLAGS);
    if (statement_is(statement, "adc sbc rsc rrx") ||
        argument_has(statement_last(statement), "rrx"))
        builder->flags_read |= FLAG_CARRY;
    if (statement_is(statement, "mrs"))
        builder->flags_read = ALL_FLAGS | FLAG_GREATER_EQUAL;
    if (!statement_is(statement, ARM_ARITHMETIC " cmp cmn msr vmrs mrc*"))
        choose_logic_flags(builder);
}

/*
 * A conditional computation stands for a choice between two values, so its results depend on the
 * flags. A conditional load, store or return stands for a branch, which is no data flow.
 */
void arm_dataflow(struct dataflow_builder *builder)
{
    const struct dataflow *dataflow = builder->dataflow;
    choose_flags(builder);
    if (builder->insn->traits & (INSN_LOADS | INSN_STORES)) {
        access_memory(builder);
        return;
    }
    dataflow_apply_rules(builder, rules, builder->statement->mnemonic);
    for (unsigned i = 0; i < dataflow->result_count; i++)
        dataflow_move(builder,
                      (struct move){ builder->flags_read, dataflow->results[i].bytes, PLACE_FLAGS,
                                     dataflow->results[i].place, MOVE_MIX, 0 });
}
