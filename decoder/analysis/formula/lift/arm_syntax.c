/* The operand syntax that AArch64 and 32-bit ARM share. */
#include <stdlib.h>

#include "decoder/analysis/formula/lift/lifter.h"
#include "decoder/arch/condition.h"

static unsigned letter_size(char letter)
{
    const char *letters = "bhsdq", *found = letter ? strchr(letters, letter) : NULL;
    return found ? 1U << (found - letters) : 0;
}

/* Reads `lsl #2`, `uxtw` and the like, wherever in the argument they stand. */
static bool take_shift(const struct operand_text *argument, struct term *term)
{
    enum part part = argument_extension(argument);
    bool extends = part != PART_64 || argument_has(argument, "xtx");
    term->shift = argument_has(argument, "rrx") ? SHIFT_THROUGH_CARRY : argument_shift(argument);
    if (extends) {
        term->extension = 8 >> part;
        term->is_signed = argument_has(argument, "sxt");
        term->shift = SHIFT_LEFT;
    }
    if (argument_has(argument, "msl")) {
        term->number = (term->number + 1) * shifted_by(1, (int)(argument->number & 31)) - 1;
        return true;
    }
    term->amount = term->shift ? (uint8_t)argument->number : 0;
    return term->shift;
}

static void take_memory(const struct operand_text *argument, struct term *term)
{
    unsigned next = 0;
    term->is_far = argument->has_pc;
    if (!argument->has_pc && argument->register_count)
        term->slot = argument->registers[next++].slot;
    if (next < argument->register_count) {
        term->index = argument->registers[next].slot;
        term->index_size = argument->registers[next].size;
        term->is_negative = argument_has(argument, "-");
    }
    if (take_shift(argument, term) || term->index != NO_SLOT)
        term->number = 0;
    term->writes_back = argument_has(argument, "!");
    if ((term->slot != NO_SLOT && term->slot >= VECTOR_SLOT) ||
        (term->index != NO_SLOT && term->index >= VECTOR_SLOT))
        term->kind = TERM_OTHER;
}

static void take_vector(const struct operand_text *argument, struct term *term)
{
    const char *dot = memchr(argument->text, '.', argument->length);
    const char *bracket = memchr(argument->text, '[', argument->length);
    term->lane_size = term->size;
    if (dot) {
        char *letter;
        unsigned long count = strtoul(dot + 1, &letter, 10);
        term->lane_size = letter_size(*letter);
        term->size = min_u64(max_u64(min_u64(count, 16), 1) * term->lane_size, 16);
    }
    if (bracket && bracket[1] != ']')
        term->lane = min_u64(strtoul(bracket + 1, NULL, 0), 16);
    term->writes_back = bracket && bracket[1] == ']'; /* ARM's "every lane" */
    term->count = min_u64(argument->register_count, MAX_LISTED);
    for (unsigned i = 0; i < term->count; i++) {
        struct named_register named = argument->registers[i];
        term->listed[i] = 2 * (named.slot - VECTOR_SLOT) + named.offset / 8;
        if (named.slot < VECTOR_SLOT)
            term->kind = TERM_OTHER;
    }
    if (!term->lane_size || argument->register_count > MAX_LISTED || *argument->text == 'z')
        term->kind = TERM_OTHER;
}

static struct term take_term(const struct operand_text *argument)
{
    struct term term = term_of(argument);
    if (term.kind == TERM_MEMORY) {
        take_memory(argument, &term);
    } else if (term.kind == TERM_VECTOR) {
        take_vector(argument, &term);
    } else if (*argument->text == '{') {
        term = (struct term){ .kind = TERM_LIST, .slot = NO_SLOT, .is_far = argument->has_pc };
        for (unsigned i = 0; i < argument->register_count; i++)
            term.number |= 1ULL << (argument->registers[i].slot & 31);
    } else if (argument->length == 3 && argument_has(argument, "zr")) {
        term.kind = TERM_NUMBER;
        term.size = *argument->text == 'w' ? 4 : 8;
    } else if (term.kind == TERM_NUMBER && argument_has(argument, ".")) {
        term.kind = TERM_OTHER;
    } else {
        term.is_negative = term.kind == TERM_REGISTER && *argument->text == '-';
        term.writes_back = argument_has(argument, "!");
    }
    return term;
}

void arm_syntax_decode(const struct statement *statement, struct lifted *in)
{
    in->count = 0;
    for (unsigned i = 0; i < statement->count; i++) {
        const struct operand_text *argument = &statement->arguments[i];
        struct term *previous = &in->terms[in->count ? in->count - 1 : 0], shifted = *previous;
        if (in->count && !argument->is_memory && take_shift(argument, &shifted)) {
            *previous = shifted;
            if (argument->register_count && argument->registers[0].slot < VECTOR_SLOT)
                previous->amount_slot = argument->registers[0].slot;
            continue;
        }
        in->terms[in->count++] = take_term(argument);
        if (argument->length == 2 && nzcv_condition_named(argument->text) != NZCV_NO_CONDITION)
            in->test = nzcv_condition_named(argument->text);
    }
}
