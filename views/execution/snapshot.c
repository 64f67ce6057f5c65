/* registers/N.txt: every register, and the call stack, at one instruction. */
#include "views/execution/call_line.h"
#include "views/execution/views.h"

enum { KEY_COLUMNS = 12, MOST_FRAMES = 256 };

static void put_key(struct text *out, const char *key)
{
    text_put(out, key);
    text_repeat(out, ' ', KEY_COLUMNS - strlen(key));
}

static void put_place(struct text *out, const struct qbdt *qbdt, const struct step *step)
{
    const struct trace *trace = qbdt->trace;
    uint64_t pc = trace->code.spots.items[step->spot].pc,
             start = trace->functions.items[step->function].pc;
    put_key(out, "instruction");
    text_decimal(out, step->number);
    text_char(out, '\n');
    put_key(out, "address");
    text_spot_address(out, trace, step->spot);
    text_char(out, '\n');
    put_key(out, "function");
    text_function(out, &qbdt->names, step->function);
    if (step->spot && pc != start) {
        text_char(out, pc > start ? '+' : '-');
        text_hex(out, pc > start ? pc - start : start - pc);
    }
    text_char(out, '\n');
    put_key(out, "thread");
    text_thread(out, trace, step->thread);
    text_char(out, '\n');
    put_key(out, "code");
    text_put(out, code_text(&trace->code, step->spot));
    text_char(out, '\n');
}

static void put_register(struct text *out, const struct trace *trace, const struct step *step,
                         unsigned slot, bool after)
{
    put_key(out, arch_register_name(trace->arch, slot, PART_64));
    if (slot != trace->arch->pc)
        text_register(out, trace->arch, after ? step->after : step->before, slot, PART_64);
    else if (step->spot)
        text_hex(out, trace->code.spots.items[step->spot].pc);
    else
        text_char(out, '?');
    if (!after && slot != trace->arch->pc && step_changes(trace, step, slot)) {
        text_put(out, " => ");
        text_register(out, trace->arch, step->after, slot, PART_64);
    }
    text_char(out, '\n');
}

static void put_frame_start(struct text *out, unsigned index)
{
    put_key(out, "frame");
    text_decimal(out, index);
    text_char(out, ' ');
}

/* Each frame but the innermost is at the instruction that made the call above it. */
static void put_frames(struct text *out, const struct qbdt *qbdt, const struct replay *replay,
                       uint32_t id, uint32_t spot)
{
    for (unsigned index = 0; id && index < MOST_FRAMES; index++) {
        const struct call *call = replay_call(replay, id);
        put_frame_start(out, index);
        text_spot_address(out, qbdt->trace, spot);
        text_char(out, ' ');
        call_write_name(qbdt, replay, call, out);
        text_char(out, ' ');
        call_write_file(qbdt, call, out);
        text_char(out, '\n');
        if ((call->flags & CALL_AFTER_LOSS) && index + 1 < MOST_FRAMES) {
            put_frame_start(out, index + 1);
            text_put(out, "? ? ?\n");
        }
        spot = call->site;
        id = call->parent;
    }
}

static bool write_snapshot(const struct node *node, struct text *out, struct task *task)
{
    const struct qbdt *qbdt = qbdt_of(node);
    const struct trace *trace = qbdt->trace;
    struct moment moment = node_question(node)->moment;
    moment_settle(&moment, trace_length(trace));
    const struct step *step;
    struct replay *replay = qbdt_replay_at(qbdt, moment.number, &step, &task->error);
    if (!replay)
        return false;
    put_place(out, qbdt, step);
    for (unsigned slot = 0; slot < trace->arch->register_count; slot++)
        put_register(out, trace, step, slot, moment.after);
    for (unsigned i = 0; trace_has(trace, HAS_VECTORS) && i < VECTOR_COUNT; i++)
        put_register(out, trace, step, VECTOR_SLOT + i, moment.after);
    uint32_t call = step->call, spot = step->spot;
    replay_complete(replay, call);
    put_frames(out, qbdt, replay, call, spot);
    return replay_close(replay, &task->error);
}

const struct view snapshot_file = { NODE_FILE, .exists = qbdt_moment_exists,
                                    .write = write_snapshot };
