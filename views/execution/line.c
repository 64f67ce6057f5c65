#include "views/execution/line.h"

#include "views/execution/call_line.h"

static void put_register(struct text *out, const struct trace *trace,
                         const struct registers *registers, unsigned slot, enum part part)
{
    if (slot >= VECTOR_SLOT && !trace_has(trace, HAS_VECTORS))
        return;
    text_char(out, ' ');
    text_put(out, arch_register_name(trace->arch, slot, part));
    text_char(out, '=');
    text_register(out, trace->arch, registers, slot, part);
}

void text_wide_vector(struct text *out, const struct registers *registers, unsigned number)
{
    if (!registers_know(registers, VECTOR_SLOT + number) ||
        !registers_know(registers, UPPER_SLOT + number)) {
        text_char(out, '?');
        return;
    }
    struct line_writer writer = line_writer_begin(out, (size_t)2 * VALUE_MAX);
    line_put_literal(&writer, "0x");
    for (unsigned word = 4; word--;)
        line_put_digits(&writer, registers->vectors[word / 2 * VECTOR_COUNT + number][word % 2],
                        16);
    line_writer_end(out, &writer);
}

/* A 256-bit operand whose upper half is not known is shown as its lower half, by that name. */
static void put_operand(struct text *out, const struct trace *trace,
                        const struct registers *registers, struct operand operand)
{
    unsigned number = operand.slot - VECTOR_SLOT;
    if (operand.is_wide && number < UPPER_COUNT && registers_know(registers, UPPER_SLOT + number) &&
        registers_know(registers, operand.slot)) {
        text_char(out, ' ');
        text_put(out, arch_wide_vector_name(trace->arch, number));
        text_char(out, '=');
        text_wide_vector(out, registers, number);
    } else {
        put_register(out, trace, registers, operand.slot, operand.part);
    }
}

static void put_accesses(struct text *out, const struct trace *trace, const struct step *step,
                         enum direction direction)
{
    struct line_writer writer =
        line_writer_begin(out, (size_t)step->access_count * LINE_ACCESS_MAX);
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++)
        if (step_access(trace, step, i, direction, &access))
            line_put_access(&writer, &access, direction);
    line_writer_end(out, &writer);
}

static void put_outputs(struct text *out, const struct trace *trace, const struct step *step)
{
    const struct insn *insn = trace_insn(trace, step->site);
    size_t start = out->length;
    text_put(out, " =>");
    size_t first = out->length;
    for (unsigned i = 0; i < insn->write_count && !step->is_skipped; i++)
        put_operand(out, trace, step->after, insn->writes[i]);
    struct surprises surprises = step_surprises(trace, step);
    for (uint64_t left = surprises.general; left; left &= left - 1)
        put_register(out, trace, step->after, __builtin_ctzll(left), PART_64);
    for (uint64_t left = surprises.vectors; left; left &= left - 1)
        put_register(out, trace, step->after, VECTOR_SLOT + __builtin_ctzll(left), PART_64);
    put_accesses(out, trace, step, DIRECTION_WRITE);
    if (out->length == first)
        out->length = start;
}

void line_write_fully(const struct execution *execution, const struct replay *replay,
                      const struct step *step, struct text *out)
{
    const struct trace *trace = execution->trace;
    const struct insn *insn = trace_insn(trace, step->site);
    const struct line_templates *templates = &execution->templates;
    const struct line_template *template = line_template_of(templates, step->site);
    text_decimal(out, step->number);
    text_bytes(out, templates->addresses.data + templates->sites.items[step->site].address,
               line_address_length(templates, step->site));
    text_bytes(out, templates->heads.data + template->head, template->head_length);
    size_t head_end = out->length;
    for (unsigned i = 0; i < insn->read_count; i++)
        put_operand(out, trace, step->before, insn->reads[i]);
    put_accesses(out, trace, step, DIRECTION_READ);
    put_outputs(out, trace, step);
    if (step->outgoing) {
        text_put(out, " # ");
        call_write(execution, replay, replay_call(replay, step->outgoing), out);
    } else if (step->is_skipped && insn->flow != FLOW_BRANCH) {
        text_put(out, step->has_faulted ? " # faulted" : " # skipped");
    } else if (step->outcome != BRANCH_NOT_TAKEN) {
        text_put(out, step->outcome == BRANCH_TAKEN ? " # taken" : " # ?");
    }
    if (out->length == head_end && !out->failed)
        out->length -= template->padding;
    text_char(out, '\n');
}

void line_write(const struct execution *execution, const struct replay *replay,
                const struct step *step, struct text *out)
{
    struct numbering numbering = { 0 };
    if (out->counting)
        line_write_inline(execution, replay, step, &numbering, out, true);
    else
        line_write_inline(execution, replay, step, &numbering, out, false);
}
