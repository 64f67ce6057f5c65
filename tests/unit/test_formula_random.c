/*
 * Random programs of every instruction that has a rule. Each is recorded with one input, on Unicorn
 * or this processor, and Python must then get from its formulas what the processor gives for
 * others.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "decoder/analysis/formula/lift/lifter.h"
#include "decoder/qbdt/writer.h"
#include "tests/support/probe.h"
#include "tests/support/processor.h"

enum {
    ENCODINGS = 40000,
    PER_MNEMONIC = 40,
    PROGRAMS = 60,
    LENGTH = 10,
    INPUTS = 4,
    MOST_REGISTERS = 15
};

struct instruction {
    struct insn insn;
    char text[INSN_TEXT_MAX];
};

struct mnemonic {
    char name[MNEMONIC_SIZE];
    unsigned count;
    struct instruction forms[PER_MNEMONIC];
};

struct bench {
    const struct arch *arch;
    struct processor *processor;
    unsigned mode;
    uint64_t seed;
    ARRAY(struct mnemonic) mnemonics;
    FILE *script;
};

struct program {
    unsigned count;
    const struct instruction *instructions[LENGTH];
    uint64_t inputs, written, pointers; /* sets of places */
    struct processor_state starts[INPUTS], states[INPUTS];
    struct processor_state recorded[LENGTH + 1];
};

static unsigned below(struct bench *bench, unsigned end)
{
    return random_below(&bench->seed, end);
}

/* x86-64's encodings are sparse, so most get a prefix and an escape. */
static void random_encoding(struct bench *bench, uint8_t *bytes)
{
    for (unsigned i = 0; i < INSN_MAX_BYTES; i++)
        bytes[i] = below(bench, 256);
    bytes[1] |= bench->mode && below(bench, 4) ? 0xe8 : 0; /* a long Thumb instruction */
    if (bench->arch->code_unit > 1)
        return;
    uint8_t *at = bytes;
    unsigned map = below(bench, 4);
    if (processor_is_host(bench->processor) && below(bench, 3)) {
        *at++ = 0xc4;
        *at = (*at & 0xe0) | (1 + map % 3);
        at[1] |= below(bench, 2) * 0x78;
        at += 2;
    } else {
        if (below(bench, 2))
            *at++ = below(bench, 4) ? 0x66 : 0xf2 + below(bench, 2);
        if (below(bench, 2))
            *at++ = 0x40 + below(bench, 16);
        if (map)
            *at++ = 0x0f;
        if (map > 2)
            *at++ = below(bench, 2) ? 0x38 : 0x3a;
    }
    at[1] |= below(bench, 4) ? 0xc0 : 0;
}

static bool is_wanted(const struct bench *bench, const struct instruction *form,
                      struct lifted *lifted)
{
    const struct insn *insn = &form->insn;
    if (insn->flow != FLOW_NEXT ||
        (insn->traits & (INSN_UNDECODED | INSN_PC_RELATIVE | INSN_REPEATS)) ||
        ((insn->general_reads | insn->general_writes) >> bench->arch->sp & 1) ||
        strstr(form->text, "s:") || strstr(form->text, " pc") ||
        (processor_is_host(bench->processor) && (insn->traits & (INSN_LOADS | INSN_STORES))))
        return false;
    lifter_decode(lifter_find(bench->arch), bench->arch, insn, form->text, lifted);
    /* These are undefined: a load into its own base, ARM's lists that wrap round, and some forms of
     * 16 bits or of two sizes. */
    for (unsigned i = 0; (insn->traits & (INSN_LOADS | INSN_STORES)) && i < lifted->count; i++)
        for (unsigned j = 0; j < i; j++)
            if (lifted->terms[j].kind == TERM_REGISTER &&
                lifted->terms[j].slot == lifted->terms[i].slot)
                return false;
    const struct term *list = lifted->terms;
    if (bench->arch->word_size == 4 && list->count &&
        list->listed[list->count - 1] < list->listed[0])
        return false;
    if (mnemonic_is(lifted->mnemonic, "cbw cwde cdqe cwd cdq cqo") && insn->size > 2)
        return false;
    return lifted->rule && lifted->rule->run != lift_nothing &&
           !mnemonic_is(lifted->mnemonic, "div idiv") &&
           !(lifted->terms[0].size == 2 && mnemonic_is(lifted->mnemonic, "bswap shld shrd"));
}

static void collect_instructions(struct bench *bench)
{
    struct error error;
    struct disassembler *disassembler = disassembler_open(bench->arch, &error);
    for (unsigned i = 0; i < ENCODINGS; i++) {
        uint8_t bytes[INSN_MAX_BYTES];
        struct instruction form;
        struct lifted lifted;
        unsigned block = bench->mode && !below(bench, 4) ? 1 + below(bench, 14) : 0;
        random_encoding(bench, bytes);
        insn_decode_in_mode(disassembler, bytes, sizeof bytes, CODE_ADDRESS,
                            bench->mode | block << INSN_MODE_IT_SHIFT, &form.insn, form.text);
        if (!is_wanted(bench, &form, &lifted))
            continue;
        size_t at = 0;
        while (at < bench->mnemonics.count &&
               strcmp(bench->mnemonics.items[at].name, lifted.mnemonic) != 0)
            at++;
        if (at == bench->mnemonics.count)
            memcpy(array_add(&bench->mnemonics, 1)->name, lifted.mnemonic, MNEMONIC_SIZE);
        struct mnemonic *mnemonic = &bench->mnemonics.items[at];
        if (mnemonic->count < PER_MNEMONIC)
            mnemonic->forms[mnemonic->count++] = form;
    }
    disassembler_close(disassembler);
}

static uint64_t address_places(const struct bench *bench, const struct insn *insn)
{
    uint64_t places = 0;
    for (unsigned i = 0; (insn->traits & (INSN_LOADS | INSN_STORES)) && i < insn->read_count; i++)
        if (insn->reads[i].is_address)
            places |= 1ULL << place_of_slot(bench->arch, insn->reads[i].slot) % 64;
    return places;
}

static void fill(struct bench *bench, uint8_t *bytes, size_t size)
{
    static const uint8_t edges[] = { 0, 0, 0xff, 0xff, 0x80, 0x7f, 1, 3 };
    bool is_edgy = !below(bench, 3);
    for (size_t i = 0; i < size; i++)
        bytes[i] = is_edgy ? edges[below(bench, sizeof edges)] : below(bench, 256);
}

/* Runs the instruction, and applies what it stores. It must stay within one period of memory. */
static bool run(struct bench *bench, const struct insn *insn, struct processor_state *state)
{
    uint64_t data = processor_data_address(bench->processor);
    state->load_start = state->load_end = state->store_start = state->store_end = 0;
    if (!processor_run(bench->processor, insn, state) ||
        (state->load_end && (state->load_start < data || state->load_end > data + MEMORY_PERIOD)) ||
        (state->store_end &&
         (state->store_start < data || state->store_end > data + MEMORY_PERIOD)))
        return false;
    for (uint64_t at = state->store_start; at < state->store_end; at++)
        state->memory[at % MEMORY_PERIOD] = state->stored[at % MAX_STORED];
    return true;
}

/* Gives a place that nothing has used yet its first values. A pointer has the same in each run. */
static void start_place(struct bench *bench, struct program *program, unsigned place,
                        bool is_pointer, bool is_base)
{
    for (unsigned i = 0; i < INPUTS; i++) {
        uint8_t *bytes = program->starts[i].places[place];
        if (is_pointer)
            store_le64(bytes, is_base ? processor_data_address(bench->processor) + 64 : 2);
        else
            fill(bench, bytes, processor_place_size(bench->processor, place));
        memcpy(program->states[i].places[place], bytes, PLACE_SIZE);
    }
    for (unsigned i = 0; i <= program->count; i++)
        memcpy(program->recorded[i].places[place], program->starts[0].places[place], PLACE_SIZE);
}

static bool try_instruction(struct bench *bench, struct program *program,
                            const struct instruction *form)
{
    const struct insn *insn = &form->insn;
    uint64_t reads = places_of(bench->arch, insn->general_reads, insn->vector_reads);
    uint64_t writes = places_of(bench->arch, insn->general_writes, insn->vector_writes);
    uint64_t pointers = address_places(bench, insn),
             used = program->inputs | program->written | program->pointers;
    uint64_t fresh = (reads | writes) & ~used & ~(1ULL << PLACE_FLAGS);
    if ((pointers & used) || __builtin_popcountll(program->inputs | fresh) > MOST_REGISTERS ||
        (program->count && !(reads & program->written) && below(bench, 6)))
        return false;
    for (bool is_base = true; fresh; fresh &= fresh - 1) {
        bool is_pointer = pointers & fresh & -fresh;
        start_place(bench, program, __builtin_ctzll(fresh), is_pointer, is_base);
        is_base &= !is_pointer;
    }
    for (unsigned i = 0; i < INPUTS; i++) {
        uint64_t pc = program->states[i].pc + (insn->mode >> INSN_MODE_IT_SHIFT ? 2 : 0);
        program->states[i].pc = pc;
        if (!run(bench, insn, &program->states[i]))
            return false;
        program->states[i].pc = pc + insn->size;
    }
    program->inputs |= (reads | writes) & ~used & ~pointers & ~(1ULL << PLACE_FLAGS);
    program->pointers |= pointers;
    program->written |= writes;
    program->instructions[program->count++] = form;
    program->recorded[program->count] = program->states[0];
    return true;
}

static void make_program(struct bench *bench, struct program *program)
{
    static struct program attempt;
    memset(program, 0, sizeof *program);
    for (unsigned i = 0; i < INPUTS; i++) {
        program->starts[i].pc = CODE_ADDRESS;
        program->starts[i].sp = processor_data_address(bench->processor);
        fill(bench, program->starts[i].memory, MEMORY_PERIOD);
        program->states[i] = program->starts[i];
    }
    program->recorded[0] = program->starts[0];
    for (unsigned tries = 0; program->count < LENGTH && tries < 20 * LENGTH; tries++) {
        const struct mnemonic *mnemonic =
            &bench->mnemonics.items[below(bench, bench->mnemonics.count)];
        attempt = *program;
        if (try_instruction(bench, &attempt, &mnemonic->forms[below(bench, mnemonic->count)]))
            *program = attempt;
    }
}

static uint64_t slot_value(const struct bench *bench, const struct processor_state *state,
                           unsigned slot)
{
    const struct arch *arch = bench->arch;
    return slot == arch->sp   ? state->sp
           : slot == arch->pc ? state->pc
           : slot == arch->flags
               ? (uint32_t)processor_flags(bench->processor, state)
               : load_le64(state->places[place_of_slot(arch, slot)]) & arch_word_mask(arch);
}

static void record_access(struct raw_block *block, uint8_t *inst, unsigned direction,
                          uint64_t start, uint64_t end, const uint8_t *memory)
{
    for (uint64_t at = start; at < end; at += 16) {
        uint8_t bytes[16] = { 0 };
        unsigned size = min_u64(end - at, 16);
        memcpy(bytes, memory + at % MEMORY_PERIOD, size);
        encode_access(block, inst, access_head_word(direction, 0, size), at, load_le64(bytes),
                      load_le64(bytes + 8));
    }
}

static void record_steps(const struct bench *bench, const struct program *program,
                         struct raw_block *block)
{
    const struct arch *arch = bench->arch;
    uint64_t registers[MAX_REGISTERS], vectors[2 * VECTOR_COUNT];
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        registers[slot] = slot_value(bench, program->recorded, slot);
    for (unsigned i = 0; i < 2 * VECTOR_COUNT; i++)
        vectors[i] = load_le64(program->recorded->places[PLACE_VECTOR + i / 2] + i % 2 * 8);
    encode_anchor(block, CODE_ADDRESS, registers, arch->register_count, vectors);
    for (unsigned i = 0; i < program->count; i++) {
        const struct insn *insn = &program->instructions[i]->insn;
        const struct processor_state *before = &program->recorded[i], *after = before + 1;
        uint64_t pc = after->pc - insn->size;
        encode_code(block, pc, insn->bytes, insn->size, insn->mode);
        uint8_t *inst = encode_inst(block, true, pc, 0);
        for (unsigned slot = 0; slot < arch->register_count; slot++)
            if (insn->general_writes >> slot & 1)
                encode_diff(block, inst, slot, slot_value(bench, after, slot));
        for (unsigned v = 0; v < VECTOR_COUNT; v++)
            if (insn->vector_writes >> v & 1)
                encode_vector_diff(block, inst, v, load_le64(after->places[PLACE_VECTOR + v]),
                                   load_le64(after->places[PLACE_VECTOR + v] + 8));
        record_access(block, inst, 1, after->load_start, after->load_end, before->memory);
        record_access(block, inst, 2, after->store_start, after->store_end, after->memory);
    }
}

static struct tree *record(const struct bench *bench, const struct program *program)
{
    char path[] = "/tmp/qbdtfs-formula-XXXXXX";
    struct error error;
    int fd = mkstemp(path);
    struct writer *writer = writer_open(fd, 0, &error);
    struct writer_header header = { bench->arch->id, bench->arch->register_count,
                                    .flags = HAS_MEMORY | HAS_CODE | HAS_VECTORS,
                                    .module_base = CODE_ADDRESS, .module = "random" };
    assert_true(writer && writer_set_header(writer, &header, &error));
    record_steps(bench, program, writer_block(writer, &error));
    assert_true(writer_close(writer, &error));
    struct tree *tree = open_tree(OPTIONS(.trace = path, .vectors = VECTORS_PAIRS));
    unlink(path);
    close(fd);
    return tree;
}

/* Writes a place's name for a path, or its value for Python. PLACE_MEMORY is all the data. */
static void put_place(const struct bench *bench, unsigned place,
                      const struct processor_state *state, struct text *out)
{
    unsigned size =
        place == PLACE_MEMORY ? MEMORY_PERIOD : processor_place_size(bench->processor, place);
    if (state && place < PLACE_VECTOR) {
        text_hex(out, load_le64(state->places[place]) & arch_word_mask(bench->arch));
    } else if (state) {
        text_put(out, "bytes.fromhex('");
        text_hex_bytes(out, place == PLACE_MEMORY ? state->memory : state->places[place], size);
        text_put(out, "')");
    } else if (place == PLACE_MEMORY) {
        text_format(out, "%#" PRIx64 "+%u", processor_data_address(bench->processor), size);
    } else {
        text_put(out, size == 32 ? arch_wide_vector_name(bench->arch, place - PLACE_VECTOR)
                                 : arch_register_name(bench->arch, place_slot(bench->arch, place),
                                                      PART_64));
    }
}

static void put_inputs(const struct bench *bench, const struct program *program,
                       const struct processor_state *state, struct text *out)
{
    for (uint64_t rest = program->inputs; rest; rest &= rest - 1) {
        put_place(bench, __builtin_ctzll(rest), state, out);
        text_char(out, ',');
    }
    put_place(bench, PLACE_MEMORY, state, out);
}

static void write_case(struct bench *bench, const struct program *program, struct tree *tree,
                       unsigned output)
{
    struct text path = { 0 }, call = { 0 };
    text_put(&path, "formula/0-end/");
    put_inputs(bench, program, NULL, &path);
    text_char(&path, '/');
    put_place(bench, output, NULL, &path);
    text_put(&path, ".py");
    char *formula = file_text(tree, text_string(&path));
    text_format(&call, "case(r'''%s''', '''", formula);
    for (unsigned i = 0; i < program->count; i++)
        text_format(&call, "%u %s\n", i, program->instructions[i]->text);
    text_put(&call, "'''");
    for (unsigned i = 0; i < INPUTS; i++) {
        text_put(&call, ", ([");
        put_inputs(bench, program, &program->starts[i], &call);
        text_put(&call, "], ");
        put_place(bench, output, &program->states[i], &call);
        text_char(&call, ')');
    }
    fprintf(bench->script, "%s)\n", text_string(&call));
    free(formula);
    text_free(&path);
    text_free(&call);
}

/* A formula may excuse itself by a warning or a check, but most must not, and none may disagree. */
static const char checker[] =
    "import sys\n"
    "compared = excused = failed = 0\n"
    "def case(source, listing, *runs):\n"
    "    global compared, excused, failed\n"
    "    names, broken = {}, []\n"
    "    exec(source, names)\n"
    "    names['check'] = lambda holds, n: holds or broken.append(n)\n"
    "    for inputs, expected in runs:\n"
    "        broken.clear()\n"
    "        result = None if 'WARNING' in source.replace('WARNING: the trace does not show', '')"
    " or 'unknown(' in source else names['formula'](*inputs)\n"
    "        if 'did not give' in source or 'changed outside' in source"
    " or (result not in (None, expected) and not broken):\n"
    "            failed += 1\n"
    "            return print(source[:source.index('RECORDED =')], listing, inputs[:-1], result, "
    "expected)\n"
    "        compared += result is not None and not broken\n"
    "        excused += result is None or bool(broken)\n";

static void try_programs(enum arch_id id, struct processor *processor, unsigned mode)
{
    static struct program program;
    const char *seed = getenv("FORMULA_SEED");
    struct bench bench = { arch_find(id), processor, mode, seed ? strtoull(seed, NULL, 10) : 1,
                           .script = NULL };
    collect_instructions(&bench);
    assert_true(bench.mnemonics.count > 80);
    bench.script = popen("python3 -I -", "w"); // NOLINT(cert-env33-c)
    assert_non_null(bench.script);
    fputs(checker, bench.script);
    for (unsigned i = 0; i < PROGRAMS; i++) {
        make_program(&bench, &program);
        struct tree *tree = record(&bench, &program);
        for (uint64_t rest = program.written & ~(1ULL << PLACE_FLAGS); rest; rest &= rest - 1)
            write_case(&bench, &program, tree, __builtin_ctzll(rest));
        if (memcmp(program.starts->memory, program.states->memory, MEMORY_PERIOD) != 0)
            write_case(&bench, &program, tree, PLACE_MEMORY);
        tree_close(tree);
    }
    fputs("print(compared, 'compared,', excused, 'excused')\n"
          "sys.exit(bool(failed) or compared < 800 or excused > compared)\n",
          bench.script);
    array_free(&bench.mnemonics);
    processor_close(processor);
    assert_int_equal(pclose(bench.script), 0);
}

static void test_aarch64(void **state)
{
    (void)state;
    try_programs(ARCH_AARCH64, processor_emulate(arch_find(ARCH_AARCH64)), 0);
}

static void test_arm(void **state)
{
    (void)state;
    try_programs(ARCH_ARM, processor_emulate(arch_find(ARCH_ARM)), 0);
}

static void test_thumb(void **state)
{
    (void)state;
    try_programs(ARCH_ARM, processor_emulate(arch_find(ARCH_ARM)), INSN_MODE_THUMB);
}

static void test_x86_64(void **state)
{
    (void)state;
    try_programs(ARCH_X86_64, processor_emulate(arch_find(ARCH_X86_64)), 0);
}

static void test_avx2(void **state)
{
    (void)state;
    struct processor *processor = processor_native();
    if (!processor)
        skip();
    else
        try_programs(ARCH_X86_64, processor, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_aarch64), cmocka_unit_test(test_arm),  cmocka_unit_test(test_thumb),
        cmocka_unit_test(test_x86_64),  cmocka_unit_test(test_avx2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
