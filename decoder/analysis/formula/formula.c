#include "decoder/analysis/formula/formula.h"

#include <inttypes.h>

#include "decoder/analysis/memory/events.h"
#include "decoder/trace/steps.h"

static expr read_place(struct formula *formula, const struct formula_place *place, unsigned offset,
                       unsigned size, const struct step *step, bool is_after)
{
    struct executor *x = formula->executor;
    const struct registers *registers = is_after ? step->after : step->before;
    if (place->slot == NO_SLOT)
        return executor_memory(x, place->address + offset, size, step->number + is_after);
    if (!formula_place_is_number(place))
        return executor_vector(x, step->thread, registers, place->slot, place->address + offset,
                               size);
    return expr_extract(formula->pool, executor_register(x, step->thread, registers, place->slot),
                        8 * place->address, 8 * size);
}

static bool add_number(struct formula *formula, unsigned index, const struct step *step,
                       const struct arch *arch, struct error *error)
{
    const struct formula_place *input = &formula->question.inputs[index];
    if (!registers_know_part(step->before, input->slot, input->size > 4 ? PART_64 : PART_32))
        return fail_missing(error, "the trace does not tell %s at instruction %" PRIu64,
                            arch_register_name(arch, input->slot, PART_64), step->number);
    uint64_t recorded = step->before->general[input->slot];
    expr symbol = formula->first_symbols[index] =
        expr_symbol(formula->pool, 8 * input->size, recorded >> 8 * input->address,
                    formula_symbol_name(index, 0));
    expr whole = executor_register(formula->executor, step->thread, step->before, input->slot);
    executor_set_register(
        formula->executor, step->thread, input->slot,
        expr_insert(formula->pool, whole, symbol, 8 * input->address, 8 * input->size));
    return true;
}

static void add_bytes(struct formula *formula, unsigned index, const struct step *step)
{
    const struct formula_place *input = &formula->question.inputs[index];
    struct expr_pool *pool = formula->pool;
    expr first = formula->first_symbols[index] = pool->count;
    for (uint32_t i = 0; i < input->size; i++)
        expr_symbol(pool, 8, 0, formula_symbol_name(index, i));
    if (input->slot == NO_SLOT)
        executor_fetch(formula->executor, input->address, input->size, step->number);
    for (uint32_t i = 0; i < input->size && !pool->is_full; i++) {
        uint32_t count = pool->count;
        const struct expr_node *recorded =
            expr_at(pool, read_place(formula, input, i, 1, step, false));
        pool->nodes[first + i].value = recorded->value;
        pool->nodes[first + i].flags |= recorded->flags & EXPR_UNRECORDED;
        expr_pool_rewind(pool, count);
        if (input->slot == NO_SLOT)
            executor_set_memory(formula->executor, input->address + i, 1, first + i);
        else
            executor_set_vector(formula->executor, step->thread, input->slot, input->address + i, 1,
                                first + i);
    }
}

static bool add_inputs(struct formula *formula, const struct arch *arch, const struct step *step,
                       struct error *error)
{
    for (unsigned i = 0; i < formula->question.input_count; i++)
        if (!formula_place_is_number(&formula->question.inputs[i]))
            add_bytes(formula, i, step);
        else if (!add_number(formula, i, step, arch, error))
            return false;
    return executor_is_sound(formula->executor);
}

/* Whether `size` bytes read better as one value than one by one. */
static bool is_one_word(const struct expr_node *node, unsigned size)
{
    return (node->flags & EXPR_VARIES) && !(node->flags & EXPR_DISJOINT) &&
           bit_length(node->ones) > 8 * size - 8 && (node->ones & 0xff);
}

static bool add_output(struct formula *formula, const struct step *step, struct task *task)
{
    const struct formula_place *output = &formula->question.output;
    if (output->slot == NO_SLOT)
        executor_fetch(formula->executor, output->address, output->size, step->number + 1);
    for (uint32_t at = 0; at < output->size && executor_is_sound(formula->executor);) {
        struct formula_piece piece = { .size = formula_place_is_number(output) ? output->size : 8 };
        for (;; piece.size /= 2) {
            if (at + piece.size > output->size)
                continue;
            piece.value = read_place(formula, output, at, piece.size, step, true);
            if (piece.size == 1 || formula_place_is_number(output) ||
                is_one_word(expr_at(formula->pool, piece.value), piece.size))
                break;
        }
        const struct expr_node *node = expr_at(formula->pool, piece.value);
        if (node->op == EXPR_SWAP_BYTES && node->bits == 8 * piece.size &&
            !formula_place_is_number(output))
            piece = (struct formula_piece){ node->a, piece.size, true };
        if (!array_append(&formula->pieces, &piece, 1))
            return fail_memory(&task->error);
        at += piece.size;
    }
    return executor_is_sound(formula->executor);
}

static bool run_chunk(struct formula *formula, const struct trace *trace, size_t chunk,
                      struct task *task)
{
    const struct formula_question *question = &formula->question;
    struct replay *replay = replay_open(trace, chunk, &task->error);
    if (!replay)
        return false;
    bool sound = true;
    for (const struct step *step = replay_skip_to(replay, question->first); step && sound;
         step = replay_step(replay)) {
        if (unlikely(step->number == question->first))
            sound = add_inputs(formula, trace->arch, step, &task->error);
        sound = sound && executor_step(formula->executor, replay, step);
        if (unlikely(step->number == question->last)) {
            sound = sound && add_output(formula, step, task);
            break;
        }
    }
    struct error later;
    return replay_close(replay, sound ? &task->error : &later) && sound;
}

bool formula_find(const struct memory *memory, const struct formula_question *question,
                  struct formula *formula, struct task *task)
{
    const struct trace *trace = memory->trace;
    formula->question = *question;
    if (!(formula->pool = expr_pool_open(FORMULA_MAX_NODES, &task->error)))
        return false;
    struct executor_setup setup = {
        .trace = trace, .pool = formula->pool, .first = question->first, .memory = memory
    };
    if (!(formula->executor = executor_open(&setup, task)))
        return false;
    size_t last = trace_chunk_of(trace, question->last);
    for (size_t chunk = trace_chunk_of(trace, question->first); chunk <= last; chunk++)
        if (!run_chunk(formula, trace, chunk, task))
            return false;
    return formula->pieces.count ||
           fail(&task->error, "the trace lacks instruction %" PRIu64, question->last);
}

void formula_free(struct formula *formula)
{
    executor_close(formula->executor);
    expr_pool_close(formula->pool);
    array_free(&formula->pieces);
}
