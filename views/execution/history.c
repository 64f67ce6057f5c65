/* registers/history/x6.txt: `N ADDRESS VALUE` for each change of one register. */
#include <stdio.h>

#include "views/core/line_writer.h"
#include "views/execution/values.h"
#include "views/execution/views.h"

enum { SLOT_COUNT = VECTOR_SLOT + VECTOR_COUNT };

static bool has_history(const struct trace *trace, unsigned slot)
{
    return slot >= VECTOR_SLOT
               ? slot - VECTOR_SLOT < trace->arch->vector_count && trace_has(trace, HAS_VECTORS)
               : slot < trace->arch->register_count && slot != trace->arch->pc;
}

/* The general registers that an outside call made by the step may change. */
static uint64_t clobbered(const struct trace *trace, const struct replay *replay,
                          const struct step *step)
{
    bool leaves = step->outgoing && replay_call(replay, step->outgoing)->kind == CALL_OUTSIDE;
    return leaves && trace_has(trace, HAS_DIFFS) ? ~trace->abi->preserved : 0;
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
    if (slot == trace->abi->result && call->kind == CALL_SYSTEM && (call->flags & CALL_HAS_RESULT))
        text_hex(out, call->result);
    else
        text_register(out, trace->arch, step->after, slot, PART_64);
}

/* After an outside call, the history has `?` already for the registers that it need not preserve.
 */
static bool restore_needs_line(const struct trace *trace, const struct step *step, unsigned slot)
{
    if (!step->follows_restore || step->restore_cause == RESTORE_BY_KERNEL)
        return true;
    return step->restore_cause == RESTORE_BY_JUMP && slot < VECTOR_SLOT &&
           (trace->abi->preserved >> slot & 1);
}

/* A register that was replaced unseen gets its line at the first instruction to run with it. */
static void put_unseen_change(struct text *out, const struct trace *trace, const struct step *step,
                              unsigned slot)
{
    if (!restore_needs_line(trace, step, slot) ||
        !registers_differ(step->prior, step->before, slot))
        return;
    put_start(out, trace, step);
    text_register(out, trace->arch, step->before, slot, PART_64);
    text_char(out, '\n');
}

/* What an outside call leaves behind counts as a change by the instruction that made it. */
static void put_changes(struct text *out, const struct trace *trace, const struct replay *replay,
                        const struct step *step, unsigned slot)
{
    if (step->prior)
        put_unseen_change(out, trace, step, slot);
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
    bool known = slot == trace->abi->result && (call->flags & CALL_HAS_RESULT);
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

/* The sizes of all the histories, which one scan gives, since a listing asks for every size. */
struct histories {
    struct tables tables; /* by register slot */
    /* Only during the scan: */
    const struct execution *execution;
    uint64_t plain_slots; /* the general registers whose values are written as hex numbers */
    struct site_writes *sites;
    struct table_builder builder;
};

/* What the scan needs of a site. It is gathered so that it stays in the CPU's cache. */
struct site_writes {
    uint64_t general : MAX_REGISTERS;
    uint64_t address_length : 16;
    uint64_t has_vectors : 1, is_unknown : 1;
};

static void count_changes(uint64_t *sizes, const struct trace *trace, const struct replay *replay,
                          const struct step *step, uint64_t suspects, unsigned first_slot)
{
    for (; suspects; suspects &= suspects - 1) {
        unsigned slot = first_slot + __builtin_ctzll(suspects);
        struct text counter = { .counting = true };
        if (has_history(trace, slot))
            put_changes(&counter, trace, replay, step, slot);
        if (counter.length)
            sizes[slot] += counter.length;
    }
}

/* What put_changes() writes in the usual case: a register that is known before and after. */
static void count_plain_changes(uint64_t *sizes, const struct trace *trace, struct site_writes site,
                                const struct step *step, uint64_t slots)
{
    struct line_writer start = COUNTING_WRITER;
    line_put_decimal(&start, step->number);
    start.at += site.address_length;
    line_put_char(&start, '\n');
    for (; slots; slots &= slots - 1) {
        unsigned slot = __builtin_ctzll(slots);
        struct line_writer line = start;
        if (slot == trace->arch->flags && trace->arch->has_nzcv)
            line_put_nzcv(&line, 0);
        else
            line_put_hex(&line, step->after->general[slot]);
        sizes[slot] += step->before->general[slot] != step->after->general[slot] ? line.at : 0;
    }
}

static void measure_step(const void *state, void *sizes, const struct replay *replay,
                         const struct step *step)
{
    const struct histories *histories = state;
    const struct trace *trace = histories->execution->trace;
    struct site_writes site = histories->sites[step->site];
    bool anything = step->outgoing || step->prior || site.is_unknown;
    uint64_t general = anything ? UINT64_MAX : step->listed | site.general;
    uint64_t vectors = anything ? UINT32_MAX : (uint32_t)step->vectors_listed;
    if (unlikely(site.has_vectors))
        vectors |= trace_insn(trace, step->site)->vector_writes;
    uint64_t plain =
        anything ? 0 : general & histories->plain_slots & step->before->known & step->after->known;
    if (plain)
        count_plain_changes(sizes, trace, site, step, plain);
    if (general != plain)
        count_changes(sizes, trace, replay, step, general & ~plain, 0);
    if (vectors && trace_has(trace, HAS_VECTORS))
        count_changes(sizes, trace, replay, step, vectors, VECTOR_SLOT);
}

static bool merge_sizes(void *state, void *sizes, size_t chunk, struct error *error)
{
    (void)chunk;
    bool added = table_builder_add(&((struct histories *)state)->builder, sizes, SLOT_COUNT, error);
    memset(sizes, 0, SLOT_COUNT * sizeof(uint64_t));
    return added;
}

static bool finish_sizes(void *state, struct task *task)
{
    struct histories *histories = state;
    free(histories->sites);
    histories->sites = NULL;
    return table_builder_finish(&histories->builder, SLOT_COUNT, &histories->tables, &task->error);
}

static bool scan_sizes(void *result, struct execution *execution, struct scan_consumer *consumer,
                       struct task *task)
{
    const struct trace *trace = execution->trace;
    struct histories *histories = result;
    if (!(histories->sites = calloc(trace_site_count(trace), sizeof *histories->sites)))
        return fail_memory(&task->error);
    for (uint32_t id = 0; id < trace_site_count(trace); id++)
        histories->sites[id] =
            (struct site_writes){ trace_insn(trace, id)->general_writes,
                                  (uint8_t)line_address_length(&execution->templates, id),
                                  trace_insn(trace, id)->vector_writes != 0,
                                  !id || trace_site(trace, id)->flow == FLOW_UNKNOWN };
    histories->execution = execution;
    for (unsigned slot = 0; slot < VECTOR_SLOT; slot++)
        histories->plain_slots |= (uint64_t)has_history(execution->trace, slot) << slot;
    *consumer = (struct scan_consumer){ .state = histories,
                                        .output_size = SLOT_COUNT * sizeof(uint64_t),
                                        .step = measure_step,
                                        .merge = merge_sizes,
                                        .finish = finish_sizes };
    return true;
}

static void free_sizes(void *result)
{
    struct histories *histories = result;
    tables_free(&histories->tables);
    array_free(&histories->builder.rows);
    free(histories->sites);
}

static void saved_sizes(void *result, struct execution *execution, struct saved *saved)
{
    (void)execution;
    tables_saved(&((struct histories *)result)->tables, saved);
}

const struct result_type histories_result = {
    .name = "histories",
    .size = sizeof(struct histories),
    .scan = scan_sizes,
    .free = free_sizes,
    .saved = saved_sizes,
    .ignores_names = true,
};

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
    if (log->span.last != UINT64_MAX && !execution_result_if_made(execution, &histories_result))
        return true;
    const struct histories *histories = execution_result(execution, &histories_result, task);
    if (!histories)
        return false;
    log->table = tables_get(&histories->tables, log->key);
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
    .names = "REGISTER.txt, such as x0.txt or rax.txt",
    .list = list_registers,
    .help =
        "A line for each change of the register:\n\n"
        "  N ADDRESS VALUE\n\n"
        "A call that leaves the traced code changes the register of its result, and leaves ? in\n"
        "those that it need not preserve. x0/500-900.txt is instructions 500 to 900 of x0.txt.\n",
};
