/* An executor's insides, for the files of this folder. */
#pragma once

#include "decoder/analysis/formula/executor/operations.h"
#include "decoder/analysis/formula/lift/lifter.h"

struct thread_values {
    uint64_t held; /* a bit for each slot that has an expression, the flags' too */
    uint32_t vectors_held;
    expr general[MAX_REGISTERS];
    struct flag_source flags[FLAG_COUNT];
    byte_ref vectors[VECTOR_COUNT][VECTOR_BYTES];
    /* A symbol has gone into a register that no trace shows, such as one of x87's. */
    bool has_hidden_symbols;
    /* The vectors that held symbols at an xsave, and how many saves have no xrstor yet. */
    uint32_t vectors_saved, open_saves;
};

enum { PAGE_CELLS = 256, MAX_STEP_ACCESSES = 256 };

/* One byte of memory. Only pages that have held an expression, or been fetched, have cells. */
struct cell {
    byte_ref ref;
    uint32_t table : 29;     /* 1 more than the index of the table that it lies in, or 0 */
    uint32_t is_fetched : 1; /* so a `ref` of 0 means that nobody knows */
    uint32_t is_dirty : 1;   /* it was written since its table last took it in */
    uint32_t is_fresh : 1;   /* it was written since the last store at an unknown index */
};

/* Memory that has been read or written at an address that depends on a symbol. */
struct memory_table {
    uint64_t address;
    uint32_t size, entry_size; /* in bytes; the size is 0 once another table has taken its place */
    expr version;              /* the table's node, or the latest store into it */
    bool is_scrambled;         /* a store at an unknown index has made its cells out of date */
    expr *entries;             /* as they are in the recorded run */
    ARRAY(uint32_t) dirty, fresh; /* offsets */
};

struct recorded_accesses {
    unsigned count;
    uint64_t lowest;
    struct access items[MAX_STEP_ACCESSES];
};

struct executor {
    struct execution_context context; /* first, for sym_context() */
    struct executor_setup setup;
    const struct arch *arch;
    const struct lifter *lifter;
    struct task *task;
    bool has_failed;
    /* The official recorder misses or misnames changes to vectors, so those are worked out. */
    bool trusts_vectors;
    struct executor_findings findings;
    struct map doubt_places;
    struct lifted **sites;
    ARRAY(uint32_t) decoded_sites;

    ARRAY(struct thread_values *) threads;
    struct thread_values *values; /* of `thread` */
    uint32_t thread;

    struct map page_places;
    ARRAY(struct cell *) pages;
    uint64_t recent_page; /* its number, plus 1 */
    struct cell *recent_cells;
    uint64_t plain_code_page; /* the number, plus 1, of a page of code that has no cells */
    ARRAY(struct memory_table) tables;
    unsigned refetches, regrowths;
    size_t chunks_searched;

    /* Of the step in hand. */
    uint64_t number, moment; /* the second is the instruction before which memory is fetched */
    uint32_t site;
    const struct registers *before;
    const char *call_name;
    bool has_sent_symbols; /* some call has taken bytes of them out of the program */
    struct recorded_accesses reads, writes;
    expr guard;
    uint64_t written;
    uint32_t vectors_written;
    bool has_stored, has_seen_symbol;
    bool keeps_nodes; /* a constant's node is held, so the pool must not be rewound */
};

static inline bool ref_is_expression(byte_ref ref)
{
    return ref && !(ref & CONSTANT_BYTE);
}

static inline expr ref_expression(byte_ref ref)
{
    return ref >> 3;
}

/* Its value in the recorded run, or -1. */
static inline int ref_value(const struct executor *x, byte_ref ref)
{
    if (ref & CONSTANT_BYTE)
        return (uint8_t)ref;
    const struct expr_node *node = expr_at(x->context.pool, ref_expression(ref));
    return node->flags & EXPR_UNRECORDED ? -1 : (uint8_t)(node->value >> 8 * (ref & 7));
}

/* A constant, or 0 for a value of -1. */
static inline byte_ref ref_of_value(int value)
{
    return value < 0 ? 0 : CONSTANT_BYTE | (unsigned)value;
}

/* executor.c */
void executor_run_out(struct executor *x);
uint32_t doubt_add(struct executor *x, enum doubt_reason reason, bool affects_all);
expr doubt_freeze(struct executor *x, enum doubt_reason reason, unsigned bits, uint64_t value,
                  bool is_known);
byte_ref doubt_freeze_byte(struct executor *x, enum doubt_reason reason, int value);

/* registers.c */
bool registers_switch(struct executor *x, uint32_t thread);
bool registers_vary(const struct executor *x, uint64_t general, uint32_t vectors);
void registers_forget(struct executor *x, uint64_t general, uint32_t vectors);
void registers_freeze(struct executor *x, uint64_t general, uint32_t vectors);
/* `ref`, held against `recorded`, which is -1 if the trace does not have it. */
byte_ref ref_checked(struct executor *x, byte_ref ref, int recorded, enum doubt_reason reason);

/* flags.c */
bool flags_vary(const struct executor *x);

/* cells.c. Addresses have no tag. */
struct cell *cell_find(struct executor *x, uint64_t address);
struct cell *cell_add(struct executor *x, uint64_t address);
/* Gives values to the range's cells that have none. */
void cells_fetch(struct executor *x, uint64_t address, uint64_t size);
/* Whether a byte of the range may depend on a symbol. */
bool cells_vary(struct executor *x, uint64_t address, uint64_t size);
/* The byte's expression, or 0 if it has none. */
byte_ref cell_expression(struct executor *x, uint64_t address);
/* The same, or else its value, which is fetched if need be. */
byte_ref cell_read(struct executor *x, uint64_t address);
void cell_write(struct executor *x, uint64_t address, byte_ref ref);
/* The range has been written with bytes that depend on no symbol. */
void cells_forget(struct executor *x, uint64_t address, uint64_t size);
void cells_free(struct executor *x);

/* accesses.c */
void accesses_gather(struct executor *x);
/* Whether the step, whose accesses need not be gathered, uses a page that has cells. */
bool accesses_meet_cells(struct executor *x);
bool accesses_read_symbols(struct executor *x);
/* Takes the step's writes as recorded, or frozen at that. */
void accesses_take_writes(struct executor *x, bool freezes, enum doubt_reason reason);
int accesses_byte(const struct recorded_accesses *accesses, uint64_t address);

/* tables.c. These two are false if the address must be pinned instead. */
bool table_load(struct executor *x, expr address, unsigned offset, unsigned size, byte_ref *into);
bool table_store(struct executor *x, expr address, unsigned offset, unsigned size,
                 const byte_ref *from);
byte_ref table_cell(struct executor *x, const struct cell *cell, uint64_t address);
void table_note_write(struct executor *x, struct cell *cell, uint64_t address);
void memory_tables_free(struct executor *x);

/* calls.c */
void calls_follow(struct executor *x, const struct replay *replay, const struct call *call);

/* Whether the cell's `ref` is out of date, so that its table must be asked. */
static inline bool cell_is_stale(const struct executor *x, const struct cell *cell)
{
    return cell->table && !cell->is_fresh && x->tables.items[cell->table - 1].is_scrambled;
}
