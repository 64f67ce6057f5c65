/* The addresses and registers of ARM's loads and stores. */
#include <string.h>

#include "decoder/arch/arm/arm.h"

/* The registers of a list or of one argument in turn. `size` is 0 for all of each. */
static bool add_registers(struct access_pattern *pattern, const struct operand_text *argument,
                          bool is_store, unsigned size)
{
    for (const struct named_register *each = argument->registers;
         each < argument->registers + argument->register_count; each++)
        if (!pattern_add(pattern, is_store, each->slot, each->offset, size ? size : each->size))
            return false;
    return argument->has_pc ? pattern_add(pattern, is_store, ARM_PC, 0, size ? size : 4)
                            : argument->register_count > 0;
}

/* ldm, stm and their kind, with push and pop. The lowest register always lies lowest. */
static bool add_multiple(struct access_pattern *pattern, const struct statement *statement,
                         bool is_store)
{
    bool is_stack = statement->count == 1;
    bool is_before = statement_is(statement, "push vpush ?????b* ????b");
    bool descends = statement_is(statement, "push vpush ?ldmd* ?stmd* ldmd? stmd?");
    pattern->base = is_stack ? ARM_SP : argument_slot(&statement->arguments[0]);
    pattern->writes_back = is_stack || argument_has(&statement->arguments[0], "!");
    if (pattern->base >= ARM_PC || argument_has(statement_last(statement), "^") ||
        !add_registers(pattern, statement_last(statement), is_store, 0))
        return false;
    const struct access_element *last = &pattern->elements[pattern->count - 1];
    /* fldmx and fstmx step over one more word. */
    int size = last->offset + last->size + (statement->mnemonic[0] == 'f' ? 4 : 0);
    pattern->offset.constant = descends ? (is_before ? 0 : 4) - size : is_before ? 4 : 0;
    pattern->step.constant = descends ? -size : size;
    return true;
}

/* vld1 to vld4 and vst1 to vst4, whose structures have an element from each of `stride` registers.
 */
static bool add_structures(struct access_pattern *pattern, const struct statement *statement,
                           bool is_store)
{
    const struct operand_text *list = &statement->arguments[0];
    unsigned stride = statement->mnemonic[3] - '0', groups = list->register_count / stride;
    bool repeats = argument_has(list, "[]");
    unsigned end = repeats ? arm_element_size(statement) : list->registers[0].size;
    unsigned size = stride == 1 ? end : arm_element_size(statement);
    for (unsigned group = 0; group < (repeats && groups ? 1 : groups); group++) {
        for (unsigned at = 0; at < end; at += size) {
            for (unsigned i = 0; i < stride; i++) {
                struct named_register named = list->registers[group + i * groups];
                if (!pattern_add(pattern, is_store, named.slot, named.offset + at, size))
                    return false;
            }
        }
    }
    if (pattern->count && argument_has(&statement->arguments[1], "!"))
        pattern->step.constant = pattern->count * size;
    return pattern->count;
}

/* The size that the mnemonic gives each register's access, or 0 for all of the register. */
static unsigned access_size(const struct statement *statement)
{
    const char *ending = statement->mnemonic + strnlen(statement->mnemonic, 3);
    if (statement->mnemonic[0] == 'v')
        return arm_element_size(statement) == 2 ? 2 : 0;
    return strchr(ending, 'b') ? 1 : strchr(ending, 'h') ? 2 : 0;
}

bool arm_accesses(const struct insn *insn, const struct statement *statement,
                  struct access_pattern *pattern)
{
    const struct operand_text *arguments = statement->arguments;
    bool is_store = insn->traits & INSN_STORES;
    unsigned first = 0, end = 0, size = access_size(statement);
    if (statement_is(statement, "push pop vpush vpop " ARM_MULTIPLE_LOADS " " ARM_MULTIPLE_STORES))
        return add_multiple(pattern, statement, is_store);
    while (end < statement->count && !arguments[end].is_memory)
        end++;
    if (statement_is(statement, "ldc* stc*") ||
        !pattern_take_address(pattern, insn, statement, end))
        return false;
    if (statement_is(statement, "vld1 vld2 vld3 vld4 vst1 vst2 vst3 vst4"))
        return add_structures(pattern, statement, is_store);
    if (statement_is(statement, "tbb tbh"))
        return pattern_add(pattern, false, NO_SLOT, 0, statement_is(statement, "tbh") ? 2 : 1);
    if (statement_is(statement, "swp swpb"))
        return add_registers(pattern, &arguments[0], false, size) &&
               add_registers(pattern, &arguments[1], true, size);
    if (statement_is(statement, "strex* stlex*")) {
        pattern->store_condition = STORE_IF_STATUS_ZERO;
        pattern->operand = argument_slot(&arguments[first++]);
    }
    for (unsigned i = first; i < end; i++)
        if (!add_registers(pattern, &arguments[i], is_store, size))
            return false;
    return true;
}
