/* Which of the ways that recorders differ in this trace was written in. */
#include "decoder/trace/index/learn.h"

enum { FIRST_VERSION_WITH_PAIRS = 8 };

void learn_first_quirks(struct indexer *indexer)
{
    struct trace *trace = indexer->trace;
    const struct arch *arch = trace->arch;
    trace->facts.results_since = NEVER;
    if (trace_is_annotated(trace)) {
        indexer->quirks = (struct quirks){ .vector_pairs = true };
        trace->facts.vector_layout_proved = true;
        return;
    }
    indexer->quirks = (struct quirks){
        .vector_pairs = trace->vectors == LAYOUT_UNSAID
                            ? trace->header.version >= FIRST_VERSION_WITH_PAIRS
                            : trace->vectors == LAYOUT_PAIRS,
    };
    if (arch->has_nzcv && trace_has(trace, HAS_DIFFS))
        indexer->quirks.silent =
            BIT(arch->sp) | (trace_has(trace, HAS_NZCV) ? 0 : BIT(arch->flags));
    else if (trace_has(trace, HAS_DIFFS))
        indexer->quirks.silent = BIT(arch->flags);
}

void learn_quirks_again(struct indexer *indexer)
{
    struct trace_facts *facts = &indexer->trace->facts;
    facts->quirks = indexer->quirks;
    facts->results_since = facts->results_since == NEVER ? NEVER : 0;
    facts->has_missed_results = false;
}

void learn_syscall_diff(struct indexer *indexer, bool is_there)
{
    struct trace_facts *facts = &indexer->trace->facts;
    if (is_there)
        facts->results_since = indexer->replay.number;
    facts->has_missed_results |= !is_there;
}

void learn_spoken(struct indexer *indexer, uint64_t slots)
{
    indexer->quirks.silent &= ~slots;
}

static bool anchor_agrees(const struct indexer *indexer, const uint8_t *anchor, bool pairs,
                          unsigned index)
{
    uint64_t value[2];
    anchor_vector(&indexer->trace->layout, anchor, pairs, index, value);
    return memcmp(value, indexer->replay.thread->now.vectors[index], sizeof value) == 0;
}

void learn_vectors(struct indexer *indexer, const uint8_t *anchor)
{
    struct thread *thread = indexer->replay.thread;
    bool pairs = indexer->trace->facts.quirks.vector_pairs;
    for (uint64_t left = thread->now.vectors_known; left; left &= left - 1) {
        unsigned index = __builtin_ctzll(left);
        const uint64_t *value = thread->now.vectors[index];
        bool agrees = anchor_agrees(indexer, anchor, pairs, index);
        /* Outside code may have changed any, but would hardly put the same value elsewhere. */
        indexer->quirks.vectors_missed |= !agrees && !thread->left;
        if ((thread->vectors_set & BIT(index)) && (!thread->left || value[0] || value[1]))
            indexer->pair_votes +=
                (agrees - anchor_agrees(indexer, anchor, !pairs, index)) * (pairs ? 1 : -1);
    }
    thread->vectors_set = 0;
}

bool learn_quirks_changed(struct indexer *indexer)
{
    struct trace_facts *facts = &indexer->trace->facts;
    struct quirks *now = &indexer->quirks;
    if (indexer->trace->vectors == LAYOUT_UNSAID && indexer->pair_votes &&
        !facts->vector_layout_proved) {
        facts->vector_layout_proved = true;
        now->vector_pairs = indexer->pair_votes > 0;
        /* Under the wrong layout, every anchor seemed to show missed diffs. */
        now->vectors_missed &= now->vector_pairs == facts->quirks.vector_pairs;
    }
    return now->silent != facts->quirks.silent || now->vector_pairs != facts->quirks.vector_pairs ||
           now->vectors_missed != facts->quirks.vectors_missed;
}
