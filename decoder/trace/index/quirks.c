#include "decoder/trace/index/indexer.h"

enum { FIRST_VERSION_WITH_PAIRS = 8 };

void quirks_guess(struct indexer *indexer)
{
    struct trace *trace = indexer->trace;
    const struct arch *arch = trace->arch;
    trace->facts.results_since = NEVER;
    if (trace_is_annotated(trace)) {
        indexer->evidence.quirks = (struct quirks){ .vector_pairs = true };
        trace->facts.vector_layout_proved = true;
        return;
    }
    indexer->evidence.quirks = (struct quirks){
        .vector_pairs = trace->vectors == LAYOUT_UNSAID
                            ? trace->header.version >= FIRST_VERSION_WITH_PAIRS
                            : trace->vectors == LAYOUT_PAIRS,
    };
    if (arch->has_nzcv && trace_has(trace, HAS_DIFFS))
        indexer->evidence.quirks.silent =
            BIT(arch->sp) | (trace_has(trace, HAS_NZCV) ? 0 : BIT(arch->flags));
    else if (trace_has(trace, HAS_DIFFS))
        indexer->evidence.quirks.silent = BIT(arch->flags);
}

void quirks_apply(struct indexer *indexer)
{
    struct trace_facts *facts = &indexer->trace->facts;
    facts->quirks = indexer->evidence.quirks;
    facts->results_since = facts->results_since == NEVER ? NEVER : 0;
    facts->has_missed_results = false;
    indexer->evidence.pair_votes = 0;
    indexer->evidence.has_assumed_vector = indexer->evidence.has_confirmed_vector = false;
}

void quirks_see_syscall(struct indexer *indexer, bool has_diff)
{
    struct trace_facts *facts = &indexer->trace->facts;
    if (has_diff)
        facts->results_since = indexer->replay.number;
    facts->has_missed_results |= !has_diff;
}

void quirks_see_diffs(struct indexer *indexer, uint64_t slots)
{
    indexer->evidence.quirks.silent &= ~slots;
}

static bool anchor_agrees(const struct indexer *indexer, const uint8_t *anchor, bool pairs,
                          unsigned index)
{
    uint64_t value[2];
    anchor_vector(&indexer->trace->layout, anchor, pairs, index, value);
    return memcmp(value, indexer->replay.thread->now.vectors[index], sizeof value) == 0;
}

void quirks_see_vector_writes(struct indexer *indexer, uint64_t written, uint64_t listed)
{
    struct indexed_thread *thread = indexed_thread_of(indexer->replay.thread);
    /* An early anchor is about to replace them all, with values that depend on the layout. */
    bool is_replaced = thread->state.has_early_anchor;
    thread->vectors_set = is_replaced ? 0 : (thread->vectors_set & ~written) | listed;
    thread->vectors_assumed = is_replaced ? 0 : (thread->vectors_assumed | written) & ~listed;
    indexer->evidence.has_assumed_vector |= thread->vectors_assumed != 0;
}

/*
 * Only a value that a diff gave can tell the layout, since one from an anchor was read by the
 * guess. Zero tells nothing, as most of an anchor's words are zero.
 */
void quirks_see_anchor(struct indexer *indexer, const uint8_t *anchor)
{
    struct indexed_thread *thread = indexed_thread_of(indexer->replay.thread);
    struct quirk_evidence *evidence = &indexer->evidence;
    const struct registers *now = &thread->state.now;
    bool pairs = indexer->trace->facts.quirks.vector_pairs;
    /* Otherwise code has run whose diffs have not been seen, so any vector may differ. */
    bool is_current = !thread->state.since.left && !thread->state.has_early_anchor;
    if (trace_is_annotated(indexer->trace))
        return;
    for (uint64_t left = now->vectors_known; left; left &= left - 1) {
        unsigned index = __builtin_ctzll(left);
        bool agrees = anchor_agrees(indexer, anchor, pairs, index);
        evidence->quirks.vectors_missed |= is_current && !agrees;
        evidence->has_confirmed_vector |=
            is_current && agrees && (thread->vectors_assumed & BIT(index));
        if ((thread->vectors_set & BIT(index)) &&
            (now->vectors[index][0] || now->vectors[index][1]))
            evidence->pair_votes +=
                (agrees - anchor_agrees(indexer, anchor, !pairs, index)) * (pairs ? 1 : -1);
    }
    thread->vectors_set = thread->vectors_assumed = 0;
}

bool quirks_changed(struct indexer *indexer)
{
    struct trace_facts *facts = &indexer->trace->facts;
    struct quirks *now = &indexer->evidence.quirks;
    if (indexer->trace->vectors == LAYOUT_UNSAID && indexer->evidence.pair_votes &&
        !facts->vector_layout_proved) {
        facts->vector_layout_proved = true;
        now->vector_pairs = indexer->evidence.pair_votes > 0;
        /* Under the wrong layout, every anchor seemed to show missed diffs. */
        now->vectors_missed &= now->vector_pairs == facts->quirks.vector_pairs;
    }
    return now->silent != facts->quirks.silent || now->vector_pairs != facts->quirks.vector_pairs ||
           now->vectors_missed != facts->quirks.vectors_missed;
}

void quirks_finish(struct indexer *indexer)
{
    struct trace_facts *facts = &indexer->trace->facts;
    const struct quirk_evidence *evidence = &indexer->evidence;
    /* The first evidence chose the layout, and the rest of the trace must not outvote it. */
    if (evidence->pair_votes && (evidence->pair_votes > 0) != facts->quirks.vector_pairs)
        facts->vector_layout_proved = false;
    facts->vector_diffs_unproved =
        evidence->has_assumed_vector && !evidence->has_confirmed_vector &&
        !facts->quirks.vectors_missed && trace_has(indexer->trace, HAS_DIFFS);
}
