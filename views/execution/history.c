/* registers/history/x6.txt: `N ADDRESS VALUE` for each change of one register. */
#include <stdio.h>

#include "views/execution/views.h"

enum { SLOT_COUNT = VECTOR_SLOT + VECTOR_COUNT };

static bool has_history(const struct trace *trace, unsigned slot)
{
    return slot >= VECTOR_SLOT ? slot < SLOT_COUNT && trace_has(trace, HAS_VECTORS)
                               : slot < trace->arch->register_count && slot != trace->arch->pc;
}

/* The general registers that an outside call made by the step may change. */
static uint64_t clobbered(const struct trace *trace, const struct replay *replay,
                          const struct step *step)
{
    bool leaves = step->outgoing && replay_call(replay, step->outgoing)->kind == CALL_OUTSIDE;
    return leaves && trace_has(trace, HAS_DIFFS) ? ~trace->arch->preserved : 0;
}

static void put_start(struct text *out, const struct trace *trace, const struct step *step)
{
    text_decimal(out, step->number);
    text_char(out, ' ');
    text_site_address(out, trace, step->site);
    text_char(out, ' ');
}

/* A system call's result may be in a record of its own, with no diff. */
static void put_value(struct text *out, const struct trace *trace, const struct replay *replay,
                      const struct step *step, unsigned slot)
{
    const struct call *call = replay_call(replay, step->outgoing);
    if (slot == trace->arch->result && call->kind == CALL_SYSTEM && (call->flags & CALL_HAS_RESULT))
        text_hex(out, call->result);
    else
        text_register(out, trace->arch, step->after, slot, PART_64);
}

/* What an outside call leaves behind counts as a change by the instruction that made it. */
static void put_changes(struct text *out, const struct trace *trace, const struct replay *replay,
                        const struct step *step, unsigned slot)
{
    if (step_changes(trace, step, slot) &&
        (trace_has(trace, HAS_DIFFS) || registers_know(step->after, slot))) {
        put_start(out, trace, step);
        put_value(out, trace, replay, step, slot);
        text_char(out, '\n');
    }
    if (!(slot < VECTOR_SLOT ? clobbered(trace, replay, step) >> slot & 1
                             : clobbered(trace, replay, step)))
        return;
    const struct call *call = replay_call(replay, step->outgoing);
    bool known = slot == trace->arch->result && (call->flags & CALL_HAS_RESULT);
    if (known && registers_know(step->after, slot) && step->after->general[slot] == call->result)
        return;
    put_start(out, trace, step);
    if (known)
        text_hex(out, call->result);
    else
        text_char(out, '?');
    text_char(out, '\n');
}

static void write_step(const struct log *log, const struct replay *replay, const struct step *step,
                       struct text *out)
{
    put_changes(out, ((const struct execution *)log->trace)->trace, replay, step,
                (unsigned)log->key);
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    return execution_write_steps(log, chunk, span, write_step, out, error);
}

static void count_changes(struct text *counters, const struct trace *trace,
                          const struct replay *replay, const struct step *step, uint64_t suspects,
                          unsigned first_slot)
{
    for (; suspects; suspects &= suspects - 1) {
        unsigned slot = first_slot + __builtin_ctzll(suspects);
        if (has_history(trace, slot))
            put_changes(&counters[slot], trace, replay, step, slot);
    }
}

static bool measure_chunk(void *context, size_t chunk, struct tally *tally, struct error *error)
{
    const struct trace *trace = ((const struct execution *)context)->trace;
    struct replay *replay = replay_open(trace, chunk, error);
    if (!replay)
        return false;
    struct text counters[SLOT_COUNT];
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        counters[slot] = (struct text){ .counting = true };
    for (const struct step *step; (step = replay_next(replay));) {
        const struct insn *insn = trace_insn(trace, step->site);
        bool anything = step->outgoing || trace_site(trace, step->site)->flow == FLOW_UNKNOWN;
        count_changes(counters, trace, replay, step,
                      anything ? UINT64_MAX : step->listed | insn->general_writes, 0);
        if (trace_has(trace, HAS_VECTORS))
            count_changes(counters, trace, replay, step,
                          anything ? UINT32_MAX : step->vectors_listed | insn->vector_writes,
                          VECTOR_SLOT);
    }
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        tally_add(tally, slot, counters[slot].length);
    return replay_close(replay, error);
}

/* Listing the folder asks for every size, so one scan gives them all. */
static bool measure_all(void *context, struct task *task)
{
    struct execution *execution = context;
    struct measurement measurement = { .measure = measure_chunk,
                                       .context = execution,
                                       .end_chunk = execution->trace->chunks.count,
                                       .key_count = SLOT_COUNT,
                                       .threads = execution->threads };
    return tables_measure(&execution->histories, &measurement, task);
}

static unsigned slot_named(const struct node *node)
{
    const struct trace *trace = execution_of(node)->trace;
    struct word stem = word_stem(node_name(node));
    char name[NAME_MAX_BYTES + 1];
    enum part part = PART_64;
    snprintf(name, sizeof name, "%.*s", (int)stem.length, stem.text);
    unsigned slot = arch_register_slot(trace->arch, name, &part);
    return part == PART_64 && has_history(trace, slot) ? slot : NO_SLOT;
}

static bool history_exists(const struct node *node, struct error *error)
{
    return slot_named(node) != NO_SLOT || fail_missing(error, "no such register in this trace");
}

static bool open_history(const struct node *node, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    execution_log(node, log, write_chunk, slot_named(node));
    if (log->span.last != UINT64_MAX && !execution->histories_once.done)
        return true;
    if (!once_run(&execution->histories_once, measure_all, execution, task))
        return false;
    log->table = tables_get(&execution->histories, log->key);
    log->has_table = true;
    return true;
}

static const struct view history_file = { NODE_FILE, .exists = history_exists, .open = open_history,
                                          .cuts = true };

static const struct view *resolve_register(const char *name, struct question *question)
{
    (void)question;
    return word_stem(name).length < strlen(name) && name[0] != '.' ? &history_file : NULL;
}

static bool list_registers(const struct node *folder, const struct listing *listing,
                           struct task *task)
{
    const struct trace *trace = execution_of(folder)->trace;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (!has_history(trace, slot))
            continue;
        char name[NAME_MAX_BYTES + 1];
        snprintf(name, sizeof name, "%s.txt", arch_register_name(trace->arch, slot, PART_64));
        if (!listing_add(listing, name, NODE_FILE, &task->error))
            return false;
    }
    return true;
}

const struct view history_folder = {
    NODE_FOLDER,
    .early = true,
    .resolve = resolve_register,
    .list = list_registers,
    .help =
        "A line for each change of the register:\n\n"
        "  N ADDRESS VALUE\n\n"
        "A call that leaves the traced code changes the register of its result, and leaves ? in\n"
        "those that it need not preserve. x0/500-900.txt is instructions 500 to 900 of x0.txt.\n",
};
