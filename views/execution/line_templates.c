#include "views/execution/line_templates.h"

#include <stdio.h>

#include "views/execution/execution.h"

static void make_labels(struct line_templates *templates, const struct arch *arch)
{
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        for (enum part part = PART_64; part < PART_HIGH_8; part++) {
            struct label *label = &templates->labels[slot][part];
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
static int finish_side(const struct line_templates *templates, struct shown *shown, unsigned count,
                       unsigned usual, bool nzcv)
{
    int bytes = nzcv ? (int)strlen(" nzcv=nzcv") : 0;
    for (unsigned i = 0; i < count; i++)
        bytes += templates->labels[shown[i].slot][shown[i].part].length;
    for (unsigned i = count; i < usual; i++, bytes--)
        shown[i].part = PART_NONE;
    return bytes;
}

static void make_template(struct line_templates *templates, const struct trace *trace,
                          uint32_t site)
{
    const struct insn *insn = trace_insn(trace, site);
    const char *disassembly = trace_disassembly(trace, site);
    struct line_template *template = &templates->list.items[site];
    struct text *heads = &templates->heads;
    size_t start = heads->length, length = strlen(disassembly);
    template->head = (uint32_t)start;
    text_char(heads, ' ');
    text_site_address(heads, trace, site);
    text_char(heads, ' ');
    template->address_length = (uint8_t)(heads->length - start);
    text_bytes(heads, disassembly, length);
    template->bare_length = (uint8_t)(heads->length - start);
    text_repeat(heads, ' ', DISASSEMBLY_COLUMNS - min_u64(length, DISASSEMBLY_COLUMNS));
    text_put(heads, " ;");
    template->head_length = (uint8_t)(heads->length - start);

    template->is_plain =
        template->head_length <=
            TEMPLATE_HEAD_MAX &&fill_side(trace, insn->reads, insn->read_count,
                                          (struct side){ template->reads, &template->read_count,
                                                         TEMPLATE_READS, &template->reads_nzcv }) &&
        fill_side(trace, insn->writes, insn->write_count,
                  (struct side){ template->writes, &template->write_count, TEMPLATE_WRITES,
                                 &template->writes_nzcv });
    template->has_outputs = template->write_count || template->writes_nzcv;
    template->has_registers = template->has_outputs || template->read_count || template->reads_nzcv;
    template->plain_in = template->is_plain ? trace_site(trace, site)->owner : UINT32_MAX;
    template->fixed_bytes =
        (uint8_t)(template->head_length +
                  finish_side(templates, template->reads, template->read_count, USUAL_READS,
                              template->reads_nzcv) +
                  finish_side(templates, template->writes, template->write_count, USUAL_WRITES,
                              template->writes_nzcv));
}

bool line_templates_make(struct line_templates *templates, const struct trace *trace,
                         struct error *error)
{
    if (!array_add(&templates->list, trace_site_count(trace)))
        return fail_memory(error);
    make_labels(templates, trace->arch);
    for (uint32_t site = 0; site < trace_site_count(trace); site++)
        if (trace_site(trace, site)->runs)
            make_template(templates, trace, site);
    text_repeat(&templates->heads, 0, TEMPLATE_HEAD_MAX);
    return !templates->heads.failed || fail_memory(error);
}

void line_templates_free(struct line_templates *templates)
{
    array_free(&templates->list);
    text_free(&templates->heads);
}
