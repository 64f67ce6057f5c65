#include "decoder/arch/dataflow.h"

#include <ctype.h>
#include <stdio.h>

#include "decoder/arch/dataflow_builder.h"
#include "decoder/base/bytes.h"

unsigned place_of_slot(const struct arch *arch, unsigned slot)
{
    if (slot - VECTOR_SLOT < VECTOR_COUNT)
        return PLACE_VECTOR + slot - VECTOR_SLOT;
    return slot == arch->flags ? PLACE_FLAGS : slot < arch->sp ? slot : PLACE_NONE;
}

unsigned place_slot(const struct arch *arch, unsigned place)
{
    return place >= PLACE_VECTOR  ? VECTOR_SLOT + place - PLACE_VECTOR
           : place == PLACE_FLAGS ? arch->flags
                                  : place;
}

bool place_named(const struct arch *arch, const char *name, struct result *named)
{
    char lower[8] = { 0 };
    if (arch_register_slot(arch, name, NULL) == NO_SLOT)
        return false;
    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    struct statement statement;
    statement_parse(&statement, arch, "", lower);
    struct portion portion =
        argument_portion(&(struct dataflow_builder){ .arch = arch, .statement = &statement }, 0);
    if (lower[0] == 'v')
        portion.size = 16;
    *named = (struct result){ portion.place == PLACE_FLAGS ? ALL_FLAGS : portion_bytes(portion),
                              portion.place };
    return portion.place != PLACE_NONE;
}

/* The bytes of a vector that an argument uses. In an address, as a gather has, that is all. */
static uint64_t vector_bytes(const struct dataflow_builder *builder, unsigned index,
                             unsigned member)
{
    const struct argument *argument = &builder->statement->arguments[index];
    if (!argument->is_memory)
        return portion_bytes(member_portion(builder, index, member));
    /* `zmmword ptr` only says how much is accessed. */
    const char *address = memchr(argument->text, '[', argument->length);
    struct argument inside = { .text = address,
                               .length = argument->text + argument->length - address };
    unsigned size = argument_has(&inside, "zmm") ? 64 : argument_has(&inside, "ymm") ? 32 : 16;
    return bytes_between(0, size);
}

/* The bytes of a register that the instruction names, or implies. */
static struct result operand_bytes(const struct dataflow_builder *builder, struct operand operand)
{
    const struct statement *statement = builder->statement;
    struct result named = { .place = place_of_slot(builder->arch, operand.slot) };
    if (named.place == PLACE_FLAGS)
        named.bytes = builder->flags_read;
    else if (operand.slot < VECTOR_SLOT)
        named.bytes = operand.part == PART_HIGH_8 ? 2 : bytes_between(0, 8 >> operand.part);
    for (unsigned i = 0; operand.slot >= VECTOR_SLOT && i < statement->count; i++)
        for (unsigned j = 0; j < statement->arguments[i].register_count; j++)
            if (statement->arguments[i].registers[j].slot == operand.slot)
                named.bytes |= vector_bytes(builder, i, j);
    /* A few read other elements than those that they name. */
    if (!named.bytes || (operand.slot >= VECTOR_SLOT && statement_is(statement, "fcmla fml?l2")))
        named.bytes = bytes_between(0, 16);
    return named;
}

static void mix_operand(struct dataflow_builder *builder, struct result to, struct operand operand,
                        enum move_kind kind)
{
    struct result from = operand_bytes(builder, operand);
    build_move(builder, (struct move){ from.bytes, to.bytes, from.place, to.place, kind, 0 });
}

static void mix_inputs(struct dataflow_builder *builder, struct result to)
{
    const struct insn *insn = builder->insn;
    if ((insn->traits & INSN_CONSTANT) || builder->dataflow->origin == ORIGIN_MACHINE)
        return;
    for (unsigned i = 0; i < insn->read_count; i++)
        if (!insn->reads[i].is_address)
            mix_operand(builder, to, insn->reads[i], MOVE_MIX);
    if (insn->traits & INSN_LOADS)
        build_move(builder,
                   (struct move){ UINT64_MAX, to.bytes, PLACE_MEMORY, to.place, MOVE_MIX, 0 });
}

/* A pointer that steps on comes from itself, and on AArch64 from a register that says how far. */
static void write_back(struct dataflow_builder *builder, struct operand operand)
{
    const struct statement *statement = builder->statement;
    struct portion base = { place_of_slot(builder->arch, operand.slot), 0, 8 };
    build_write(builder, base.place, portion_bytes(base));
    build_mix(builder, base, base);
    for (unsigned i = 1; builder->arch->id == ARCH_AARCH64 && i < statement->count; i++)
        if (statement->arguments[i - 1].is_memory)
            build_mix(builder, base, argument_portion(builder, i));
}

static bool may_rotate_by_zero(const struct statement *statement)
{
    const struct argument *count = &statement->arguments[1];
    return statement_is(statement, "rcl rcr") ||
           (statement->count > 1 && count->number % 32 == 0 && statement_is(statement, "rol ror"));
}

static void write_mixture(struct dataflow_builder *builder, struct operand operand)
{
    struct result to = operand_bytes(builder, operand);
    if (to.place == PLACE_FLAGS) {
        to.bytes = builder->flags_written;
        build_write(builder, to.place, to.bytes);
    } else {
        unsigned offset = __builtin_ctzll(to.bytes);
        build_replace(
            builder, (struct portion){ to.place, offset, 64 - __builtin_clzll(to.bytes) - offset });
    }
    if (builder->insn->flow != FLOW_CALL)
        mix_inputs(builder, to);
    bool is_exact = to.place == PLACE_FLAGS
                        ? to.bytes != ALL_FLAGS && !may_rotate_by_zero(builder->statement)
                        : operand.part > PART_32;
    if (operand.is_merged && !is_exact)
        build_move(builder, (struct move){ to.bytes, to.bytes, to.place, to.place, MOVE_COPY, 0 });
}

/* The results that no rule has described. */
static void add_mixtures(struct dataflow_builder *builder)
{
    const struct insn *insn = builder->insn;
    bool described[PLACE_COUNT] = { 0 };
    for (unsigned i = 0; i < builder->dataflow->result_count; i++)
        described[builder->dataflow->results[i].place] = true;
    for (unsigned i = 0; i < insn->write_count; i++) {
        if (insn->writes[i].is_address)
            write_back(builder, insn->writes[i]);
        else if (!described[place_of_slot(builder->arch, insn->writes[i].slot)])
            write_mixture(builder, insn->writes[i]);
    }
    /* The list of writes is too short for an instruction that sets every vector register. */
    for (unsigned i = 0; insn->write_count == INSN_MAX_OPERANDS && i < VECTOR_COUNT; i++)
        if (insn->vector_writes >> i & 1)
            write_mixture(builder, (struct operand){ .slot = VECTOR_SLOT + i });
    if ((insn->traits & INSN_STORES) && !described[PLACE_MEMORY]) {
        build_write(builder, PLACE_MEMORY, UINT64_MAX);
        if (insn->flow != FLOW_CALL)
            mix_inputs(builder, (struct result){ UINT64_MAX, PLACE_MEMORY });
    }
    if (insn->flow != FLOW_NEXT || !builder->dataflow->result_count)
        mix_inputs(builder, (struct result){ 1, PLACE_NONE });
}

static void add_addresses_to(struct dataflow_builder *builder, struct result to)
{
    const struct statement *statement = builder->statement;
    bool named = false;
    for (unsigned i = 0; i < statement->count; i++) {
        const struct argument *argument = &statement->arguments[i];
        /* Of two memory operands, the first is only written. */
        if (!argument->is_memory || (to.place == PLACE_MEMORY && argument[1].is_memory))
            continue;
        named = true;
        for (unsigned j = 0; j < argument->register_count; j++)
            mix_operand(builder, to, argument->registers[j], MOVE_ADDRESS);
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
            add_addresses_to(builder, (struct result){ loaded[place], place });
}

static void parse(struct statement *statement, const struct arch *arch, const char *text,
                  char mnemonic[INSN_TEXT_MAX])
{
    static const char prefixes[] = "lock rep repe repne repz repnz bnd notrack xacquire xrelease";
    size_t length;
    for (;; text += length + 1) {
        length = strcspn(text, " ");
        snprintf(mnemonic, INSN_TEXT_MAX, "%.*s", (int)length, text);
        if (!text[length] || !statement_is(&(struct statement){ .mnemonic = mnemonic }, prefixes))
            break;
    }
    statement_parse(statement, arch, mnemonic, text + length);
}

void dataflow_of(const struct arch *arch, const struct insn *insn, const char *text,
                 struct dataflow *dataflow)
{
    char mnemonic[INSN_TEXT_MAX];
    struct statement statement;
    struct dataflow_builder builder = { arch,      insn,      &statement, dataflow,
                                        ALL_FLAGS, ALL_FLAGS, false };
    dataflow->count = dataflow->result_count = 0;
    dataflow->origin = ORIGIN_CONSTANT;
    if (insn->flow == FLOW_SYSCALL || (insn->traits & (INSN_UNDECODED | INSN_PADDING)))
        return;
    parse(&statement, arch, text, mnemonic);
    if (!(insn->traits & INSN_CONSTANT))
        (arch->id == ARCH_AARCH64 ? aarch64_dataflow : x86_64_dataflow)(&builder);
    if (builder.overflowed || dataflow->count > MAX_MOVES - 2 * INSN_MAX_OPERANDS)
        dataflow->count = dataflow->result_count = 0;
    add_mixtures(&builder);
    add_addresses(&builder);
}
