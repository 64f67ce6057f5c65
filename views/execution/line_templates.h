/*
 * The part of a line of trace.txt that is the same whenever an instruction runs, made once for
 * each: its address and disassembly, and the names of its registers.
 */
#pragma once

#include "decoder/trace/trace.h"
#include "views/core/text.h"

enum { TEMPLATE_HEAD_MAX = 64, TEMPLATE_READS = 4, TEMPLATE_WRITES = 3, DISASSEMBLY_COLUMNS = 32 };
_Static_assert(INSN_TEXT_MAX + 32 <= UINT8_MAX, "a head's length is a byte");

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
    uint32_t head;     /* in `heads`: " 0x9304 ldr w6, [x12]          ;" */
    uint32_t plain_in; /* its site's owner if `is_plain`, or else no function's id */
    uint8_t head_length, bare_length, address_length;
    uint8_t fixed_bytes; /* of head, labels and flags, less the digits of usual ones not there */
    struct shown reads[TEMPLATE_READS], writes[TEMPLATE_WRITES];
    uint8_t read_count, write_count;
    bool reads_nzcv, writes_nzcv, has_outputs, has_registers;
    bool is_plain; /* the fields above say all: the line needs no look at the instruction */
};

struct line_templates {
    ARRAY(struct line_template) list; /* by site */
    struct text heads;
    struct label labels[MAX_REGISTERS][PART_NONE];
};

bool line_templates_make(struct line_templates *templates, const struct trace *trace,
                         struct error *error);
void line_templates_free(struct line_templates *templates);
