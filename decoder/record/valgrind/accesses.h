/* Finds an instruction's memory accesses in Valgrind's intermediate code, and passes them on. */
#pragma once

#include "decoder/record/valgrind/steps.h"

/* The expressions are atoms of the superblock that is being built. */
struct access {
    unsigned direction, size;
    IRExpr *address;
    IRExpr *value; /* NULL if it is to be fetched from memory */
    IRExpr *guard; /* NULL if it always takes place */
};

struct accesses {
    IRSB *out;
    enum oddity oddity;
    bool has_read, has_swap;
    unsigned count;
    struct access items[MAX_STAGED_ACCESSES];
};

void accesses_start(struct accesses *accesses, IRSB *out, enum oddity oddity);

/* Notes the accesses of a statement that has just been added to the superblock. */
void accesses_note(struct accesses *accesses, const IRStmt *statement);

/* Whether there is at most one, and its value fits in a word. */
bool accesses_are_simple(const struct accesses *accesses);

/* The value of an access of up to 8 bytes, as a word. */
IRExpr *access_word(IRSB *out, const struct access *access);

/* Adds statements that put them in `staged_accesses`. */
void accesses_stage(const struct accesses *accesses);
