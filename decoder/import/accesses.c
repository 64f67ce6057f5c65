/*
 * An instruction's memory accesses. Where the log has none, or has them only roughly, the address
 * follows from the registers before it, a stored value is its source before, and a loaded value is
 * its destination after. What the log does say of memory fills in the values.
 */
#include "decoder/import/importer.h"
#include "decoder/qbdt/record.h"

enum { MAX_ACCESSES = 255, LONGEST_CACHE_LINE = 512 };

bool access_is_own(const struct importer *importer, const struct sequel *sequel,
                   const struct fact *access, uint64_t accessor)
{
    const struct log_code *code = window_step(&importer->window, 0)->code;
    if (code->insn.flow == FLOW_SYSCALL)
        return false;
    if (sequel->kind == SEQUEL_NONE || sequel->kind == SEQUEL_EXCEPTION)
        return true;
    if (accessor)
        return accessor == code->address;
    if (sequel->kind != SEQUEL_OUTSIDE || !(code->insn.traits & INSN_LOADS))
        return sequel->kind != SEQUEL_OUTSIDE;
    return access->kind == FACT_READ &&
           (code->insn.flow == FLOW_RETURN ||
            ((code->insn.traits & INSN_PC_RELATIVE) && access->value == code->insn.target));
}

static void read_register(const struct known_registers *known, unsigned slot, unsigned offset,
                          unsigned size, struct element_value *value)
{
    memset(value->bytes, 0, sizeof value->bytes);
    value->is_known = slot == ZERO_SLOT || known_read(known, slot, offset, size, value->bytes);
}

/* One element may take its bytes from several of the log's accesses. */
static void read_logged(const struct importer *importer, const struct sequel *sequel,
                        const struct access_element *element, uint64_t address,
                        struct element_value *value)
{
    struct element_value found = { .is_known = true };
    unsigned filled = 0;
    uint64_t accessor = 0, mask = importer->arch->address_mask;
    const struct log_step *step = window_step(&importer->window, 0);
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact)) {
        accessor = fact->kind == FACT_ACCESSOR ? fact->value : accessor;
        if (fact->kind != (element->is_store ? FACT_WRITE : FACT_READ) || fact->flags ||
            !access_is_own(importer, sequel, fact, accessor))
            continue;
        for (unsigned i = 0; i < element->size; i++) {
            uint64_t place = (address + element->offset + i - fact->value) & mask;
            if (place < fact->length) {
                found.bytes[i] = fact_bytes(fact)[place];
                filled |= 1U << i;
            }
        }
    }
    if (filled == (1U << element->size) - 1)
        *value = found;
}

static bool find_address(const struct importer *importer, const struct access_pattern *pattern,
                         uint64_t *address)
{
    const struct known_registers *known = &importer->known;
    const struct address_term *offset = &pattern->offset;
    uint64_t usable = offset->part == PART_64 ? known->whole : known->low;
    bool has_base = pattern->base != NO_SLOT, has_index = offset->index != NO_SLOT;
    if ((has_base && !known_has(known, pattern->base)) ||
        (has_index && (offset->index >= MAX_REGISTERS || !(usable >> offset->index & 1))))
        return false;
    *address = has_index ? address_term_value(importer->arch, offset, known->general[offset->index])
                         : (uint64_t)offset->constant;
    *address = (*address + (has_base ? known->general[pattern->base] : 0)) &
               arch_word_mask(importer->arch);
    return true;
}

void accesses_begin(struct importer *importer, const struct sequel *sequel,
                    struct step_accesses *accesses)
{
    const struct log_step *step = window_step(&importer->window, 0);
    const struct access_pattern *pattern = step->code->pattern;
    const struct known_registers *known = &importer->known;
    accesses->pattern = NULL;
    accesses->has_address = false;
    bool has_logged = step_has(step, FACT_READ) || step_has(step, FACT_WRITE);
    /* A tracer that can log accesses exactly may have been told to log none. */
    bool is_told =
        importer->format->has_exact_accesses && (has_logged || sequel->kind != SEQUEL_NONE);
    if (!pattern || is_told || sequel->outcome == OUTCOME_SKIPPED ||
        !(accesses->has_address = find_address(importer, pattern, &accesses->address)) ||
        sequel->outcome == OUTCOME_UNKNOWN)
        return;
    accesses->pattern = pattern;
    for (unsigned i = 0; i < pattern->count; i++) {
        const struct access_element *element = &pattern->elements[i];
        struct element_value *value = &accesses->values[i];
        read_register(known, element->is_store ? element->slot : NO_SLOT, element->register_offset,
                      element->size, value);
        if (unlikely(has_logged) && !value->is_known)
            read_logged(importer, sequel, element, accesses->address, value);
        if (unlikely(pattern->store_condition == STORE_IF_UNCHANGED) && i < 2)
            read_register(known, element->slot, 0, element->size, &accesses->expected[i]);
    }
    if (unlikely(pattern->atomic_operation))
        read_register(known, pattern->operand, 0, pattern->elements[0].size, &accesses->operand);
}

static void finish_load(const struct importer *importer, const struct sequel *sequel,
                        const struct access_element *element, struct element_value *value)
{
    const struct log_step *next = window_step(&importer->window, 1);
    if (likely(element->slot != importer->arch->pc)) {
        if (element->slot != ZERO_SLOT)
            read_register(&importer->known, element->slot, element->register_offset, element->size,
                          value);
    } else if (next && sequel->kind == SEQUEL_NONE && element->size == importer->arch->word_size) {
        store_le64(value->bytes, next->code->address | (next->code->mode & INSN_MODE_THUMB));
        value->is_known = true;
    }
}

static enum outcome store_outcome(const struct importer *importer,
                                  const struct step_accesses *accesses)
{
    const struct access_pattern *pattern = accesses->pattern;
    struct element_value status;
    if (pattern->store_condition == STORE_IF_STATUS_ZERO) {
        read_register(&importer->known, pattern->operand == ZERO_SLOT ? NO_SLOT : pattern->operand,
                      0, 4, &status);
        return !status.is_known  ? OUTCOME_UNKNOWN
               : status.bytes[0] ? OUTCOME_SKIPPED
                                 : OUTCOME_EXECUTED;
    }
    for (unsigned i = 0; i < 2 && i < pattern->count && !pattern->elements[i].is_store; i++) {
        if (!accesses->values[i].is_known || !accesses->expected[i].is_known)
            return OUTCOME_UNKNOWN;
        if (memcmp(accesses->values[i].bytes, accesses->expected[i].bytes, VECTOR_BYTES) != 0)
            return OUTCOME_SKIPPED;
    }
    return OUTCOME_EXECUTED;
}

static void finish_atomic(const struct step_accesses *accesses, unsigned size,
                          struct element_value *value)
{
    const struct element_value *loaded = &accesses->values[0];
    *value = (struct element_value){ .is_known = loaded->is_known && accesses->operand.is_known };
    store_le64(value->bytes,
               atomic_result(accesses->pattern->atomic_operation, size, load_le64(loaded->bytes),
                             load_le64(accesses->operand.bytes)));
}

static void put(struct importer *importer, struct raw_block *block, uint8_t *inst, bool is_store,
                uint64_t address, unsigned size, const struct element_value *value)
{
    uint64_t head = access_head_word(is_store ? DIRECTION_WRITE : DIRECTION_READ,
                                     value->is_known ? 0 : ACCESS_VALUE_UNKNOWN, size);
    uint64_t kept = value->is_known ? UINT64_MAX : 0;
    if (inst[INST_ACCESS_COUNT] < MAX_ACCESSES)
        encode_access(block, inst, head, address, load_le64(value->bytes) & kept,
                      load_le64(value->bytes + 8) & kept);
    importer->knows_memory |= value->is_known;
    jni_region_note_word(&importer->jni, address, load_le64(value->bytes) & kept);
}

/* Joins the lanes of vectors into accesses of up to 16 bytes. Gives the index of the last. */
static unsigned join_lanes(struct step_accesses *accesses, unsigned first, unsigned *size)
{
    const struct access_element *elements = accesses->pattern->elements;
    struct element_value *joined = &accesses->values[first];
    unsigned last = first;
    for (; last + 1 < accesses->pattern->count && elements[last + 1].size < 8 &&
           elements[last + 1].slot >= VECTOR_SLOT && elements[last + 1].slot != ZERO_SLOT &&
           elements[last + 1].is_store == elements[first].is_store &&
           *size + elements[last + 1].size <= VECTOR_BYTES;
         last++) {
        memcpy(joined->bytes + *size, accesses->values[last + 1].bytes, elements[last + 1].size);
        joined->is_known &= accesses->values[last + 1].is_known;
        *size += elements[last + 1].size;
    }
    return last;
}

static void encode_derived(struct importer *importer, const struct sequel *sequel,
                           struct step_accesses *accesses, struct raw_block *block, uint8_t *inst)
{
    const struct access_pattern *pattern = accesses->pattern;
    for (unsigned i = 0; i < pattern->count && !pattern->elements[i].is_store; i++)
        if (!accesses->values[i].is_known)
            finish_load(importer, sequel, &pattern->elements[i], &accesses->values[i]);
    enum outcome stores =
        pattern->store_condition ? store_outcome(importer, accesses) : OUTCOME_EXECUTED;
    for (unsigned i = 0; i < pattern->count; i++) {
        const struct access_element *element = &pattern->elements[i];
        struct element_value *value = &accesses->values[i];
        unsigned size = element->size;
        if (element->is_store && stores != OUTCOME_EXECUTED)
            break;
        if (unlikely(pattern->atomic_operation) && element->is_store)
            finish_atomic(accesses, size, value);
        if (unlikely(element->slot >= VECTOR_SLOT) && element->slot != ZERO_SLOT)
            i = join_lanes(accesses, i, &size);
        put(importer, block, inst, element->is_store,
            (accesses->address + element->offset) & arch_word_mask(importer->arch), size, value);
    }
    if (stores == OUTCOME_UNKNOWN)
        accesses->pattern = NULL;
}

static void encode_logged(struct importer *importer, const struct sequel *sequel,
                          struct raw_block *block, uint8_t *inst)
{
    uint64_t accessor = 0;
    const struct log_step *step = window_step(&importer->window, 0);
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact)) {
        accessor = fact->kind == FACT_ACCESSOR ? fact->value : accessor;
        if ((fact->kind != FACT_READ && fact->kind != FACT_WRITE) ||
            !access_is_own(importer, sequel, fact, accessor))
            continue;
        for (unsigned at = 0; at < fact->length; at += VECTOR_BYTES) {
            struct element_value value = { .is_known = !(fact->flags & FACT_NO_VALUE) };
            unsigned size = (unsigned)min_u64(fact->length - at, VECTOR_BYTES);
            memcpy(value.bytes, fact_bytes(fact) + at, size);
            put(importer, block, inst, fact->kind == FACT_WRITE, fact->value + at, size, &value);
        }
    }
}

/* The line after an outside call has the callee's accesses in place of the call's own. */
static void encode_pushed_return(struct importer *importer, const struct log_code *code,
                                 struct raw_block *block, uint8_t *inst)
{
    struct element_value value = { .is_known = true };
    store_le64(value.bytes, insn_return_pointer(&code->insn, code->address));
    if (known_has(&importer->known, importer->arch->sp))
        put(importer, block, inst, true, importer->known.general[importer->arch->sp],
            importer->abi->call_push, &value);
}

void accesses_encode(struct importer *importer, const struct sequel *sequel,
                     struct step_accesses *accesses, struct raw_block *block, uint8_t *inst)
{
    const struct log_step *step = window_step(&importer->window, 0);
    const struct insn *insn = &step->code->insn;
    if (accesses->pattern) {
        encode_derived(importer, sequel, accesses, block, inst);
        return;
    }
    bool may_access = importer->format->has_exact_accesses || !insn->size ||
                      (insn->traits & (INSN_LOADS | INSN_STORES | INSN_UNDECODED));
    if ((step_has(step, FACT_READ) || step_has(step, FACT_WRITE)) && may_access &&
        sequel->outcome != OUTCOME_SKIPPED && !accesses->has_address)
        encode_logged(importer, sequel, block, inst);
    if (unlikely(sequel->kind == SEQUEL_OUTSIDE) && importer->abi->call_push &&
        insn->flow == FLOW_CALL)
        encode_pushed_return(importer, step->code, block, inst);
}

void accesses_encode_doubt(struct importer *importer, const struct sequel *sequel,
                           const struct step_accesses *accesses, struct raw_block *block)
{
    const struct log_step *step = window_step(&importer->window, 0);
    const struct log_code *code = step->code;
    bool stores = code->insn.traits & INSN_STORES;
    if (likely(accesses->pattern || !(code->insn.traits & (INSN_LOADS | INSN_STORES))) ||
        importer->format->has_exact_accesses || sequel->outcome == OUTCOME_SKIPPED)
        return;
    if (accesses->has_address) {
        const struct access_element *last = &code->pattern->elements[code->pattern->count - 1];
        if (stores)
            encode_gap(block, GAP_CHANGES_MEMORY, accesses->address, last->offset + last->size);
        return;
    }
    if (step_has(step, stores ? FACT_WRITE : FACT_READ) || code->insn.flow == FLOW_CALL)
        return;
    if (stores && code->insn.read_count == 1 && !code->pattern &&
        known_has(&importer->known, code->insn.reads[0].slot)) {
        /* It clears a cache line, whose size is the processor's. */
        uint64_t address = importer->known.general[code->insn.reads[0].slot];
        encode_gap(block, GAP_CHANGES_MEMORY, address - address % LONGEST_CACHE_LINE,
                   LONGEST_CACHE_LINE);
        return;
    }
    importer->unplaced_accesses++;
    if (stores && importer->knows_memory)
        encode_gap(block, GAP_CHANGES_MEMORY, 0, 0);
    importer->knows_memory &= !stores;
}
