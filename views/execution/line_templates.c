#include "views/execution/line_templates.h"

#include <stdio.h>

#include "views/execution/execution.h"

static void make_labels(struct forms *forms, const struct arch *arch)
{
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        for (enum part part = PART_64; part < PART_HIGH_8; part++) {
            struct label *label = &forms->labels[slot][part];
            snprintf(label->text, sizeof label->text, " %s=0x",
                     arch_register_name(arch, slot, part));
            label->length = (uint8_t)strlen(label->text);
        }
    }
}

struct side {
    struct shown *shown;
    uint8_t *count;
    unsigned most;
    bool *nzcv;
};

/* False if the operands need more than labels in a row with the flags after them. */
static bool fill_side(const struct trace *trace, const struct operand *operands, unsigned count,
                      struct side side)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned slot = operands[i].slot;
        if (slot >= VECTOR_SLOT && !trace_has(trace, HAS_VECTORS))
            continue;
        if (slot >= VECTOR_SLOT || operands[i].part == PART_HIGH_8 || *side.nzcv)
            return false;
        if (slot == trace->arch->flags && trace->arch->id == ARCH_AARCH64)
            *side.nzcv = true;
        else if (*side.count == side.most)
            return false;
        else
            side.shown[(*side.count)++] = (struct shown){ (uint8_t)slot, operands[i].part };
    }
    return true;
}

/* Marks the usual registers that are not there, and gives what the side adds to `fixed_bytes`. */
static int finish_side(const struct forms *forms, struct shown *shown, unsigned count,
                       unsigned usual, bool nzcv)
{
    int bytes = nzcv ? (int)strlen(" nzcv=nzcv") : 0;
    for (unsigned i = 0; i < count; i++)
        bytes += forms->labels[shown[i].slot][shown[i].part].length;
    for (unsigned i = count; i < usual; i++, bytes--)
        shown[i].part = PART_NONE;
    return bytes;
}

static void make_form(struct forms *forms, const struct trace *trace, uint32_t spot)
{
    const struct insn *insn = &trace->code.insns.items[spot];
    const char *disassembly = code_text(&trace->code, spot);
    struct form *form = &forms->list.items[spot];
    struct text *heads = &forms->heads;
    size_t start = heads->length, length = strlen(disassembly);
    form->head = (uint32_t)start;
    text_char(heads, ' ');
    text_spot_address(heads, trace, spot);
    text_char(heads, ' ');
    form->address_length = (uint8_t)(heads->length - start);
    text_bytes(heads, disassembly, length);
    form->bare_length = (uint8_t)(heads->length - start);
    text_repeat(heads, ' ', DISASSEMBLY_COLUMNS - min_u64(length, DISASSEMBLY_COLUMNS));
    text_put(heads, " ;");
    form->head_length = (uint8_t)(heads->length - start);

    form->is_plain =
        form->head_length <= FORM_HEAD_MAX &&
        fill_side(trace, insn->reads, insn->read_count,
                  (struct side){ form->reads, &form->read_count, FORM_READS, &form->reads_nzcv }) &&
        fill_side(
            trace, insn->writes, insn->write_count,
            (struct side){ form->writes, &form->write_count, FORM_WRITES, &form->writes_nzcv });
    form->has_outputs = form->write_count || form->writes_nzcv;
    form->has_registers = form->has_outputs || form->read_count || form->reads_nzcv;
    form->plain_in = form->is_plain ? trace->code.spots.items[spot].owner : UINT32_MAX;
    form->fixed_bytes =
        (uint8_t)(form->head_length +
                  finish_side(forms, form->reads, form->read_count, USUAL_READS, form->reads_nzcv) +
                  finish_side(forms, form->writes, form->write_count, USUAL_WRITES,
                              form->writes_nzcv));
}

bool forms_make(struct forms *forms, const struct trace *trace, struct error *error)
{
    if (!array_add(&forms->list, trace->code.spots.count))
        return fail_memory(error);
    make_labels(forms, trace->arch);
    for (uint32_t spot = 0; spot < trace->code.spots.count; spot++)
        if (trace->code.spots.items[spot].runs)
            make_form(forms, trace, spot);
    text_repeat(&forms->heads, 0, FORM_HEAD_MAX);
    return !forms->heads.failed || fail_memory(error);
}

void forms_free(struct forms *forms)
{
    array_free(&forms->list);
    text_free(&forms->heads);
}
