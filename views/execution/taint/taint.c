/* The paths taint/DIRECTION/N/WHAT/FILE, and the slice that each asks for. */
#include "views/execution/taint/taint.h"

#include "views/execution/memory/buffer.h"
#include "views/execution/taint/files.h"
#include "views/execution/taint/slices.h"

enum { BACKWARD = 1, FORWARD };

/* A file's key. */
enum { OF_INSTRUCTIONS = 1, OF_CALLS, OF_ENDS, KIND_MASK = 3, DATA_ONLY = 4 };

static bool is_register(const char *name)
{
    struct place_bytes named;
    for (unsigned i = 0; arch_at(i); i++)
        if (place_named(arch_at(i), name, &named))
            return true;
    return false;
}

/* `d0` is a register where there is one of that name, and otherwise an address. */
static bool parse_what(const struct trace *trace, const char *name, struct place_bytes *what,
                       struct buffer_name *buffer, struct error *error)
{
    if (place_named(trace->arch, name, what))
        return true;
    *what = (struct place_bytes){ .place = PLACE_MEMORY };
    if (!buffer_parse(word_of(name), buffer))
        return fail_missing(error, "%s has no register %s to follow", trace->arch->name, name);
    return buffer_check(trace, buffer, error);
}

static bool what_exists(const struct node *node, struct error *error)
{
    struct place_bytes what;
    struct buffer_name buffer;
    return parse_what(execution_of(node)->trace, node_name(node), &what, &buffer, error);
}

static bool read_question(const struct node *file, struct taint_question *question,
                          struct error *error)
{
    const struct execution *execution = execution_of(file);
    const struct node *folder = node_parent(file);
    struct moment moment = node_question(file)->moment;
    struct buffer_name name;
    struct buffer buffer = { 0 };
    moment_settle(&moment, trace_length(execution->trace));
    if (!parse_what(execution->trace, node_name(folder), &question->what, &name, error) ||
        (question->what.place == PLACE_MEMORY &&
         !buffer_settle(execution, &name, moment, &buffer, error)))
        return false;
    question->number = moment.number;
    question->after = moment.after;
    question->forward = node_question(folder)->key == FORWARD;
    question->addresses = !(node_question(file)->key & DATA_ONLY);
    question->address = buffer.address;
    question->size = buffer.size;
    return true;
}

/* A cut needs the trail only as far as itself, unless its lines depend on what lies beyond. */
static size_t reach_of(const struct trace *trace, bool forward, unsigned kind, struct span span)
{
    if (forward)
        return trace_chunk_of(trace, kind == OF_CALLS
                                         ? trace_length(trace) - 1
                                         : min_u64(span.last, trace_length(trace) - 1));
    return trace_chunk_of(trace, kind == OF_ENDS ? 0 : span.first);
}

static bool may_have(const struct log *log, size_t chunk)
{
    const struct slice *slice = &((const struct shared_slice *)log->context)->slice;
    const struct execution *execution = log->trace;
    return log->key == OF_ENDS    ? slice_has_ends(slice, chunk)
           : log->key == OF_CALLS ? slice_may_have_calls(slice, execution->trace, chunk)
                                  : slice_has_instructions(slice, chunk);
}

static void close_file(struct log *log)
{
    slices_put(execution_result_if_made(log->trace, &slices_result), log->context);
}

static bool open_file(const struct node *node, struct log *log, struct task *task)
{
    static chunk_writer *const writers[] = { [OF_INSTRUCTIONS] = taint_write_instructions,
                                             [OF_CALLS] = taint_write_calls,
                                             [OF_ENDS] = taint_write_ends };
    struct execution *execution = execution_of(node);
    unsigned kind = node_question(node)->key & KIND_MASK;
    struct slice_need need = { execution->trace, execution->threads, .ends = kind == OF_ENDS };
    if (!read_question(node, &need.question, &task->error))
        return false;
    need.question.footprints = execution->log_sizes.footprints.items;
    need.reach = reach_of(execution->trace, need.question.forward, kind, log->span);
    struct slices *slices = execution_result(execution, &slices_result, task);
    if (!slices || !(log->context = slices_get(slices, &need, task)))
        return false;
    execution_log(node, log, writers[kind], kind);
    log->may_have = may_have;
    log->close = close_file;
    return true;
}

static const struct view slice_file = { NODE_FILE, .open = open_file, .cuts = true };

static const struct entry slice_entries[] = {
    { "trace.txt", &slice_file, NULL, OF_INSTRUCTIONS },
    { "calls.txt", &slice_file, NULL, OF_CALLS },
    { "ends.txt", &slice_file, NULL, OF_ENDS },
    { "data.txt", &slice_file, NULL, DATA_ONLY | OF_INSTRUCTIONS },
    { "data-calls.txt", &slice_file, NULL, DATA_ONLY | OF_CALLS },
    { "data-ends.txt", &slice_file, NULL, DATA_ONLY | OF_ENDS },
    { 0 },
};

static const struct view slice_folder = { NODE_FOLDER, .exists = what_exists,
                                          .entries = slice_entries };

static const char help[] =
    "backward/N/WHAT/ is where a value came from, and forward/N/WHAT/ where it went. Any such\n"
    "name works without being listed.\n\n"
    "  N      1042 (just before that instruction), after-1042, end\n"
    "  WHAT   a register: x0, w0, v1, d1, nzcv, rax, ah, xmm1, eflags\n"
    "         a buffer: 0x7fe47fcf10+32, static-0x60010+16, x2+32\n\n"
    "  trace.txt   the lines of trace.txt that it depends on, or that depend on it\n"
    "  calls.txt   the lines of calls/tree.txt that those ran in\n"
    "  ends.txt    N REASON WHAT [CALL] for each place where the trail ends\n\n"
    "In those, a loaded value depends on its address too, as an S-box needs. data.txt,\n"
    "data-calls.txt and data-ends.txt follow values only, which leaves out an interpreter's\n"
    "dispatcher. Neither follows sp, or the branches that led to an instruction.\n\n"
    "  constant      the instruction made it from nothing, or from sp\n"
    "  input         nothing in the trace wrote it; N is the first to read it\n"
    "  outside       it came from, or went into, a call that cannot be followed\n"
    "  overwritten   it was replaced by something that does not depend on the value\n"
    "  live          it is still there when the trace ends\n"
    "  unknown       the trace lacks the instruction's bytes, its access, or a lost block\n"
    "  guessed       no end: it goes on through a call's range whose length is only a bound\n\n"
    "A ? stands for unseen code that changed the bytes; after a name, that call is a guess. A\n"
    "line that ends in `guessed` holds only if a call reached as far as was guessed, and an\n"
    "`unconfirmed` input may have been written by a call of unknown effect.\n"
    "trace/500-900.txt and the like are the lines for instructions 500 to 900.\n";

static const struct view *resolve_what(const char *name, struct question *question)
{
    (void)question;
    struct buffer_name buffer;
    return is_register(name) || buffer_parse(word_of(name), &buffer) ? &slice_folder : NULL;
}

static const struct view moment_folder = { NODE_FOLDER, .exists = execution_moment_exists,
                                           .help = help, .resolve = resolve_what,
                                           .names = "a register, ADDRESS+LEN or REGISTER+LEN" };

static const struct view *resolve_moment(const char *name, struct question *question)
{
    return parse_moment(word_of(name), &question->moment) ? &moment_folder : NULL;
}

static const struct view direction_folder = { NODE_FOLDER, .help = help, .resolve = resolve_moment,
                                              .names =
                                                  "an instruction's number N, after-N or end" };

static const struct entry taint_entries[] = {
    { "backward", &direction_folder, "N/x0/ or N/BUFFER/: where a value came from", BACKWARD },
    { "forward", &direction_folder, "N/x0/ or N/BUFFER/: where it went", FORWARD },
    { 0 },
};

const struct view taint_folder = { NODE_FOLDER, .entries = taint_entries, .help = help };
