#include "decoder/analysis/dispatch/origins.h"

#include "decoder/arch/statement.h"

enum {
    CELL_BITS = 13,
    MAX_INDEX = 1 << 16,
    MAX_FRAME = 1 << 16,
    MAX_COPIES = 24, /* that are followed in a row */
};

/* The last value seen at an address. Addresses with the same hash replace each other. */
struct cell {
    uint64_t address;
    uint32_t value, store_site;
};

static struct cell *cell_at(const struct origins *origins, uint64_t address)
{
    return &origins->cells[address * 0x9e3779b97f4a7c15 >> (64 - CELL_BITS)];
}

bool origins_restart(struct origins *origins)
{
    if (!origins->shapes.count && !array_add(&origins->shapes, trace_site_count(origins->trace)))
        return false;
    free(origins->cells);
    origins->cells = calloc(1 << CELL_BITS, sizeof *origins->cells);
    origins->values.count = 0;
    origins->flags = (struct comparison){ 0 };
    memset(origins->registers, 0, sizeof origins->registers);
    return origins->cells && array_add(&origins->values, 1);
}

void origins_free(struct origins *origins)
{
    array_free(&origins->values);
    array_free(&origins->shapes);
    free(origins->cells);
}

static enum value_kind kind_of(const struct trace *trace, uint32_t site,
                               const struct statement *statement)
{
    const struct insn *insn = trace_insn(trace, site);
    if (insn->traits & INSN_SELECTS)
        return VALUE_SELECT;
    if (!statement_is(statement, "movk movt") &&
        statement_is(statement, "mov* ld* st* ?xt? cdqe cwde push pop"))
        return VALUE_COPY;
    if (statement_is(statement, "xor eor"))
        return VALUE_XOR;
    bool is_sum = insn->read_count <= 1 && statement_is(statement, "inc dec add adds sub subs lea");
    return is_sum ? VALUE_SUM : VALUE_OTHER;
}

static const struct site_shape *shape_of(struct origins *origins, uint32_t site)
{
    struct site_shape *shape = &origins->shapes.items[site];
    if (shape->is_known)
        return shape;
    struct statement statement;
    statement_parse(&statement, origins->trace->arch, trace_disassembly(origins->trace, site));
    *shape = (struct site_shape){ .is_known = true,
                                  .starts_with_memory = statement.arguments[0].is_memory,
                                  .kind = kind_of(origins->trace, site, &statement),
                                  .scale = 1 };
    for (unsigned i = 0; i < statement.count; i++) {
        const struct operand_text *argument = &statement.arguments[i];
        if (argument->is_memory && origins->trace->arch->multiplies_index) {
            shape->scale = argument->scale ? argument->scale : 1;
            shape->displacement = (int32_t)argument->number;
        }
    }
    return shape;
}

static uint32_t add_value(struct origins *origins, const struct value *value)
{
    if (!array_reserve(&origins->values, 1)) {
        origins->failed = true;
        return NO_VALUE;
    }
    origins->values.items[origins->values.count] = *value;
    return (uint32_t)origins->values.count++;
}

uint32_t origins_register(struct origins *origins, const struct step *step, unsigned slot)
{
    if (slot >= MAX_REGISTERS)
        return NO_VALUE;
    uint64_t bits = step->before->general[slot];
    uint32_t id = origins->registers[slot];
    /* Code that the trace leaves out may have changed the register. */
    if (!id || origins_value(origins, id)->bits != bits)
        id = origins->registers[slot] = add_value(origins, &(struct value){ .bits = bits });
    return id;
}

bool step_uses_frame(const struct trace *trace, const struct step *step)
{
    const struct insn *insn = trace_insn(trace, step->site);
    const struct arch *arch = trace->arch;
    unsigned count = 0, base = NO_SLOT;
    for (unsigned i = 0; i < insn->read_count; i++)
        if (insn->reads[i].is_address || insn->reads[i].slot == arch->sp)
            count++, base = insn->reads[i].slot;
    if (count != 1 || base == arch->sp)
        return count == 1;
    /* A frame pointer lies a little above the stack pointer. */
    return base < MAX_REGISTERS &&
           step->before->general[base] - step->before->general[arch->sp] < MAX_FRAME &&
           (arch->frame_pointers >> base & 1);
}

/* The values that an instruction reads from registers. */
struct operands {
    uint32_t data[MAX_INPUTS], address[2];
    unsigned data_count, address_count;
    const struct operand *first;
};

static struct operands operands_of(struct origins *origins, const struct step *step,
                                   const struct insn *insn)
{
    const struct arch *arch = origins->trace->arch;
    struct operands operands = { 0 };
    for (unsigned i = 0; !(insn->traits & INSN_CONSTANT) && i < insn->read_count; i++) {
        const struct operand *read = &insn->reads[i];
        if (read->slot >= MAX_REGISTERS || read->slot == arch->flags)
            continue;
        uint32_t id = origins_register(origins, step, read->slot);
        bool accesses = insn->traits & (INSN_LOADS | INSN_STORES);
        if (accesses && (read->is_address || read->slot == arch->sp)) {
            if (operands.address_count < 2)
                operands.address[operands.address_count++] = id;
        } else if (operands.data_count < MAX_INPUTS) {
            operands.first = operands.first ? operands.first : read;
            operands.data[operands.data_count++] = id;
        }
    }
    return operands;
}

static uint32_t add_load(struct origins *origins, const struct step *step,
                         const struct operands *operands, const struct access *access)
{
    struct value load = { .bits = access->value[0] & size_mask(access->size),
                          .number = step->number,
                          .address = access->address,
                          .site = step->site,
                          .inputs = { operands->address[0], operands->address[1] },
                          .kind = VALUE_LOAD,
                          .size = (uint8_t)access->size,
                          .is_local = step_uses_frame(origins->trace, step) };
    struct cell *cell = cell_at(origins, access->address);
    if (cell->address == access->address && cell->value &&
        (origins_value(origins, cell->value)->bits & size_mask(access->size)) == load.bits) {
        load.inputs[STORED_INPUT] = cell->value;
        load.store_site = cell->store_site;
    }
    uint32_t id = add_value(origins, &load);
    if (!load.inputs[STORED_INPUT])
        *cell = (struct cell){ access->address, id, NO_SITE };
    else if (load.store_site && !load.is_local && id)
        origins->handovers +=
            origins_array(origins, id) ||
            origins_value(origins, origins_source(origins, load.inputs[0]))->kind == VALUE_SUM;
    return id;
}

/* Gives the first two words that the step accesses, taking a pair of registers apart. */
static unsigned words_of(const struct trace *trace, const struct step *step,
                         enum direction direction, unsigned registers, struct access words[2])
{
    unsigned count = 0;
    for (unsigned i = 0; i < step->access_count && count < 2; i++)
        count += step_access(trace, step, i, direction, &words[count]) && words[count].size_known;
    if (count == 1 && registers == 2 && (words[0].size == 8 || words[0].size == 16) &&
        trace->arch->moves_pairs) {
        unsigned half = words[0].size /= 2;
        words[count] = words[0];
        words[count].address += half;
        words[count++].value[0] = half == 8 ? words[0].value[1] : words[0].value[0] >> 32;
    }
    return count;
}

static void follow_stores(struct origins *origins, const struct step *step,
                          const struct operands *operands, struct value result)
{
    struct access words[2];
    unsigned count = words_of(origins->trace, step, DIRECTION_WRITE, operands->data_count, words);
    for (unsigned i = 0; i < count; i++) {
        result.bits = words[i].value[0] & size_mask(words[i].size);
        if (count == 2)
            result.inputs[0] = operands->data[i], result.inputs[1] = NO_VALUE;
        *cell_at(origins, words[i].address) =
            (struct cell){ words[i].address, add_value(origins, &result), step->site };
    }
}

static void follow_writes(struct origins *origins, const struct step *step, const struct insn *insn,
                          const struct value *result, const uint32_t loads[2])
{
    const struct arch *arch = origins->trace->arch;
    for (unsigned i = 0, taken = 0; i < insn->write_count; i++) {
        const struct operand *write = &insn->writes[i];
        if (write->slot >= MAX_REGISTERS || write->slot == arch->flags || write->slot == arch->sp)
            continue;
        struct value value = *result;
        if (write->is_address) {
            value.kind = VALUE_SUM;
            value.inputs[0] = origins->registers[write->slot];
            value.inputs[1] = value.inputs[2] = NO_VALUE;
        } else if (taken++ && loads[1]) {
            value.inputs[0] = loads[1];
        }
        value.bits = step->after->general[write->slot];
        origins->registers[write->slot] = add_value(origins, &value);
    }
}

static struct comparison first_operand(const struct origins *origins, const struct step *step,
                                       const struct operands *operands, uint32_t load)
{
    struct comparison operand = { .site = step->site, .number = step->number, .slot = NO_SLOT };
    if (load) {
        operand.value = load;
        operand.size = origins_value(origins, load)->size;
    } else if (operands->first && operands->first->part != PART_HIGH_8) {
        operand.value = operands->data[0];
        operand.slot = operands->first->slot;
        operand.size = origins->trace->arch->word_size >> operands->first->part;
    }
    operand.bits = origins_value(origins, operand.value)->bits & size_mask(operand.size);
    return operand;
}

uint32_t origins_follow(struct origins *origins, const struct step *step)
{
    const struct insn *insn = trace_insn(origins->trace, step->site);
    if (!insn->size || step->is_skipped || !(insn->write_count | step->access_count))
        return NO_VALUE;
    const struct site_shape *shape = shape_of(origins, step->site);
    struct operands operands = operands_of(origins, step, insn);
    struct access words[2];
    uint32_t loads[2] = { 0 };
    unsigned results = 0;
    for (unsigned i = 0; i < insn->write_count; i++)
        results += !insn->writes[i].is_address && insn->writes[i].slot != origins->trace->arch->sp;
    unsigned count = words_of(origins->trace, step, DIRECTION_READ, results, words);
    for (unsigned i = 0; i < count; i++)
        loads[i] = add_load(origins, step, &operands, &words[i]);

    struct value result = { .number = step->number, .site = step->site, .inputs = { loads[0] } };
    unsigned inputs = loads[0] != NO_VALUE;
    for (unsigned i = 0; i < operands.data_count && inputs < MAX_INPUTS; i++)
        result.inputs[inputs++] = operands.data[i];
    result.kind = shape->kind;
    if (insn->general_writes >> origins->trace->arch->flags & 1) {
        bool is_in_memory = shape->starts_with_memory || !operands.first;
        origins->flags = first_operand(origins, step, &operands, is_in_memory ? loads[0] : 0);
    }
    follow_stores(origins, step, &operands, result);
    follow_writes(origins, step, insn, &result, loads);
    return loads[0];
}

struct comparison origins_tested(struct origins *origins, const struct step *step)
{
    const struct insn *insn = trace_insn(origins->trace, step->site);
    if (insn->general_reads >> origins->trace->arch->flags & 1)
        return origins->flags;
    struct operands operands = operands_of(origins, step, insn);
    return first_operand(origins, step, &operands, NO_VALUE);
}

uint32_t origins_source(const struct origins *origins, uint32_t id)
{
    for (unsigned i = 0; i < MAX_COPIES; i++) {
        const struct value *value = origins_value(origins, id);
        uint32_t input = value->kind == VALUE_LOAD   ? value->inputs[STORED_INPUT]
                         : value->kind == VALUE_COPY ? value->inputs[0]
                                                     : NO_VALUE;
        if (!input)
            break;
        id = input;
    }
    return id;
}

/* The larger of two values if the other is small enough for an index, or else 0. */
static uint64_t base_of_pair(const struct origins *origins, const uint32_t inputs[2])
{
    uint64_t a = origins_value(origins, inputs[0])->bits,
             b = origins_value(origins, inputs[1])->bits;
    return min_u64(a, b) < MAX_INDEX ? max_u64(a, b) : 0;
}

uint64_t origins_array(const struct origins *origins, uint32_t load)
{
    const struct value *value = origins_value(origins, load);
    const struct site_shape *shape = &origins->shapes.items[value->site];
    if (value->is_local || !value->inputs[0])
        return 0;
    if (value->inputs[1]) {
        uint64_t base = base_of_pair(origins, value->inputs);
        return base ? base + shape->displacement : 0;
    }
    uint64_t pointer = origins_value(origins, value->inputs[0])->bits;
    if (pointer < MAX_INDEX)
        return value->address - pointer * shape->scale;
    const struct value *sum = origins_value(origins, origins_source(origins, value->inputs[0]));
    if (sum->kind != VALUE_OTHER || !sum->inputs[1] || sum->inputs[2])
        return 0;
    uint64_t base = base_of_pair(origins, sum->inputs);
    return base && pointer - base < MAX_INDEX ? base + (value->address - pointer) : 0;
}
