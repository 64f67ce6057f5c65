#include "decoder/analysis/crypto/inspect.h"

#include "decoder/analysis/crypto/base64.h"
#include "decoder/analysis/crypto/base64_table.h"
#include "decoder/analysis/crypto/rc4.h"

/* A byte often equals an HMAC pad by chance, but not this many times in a row at one site. */
enum { XOR_SITES = 64, XOR_REPEATS = 8 };

struct watch {
    const struct inspector *inspector;
    struct clues clues;
    struct lookups lookups;
    struct rc4_watch rc4;
    struct base64_watch base64;
    struct base64_table_watch base64_table;
    struct xor_repeat {
        uint32_t site, length;
        int part;
    } repeats[XOR_SITES];
};

struct inspector *inspector_open(const struct trace *trace, struct task *task)
{
    struct inspector *inspector = calloc(1, sizeof *inspector);
    if (!inspector) {
        (void)fail_memory(&task->error);
        return NULL;
    }
    inspector->trace = trace;
    lookup_index_make(&inspector->lookup_index);
    if (dictionary_make(&inspector->dictionary, &task->error) &&
        code_facts_make(&inspector->code_facts, trace, task))
        return inspector;
    inspector_close(inspector);
    return NULL;
}

void inspector_close(struct inspector *inspector)
{
    if (!inspector)
        return;
    dictionary_free(&inspector->dictionary);
    code_facts_free(&inspector->code_facts);
    free(inspector);
}

static void see_xor(struct watch *watch, const struct step *step)
{
    const struct insn *insn = trace_insn(watch->inspector->trace, step->site);
    int byte_part = NO_PAD;
    for (unsigned i = 0; i < insn->read_count; i++) {
        unsigned slot = insn->reads[i].slot;
        if (!registers_know(step->before, slot) || insn->reads[i].is_address)
            continue;
        uint32_t value =
            (uint32_t)(slot < VECTOR_SLOT
                           ? part_value(step->before->general[slot], insn->reads[i].part)
                           : step->before->vectors[slot - VECTOR_SLOT][0]);
        if (pad_part(value, 4) != NO_PAD)
            clues_add(&watch->clues, run_point_of(step), HMAC_XOR, (unsigned)pad_part(value, 4), 0);
        byte_part = byte_part == NO_PAD ? pad_part(value, 1) : byte_part;
    }
    struct xor_repeat *repeat = &watch->repeats[step->site % XOR_SITES];
    if (repeat->site != step->site || repeat->part != byte_part)
        *repeat = (struct xor_repeat){ step->site, 0, byte_part };
    if (byte_part != NO_PAD && ++repeat->length == XOR_REPEATS)
        clues_add(&watch->clues, run_point_of(step), HMAC_XOR, (unsigned)byte_part, 0);
}

ALWAYS_INLINE void see_value(struct watch *watch, const struct step *step, uint64_t value,
                             enum source source)
{
    dictionary_look_up(&watch->inspector->dictionary, value, source, step, &watch->clues);
}

/* Most loaded values are 0 or 1. Tables are recognised without them, so they are skipped. */
ALWAYS_INLINE void see_load(struct watch *watch, const struct step *step,
                            const struct access *access)
{
    if (access->size == 1)
        base64_load(&watch->base64, access);
    if (access->size <= 8 &&
        watch->inspector->code_facts.by_function.items[step->function].takes_six_bits)
        base64_table_load(&watch->base64_table, step, access, &watch->clues);
    if (access->size <= 8 && access->value[0] <= UINT8_MAX) {
        rc4_load(&watch->rc4, access);
        if (access->value[0] > 1)
            lookups_load(&watch->lookups, &watch->inspector->lookup_index, step, access,
                         &watch->clues);
        return;
    }
    see_value(watch, step, access->value[0], IN_MEMORY);
    if (access->size > 8)
        see_value(watch, step, access->value[1], IN_MEMORY);
    int part = pad_part((uint32_t)access->value[0], 4);
    for (uint64_t at = 0; unlikely(part != NO_PAD) && at < access->size; at += 4)
        if (pad_part((uint32_t)(access->value[at / 8] >> at % 8 * 8), 4) == part)
            clues_add(&watch->clues, run_point_of(step), HMAC_BLOCKS,
                      (unsigned)part + (access->address + at) / 4 % OUTER_PAD_PARTS, 0);
}

ALWAYS_INLINE void see_accesses(struct watch *watch, const struct step *step)
{
    const struct trace *trace = watch->inspector->trace;
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (step_access(trace, step, i, DIRECTION_READ, &access) && access.value_known)
            see_load(watch, step, &access);
        if (!step_access(trace, step, i, DIRECTION_WRITE, &access) || !access.value_known)
            continue;
        if (access.size == 1)
            base64_store(&watch->base64, step, &access, &watch->clues);
        if (access.size <= 8 && access.value[0] - 1 < UINT8_MAX)
            rc4_store(&watch->rc4, step, &access, &watch->clues);
    }
}

ALWAYS_INLINE void see_results(struct watch *watch, const struct step *step, uint32_t results)
{
    for (uint64_t left = step->listed & results; left; left &= left - 1)
        see_value(watch, step, step->after->general[__builtin_ctzll(left)], IN_REGISTER);
    if (likely(!step->vectors_listed))
        return;
    uint32_t written = trace_insn(watch->inspector->trace, step->site)->vector_writes;
    for (uint64_t left = step->vectors_listed & written; left; left &= left - 1)
        for (unsigned half = 0; half < 2; half++)
            see_value(watch, step, step->after->vectors[__builtin_ctzll(left)][half], IN_REGISTER);
}

ALWAYS_INLINE void see_step(struct watch *watch, const struct step *step)
{
    const struct site_facts *facts = &watch->inspector->code_facts.by_site.items[step->site];
    if (facts->restores)
        return;
    if (unlikely(facts->signature))
        clues_add(&watch->clues, run_point_of(step), facts->signature, facts->part, 0);
    if (facts->constant)
        see_value(watch, step, facts->constant, IN_CODE);
    if (facts->is_xor)
        see_xor(watch, step);
    see_accesses(watch, step);
    see_results(watch, step, facts->results);
}

bool inspect_begin(const struct inspector *inspector, struct inspection *inspection,
                   struct error *error)
{
    struct watch *watch = inspection->watch = calloc(1, sizeof *watch);
    if (!watch)
        return fail_memory(error);
    watch->inspector = inspector;
    array_free(&inspection->clues.list);
    inspection->calls.count = 0;
    return true;
}

void inspect_step(struct inspection *inspection, const struct replay *replay,
                  const struct step *step)
{
    struct watch *watch = inspection->watch;
    struct crypto_call call;
    see_step(watch, step);
    if (unlikely(step->outgoing) && crypto_call_of(watch->inspector->trace, replay, step, &call))
        watch->clues.failed |= !array_append(&inspection->calls, &call, 1);
}

bool inspect_end(struct inspection *inspection, struct error *error)
{
    inspection->clues = inspection->watch->clues;
    free(inspection->watch);
    inspection->watch = NULL;
    return !inspection->clues.failed || fail_memory(error);
}

void inspection_free(struct inspection *inspection)
{
    if (inspection->watch)
        array_free(&inspection->watch->clues.list);
    free(inspection->watch);
    array_free(&inspection->clues.list);
    array_free(&inspection->calls);
}
