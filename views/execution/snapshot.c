/* registers/N.txt: every register, and the call stack, at one instruction. */
#include "views/execution/call_line.h"
#include "views/execution/line.h"
#include "views/execution/views.h"

enum { KEY_COLUMNS = 12, MOST_FRAMES = 256 };

static void put_key(struct text *out, const char *key)
{
    text_put(out, key);
    text_repeat(out, ' ', KEY_COLUMNS - strlen(key));
}

static void put_place(struct text *out, const struct execution *execution, const struct step *step)
{
    const struct trace *trace = execution->trace;
    uint64_t pc = trace_site(trace, step->site)->pc,
             start = trace->functions.items[step->function].pc;
    put_key(out, "instruction");
    text_decimal(out, step->number);
    text_char(out, '\n');
    put_key(out, "address");
    text_site_address(out, trace, step->site);
    text_char(out, '\n');
    put_key(out, "function");
    text_function(out, &execution->names, step->function);
    if (step->site && pc != start) {
        text_char(out, pc > start ? '+' : '-');
        text_hex(out, pc > start ? pc - start : start - pc);
    }
    text_char(out, '\n');
    put_key(out, "thread");
    text_thread(out, trace, step->thread);
    text_char(out, '\n');
    put_key(out, "code");
    text_put(out, trace_disassembly(trace, step->site));
    text_char(out, '\n');
}

static void put_register(struct text *out, const struct trace *trace, const struct step *step,
                         unsigned slot, bool after)
{
    put_key(out, arch_register_name(trace->arch, slot, PART_64));
    if (slot != trace->arch->pc)
        text_register(out, trace->arch, after ? step->after : step->before, slot, PART_64);
    else if (step->site)
        text_hex(out, trace_site(trace, step->site)->pc);
    else
        text_char(out, '?');
    if (!after && slot != trace->arch->pc && step_changes(trace, step, slot)) {
        text_put(out, " => ");
        text_register(out, trace->arch, step->after, slot, PART_64);
    }
    text_char(out, '\n');
}

static void put_wide_vector(struct text *out, const struct trace *trace, const struct step *step,
                            unsigned number, bool after)
{
    put_key(out, arch_wide_vector_name(trace->arch, number));
    text_wide_vector(out, after ? step->after : step->before, number);
    if (!after && (step_changes(trace, step, VECTOR_SLOT + number) ||
                   step_changes(trace, step, UPPER_SLOT + number))) {
        text_put(out, " => ");
        text_wide_vector(out, step->after, number);
    }
    text_char(out, '\n');
}

static void put_vectors(struct text *out, const struct trace *trace, const struct step *step,
                        bool after)
{
    for (unsigned i = 0; i < trace->arch->vector_count; i++)
        put_register(out, trace, step, VECTOR_SLOT + i, after);
    for (unsigned i = 0; trace_is_annotated(trace) && i < trace->arch->upper_half_count; i++)
        put_wide_vector(out, trace, step, i, after);
}

static void put_frame_start(struct text *out, unsigned index)
{
    put_key(out, "frame");
    text_decimal(out, index);
    text_char(out, ' ');
}

/* Each frame but the innermost is at the instruction that made the call above it. */
static void put_frames(struct text *out, const struct execution *execution,
                       const struct replay *replay, uint32_t id, uint32_t site)
{
    for (unsigned index = 0; id && index < MOST_FRAMES; index++) {
        const struct call *call = replay_call(replay, id);
        put_frame_start(out, index);
        text_site_address(out, execution->trace, site);
        text_char(out, ' ');
        call_write_name(execution, replay, call, out);
        text_char(out, ' ');
        call_write_file(execution, call, out);
        text_char(out, '\n');
        if ((call->flags & CALL_AFTER_LOSS) && index + 1 < MOST_FRAMES) {
            put_frame_start(out, index + 1);
            text_put(out, "? ? ?\n");
        }
        site = call->site;
        id = call->parent;
    }
}

static bool write_snapshot(const struct node *node, struct text *out, struct task *task)
{
    const struct execution *execution = execution_of(node);
    const struct trace *trace = execution->trace;
    struct moment moment = node_question(node)->moment;
    moment_settle(&moment, trace_length(trace));
    const struct step *step;
    struct replay *replay = execution_replay_at(execution, moment.number, &step, &task->error);
    if (!replay)
        return false;
    put_place(out, execution, step);
    for (unsigned slot = 0; slot < trace->arch->register_count; slot++)
        put_register(out, trace, step, slot, moment.after);
    if (trace_has(trace, HAS_VECTORS))
        put_vectors(out, trace, step, moment.after);
    uint32_t call = step->call, site = step->site;
    replay_complete(replay, call);
    put_frames(out, execution, replay, call, site);
    return replay_close(replay, &task->error);
}

const struct view snapshot_file = { NODE_FILE, .exists = execution_moment_exists,
                                    .write = write_snapshot };
