#include "tests/support/trial.h"

#include "decoder/arch/accesses.h"
#include "decoder/arch/condition.h"
#include "decoder/arch/summary.h"
#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"

enum { BYTES_CHECKED = 4 };

static uint64_t seed = 1;

void trial_seed(uint64_t value)
{
    seed = value;
}

uint64_t trial_random(void)
{
    return hash_number(seed += 0x9e3779b97f4a7c15);
}

/* Zeros and ones are common, because instructions make exceptions for them. */
static void fill(uint8_t *bytes, size_t size)
{
    unsigned style = trial_random() % 8;
    for (size_t i = 0; i < size; i++) {
        uint64_t number = trial_random();
        bytes[i] = style == 0                      ? 0
                   : style == 1                    ? 0xff
                   : style == 2 && number >> 8 & 3 ? 0
                                                   : (uint8_t)number;
    }
}

static void fill_state(const struct trial *trial, struct processor_state *state)
{
    for (unsigned place = 0; place < PLACE_MEMORY; place++)
        fill(state->places[place], processor_place_size(trial->processor, place));
    fill(state->memory, sizeof state->memory);
    processor_clean_flags(trial->processor, state);
}

static void choose_state(struct trial *trial, uint64_t pc)
{
    const struct insn *insn = &trial->insn;
    uint64_t address = processor_data_address(trial->processor), bases = 0;
    trial->before = (struct processor_state){ .sp = address + 0x200, .pc = pc };
    fill_state(trial, &trial->before);
    for (unsigned i = 0; i < trial->statement.count; i++)
        if (trial->statement.arguments[i].is_memory && trial->statement.arguments[i].register_count)
            bases |= 1ULL << trial->statement.arguments[i].registers[0].slot % 64;
    for (const struct operand *each = insn->reads; each < insn->reads + insn->read_count; each++) {
        unsigned place = place_of_slot(trial->arch, each->slot);
        bool is_base = bases ? bases >> each->slot % 64 & 1 : each->is_address;
        if (place < PLACE_FLAGS && (is_base || each->is_address))
            store_le64(trial->before.places[place], is_base ? address
                                                    : (insn->traits & INSN_REPEATS)
                                                        ? trial_random() % 2
                                                        : 16 * (trial_random() % 4));
    }
}

static void list_slots(const struct trial *trial, const struct processor_state *state,
                       uint64_t *slots)
{
    const struct arch *arch = trial->arch;
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        slots[slot] = slot == arch->sp      ? state->sp
                      : slot == arch->pc    ? state->pc
                      : slot == arch->flags ? (uint32_t)processor_flags(trial->processor, state)
                                            : load_le64(state->places[slot]);
}

static uint64_t written_bytes(const struct dataflow *dataflow, unsigned place)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < dataflow->result_count; i++)
        bytes |= dataflow->results[i].place == place ? dataflow->results[i].bytes : 0;
    return bytes;
}

static bool is_taken(const struct trial *trial)
{
    bool taken;
    return !condition_decide(trial->arch, &trial->insn, trial->slots_before, UINT64_MAX, &taken) ||
           taken;
}

static bool is_skipped(const struct trial *trial)
{
    return (trial->insn.traits & INSN_CONDITIONAL) && !is_taken(trial);
}

static const char *check_writes(const struct trial *trial)
{
    const struct insn *insn = &trial->insn;
    uint64_t listed =
        is_skipped(trial) ? 0 : places_of(trial->arch, insn->general_writes, insn->vector_writes);
    for (unsigned place = 0; place < PLACE_MEMORY; place++) {
        for (unsigned i = 0; i < processor_place_size(trial->processor, place); i++) {
            if (trial->before.places[place][i] == trial->after.places[place][i])
                continue;
            /* No list names ARM's further flags, or the upper halves that vzeroupper clears. */
            bool is_shown = place == PLACE_FLAGS ? i < 3 : i < 16;
            if (is_shown && !(listed >> place & 1))
                return "it changes a register that is not listed";
            if (!(written_bytes(&trial->dataflow, place) >> i & 1))
                return "it changes a byte that is no result";
        }
    }
    uint16_t traits = is_skipped(trial) ? 0 : insn->traits;
    if ((trial->after.load_end && !(traits & INSN_LOADS)) ||
        (trial->after.store_end && !(traits & INSN_STORES)))
        return "it accesses memory unannounced";
    return NULL;
}

static const char *check_stack_pointer(const struct trial *trial)
{
    const struct sp_rule *rule = &trial->insn.sp;
    const uint64_t *before = trial->slots_before;
    uint64_t expected = trial->before.sp;
    if (rule->kind == SP_UNWORKABLE)
        return NULL;
    if (rule->kind != SP_UNTOUCHED && !is_skipped(trial))
        expected = sp_rule_apply(rule, before[rule->base],
                                 rule->index == NO_SLOT ? 0 : before[rule->index]);
    return (expected & arch_word_mask(trial->arch)) == trial->after.sp ? NULL
                                                                       : "the sp rule is wrong";
}

static const char *check_flow(const struct trial *trial)
{
    const struct insn *insn = &trial->insn;
    uint64_t next = trial->before.pc + insn->size, pc = trial->after.pc;
    if (insn->flow == FLOW_NEXT || !is_taken(trial))
        return pc == next || (insn->traits & INSN_REPEATS) ? NULL : "it does not go on to the next";
    if (insn->traits & INSN_DIRECT) {
        if (pc != insn->target && (insn->condition != CONDITION_OTHER || pc != next))
            return "its target is wrong";
    } else if (insn->target_slot != NO_SLOT &&
               (uint32_t)(pc ^ trial->slots_before[insn->target_slot]) > 3) {
        return "its target register is wrong";
    }
    bool links = insn->flow == FLOW_CALL && trial->arch->link != NO_SLOT;
    return !links || trial->slots_after[trial->arch->link] ==
                         insn_return_pointer(insn, trial->before.pc)
               ? NULL
               : "its return pointer is wrong";
}

static const char *check_sum(const struct trial *trial)
{
    const struct insn *insn = &trial->insn;
    struct insn_summary summary = insn_summarize(trial->arch, insn, trial->text);
    struct operand to = insn->writes[0];
    uint64_t expected = summary.immediate;
    if (!insn->write_count || to.slot >= VECTOR_SLOT || to.slot == trial->arch->flags ||
        is_skipped(trial))
        return NULL;
    if (summary.operation == OPERATION_INSERT)
        expected = (trial->slots_before[to.slot] & ~(0xffffULL << summary.field_start)) |
                   expected << summary.field_start;
    else if ((insn->traits & (INSN_PC_RELATIVE | INSN_LOADS | INSN_STORES)) == INSN_PC_RELATIVE)
        expected = insn->target;
    else if (summary.operation != OPERATION_SUM)
        return NULL;
    else if (summary.source != NO_SLOT)
        expected += trial->slots_before[summary.source];
    expected &= part_mask(to.part) & arch_word_mask(trial->arch);
    return part_value(trial->slots_after[to.slot], to.part) == expected ? NULL : "its sum is wrong";
}

static uint64_t term_value(const struct trial *trial, const struct address_term *term)
{
    return address_term_value(trial->arch, term,
                              term->index == NO_SLOT ? 0 : trial->slots_before[term->index]);
}

static bool element_agrees(const struct trial *trial, const struct access_pattern *pattern,
                           struct access_element element, uint64_t address)
{
    const struct processor_state *state = element.is_store ? &trial->before : &trial->after;
    const uint64_t *slots = element.is_store ? trial->slots_before : trial->slots_after;
    uint8_t held[PLACE_SIZE] = { 0 }, memory[16] = { 0 }, old[8];
    for (unsigned i = 0; i < element.size; i++)
        memory[i] = (element.is_store
                         ? trial->after.stored
                         : trial->before.memory)[(address + element.offset + i) % MEMORY_PERIOD];
    for (unsigned i = 0; i < sizeof old; i++)
        old[i] = trial->before.memory[(address + i) % MEMORY_PERIOD];
    if (element.is_store && pattern->atomic_operation)
        store_le64(held,
                   atomic_result(pattern->atomic_operation, element.size, load_le64(old),
                                 pattern->operand == ZERO_SLOT ? 0 : slots[pattern->operand]));
    else if (element.slot == NO_SLOT || element.slot == trial->arch->pc)
        return true;
    else if (element.slot < VECTOR_SLOT)
        store_le64(held, slots[element.slot]);
    else if (element.slot != ZERO_SLOT)
        memcpy(held, state->places[place_of_slot(trial->arch, element.slot)], PLACE_SIZE);
    return !memcmp(held + element.register_offset, memory, element.size);
}

static const char *check_accesses(const struct trial *trial)
{
    const struct processor_state *after = &trial->after;
    struct access_pattern pattern;
    if (is_skipped(trial) || !access_pattern_of(trial->arch, &trial->insn, trial->text, &pattern) ||
        !pattern.count)
        return NULL;
    uint64_t mask = arch_word_mask(trial->arch),
             base = pattern.base == NO_SLOT ? 0 : trial->slots_before[pattern.base];
    uint64_t address = (base + term_value(trial, &pattern.offset)) & mask, ends[2] = { 0 };
    for (const struct access_element *each = pattern.elements;
         each < pattern.elements + pattern.count; each++) {
        if (each->is_store && pattern.store_condition != STORE_ALWAYS)
            continue;
        ends[each->is_store] = address + each->offset + each->size;
        if (!element_agrees(trial, &pattern, *each, address))
            return "an access has the wrong register";
    }
    if (ends[0] != after->load_end || (ends[0] && after->load_start != address) ||
        (pattern.store_condition == STORE_ALWAYS &&
         (ends[1] != after->store_end || (ends[1] && after->store_start != address))))
        return "its accesses lie elsewhere";
    bool steps = !pattern.writes_back || trial->slots_after[pattern.base] ==
                                             ((base + term_value(trial, &pattern.step)) & mask);
    return steps ? NULL : "its write-back is wrong";
}

/* Gives `state` the trial's values of all that a result is said to come from. */
static void keep_sources(const struct trial *trial, struct place_bytes to,
                         struct processor_state *state)
{
    const struct dataflow *dataflow = &trial->dataflow;
    uint64_t kept[PLACE_COUNT] = { [PLACE_FLAGS] =
                                       trial->insn.traits & INSN_CONDITIONAL ? ALL_FLAGS : 0 };
    if (to.place != PLACE_MEMORY)
        kept[to.place] |= to.bytes & ~written_bytes(dataflow, to.place);
    for (const struct move *move = dataflow->items; move < dataflow->items + dataflow->count;
         move++)
        kept[move->from] |= move->kind == MOVE_ADDRESS ? UINT64_MAX
                            : move->to == to.place     ? move_backward(move, to.bytes)
                                                       : 0;
    for (unsigned i = 0; (trial->insn.traits & INSN_REPEATS) && i < trial->insn.read_count; i++)
        kept[place_of_slot(trial->arch, trial->insn.reads[i].slot)] |=
            trial->insn.reads[i].is_address ? UINT64_MAX : 0;
    for (unsigned place = 0; place < PLACE_MEMORY; place++)
        for (unsigned i = 0; i < PLACE_SIZE; i++)
            if (kept[place] >> i & 1)
                state->places[place][i] = trial->before.places[place][i];
    for (unsigned i = 0; i < MEMORY_PERIOD; i++) {
        unsigned at = (trial->after.load_start + i) % MEMORY_PERIOD;
        if (kept[PLACE_MEMORY] >> min_u64(i, 63) & 1)
            state->memory[at] = trial->before.memory[at];
    }
}

/* The manual leaves these undefined, and some processors keep the old ones. */
static bool has_undefined_flags(const struct trial *trial)
{
    return trial->arch->id == ARCH_X86_64 &&
           statement_is(&trial->statement,
                        "mul imul div idiv lzcnt tzcnt bsf bsr bextr andn bls* bzhi");
}

/* A byte of a result must stay the same when all changes that it is not said to come from. */
static const char *check_one_result(const struct trial *trial)
{
    const struct processor_state *after = &trial->after;
    struct place_bytes to = trial->dataflow.results[trial_random() % trial->dataflow.result_count];
    bool is_stored = to.place == PLACE_MEMORY;
    uint64_t size = !is_stored         ? processor_place_size(trial->processor, to.place)
                    : after->store_end ? after->store_end - after->store_start
                                       : 0;
    if (!size || (to.place == PLACE_FLAGS && has_undefined_flags(trial)))
        return NULL;
    unsigned byte = trial_random() % size, at = (after->store_start + byte) % MAX_STORED;
    struct processor_state other = trial->before;
    fill_state(trial, &other);
    to.bytes = (uint64_t)1 << min_u64(byte, 63);
    keep_sources(trial, to, &other);
    if (!processor_run(trial->processor, &trial->insn, &other))
        return NULL;
    bool is_same = is_stored ? other.stored[at] == after->stored[at]
                             : other.places[to.place][byte] == after->places[to.place][byte];
    return is_same                   ? NULL
           : is_stored               ? "a stored byte has another source"
           : to.place == PLACE_FLAGS ? "a flag has another source"
                                     : "a byte has another source";
}

static const char *check_dataflow(const struct trial *trial)
{
    const char *fault = NULL;
    if (!trial->dataflow.result_count || trial->dataflow.origin != ORIGIN_CONSTANT ||
        is_skipped(trial))
        return NULL;
    for (unsigned i = 0; !fault && i < BYTES_CHECKED; i++)
        fault = check_one_result(trial);
    return fault;
}

static const char *check_operand_size(const struct trial *trial)
{
    static const char *const names[] = { " byte ptr", " word ptr", " dword ptr", " qword ptr" };
    const struct processor_state *after = &trial->after;
    uint64_t size = after->load_end ? after->load_end - after->load_start
                                    : after->store_end - after->store_start;
    /* Unicorn loads more than some vector instructions use. */
    if (!(after->load_end || after->store_end) || processor_is_host(trial->processor) ||
        trial->insn.vector_reads || trial->insn.vector_writes ||
        trial->dataflow.origin != ORIGIN_CONSTANT)
        return NULL;
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        if (strstr(trial->text, names[i]) && size != 1U << i &&
            !statement_is(&trial->statement, "cmps? pop movsxd"))
            return "its operand has another size";
    return NULL;
}

static const char *check_text_alone(const struct trial *trial)
{
    struct insn parsed;
    char text[INSN_TEXT_MAX];
    const struct insn *insn = &trial->insn;
    if (trial->arch->id == ARCH_X86_64) /* whose text leaves some prefixes out */
        return NULL;
    insn_parse(trial->arch,
               &(struct insn_source){ trial->text, strlen(trial->text), insn->size, insn->mode,
                                      trial->before.pc, 0 },
               &parsed, text);
    memcpy(parsed.bytes, insn->bytes, sizeof parsed.bytes);
    parsed.traits ^= INSN_NO_BYTES;
    return memcmp((const char *)&parsed, (const char *)insn, sizeof parsed) != 0 ||
                   strcmp(text, trial->text) != 0
               ? "its text alone says otherwise"
               : NULL;
}

const char *trial_run(struct trial *trial, unsigned *runs)
{
    static const char *(*const checks[])(const struct trial *) = {
        check_writes,   check_stack_pointer, check_flow,     check_sum,
        check_accesses, check_operand_size,  check_dataflow, check_text_alone
    };
    const char *fault = NULL;
    dataflow_of(trial->arch, &trial->insn, trial->text, &trial->dataflow);
    choose_state(trial, trial->before.pc);
    trial->after = trial->before;
    if (!processor_run(trial->processor, &trial->insn, &trial->after))
        return NULL;
    ++*runs;
    list_slots(trial, &trial->before, trial->slots_before);
    list_slots(trial, &trial->after, trial->slots_after);
    for (size_t i = 0; !fault && i < COUNT_OF(checks); i++)
        fault = checks[i](trial);
    return fault;
}
