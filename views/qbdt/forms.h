/*
 * The part of a line of trace.txt that is the same whenever an instruction runs, made once for
 * each: its address and disassembly, and the names of its registers.
 */
#pragma once

#include "decoder/qbdt/trace.h"
#include "views/core/text.h"

enum { FORM_HEAD_MAX = 64, FORM_READS = 4, FORM_WRITES = 3, DISASSEMBLY_COLUMNS = 32 };

/* " x6=0x", and how to get the value that follows. */
struct label {
    char text[16];
    uint64_t mask;
    uint8_t length, slot;
    uint8_t kept; /* all ones, or 0 in NO_LABEL, which writes nothing */
};

enum { NO_LABEL = MAX_REGISTERS * PART_HIGH_8 };

struct form {
    uint64_t reads, writes; /* slots that are shown */
    uint32_t head;          /* in `heads`: " 0x9304 ldr w6, [x12]          ;" */
    uint16_t head_length, bare_length, address_length;
    uint8_t read_labels[FORM_READS], write_labels[FORM_WRITES];
    uint8_t read_count, write_count;
    bool reads_nzcv, writes_nzcv;
    bool is_plain; /* the fields above say all: the line needs no look at the instruction */
    uint32_t owner;
};

struct forms {
    ARRAY(struct form) list; /* by spot */
    struct text heads;
    struct label labels[NO_LABEL + 1];
};

bool forms_make(struct forms *forms, const struct trace *trace, struct error *error);
void forms_free(struct forms *forms);
