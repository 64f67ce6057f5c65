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
    struct survey survey;
    const struct progress *progress;
    struct unpacker unpackers[2 * MOST_UNPACKERS + 2];
    atomic_bool has_bad_block;
    bool again;
    enum footing footing;
    uint64_t zeros_offset;
    size_t carried;
    uint8_t carry[BLOCK_HEADROOM]; /* the end of the block before */
};

ALWAYS_INLINE void count_run(struct code *code, const struct stride *stride)
{
    if (unlikely(!++((struct stride *)stride)->runs))
        code->spots.items[stride - code->strides.items].runs += UINT16_MAX + 1;
}

/*
 * A dash runs only records that it finds sound. True if the one that it stops at is sound too, and
 * needs no gap_cross().
 */
static bool dash_on(struct survey *survey)
{
    struct replay *replay = &survey->replay;
    struct code *code = &survey->trace->code;
    uint64_t first = replay->number;
    struct dash dash = dash_begin(replay, survey->limit, false);
    while (dash_run(&dash)) {
        count_run(code, dash.stride);
        if (!dash_advance(&dash))
            break;
    }
    return dash_end(&dash) && (replay->number == first || admit_is_plain(survey));
}

static void run(struct survey *survey)
{
    struct replay *replay = &survey->replay;
    struct code *code = &survey->trace->code;
    for (gap_cross(replay); dash_prepare(replay);) {
        if (dash_on(survey)) {
            count_run(code, &replay->strides[replay->spot]);
            machine_execute(replay, true);
            uint32_t next = machine_plain_successor(replay);
            if (next && admit_is_plain(survey)) {
                replay->spot = next;
                continue;
            }
        }
        uint32_t last = replay->step.spot;
        gap_cross(replay);
        if (replay->ready)
            code_link(code, last, replay->spot);
    }
}

/*
 * Runs until the survey's `stop`. What holds no instruction is no chunk: the next checkpoint has
 * it.
 */
static bool cut_chunk(struct survey *survey)
{
    struct trace *trace = survey->trace;
    struct replay *replay = &survey->replay;
    uint64_t first = replay->number;
    size_t first_sequel = trace->sequels.count;
    struct chunk chunk = { .checkpoint = trace->checkpoints.count,
                           .block = (uint32_t)survey->block,
                           .start = (int32_t)(replay->at - survey->bytes),
                           .first_call = (uint32_t)trace->calls.count };
    machine_reset(replay, first);
    if (chunk.start < 0 && !array_append(&trace->checkpoints, replay->at, -chunk.start))
        return machine_out_of_memory(replay);
    replay->threads.count = 0;
    survey->chunk_serial++;
    survey->stop = STOP_HUNGRY;
    survey->limit = min_u64(first + trace->grain.chunk_items,
                            survey->rehearsing ? trace->grain.rehearsed_items : NEVER);
    survey_admit_thread(survey, replay->thread);
    run(survey);
    if (!replay->failed)
        learn_lasting_calls(survey, first_sequel);
    chunk.end = (int32_t)(replay->at - survey->bytes);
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
    struct trace *trace = pass->survey.trace;
    bool plain = !trace_has(trace, HAS_BLOCKS | HAS_ONE_FRAME);
    losses_add(&trace->facts.losses, "byte %" PRIu64 "%s, before instruction %" PRIu64 ": %s",
               stream_offset + (plain ? HEADER_SIZE : 0),
               plain ? "" : " of the decompressed records", pass->survey.replay.number, what);
}

static void lose_footing(struct pass *pass, uint64_t stream_offset, const char *cause)
{
    char what[LOSS_MAX];
    snprintf(what, sizeof what, "%s, so all is skipped up to the next anchor", cause);
    report(pass, stream_offset, what);
    pass->survey.losses++;
    pass->footing = LOST;
}

/* False if the block has no place to read on from. */
static bool find_footing(struct pass *pass)
{
    struct survey *survey = &pass->survey;
    struct replay *replay = &survey->replay;
    if (pass->footing == IN_ZEROS) {
        while (replay->at < replay->end && !*replay->at)
            replay->at++;
        if (replay->at == replay->end)
            return false;
        lose_footing(pass, pass->zeros_offset, "zeros in place of records");
    }
    if (pass->footing == LOST) {
        if (!admit_anchor(survey, &replay->at))
            return false;
        survey_guess_thread(survey, anchor_register(replay->at, survey->trace->arch->sp));
        pass->footing = SOUND;
    }
    return true;
}

static bool read_records(struct pass *pass, struct task *task)
{
    struct survey *survey = &pass->survey;
    struct replay *replay = &survey->replay;
    while (find_footing(pass)) {
        if (!cut_chunk(survey)) {
            task->error = replay->error;
            return false;
        }
        pass->again =
            learn_habits_changed(survey) ||
            (survey->rehearsing && replay->number >= survey->trace->grain.rehearsed_items);
        if (pass->again || survey->stop == STOP_HUNGRY)
            break;
        if (survey->stop == STOP_STRAY) {
            survey_select(survey, survey->stray_thread);
        } else if (survey->stop == STOP_BAD) {
            lose_footing(pass, survey_stream_offset(survey, replay->at++), survey->fault);
        } else if (survey->stop == STOP_ZEROS) {
            pass->footing = IN_ZEROS;
            pass->zeros_offset = survey_stream_offset(survey, replay->at);
        }
        if (replay->failed) {
            task->error = replay->error;
            return false;
        }
        if (!task_continue(task))
            return false;
    }
    return true;
}

static bool unpack_block(void *context, size_t index, unsigned slot, struct error *error)
{
    struct pass *pass = context;
    if (blocks_read_first(&pass->survey.trace->blocks, index, &pass->unpackers[slot], error))
        return true;
    pass->has_bad_block = error->kind == ERROR_FAILED;
    return false;
}

static bool read_block(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct pass *pass = context;
    struct survey *survey = &pass->survey;
    struct replay *replay = &survey->replay;
    const struct block *blocks = survey->trace->blocks.list.items;
    size_t count = survey->trace->blocks.list.count;
    uint8_t *bytes = pass->unpackers[slot].bytes;
    if (blocks[index].follows_loss) {
        pass->carried = 0;
        lose_footing(pass, blocks[index].stream_offset, "records are missing");
    }
    replay->at = memcpy(bytes - pass->carried, pass->carry, pass->carried);
    replay->end = bytes + blocks[index].size;
    survey->block = index;
    survey->bytes = bytes;
    survey->is_last = index + 1 == count || blocks[index + 1].follows_loss;
    if (!read_records(pass, task))
        return false;
    if (!(*done = pass->again)) {
        pass->carried = replay->end - replay->at;
        memcpy(pass->carry, replay->at, pass->carried);
    }
    if (index + 1 == count && !pass->again && pass->footing == SOUND && pass->carried)
        report(pass, survey_stream_offset(survey, replay->at), "the last record is cut short");
    progress_tell(pass->progress, index + 1, count);
    return true;
}

/* Empties the index of all but its code. */
static bool begin_attempt(struct pass *pass, struct error *error)
{
    struct survey *survey = &pass->survey;
    struct trace *trace = survey->trace;
    survey->code_read = max_u64(survey->code_read, survey->replay.number);
    survey->replay.number = survey->losses = pass->carried = 0;
    pass->again = false;
    pass->footing = SOUND;
    trace->chunks.count = trace->firsts.count = trace->checkpoints.count = trace->calls.count = 0;
    trace->call_records.count = trace->sequels.count = trace->functions.count = 0;
    trace->threads.count = trace->image.count = trace->facts.losses.count = 0;
    learn_habits_again(survey);
    survey_free_threads(survey);
    learn_functions_again(survey);
    return (!survey->replay.failed && array_add(&trace->calls, 1) &&
            array_append(&trace->functions, (&(struct function){ .first = NEVER }), 1) &&
            survey_add_thread(survey)) ||
           fail_memory(error);
}

static int compare_sequels(const void *a, const void *b)
{
    return ORDER(((const struct sequel *)a)->number, ((const struct sequel *)b)->number);
}

static bool complete(struct pass *pass, struct error *error)
{
    struct trace *trace = pass->survey.trace;
    survey_end_threads(&pass->survey);
    code_count_runs(&trace->code);
    array_sort(&trace->sequels, compare_sequels);
    for (size_t id = 0; id < trace->code.spots.count; id++) {
        const struct spot *spot = &trace->code.spots.items[id];
        trace->facts.highest_pc = max_u64(trace->facts.highest_pc, spot->runs ? spot->pc : 0);
        trace->facts.codeless += trace->code.insns.items[id].size ? 0 : spot->runs;
    }
    trace->facts.ends_in_zeros = pass->footing == IN_ZEROS;
    return (!pass->survey.replay.failed &&
            array_append(&trace->firsts, &pass->survey.replay.number, 1)) ||
           fail_memory(error);
}

/*
 * Each habit changes once at most, but for missed vector diffs, which the layout's change undoes.
 */
static bool attempt_until_settled(struct pass *pass, unsigned threads, struct task *task)
{
    struct survey *survey = &pass->survey;
    struct pipeline pipeline = { unpack_block, read_block, pass };
    learn_first_habits(survey);
    survey->rehearsing = true;
    for (;;) {
        if (!begin_attempt(pass, &task->error) ||
            !pipeline_run(&pipeline, (unsigned)min_u64(threads, MOST_UNPACKERS),
                          survey->trace->blocks.list.count, task))
            return false;
        if (!pass->again && !survey->rehearsing)
            return complete(pass, &task->error);
        /* How far such an attempt got hangs on where a chunk ended, and the text must not. */
        survey->rehearsing = learn_habits_changed(survey);
        if (survey->rehearsing)
            learn_functions_afresh(survey);
    }
}

static void free_pass(struct pass *pass)
{
    struct survey *survey = &pass->survey;
    for (size_t i = 0; i < COUNT_OF(pass->unpackers); i++)
        unpacker_free(&pass->unpackers[i]);
    survey_free_threads(survey);
    map_free(&survey->function_ids);
    map_free(&survey->active);
    map_free(&survey->start_bits);
    map_free(&survey->start_groups);
    array_free(&survey->replay.calls);
    array_free(&survey->replay.call_records);
    array_free(&survey->replay.threads);
    if (survey->disassembler)
        disassembler_close(survey->disassembler);
    free(pass);
}

static bool survey_blocks(struct trace *trace, unsigned threads, const struct progress *progress,
                          bool *has_bad_block, struct task *task)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return fail_memory(&task->error);
    pass->progress = progress;
    pass->survey.trace = trace;
    pass->survey.replay.trace = trace;
    pass->survey.replay.survey = &pass->survey;
    trace_forget(trace);
    bool done = code_open(&trace->code, trace->arch, trace_has(trace, HAS_VECTORS), &task->error) &&
                (pass->survey.disassembler = disassembler_open(trace->arch, &task->error)) &&
                attempt_until_settled(pass, threads, task);
    *has_bad_block = pass->has_bad_block;
    free_pass(pass);
    return done;
}

bool trace_survey(struct trace *trace, unsigned threads, const struct progress *progress,
                  struct task *task)
{
    bool has_bad_block = false;
    if (!blocks_list(&trace->blocks, task))
        return false;
    if (survey_blocks(trace, threads, progress, &has_bad_block, task))
        return true;
    return has_bad_block && trace->blocks.trust != BLOCKS_PROVED &&
           blocks_prove(&trace->blocks, task) &&
           survey_blocks(trace, threads, progress, &has_bad_block, task);
}
