#include "views/execution/export/ctf_events.h"

#include "decoder/trace/addresses.h"
#include "decoder/trace/steps.h"
#include "views/core/line_writer.h"
#include "views/execution/call_line.h"

/* The first id of each name's classes, which is that of the one with the fewest fields. */
enum event_id {
    ID_INSTRUCTION,
    ID_READ = ID_INSTRUCTION + 2,
    ID_WRITE = ID_READ + 4,
    ID_CALL = ID_WRITE + 4,
    ID_RETURN = ID_CALL + 2,
    ID_SYSCALL = ID_RETURN + 2,
    ID_COUNT = ID_SYSCALL + 4,
};

static const struct {
    const char *name, *fields;
} classes[ID_COUNT] = {
    [ID_INSTRUCTION] = { "instruction", NULL },
    { "instruction", "hex64_t pc;" },
    [ID_READ] = { "read", "hex64_t address;" },
    { "read", "hex64_t address; uint16_t size;" },
    { "read", "hex64_t address; uint16_t size; hex64_t value;" },
    { "read", "hex64_t address; uint16_t size; hex64_t value; hex64_t value_high;" },
    [ID_WRITE] = { "write", "hex64_t address;" },
    { "write", "hex64_t address; uint16_t size;" },
    { "write", "hex64_t address; uint16_t size; hex64_t value;" },
    { "write", "hex64_t address; uint16_t size; hex64_t value; hex64_t value_high;" },
    [ID_CALL] = { "call", "string name; uint32_t depth; string text;" },
    { "call", "string name; uint32_t depth; hex64_t address; string text;" },
    [ID_RETURN] = { "return", "string name; uint32_t depth;" },
    { "return", "string name; uint32_t depth; hex64_t result;" },
    [ID_SYSCALL] = { "syscall", "string name; string text;" },
    { "syscall", "string name; int64_t number; string text;" },
    { "syscall", "string name; int64_t result; string text;" },
    { "syscall", "string name; int64_t number; int64_t result; string text;" },
};

enum { HEADER_BYTES = 1 + 8, STEP_EVENT_MAX = HEADER_BYTES + 8 + 2 + 16 };

/* In the order in which they come among the events of one instruction, whose own follow ENTRY. */
enum phase { PHASE_ENTRY, PHASE_DEPARTURE, PHASE_RETURN };

/* An event of a call. It is written once the chunk's replay is over, and has completed the call. */
struct call_event {
    uint64_t number;
    uint32_t call, depth;
    enum phase phase;
};

void ctf_export_declare(struct text *out)
{
    for (unsigned id = 0; id < ID_COUNT; id++) {
        text_format(out, "\nevent {\n    name = \"%s\";\n    id = %u;\n    stream_id = 0;\n",
                    classes[id].name, id);
        if (classes[id].fields)
            text_format(out, "    fields := struct { %s };\n", classes[id].fields);
        text_put(out, "};\n");
    }
}

ALWAYS_INLINE void line_put_integer(struct line_writer *writer, uint64_t value, size_t size)
{
    value = htole64(value);
    line_put_padded(writer, &value, size, sizeof value);
}

ALWAYS_INLINE void line_put_header(struct line_writer *writer, unsigned id, uint64_t number)
{
    line_put_char(writer, (char)id);
    line_put_integer(writer, number, 8);
}

ALWAYS_INLINE void line_put_accesses(struct line_writer *writer, const struct trace *trace,
                                     const struct step *step, enum direction direction)
{
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (!step_access(trace, step, i, direction, &access))
            continue;
        unsigned words = access.value_known ? 1 + (access.size > 8) : 0;
        line_put_header(
            writer, (direction == DIRECTION_READ ? ID_READ : ID_WRITE) + access.size_known + words,
            step->number);
        line_put_integer(writer, access.address, 8);
        line_put_integer(writer, access.size, access.size_known ? 2 : 0);
        line_put_integer(writer, access.value[0], words ? 8 : 0);
        line_put_integer(writer, access.value[1], words > 1 ? 8 : 0);
    }
}

/* An event's address is one number, so code outside the main module has its runtime address. */
static uint64_t exported_address(const struct trace *trace, uint64_t shown, uint64_t pc)
{
    return shown_has_module(trace, shown) ? pc : shown;
}

ALWAYS_INLINE void line_put_step(struct line_writer *writer, const struct trace *trace,
                                 const struct step *step)
{
    line_put_header(writer, ID_INSTRUCTION + (step->site != NO_SITE), step->number);
    line_put_integer(writer,
                     exported_address(trace, trace_site_shown(trace, step->site),
                                      trace_site(trace, step->site)->pc),
                     step->site ? 8 : 0);
    line_put_accesses(writer, trace, step, DIRECTION_READ);
    line_put_accesses(writer, trace, step, DIRECTION_WRITE);
}

static void put_integer(struct text *out, uint64_t value, size_t size)
{
    value = htole64(value);
    text_bytes(out, &value, size);
}

static bool call_address(const struct trace *trace, const struct call *call, uint64_t *address)
{
    if (call_is_traced(call)) {
        *address = exported_address(trace, trace_function_shown(trace, call->function),
                                    trace->functions.items[call->function].pc);
        return call->function != NO_FUNCTION;
    }
    *address = exported_address(trace, trace_target_shown(trace, call), call->target);
    return call->flags & CALL_HAS_TARGET;
}

static void put_call_event(const struct execution *execution, const struct replay *replay,
                           const struct call_event *event, struct text *out)
{
    const struct call *call = replay_call(replay, event->call);
    bool has_result = call->flags & CALL_HAS_RESULT, has_target = call->flags & CALL_HAS_TARGET;
    uint64_t address = 0;
    unsigned id = call->kind == CALL_SYSTEM ? ID_SYSCALL + has_target + 2 * has_result
                  : event->phase == PHASE_RETURN
                      ? ID_RETURN + has_result
                      : ID_CALL + call_address(execution->trace, call, &address);
    put_integer(out, id, 1);
    put_integer(out, event->number, 8);
    call_write_name(execution, replay, call, out);
    text_char(out, 0);
    if (call->kind == CALL_SYSTEM) {
        struct syscall syscall = trace_syscall(execution->trace, call);
        put_integer(out, syscall.number, has_target ? 8 : 0);
        put_integer(out, syscall.error ? (uint64_t)syscall.error : call->result,
                    has_result ? 8 : 0);
    } else {
        put_integer(out, call->depth, 4);
        put_integer(out, address, id == ID_CALL + 1 ? 8 : 0);
        put_integer(out, call->result, id == ID_RETURN + 1 ? 8 : 0);
    }
    if (event->phase != PHASE_RETURN) {
        call_write(execution, replay, call, out);
        text_char(out, 0);
    }
}

static void add_call_event(struct call_events *calls, struct call_event event)
{
    calls->failed |= !array_append(&calls->list, &event, 1);
}

/* False if the call outlasts the chunk. */
static bool add_return(struct call_events *calls, const struct replay *replay, uint32_t id)
{
    const struct call *call = replay_call(replay, id);
    if ((call->flags & CALL_OPEN) || call->last > calls->last)
        return false;
    add_call_event(calls, (struct call_event){ call->last, id, call->depth, PHASE_RETURN });
    return true;
}

/* At a thread's first step in the chunk, the calls under way are the index's, and complete. */
static void add_step(struct call_events *calls, const struct replay *replay,
                     const struct step *step, bool is_first)
{
    uint32_t earlier = step->entered ? replay_call(replay, step->call)->parent : step->call;
    while (is_first && earlier && add_return(calls, replay, earlier))
        earlier = replay_call(replay, earlier)->parent;
    if (step->entered)
        add_call_event(calls, (struct call_event){ step->number, step->call, 0, PHASE_ENTRY });
    if (step->outgoing)
        add_call_event(calls,
                       (struct call_event){ step->number, step->outgoing, 0, PHASE_DEPARTURE });
}

/* Once the replay is over: the returns of the calls that began in it. */
static void add_returns(struct call_events *calls, const struct replay *replay)
{
    for (size_t i = 0, count = calls->list.count; i < count; i++) {
        struct call_event event = calls->list.items[i];
        if (event.phase != PHASE_RETURN && replay_call(replay, event.call)->kind != CALL_SYSTEM)
            add_return(calls, replay, event.call);
    }
}

static uint64_t chunk_last(const struct trace *trace, uint64_t number)
{
    return trace->firsts.items[trace_chunk_of(trace, number) + 1] - 1;
}

void ctf_export_measure(const void *state, void *output, const struct replay *replay,
                        const struct step *step)
{
    (void)state;
    struct visits *visits = output;
    const struct trace *trace = visits->execution->trace;
    struct ctf_visit *visit = (struct ctf_visit *)visit_of(visits, step);
    if (!visit)
        return;
    struct line_writer writer = COUNTING_WRITER;
    line_put_step(&writer, trace, step);
    visit->segment.body_bytes += writer.at;
    bool is_first = step->number == visit->segment.first;
    if (unlikely(is_first))
        visit->calls.last = chunk_last(trace, step->number);
    if (step->entered | step->outgoing | is_first)
        add_step(&visit->calls, replay, step, is_first);
}

bool ctf_export_measure_calls(const struct execution *execution, const struct replay *replay,
                              struct segment *segment)
{
    struct call_events *calls = &((struct ctf_visit *)segment)->calls;
    struct text events = { .counting = true };
    add_returns(calls, replay);
    for (size_t i = 0; i < calls->list.count; i++)
        put_call_event(execution, replay, &calls->list.items[i], &events);
    segment->body_bytes += events.length;
    array_free(&calls->list);
    return !calls->failed;
}

void ctf_export_release(struct segment *segment)
{
    array_free(&((struct ctf_visit *)segment)->calls.list);
}

static int compare_call_events(const void *a, const void *b)
{
    const struct call_event *first = a, *second = b;
    return first->number != second->number ? ORDER(first->number, second->number)
           : first->phase != second->phase ? ORDER(first->phase, second->phase)
                                           : ORDER(second->depth, first->depth);
}

/* The events of instructions and accesses, and where those of each instruction start. */
struct event_steps {
    struct text events;
    uint32_t *starts; /* by number from the segment's first, up to one past its last */
};

static void merge(const struct execution *execution, const struct replay *replay,
                  const struct segment *segment, const struct event_steps *steps,
                  struct call_events *calls, struct text *out)
{
    size_t done = 0;
    array_sort(&calls->list, compare_call_events);
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct call_event *event = &calls->list.items[i];
        size_t next = steps->starts[event->number - segment->first + (event->phase != PHASE_ENTRY)];
        text_bytes(out, steps->events.data + done, next - done);
        done = next;
        put_call_event(execution, replay, event, out);
    }
    text_bytes(out, steps->events.data + done, steps->events.length - done);
}

void ctf_export_write(const struct execution *execution, struct replay *replay,
                      const struct segment *segment, struct text *out)
{
    struct call_events calls = { .last = chunk_last(execution->trace, segment->first) };
    struct event_steps steps = { .starts = calloc(segment->last - segment->first + 2,
                                                  sizeof *steps.starts) };
    text_reserve(&steps.events, segment->body_bytes + 2 * WRITER_SLACK + STEP_EVENT_MAX);
    for (const struct step *step; steps.starts && (step = replay_step(replay));) {
        if (step->thread == segment->thread) {
            struct line_writer writer = line_writer_begin(
                &steps.events, (1 + 2 * (size_t)step->access_count) * STEP_EVENT_MAX);
            line_put_step(&writer, execution->trace, step);
            line_writer_end(&steps.events, &writer);
            if (step->entered | step->outgoing | (step->number == segment->first))
                add_step(&calls, replay, step, step->number == segment->first);
        }
        if (step->number - segment->first <= segment->last - segment->first)
            steps.starts[step->number - segment->first + 1] = (uint32_t)steps.events.length;
    }
    add_returns(&calls, replay);
    out->failed |= !steps.starts || steps.events.failed || calls.failed;
    if (!out->failed)
        merge(execution, replay, segment, &steps, &calls, out);
    array_free(&calls.list);
    text_free(&steps.events);
    free(steps.starts);
}
