#include "views/execution/taint/files.h"

#include "decoder/trace/steps.h"
#include "views/execution/call_line.h"
#include "views/execution/line.h"
#include "views/execution/taint/slices.h"

typedef void selection_writer(const struct execution *execution, struct replay *replay,
                              const struct slice_selection *selection, struct span span,
                              struct text *out);

static const struct slice *slice_of(const struct log *log)
{
    return &((const struct shared_slice *)log->context)->slice;
}

static bool write_selected(const struct log *log, size_t chunk, struct span span,
                           selection_writer *write, struct text *out, struct error *error)
{
    const struct execution *execution = log->trace;
    struct slice_selection selection;
    struct replay *replay =
        slice_selection(slice_of(log), execution->trace, chunk, &selection, error)
            ? replay_open(execution->trace, chunk, error)
            : NULL;
    if (replay)
        write(execution, replay, &selection, span, out);
    free(selection.bits);
    return replay && replay_close(replay, error) && (!out->failed || fail_memory(error));
}

ALWAYS_INLINE void write_lines(const struct execution *execution, struct replay *replay,
                               const struct slice_selection *selection, struct span span,
                               struct text *out, bool counting)
{
    struct numbering numbering = { 0 };
    for (const struct step *step; (step = replay_step(replay)) && step->number <= span.last;)
        if (step->number >= span.first &&
            selection_has(selection, SELECTED_INSTRUCTION, step->number))
            line_write_inline(execution, replay, step, &numbering, out, counting);
}

static void write_instructions(const struct execution *execution, struct replay *replay,
                               const struct slice_selection *selection, struct span span,
                               struct text *out)
{
    if (out->counting)
        write_lines(execution, replay, selection, span, out, true);
    else
        write_lines(execution, replay, selection, span, out, false);
}

bool taint_write_instructions(const struct log *log, size_t chunk, struct span span,
                              struct text *out, struct error *error)
{
    return write_selected(log, chunk, span, write_instructions, out, error);
}

/* A line says how its call ends, so the whole chunk is replayed before any is written. */
static void write_calls(const struct execution *execution, struct replay *replay,
                        const struct slice_selection *selection, struct span span, struct text *out)
{
    ARRAY(uint32_t) ids = { 0 };
    for (const struct step *step; (step = replay_next(replay));) {
        if (!span_holds(span, step->number))
            continue;
        if (step->entered && selection_has(selection, SELECTED_ENTERED, step->number))
            out->failed |= !array_append(&ids, &step->call, 1);
        if (step->outgoing && selection_has(selection, SELECTED_OUTGOING, step->number))
            out->failed |= !array_append(&ids, &step->outgoing, 1);
    }
    for (size_t i = 0; i < ids.count; i++)
        call_write_tree_line(execution, replay, replay_call(replay, ids.items[i]), out);
    array_free(&ids);
}

bool taint_write_calls(const struct log *log, size_t chunk, struct span span, struct text *out,
                       struct error *error)
{
    return write_selected(log, chunk, span, write_calls, out, error);
}

static void put_place(const struct execution *execution, const struct end *end, struct text *out)
{
    const struct arch *arch = execution->trace->arch;
    if (end->place == PLACE_MEMORY) {
        text_hex(out, end->address);
        text_char(out, '+');
        text_decimal(out, end->size);
        return;
    }
    text_put(out, arch_register_name(arch, place_slot(arch, end->place), PART_64));
    if (end->reason == END_LIVE && execution->thread_count > 1) {
        text_put(out, " thread ");
        text_thread(out, execution->trace, end->thread);
    }
}

static void put_end(const struct execution *execution, const struct replay *replay,
                    const struct end *end, struct text *out)
{
    static const char *const reasons[] = {
        [END_CONSTANT] = " constant ",       [END_INPUT] = " input ", [END_OUTSIDE] = " outside ",
        [END_OVERWRITTEN] = " overwritten ", [END_LIVE] = " live ",   [END_UNKNOWN] = " unknown ",
        [END_GUESSED] = " guessed ",
    };
    text_decimal(out, end->number);
    text_put(out, reasons[end->reason]);
    put_place(execution, end, out);
    if (end->blame != BLAME_NONE)
        text_char(out, ' ');
    if (end->call)
        call_write_name(execution, replay, replay_call(replay, end->call), out);
    if (end->blame == BLAME_GUESS || end->blame == BLAME_UNSEEN)
        text_char(out, '?');
    text_put(out, end->doubt == DOUBT_GUESSED   ? " guessed"
                  : end->doubt == DOUBT_EXPOSED ? " unconfirmed"
                                                : "");
    text_char(out, '\n');
}

bool taint_write_ends(const struct log *log, size_t chunk, struct span span, struct text *out,
                      struct error *error)
{
    const struct execution *execution = log->trace;
    struct ends ends = { 0 };
    struct replay *replay = NULL;
    bool sound = slice_ends(slice_of(log), chunk, &ends, error);
    for (size_t i = 0; sound && i < ends.list.count; i++) {
        const struct end *end = &ends.list.items[i];
        if (!span_holds(span, end->number))
            continue;
        if (end->call && !replay) {
            if (!(sound = (replay = replay_open(execution->trace, chunk, error))))
                break;
            replay_skip_to(replay, NEVER);
            if (replay_failed(replay))
                break;
        }
        put_end(execution, replay, end, out);
    }
    array_free(&ends.list);
    return (!replay || replay_close(replay, error)) && sound;
}
