#include "decoder/trace/index/indexer.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/parallel.h"
#include "decoder/trace/index/descriptions.h"
#include "decoder/trace/index/sites.h"
#include "decoder/trace/index/validation.h"
#include "decoder/trace/replay/fast_path.h"

enum {
    MOST_UNPACKERS = 8, /* more cannot help one replay */
};

/* Whether the cursor is known to be at the start of a record. */
enum sync { IN_SYNC, IN_ZEROS, LOST };

struct pass {
    struct indexer indexer;
    const struct progress *progress;
    struct unpacker unpackers[2 * MOST_UNPACKERS + 2];
    atomic_bool has_bad_block;
    bool again;
    enum sync sync;
    uint64_t zeros_offset;
    size_t carried;
    uint8_t carry[BLOCK_HEADROOM]; /* the end of the block before */
};

static bool accepts_record(struct indexer *indexer)
{
    return validate_plain_inst(indexer) || validate_record(indexer);
}

static const struct observer observer = {
    .accepts_record = accepts_record,
    .description = descriptions_take,
    .switch_thread = threads_switch,
    .names_thread = threads_name_first,
    .unknown_address = sites_add_unknown,
    .before_arrival = functions_before_arrival,
    .after_arrival = functions_after_arrival,
    .anchor = quirks_see_anchor,
    .unexpected_diffs = quirks_see_diffs,
    .vector_writes = quirks_see_vector_writes,
    .syscall_result = quirks_see_syscall,
    .function_start = functions_add_start,
    .root_in_function = functions_see_root,
    .possible_tail_call = functions_judge_jump,
    .call_target = functions_see_call_target,
    .call_was_jump = functions_see_false_call,
    .call_begins = functions_begin_call,
    .call_ends = functions_end_call,
    .call_named = functions_see_api,
    .stored_call = calls_get_stored,
    .store_record = calls_store_record,
    .late_outcome = calls_defer_outcome,
    .stack_suspended = calls_suspend_stack,
    .find_suspended = calls_find_suspended,
    .stack_resumed = functions_resume_stack,
};

ALWAYS_INLINE void count_run(struct code *code, struct hot_site *hot_sites, uint32_t site)
{
    if (unlikely(!++hot_sites[site].runs))
        code->sites.items[site].runs += UINT16_MAX + 1;
}

/*
 * The fast path runs only records that it finds sound. True if the one that it stops at is sound
 * too, and needs no dispatch_records().
 */
static bool fast_path_on(struct indexer *indexer)
{
    struct replay *replay = &indexer->replay;
    struct code *code = &indexer->trace->code;
    struct hot_site *hot_sites = code->hot_sites.items;
    uint64_t first = replay->number;
    struct fast_path fast;
    fast_path_begin(&fast, replay, indexer->limit, false);
    while (fast_path_run(&fast)) {
        count_run(code, hot_sites, fast.step.site);
        if (!fast_path_advance(&fast))
            break;
    }
    return fast_path_end(&fast) && (replay->number == first || validate_plain_inst(indexer));
}

static void run(struct indexer *indexer)
{
    struct replay *replay = &indexer->replay;
    struct code *code = &indexer->trace->code;
    for (dispatch_records(replay); fast_path_prepare(replay);) {
        if (fast_path_on(indexer)) {
            count_run(code, code->hot_sites.items, replay->site);
            machine_execute(replay, true);
            uint32_t next = machine_plain_successor(replay);
            if (next && validate_plain_inst(indexer)) {
                replay->site = next;
                continue;
            }
        }
        uint32_t last = replay->step.site;
        dispatch_records(replay);
        if (replay->ready)
            code_link(code, last, replay->site);
    }
}

/*
 * Runs until the indexer's `stop`. What holds no instruction is no chunk: the next checkpoint has
 * it.
 */
static bool cut_chunk(struct indexer *indexer)
{
    struct trace *trace = indexer->trace;
    struct replay *replay = &indexer->replay;
    uint64_t first = replay->number;
    struct chunk_start start = { trace->deferred.count, trace->resumptions.count };
    struct chunk chunk = { .checkpoint = trace->checkpoints.count,
                           .block = (uint32_t)indexer->block,
                           .start = (int32_t)(replay->cursor.at - indexer->bytes),
                           .first_call = (uint32_t)trace->calls.count };
    machine_reset(replay, first);
    if (chunk.start < 0 && !array_append(&trace->checkpoints, replay->cursor.at, -chunk.start))
        return machine_out_of_memory(replay);
    replay->threads.count = 0;
    indexer->chunk_serial++;
    indexer->stop = STOP_NEEDS_BLOCK;
    indexer->limit = min_u64(first + trace->chunk_sizes.chunk_items,
                             indexer->in_prepass ? trace->chunk_sizes.prepass_items : NEVER);
    threads_enter(indexer, replay->thread);
    run(indexer);
    if (!replay->failed)
        calls_store_lasting(indexer, start);
    chunk.end = (int32_t)(replay->cursor.at - indexer->bytes);
    chunk.end_call = (uint32_t)trace->calls.count;
    if (replay->number == first)
        trace->checkpoints.count = chunk.checkpoint;
    else if (!array_append(&trace->chunks, &chunk, 1) || !array_append(&trace->firsts, &first, 1))
        machine_out_of_memory(replay);
    return !replay->failed;
}

/* Notes damage at a place in the record stream, which in a plain file is one in the file too. */
static void report(struct pass *pass, uint64_t stream_offset, const char *what)
{
    struct trace *trace = pass->indexer.trace;
    bool plain = !trace_has(trace, HAS_BLOCKS | HAS_ONE_FRAME);
    losses_add(&trace->facts.losses, "byte %" PRIu64 "%s, before instruction %" PRIu64 ": %s",
               stream_offset + (plain ? HEADER_SIZE : 0),
               plain ? "" : " of the decompressed records", pass->indexer.replay.number, what);
}

static void lose_sync(struct pass *pass, uint64_t stream_offset, const char *cause)
{
    char what[LOSS_MAX];
    snprintf(what, sizeof what, "%s, so all is skipped up to the next anchor", cause);
    report(pass, stream_offset, what);
    pass->indexer.losses++;
    suspended_stacks_free(&pass->indexer.suspended);
    pass->sync = LOST;
}

/* False if the block has no place to read on from. */
static bool find_sync(struct pass *pass)
{
    struct indexer *indexer = &pass->indexer;
    struct replay *replay = &indexer->replay;
    if (pass->sync == IN_ZEROS) {
        while (replay->cursor.at < replay->cursor.end && !*replay->cursor.at)
            replay->cursor.at++;
        if (replay->cursor.at == replay->cursor.end)
            return false;
        lose_sync(pass, pass->zeros_offset, "zeros in place of records");
    }
    if (pass->sync == LOST) {
        bool knows_thread = false;
        if (trace_is_annotated(indexer->trace) && replay->cursor.at == indexer->bytes
                ? !skip_to_anchor(indexer, &knows_thread)
                : !find_sound_anchor(indexer, &replay->cursor.at))
            return false;
        if (!knows_thread)
            threads_guess(indexer, anchor_register(replay->cursor.at, indexer->trace->arch->sp));
        pass->sync = IN_SYNC;
    }
    return true;
}

static bool read_records(struct pass *pass, struct task *task)
{
    struct indexer *indexer = &pass->indexer;
    struct replay *replay = &indexer->replay;
    while (find_sync(pass)) {
        if (!cut_chunk(indexer)) {
            task->error = replay->error;
            return false;
        }
        pass->again =
            quirks_changed(indexer) ||
            (indexer->in_prepass && replay->number >= indexer->trace->chunk_sizes.prepass_items);
        if (pass->again || indexer->stop == STOP_NEEDS_BLOCK)
            break;
        if (indexer->stop == STOP_OTHER_THREAD) {
            threads_select(indexer, indexer->other_thread);
        } else if (indexer->stop == STOP_BAD) {
            lose_sync(pass, indexer_stream_offset(indexer, replay->cursor.at++), indexer->fault);
        } else if (indexer->stop == STOP_ZEROS) {
            pass->sync = IN_ZEROS;
            pass->zeros_offset = indexer_stream_offset(indexer, replay->cursor.at);
        }
        if (replay->failed) {
            task->error = replay->error;
            return false;
        }
        if (!task_continue(task))
            return false;
    }
    if (replay->failed)
        task->error = replay->error;
    return !replay->failed;
}

static bool unpack_block(void *context, size_t index, unsigned slot, struct error *error)
{
    struct pass *pass = context;
    if (blocks_read_first(&pass->indexer.trace->blocks, index, &pass->unpackers[slot], error))
        return true;
    pass->has_bad_block = error->kind == ERROR_FAILED;
    return false;
}

static bool read_block(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct pass *pass = context;
    struct indexer *indexer = &pass->indexer;
    struct replay *replay = &indexer->replay;
    const struct block *blocks = indexer->trace->blocks.list.items;
    size_t count = indexer->trace->blocks.list.count;
    uint8_t *bytes = pass->unpackers[slot].bytes;
    if (!blocks_place(&indexer->trace->blocks, index, &task->error))
        return false;
    if (blocks[index].follows_loss) {
        pass->carried = 0;
        lose_sync(pass, blocks[index].stream_offset, "records are missing");
    }
    replay->cursor.at = memcpy(bytes - pass->carried, pass->carry, pass->carried);
    replay->cursor.end = bytes + blocks[index].unpacked_size;
    indexer->block = index;
    indexer->bytes = bytes;
    indexer->is_last = index + 1 == count || blocks[index + 1].follows_loss;
    if (!read_records(pass, task))
        return false;
    if (!(*done = pass->again)) {
        pass->carried = replay->cursor.end - replay->cursor.at;
        memcpy(pass->carry, replay->cursor.at, pass->carried);
    }
    if (index + 1 == count && !pass->again && pass->sync == IN_SYNC && pass->carried)
        report(pass, indexer_stream_offset(indexer, replay->cursor.at),
               "the last record is cut short");
    progress_tell(pass->progress, index + 1, count);
    return true;
}

/* Empties the index of all but its code. */
static bool begin_attempt(struct pass *pass, struct error *error)
{
    struct indexer *indexer = &pass->indexer;
    struct trace *trace = indexer->trace;
    indexer->code_read = max_u64(indexer->code_read, indexer->replay.number);
    indexer->replay.number = indexer->losses = pass->carried = 0;
    pass->again = false;
    pass->sync = IN_SYNC;
    trace->chunks.count = trace->firsts.count = trace->checkpoints.count = trace->calls.count = 0;
    trace->call_records.count = trace->deferred.count = trace->functions.count = 0;
    trace->threads.count = trace->image.count = trace->facts.losses.count = 0;
    trace->transfers.count = trace->memory_gaps.count = trace->info.count = 0;
    trace->resumptions.count = 0;
    quirks_apply(indexer);
    threads_free(&indexer->threads);
    suspended_stacks_free(&indexer->suspended);
    functions_rewind(indexer);
    return (!indexer->replay.failed && array_add(&trace->calls, 1) &&
            array_append(&trace->functions, (&(struct function){ .first = NEVER }), 1) &&
            threads_add(indexer)) ||
           fail_memory(error);
}

static int compare_deferred(const void *a, const void *b)
{
    return ORDER(((const struct deferred_outcome *)a)->number,
                 ((const struct deferred_outcome *)b)->number);
}

static bool complete(struct pass *pass, struct error *error)
{
    struct trace *trace = pass->indexer.trace;
    threads_finish(&pass->indexer);
    code_finish(&trace->code);
    array_sort(&trace->deferred, compare_deferred);
    descriptions_finish(&pass->indexer);
    quirks_finish(&pass->indexer);
    for (size_t id = 0; id < trace->code.sites.count; id++) {
        const struct site *site = &trace->code.sites.items[id];
        trace->facts.highest_pc = max_u64(trace->facts.highest_pc, site->runs ? site->pc : 0);
        trace->facts.codeless += trace_insn(trace, id)->size ? 0 : site->runs;
    }
    trace->facts.ends_in_zeros = pass->sync == IN_ZEROS;
    if (pass->indexer.replay.failed ||
        !array_append(&trace->firsts, &pass->indexer.replay.number, 1))
        return fail_memory(error);
    bool finished = modules_finish(trace->modules, error);
    return finished;
}

/*
 * Each quirk changes once at most, but for missed vector diffs, which the layout's change undoes.
 */
static bool attempt_until_settled(struct pass *pass, unsigned threads, struct task *task)
{
    struct indexer *indexer = &pass->indexer;
    struct pipeline pipeline = { unpack_block, read_block, pass };
    quirks_guess(indexer);
    indexer->in_prepass = true;
    for (;;) {
        if (!begin_attempt(pass, &task->error) ||
            !pipeline_run(&pipeline, (unsigned)min_u64(threads, MOST_UNPACKERS),
                          indexer->trace->blocks.list.count, task))
            return false;
        if (!pass->again && !indexer->in_prepass)
            return complete(pass, &task->error);
        /* How far such an attempt got hangs on where a chunk ended, and the text must not. */
        indexer->in_prepass = quirks_changed(indexer);
        if (indexer->in_prepass)
            functions_forget(indexer);
    }
}

static void free_pass(struct pass *pass)
{
    struct indexer *indexer = &pass->indexer;
    for (size_t i = 0; i < COUNT_OF(pass->unpackers); i++)
        unpacker_free(&pass->unpackers[i]);
    threads_free(&indexer->threads);
    functions_free(&indexer->functions);
    suspended_stacks_free(&indexer->suspended);
    array_free(&indexer->replay.calls.list);
    array_free(&indexer->replay.calls.records);
    array_free(&indexer->replay.threads);
    if (indexer->disassembler)
        disassembler_close(indexer->disassembler);
    free(pass);
}

static bool index_blocks(struct trace *trace, unsigned threads, const struct progress *progress,
                         bool *has_bad_block, struct task *task)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return fail_memory(&task->error);
    pass->progress = progress;
    pass->indexer.trace = trace;
    pass->indexer.replay.trace = trace;
    pass->indexer.replay.observer = &observer;
    pass->indexer.replay.indexer = &pass->indexer;
    trace_forget(trace);
    bool done = code_open(&trace->code, trace->abi, trace_has(trace, HAS_VECTORS),
                          trace_is_annotated(trace), &task->error) &&
                (pass->indexer.disassembler = disassembler_open(trace->arch, &task->error)) &&
                attempt_until_settled(pass, threads, task);
    *has_bad_block = pass->has_bad_block;
    free_pass(pass);
    return done;
}

bool trace_index(struct trace *trace, unsigned threads, const struct progress *progress,
                 struct task *task)
{
    bool has_bad_block = false;
    if (!blocks_list(&trace->blocks, task))
        return false;
    if (index_blocks(trace, threads, progress, &has_bad_block, task))
        return true;
    return has_bad_block && trace->blocks.trust != BLOCKS_PROVED &&
           blocks_prove(&trace->blocks, task) &&
           index_blocks(trace, threads, progress, &has_bad_block, task);
}
