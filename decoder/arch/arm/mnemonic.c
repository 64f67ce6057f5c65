/* ARM's mnemonics are a name, then perhaps `s`, a condition, a width and data types. */
#include <stdlib.h>
#include <string.h>

#include "decoder/arch/arm/arm.h"
#include "decoder/arch/condition.h"

#define MAY_SET_FLAGS                                                                              \
    ARM_ARITHMETIC " " ARM_LOGIC " " ARM_SHIFTS " rrx mov mvn mul mla umull smull umlal smlal"

static void take_types(struct statement *statement)
{
    char *types = strchr(statement->mnemonic, '.');
    if (!types)
        return;
    *types++ = 0;
    if ((types[0] == 'w' || types[0] == 'n') && (!types[1] || types[1] == '.'))
        types += types[1] ? 2 : 1;
    memcpy(statement->types, types, strlen(types) + 1);
}

static bool take_flags_suffix(struct statement *statement)
{
    size_t length = strlen(statement->mnemonic);
    if (!length || statement->mnemonic[length - 1] != 's')
        return false;
    statement->mnemonic[length - 1] = 0;
    statement->sets_flags = statement_is(statement, MAY_SET_FLAGS);
    statement->mnemonic[length - 1] = statement->sets_flags ? 0 : 's';
    return statement->sets_flags;
}

static void take_condition(struct statement *statement)
{
    static const char only_seem_to_have_one[] =
        "teq svc hvc hlt mls smmls vmls vnmls vcls vceq vcge vcgt vcle vclt vacge vacgt vacle "
        "vaclt "
        "vseleq vselge vselgt vselvs ?mlal umaal vabal vpadal vqdmlal vfmal";
    size_t length = strlen(statement->mnemonic);
    if (length < 3 || statement_is(statement, only_seem_to_have_one))
        return;
    unsigned code = nzcv_condition_named(statement->mnemonic + length - 2);
    if (code <= NZCV_ALWAYS)
        statement->mnemonic[length - 2] = 0;
    if (code < NZCV_ALWAYS)
        statement->condition = CONDITION_FLAGS + code;
}

unsigned arm_element_size(const struct statement *statement)
{
    unsigned long bits = strtoul(statement->types + strcspn(statement->types, "123468"), NULL, 10);
    return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? bits / 8 : 0;
}

/* Capstone writes an immediate with its rotation where an assembler would have chosen another. */
static void join_rotated_immediate(struct statement *statement)
{
    struct operand_text *rotation = &statement->arguments[statement->count - 1],
                        *value = rotation - 1;
    if (!rotation->is_number || !value->is_number)
        return;
    uint32_t bits = (uint32_t)value->number, count = rotation->number & 31;
    value->number = bits >> count | bits << -count % 32;
    value->length = rotation->text + rotation->length - value->text;
    *rotation = (struct operand_text){ .text = "" };
    statement->count--;
}

static void narrow_to_lane(struct operand_text *argument, unsigned size)
{
    if (argument->is_memory || !argument_has(argument, "[") || argument_has(argument, "[]"))
        return;
    for (unsigned i = 0; i < argument->register_count; i++) {
        struct named_register *named = &argument->registers[i];
        if (named->slot >= VECTOR_SLOT && named->size >= size) {
            named->offset += (argument->number & 7) * size % named->size;
            named->size = size;
        }
    }
}

void arm_normalize(struct statement *statement)
{
    take_types(statement);
    /* The flags are tried first, because `movs`, `adcs` and `lsls` end like conditions. */
    if (!take_flags_suffix(statement)) {
        take_condition(statement);
        take_flags_suffix(statement);
    }
    if (statement_is(statement, "addw subw movw"))
        statement->mnemonic[3] = 0;
    if (statement->count > 2 &&
        statement_is(statement, ARM_ARITHMETIC " " ARM_LOGIC " mov mvn cmp cmn tst teq"))
        join_rotated_immediate(statement);
    if (statement->count == 2 &&
        statement_is(statement, ARM_ARITHMETIC " " ARM_LOGIC " " ARM_SHIFTS " mul")) {
        statement->arguments[statement->count++] = statement->arguments[1];
        statement->arguments[1] = statement->arguments[0];
    }
    /* The lanes of a dot product and of a complex number are groups of elements. */
    unsigned size = statement_is(statement, "v?dot")   ? 4
                    : statement_is(statement, "vcmla") ? 8
                                                       : arm_element_size(statement);
    for (unsigned i = 0; i < statement->count; i++)
        narrow_to_lane(&statement->arguments[i], size ? size : 4);
}
