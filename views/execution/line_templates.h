/*
 * The part of a line of trace.txt that is the same whenever an instruction runs, made once for
 * each: its address and disassembly, and the names of its registers.
 */
#pragma once

#include "decoder/trace/addresses.h"
#include "views/core/line_writer.h"

enum {
    DISASSEMBLY_COLUMNS = 32,
    USUAL_HEAD_MAX = WRITER_SLACK,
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

struct line_template {
    uint32_t head;  /* in `heads`: " 0x9304 ldr w6, [x12]          ;" */
    uint32_t owner; /* its site's */
    uint16_t head_length;
    uint8_t address_length;
    uint8_t padding; /* what a line with nothing after the disassembly leaves off the head */

    /* The rest is for plain steps alone. */
    uint16_t fixed_bytes; /* of head, labels and flags, less the digits of usual ones not there */
    struct shown reads[FEW_READS], writes[FEW_WRITES];
    uint8_t read_count, write_count;
    bool has_outputs;
    bool has_registers : 1, reads_nzcv : 1, writes_nzcv : 1;
};

struct line_templates {
    ARRAY(struct line_template) list; /* by site */
    struct text heads;
    struct label labels[MAX_REGISTERS][PART_NONE];
    struct label flags_label; /* " nzcv=" */
    unsigned flags_slot;
};

bool line_templates_make(struct line_templates *templates, const struct trace *trace,
                         struct error *error);
void line_templates_free(struct line_templates *templates);

/* Writes the first `length` bytes of a head. It is fastest if they are at most `usual`. */
ALWAYS_INLINE void line_put_head(struct line_writer *writer, const struct line_templates *templates,
                                 const struct line_template *template, size_t length, size_t usual)
{
    if (writer->data && unlikely(length > usual))
        line_put_bytes(writer, templates->heads.data + template->head, length);
    else
        line_put_padded(writer, templates->heads.data + template->head, length, usual);
}
