/* dispatch/ADDRESS/steps.txt: every step, with the data that it read and wrote. */
#include "views/execution/dispatch/effect_text.h"

enum {
    MAX_VALUES = 8, /* on each side of the arrow */
    LONG_STEP_START =
        32, /* instructions, whose values stand for a step that is too long to follow */
};

/* Writes the data that the step read, or wrote. False if there was more than a line takes. */
static bool put_values(struct text *out, const struct program *program,
                       const struct step_footprint *footprint, bool writes, bool ends_call)
{
    unsigned count = 0;
    for (const struct touch *touch = footprint->touches;
         touch < footprint->touches + footprint->count; touch++) {
        if (!(writes ? touch->is_written : touch->is_read))
            continue;
        bool is_register = location_is(touch->location, LOCATION_REGISTER);
        const struct variable *variable = variables_at(&program->variables, touch->location);
        if (variable ? !role_is_data(variable->role) : is_register || touch->is_local)
            continue;
        if (writes && is_register && (ends_call || touch->before == touch->after))
            continue;
        if (count++ == MAX_VALUES)
            return false;
        uint64_t value = writes ? touch->after : touch->before;
        text_put(out, writes && count == 1 ? " => " : " ");
        text_variable(out, program->execution->trace->arch, variable, touch->address,
                      is_register && variable && !(value >> 32) ? variable->size : touch->size);
        text_char(out, '=');
        if (touch->is_known)
            text_hex(out, value);
        else
            text_char(out, '?');
    }
    return true;
}

static bool write_step(struct text *out, const struct program *program, struct step_reader *reader,
                       const struct step_range *range, struct error *error)
{
    struct step_footprint footprint;
    if (!step_footprint_read(&footprint, reader, program->candidates, range, error))
        return false;
    text_decimal(out, range->first);
    text_char(out, '-');
    text_decimal(out, range->last);
    text_char(out, ' ');
    text_position(out, range->position);
    text_char(out, ' ');
    text_site_address(out, reader->trace,
                      program->dispatchers->operations.items[range->operation].handler);
    bool is_whole = footprint.is_whole;
    is_whole &= put_values(out, program, &footprint, false, range->ends_call);
    is_whole &= put_values(out, program, &footprint, true, range->ends_call);
    text_put(out, is_whole ? "\n" : " ...\n");
    return true;
}

/* The first of the steps from `index` on that is the program's, or their count. */
static size_t next_step(const struct program *program, const dispatch_steps *steps, size_t index)
{
    const struct dispatcher *dispatcher = program->dispatcher;
    while (index < steps->count && (steps->items[index].operation < dispatcher->first_operation ||
                                    steps->items[index].operation >= dispatcher->end_operation))
        index++;
    return index;
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct program *program = log->context;
    struct step_reader reader = { .trace = program->execution->trace };
    dispatch_steps steps = { 0 };
    bool sound =
        step_list_read(&program->dispatchers->steps, chunk, log->firsts[chunk], &steps, error);
    for (size_t i = next_step(program, &steps, 0), next; sound && i < steps.count; i = next) {
        const struct dispatch_step *step = &steps.items[i];

        next = next_step(program, &steps, i + 1);
        struct step_range range = step_range_of(program->dispatchers, step);
        range.limit = next < steps.count ? steps.items[next].first : UINT64_MAX;
        if (step->last - step->first >= STEP_MAX_INSTRUCTIONS)
            range.limit = min_u64(range.limit, step->first + LONG_STEP_START);
        if (span_holds(span, step->first))
            sound = write_step(out, program, &reader, &range, error);
    }
    array_free(&steps);
    return step_reader_close(&reader, error) && sound;
}

static bool may_have_steps(const struct log *log, size_t chunk)
{
    const struct program *program = log->context;
    return program->dispatchers->steps.chunks.items[chunk].candidates >>
               program->dispatcher->id % 64 &
           1;
}

static bool open_steps(const struct node *node, struct log *log, struct task *task)
{
    const struct program *program = program_of(node, task);
    if (!program)
        return false;
    if (program->dispatchers->steps.is_full)
        return fail_limit(&task->error,
                          "the steps take more than %d MiB when compressed, which is the limit",
                          STEP_LIST_MAX_BYTES >> 20);
    execution_log(node, log, write_chunk, 0);
    log->context = (void *)program;
    log->may_have = may_have_steps;
    return true;
}

const struct view dispatch_steps_file = { NODE_FILE, .open = open_steps, .cuts = true };
