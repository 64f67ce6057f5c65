/* Which of the ways that recorders differ in this trace was written in. */
#include "decoder/trace/index/learn.h"

enum { FIRST_VERSION_WITH_PAIRS = 8 };

void learn_first_habits(struct survey *survey)
{
    struct trace *trace = survey->trace;
    const struct arch *arch = trace->arch;
    trace->facts.results_since = NEVER;
    survey->habits = (struct habits){
        .vector_pairs = trace->vectors == LAYOUT_UNSAID
                            ? trace->header.version >= FIRST_VERSION_WITH_PAIRS
                            : trace->vectors == LAYOUT_PAIRS,
    };
    if (arch->id == ARCH_AARCH64 && trace_has(trace, HAS_DIFFS))
        survey->habits.silent = BIT(arch->sp) | (trace_has(trace, HAS_NZCV) ? 0 : BIT(arch->flags));
    else if (trace_has(trace, HAS_DIFFS))
        survey->habits.silent = BIT(arch->flags);
}

void learn_habits_again(struct survey *survey)
{
    struct trace_facts *facts = &survey->trace->facts;
    facts->habits = survey->habits;
    facts->results_since = facts->results_since == NEVER ? NEVER : 0;
    facts->has_missed_results = false;
}

void learn_syscall_diff(struct survey *survey, bool is_there)
{
    struct trace_facts *facts = &survey->trace->facts;
    if (is_there)
        facts->results_since = survey->replay.number;
    facts->has_missed_results |= !is_there;
}

void learn_spoken(struct survey *survey, uint64_t slots)
{
    survey->habits.silent &= ~slots;
}

static bool anchor_agrees(const struct survey *survey, const uint8_t *anchor, bool pairs,
                          unsigned index)
{
    uint64_t value[2];
    anchor_vector(&survey->trace->layout, anchor, pairs, index, value);
    return memcmp(value, survey->replay.thread->now.vectors[index], sizeof value) == 0;
}

void learn_vectors(struct survey *survey, const uint8_t *anchor)
{
    struct thread *thread = survey->replay.thread;
    bool pairs = survey->trace->facts.habits.vector_pairs;
    for (uint64_t left = thread->now.vectors_known; left; left &= left - 1) {
        unsigned index = __builtin_ctzll(left);
        const uint64_t *value = thread->now.vectors[index];
        bool agrees = anchor_agrees(survey, anchor, pairs, index);
        /* Outside code may have changed any, but would hardly put the same value elsewhere. */
        survey->habits.vectors_missed |= !agrees && !thread->left;
        if ((thread->vectors_set & BIT(index)) && (!thread->left || value[0] || value[1]))
            survey->pair_votes +=
                (agrees - anchor_agrees(survey, anchor, !pairs, index)) * (pairs ? 1 : -1);
    }
    thread->vectors_set = 0;
}

bool learn_habits_changed(struct survey *survey)
{
    struct trace_facts *facts = &survey->trace->facts;
    struct habits *now = &survey->habits;
    if (survey->trace->vectors == LAYOUT_UNSAID && survey->pair_votes &&
        !facts->vector_layout_proved) {
        facts->vector_layout_proved = true;
        now->vector_pairs = survey->pair_votes > 0;
        /* Under the wrong layout, every anchor seemed to show missed diffs. */
        now->vectors_missed &= now->vector_pairs == facts->habits.vector_pairs;
    }
    return now->silent != facts->habits.silent || now->vector_pairs != facts->habits.vector_pairs ||
           now->vectors_missed != facts->habits.vectors_missed;
}
