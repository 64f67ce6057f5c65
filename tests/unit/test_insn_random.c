/*
 * Random encodings, run from random states on Unicorn and on the host's processor. Whatever the
 * decoder says of an instruction must agree with what it does. The seed is fixed; give another, and
 * a number of encodings, as arguments for a longer search.
 */
#include "tests/support/probe.h"

#include <stdio.h>

#include "decoder/arch/condition.h"

#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "tests/support/trial.h"

enum { SHAPES = 1 << 16 };

static uint64_t encoding_count = 60000;

/* An encoding, and the mode to read it in. */
struct encoding {
    uint8_t bytes[INSN_MAX_BYTES], mode;
};

static void random_bytes(struct encoding *encoding)
{
    for (unsigned i = 0; i < INSN_MAX_BYTES; i++)
        encoding->bytes[i] = (uint8_t)trial_random();
}

static void random_arm(struct encoding *encoding)
{
    random_bytes(encoding);
    encoding->bytes[3] |= trial_random() % 4 ? 0xe0 : 0;
}

static void random_thumb(struct encoding *encoding)
{
    random_bytes(encoding);
    encoding->bytes[1] |= trial_random() % 4 ? 0xe0 : 0;
    encoding->mode = INSN_MODE_THUMB | (trial_random() % 4 ? 0 : 1 + trial_random() % NZCV_ALWAYS)
                                           << INSN_MODE_IT_SHIFT;
}

static void random_x86_64(struct encoding *encoding)
{
    uint8_t *at = encoding->bytes;
    random_bytes(encoding);
    for (unsigned count = trial_random() % 5 / 2; count; count--)
        *at++ = "\x66\x66\xf2\xf3"[trial_random() % 4];
    if (trial_random() % 2)
        *at++ = 0x40 | trial_random() % 16;
    unsigned escapes = trial_random() % 4;
    if (escapes)
        *at++ = 0x0f;
    if (escapes == 3)
        *at = trial_random() % 2 ? 0x38 : 0x3a;
}

static void random_avx(struct encoding *encoding)
{
    random_bytes(encoding);
    encoding->bytes[0] = 0xc4;
    encoding->bytes[1] = (encoding->bytes[1] & 0xe0) | (1 + trial_random() % 3);
    encoding->bytes[2] |= trial_random() % 2 ? 0x78 : 0; /* no further source */
    encoding->bytes[4] = (encoding->bytes[4] & 0x3f) | (trial_random() % 3 ? 0xc0 : 0);
}

static bool names_slot(const struct operand_text *argument, unsigned slot)
{
    for (unsigned i = 0; i < argument->register_count; i++)
        if (argument->registers[i].slot == slot)
            return true;
    return false;
}

/* The manuals leave open what happens if one register is loaded or stored and also written back. */
static bool is_unpredictable(const struct trial *trial)
{
    const struct insn *insn = &trial->insn;
    const struct statement *statement = &trial->statement;
    for (const struct operand *each = insn->writes; each < insn->writes + insn->write_count;
         each++) {
        unsigned uses = statement_is(statement, "push pop");
        for (unsigned i = 0; i < statement->count; i++)
            uses += names_slot(&statement->arguments[i], each->slot);
        bool writes_back = strchr(trial->text, '!') || strstr(trial->text, "], ") ||
                           statement_is(statement, "push pop");
        if (uses > 1 && (insn->traits & (INSN_LOADS | INSN_STORES)) &&
            (writes_back || statement_is(statement, "st* ldp* ldnp ldxp ldaxp ldrd ld?exd")))
            return true;
    }
    return false;
}

/* What the manual leaves open, mostly because the pc is used or a list runs past d31. */
static bool is_unpredictable_arm(const struct trial *trial)
{
    const struct statement *statement = &trial->statement;
    const struct operand_text *list = &statement->arguments[0];
    const char *base = strstr(trial->text, "[pc");
    bool is_thumb = trial->insn.mode & INSN_MODE_THUMB;
    bool names_source_twice =
        is_thumb && trial->insn.size == 4 && statement_is(statement, "rev* rbit clz");
    return (base && (strchr(base, '!') || strstr(base, "],") || strstr(base + 3, "pc"))) ||
           (names_source_twice && (trial->insn.bytes[0] ^ trial->insn.bytes[2]) & 15) ||
           (is_thumb && statement_is(statement, "bx") && list->has_pc && trial->before.pc % 4) ||
           (list->register_count &&
            list->registers[list->register_count - 1].slot < list->registers[0].slot) ||
           (trial->insn.mode >> INSN_MODE_IT_SHIFT &&
            (!statement->condition || trial->insn.flow == FLOW_BRANCH)) ||
           (is_thumb && strstr(trial->text, ".w ") && statement->arguments[1].has_pc);
}

/* Unicorn goes wrong on mixtures of prefixes, on REX with MMX, on `ret 0x8000` and on more. */
static bool suits_unicorn_x86_64(const struct trial *trial)
{
    const struct insn *insn = &trial->insn;
    struct prefixes prefixes = x86_64_prefixes(insn);
    bool is_mixture = prefixes.length > !!prefixes.rex + 1 ||
                      (prefixes.length == 1 + !!prefixes.rex && insn->bytes[0] >> 4 == 4);
    bool is_far_return =
        insn->flow == FLOW_RETURN && trial->statement.arguments[0].number > INT16_MAX;
    bool is_privileged = strstr(trial->text, " dr") || strstr(trial->text, " cr");
    return !is_mixture && !is_privileged && !prefixes.lock && !is_far_return &&
           !(prefixes.rex && strstr(trial->text, " mm")) &&
           !(prefixes.operand_size &&
             (insn->flow != FLOW_NEXT || statement_is(&trial->statement, "bswap"))) &&
           !statement_is(&trial->statement,
                         "v* k* hlt in out ins? outs? int* sys* ljmp lcall "
                         "retf* iret* maskmov* lar lsl enter ?ahf extrq insertq xabort");
}

static bool suits_unicorn(const struct trial *trial)
{
    const struct statement *statement = &trial->statement;
    if (trial->arch->id == ARCH_X86_64)
        return suits_unicorn_x86_64(trial);
    /* Unicorn's atomic minimum and maximum compare all 64 bits of a w register. */
    if (statement->arguments[0].text[0] == 'w' &&
        statement_is(statement, "ld?max* ld?min* st?max* st?min*"))
        return false;
    return !is_unpredictable(trial) &&
           !(trial->arch->id == ARCH_ARM && is_unpredictable_arm(trial)) &&
           !statement_is(statement,
                         "wfi wfe yield it* msr sys* eret* drps ldc* stc* mrc2 mcr2 vcmla");
}

/* Only what cannot harm the test's own process. */
static bool suits_host(const struct trial *trial)
{
    static const char harmless[] =
        "add adc sub sbb and or xor not neg inc dec cmp test lea xchg xadd cmpxchg* imul mul mulx "
        "adcx adox "
        "movzx movsx* movbe movs? stos? lods? scas? cmps? cmov* set? set?? shl* shr* sar* ror* rol "
        "rcl rcr bsf bsr popcnt lzcnt tzcnt crc32 "
        "andn bextr bls* bzhi pdep pext cbw cwd* cdq* cqo vzeroupper";
    const struct insn *insn = &trial->insn;
    for (const struct operand_text *each = trial->statement.arguments; each->length; each++)
        if (each->is_memory && (each->register_count != 1 || each->number || each->scale ||
                                each->registers[0].slot >= VECTOR_SLOT))
            return false;
    return insn->flow == FLOW_NEXT && !x86_64_prefixes(insn).segment &&
           !x86_64_prefixes(insn).address_size && !strstr(trial->text, " mm") &&
           !strstr(trial->text, "sp") && !strstr(trial->text, "riz") &&
           insn->sp.kind == SP_UNTOUCHED &&

           (insn->vector_reads || insn->vector_writes ||
            statement_is(&trial->statement, harmless)) &&
           !statement_is(&trial->statement, "maskmov* vmaskmov* vpmaskmov* fxrstor* xrstor*");
}

/* The text without its numbers, so that rare instructions get as many runs as common ones. */
static unsigned shape_of(const struct trial *trial)
{
    uint64_t hash =
        hash_bytes(trial->insn.size, trial->statement.mnemonic, strlen(trial->statement.mnemonic));
    hash = hash_number(hash +
                       (trial->arch->id == ARCH_X86_64
                            ? 4 * x86_64_prefixes(&trial->insn).repeat +
                                  1024 * x86_64_prefixes(&trial->insn).operand_size
                            : 0) +
                       trial->statement.sets_flags + 2 * !trial->statement.condition);
    for (const struct operand_text *each = trial->statement.arguments; each->length; each++)
        hash = hash_number(hash + (each->is_memory        ? 100 + each->register_count
                                   : each->register_count ? each->registers[0].size
                                   : each->has_pc         ? 200
                                                          : 0));
    return hash % SHAPES;
}

static void report(const struct trial *trial, const char *fault)
{
    for (unsigned i = 0; i < trial->insn.size; i++)
        fprintf(stderr, "%02x", trial->insn.bytes[i]);
    fprintf(stderr, " %s: %s\n", trial->text, fault);
}

/* Half of the encodings are earlier ones of a new shape with a few bits flipped. */
static void search(enum arch_id id, struct processor *processor, void (*make)(struct encoding *),
                   bool (*suits)(const struct trial *))
{
    static struct encoding pool[SHAPES];
    static unsigned tries[SHAPES];
    static struct trial trial;
    struct error error;
    trial = (struct trial){ .arch = arch_find(id), .processor = processor };
    struct disassembler *disassembler = disassembler_open(trial.arch, &error);
    unsigned pooled = 0, runs = 0, faults = 0, most_tries = 2 + encoding_count / 30000;
    memset(tries, 0, sizeof tries);
    for (uint64_t round = 0; round < encoding_count; round++) {
        struct encoding encoding = { 0 };
        make(&encoding);
        if (pooled && round % 2) {
            encoding = pool[trial_random() % pooled];
            for (unsigned flips = 1 + trial_random() % 3; flips; flips--)
                encoding.bytes[trial_random() % (id == ARCH_X86_64 ? 6 : 4)] ^=
                    1 << trial_random() % 8;
        }
        uint64_t pc = CODE_ADDRESS + 0x800 + (encoding.mode ? trial_random() & 2 : 0);
        insn_decode_in_mode(disassembler, encoding.bytes, INSN_MAX_BYTES, pc, encoding.mode,
                            &trial.insn, trial.text);
        statement_parse(&trial.statement, trial.arch, trial.text);
        trial.before.pc = pc;
        unsigned *tried = &tries[shape_of(&trial)];
        if ((trial.insn.traits & INSN_UNDECODED) || trial.insn.flow == FLOW_SYSCALL ||
            *tried >= most_tries || !suits(&trial))
            continue;
        if (!(*tried)++)
            pool[pooled++] = encoding;

        const char *fault = trial_run(&trial, &runs);
        if (fault) {
            report(&trial, fault);
            faults++;
            *tried = most_tries;
        }
    }
    disassembler_close(disassembler);
    processor_close(processor);
    print_message("%u instructions of %u shapes ran\n", runs, pooled);
    assert_int_equal(faults, 0);
    assert_true(runs > 1000);
}

static void emulate(enum arch_id id, void (*make)(struct encoding *))
{
    search(id, processor_emulate(arch_find(id)), make, suits_unicorn);
}

static void aarch64_agrees_with_unicorn(void **state)
{
    (void)state;
    emulate(ARCH_AARCH64, random_bytes);
}

static void arm_agrees_with_unicorn(void **state)
{
    (void)state;
    emulate(ARCH_ARM, random_arm);
}

static void thumb_agrees_with_unicorn(void **state)
{
    (void)state;
    emulate(ARCH_ARM, random_thumb);
}

static void x86_64_agrees_with_unicorn(void **state)
{
    (void)state;
    emulate(ARCH_X86_64, random_x86_64);
}

static void run_on_host(void (*make)(struct encoding *))
{
    struct processor *processor = processor_native();
    if (processor)
        search(ARCH_X86_64, processor, make, suits_host);
    else
        skip();
}

static void avx_agrees_with_this_processor(void **state)
{
    (void)state;
    run_on_host(random_avx);
}

static void odd_prefixes_agree_with_this_processor(void **state)
{
    (void)state;
    run_on_host(random_x86_64);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aarch64_agrees_with_unicorn),
        cmocka_unit_test(arm_agrees_with_unicorn),
        cmocka_unit_test(thumb_agrees_with_unicorn),
        cmocka_unit_test(x86_64_agrees_with_unicorn),
        cmocka_unit_test(avx_agrees_with_this_processor),
        cmocka_unit_test(odd_prefixes_agree_with_this_processor),
    };
    if (count > 2) {
        trial_seed(strtoull(arguments[1], NULL, 0));
        encoding_count = strtoull(arguments[2], NULL, 0);
    }
    if (count > 3)
        cmocka_set_test_filter(arguments[3]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
