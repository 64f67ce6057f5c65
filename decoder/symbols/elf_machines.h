/* What differs between the ELF files of one architecture and those of another. */
#pragma once

#include "decoder/symbols/catalog.h"

/* A piece of code through which a module calls an import. */
struct stub {
    uint64_t address, size;
    uint64_t slot; /* the address of the pointer that it jumps through */
};

struct elf_machine {
    uint16_t id; /* e_machine */
    bool is_32_bit;
    bool has_thumb_bit; /* bit 0 of a function's address gives its instruction set */
    /* Relocation types. The last is 0 unless stubs use it too. */
    uint32_t jump_slot, indirect_function, data_slot;
    unsigned stub_alignment, code_alignment;
    /* Whether a stub starts at offset `start` of the code. It fills in `size` and `slot`. */
    bool (*match_stub)(const struct code_range *code, uint64_t start, struct stub *stub);
    /* The address that the instruction at offset `at` puts in a register, or 0. May be NULL. */
    uint64_t (*address_taken)(const struct code_range *code, uint64_t at);
};

const struct elf_machine *elf_machine_of(const struct arch *arch);

/* Steps through what looks like a stub in `code`; `cursor` starts at 0. */
bool elf_next_stub(const struct elf_machine *machine, const struct code_range *code,
                   uint64_t *cursor, struct stub *stub);
