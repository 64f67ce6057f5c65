/*
 * Writes QBDT traces for tests. It follows the format's description and shares no layout with the
 * decoder. Like a recorder, it keeps the machine's state, and adds anchors and CODE by itself:
 *
 *     struct builder *b = builder_new(RECIPE(.official = true));
 *     b->cpu.x[1] = 0x5000;
 *     STEP(b, 0xf9400020, .set = { SET(0, 7) }, .memory = { LOAD(0x5000, 8, 7) }); // ldr x0, [x1]
 *     build_call(b, 0x2000);
 *     build_return(b);
 *     struct tree *tree = open_built(b); // see probe.h
 *
 * Addresses are runtime ones. Padding is filled with litter. Running out of memory aborts.
 */
#pragma once

#include "decoder/base/map.h"
#include "views/core/text.h"

enum trace_flag {
    WITH_MEMORY = 1 << 0,
    WITH_NZCV = 1 << 1,
    WITH_DIFFS = 1 << 2,
    WITH_CODE = 1 << 3,
    WITH_PC_DELTA = 1 << 4,
    WITH_OLD_VALUES = 1 << 5,
    WITH_VECTORS = 1 << 6,
    WITH_ONE_FRAME = 1 << 7,
    WITH_BLOCKS = 1 << 8,
    WITH_HINTS = 1 << 9,
    WITH_CALL_META = 1 << 10,
    WITH_MEMORY_IMAGE = 1 << 11,
    WITH_USUAL = WITH_MEMORY | WITH_NZCV | WITH_DIFFS | WITH_CODE,
};

enum { X29 = 29, X30, SP, NZCV, PC, SLOT_COUNT };
enum { RAX, RBX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBP = 14, RSP, RIP, EFLAGS };
enum { FIRST_PC = 0x1000, FIRST_SP = 0x7ff000, BUILT_HEADER_SIZE = 536, NO_ANCHORS = -1 };

/* All zeros is a plain v4 AArch64 Linux trace with the usual flags, whose module has no slide. */
struct recipe {
    unsigned with, without; /* flags beside WITH_USUAL, and those to take from it */
    size_t block_size;      /* 0 for 1 MiB */
    uint64_t base, slide;   /* the first pc is the base: 0 for FIRST_PC */
    const char *module;     /* up to 256 bytes of it */
    unsigned version;       /* 0 for the least that has the flags */
    int anchor_every;       /* instructions: 0 for 1024, or NO_ANCHORS for not even a first */
    int os;                 /* 1 iOS, 2 Android, 0 for Linux, -1 for not told */
    bool x86;
    bool official; /* no sp diffs, no unchanged diffs, odd deltas, vectors in pairs */
};

#define RECIPE(...) ((struct recipe){ __VA_ARGS__ })

/* One thread's state. A test may change it at will: the trace shows that at the next anchor. */
struct cpu {
    uint64_t pc;
    uint64_t x[SLOT_COUNT]; /* by slot; x[NZCV] has the flags in bits 31 to 28 */
    uint64_t v[32][2];
    uint64_t thread, previous_pc;
    int until_anchor; /* instructions; 0 makes the next one follow an anchor */
};

struct builder {
    struct recipe recipe;
    unsigned flags;
    struct cpu cpu;
    uint64_t count;      /* instructions so far, which is the next one's number */
    struct text records; /* not yet compressed */
    struct map code;     /* a digest of the bytes written for each address */
    struct text threads; /* a struct cpu for each that is not running */
    struct text returns; /* on x86-64, what each call pushed */
};

struct builder *builder_new(struct recipe recipe);
void builder_free(struct builder *b);

/* The whole file, to be freed by the caller, who may damage it first. */
struct text builder_file(const struct builder *b);

/* The same for any record stream. The header's flags say how to compress it. */
struct text pack_trace(const void *header, const void *records, size_t size, size_t block_size);

struct step_register {
    bool used;
    unsigned slot;
    uint64_t value, high;
};

struct step_access {
    unsigned type; /* 1 read, 2 write, 3 both */
    uint64_t address;
    unsigned size;
    uint64_t value, high, old, old_high;
    unsigned flags; /* 1 size unknown, 4 value unknown, 8 old value unknown */
};

/* One executed instruction, at cpu.pc. */
struct built_step {
    uint32_t word; /* AArch64 */
    const char *bytes;
    unsigned size; /* x86-64: use CODE("\x90") */
    struct step_register set[4], vectors[4];
    struct step_access memory[4];
    uint64_t to;   /* the next pc, if it is not the next instruction's */
    unsigned hint; /* 1 call, 2 return, 4 jump */
    bool no_code;  /* write no CODE record */
};

// clang-format off
#define SET(slot_, ...) { .used = true, .slot = slot_, .value = __VA_ARGS__ }
#define ACCESS(type_, address_, size_, ...) \
    { .type = type_, .address = address_, .size = size_, .value = __VA_ARGS__ }
// clang-format on
#define LOAD(...) ACCESS(1, __VA_ARGS__) /* address, size, value, and .high and so on */
#define STORE(...) ACCESS(2, __VA_ARGS__)
#define CODE(string) 0, .bytes = (string), .size = sizeof(string) - 1
#define STEP(b, ...) build_step(b, &(struct built_step){ .word = __VA_ARGS__ })

void build_step(struct builder *b, const struct built_step *step);

/* Common instructions, on either architecture. */
void build_nops(struct builder *b, unsigned count);
void build_spin(struct builder *b, uint64_t count); /* a conditional branch to itself */
void build_move(struct builder *b, unsigned slot, uint64_t value); /* a literal's load, or movabs */
void build_jump(struct builder *b, uint64_t target);
void build_call(struct builder *b, uint64_t target); /* through x16 or r11 if it is far */
void build_prologue(struct builder *b);              /* stp x29, x30, [sp, #-0x10]! or push rbp */
void build_epilogue(struct builder *b);              /* undoes the latest prologue */
void build_return(struct builder *b);

/* The SVC record and its instruction. The arguments are in the registers. */
void build_syscall(struct builder *b, uint64_t number, uint64_t result);

struct captured {
    unsigned argument;
    const char *bytes;
    unsigned size;  /* 0 for strlen() */
    unsigned flags; /* 1 cut short, 2 binary, 4 unreadable */
};

/* A call that leaves the traced code. The arguments are in the registers. */
struct outside_call {
    uint64_t target;
    unsigned api, argument_count; /* an api of 0 writes no CAPICALL */
    struct captured strings[4];
    const char *class_name, *selector; /* with a class, an OBJC is written */
    uint64_t result;
    bool no_anchor; /* after the return */
};

#define OUTSIDE(b, ...) build_outside(b, &(struct outside_call){ .target = __VA_ARGS__ })

/* build_call(), build_leave() and build_come_back(). */
void build_outside(struct builder *b, const struct outside_call *call);
/* The records that follow the instruction that left, which is the latest. */
void build_leave(struct builder *b, const struct outside_call *call);
/* The records of the return to `resume` of the call made at `site`. */
void build_come_back(struct builder *b, const struct outside_call *call, uint64_t site,
                     uint64_t resume);

/* Writes THREAD and switches to it. A new one starts as a copy with a stack of its own. */
void build_thread(struct builder *b, uint64_t id);
/* The switch alone. */
void builder_switch(struct builder *b, uint64_t id);

/* Single records. */
void build_anchor(struct builder *b);
void build_code(struct builder *b, uint64_t pc, const void *bytes, unsigned size);
void build_event(struct builder *b, unsigned event, uint64_t address, uint64_t site);
void build_svc(struct builder *b, uint64_t number);
void build_image(struct builder *b, uint64_t address, const void *bytes, size_t size); /* or many */
void build_raw(struct builder *b, const void *bytes, size_t size);
