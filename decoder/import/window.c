#include "decoder/import/window.h"

enum { USUAL_FACTS = 256 };

struct log_step *window_push(struct window *window)
{
    struct log_step *step = &window->steps[window->end++ % WINDOW_STEPS];
    if (unlikely(step->facts.capacity > USUAL_FACTS))
        array_free(&step->facts);
    *step = (struct log_step){ .facts = step->facts };
    step->facts.count = 0;
    return step;
}

/* The open string is the step's last fact. */
static bool extend_string(struct log_step *step, const void *bytes, size_t size)
{
    size_t index = step->open_string - 1, length = step->facts.items[index].length;
    size_t kept = min_u64(size, FACT_MAX_BYTES - length);
    if (!array_reserve(&step->facts, kept / sizeof(struct fact) + 1))
        return false;
    struct fact *string = &step->facts.items[index];
    memcpy((uint8_t *)(string + 1) + length, bytes, kept);
    string->length = (uint16_t)(length + kept);
    string->flags |= kept < size ? FACT_CUT : 0;
    step->facts.count = (size_t)(fact_next(string) - step->facts.items);
    return true;
}

/* In a log whose lines have no carriage returns, one at the end of a line is the string's own. */
static bool keep_return(struct log_step *step, const struct fact *line)
{
    step->facts.items[step->open_string - 1].flags |= line->flags & FACT_CUT;
    return !(line->flags & FACT_HAD_RETURN) || step->has_returns || extend_string(step, "\r", 1);
}

static bool add_other_line(struct window *window, struct log_step *step, const struct fact *line)
{
    uint64_t number = window->lines + line->value + 1;
    bool is_blank = line->flags & FACT_IS_BLANK;
    if (step->open_string && (line->length || is_blank)) {
        if (!is_blank && !window->joined++)
            window->first_joined = number;
        return extend_string(step, "\n", 1) &&
               extend_string(step, fact_bytes(line), line->length) && keep_return(step, line);
    }
    if (!is_blank && !window->passed_over++)
        window->first_passed_over = number;
    return true;
}

static bool add_rare_fact(struct window *window, struct log_step *step, const struct fact *fact)
{
    if (fact->kind == FACT_OTHER_LINE)
        return add_other_line(window, step, fact);
    size_t index = step->facts.count;
    step->open_string = 0;
    if (index >= STEP_MAX_FACTS) {
        step->lost_facts = true;
        return true;
    }
    if (!array_append(&step->facts, fact, (size_t)(fact_next(fact) - fact)))
        return false;
    struct fact *added = &step->facts.items[index];
    if (fact->flags & FACT_CONTINUES) {
        added->kind = step->last_access_writes ? FACT_WRITE : FACT_READ;
        added->flags &= ~FACT_CONTINUES;
    }
    step->kinds |= 1U << added->kind;
    if (added->kind == FACT_READ || added->kind == FACT_WRITE)
        step->last_access_writes = added->kind == FACT_WRITE;
    if (fact->kind == FACT_CALL)
        step->has_returns = fact->flags & FACT_HAD_RETURN;
    if (fact->kind != FACT_STRING)
        return true;
    step->open_string = (uint32_t)index + 1;
    return keep_return(step, fact);
}

bool window_add_facts(struct window *window, const struct fact *facts, const struct fact *end)
{
    struct log_step *step = &window->steps[(window->end - 1) % WINDOW_STEPS];
    for (const struct fact *fact = facts; fact < end;) {
        step->named_outputs |= (uint64_t)((fact->kind == FACT_AFTER) & (fact->slot < VECTOR_SLOT))
                               << fact->slot % VECTOR_SLOT;
        if (likely(fact->kind <= FACT_AFTER && step->facts.count < step->facts.capacity)) {
            step->kinds |= 1U << fact->kind;
            step->open_string = 0;
            step->facts.items[step->facts.count++] = *fact++;
            continue;
        }
        if (!add_rare_fact(window, step, fact))
            return false;
        fact = fact_next(fact);
    }
    window->ever_named |= step->named_outputs;
    return true;
}

void window_free(struct window *window)
{
    for (size_t i = 0; i < WINDOW_STEPS; i++)
        array_free(&window->steps[i].facts);
}
