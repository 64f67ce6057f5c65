/* The addresses and registers of AArch64's loads and stores. */
#include <string.h>

#include "decoder/arch/aarch64/aarch64.h"
#include "decoder/base/bytes.h"

bool aarch64_is_scalable(const struct statement *statement)
{
    const char *text = statement->arguments[0].text;
    text += strspn(text, "{ ");
    return *text == 'z' || *text == 'p';
}

unsigned aarch64_access_size(const struct statement *statement, unsigned register_size)
{
    char last = statement->mnemonic[strlen(statement->mnemonic) - 1];
    return last == 'b' ? 1 : last == 'h' ? 2 : last == 'w' ? 4 : register_size;
}

static unsigned slot_or_zero(const struct operand_text *argument)
{
    return argument->register_count ? argument->registers[0].slot : ZERO_SLOT;
}

/* The registers of `count` arguments from `first` on, one after the other in memory. */
static bool add_registers(struct access_pattern *pattern, const struct statement *statement,
                          bool is_store, unsigned first, unsigned count)
{
    for (unsigned i = first; i < first + count; i++) {
        const struct operand_text *argument = &statement->arguments[i];
        unsigned size = argument->register_count   ? argument->registers[0].size
                        : argument->text[0] == 'w' ? 4
                                                   : 8;
        unsigned slot = argument->register_count || is_store ? slot_or_zero(argument) : NO_SLOT;
        if (!pattern_add(pattern, is_store, slot, 0, aarch64_access_size(statement, size)))
            return false;
    }
    return true;
}

/* ld1 to ld4 and st1 to st4. All but ld1 and st1 take an element of each register in turn. */
static bool add_structures(struct access_pattern *pattern, const struct statement *statement)
{
    const struct operand_text *list = &statement->arguments[0];
    struct portion named = aarch64_narrow_portion(list, (struct portion){ .size = 16 });
    bool repeats = statement->mnemonic[3] == 'r', is_store = statement->mnemonic[0] == 's';
    unsigned size =
        statement->mnemonic[2] == '1' && !repeats ? named.size : aarch64_element_size(list);
    for (unsigned at = 0; at < (repeats ? 1 : named.size); at += size)
        for (unsigned i = 0; i < list->register_count; i++)
            if (!pattern_add(pattern, is_store, list->registers[i].slot, named.offset + at, size))
                return false;
    return true;
}

static enum atomic_operation atomic_operation_of(const struct statement *statement)
{
    static const char *const names[] = { "??add*",  "??clr*",  "??eor*",  "??set*",
                                         "??smax*", "??smin*", "??umax*", "??umin*" };
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        if (statement_is(statement, names[i]))
            return ATOMIC_ADD + i;
    return ATOMIC_NONE;
}

/* The first register is the operand, and the second, unless it is left out, gets the old value. */
static bool add_atomic(struct access_pattern *pattern, const struct statement *statement,
                       unsigned register_count)
{
    pattern->operand = slot_or_zero(&statement->arguments[0]);
    if (register_count > 2 || !add_registers(pattern, statement, false, register_count - 1, 1))
        return false;
    if (register_count == 1)
        pattern->elements[0].slot = NO_SLOT;
    return pattern_add(pattern, true, NO_SLOT, 0, pattern->elements[0].size);
}

bool aarch64_accesses(const struct insn *insn, const struct statement *statement,
                      struct access_pattern *pattern)
{
    unsigned count = 0; /* of the arguments before the address */
    while (count < statement->count && !statement->arguments[count].is_memory &&
           !statement->arguments[count].is_number)
        count++;
    if (!count || count > 4 || aarch64_is_scalable(statement) ||
        !pattern_take_address(pattern, insn, statement, count))
        return false;
    if (statement_is(statement, "ld1 ld2 ld3 ld4 ld1r ld2r ld3r ld4r st1 st2 st3 st4"))
        return statement->arguments[0].register_count && add_structures(pattern, statement);
    if (statement_is(statement,
                     AARCH64_LOADS " " AARCH64_SIGNED_LOADS " " AARCH64_PAIR_LOADS " ldpsw"))
        return add_registers(pattern, statement, false, 0, count);
    if (statement_is(statement, "stx* stlx*")) {
        pattern->store_condition = STORE_IF_STATUS_ZERO;
        pattern->operand = slot_or_zero(&statement->arguments[0]);
        return pattern->operand != ZERO_SLOT &&
               add_registers(pattern, statement, true, 1, count - 1);
    }
    if (statement_is(statement, AARCH64_STORES " " AARCH64_PAIR_STORES))
        return add_registers(pattern, statement, true, 0, count);
    if (statement_is(statement, "swp*"))
        return add_registers(pattern, statement, false, 1, 1) &&
               add_registers(pattern, statement, true, 0, 1);
    if (statement_is(statement, "cas*")) {
        pattern->store_condition = STORE_IF_UNCHANGED;
        return add_registers(pattern, statement, false, 0, count / 2) &&
               add_registers(pattern, statement, true, count / 2, count / 2);
    }
    pattern->atomic_operation = atomic_operation_of(statement);
    return pattern->atomic_operation != ATOMIC_NONE && add_atomic(pattern, statement, count);
}
