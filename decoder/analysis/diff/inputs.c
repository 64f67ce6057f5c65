#include "decoder/analysis/diff/inputs.h"

#include "decoder/analysis/memory/shadow.h"
#include "decoder/trace/addresses.h"

enum { REMEMBERED_PAGES = 1 << 19, STACK_ABOVE = 8 << 20 };

/* What one side is known to have in a byte of memory. */
struct byte_state {
    uint8_t value;
    bool is_known : 1;
    bool is_explained : 1; /* it was stored by a step that differed, or that only this side ran */
};

struct finder {
    struct differing_inputs *inputs;
    const struct aligned_runs *runs;
    struct shadow memory[SIDES];
    uint64_t initial; /* the registers that neither side has written or been found to differ in */
    uint64_t stack_distance;
    bool failed;
    bool has_allocated[SIDES]; /* the side's last instruction returned from an allocator */
};

static bool is_allocator(const char *name)
{
    static const char *const names[] = {
        "malloc", "calloc",       "realloc",        "memalign", "aligned_alloc",
        "valloc", "operator new", "operator new[]", "_Znwm",    "_Znam",
        "strdup", "mmap",         "mremap",         "brk"
    };
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static bool returns_from_allocator(const struct trace *trace, const struct step *step)
{
    if (trace_site(trace, step->site)->flow != FLOW_RETURN)
        return false;
    const struct symbol *symbol =
        trace_symbol_at(trace, trace->functions.items[step->function].pc, step->number);
    return symbol && is_allocator(symbol->name);
}

static struct differing_input input_at(const struct pair *pair, unsigned slot,
                                       const uint64_t words[SIDES])
{
    const struct step *ours = pair->steps[OURS];
    return (struct differing_input){ { ours->number, pair->steps[THEIRS]->number },
                                     ours->site,
                                     ours->function,
                                     .slot = (uint8_t)slot,
                                     .words = { words[OURS], words[THEIRS] } };
}

/* Two values in the stack above the current frame are pointers, such as those to the arguments. */
static bool both_point_into_stack(const struct finder *finder, const struct pair *pair,
                                  const uint64_t words[SIDES])
{
    unsigned sp = finder->runs->traces[OURS]->arch->sp;
    for (unsigned side = 0; side < SIDES; side++)
        if (!registers_know(pair->steps[side]->before, sp) ||
            words[side] - pair->steps[side]->before->general[sp] > STACK_ABOVE)
            return false;
    return true;
}

static void add_input(struct finder *finder, const struct pair *pair,
                      const struct differing_input *input)
{
    struct differing_inputs *inputs = finder->inputs;
    if (values_agree(&inputs->relocations, input->words[OURS], input->words[THEIRS]))
        return;
    relocations_add_block(&inputs->relocations, input->words,
                          both_point_into_stack(finder, pair, input->words));
    if (inputs->list.count == MAX_INPUTS)
        inputs->is_full = true;
    else
        finder->failed |= !array_append(&inputs->list, input, 1);
}

static uint8_t access_byte(const struct access *access, unsigned index)
{
    return (uint8_t)(access->value[index / 8] >> index % 8 * 8);
}

/* Notes the byte that both sides read, and tells whether it is an input. */
static bool read_byte(struct finder *finder, const struct access both[SIDES], unsigned index)
{
    bool is_new = false, is_explained = false;
    for (unsigned side = 0; side < SIDES; side++) {
        struct byte_state *state = shadow_add(&finder->memory[side], both[side].address + index);
        uint8_t value = access_byte(&both[side], index);
        if (state && (!state->is_known || state->value != value)) {
            *state = (struct byte_state){ value, .is_known = true };
            is_new = true;
        }
        is_explained |= state && state->is_explained;
    }
    return is_new && !is_explained;
}

static void take_read(struct finder *finder, const struct pair *pair,
                      const struct access both[SIDES])
{
    unsigned word_size = finder->runs->traces[OURS]->arch->word_size;
    for (unsigned start = 0; start < both->size; start += word_size) {
        uint64_t words[SIDES] = { access_word(&both[OURS], start / word_size, word_size),
                                  access_word(&both[THEIRS], start / word_size, word_size) };
        if (words[OURS] == words[THEIRS])
            continue;
        unsigned first = UINT32_MAX, last = 0;
        for (unsigned i = start; i < min_u64(start + word_size, both->size); i++) {
            if (access_byte(&both[OURS], i) != access_byte(&both[THEIRS], i) &&
                read_byte(finder, both, i)) {
                first = (unsigned)min_u64(first, i);
                last = i;
            }
        }
        if (first > last)
            continue;
        struct differing_input input = input_at(pair, NO_SLOT, words);
        input.address = both[OURS].address + first;
        input.size = (uint8_t)(last - first + 1);
        for (unsigned side = 0; side < SIDES; side++)
            for (unsigned i = first; i <= last; i++)
                input.bytes[side][i - first] = access_byte(&both[side], i);
        add_input(finder, pair, &input);
    }
}

static void store(struct shadow *memory, const struct access *access, bool is_explained)
{
    for (unsigned i = 0; access->value_known && i < access->size; i++) {
        /* A byte that both sides stored alike is noted only if it replaces a remembered one. */
        struct byte_state *state = is_explained ? shadow_add(memory, access->address + i)
                                                : shadow_find(memory, access->address + i);
        if (state)
            *state = (struct byte_state){ access_byte(access, i), true, is_explained };
    }
}

static void take_accesses(struct finder *finder, const struct pair *pair, enum direction direction)
{
    unsigned cursors[SIDES] = { 0 };
    for (struct access both[SIDES];
         pair_next_access(finder->runs, pair, direction, cursors, both);) {
        bool is_same_place = relocations_confirm(
            &finder->inputs->relocations, (uint64_t[]){ both[OURS].address, both[THEIRS].address });
        bool is_comparable = is_same_place && both[OURS].value_known && both[THEIRS].value_known &&
                             both[OURS].size == both[THEIRS].size;
        if (direction == DIRECTION_READ && is_comparable)
            take_read(finder, pair, both);
        for (unsigned side = 0; direction == DIRECTION_WRITE && side < SIDES; side++)
            store(&finder->memory[side], &both[side],
                  !is_comparable ||
                      memcmp(both[OURS].value, both[THEIRS].value, sizeof both->value) != 0);
    }
}

/* False unless the register is known on both sides. */
static bool register_values(const struct pair *pair, unsigned slot, bool after,
                            uint64_t values[SIDES])
{
    for (unsigned side = 0; side < SIDES; side++) {
        const struct registers *registers =
            after ? pair->steps[side]->after : pair->steps[side]->before;
        if (!registers_know(registers, slot))
            return false;
        values[side] = registers->general[slot];
    }
    return true;
}

static void add_registers(struct finder *finder, const struct pair *pair, uint64_t slots,
                          bool after)
{
    for (uint64_t values[SIDES]; slots; slots &= slots - 1) {
        unsigned slot = __builtin_ctzll(slots);
        if (!register_values(pair, slot, after, values))
            continue;
        struct differing_input input = input_at(pair, slot, values);
        add_input(finder, pair, &input);
    }
}

/* A call's result is an input if its arguments agree. Any result may be a new block of memory. */
static void take_call(struct finder *finder, const struct pair *pair)
{
    const struct trace *trace = finder->runs->traces[OURS];
    struct relocations *relocations = &finder->inputs->relocations;
    const struct call *ours = replay_call(pair->replays[OURS], pair->steps[OURS]->outgoing);
    const struct call *theirs = replay_call(pair->replays[THEIRS], pair->steps[THEIRS]->outgoing);
    if (!(ours->flags & theirs->flags & CALL_HAS_RESULT))
        return;
    struct syscall callee = { .argument_count = USUAL_ARGUMENTS };
    struct api_record api;
    if (ours->kind == CALL_SYSTEM)
        callee = trace_syscall(trace, ours);
    else
        callee.name = trace_callee_name(trace, ours);
    if (replay_api(pair->replays[OURS], ours, &api))
        callee.argument_count = api.argument_count;
    uint64_t results[SIDES] = { ours->result, theirs->result };
    relocations_add_block(relocations, results, is_allocator(callee.name));
    for (unsigned i = 0; i < callee.argument_count; i++)
        if ((ours->known_arguments & theirs->known_arguments) >> i & 1 &&
            !values_agree(relocations, ours->arguments[i], theirs->arguments[i]))
            return;
    struct differing_input input = input_at(pair, trace->abi->result, results);
    add_input(finder, pair, &input);
}

/* Whether the instruction reads exactly the same on both sides, and reads no memory. */
static bool has_equal_inputs(const struct insn *insn, const struct pair *pair)
{
    uint64_t values[SIDES];
    for (unsigned i = 0; i < insn->read_count; i++)
        if (insn->reads[i].slot >= VECTOR_SLOT ||
            !register_values(pair, insn->reads[i].slot, false, values) ||
            values[OURS] != values[THEIRS])
            return false;
    return !(insn->traits & INSN_LOADS) && insn->flow == FLOW_NEXT;
}

/* A result that differs although the operands are equal is an input, as that of rdtsc is. */
static void take_results(struct finder *finder, const struct pair *pair, const struct insn *insn)
{
    uint64_t data = arch_data_registers(finder->runs->traces[OURS]->arch);
    for (unsigned i = 0; i < insn->write_count; i++) {
        struct operand written = insn->writes[i];
        if (written.slot < VECTOR_SLOT && (data >> written.slot & 1) &&
            operand_differs(&finder->inputs->relocations, pair->steps[OURS]->after,
                            pair->steps[THEIRS]->after, written) &&
            has_equal_inputs(insn, pair))
            add_registers(finder, pair, (uint64_t)1 << written.slot, true);
    }
}

static void take_pair(struct finder *finder, const struct pair *pair)
{
    const struct trace *trace = finder->runs->traces[OURS];
    const struct insn *insn = trace_insn(trace, pair->steps[OURS]->site);
    struct relocations *relocations = &finder->inputs->relocations;
    uint64_t values[SIDES];
    if (register_values(pair, trace->arch->sp, false, values) &&
        values[THEIRS] - values[OURS] != finder->stack_distance) {
        finder->stack_distance = values[THEIRS] - values[OURS];
        relocations_add_stack(relocations, values);
    }
    if (finder->has_allocated[OURS] && finder->has_allocated[THEIRS] &&
        register_values(pair, trace->abi->result, false, values))
        relocations_add_block(relocations, values, true);
    uint64_t used = insn->traits & INSN_CONSTANT ? 0 : finder->initial & insn->general_reads;
    add_registers(finder, pair, used, false);
    finder->initial &= ~used;
    if (insn->flow != FLOW_RETURN)
        take_accesses(finder, pair, DIRECTION_READ);
    take_accesses(finder, pair, DIRECTION_WRITE);
    take_results(finder, pair, insn);
    if (pair->steps[OURS]->outgoing && pair->steps[THEIRS]->outgoing)
        take_call(finder, pair);
}

static void visit(void *context, const struct pair *pair)
{
    struct finder *finder = context;
    bool is_shared = pair->stretch->kind == IN_BOTH;
    if (is_shared)
        take_pair(finder, pair);
    for (unsigned side = 0; side < SIDES; side++) {
        const struct trace *trace = finder->runs->traces[side];
        const struct step *step = pair->steps[side];
        if (!step)
            continue;
        struct access access;
        for (unsigned i = 0; !is_shared && i < step->access_count; i++)
            if (step_access(trace, step, i, DIRECTION_WRITE, &access))
                store(&finder->memory[side], &access, true);
        finder->initial &=
            step->outgoing ? 0 : ~(trace_insn(trace, step->site)->general_writes | step->listed);
        finder->has_allocated[side] = returns_from_allocator(trace, step);
    }
}

/* Whether `next` continues the bytes of `last`, and fits in with them. */
static bool join(struct differing_input *last, const struct differing_input *next)
{
    if (last->slot != NO_SLOT || next->slot != NO_SLOT ||
        last->address + last->size != next->address || last->size + next->size > INPUT_BYTES)
        return false;
    for (unsigned side = 0; side < SIDES; side++)
        memcpy(last->bytes[side] + last->size, next->bytes[side], next->size);
    last->size += next->size;
    return true;
}

/* Drops the inputs that turned out to be pointers, and joins neighbouring bytes. */
static void finish(struct differing_inputs *inputs)
{
    enum { LOOKED_BACK = 4 };
    size_t kept = 0;
    for (size_t i = 0; i < inputs->list.count; i++) {
        struct differing_input input = inputs->list.items[i];
        bool is_done =
            relocations_explain(&inputs->relocations, input.words[OURS], input.words[THEIRS]);
        for (size_t back = 1; !is_done && back <= min_u64(kept, LOOKED_BACK); back++)
            is_done = join(&inputs->list.items[kept - back], &input);
        if (!is_done)
            inputs->list.items[kept++] = input;
    }
    inputs->list.count = kept;
}

bool differing_inputs_find(struct differing_inputs *inputs, const struct aligned_runs *runs,
                           struct task *task)
{
    const struct trace *trace = runs->traces[OURS];
    /* Only argument registers count. A return address or a saved register is no input. */
    uint64_t arguments = 0;
    for (unsigned i = 0; i < trace->abi->argument_count; i++)
        arguments |= (uint64_t)1 << trace->abi->arguments[i];
    struct finder finder = { inputs, runs, .initial = arguments };
    struct pair_visitor visitor = { visit, &finder, .wants_all = true };
    for (unsigned side = 0; side < SIDES; side++)
        finder.memory[side] = (struct shadow){ .cell_size = sizeof(struct byte_state),
                                               .most_pages = REMEMBERED_PAGES };
    relocations_add_modules(&inputs->relocations, runs->traces);
    bool sound = true;
    for (size_t part = 0; sound && part < runs->parts.count; part++)
        sound = task_continue(task) && pairs_visit(runs, part, &visitor, &task->error);
    for (unsigned side = 0; side < SIDES; side++) {
        finder.failed |= finder.memory[side].failed;
        inputs->has_forgotten |= finder.memory[side].has_evicted;
        shadow_free(&finder.memory[side]);
    }
    finish(inputs);
    return sound && (!(finder.failed || inputs->relocations.failed) || fail_memory(&task->error));
}

void differing_inputs_free(struct differing_inputs *inputs)
{
    array_free(&inputs->list);
    relocations_free(&inputs->relocations);
}
