/* The emulator's own state as lines of JSON, of which tests/data/remake.py makes a truth file. */
#pragma once

#include <stdio.h>

#include "tests/emulator/machine.h"

enum { MAX_ACCESSES = 255, ACCESS_READ = 1, ACCESS_WRITE = 2 };

/* One instruction, with the registers before it. */
struct step {
    struct cpu before;
    unsigned size, access_count;
    struct access {
        uint8_t direction;
        uint16_t size;
        uint64_t address;
        uint8_t value[16], old[16];
    } accesses[MAX_ACCESSES];
};

struct truth {
    const struct machine *machine;
    FILE *file; /* or NULL */
    uint64_t instructions, reads, writes;
    uint64_t *hits; /* by offset in the program */
};

void truth_open(struct truth *truth, const struct machine *machine);
void truth_add_step(struct truth *truth, const struct step *step, const struct cpu *after);
void truth_add_call(struct truth *truth, const char *kind, uint64_t id, uint64_t instruction);
void truth_close(struct truth *truth);
