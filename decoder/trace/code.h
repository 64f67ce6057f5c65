/*
 * Every instruction that the trace holds or ran, decoded once. A site is one address with the bytes
 * in force there from some instruction on, so code that modifies itself has several at an address.
 *
 * Only the indexing thread adds, and adding moves the sites: hold ids across it, not pointers.
 */
#pragma once

#include "decoder/abi/abi.h"
#include "decoder/arch/insn.h"
#include "decoder/base/array.h"
#include "decoder/base/bytes.h"
#include "decoder/base/map.h"
#include "decoder/base/saved.h"

#define NEVER UINT64_MAX

enum {
    NO_SITE = 0, /* also stands for an instruction whose address is not known */
    MAX_SITES = 1 << 24,
    FLOW_UNKNOWN = FLOW_SYSCALL + 1, /* no bytes, or none that decode */
};

/* In a hot site's `writes`, in place of sp: it loads the link register from memory. */
#define LINK_LOADED ((uint32_t)1 << 31)
/* In its `reads`: it reads or writes slot 31, which is the stack pointer of AArch64. */
#define NAMES_SLOT_31 ((uint32_t)1 << 31)

/* A trace may have over a million of these. */
struct site {
    uint64_t pc; /* runtime */
    uint64_t runs, first_run;
    uint64_t start_since; /* from which instruction on a function is known to start here */
    uint64_t jump_since;  /* from which on this call instruction is known to be only a jump */
    uint32_t function;    /* that starts here, once it has been entered */
    uint32_t owner;       /* the function that it first ran in, or whose symbol covers it */
    uint32_t judged_for;  /* the last function whose jump here was judged to be no tail call */
    uint32_t chain;       /* the next site in its bucket */
    uint32_t older;       /* the site before it at this address, or NO_SITE */
    bool recorded : 1;    /* the bytes are the trace's, not the image's */
    bool has_symbol : 1, in_symbol : 1;
    bool called : 1;         /* a call instruction has gone here */
    bool doubted : 1;        /* but that call could not return */
    bool only_jumped_to : 1; /* of a start; it is constant once the start is known */
    bool dispatches : 1; /* the function here is one of a table of them, which jump to each other */
    bool is_start : 1;   /* a function starts here, from `start_since` on */
    uint8_t flow : 4, size : 4;
    uint16_t module;
};

/* What more is kept of a site that has an `older`. */
struct site_version {
    uint64_t since; /* the first instruction number for which its bytes hold */
    uint32_t site;
    uint32_t much_older; /* some earlier site at the address */
    uint32_t age;        /* how many earlier ones there are */
};

/*
 * All that running an instruction needs of its site. Each block flushes the CPU's caches, so the
 * speed of a replay depends on how small this is.
 */
struct hot_site {
    uint64_t pc;
    uint32_t next[2];       /* sites that have followed it: the one after it, and one elsewhere */
    uint32_t reads, writes; /* of the first 31 slots, which have the arguments and the link */
    uint16_t runs;          /* that are not yet in the site's count */
    int16_t sp_step;        /* what the fast path adds to the stack pointer */
    uint8_t flow, size, slow_flags;
    uint8_t sp_kind : 4;
    /* It has at most FEW_READS and FEW_WRITES general operands, none of them a high byte such as
       ah, and no vector whose value the trace has. Flags shown as letters may come after those. */
    uint8_t has_few_operands : 1;
};

enum { HOT_SLOT_COUNT = 31, FEW_READS = 4, FEW_WRITES = 3 };

/* What keeps an instruction off the fast path. */
enum slow_flag {
    SLOW_NZCV = 15,            /* it does not write the flags, so a change of them must be shown */
    SLOW_ALWAYS = 1 << 4,      /* it takes more than the fast path does: see fast_path.h */
    SLOW_START = 1 << 5,       /* it may start a function, or it starts a system call */
    SLOW_CHANGED = 1 << 6,     /* its address has other bytes at other times */
    SLOW_NAMES_FLAGS = 1 << 7, /* it reads or writes them, which matters while they are not known */
};

struct code {
    ARRAY(struct site) sites;
    ARRAY(struct site_version) versions; /* by site */
    ARRAY(struct hot_site) hot_sites;    /* by site */
    ARRAY(uint32_t) insn_ids;            /* by site; 0 where there are no bytes */
    /* Sites that decode alike share one instruction and its text. */
    ARRAY(struct insn) insns;
    ARRAY(uint32_t) text_offsets; /* by instruction */
    struct map insn_hashes;       /* only while indexing */
    ARRAY(char) texts;
    ARRAY(uint32_t) buckets; /* the newest site of each address, chained */
    unsigned shift;
    bool has_vectors;
    bool has_all_diffs; /* so the stack pointer need not be worked out */
};

bool code_open(struct code *code, const struct abi *abi, bool has_vectors, bool has_all_diffs,
               struct error *error);
void code_close(struct code *code);
void code_saved(struct code *code, struct saved *saved);

/* The site in force at `pc` for instruction `number`, or NO_SITE. */
uint32_t code_find(const struct code *code, uint64_t pc, uint64_t number);

/* Adds a site without bytes, in force from `since` on if the address has one already. */
uint32_t code_add(struct code *code, uint64_t pc, uint64_t since, struct error *error);

/* Gives a site its decoded bytes. */
bool code_define(struct code *code, uint32_t id, const struct abi *abi, const struct insn *insn,
                 const char *text, struct error *error);

/* From instruction `since` on, a function is known to start at the site. */
static inline void code_mark_start(struct code *code, uint32_t id, uint64_t since)
{
    code->sites.items[id].start_since = min_u64(code->sites.items[id].start_since, since);
    code->sites.items[id].is_start = true;
    code->hot_sites.items[id].slow_flags |= SLOW_START;
}

/* Notes that `to` has run right after `from`, so that it is found at once the next time. */
static inline void code_link(struct code *code, uint32_t from, uint32_t to)
{
    struct hot_site *hot = &code->hot_sites.items[from];
    uint64_t pc = code->hot_sites.items[to].pc;
    /* A record of zeros reads as the same address again, or as address 0: those need a look. */
    if (pc && pc != hot->pc)
        hot->next[pc != hot->pc + hot->size] = to;
}

/* At the end of indexing: completes each site's `runs`. */
void code_finish(struct code *code);

/* Forgets what has run. */
void code_rewind(struct code *code);

/* All zeros for the first site at an address. */
const struct site_version *code_version(const struct code *code, uint32_t id);

static inline const struct insn *code_insn(const struct code *code, uint32_t id)
{
    return &code->insns.items[code->insn_ids.items[id]];
}

/* The disassembly, or "?". */
static inline const char *code_text(const struct code *code, uint32_t id)
{
    return code->texts.items + code->text_offsets.items[code->insn_ids.items[id]];
}
