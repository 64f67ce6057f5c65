#include "decoder/arch/dataflow.h"

#include "decoder/arch/operations.h"
#include "decoder/arch/usage.h"
#include "decoder/base/bytes.h"

enum { MOVES_KEPT_FREE = 20 }; /* for the flags, write-backs and addresses that follow a rule */

unsigned place_of_slot(const struct arch *arch, unsigned slot)
{
    if (slot - VECTOR_SLOT < VECTOR_COUNT)
        return PLACE_VECTOR + slot - VECTOR_SLOT;
    bool is_data = slot < arch->register_count && (arch_data_registers(arch) >> slot & 1);
    return slot == arch->flags ? PLACE_FLAGS : is_data ? slot : PLACE_NONE;
}

unsigned place_slot(const struct arch *arch, unsigned place)
{
    return place >= PLACE_VECTOR  ? VECTOR_SLOT + place - PLACE_VECTOR
           : place == PLACE_FLAGS ? arch->flags
                                  : place;
}

bool place_named(const struct arch *arch, const char *name, struct place_bytes *named)
{
    struct named_register found = arch_find_register(arch, name);
    unsigned place = place_of_slot(arch, found.slot);
    *named = (struct place_bytes){ place == PLACE_FLAGS ? ALL_FLAGS
                                                        : bytes_between(found.offset, found.size),
                                   place };
    return place != PLACE_NONE;
}

/* The bytes of a vector that an argument uses. In an address, as a gather has, that is all. */
static uint64_t vector_bytes(const struct dataflow_builder *builder, unsigned index,
                             unsigned member)
{
    const struct operand_text *argument = &builder->statement->arguments[index];
    return argument->is_memory ? bytes_between(0, argument->registers[member].size)
                               : portion_bytes(member_portion(builder, index, member));
}

/* The bytes of a register that the instruction names, or implies. */
static struct place_bytes operand_bytes(const struct dataflow_builder *builder,
                                        struct operand operand)
{
    const struct statement *statement = builder->statement;
    struct place_bytes named = { .place = place_of_slot(builder->arch, operand.slot) };
    if (named.place == PLACE_FLAGS)
        named.bytes = builder->flags_read;
    else if (operand.slot < VECTOR_SLOT)
        named.bytes = operand.part == PART_HIGH_8
                          ? 2
                          : bytes_between(0, builder->arch->word_size >> operand.part);
    for (unsigned i = 0; operand.slot >= VECTOR_SLOT && i < statement->count; i++)
        for (unsigned j = 0; j < statement->arguments[i].register_count; j++)
            if (statement->arguments[i].registers[j].slot == operand.slot)
                named.bytes |= vector_bytes(builder, i, j);
    /* A few read other elements than those that they name. */
    if (!named.bytes || (operand.slot >= VECTOR_SLOT && statement_is(statement, "fcmla fml?l2")))
        named.bytes = bytes_between(0, operand.is_wide ? 32 : 16);
    return named;
}

static void mix_operand(struct dataflow_builder *builder, struct place_bytes to,
                        struct operand operand, enum move_kind kind)
{
    struct place_bytes from = operand_bytes(builder, operand);
    dataflow_move(builder, (struct move){ from.bytes, to.bytes, from.place, to.place, kind, 0 });
}

static void mix_inputs(struct dataflow_builder *builder, struct place_bytes to)
{
    const struct insn *insn = builder->insn;
    if ((insn->traits & INSN_CONSTANT) || builder->dataflow->origin == ORIGIN_MACHINE)
        return;
    for (unsigned i = 0; i < insn->read_count; i++)
        if (!insn->reads[i].is_address)
            mix_operand(builder, to, insn->reads[i], MOVE_MIX);
    if (insn->traits & INSN_LOADS)
        dataflow_move(builder,
                      (struct move){ UINT64_MAX, to.bytes, PLACE_MEMORY, to.place, MOVE_MIX, 0 });
}

/* A pointer that steps on comes from itself, and from any register that says how far. */
static void write_back(struct dataflow_builder *builder, struct operand operand)
{
    const struct statement *statement = builder->statement;
    struct portion base = { place_of_slot(builder->arch, operand.slot), 0,
                            builder->arch->word_size };
    dataflow_write(builder, base.place, portion_bytes(base));
    dataflow_mix(builder, base, base);
    const struct operand_text *last = statement_last(statement);
    if (argument_has(last, "rrx"))
        dataflow_mix(builder, base, (struct portion){ PLACE_FLAGS, 0, 1 });
    for (unsigned i = 1; last->is_memory && argument_has(last, "!") && i < last->register_count;
         i++)
        mix_operand(builder, (struct place_bytes){ portion_bytes(base), base.place },
                    operand_of(last->registers[i]), MOVE_MIX);
    for (unsigned i = 1; builder->arch->operations->has_post_index && i < statement->count; i++)
        if (statement->arguments[i - 1].is_memory)
            dataflow_mix(builder, base, argument_portion(builder, i));
}

static void write_from_all(struct dataflow_builder *builder, struct operand operand)
{
    struct place_bytes to = operand_bytes(builder, operand);
    if (to.place == PLACE_FLAGS) {
        to.bytes = builder->flags_written;
        dataflow_write(builder, to.place, to.bytes);
    } else {
        unsigned offset = __builtin_ctzll(to.bytes);
        dataflow_replace(
            builder, (struct portion){ to.place, offset, 64 - __builtin_clzll(to.bytes) - offset });
    }
    if (builder->insn->flow != FLOW_CALL)
        mix_inputs(builder, to);
    /* What is merged into less than 32 bits of a general register leaves the other bytes alone. */
    uint64_t kept = to.place == PLACE_FLAGS  ? to.bytes & builder->flags_kept
                    : operand.part > PART_32 ? 0
                                             : to.bytes;
    if (operand.is_merged)
        dataflow_move(builder, (struct move){ kept, kept, to.place, to.place, MOVE_COPY, 0 });
}

/* Each result that no rule has described comes from all inputs. */
static void add_other_results(struct dataflow_builder *builder)
{
    const struct insn *insn = builder->insn;
    bool described[PLACE_COUNT] = { 0 };
    for (unsigned i = 0; i < builder->dataflow->result_count; i++)
        described[builder->dataflow->results[i].place] = true;
    for (unsigned i = 0; i < insn->write_count; i++) {
        if (insn->writes[i].is_address)
            write_back(builder, insn->writes[i]);
        else if (!described[place_of_slot(builder->arch, insn->writes[i].slot)])
            write_from_all(builder, insn->writes[i]);
    }
    /* The list of writes is too short for an instruction that sets every vector register. */
    for (unsigned i = 0; insn->write_count == INSN_MAX_OPERANDS && i < VECTOR_COUNT; i++)
        if (insn->vector_writes >> i & 1)
            write_from_all(builder, (struct operand){ .slot = VECTOR_SLOT + i });
    if ((insn->traits & INSN_STORES) && !described[PLACE_MEMORY]) {
        dataflow_write(builder, PLACE_MEMORY, UINT64_MAX);
        if (insn->flow != FLOW_CALL)
            mix_inputs(builder, (struct place_bytes){ UINT64_MAX, PLACE_MEMORY });
    }
    if (insn->flow != FLOW_NEXT || !builder->dataflow->result_count)
        mix_inputs(builder, (struct place_bytes){ 1, PLACE_NONE });
}

static void add_addresses_to(struct dataflow_builder *builder, struct place_bytes to)
{
    const struct statement *statement = builder->statement;
    bool named = false;
    for (unsigned i = 0; i < statement->count; i++) {
        const struct operand_text *argument = &statement->arguments[i];
        /* Of two memory operands, the first is only written. */
        if (!argument->is_memory || (to.place == PLACE_MEMORY && argument[1].is_memory))
            continue;
        named = true;
        for (unsigned j = 0; j < argument->register_count; j++)
            mix_operand(builder, to, operand_of(argument->registers[j]), MOVE_ADDRESS);
    }
    for (unsigned i = 0; !named && i < builder->insn->read_count; i++)
        if (builder->insn->reads[i].is_address)
            mix_operand(builder, to, builder->insn->reads[i], MOVE_ADDRESS);
}

/* What is loaded depends on its address. What is stored does not, though the instruction does. */
static void add_addresses(struct dataflow_builder *builder)
{
    uint64_t loaded[PLACE_COUNT] = { [PLACE_NONE] = builder->insn->traits & INSN_STORES ? 1 : 0 };
    for (unsigned i = 0; i < builder->dataflow->count; i++)
        if (builder->dataflow->items[i].from == PLACE_MEMORY)
            loaded[builder->dataflow->items[i].to] |= builder->dataflow->items[i].to_bytes;
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        if (loaded[place])
            add_addresses_to(builder, (struct place_bytes){ loaded[place], place });
}

void dataflow_of(const struct arch *arch, const struct insn *insn, const char *text,
                 struct dataflow *dataflow)
{
    struct statement statement;
    struct dataflow_builder builder = { .arch = arch,
                                        .insn = insn,
                                        .statement = &statement,
                                        .dataflow = dataflow,
                                        .flags_read = ALL_FLAGS,
                                        .flags_written = ALL_FLAGS,
                                        .flags_kept = ALL_FLAGS };
    dataflow->count = dataflow->result_count = 0;
    dataflow->origin = ORIGIN_CONSTANT;
    if (insn->flow == FLOW_SYSCALL || (insn->traits & (INSN_UNDECODED | INSN_PADDING)))
        return;
    statement_parse(&statement, arch, text);
    arch->operations->find_dataflow(&builder);
    if (insn->traits & INSN_CONSTANT)
        dataflow->count = 0;
    if (builder.overflowed || dataflow->count > MAX_MOVES - MOVES_KEPT_FREE)
        dataflow->count = dataflow->result_count = 0;
    add_other_results(&builder);
    /* With text that no disassembler wrote, a rule may move bytes past its result. */
    for (unsigned i = 0; (insn->traits & INSN_NO_BYTES) && i < dataflow->count; i++)
        dataflow_write(&builder, dataflow->items[i].to, dataflow->items[i].to_bytes);
    add_addresses(&builder);
}
