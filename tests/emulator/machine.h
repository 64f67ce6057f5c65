/* A static-PIE Linux program under Unicorn, with just enough of a kernel for the samples. */
#pragma once

#include <elf.h>
#include <unicorn/unicorn.h>

#include "tests/emulator/settings.h"

enum { IMAGE_SIZE = 32 << 20, MAX_SLOTS = 34, VECTORS = 32, LINK_SLOT = 30, NZCV_SLOT = 32 };

/* The general registers are in the order of an anchor. */
struct cpu {
    uint64_t general[MAX_SLOTS], vectors[VECTORS][2];
};

struct machine {
    const struct settings *settings;
    uc_engine *engine;
    bool is_x86;
    int slot_count, sp_slot, pc_slot, register_ids[MAX_SLOTS];
    uint8_t *image, *heap, *stack;
    uint64_t entry, heap_end, mappings_end;
    uint64_t code_end; /* from the base */
    Elf64_Phdr data;   /* the last segment */
};

/* `words` are the program and its arguments. */
void machine_open(struct machine *machine, const struct settings *settings, int count,
                  char **words);

/* The bytes at an address, or zeros where nothing is mapped. */
uint8_t *machine_bytes(const struct machine *machine, uint64_t address);
uint32_t machine_word(const struct machine *machine, uint64_t address);

/* Vectors are read only if the trace is to have them. */
void machine_read_cpu(const struct machine *machine, struct cpu *cpu, uint64_t pc);

/* Calls `hook` with `context`. */
void machine_hook(struct machine *machine, int type, void *hook, void *context);
