/* This reads the disassembly, whose mnemonics and numbers are the same in every Capstone. */
#include "decoder/analysis/crypto/marks.h"

#include <ctype.h>

#include "decoder/base/ascii.h"

enum { SITES_BETWEEN_CHECKS = 4096, MOVE_REACH = 32 /* instructions from a movz to its movk */ };

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && !starts_with(text, *starts))
        starts++;
    return *starts;
}

#define STARTS_WITH(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static enum signature_id instruction_signature(const struct arch *arch, const char *mnemonic)
{
    static const struct {
        const char *start;
        enum signature_id signature;
    } families[] = {
        { "aes", AES_INSTRUCTION },       { "sha1", SHA1_INSTRUCTION },
        { "sha256", SHA256_INSTRUCTION }, { "sha512", SHA512_INSTRUCTION },
        { "rax1", SHA3_INSTRUCTION },     { "sm3", SM3_INSTRUCTION },
        { "sm4", SM4_INSTRUCTION },       { "crc32c", CRC32C_INSTRUCTION },
        { "crc32 ", CRC32C_INSTRUCTION }, { "crc32", CRC32_INSTRUCTION },
    };
    mnemonic += arch->id == ARCH_X86_64 && *mnemonic == 'v';
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (starts_with(mnemonic, families[i].start))
            return families[i].signature;
    return NO_SIGNATURE;
}

/* The numbers among the operands: the last, the one before it, and the longest. */
struct numbers {
    uint64_t last, previous, longest;
    bool ends_in_number;
};

static struct numbers numbers_of(const char *text)
{
    struct numbers numbers = { 0 };
    ptrdiff_t most_digits = 0;
    for (const char *at = strchr(text, ' '); at && *at; at++) {
        if (!isdigit((unsigned char)*at) || !strchr(" #-", at[-1]))
            continue;
        char *end;
        uint64_t value = strtoull(at, &end, 0);
        numbers.previous = numbers.last;
        numbers.last = at[-1] == '-' || (at[-1] == ' ' && at[-2] == '-') ? 0 - value : value;
        numbers.ends_in_number = !*end;
        if (end - at > most_digits) {
            most_digits = end - at;
            numbers.longest = numbers.last;
        }
        at = end - 1;
    }
    return numbers;
}

static void note_shifts(struct shifts *shifts, const char *text, struct numbers numbers)
{
    if (!numbers.ends_in_number)
        return;
    const char *operand = strrchr(text, ',');
    const char *operation = operand && isalpha((unsigned char)operand[2]) ? operand + 2 : text;
    uint64_t amount = numbers.last;
    bool extracts = starts_with(text, "ubfx");
    shifts->takes_six_bits |= extracts ? amount == 6 : starts_with(text, "and") && amount == 0x3f;
    amount = extracts ? numbers.previous : amount;
    if (amount - 1 >= 31)
        return;
    uint32_t same = 1U << amount, opposite = 1U << (32 - amount);
    if (STARTS_WITH(operation, "lsl", "shl", "sli", "rol", "pslld", "vpslld", "vprold"))
        shifts->left |= same;
    if (STARTS_WITH(operation, "lsr", "asr", "shr", "sar", "ushr", "ubfx", "ror", "psrld",
                    "vpsrld"))
        shifts->right |= same;
    shifts->left |= starts_with(operation, "ror") ? opposite : 0;
    shifts->right |= starts_with(operation, "rol") ? opposite : 0;
}

/* What an AArch64 movk leaves in its register, if a movz began the value shortly before. */
static uint64_t moved_value(const struct code *code, uint32_t id)
{
    enum { MOVE_MASK = 0x7f80001f, MOVZ = 0x52800000, MOVK = 0x72800000 };
    const struct site *last = &code->sites.items[id];
    uint32_t target = load_le32(code->insns.items[id].bytes) & 31;
    uint64_t value = 0, set = 0;
    for (uint64_t back = 0; back < MOVE_REACH; back++) {
        const struct insn *insn =
            &code->insns.items[code_find(code, last->pc - 4 * back, last->first_run)];
        uint32_t word = load_le32(insn->bytes), shift = (word >> 21 & 3) * 16;
        if ((word & MOVE_MASK) != (MOVK | target) && (word & MOVE_MASK) != (MOVZ | target)) {
            if (!insn->size || insn->general_writes >> target & 1)
                break;
            continue;
        }
        value |= (uint64_t)(word >> 5 & 0xffff) << shift & ~set;
        set |= (uint64_t)0xffff << shift;
        if ((word & MOVE_MASK) == (MOVZ | target))
            return value;
    }
    return 0;
}

static struct mark mark_of(const struct trace *trace, uint32_t id, struct numbers numbers)
{
    const struct arch *arch = trace->arch;
    const struct insn *insn = trace_insn(trace, id);
    const char *text = trace_disassembly(trace, id);
    struct mark mark = {
        .results = (uint32_t)(insn->general_writes & ~((uint64_t)1 << arch->flags)),
        .signature = instruction_signature(arch, text),
        .is_xor = STARTS_WITH(text, "eor", "xor", "pxor", "vpxor"),
        .restores = (insn->traits & INSN_LOADS) && (insn->general_reads >> arch->sp & 1) &&
                    (insn->general_writes & arch->preserved) &&
                    STARTS_WITH(text, "pop", "ldp x", "ldr x"),
    };
    if (arch->id == ARCH_AARCH64 && starts_with(text, "movk"))
        mark.constant = moved_value(&trace->code, id);
    else if (arch->id == ARCH_X86_64 && insn->flow == FLOW_NEXT && !strstr(text, "rip"))
        mark.constant = numbers.longest;
    int part = pad_part((uint32_t)numbers.last, numbers.last > UINT8_MAX ? 4 : 1);
    if (part != NO_PAD && numbers.ends_in_number && (mark.is_xor || starts_with(text, "movi"))) {
        mark.signature = HMAC_XOR;
        mark.part = (uint8_t)part;
    }
    return mark;
}

bool marks_make(struct marks *marks, const struct trace *trace, struct task *task)
{
    if (!array_add(&marks->by_site, trace_site_count(trace)) ||
        !array_add(&marks->by_function, trace->functions.count))
        return fail_memory(&task->error);
    for (uint32_t id = 1; id < trace_site_count(trace); id++) {
        const struct site *site = trace_site(trace, id);
        if (id % SITES_BETWEEN_CHECKS == 0 && !task_continue(task))
            return false;
        marks->by_site.items[id].results = UINT32_MAX;
        if (!site->runs || site->flow == FLOW_UNKNOWN)
            continue;
        struct numbers numbers = numbers_of(trace_disassembly(trace, id));
        marks->by_site.items[id] = mark_of(trace, id, numbers);
        note_shifts(&marks->by_function.items[site->owner], trace_disassembly(trace, id), numbers);
    }
    return true;
}

void marks_free(struct marks *marks)
{
    array_free(&marks->by_site);
    array_free(&marks->by_function);
}
