#include "views/execution/diff/files.h"

#include <inttypes.h>

#include "decoder/trace/addresses.h"
#include "views/execution/diff/comparison.h"
#include "views/execution/line.h"
#include "views/execution/rows.h"

static const struct comparison *comparison_of(const struct log *log)
{
    return log->context;
}

static void close_log(struct log *log)
{
    comparison_close(log->context);
}

static const struct comparison *open_log(const struct node *node, bool with_data,
                                         chunk_writer *write, struct log *log, struct task *task)
{
    log->context = comparison_open(node, with_data, task);
    log->close = log->context ? close_log : NULL;
    log->write = write;
    return log->context;
}

/* `N M ADDRESS FUNCTION` */
static void put_place(struct text *out, const struct execution *execution,
                      const uint64_t numbers[SIDES], uint32_t site, uint32_t function)
{
    for (unsigned side = 0; side < SIDES; side++) {
        text_decimal(out, numbers[side]);
        text_char(out, ' ');
    }
    text_site_address(out, execution->trace, site);
    text_char(out, ' ');
    text_function(out, &execution->names, function);
}

/* Only our trace may have been given names, so one of theirs is looked up in ours first. */
static void put_their_function(struct text *out, const struct compared_runs *compared,
                               uint32_t function)
{
    const struct execution *ours = compared->executions[OURS],
                           *theirs = compared->executions[THEIRS];
    uint64_t shown = trace_function_shown(theirs->trace, function);
    uint64_t pc = shown + modules_item(ours->trace->modules, MAIN_MODULE)->slide;
    if (!ours->trace->runtime_addresses &&
        trace_function_module(theirs->trace, function) == MAIN_MODULE &&
        trace_symbol_at(ours->trace, pc, NEVER - 1))
        text_code_name(out, ours->trace, pc, NEVER - 1);
    else
        text_function(out, &theirs->names, function);
}

static void put_stretch(struct text *out, const struct compared_runs *compared,
                        const struct aligned_stretch *stretch)
{
    text_char(out, "<>="[stretch->kind]);
    for (unsigned side = 0; side < SIDES; side++) {
        text_char(out, ' ');
        if (stretch_has(stretch, side))
            text_decimal(out, stretch->first[side]);
        text_char(out, '-');
        if (stretch_has(stretch, side))
            text_decimal(out, stretch->first[side] + stretch->length - 1);
    }
    text_char(out, ' ');
    if (stretch->kind == ONLY_THEIRS)
        put_their_function(out, compared, stretch->function);
    else
        text_function(out, &compared->executions[OURS]->names, stretch->function);
    text_char(out, '\n');
}

static size_t row_chunks(size_t rows)
{
    return (rows + SHORT_ROWS - 1) / SHORT_ROWS;
}

static bool write_flow(const struct log *log, size_t chunk, struct span span, struct text *out,
                       struct error *error)
{
    (void)span, (void)error;
    const struct compared_runs *compared = comparison_of(log)->control;
    const struct alignment *alignment = &compared->runs.alignment;
    for (size_t i = chunk * SHORT_ROWS;
         i < min_u64((chunk + 1) * SHORT_ROWS, alignment->stretches.count); i++)
        put_stretch(out, compared, &alignment->stretches.items[i]);
    return true;
}

static bool open_flow(const struct node *node, struct log *log, struct task *task)
{
    const struct comparison *comparison = open_log(node, false, write_flow, log, task);
    if (comparison)
        log->chunk_count = row_chunks(comparison->control->runs.alignment.stretches.count);
    return comparison;
}

struct writing {
    const struct comparison *comparison;
    struct text *out;
};

static void write_decision(void *context, const struct pair *pair)
{
    static const char *const words[][2] = {
        [DECISION_BRANCH] = { "not-taken", "taken" }, [DECISION_CONDITION] = { "false", "true" }
    };
    const struct writing *writing = context;
    const struct compared_runs *compared = writing->comparison->control;
    struct decision decision = pair_decision(&compared->runs, pair);
    if (decision.kind == DECISION_NONE)
        return;
    const struct step *ours = pair->steps[OURS];
    put_place(writing->out, compared->executions[OURS],
              (uint64_t[]){ ours->number, pair->steps[THEIRS]->number }, ours->site,
              ours->function);
    text_char(writing->out, ' ');
    text_put(writing->out, trace_disassembly(compared->runs.traces[OURS], ours->site));
    for (unsigned side = 0; side < SIDES; side++) {
        text_put(writing->out, side == OURS ? " " : " | ");
        if (decision.kind == DECISION_DESTINATION)
            text_site_address(writing->out, compared->runs.traces[side], decision.outcomes[side]);
        else
            text_put(writing->out, words[decision.kind][decision.outcomes[side]]);
    }
    text_char(writing->out, '\n');
}

static void write_values(void *context, const struct pair *pair)
{
    const struct writing *writing = context;
    const struct compared_runs *compared = writing->comparison->control;
    if (!pair_values_differ(&compared->runs, &writing->comparison->data->inputs.relocations, pair))
        return;
    for (unsigned side = 0; side < SIDES; side++) {
        text_put(writing->out, side == OURS ? "< " : "> ");
        line_write(compared->executions[side], pair->replays[side], pair->steps[side],
                   writing->out);
    }
}

/* A log's chunk is a part of the alignment. The comparison has `data` only for values.txt. */
static bool write_part(const struct log *log, size_t part, struct span span, struct text *out,
                       struct error *error)
{
    (void)span;
    struct writing writing = { comparison_of(log), out };
    struct pair_visitor visitor = { writing.comparison->data ? write_values : write_decision,
                                    &writing, false };
    return pairs_visit(&writing.comparison->control->runs, part, &visitor, error);
}

static bool has_values(const struct log *log, size_t part)
{
    return comparison_of(log)->data->parts.items[part].values;
}

static bool open_parts(const struct node *node, bool with_data, struct log *log, struct task *task)
{
    const struct comparison *comparison = open_log(node, with_data, write_part, log, task);
    if (comparison)
        log->chunk_count = comparison->control->runs.parts.count;
    return comparison;
}

static bool open_decisions(const struct node *node, struct log *log, struct task *task)
{
    log->is_sparse = true;
    return open_parts(node, false, log, task);
}

static bool open_values(const struct node *node, struct log *log, struct task *task)
{
    log->may_have = has_values;
    return open_parts(node, true, log, task);
}

static void put_input_value(struct text *out, const struct differing_input *input, unsigned side)
{
    if (input->slot != NO_SLOT) {
        text_hex(out, input->words[side]);
        return;
    }
    text_hex_bytes(out, input->bytes[side], input->size);
    text_put(out, " \"");
    for (unsigned i = 0; i < input->size; i++) {
        uint8_t byte = input->bytes[side][i];
        text_char(out,
                  (char)(byte >= ' ' && byte < 0x7f && byte != '"' && byte != '|' ? byte : '.'));
    }
    text_char(out, '"');
}

static void put_input(struct text *out, const struct execution *execution,
                      const struct differing_input *input)
{
    put_place(out, execution, input->numbers, input->site, input->function);
    if (input->slot == NO_SLOT)
        text_format(out, " 0x%" PRIx64 "+%u ", input->address, input->size);
    else
        text_format(out, " %s ", arch_register_name(execution->trace->arch, input->slot, PART_64));
    put_input_value(out, input, OURS);
    text_put(out, " | ");
    put_input_value(out, input, THEIRS);
    text_char(out, '\n');
}

static bool write_inputs(const struct log *log, size_t chunk, struct span span, struct text *out,
                         struct error *error)
{
    (void)span, (void)error;
    const struct differing_inputs *inputs = &comparison_of(log)->data->inputs;
    for (size_t i = chunk * SHORT_ROWS; i < min_u64((chunk + 1) * SHORT_ROWS, inputs->list.count);
         i++)
        put_input(out, comparison_of(log)->control->executions[OURS], &inputs->list.items[i]);
    return true;
}

static bool open_inputs(const struct node *node, struct log *log, struct task *task)
{
    const struct comparison *comparison = open_log(node, true, write_inputs, log, task);
    if (comparison)
        log->chunk_count = row_chunks(comparison->data->inputs.list.count);
    return comparison;
}

/* Names the last instruction that both ran before they first part. */
static bool put_control(struct text *out, const struct compared_runs *compared, struct error *error)
{
    const struct alignment *alignment = &compared->runs.alignment;
    const struct aligned_stretch *stretch = alignment->stretches.items;
    while (alignment->partings && stretch->kind == IN_BOTH && !stretch->ends_in_parting)
        stretch++;
    if (!alignment->partings || stretch->kind != IN_BOTH) {
        text_put(out, alignment->partings ? "control: differs from the start of a thread or call\n"
                                          : "control: same\n");
        return true;
    }
    const uint64_t numbers[SIDES] = { stretch->first[OURS] + stretch->length - 1,
                                      stretch->first[THEIRS] + stretch->length - 1 };
    const struct step *step;
    struct replay *replay =
        execution_replay_at(compared->executions[OURS], numbers[OURS], &step, error);
    if (!replay)
        return false;
    text_put(out, "control: differs after ");
    put_place(out, compared->executions[OURS], numbers, step->site, step->function);
    text_char(out, '\n');
    return replay_close(replay, error);
}

static void put_first(struct text *out, const struct comparison *comparison, enum first_kind kind,
                      const char *key)
{
    const struct shared_place *first = NULL;
    for (size_t i = comparison->data->parts.count; i--;)
        if (comparison->data->parts.items[i].firsts[kind].is_set)
            first = &comparison->data->parts.items[i].firsts[kind];
    text_put(out, key);
    text_put(out, first ? ": differs at " : ": same");
    if (first)
        put_place(out, comparison->control->executions[OURS], first->numbers, first->site,
                  first->function);
    text_char(out, '\n');
}

static void put_data(struct text *out, const struct comparison *comparison)
{
    const struct compared_data *data = comparison->data;
    const struct alignment *alignment = &comparison->control->runs.alignment;
    uint64_t decisions = 0, values = 0;
    for (size_t i = 0; i < data->parts.count; i++) {
        decisions += data->parts.items[i].decisions;
        values += data->parts.items[i].values;
    }
    put_first(out, comparison, FIRST_VALUES, "data");
    put_first(out, comparison, FIRST_DECISION_IN_MAIN, "main_module_decision");
    put_first(out, comparison, FIRST_VALUES_IN_MAIN, "main_module_values");
    text_format(out,
                "both: %" PRIu64 "\nonly_ours: %" PRIu64 "\nonly_theirs: %" PRIu64
                "\npartings: %" PRIu64 "\ndecisions: %" PRIu64 "\nvalues: %" PRIu64
                "\ninputs: %zu\n",
                alignment->instructions[IN_BOTH], alignment->instructions[ONLY_OURS],
                alignment->instructions[ONLY_THEIRS], alignment->partings, decisions, values,
                data->inputs.list.count);
    if (data->inputs.is_full)
        text_format(out,
                    "warning: inputs.txt ends after the first %d reads and results that differ\n",
                    MAX_INPUTS);
    if (data->inputs.has_forgotten)
        text_put(out, "warning: more memory differs than can be remembered, so inputs.txt may list "
                      "bytes that were computed\n");
}

static bool write_summary(const struct node *node, struct text *out, struct task *task)
{
    struct comparison *comparison = comparison_open(node, true, task);
    if (!comparison)
        return false;
    bool written = put_control(out, comparison->control, &task->error);
    put_data(out, comparison);
    comparison_close(comparison);
    return written;
}

static bool has_two_sides(const struct node *node, struct error *error)
{
    return node_question(node)->word || execution_of(node)->other ||
           fail_missing(error, "there is no second trace: mount with -o compare=TRACE");
}

const struct view diff_summary_file = { NODE_FILE, .exists = has_two_sides,
                                        .write = write_summary };
const struct view diff_flow_file = { NODE_FILE, .exists = has_two_sides, .open = open_flow };
const struct view diff_decisions_file = { NODE_FILE, .exists = has_two_sides,
                                          .open = open_decisions };
const struct view diff_values_file = { NODE_FILE, .exists = has_two_sides, .open = open_values };
const struct view diff_inputs_file = { NODE_FILE, .exists = has_two_sides, .open = open_inputs };
