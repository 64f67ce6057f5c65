/* What each architecture's folder provides to the rest of decoder/arch, and the help it gets. */
#pragma once

#include "decoder/arch/accesses.h"
#include "decoder/arch/dataflow_builder.h"
#include "decoder/arch/summary.h"

enum { REGISTER_NAME_SIZE = 8, MAX_INSTRUCTION_SETS = 3 };

struct summary_rule {
    const char *mnemonics; /* for statement_is(); the last rule of a list must fit everything */
    uint8_t operation;     /* enum operation */
    uint8_t shift;         /* enum shift, by the last argument */
};

struct arch_operations {
    const char *(*register_name)(unsigned slot, enum part part);
    const char *const *wide_vector_names;
    /* `name` is in lower case, not empty, and padded with zeros. */
    struct named_register (*find_register)(const char name[REGISTER_NAME_SIZE]);

    int capstone_arch, capstone_modes[MAX_INSTRUCTION_SETS];
    unsigned instruction_sets;

    /*
     * `insn` comes with its mode and all the bytes that it may have. This cuts its size to the
     * instruction's and writes the text, or gives false if the bytes mean nothing.
     */
    bool (*disassemble)(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                        char text[INSN_TEXT_MAX]);
    /* Brings a statement that has just been parsed into the shape that the rules expect, or NULL.
     */
    void (*normalize)(struct statement *statement);
    /* Fills in all of `insn` but its size, bytes and mode. */
    void (*describe)(struct insn *insn, const struct statement *statement, uint64_t address);
    /* Whether the flags meet the condition that the architecture's encodings give that number. */
    bool (*flags_meet)(unsigned code, uint64_t flags);

    /* The bytes that an argument names of the vector register, or of the memory, in `whole`. */
    struct portion (*narrow_portion)(const struct operand_text *argument, struct portion whole);
    /* The bytes of a vector register that get a new value when an instruction writes `written`. */
    uint64_t (*replaced_bytes)(const struct statement *statement, struct portion written);
    bool has_post_index; /* a register after a memory argument is added to its base */
    void (*find_dataflow)(struct dataflow_builder *builder);

    /* NULL where every trace has the accesses in it. */
    bool (*find_accesses)(const struct insn *insn, const struct statement *statement,
                          struct access_pattern *pattern);

    const struct summary_rule *summary_rules;
    /* Adds what the rules cannot say. */
    void (*summarize)(const struct insn *insn, const struct statement *statement,
                      struct insn_summary *summary);
};

/* Capstone's text for the first instruction in `bytes`, and its size, or 0 if there is none. */
unsigned disassembler_text(struct disassembler *disassembler, unsigned instruction_set,
                           const uint8_t *bytes, size_t size, uint64_t address,
                           char text[INSN_TEXT_MAX]);

/* Reads a register's number, which has no leading zero and is below `count`. Otherwise NO_SLOT. */
unsigned register_number(const char *digits, unsigned count);

static inline struct named_register no_register(void)
{
    return (struct named_register){ .slot = NO_SLOT };
}

#define TEN_NAMES(prefix)                                                                          \
    prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6",            \
        prefix "7", prefix "8", prefix "9"
#define NAMES_TO_30(letter)                                                                        \
    TEN_NAMES(letter), TEN_NAMES(letter "1"), TEN_NAMES(letter "2"), letter "30"

/* "v0" to "v31". */
const char *vector_name(unsigned slot);
