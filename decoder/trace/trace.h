/*
 * An instruction trace and its index, which is what one pass over it has learnt. The trace is cut
 * into chunks, and each has a checkpoint from which it can be replayed alone: see replay.h. Once
 * indexed it is constant, and any thread may read it.
 */
#pragma once

#include "decoder/abi/syscall.h"
#include "decoder/base/chunk_sizes.h"
#include "decoder/base/progress.h"
#include "decoder/qbdt/annotation.h"
#include "decoder/qbdt/apis.h"
#include "decoder/qbdt/blocks.h"
#include "decoder/qbdt/record.h"
#include "decoder/trace/call.h"
#include "decoder/trace/code.h"
#include "decoder/trace/modules.h"

enum vector_layout { LAYOUT_UNSAID, LAYOUT_PAIRS, LAYOUT_HALVES };

struct trace_options {
    const char *path, *image, *symbols;
    const char *log_format; /* if the file is another tracer's log; NULL to tell from its text */
    struct module_options modules;
    bool runtime_addresses, nocache;
    enum vector_layout vectors;
    struct chunk_sizes chunk_sizes;
};

struct chunk {
    uint64_t checkpoint; /* where in `checkpoints` */
    uint32_t block;
    int32_t start, end; /* in the block; the bytes before 0 are the first of the checkpoint */
    uint32_t first_call, end_call; /* the stored calls that begin in it */
};

enum {
    NO_FUNCTION = 0 /* holds the instructions whose address is not known */,
    STUB_OF_OBJC = UINT16_MAX
};

struct function {
    uint64_t pc;
    uint64_t calls, own, total, first;
    uint64_t used;                     /* registers that it was seen to read before writing them */
    uint16_t stub_api, stub_arguments; /* the API that it merely jumps to, or 0 */
    bool is_no_stub;
};

enum { MAX_TRACED_THREADS = 1 << 16 };

struct traced_thread {
    uint64_t id, instructions;
    bool has_id;
};

/* What followed an instruction, where that lies beyond its chunk or its thread's turn. */
struct deferred_outcome {
    uint64_t number;
    uint32_t call;
    bool taken;
};

/* Just before instruction `number`, its thread switched to the stack that has `call` on top. */
struct resumption {
    uint64_t number;
    uint32_t call;
};

struct image_part {
    uint64_t address, stream_offset, size;
};

/* A range of memory that a system call or an outside call read or wrote: see transfers.h. */
struct transfer {
    uint64_t number;      /* of the instruction that made the call */
    uint64_t done_before; /* the next instruction of any thread; a blocking call ends late */
    uint64_t address, length;
    uint64_t stream_offset; /* of its bytes */
    uint32_t byte_count;    /* how many of the first bytes the trace has */
    bool is_write;
};

/* Code that the trace leaves out may have changed this memory just before instruction `number`. */
struct memory_gap {
    uint64_t number, address;
    uint64_t length; /* 0 for anywhere */
};

/* A line for info.txt that the trace holds. The text is raw, and ends in a NUL. */
struct info_line {
    enum info_type type;
    const char *text;
};

/* What the records must be taken to mean. Each is a guess until the records show otherwise. */
struct quirks {
    uint64_t silent;   /* registers that are never in a diff */
    bool vector_pairs; /* or halves */
    bool vectors_missed;
};

struct trace_facts {
    struct quirks quirks;
    bool vector_layout_proved;
    /* A vector was written with no diff, and no anchor shows that this means it kept its value. */
    bool vector_diffs_unproved;
    bool has_doubtful_api, has_missed_results;
    uint64_t results_since; /* from which instruction on system calls are known to have diffs */
    uint64_t highest_pc;
    uint64_t codeless; /* executed instructions whose bytes are not known */
    bool ends_in_zeros;
    struct losses losses; /* in the records; those of the container are in `blocks` */
};

struct trace {
    struct file file;
    struct text_log *log;  /* if the file is another tracer's log */
    struct file converted; /* that log as QBDT, once it has been converted */
    bool nocache;
    struct header header;
    const struct arch *arch;
    const struct abi *abi;
    struct record_layout layout;
    struct modules *modules;
    bool runtime_addresses;
    enum vector_layout vectors;
    struct chunk_sizes chunk_sizes; /* with the defaults filled in */

    struct blocks blocks;
    struct code code;
    struct trace_facts facts;
    ARRAY(struct chunk) chunks;
    ARRAY(uint64_t) firsts; /* each chunk's first instruction, then the number of instructions */
    ARRAY(uint8_t) checkpoints;
    ARRAY(struct call) calls; /* those that outlast a chunk; the first is no call */
    ARRAY(uint8_t) call_records;
    ARRAY(struct deferred_outcome) deferred; /* by number */
    ARRAY(struct resumption) resumptions;    /* by number */
    ARRAY(struct function) functions;
    ARRAY(struct traced_thread) threads;
    ARRAY(struct image_part) image;       /* in the order of the file */
    ARRAY(struct transfer) transfers;     /* by number */
    ARRAY(struct memory_gap) memory_gaps; /* by number */
    ARRAY(char) info;                     /* see trace_next_info() */

    struct replay_pool *pool;
};

/* Reads the header and the block index, and the image and symbols. Messages name the file. */
struct trace *trace_open(const struct trace_options *options, struct error *error);
void trace_close(struct trace *trace);

/* If the file is a log, converts it or finds it converted. Call it before the key and the index. */
bool trace_convert(struct trace *trace, unsigned threads, const struct progress *progress,
                   struct task *task);

/* Builds the index. */
bool trace_index(struct trace *trace, unsigned threads, const struct progress *progress,
                 struct task *task);

/* The key to a saved index, from every byte of the file and every option. */
bool trace_key(const struct trace *trace, unsigned threads, uint64_t *key, struct task *task);

void trace_saved(struct trace *trace, struct saved *saved);

/* Drops the index, or as much of one as was loaded. */
void trace_forget(struct trace *trace);

/* Whether qbdtfs wrote the trace, so that its diffs are complete and its threads in time order. */
static inline bool trace_is_annotated(const struct trace *trace)
{
    return trace->blocks.is_annotated;
}

/* Steps through the stored lines of info.txt. `cursor` starts at 0. */
static inline bool trace_next_info(const struct trace *trace, size_t *cursor,
                                   struct info_line *line)
{
    if (*cursor >= trace->info.count)
        return false;
    const char *stored = trace->info.items + *cursor;
    *line = (struct info_line){ (enum info_type)stored[0], stored + 1 };
    *cursor += strlen(line->text) + 2;
    return true;
}

static inline uint64_t trace_length(const struct trace *trace)
{
    return trace->firsts.items[trace->chunks.count];
}

static inline size_t trace_chunk_of(const struct trace *trace, uint64_t number)
{
    return count_at_most(trace->firsts.items, trace->chunks.count, number) - 1;
}

/* Site ids run from NO_SITE to one less than this. */
static inline size_t trace_site_count(const struct trace *trace)
{
    return trace->code.sites.count;
}

static inline const struct site *trace_site(const struct trace *trace, uint32_t site)
{
    return &trace->code.sites.items[site];
}

/* The decoded instruction. Its size is 0 if the trace does not have it. */
static inline const struct insn *trace_insn(const struct trace *trace, uint32_t site)
{
    return code_insn(&trace->code, site);
}

/* Sites with the same instruction and disassembly share an id, which is below the count. */
static inline uint32_t trace_insn_id(const struct trace *trace, uint32_t site)
{
    return trace->code.insn_ids.items[site];
}

static inline size_t trace_insn_count(const struct trace *trace)
{
    return trace->code.insns.count;
}

/* Whether steps.h may give a run of the site as a plain step. */
static inline bool trace_site_may_be_plain(const struct trace *trace, uint32_t site)
{
    return trace->code.hot_sites.items[site].has_few_operands;
}

/* The disassembly, or "?". */
static inline const char *trace_disassembly(const struct trace *trace, uint32_t site)
{
    return code_text(&trace->code, site);
}

/* The site in force at `pc` for instruction `number`, or NO_SITE. */
static inline uint32_t trace_find_site(const struct trace *trace, uint64_t pc, uint64_t number)
{
    return code_find(&trace->code, pc, number);
}

static inline bool trace_has(const struct trace *trace, enum header_flag flag)
{
    return trace->header.flags & flag;
}

/* Whether a call's target lies in the module, whose size the header does not give. */
bool trace_holds_target(const struct trace *trace, const struct call *call);

/* The library function that an id in a `struct api_record` or a `stub_api` stands for. */
static inline struct api trace_api(const struct trace *trace, unsigned id, unsigned argument_count)
{
    return api_identify(&trace->header, id, argument_count);
}

/* The name, arguments and error of a system call. */
struct syscall trace_syscall(const struct trace *trace, const struct call *call);

/* The ABI of a system call made at `site`. The header may not say; `number` is 0 if not known. */
const struct abi *trace_syscall_abi(const struct trace *trace, uint32_t site, uint64_t number);

/* The registers that held a system call's arguments. */
static inline const uint8_t *trace_syscall_slots(const struct trace *trace, const struct call *call)
{
    return syscall_slots(trace->abi, call->flags & CALL_INDIRECT);
}
