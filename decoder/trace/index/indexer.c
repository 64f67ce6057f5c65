#include "decoder/trace/index/indexer.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/parallel.h"
#include "decoder/trace/index/learn.h"
#include "decoder/trace/index/validation.h"
#include "decoder/trace/replay/fast_path.h"

enum {
    MOST_UNPACKERS = 8, /* more cannot help one replay */
};

/* How the bytes at hand are being read. */
enum footing { SOUND, IN_ZEROS, LOST };

struct pass {
    struct indexer indexer;
    const struct progress *progress;
    struct unpacker unpackers[2 * MOST_UNPACKERS + 2];
    atomic_bool has_bad_block;
    bool again;
    enum footing footing;
    uint64_t zeros_offset;
    size_t carried;
    uint8_t carry[BLOCK_HEADROOM]; /* the end of the block before */
};

ALWAYS_INLINE void count_run(struct code *code, const struct hot_site *hot)
{
    if (unlikely(!++((struct hot_site *)hot)->runs))
        code->sites.items[hot - code->hot_sites.items].runs += UINT16_MAX + 1;
}

/*
 * The fast path runs only records that it finds sound. True if the one that it stops at is sound
 * too, and needs no dispatch_records().
 */
static bool fast_path_on(struct indexer *indexer)
{
    struct replay *replay = &indexer->replay;
    struct code *code = &indexer->trace->code;
    uint64_t first = replay->number;
    struct fast_path fast = fast_path_begin(replay, indexer->limit, false);
    while (fast_path_run(&fast)) {
        count_run(code, fast.hot);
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
            count_run(code, &replay->hot_sites[replay->site]);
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
    size_t first_deferred = trace->deferred.count;
    struct chunk chunk = { .checkpoint = trace->checkpoints.count,
                           .block = (uint32_t)indexer->block,
                           .start = (int32_t)(replay->at - indexer->bytes),
                           .first_call = (uint32_t)trace->calls.count };
    machine_reset(replay, first);
    if (chunk.start < 0 && !array_append(&trace->checkpoints, replay->at, -chunk.start))
        return machine_out_of_memory(replay);
    replay->threads.count = 0;
    indexer->chunk_serial++;
    indexer->stop = STOP_HUNGRY;
    indexer->limit = min_u64(first + trace->chunk_sizes.chunk_items,
                             indexer->in_prepass ? trace->chunk_sizes.prepass_items : NEVER);
    indexer_enter_thread(indexer, replay->thread);
    run(indexer);
    if (!replay->failed)
        learn_lasting_calls(indexer, first_deferred);
    chunk.end = (int32_t)(replay->at - indexer->bytes);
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

static void lose_footing(struct pass *pass, uint64_t stream_offset, const char *cause)
{
    char what[LOSS_MAX];
    snprintf(what, sizeof what, "%s, so all is skipped up to the next anchor", cause);
    report(pass, stream_offset, what);
    pass->indexer.losses++;
    pass->footing = LOST;
}

/*
 * A block of an annotated trace starts with a whole record, so after a loss its records can be read
 * up to the first anchor. Those that describe code or name the thread still count.
 */
static bool skip_to_anchor(struct indexer *indexer, bool *knows_thread)
{
    struct replay *replay = &indexer->replay;
    size_t size;
    const char *fault;
    for (const uint8_t *record; (record = replay->at) < replay->end && !replay->failed;
         replay->at += size) {
        if (record_check(&indexer->trace->layout, record, replay->end - record, &size, &fault) !=
            RECORD_SOUND)
            return find_sound_anchor(indexer, &replay->at);
        switch (record[0]) {
        case RECORD_ANCHOR: return true;
        case RECORD_THREAD:
            indexer_select(indexer, record_address(record));
            *knows_thread = true;
            break;
        case RECORD_CODE: learn_record(indexer, record); break;
        case ANNOTATION_INFO:
        case ANNOTATION_MODULE:
        case ANNOTATION_UNLOAD:
        case ANNOTATION_SYMBOLS:
        case ANNOTATION_CODE_TEXT: learn_annotation(indexer, record); break;
        default: break;
        }
    }
    return false;
}

/* False if the block has no place to read on from. */
static bool find_footing(struct pass *pass)
{
    struct indexer *indexer = &pass->indexer;
    struct replay *replay = &indexer->replay;
    if (pass->footing == IN_ZEROS) {
        while (replay->at < replay->end && !*replay->at)
            replay->at++;
        if (replay->at == replay->end)
            return false;
        lose_footing(pass, pass->zeros_offset, "zeros in place of records");
    }
    if (pass->footing == LOST) {
        bool knows_thread = false;
        if (trace_is_annotated(indexer->trace) && replay->at == indexer->bytes
                ? !skip_to_anchor(indexer, &knows_thread)
                : !find_sound_anchor(indexer, &replay->at))
            return false;
        if (!knows_thread)
            indexer_guess_thread(indexer, anchor_register(replay->at, indexer->trace->arch->sp));
        pass->footing = SOUND;
    }
    return true;
}

static bool read_records(struct pass *pass, struct task *task)
{
    struct indexer *indexer = &pass->indexer;
    struct replay *replay = &indexer->replay;
    while (find_footing(pass)) {
        if (!cut_chunk(indexer)) {
            task->error = replay->error;
            return false;
        }
        pass->again =
            learn_quirks_changed(indexer) ||
            (indexer->in_prepass && replay->number >= indexer->trace->chunk_sizes.prepass_items);
        if (pass->again || indexer->stop == STOP_HUNGRY)
            break;
        if (indexer->stop == STOP_STRAY) {
            indexer_select(indexer, indexer->stray_thread);
        } else if (indexer->stop == STOP_BAD) {
            lose_footing(pass, indexer_stream_offset(indexer, replay->at++), indexer->fault);
        } else if (indexer->stop == STOP_ZEROS) {
            pass->footing = IN_ZEROS;
            pass->zeros_offset = indexer_stream_offset(indexer, replay->at);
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
        lose_footing(pass, blocks[index].stream_offset, "records are missing");
    }
    replay->at = memcpy(bytes - pass->carried, pass->carry, pass->carried);
    replay->end = bytes + blocks[index].unpacked_size;
    indexer->block = index;
    indexer->bytes = bytes;
    indexer->is_last = index + 1 == count || blocks[index + 1].follows_loss;
    if (!read_records(pass, task))
        return false;
    if (!(*done = pass->again)) {
        pass->carried = replay->end - replay->at;
        memcpy(pass->carry, replay->at, pass->carried);
    }
    if (index + 1 == count && !pass->again && pass->footing == SOUND && pass->carried)
        report(pass, indexer_stream_offset(indexer, replay->at), "the last record is cut short");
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
    pass->footing = SOUND;
    trace->chunks.count = trace->firsts.count = trace->checkpoints.count = trace->calls.count = 0;
    trace->call_records.count = trace->deferred.count = trace->functions.count = 0;
    trace->threads.count = trace->image.count = trace->facts.losses.count = 0;
    trace->transfers.count = trace->memory_gaps.count = trace->info.count = 0;
    learn_quirks_again(indexer);
    indexer_free_threads(indexer);
    learn_functions_again(indexer);
    return (!indexer->replay.failed && array_add(&trace->calls, 1) &&
            array_append(&trace->functions, (&(struct function){ .first = NEVER }), 1) &&
            indexer_add_thread(indexer)) ||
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
    indexer_end_threads(&pass->indexer);
    code_count_runs(&trace->code);
    array_sort(&trace->deferred, compare_deferred);
    learn_annotations_complete(&pass->indexer);
    for (size_t id = 0; id < trace->code.sites.count; id++) {
        const struct site *site = &trace->code.sites.items[id];
        trace->facts.highest_pc = max_u64(trace->facts.highest_pc, site->runs ? site->pc : 0);
        trace->facts.codeless += trace->code.insns.items[id].size ? 0 : site->runs;
    }
    trace->facts.ends_in_zeros = pass->footing == IN_ZEROS;
    if (pass->indexer.replay.failed ||
        !array_append(&trace->firsts, &pass->indexer.replay.number, 1))
        return fail_memory(error);
    bool finished = modules_finish(trace->modules, error);
    trace->symbols = modules_item(trace->modules, MAIN_MODULE)->symbols;
    return finished;
}

/*
 * Each quirk changes once at most, but for missed vector diffs, which the layout's change undoes.
 */
static bool attempt_until_settled(struct pass *pass, unsigned threads, struct task *task)
{
    struct indexer *indexer = &pass->indexer;
    struct pipeline pipeline = { unpack_block, read_block, pass };
    learn_first_quirks(indexer);
    indexer->in_prepass = true;
    for (;;) {
        if (!begin_attempt(pass, &task->error) ||
            !pipeline_run(&pipeline, (unsigned)min_u64(threads, MOST_UNPACKERS),
                          indexer->trace->blocks.list.count, task))
            return false;
        if (!pass->again && !indexer->in_prepass)
            return complete(pass, &task->error);
        /* How far such an attempt got hangs on where a chunk ended, and the text must not. */
        indexer->in_prepass = learn_quirks_changed(indexer);
        if (indexer->in_prepass)
            learn_functions_afresh(indexer);
    }
}

static void free_pass(struct pass *pass)
{
    struct indexer *indexer = &pass->indexer;
    for (size_t i = 0; i < COUNT_OF(pass->unpackers); i++)
        unpacker_free(&pass->unpackers[i]);
    indexer_free_threads(indexer);
    map_free(&indexer->function_ids);
    map_free(&indexer->active);
    map_free(&indexer->start_bits);
    map_free(&indexer->start_groups);
    array_free(&indexer->replay.calls);
    array_free(&indexer->replay.call_records);
    array_free(&indexer->replay.threads);
    if (indexer->disassembler)
        disassembler_close(indexer->disassembler);
    free(pass);
}

static bool indexer_blocks(struct trace *trace, unsigned threads, const struct progress *progress,
                           bool *has_bad_block, struct task *task)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return fail_memory(&task->error);
    pass->progress = progress;
    pass->indexer.trace = trace;
    pass->indexer.replay.trace = trace;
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
    if (indexer_blocks(trace, threads, progress, &has_bad_block, task))
        return true;
    return has_bad_block && trace->blocks.trust != BLOCKS_PROVED &&
           blocks_prove(&trace->blocks, task) &&
           indexer_blocks(trace, threads, progress, &has_bad_block, task);
}
