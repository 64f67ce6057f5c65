/* calls/decoded.txt: follows memory through a chunk, so that each call can show its buffers. */
#include "decoder/analysis/memory/distant_peek.h"
#include "decoder/analysis/memory/event_stream.h"
#include "decoder/trace/steps.h"
#include "views/execution/decoded_line.h"
#include "views/execution/memory/memory.h"
#include "views/execution/views.h"

enum {
    REMEMBERED_PAGES = 1 << 16,
    /* How many chunks the whole file may replay for bytes that a call's own chunk does not show. */
    DISTANT_CHUNKS = 1024,
};

struct decoder {
    struct decoded_call decoded;
    struct contents contents;
    struct distant_peek distant;
    struct peek peek;
    bool awaits_writes; /* the call has begun, and memory is still as it was before it */
};

static void fill(void *context, enum peek_time time, uint64_t address, int16_t *values, size_t size)
{
    struct decoder *decoder = context;
    contents_fill(&decoder->contents, address, values, size);
    size_t known = 0;
    while (known < size && values[known] > 0)
        known++;
    const struct peek *distant =
        known < size && values[known] == UNKNOWN_BYTE
            ? distant_peek_at(&decoder->distant, decoder->decoded.call->first)
            : NULL;
    if (distant)
        distant->fill(distant->context, time, address + known, values + known, size - known);
}

static void spell_inputs(struct decoder *decoder)
{
    if (decoder->awaits_writes)
        decoded_call_spell(&decoder->decoded, PEEK_BEFORE);
    decoder->awaits_writes = false;
}

/* A call's reads come first, and may tell its strings. So inputs are spelled at its first write. */
static void visit(void *context, const struct memory_event *event)
{
    struct decoder *decoder = context;
    if (!event->access && event->role != MEM_READ && event->role != MEM_ALLOCATED)
        spell_inputs(decoder);
    contents_take(&decoder->contents, event);
}

static void begin_call(void *context, uint32_t call, const struct effects *effects)
{
    (void)call;
    struct decoder *decoder = context;
    struct decoded_call *decoded = &decoder->decoded;
    /* The table of effects knows the plain name behind one such as __memcpy_avx_unaligned. */
    if (!decoded->prototype && effects->name && decoded->named.name)
        decoded->prototype = prototype_find(decoded->named.observed.abi, effects->name,
                                            decoded->named.observed.is_system);
    decoder->awaits_writes = true;
}

static void take_call(struct decoder *decoder, struct event_stream *stream, const struct step *step,
                      struct text *out)
{
    struct decoded_call *decoded = &decoder->decoded;
    decoded->call = replay_call(decoded->replay, step->outgoing);
    call_observe(decoded->execution->trace, decoded->replay, decoded->call, step->after,
                 &decoded->named);
    decoded->prototype = decoded->named.name
                             ? prototype_find(decoded->named.observed.abi, decoded->named.name,
                                              decoded->call->kind == CALL_SYSTEM)
                             : NULL;
    decoder->awaits_writes = call_is_followed(decoded->execution->trace, decoded->call);
    event_stream_step(stream, decoded->replay, step);
    spell_inputs(decoder);
    decoded_call_spell(decoded, PEEK_AFTER);
    decoded_call_write(decoded, out);
}

/* Calls before the span are decoded too, so that a cut spends its budget as the whole file does. */
static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct execution *execution = log->trace;
    struct replay *replay = replay_open(execution->trace, chunk, error);
    if (!replay)
        return false;
    struct memory memory = memory_of(execution);
    memory.threads = 1;
    struct task task = { 0 };
    struct decoder decoder = { .decoded = { execution, replay, .peek = &decoder.peek },
                               .contents = contents_make(REMEMBERED_PAGES),
                               .distant = { &memory, &task,
                                            .budget = DISTANT_CHUNKS / log->chunk_count },
                               .peek = { fill, &decoder } };
    struct event_visitor visitor = { 0, UINT64_MAX, visit, &decoder, .begin_call = begin_call };
    struct event_stream stream;
    struct text unwanted = { .counting = true };
    event_stream_begin(&stream, &memory, chunk, &visitor);
    for (const struct step *step; (step = replay_step(replay)) && step->number <= span.last;) {
        if (step->outgoing)
            take_call(&decoder, &stream, step, step->number >= span.first ? out : &unwanted);
        else
            event_stream_step(&stream, replay, step);
    }
    out->failed |= decoder.contents.shadow.failed;
    contents_free(&decoder.contents);
    for (unsigned i = 0; i < DECODED_ARGUMENTS; i++)
        text_free(&decoder.decoded.arguments[i]);
    if (decoder.distant.failed)
        *error = task.error;
    bool sound = event_stream_end(&stream, error) && !decoder.distant.failed;
    return replay_close(replay, error) && sound;
}

static bool has_calls(const struct log *log, size_t chunk)
{
    return ((const bool *)log->context)[chunk];
}

static bool open_decoded(const struct node *node, struct log *log, struct task *task)
{
    static const enum main_log logs[] = { LOG_EXTERNAL, LOG_SYSCALLS };
    execution_log(node, log, write_chunk, 0);
    bool *chunks = calloc(log->chunk_count + 1, sizeof *chunks);
    if (!chunks)
        return fail_memory(&task->error);
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        for (struct table_cursor at = { .table = tables_get(&execution_of(node)->log_sizes.tables,
                                                            logs[i]) };
             table_next(&at);)
            chunks[at.chunk] = true;
    log->context = chunks;
    log->close = log_free_context;
    log->may_have = has_calls;
    log->is_sparse = true;
    return true;
}

const struct view decoded_calls_file = { NODE_FILE, .open = open_decoded, .cuts = true };
