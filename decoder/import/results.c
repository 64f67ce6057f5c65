/*
 * The registers around one instruction. Its code says which it writes. Each of those gets the value
 * that the log gives, or one that follows from the code, or that of a later line, or none.
 */
#include "decoder/import/importer.h"

static bool is_in(uint64_t general, uint32_t vectors, unsigned slot)
{
    return slot < VECTOR_SLOT ? general >> slot & 1 : vectors >> (slot - VECTOR_SLOT) & 1;
}

static bool writes(const struct insn *insn, unsigned slot)
{
    return is_in(insn->general_writes, insn->vector_writes, slot);
}

/* The fact that gives the register's value after the oldest step, or NULL. */
static const struct fact *find_later(const struct importer *importer, unsigned slot)
{
    const struct fact *low_half = NULL;
    for (unsigned ahead = 1;; ahead++) {
        const struct log_step *step = window_step(&importer->window, ahead),
                              *next = window_step(&importer->window, ahead + 1);
        if (!step)
            return low_half;
        for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact)) {
            if (fact->kind != FACT_BEFORE || fact->slot != slot || fact->flags)
                continue;
            if (fact->size == 8)
                return fact;
            low_half = low_half ? low_half : fact;
        }
        if (!next || writes(&step->code->insn, slot) || !sequel_keeps(importer, step, next, slot))
            return low_half;
    }
}

void results_look_ahead(struct importer *importer, unsigned slot, bool is_zero_extended)
{
    const struct fact *fact = find_later(importer, slot);
    if (fact && is_zero_extended)
        known_set(&importer->known, slot, fact->value & UINT32_MAX);
    else if (fact)
        known_take(&importer->known, fact);
}

/* Some patches of unidbg never name the stack pointer, but do name a copy of it. */
static void learn_stack_pointer(struct importer *importer, const struct log_step *step)
{
    const struct log_code *code = step->code;
    const struct log_step *next = window_step(&importer->window, 1);
    if (code->sum_result == NO_SLOT || code->zero_extended || !next || code->insn.condition ||
        !sequel_keeps(importer, step, next, code->sum_result))
        return;
    const struct fact *copy = find_later(importer, code->sum_result);
    if (copy && copy->size == 8)
        known_set(&importer->known, code->sum_source,
                  (copy->value - code->addend) & arch_word_mask(importer->arch));
}

/*
 * A tracer that converts a floating-point register to an integer mostly gives 0 or a small number,
 * sometimes one too wide for the register, and never one with more digits than the mantissa.
 */
static bool is_believed(struct importer *importer, const struct fact *fact)
{
    enum { FLOAT_DIGITS = 24, DOUBLE_DIGITS = 53 };
    if (likely(!(fact->flags & FACT_IS_SCALAR)) || fact->size < 4 ||
        !importer->format->may_round_scalars)
        return true;
    if (fact->flags & FACT_NO_VALUE)
        importer->scalars = SCALARS_ROUNDED;
    else if (importer->scalars == SCALARS_UNPROVED && fact->value &&
             fact->value >> __builtin_ctzll(fact->value) >>
                 (fact->size == 4 ? FLOAT_DIGITS : DOUBLE_DIGITS))
        importer->scalars = SCALARS_EXACT;
    return importer->scalars == SCALARS_UNPROVED ? fact->value >> FLOAT_DIGITS
                                                 : importer->scalars == SCALARS_EXACT;
}

static void take_arguments(struct importer *importer, const struct log_step *step)
{
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact))
        if (fact->kind == FACT_ARGUMENT && fact->slot < importer->abi->argument_count)
            known_set(&importer->known, importer->abi->arguments[fact->slot], fact->value);
}

void results_take_inputs(struct importer *importer)
{
    const struct log_step *step = window_step(&importer->window, 0);
    const struct insn *insn = &step->code->insn;
    struct known_registers *known = &importer->known;
    if (importer->format->lists_changes)
        return;
    /* Some builds list inputs among the outputs. */
    bool has_late_inputs = (step->named_outputs & ~insn->general_writes) &&
                           insn->flow == FLOW_NEXT && !(insn->traits & INSN_UNDECODED);
    uint64_t named = 0;
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact)) {
        if (fact->kind != FACT_BEFORE &&
            !(has_late_inputs && fact->kind == FACT_AFTER && !writes(insn, fact->slot)))
            continue;
        if (unlikely(!known_agrees(known, fact)) && is_believed(importer, fact) &&
            (!(fact->flags & FACT_DOUBTFUL) ||
             is_in(insn->general_reads & ~named, insn->vector_reads, fact->slot)))
            known_take(known, fact);
        named |= (uint64_t)(fact->slot < VECTOR_SLOT) << fact->slot % VECTOR_SLOT;
    }
    if (unlikely(step_has(step, FACT_ARGUMENT)))
        take_arguments(importer, step);
    if (unlikely(!known_has(known, importer->arch->sp)) &&
        step->code->sum_source == importer->arch->sp)
        learn_stack_pointer(importer, step);
}

static bool compute_write_back(const struct importer *importer,
                               const struct access_pattern *pattern, uint64_t *value)
{
    const struct known_registers *known = &importer->known;
    unsigned index = pattern->step.index;
    if (!known_has(known, pattern->base) || (index != NO_SLOT && !known_has(known, index)))
        return false;
    *value = known->general[pattern->base] +
             address_term_value(importer->arch, &pattern->step,
                                index == NO_SLOT ? 0 : known->general[index]);
    return true;
}

static bool compute_stack_pointer(const struct known_registers *known, const struct sp_rule *rule,
                                  uint64_t *value)
{
    bool has_index = rule->index != NO_SLOT;
    if (!known_has(known, rule->base) || (has_index && !known_has(known, rule->index)))
        return false;
    *value = sp_rule_apply(rule, known->general[rule->base],
                           has_index ? known->general[rule->index] : 0);
    return true;
}

static bool is_written_back(const struct log_code *code, unsigned slot)
{
    return code->pattern && code->pattern->writes_back && code->pattern->base == slot;
}

/* A general register that was loaded whole from memory whose value the log gives. */
static bool find_loaded(const struct importer *importer, const struct log_code *code,
                        const struct step_accesses *accesses, unsigned slot, uint64_t *value)
{
    unsigned size = code->zero_extended >> slot & 1 ? 4 : importer->arch->word_size;
    for (unsigned i = 0; accesses->pattern && i < accesses->pattern->count; i++) {
        const struct access_element *element = &accesses->pattern->elements[i];
        if (element->slot == slot && !element->is_store && element->size == size) {
            *value = load_le64(accesses->values[i].bytes);
            return accesses->values[i].is_known;
        }
    }
    return false;
}

/* From the registers as they are before the instruction. The value is not yet cut to size. */
static bool compute(const struct importer *importer, const struct log_code *code,
                    const struct step_accesses *accesses, unsigned slot, uint64_t *value)
{
    const struct known_registers *known = &importer->known;
    const struct insn *insn = &code->insn;
    if (slot == importer->arch->link && insn->flow == FLOW_CALL) {
        *value = insn_return_pointer(insn, code->address);
        return true;
    }
    if (slot == importer->arch->sp && insn->sp.kind != SP_UNTOUCHED &&
        insn->sp.kind != SP_UNWORKABLE)
        return compute_stack_pointer(known, &insn->sp, value);
    if (is_written_back(code, slot))
        return compute_write_back(importer, code->pattern, value);
    if (slot != code->sum_result)
        return find_loaded(importer, code, accesses, slot, value);
    *value =
        code->addend + (code->sum_source < MAX_REGISTERS ? known->general[code->sum_source] : 0);
    return code->sum_source == NO_SLOT || known_has(known, code->sum_source);
}

/* Whether a fact gives a result of the instruction. */
static inline bool is_output(const struct log_step *step, const struct fact *fact, uint64_t named)
{
    const struct insn *insn = &step->code->insn;
    if (fact->kind != FACT_AFTER)
        return false;
    if (unlikely(fact->flags & FACT_DOUBTFUL))
        return is_in(insn->general_writes & ~named, insn->vector_writes, fact->slot);
    return likely(!fact->bank) || fact->bank == step->bank || writes(insn, fact->slot);
}

static void take_loaded_vector(struct known_registers *known, const struct step_accesses *accesses,
                               unsigned index)
{
    for (unsigned i = 0; accesses->pattern && i < accesses->pattern->count; i++) {
        const struct access_element *element = &accesses->pattern->elements[i];
        if (element->slot == VECTOR_SLOT + index && !element->is_store &&
            accesses->values[i].is_known)
            known_set_vector(known, index, element->register_offset, accesses->values[i].bytes,
                             element->size);
    }
}

static void replace_vectors(struct importer *importer, const struct log_code *code,
                            const struct step_accesses *accesses)
{
    const uint16_t *replaced = code->vector_bytes;
    for (uint32_t left = code->insn.vector_writes; left; left &= left - 1) {
        known_forget_vector(&importer->known, __builtin_ctz(left), *replaced++);
        take_loaded_vector(&importer->known, accesses, __builtin_ctz(left));
    }
}

/* An instruction that replaces all of a vector, but names only its low part, clears the rest. */
static void take_vector_output(struct importer *importer, const struct log_code *code,
                               const struct fact *fact)
{
    static const uint8_t zeros[VECTOR_BYTES];
    unsigned index = fact->slot - VECTOR_SLOT;
    uint32_t written = code->insn.vector_writes;
    if (!is_believed(importer, fact))
        return;
    if (importer->arch->word_size == 8 && (written >> index & 1) &&
        (fact->flags & FACT_IS_SCALAR) &&
        code->vector_bytes[__builtin_popcount(written & ((1U << index) - 1))] == UINT16_MAX)
        known_set_vector(&importer->known, index, 0, zeros, VECTOR_BYTES);
    known_take(&importer->known, fact);
}

static void take_named(struct importer *importer, const struct log_step *step)
{
    const struct log_code *code = step->code;
    uint64_t named = 0;
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact)) {
        if (unlikely(fact->kind == FACT_RESULT) && code->insn.flow == FLOW_SYSCALL)
            known_set(&importer->known, importer->abi->result, fact->value);
        if (unlikely(fact->bank) && fact->slot < VECTOR_SLOT)
            importer->banked |= slot_bit(fact->slot);
        if (!is_output(step, fact, named))
            continue;
        if (unlikely(fact->slot >= VECTOR_SLOT)) {
            take_vector_output(importer, code, fact);
            continue;
        }
        named |= slot_bit(fact->slot);
        if (fact->size == 8 || (fact->flags & FACT_NO_VALUE)) {
            known_take(&importer->known, fact);
        } else if (code->zero_extended >> fact->slot & 1) {
            known_set(&importer->known, fact->slot, fact->value);
        } else {
            known_forget(&importer->known, code->insn.general_writes & slot_bit(fact->slot));
            known_take(&importer->known, fact);
        }
    }
}

/* In a log of changes, the registers that would have been named if the instruction changed them. */
static uint64_t surely_reported(const struct importer *importer, const struct log_code *code)
{
    const struct log_format *format = importer->format;
    uint64_t reported = importer->window.ever_named;
    if (code->pattern && code->pattern->writes_back && !format->has_exact_accesses)
        reported &= ~slot_bit(code->pattern->base);
    return reported & ~(format->has_flags ? 0 : slot_bit(importer->arch->flags));
}

/* The registers that the instruction may write, though the log does not say that it does. */
static uint64_t unnamed_outputs(struct importer *importer, const struct log_step *step,
                                const struct sequel *sequel, bool is_last)
{
    const struct log_format *format = importer->format;
    const struct insn *insn = &step->code->insn;
    if (sequel->outcome == OUTCOME_SKIPPED)
        return 0;
    if (likely(insn->size && !(insn->traits & INSN_UNDECODED)))
        return insn->general_writes;
    known_forget_vectors(&importer->known);
    if (format->lists_changes && !(is_last && format->results_follow))
        return importer->known.low & ~surely_reported(importer, step->code);
    return importer->known.low;
}

/* Gives those of `slots` that cannot be computed. */
static uint64_t compute_outputs(struct importer *importer, const struct log_code *code,
                                const struct step_accesses *accesses, uint64_t slots)
{
    uint64_t values[MAX_REGISTERS], computed = 0;
    for (uint64_t left = slots; left; left &= left - 1)
        if (compute(importer, code, accesses, __builtin_ctzll(left),
                    &values[__builtin_ctzll(left)]))
            computed |= left & -left;
    for (uint64_t left = computed; left; left &= left - 1) {
        unsigned slot = __builtin_ctzll(left);
        uint64_t mask =
            code->zero_extended >> slot & 1 ? UINT32_MAX : arch_word_mask(importer->arch);
        known_set(&importer->known, slot, values[slot] & mask);
    }
    return slots & ~computed;
}

void results_take_outputs(struct importer *importer, const struct sequel *sequel,
                          const struct step_accesses *accesses)
{
    const struct log_format *format = importer->format;
    const struct log_step *step = window_step(&importer->window, 0);
    const struct log_code *code = step->code;
    bool is_last = !window_step(&importer->window, 1);
    /* Otherwise the log's values are those after whatever ran next. */
    bool is_direct = sequel->kind == SEQUEL_NONE || sequel->kind == SEQUEL_EXCEPTION ||
                     (sequel->kind == SEQUEL_GAP && !format->results_follow) ||
                     (sequel->kind == SEQUEL_UNSURE && !sequel->returns);
    uint64_t missing = unnamed_outputs(importer, step, sequel, is_last),
             flags = slot_bit(importer->arch->flags);
    if (is_direct)
        missing &= ~step->named_outputs;
    if (missing & ~flags && sequel->outcome == OUTCOME_EXECUTED)
        missing = compute_outputs(importer, code, accesses, missing);
    if (format->lists_changes && is_direct && !is_last)
        missing &= ~surely_reported(importer, code);
    known_forget(&importer->known, missing);
    if (unlikely(code->insn.vector_writes) && sequel->outcome != OUTCOME_SKIPPED)
        replace_vectors(importer, code, accesses);
    if (is_direct && (step_has(step, FACT_AFTER) || step_has(step, FACT_RESULT)))
        take_named(importer, step);
    if (format->lists_changes || sequel->kind != SEQUEL_NONE || sequel->omits)
        return;
    missing &= ~importer->known.whole & (format->has_flags ? UINT64_MAX : ~flags);
    for (; missing; missing &= missing - 1)
        results_look_ahead(importer, __builtin_ctzll(missing),
                           (code->zero_extended & missing & -missing) && !code->insn.condition);
}
