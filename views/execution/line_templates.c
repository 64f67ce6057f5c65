#include "views/execution/line_templates.h"

#include <stdio.h>

static void make_labels(struct line_templates *templates, const struct arch *arch)
{
    struct label *flags = &templates->flags_label;
    snprintf(flags->text, sizeof flags->text,
             " %s=", arch_register_name(arch, arch->flags, PART_64));
    flags->length = (uint8_t)strlen(flags->text);
    templates->flags_slot = arch->flags;
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        for (enum part part = PART_64; part < PART_HIGH_8; part++) {
            struct label *label = &templates->labels[slot][part];
            snprintf(label->text, sizeof label->text, " %s=0x",
                     arch_register_name(arch, slot, part));
            label->length = (uint8_t)strlen(label->text);
        }
    }
}

/* Lists the general registers among the operands. Gives whether the flags follow, as letters. */
static bool fill_side(const struct arch *arch, const struct operand *operands, unsigned count,
                      struct shown *shown, uint8_t *shown_count)
{
    bool has_nzcv = false;
    for (const struct operand *operand = operands; operand < operands + count; operand++) {
        if (operand->slot == arch->flags && arch->has_nzcv)
            has_nzcv = true;
        else if (operand->slot < VECTOR_SLOT)
            shown[(*shown_count)++] = (struct shown){ operand->slot, operand->part };
    }
    return has_nzcv;
}

/* Marks the usual registers that are not there, and gives what the side adds to `fixed_bytes`. */
static int finish_side(const struct line_templates *templates, struct shown *shown, unsigned count,
                       unsigned usual, bool nzcv)
{
    int bytes = nzcv ? (int)(templates->flags_label.length + strlen("nzcv")) : 0;
    for (unsigned i = 0; i < count; i++)
        bytes += templates->labels[shown[i].slot][shown[i].part].length;
    for (unsigned i = count; i < usual; i++, bytes--)
        shown[i].part = PART_NONE;
    return bytes;
}

static void make_head(struct text *heads, struct line_template *template, const struct trace *trace,
                      uint32_t site)
{
    const char *disassembly = trace_disassembly(trace, site);
    size_t start = heads->length, length = strlen(disassembly);
    template->head = (uint32_t)start;
    text_bytes(heads, disassembly, length);
    size_t spaces = DISASSEMBLY_COLUMNS - min_u64(length, DISASSEMBLY_COLUMNS) + 1;
    text_repeat(heads, ' ', spaces);
    text_char(heads, ';');
    template->padding = (uint8_t)(spaces + 1);
    template->head_length = (uint16_t)(heads->length - start);
}

static void make_template(struct line_templates *templates, const struct trace *trace,
                          uint32_t site)
{
    const struct insn *insn = trace_insn(trace, site);
    struct line_template *template = &templates->list.items[trace_insn_id(trace, site)];
    if (template->head_length)
        return;
    make_head(&templates->heads, template, trace, site);
    if (templates->heads.failed || !trace_site_may_be_plain(trace, site))
        return;
    template->reads_nzcv = fill_side(trace->arch, insn->reads, insn->read_count, template->reads,
                                     &template->read_count);
    template->writes_nzcv = fill_side(trace->arch, insn->writes, insn->write_count,
                                      template->writes, &template->write_count);
    template->has_outputs = template->write_count || template->writes_nzcv;
    template->has_registers = template->has_outputs || template->read_count || template->reads_nzcv;
    template->fixed_bytes =
        (uint16_t)(template->head_length +
                   finish_side(templates, template->reads, template->read_count, USUAL_READS,
                               template->reads_nzcv) +
                   finish_side(templates, template->writes, template->write_count, USUAL_WRITES,
                               template->writes_nzcv));
}

static void add_address(struct text *addresses, const struct trace *trace, uint32_t site)
{
    char address[SHOWN_TEXT_MAX] = "?";
    if (site)
        shown_format(trace, trace_site_shown(trace, site), address);
    text_char(addresses, ' ');
    text_put(addresses, address);
    text_char(addresses, ' ');
}

bool line_templates_make(struct line_templates *templates, const struct trace *trace,
                         struct error *error)
{
    if (!array_add(&templates->sites, trace_site_count(trace) + 1) ||
        !array_add(&templates->list, trace_insn_count(trace)))
        return fail_memory(error);
    make_labels(templates, trace->arch);
    for (uint32_t site = 0; site < trace_site_count(trace); site++) {
        struct site_template *row = &templates->sites.items[site];
        row->template = trace_insn_id(trace, site);
        row->owner = trace_site(trace, site)->owner;
        if (trace_site(trace, site)->runs) {
            add_address(&templates->addresses, trace, site);
            make_template(templates, trace, site);
        }
        row[1].address = (uint32_t)templates->addresses.length;
    }
    /* line_put_piece() reads past the end of a piece. */
    text_repeat(&templates->addresses, 0, USUAL_ADDRESS_MAX);
    text_repeat(&templates->heads, 0, USUAL_HEAD_MAX);
    return !(templates->addresses.failed || templates->heads.failed) || fail_memory(error);
}

void line_templates_free(struct line_templates *templates)
{
    array_free(&templates->sites);
    array_free(&templates->list);
    text_free(&templates->addresses);
    text_free(&templates->heads);
}
