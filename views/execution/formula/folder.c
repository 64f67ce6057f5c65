#include "views/execution/formula/folder.h"

#include <inttypes.h>
#include <stdio.h>

#include "views/execution/formula/program.h"
#include "views/execution/memory/buffer.h"
#include "views/execution/memory/memory.h"

/* A register or a buffer, as a path spells it. */
struct place_name {
    char register_name[REGISTER_NAME_MAX + 1]; /* empty for a buffer */
    struct buffer_name buffer;
    bool is_at_start; /* the buffer's register is read before the range */
};

static bool is_data_register(const struct arch *arch, const char *name)
{
    unsigned slot = arch_find_register(arch, name).slot;
    return slot != NO_SLOT && (slot >= VECTOR_SLOT || (arch_data_registers(arch) >> slot & 1));
}

static bool parse_place(struct word word, struct place_name *name)
{
    *name = (struct place_name){ .is_at_start = word_strip_prefix(&word, "before-") };
    if (word.length <= REGISTER_NAME_MAX && !name->is_at_start) {
        memcpy(name->register_name, word.text, word.length);
        for (unsigned i = 0; arch_at(i); i++)
            if (is_data_register(arch_at(i), name->register_name))
                return true;
        name->register_name[0] = 0;
    }
    return buffer_parse(word, &name->buffer) &&
           (!name->is_at_start || name->buffer.base == BUFFER_REGISTER);
}

/* Gives how many there are, of which `names` gets those that fit, or 0 if one is malformed. */
static unsigned parse_inputs(const char *text, struct place_name names[FORMULA_MAX_INPUTS])
{
    struct word rest = word_of(text), first;
    struct place_name extra;
    for (unsigned count = 0;; count++) {
        bool has_more = word_split(rest, ',', &first, &rest);
        if (!parse_place(has_more ? first : rest,
                         count < FORMULA_MAX_INPUTS ? &names[count] : &extra))
            return 0;
        if (!has_more)
            return count + 1;
    }
}

static bool parse_output(const char *text, struct place_name *name)
{
    struct word word = word_of(text);
    return word_strip_suffix(&word, ".py") && parse_place(word, name);
}

static bool check_place(const struct trace *trace, const struct place_name *name,
                        struct error *error)
{
    if (!name->register_name[0])
        return buffer_check(trace, &name->buffer, error);
    struct named_register named = arch_find_register(trace->arch, name->register_name);
    return (is_data_register(trace->arch, name->register_name) &&
            named.offset + named.size <= 32) ||
           fail_missing(error, "%s has no register %s to follow", trace->arch->name,
                        name->register_name);
}

static bool settle_place(const struct execution *execution, const struct place_name *name,
                         struct moment moment, struct formula_place *place, struct error *error)
{
    struct buffer buffer;
    if (name->register_name[0]) {
        struct named_register named =
            arch_find_register(execution->trace->arch, name->register_name);
        *place = (struct formula_place){ named.slot, named.part == PART_HIGH_8 ? 1 : named.offset,
                                         named.size };
        return true;
    }
    if (!buffer_settle(execution, &name->buffer, moment, &buffer, error))
        return false;
    *place = (struct formula_place){ NO_SLOT, buffer.address, (uint32_t)buffer.size };
    return true;
}

static bool read_inputs(const struct node *folder, struct formula_question *question,
                        struct parameters *parameters, struct error *error)
{
    struct place_name names[FORMULA_MAX_INPUTS];
    unsigned count = question->input_count = parse_inputs(node_name(folder), names);
    for (unsigned i = 0; i < count; i++) {
        struct formula_place *input = &question->inputs[i];
        if (!settle_place(execution_of(folder), &names[i],
                          (struct moment){ question->first, false }, input, error))
            return false;
        for (const struct formula_place *other = question->inputs; other < input; other++)
            if (other->slot == input->slot &&
                ranges_overlap(other->address, other->size, input->address, input->size))
                return fail_missing(error, "inputs %td and %u overlap",
                                    other - question->inputs + 1, i + 1);
        /* A register's name could be taken for a helper's, as `s16` would. */
        if (formula_place_is_number(input))
            memcpy(parameters->names[i], names[i].register_name, sizeof names[i].register_name);
        else
            snprintf(parameters->names[i], PARAMETER_SIZE, count > 1 ? "data%u" : "data", i + 1);
    }
    return true;
}

static bool write_formula(const struct node *node, struct text *out, struct task *task)
{
    const struct execution *execution = execution_of(node);
    struct span span = node_question(node)->span;
    span_settle(&span, trace_length(execution->trace));
    struct formula_question question = { .first = span.first, .last = span.last };
    struct parameters parameters;
    struct place_name output = { 0 };
    parse_output(node_name(node), &output);
    struct moment moment = { output.is_at_start ? span.first : span.last, !output.is_at_start };
    if (!read_inputs(node_parent(node), &question, &parameters, &task->error) ||
        !settle_place(execution, &output, moment, &question.output, &task->error))
        return false;
    struct memory memory = memory_of(execution);
    struct formula formula = { 0 };
    bool sound = formula_find(&memory, &question, &formula, task) &&
                 program_write(execution->trace, &formula, &parameters, out, task);
    formula_free(&formula);
    return sound;
}

static bool output_exists(const struct node *node, struct error *error)
{
    struct place_name name = { 0 };
    parse_output(node_name(node), &name);
    return check_place(execution_of(node)->trace, &name, error);
}

static bool inputs_exist(const struct node *node, struct error *error)
{
    struct place_name names[FORMULA_MAX_INPUTS];
    unsigned count = parse_inputs(node_name(node), names);
    if (count > FORMULA_MAX_INPUTS)
        return fail_limit(error, "%u inputs: the limit is %d", count, FORMULA_MAX_INPUTS);
    for (unsigned i = 0; i < count; i++)
        if (!check_place(execution_of(node)->trace, &names[i], error))
            return false;
    return true;
}

static bool range_exists(const struct node *node, struct error *error)
{
    const struct trace *trace = execution_of(node)->trace;
    struct span span = node_question(node)->span;
    if (!span_settle(&span, trace_length(trace)))
        return fail_missing(error, "past the end: the trace has %" PRIu64 " instructions",
                            trace_length(trace));
    if (!trace_has(trace, HAS_DIFFS) || !trace_has(trace, HAS_MEMORY))
        return fail_missing(error,
                            "a formula needs a trace with register values and memory accesses");
    return span.last - span.first < FORMULA_MAX_RANGE ||
           fail_limit(error, "a range of %" PRIu64 " instructions: the limit is %d",
                      span.last - span.first + 1, FORMULA_MAX_RANGE);
}

static const char help[] =
    "A-B/INPUT/OUTPUT.py is a Python program that computes OUTPUT from INPUT as instructions A to\n"
    "B did. All that does not depend on INPUT is folded into constants. Any such name works\n"
    "without being listed.\n\n"
    "  A-B      100-2000, 100-end, 100+50; calls/tree.txt has the range of each call\n"
    "  INPUT    buffers and registers as they were before A, joined by commas:\n"
    "           0x7fe47fcf10+32, static-0x60010+16, x0+32,w1, rdi+8,xmm0\n"
    "  OUTPUT   one buffer or register after B; before-x1+16 is where x1 pointed before A\n\n"
    "  python3 OUTPUT.py          prints the output in hex for the recorded input\n"
    "  python3 OUTPUT.py HEX...   does so for another, given one argument for each input\n\n"
    "A branch or a length that depends on INPUT becomes a check(), which reports on standard "
    "error\n"
    "if another input breaks it. What could not be followed is named in a WARNING at the top.\n";

static const struct view program_file = { NODE_FILE, .exists = output_exists,
                                          .write = write_formula };

static const struct view *resolve_output(const char *name, struct question *question)
{
    (void)question;
    return parse_output(name, &(struct place_name){ 0 }) ? &program_file : NULL;
}

static const struct view inputs_folder = {
    NODE_FOLDER,
    .exists = inputs_exist,
    .help = help,
    .resolve = resolve_output,
    .names = "the output with .py, such as x0.py or 0x7000+16.py",
};

static const struct view *resolve_inputs(const char *name, struct question *question)
{
    (void)question;
    struct place_name names[FORMULA_MAX_INPUTS];
    return parse_inputs(name, names) ? &inputs_folder : NULL;
}

static const struct view range_folder = {
    NODE_FOLDER,
    .exists = range_exists,
    .help = help,
    .resolve = resolve_inputs,
    .names = "the inputs joined by commas, such as 0x7000+32,w1",
};

static const struct view *resolve_range(const char *name, struct question *question)
{
    return parse_span(word_of(name), &question->span) ? &range_folder : NULL;
}

const struct view formula_folder = {
    NODE_FOLDER,
    .help = help,
    .resolve = resolve_range,
    .names = "a range of instructions, such as 100-2000",
};
