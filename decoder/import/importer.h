/*
 * Turns a log's steps into records, and works out what the log leaves out. This is the state that
 * the parts of that job share. It serves one thread.
 *
 * Nothing is guessed. A value is either on some line, or follows from the code and from values that
 * are; everything else is stated to be unknown.
 */
#pragma once

#include "decoder/abi/abi.h"
#include "decoder/import/format.h"
#include "decoder/import/jni.h"
#include "decoder/import/known_registers.h"
#include "decoder/import/window.h"
#include "decoder/qbdt/writer.h"

enum { CALLS_KEPT = 256 };

struct open_call {
    uint64_t address; /* that it returns to */
    bool is_outside;  /* it went to code that is not logged, which has called back */
};

struct importer {
    const struct log_format *format;
    const struct arch *arch;
    const struct abi *abi;
    struct writer *writer;
    struct code_table codes;
    struct window window;

    struct known_registers known;
    uint64_t banked; /* the registers that were seen to have a copy for each processor mode */
    uint8_t bank;
    enum { SCALARS_UNPROVED, SCALARS_EXACT, SCALARS_ROUNDED } scalars;
    bool needs_anchor, block_needs_anchor;
    bool knows_memory; /* some access has had a value since all memory was last given up */
    struct open_call calls[CALLS_KEPT]; /* the innermost ones under way, as a ring */
    size_t depth;
    uint64_t stated_link; /* the constant that the window's steps last put in the link, or 0 */
    struct jni_region jni;

    uint64_t instructions, gaps, unplaced_accesses;
};

/* What happens between an instruction and the next one in the log. */
enum sequel_kind {
    SEQUEL_NONE,      /* nothing */
    SEQUEL_OUTSIDE,   /* code that is not logged is called, or returned to */
    SEQUEL_UNSURE,    /* it may be */
    SEQUEL_EXCEPTION, /* the processor moves on by itself, and the log has all that changes */
    SEQUEL_GAP,       /* the log leaves instructions out */
};

enum outcome { OUTCOME_EXECUTED, OUTCOME_SKIPPED, OUTCOME_UNKNOWN };

struct sequel {
    enum sequel_kind kind;
    enum outcome outcome;
    bool returns; /* the outside call returns to its caller */
    bool omits;   /* a few atomic instructions come last, whichever the kind */
    bool has_target;
    uint64_t target;
};

/* sequel.c: judges the oldest step, from the registers before it. Call it once for each step. */
struct sequel sequel_find(struct importer *importer);

/* Whether a register that `step` does not write is sure to be the same before `next`. */
bool sequel_keeps(const struct importer *importer, const struct log_step *step,
                  const struct log_step *next, unsigned slot);

/* accesses.c: the memory that the oldest step reads and writes. */

struct element_value {
    uint8_t bytes[VECTOR_BYTES];
    bool is_known;
};

struct step_accesses {
    const struct access_pattern *pattern; /* NULL unless they are being worked out */
    uint64_t address;
    bool has_address;
    struct element_value operand, values[MAX_ACCESS_ELEMENTS], expected[2];
};

/* Before the instruction's results are taken. */
void accesses_begin(struct importer *importer, const struct sequel *sequel,
                    struct step_accesses *accesses);

/* After they are. */
void accesses_encode(struct importer *importer, const struct sequel *sequel,
                     struct step_accesses *accesses, struct raw_block *block, uint8_t *inst);

/* After the instruction's annotations: says what a store may have changed, if it is not listed. */
void accesses_encode_doubt(struct importer *importer, const struct sequel *sequel,
                           const struct step_accesses *accesses, struct raw_block *block);

/* Whether a logged access is the instruction's own, as opposed to that of what it calls. */
bool access_is_own(const struct importer *importer, const struct sequel *sequel,
                   const struct fact *access, uint64_t accessor);

/* results.c: the registers that the oldest step reads and writes. */

void results_take_inputs(struct importer *importer);
void results_take_outputs(struct importer *importer, const struct sequel *sequel,
                          const struct step_accesses *accesses);

/* Takes the value of a register from the first later line that names it while it is unchanged. */
void results_look_ahead(struct importer *importer, unsigned slot, bool is_zero_extended);

/* outside.c: what follows the oldest step's instruction, up to the next. */

/* The call that the log names for the step, or NULL. */
const struct fact *outside_named_call(const struct importer *importer);

/* `before` is the state before the instruction. */
bool outside_encode(struct importer *importer, const struct sequel *sequel,
                    const struct known_registers *before, struct error *error);

/* importer.c */

/* Converts the instructions of the log's next piece, but for those that stay in the window. */
bool importer_add_piece(struct importer *importer, const struct parsed_piece *piece,
                        struct error *error);

/* Converts the rest, and adds the lines for info.txt. */
bool importer_finish(struct importer *importer, struct error *error);
