/*
 * The part of a line of trace.txt that is the same whenever an instruction runs, made once: its
 * address for each site, and its disassembly and register names for each distinct instruction.
 */
#pragma once

#include "decoder/trace/addresses.h"
#include "views/core/line_writer.h"

enum {
    DISASSEMBLY_COLUMNS = 32,
    USUAL_ADDRESS_MAX = 32,
    USUAL_HEAD_MAX = 48,
    TEMPLATE_HEAD_MAX = SHOWN_TEXT_MAX + INSN_TEXT_MAX + 8,
};

/* " x6=0x" */
struct label {
    char text[15];
    uint8_t length;
};

/* A register that a line shows. One that is not there has PART_NONE, and so the one digit of 0. */
struct shown {
    uint8_t slot, part;
};

enum { PART_NONE = PART_HIGH_8, USUAL_READS = 2, USUAL_WRITES = 1 };

struct site_template {
    uint32_t address;  /* in `addresses`: " 0x9304 ". It ends where the next site's starts */
    uint32_t template; /* in `list` */
    uint32_t owner;    /* the site's */
};

struct line_template {
    uint32_t head; /* in `heads`: "ldr w6, [x12]          ;" */
    uint16_t head_length;
    uint8_t padding; /* what a line with nothing after the disassembly leaves off the head */

    /* The rest is for plain steps alone. */
    uint16_t fixed_bytes; /* of head, labels and flags, less the digits of usual ones not there */
    struct shown reads[FEW_READS], writes[FEW_WRITES];
    uint8_t read_count, write_count;
    bool has_outputs;
    bool has_registers : 1, reads_nzcv : 1, writes_nzcv : 1;
};

struct line_templates {
    ARRAY(struct site_template) sites;
    ARRAY(struct line_template) list;
    struct text addresses, heads;
    struct label labels[MAX_REGISTERS][PART_NONE];
    struct label flags_label; /* " nzcv=" */
    unsigned flags_slot;
};

bool line_templates_make(struct line_templates *templates, const struct trace *trace,
                         struct error *error);
void line_templates_free(struct line_templates *templates);

ALWAYS_INLINE const struct line_template *line_template_of(const struct line_templates *templates,
                                                           uint32_t site)
{
    return &templates->list.items[templates->sites.items[site].template];
}

/* With a space on each side. */
ALWAYS_INLINE size_t line_address_length(const struct line_templates *templates, uint32_t site)
{
    const struct site_template *sites = templates->sites.items + site;
    return sites[1].address - sites[0].address;
}

/* Writes a piece of a template. It is fastest if `length` is at most `usual`. */
ALWAYS_INLINE void line_put_piece(struct line_writer *writer, const char *piece, size_t length,
                                  size_t usual)
{
    if (writer->data && unlikely(length > usual))
        line_put_bytes(writer, piece, length);
    else
        line_put_padded(writer, piece, length, usual);
}

ALWAYS_INLINE void line_put_address(struct line_writer *writer,
                                    const struct line_templates *templates, uint32_t site)
{
    line_put_piece(writer, templates->addresses.data + templates->sites.items[site].address,
                   line_address_length(templates, site), USUAL_ADDRESS_MAX);
}
