/* What runs between two logged instructions: outside calls, system calls and gaps. */
#include "decoder/import/importer.h"
#include "decoder/qbdt/record.h"

enum {
    STRING_IS_CUT = 1,          /* a flag of a CALL annotation's string */
    GUMTRACE_STRING_MAX = 1024, /* at which it cuts a string, and does not say so */
    LOWEST_POINTER = 0x1001,
    /* How many bytes behind each pointer in a register a gap is taken to change. */
    ATOMIC_REACH = 16,
    GAP_REACH = 256,
    MOST_BOUNDED_GAPS = 1 << 15,
    SHORT_GAP = 256, /* bytes of code, over which the calls under way are taken to go on */
    NO_ARGUMENT = 254,
};

const struct fact *outside_named_call(const struct importer *importer)
{
    const struct log_step *step = window_step(&importer->window, 0),
                          *next = window_step(&importer->window, 1);
    const struct known_registers *known = &importer->known;
    const struct arch *arch = importer->arch;
    uint64_t link = step_is_call(step) ? step->code->address + step->code->insn.size
                    : known_has(known, arch->link)
                        ? arch_code_address(arch, known->general[arch->link])
                    : next ? next->code->address
                           : 0;
    /* Outside code may make calls of its own, which return elsewhere. */
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact))
        if (fact->kind == FACT_CALL &&
            (!fact->value || arch_code_address(arch, fact->value) == link))
            return fact;
    return NULL;
}

static bool is_named(const struct fact *call, const char *name)
{
    return call->length == strlen(name) &&
           !strncasecmp((const char *)fact_bytes(call), name, call->length);
}

/* Tracers also print the text of Java strings, which lies at no address that they give. */
static unsigned string_argument(const struct fact *call, const struct jni_function *jni,
                                unsigned logged)
{
    if (!(call->flags & FACT_IS_JNI))
        return logged;
    if (is_named(call, "GetStringUTFChars"))
        return RESULT_ARGUMENT;
    return jni && logged < MAX_ARGUMENTS && (jni->strings >> logged & 1) ? logged : NO_ARGUMENT;
}

static struct stored_call jni_call(const struct importer *importer, const struct jni_function *jni,
                                   uint64_t target)
{
    unsigned count = jni->argument_count;
    if (count != UNCOUNTED)
        count = (unsigned)min_u64(count, importer->abi->argument_count);
    return (struct stored_call){ target, count, .name = jni->name, .name_size = strlen(jni->name) };
}

/* The end of the facts that belong to a call. */
static const struct fact *call_end(const struct log_step *step, const struct fact *call)
{
    const struct fact *end = step->facts.items + step->facts.count, *fact = fact_next(call);
    while (fact < end && fact->kind != FACT_CALL)
        fact = fact_next(fact);
    return fact;
}

static const struct fact *call_result(const struct log_step *step, const struct fact *call)
{
    for (const struct fact *fact = call, *end = call_end(step, call); fact < end;
         fact = fact_next(fact))
        if (fact->kind == FACT_RESULT)
            return fact;
    return NULL;
}

/* The result of strlen() tells where the string ends, and any notes after it begin. */
static size_t string_length(const struct log_step *step, const struct fact *call,
                            const struct fact *string, bool *is_cut)
{
    const struct fact *result = is_named(call, "strlen") ? call_result(step, call) : NULL;
    *is_cut = result ? result->value > string->length
                     : (string->flags & FACT_CUT) || string->length == GUMTRACE_STRING_MAX;
    return result ? min_u64(result->value, string->length) : string->length;
}

static bool argument_value(const struct importer *importer, const struct known_registers *before,
                           unsigned argument, uint64_t *pointer)
{
    unsigned slot =
        argument < importer->abi->argument_count ? importer->abi->arguments[argument] : NO_SLOT;
    *pointer = known_has(before, slot) ? before->general[slot] : 0;
    return known_has(before, slot);
}

/* After a system call instruction, the registers no longer hold the arguments. */
static void encode_with_arguments(const struct importer *importer,
                                  const struct known_registers *before, struct stored_call call,
                                  struct raw_block *block)
{
    for (unsigned i = 0; i < importer->abi->argument_count; i++)
        if (argument_value(importer, before, i, &call.arguments[i]))
            call.known_arguments |= 1U << i;
    encode_call(block, &call);
}

static void encode_named_call(const struct importer *importer, const struct sequel *sequel,
                              const struct fact *call, const struct known_registers *before,
                              struct raw_block *block)
{
    const struct log_step *step = window_step(&importer->window, 0);
    struct stored_call stored = { sequel->has_target ? sequel->target : 0, call->slot,
                                  .name = (const char *)fact_bytes(call),
                                  .name_size = call->length };
    const struct jni_function *jni =
        call->flags & FACT_IS_JNI ? jni_find(stored.name, stored.name_size) : NULL;
    if (jni && call->slot == UNCOUNTED)
        stored = jni_call(importer, jni, stored.target);
    encode_with_arguments(importer, before, stored, block);
    for (const struct fact *fact = call, *end = call_end(step, call); fact < end;
         fact = fact_next(fact)) {
        unsigned argument =
            fact->kind == FACT_STRING ? string_argument(call, jni, fact->slot) : NO_ARGUMENT;
        uint64_t pointer;
        bool is_cut;
        if (argument == NO_ARGUMENT ||
            (argument_value(importer, before, argument, &pointer) && pointer < LOWEST_POINTER))
            continue;
        size_t length = string_length(step, call, fact, &is_cut);
        encode_more_string(block, (uint8_t)argument, is_cut ? STRING_IS_CUT : 0, fact_bytes(fact),
                           length);
    }
}

/* Adds to the last annotation if the bytes continue it. `*end` is where that one ends, or 0. */
static bool encode_transfer(struct importer *importer, enum memory_type type, uint64_t address,
                            const struct fact *fact, uint64_t *end, struct error *error)
{
    struct raw_block *block = writer_block(importer->writer, error);
    if (!block)
        return false;
    uint8_t *last = block->last_annotation;
    size_t size = fact->flags & FACT_NO_VALUE ? 0 : fact->length;
    if (size && *end && *end == address && last && last[0] == ANNOTATION_MEMORY &&
        last[ANNOTATION_TYPE] == type && annotation_room(block) >= size) {
        store_le64(last + ANNOTATION_BODY, load_le64(last + ANNOTATION_BODY) + size);
        encode_more_bytes(block, fact_bytes(fact), size);
    } else {
        encode_memory(block, type, address, fact->length, fact_bytes(fact), size);
    }
    *end = size ? address + size : 0;
    importer->knows_memory = true;
    return true;
}

/* The call's own push of its return address is listed with the instruction. */
static bool is_return_slot(const struct importer *importer, const struct fact *fact)
{
    return importer->abi->call_push && fact->length == importer->abi->call_push &&
           fact->value == importer->known.general[importer->arch->sp];
}

/* GumTrace dumps a buffer before a call of the C library, but after one of JNI. */
static bool encode_transfers(struct importer *importer, const struct sequel *sequel,
                             const struct fact *call, const struct known_registers *before,
                             struct error *error)
{
    const struct log_step *step = window_step(&importer->window, 0);
    bool is_call = sequel->kind == SEQUEL_OUTSIDE, encoded = true;
    bool fills = call && (call->flags & FACT_IS_JNI) && call->length && *fact_bytes(call) == 'G';
    uint64_t accessor = 0, end = 0, pointer;
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact)) {
        accessor = fact->kind == FACT_ACCESSOR ? fact->value : accessor;
        if (!encoded || !fact->length)
            continue;
        if (fact->kind == FACT_DUMP && call)
            encoded = encode_transfer(importer, fills ? MEMORY_WRITTEN : MEMORY_READ, fact->value,
                                      fact, &end, error);
        else if (fact->kind == FACT_STRING && !is_call &&
                 argument_value(importer, before, fact->slot, &pointer))
            encoded = encode_transfer(importer, MEMORY_READ, pointer, fact, &end, error);
        else if ((fact->kind == FACT_READ || fact->kind == FACT_WRITE) &&
                 !access_is_own(importer, sequel, fact, accessor) &&
                 !is_return_slot(importer, fact))
            encoded =
                encode_transfer(importer, fact->kind == FACT_READ ? MEMORY_READ : MEMORY_WRITTEN,
                                fact->value, fact, &end, error);
    }
    return encoded;
}

static void encode_departure(const struct importer *importer, const struct sequel *sequel,
                             const struct fact *call, const struct known_registers *before,
                             struct raw_block *block)
{
    const struct log_code *code = window_step(&importer->window, 0)->code;
    uint64_t environment, target = sequel->has_target ? sequel->target : 0;
    const struct jni_function *jni =
        argument_value(importer, before, 0, &environment)
            ? jni_identify(&importer->jni, importer->arch->word_size, environment,
                           code->insn.flow == FLOW_SYSCALL ? code->address : target)
            : NULL;
    struct stored_call unnamed = { .argument_count = UNCOUNTED, .name = "" };
    if (jni)
        unnamed = jni_call(importer, jni, target);
    if (call)
        encode_named_call(importer, sequel, call, before, block);
    else if (jni || !sequel->has_target)
        encode_with_arguments(importer, before, unnamed, block);
    if (sequel->has_target)
        encode_event(block, EVENT_LEAVE, arch_code_address(importer->arch, sequel->target),
                     code->address);
}

/*
 * Missing code may have changed any memory, which the views then show as unconfirmed. What the
 * registers pointed to is likeliest to have changed, and becomes unknown.
 */
static void encode_omission(struct importer *importer, unsigned reach, unsigned flags,
                            struct raw_block *block)
{
    const struct known_registers *known = &importer->known;
    const struct arch *arch = importer->arch;
    uint64_t slots = arch_data_registers(arch) | (reach == GAP_REACH ? slot_bit(arch->sp) : 0);
    encode_gap(block, flags | GAP_CHANGES_MEMORY, 0, 0);
    if (importer->gaps++ >= MOST_BOUNDED_GAPS)
        return;
    for (uint64_t left = known->whole & slots; left; left &= left - 1)
        if (known->general[__builtin_ctzll(left)] >= LOWEST_POINTER)
            encode_gap(block, GAP_CHANGES_MEMORY, known->general[__builtin_ctzll(left)], reach);
}

static void take_state_after(struct importer *importer, const struct sequel *sequel,
                             const struct fact *call, const struct known_registers *before)
{
    const struct log_step *step = window_step(&importer->window, 0);
    const struct log_format *format = importer->format;
    struct known_registers *known = &importer->known;
    if (format->lists_changes && sequel->kind != SEQUEL_GAP) {
        /* The changes count from the line before, and so from before the instruction. */
        if (sequel->kind == SEQUEL_OUTSIDE || sequel->returns)
            *known = *before;
        if (!format->has_flags)
            known_forget(known, slot_bit(importer->arch->flags));
    } else {
        uint64_t kept = importer->abi->preserved;
        if (step->code->insn.flow == FLOW_SYSCALL && importer->arch->link != NO_SLOT)
            kept |= slot_bit(importer->arch->link);
        known_forget(known, sequel->returns ? ~kept : UINT64_MAX);
        known_forget_vectors(known);
    }
    bool are_later = format->results_follow || sequel->returns ||
                     (format->lists_changes && sequel->kind == SEQUEL_OUTSIDE);
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact))
        if (fact->kind == FACT_AFTER && are_later && !(fact->flags & FACT_DOUBTFUL) && !fact->bank)
            known_take(known, fact);
    const struct fact *result = call && sequel->returns ? call_result(step, call) : NULL;
    if (result)
        known_set(known, importer->abi->result, result->value);
    else if (sequel->returns && !format->lists_changes && !sequel->omits)
        results_look_ahead(importer, importer->abi->result, false);
    importer->needs_anchor = true;
}

static void encode_gap_before(struct importer *importer, const struct log_step *next,
                              struct raw_block *block)
{
    const struct log_code *code = window_step(&importer->window, 0)->code;
    bool ends_calls = next->code->address - code->address > SHORT_GAP;
    encode_omission(importer, GAP_REACH, ends_calls ? GAP_ENDS_CALLS : 0, block);
    importer->depth = ends_calls ? 0 : importer->depth;
}

bool outside_encode(struct importer *importer, const struct sequel *sequel,
                    const struct known_registers *before, struct error *error)
{
    const struct log_step *step = window_step(&importer->window, 0),
                          *next = window_step(&importer->window, 1);
    const struct fact *call = outside_named_call(importer);
    struct raw_block *block = writer_block(importer->writer, error);
    if (block && sequel->kind == SEQUEL_OUTSIDE)
        encode_departure(importer, sequel, call, before, block);
    bool has_callee = sequel->kind == SEQUEL_OUTSIDE || step->code->insn.flow == FLOW_SYSCALL;
    if (!block || (has_callee && !encode_transfers(importer, sequel, call, before, error)) ||
        !(block = writer_block(importer->writer, error)))
        return false;
    if (step->lost_facts)
        encode_gap(block, GAP_CHANGES_MEMORY, 0, 0);
    if (sequel->kind == SEQUEL_GAP)
        encode_gap_before(importer, next, block);
    if (sequel->kind == SEQUEL_EXCEPTION)
        encode_gap(block, 0, 0, 0);
    else if (sequel->kind != SEQUEL_NONE)
        take_state_after(importer, sequel, call, before);
    if (!sequel->omits)
        return true;
    /* The call's result must reach the trace before the omitted instructions may change it. */
    if (importer->needs_anchor)
        known_encode_changes(&importer->known, block, REGISTERS_BEFORE_NEXT);
    encode_omission(importer, ATOMIC_REACH, 0, block);
    known_forget(&importer->known, arch_data_registers(importer->arch));
    return true;
}
