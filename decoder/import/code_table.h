/*
 * The distinct instructions of a log, each decoded once, and the modules that they lie in.
 * A table serves one thread.
 */
#pragma once

#include "decoder/arch/accesses.h"
#include "decoder/arch/condition.h"
#include "decoder/base/map.h"
#include "decoder/import/facts.h"
#include "decoder/qbdt/encode.h"
#include "decoder/symbols/symbols.h"

/* An instruction whose code is not known has an `insn` of size 0. */
struct log_code {
    uint64_t address, identity;
    struct access_pattern *pattern; /* NULL if it has no access, or if they cannot be worked out */
    uint64_t zero_extended;         /* the registers that it writes by their 32-bit names */
    uint64_t addend;                /* `sum_result` becomes `sum_source` plus this */
    uint8_t sum_result, sum_source; /* NO_SLOT for no sum, and for a constant */
    uint8_t mode;
    uint8_t it_count, it_modes[LONGEST_IT_BLOCK];
    bool is_stated; /* the trace has it as the code at its address */
    struct insn insn;
    uint16_t
        *vector_bytes; /* for each vector that it writes, in order, the bytes that it replaces */
    char *text;        /* if the log has no bytes */
    uint32_t module;   /* 1 more than its index, or 0 */
};

struct log_module {
    uint64_t base, end;
    char *name;
    size_t name_length;
};

/* The executable that supplies the code of a log that has none. */
struct log_image {
    struct symbols *symbols; /* or NULL; its addresses count from `base` */
    uint64_t base;
    bool fits; /* its code at that base goes where the start of the log does */
};

/* What it takes to know an instruction again, without touching its code. */
struct recent_code {
    uint64_t address, identity;
    struct log_code *code;
    uint8_t mode;
    bool is_it;
};

struct code_table {
    const struct arch *arch;
    struct log_image image;
    uint64_t main_base;
    struct disassembler *disassembler;
    ARRAY(struct log_code *) codes;
    ARRAY(struct log_module) modules;
    struct map by_identity;     /* 1 more than an index into `codes` */
    struct map stated;          /* the code in force at each address */
    struct recent_code *recent; /* by the low bits of the address */
    unsigned unit_bits;         /* which are always 0 in an address */
    struct log_code *last;
    uint8_t it_count, it_modes[LONGEST_IT_BLOCK]; /* what is left of an IT block */
    uint64_t foreign_count, first_foreign; /* of another architecture: how many, and an address */
};

/* Fills a zeroed table. The image is only borrowed. Close the table even if this fails. */
bool code_table_open(struct code_table *table, const struct arch *arch, struct log_image image,
                     uint64_t main_base, struct error *error);
void code_table_close(struct code_table *table);

/*
 * The code of the log's next instruction, valid until the table is closed. `*follows_skipped` says
 * that only instructions of an IT block whose condition failed lie between it and the last.
 */
struct log_code *code_table_next(struct code_table *table, const struct logged_instruction *logged,
                                 bool *follows_skipped, struct error *error);

/* Encodes the code, and its module if that is news. */
bool code_table_state(struct code_table *table, struct log_code *code, struct raw_block *block,
                      struct error *error);
