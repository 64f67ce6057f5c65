#include "decoder/analysis/crypto/site_facts.h"

#include "decoder/arch/summary.h"

enum { SITES_BETWEEN_CHECKS = 4096, MOVE_REACH = 32 /* instructions from a movz to its movk */ };

static enum signature_id signature_of(enum operation operation)
{
    static const struct {
        enum operation operation;
        enum signature_id signature;
    } families[] = {
        { OPERATION_AES, AES_INSTRUCTION },       { OPERATION_SHA1, SHA1_INSTRUCTION },
        { OPERATION_SHA256, SHA256_INSTRUCTION }, { OPERATION_SHA512, SHA512_INSTRUCTION },
        { OPERATION_SHA3, SHA3_INSTRUCTION },     { OPERATION_SM3, SM3_INSTRUCTION },
        { OPERATION_SM4, SM4_INSTRUCTION },       { OPERATION_CRC32C, CRC32C_INSTRUCTION },
        { OPERATION_CRC32, CRC32_INSTRUCTION },
    };
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i].operation == operation)
            return families[i].signature;
    return NO_SIGNATURE;
}

static struct insn_summary summary_of(const struct trace *trace, uint32_t id)
{
    return insn_summarize(trace->arch, trace_insn(trace, id), trace_disassembly(trace, id));
}

static void note_shifts(struct shifts *shifts, const struct insn_summary *summary)
{
    bool extracts = summary->operation == OPERATION_EXTRACT;
    enum shift shift = extracts ? SHIFT_RIGHT : summary->shift;
    unsigned count = extracts ? summary->field_start : summary->shift_count;
    shifts->takes_six_bits |=
        extracts ? summary->field_width == 6
                 : summary->operation == OPERATION_AND && summary->immediate == 0x3f;
    if (count - 1 >= 31)
        return;
    bool goes_left = shift == SHIFT_LEFT || shift == SHIFT_ROTATE_LEFT;
    uint32_t same = 1U << count, opposite = shift >= SHIFT_ROTATE_RIGHT ? 1U << (32 - count) : 0;
    shifts->left |= goes_left ? same : opposite;
    shifts->right |= goes_left ? opposite : same;
}

/* The site that ends where site `id` starts, as the code was at instruction `number`. */
static uint32_t site_before(const struct trace *trace, uint32_t id, uint64_t number)
{
    for (unsigned size = trace->arch->code_unit; size <= INSN_MAX_BYTES;
         size += trace->arch->code_unit) {
        uint32_t before = trace_find_site(trace, trace_site(trace, id)->pc - size, number);
        if (trace_insn(trace, before)->size == size)
            return before;
    }
    return NO_SITE;
}

/* What a movk or movt leaves in its register, if a constant began the value shortly before. */
static uint64_t completed_constant(const struct trace *trace, uint32_t id)
{
    uint64_t target = trace_insn(trace, id)->general_writes & arch_data_registers(trace->arch);
    uint64_t number = trace_site(trace, id)->first_run, value = 0, set = 0;
    uint64_t mask = part_mask(trace_insn(trace, id)->writes[0].part);
    for (unsigned back = 0; back < MOVE_REACH && id != NO_SITE;
         back++, id = site_before(trace, id, number)) {
        if (!(trace_insn(trace, id)->general_writes & target))
            continue;
        struct insn_summary summary = summary_of(trace, id);
        if (summary.operation == OPERATION_SUM && summary.source == NO_SLOT)
            return (value | (summary.immediate & ~set)) & mask;
        if (summary.operation != OPERATION_INSERT)
            break;
        value |= summary.immediate << summary.field_start & ~set;
        set |= (((uint64_t)1 << summary.field_width) - 1) << summary.field_start;
    }
    return 0;
}

static struct site_facts facts_of(const struct trace *trace, uint32_t id,
                                  const struct insn_summary *summary)
{
    const struct arch *arch = trace->arch;
    const struct insn *insn = trace_insn(trace, id);
    struct site_facts facts = {
        .constant = summary->operation == OPERATION_INSERT ? completed_constant(trace, id)
                                                           : summary->long_constant,
        .results = (uint32_t)(insn->general_writes & ~((uint64_t)1 << arch->flags)),
        .signature = signature_of(summary->operation),
        .is_xor = summary->operation == OPERATION_XOR,
        .restores = summary->operation == OPERATION_WORD_LOAD &&
                    (insn->general_reads >> arch->sp & 1) &&
                    (insn->general_writes & trace->abi->preserved),
    };
    int part = pad_part((uint32_t)summary->immediate, summary->immediate > UINT8_MAX ? 4 : 1);
    if (part != NO_PAD && (facts.is_xor || summary->operation == OPERATION_FILL)) {
        facts.signature = HMAC_XOR;
        facts.part = (uint8_t)part;
    }
    return facts;
}

bool code_facts_make(struct code_facts *code_facts, const struct trace *trace, struct task *task)
{
    if (!array_add(&code_facts->by_site, trace_site_count(trace)) ||
        !array_add(&code_facts->by_function, trace->functions.count))
        return fail_memory(&task->error);
    for (uint32_t id = 1; id < trace_site_count(trace); id++) {
        const struct site *site = trace_site(trace, id);
        if (id % SITES_BETWEEN_CHECKS == 0 && !task_continue(task))
            return false;
        code_facts->by_site.items[id].results = UINT32_MAX;
        if (!site->runs || site->flow == FLOW_UNKNOWN)
            continue;
        struct insn_summary summary = summary_of(trace, id);
        code_facts->by_site.items[id] = facts_of(trace, id, &summary);
        note_shifts(&code_facts->by_function.items[site->owner], &summary);
    }
    return true;
}

void code_facts_free(struct code_facts *code_facts)
{
    array_free(&code_facts->by_site);
    array_free(&code_facts->by_function);
}
