/* Tells from two neighbouring lines whether anything ran between them. */
#include "decoder/import/importer.h"

enum {
    MOST_OMITTED = 16, /* bytes of atomic instructions in a row */
    RETURNS_SEARCHED = 32,
    SIGNED_ADDRESS_BITS = 36, /* above these, a return address may carry a signature */
};

/* Whether control that goes to `pointer` is next seen at `next`. */
static bool leads_to(const struct importer *importer, uint64_t pointer, uint64_t next,
                     struct sequel *sequel)
{
    uint64_t distance =
        (next - arch_code_address(importer->arch, pointer)) & (slot_bit(SIGNED_ADDRESS_BITS) - 1);
    if (distance > (importer->format->omits_atomics ? MOST_OMITTED : 0))
        return false;
    sequel->omits = distance;
    return true;
}

/* The innermost call is number 1. */
static const struct open_call *call_at(const struct importer *importer, size_t number)
{
    return &importer->calls[(importer->depth - number) % CALLS_KEPT];
}

/* Ends the innermost of `most` calls that returns to `next`, with all inside it, and gives it. */
static const struct open_call *end_call(struct importer *importer, uint64_t next, size_t most,
                                        struct sequel *sequel)
{
    for (size_t i = 1; i <= most && i <= importer->depth; i++) {
        const struct open_call *call = call_at(importer, i);
        if (leads_to(importer, call->address, next, sequel)) {
            importer->depth -= i;
            return call;
        }
    }
    return NULL;
}

/* Outside code has taken over the innermost call, and so lies between any return and its caller. */
static void hand_over_call(struct importer *importer)
{
    if (importer->depth)
        importer->calls[(importer->depth - 1) % CALLS_KEPT].is_outside = true;
}

static enum outcome find_outcome(const struct importer *importer, const struct log_step *step,
                                 bool falls_through)
{
    const struct insn *insn = &step->code->insn;
    bool holds;
    if (step->flags & (LOGGED_SKIPPED | LOGGED_EXECUTED))
        return step->flags & LOGGED_SKIPPED ? OUTCOME_SKIPPED : OUTCOME_EXECUTED;
    /* A log of values leaves out what an IT block skips. One of changes lists it. */
    if (insn->mode >> INSN_MODE_IT_SHIFT && !importer->format->lists_changes)
        return OUTCOME_EXECUTED;
    if (condition_decide(importer->arch, insn, importer->known.general, importer->known.whole,
                         &holds))
        return holds ? OUTCOME_EXECUTED : OUTCOME_SKIPPED;
    if (step_is_call(step))
        return falls_through ? OUTCOME_UNKNOWN : OUTCOME_EXECUTED;
    if (insn->flow == FLOW_JUMP || insn->flow == FLOW_RETURN)
        return falls_through ? OUTCOME_SKIPPED : OUTCOME_EXECUTED;
    return OUTCOME_UNKNOWN;
}

static void follow_call(struct importer *importer, const struct log_code *code, uint64_t next,
                        struct sequel *sequel)
{
    uint64_t back = code->address + code->insn.size;
    if (sequel->has_target && arch_code_address(importer->arch, sequel->target) == next) {
        sequel->kind = SEQUEL_NONE;
    } else if (leads_to(importer, back, next, sequel)) {
        sequel->kind = sequel->outcome == OUTCOME_UNKNOWN ? SEQUEL_UNSURE : SEQUEL_OUTSIDE;
        sequel->returns = true;
        return;
    } else if (sequel->has_target && !leads_to(importer, sequel->target, next, sequel)) {
        sequel->kind = SEQUEL_OUTSIDE;
    }
    importer->calls[importer->depth++ % CALLS_KEPT] =
        (struct open_call){ back, sequel->kind == SEQUEL_OUTSIDE };
}

static void follow_jump(struct importer *importer, const struct insn *insn, uint64_t next,
                        struct sequel *sequel)
{
    const struct known_registers *known = &importer->known;
    unsigned link = importer->arch->link;
    bool is_return = insn->flow == FLOW_RETURN;
    if (sequel->has_target && leads_to(importer, sequel->target, next, sequel)) {
        if (!(insn->traits & INSN_DIRECT))
            end_call(importer, next, is_return ? RETURNS_SEARCHED : 1, &(struct sequel){ 0 });
    } else if (is_return) {
        const struct open_call *ended = end_call(importer, next, RETURNS_SEARCHED, sequel);
        if (sequel->has_target)
            sequel->kind = SEQUEL_OUTSIDE;
        else if (!ended || ended->is_outside)
            sequel->kind = SEQUEL_UNSURE;
    } else if (importer->depth && call_at(importer, 1)->is_outside &&
               end_call(importer, next, 1, sequel)) {
        /* A callback ends with a jump, and the outside call that it came from then returns. */
        sequel->kind = SEQUEL_OUTSIDE;
    } else if (end_call(importer, next, 1, sequel) ||
               (sequel->has_target && known_has(known, link) &&
                leads_to(importer, known->general[link], next, sequel))) {
        sequel->kind = SEQUEL_OUTSIDE;
        sequel->returns = true;
    } else if (sequel->has_target) {
        sequel->kind = insn->flow == FLOW_BRANCH ? SEQUEL_GAP : SEQUEL_OUTSIDE;
        hand_over_call(importer);
    }
}

static void follow(struct importer *importer, const struct log_step *step,
                   const struct log_step *next_step, struct sequel *sequel)
{
    const struct log_code *code = step->code;
    const struct insn *insn = &code->insn;
    uint64_t next = next_step->code->address, after = code->address + insn->size;
    bool runs_on =
        insn->flow == FLOW_NEXT || insn->flow == FLOW_SYSCALL || sequel->outcome == OUTCOME_SKIPPED;
    if (insn->flow == FLOW_BRANCH && next == insn->target)
        return;
    if ((runs_on || insn->flow == FLOW_BRANCH) &&
        (next_step->follows_skipped || leads_to(importer, after, next, sequel) ||
         ((insn->traits & INSN_REPEATS) && next == code->address)))
        return;
    if (runs_on)
        sequel->kind = SEQUEL_GAP;
    else if (step_is_call(step))
        follow_call(importer, code, next, sequel);
    else
        follow_jump(importer, insn, next, sequel);
}

struct sequel sequel_find(struct importer *importer)
{
    const struct log_step *step = window_step(&importer->window, 0),
                          *next = window_step(&importer->window, 1);
    const struct log_code *code = step->code;
    const struct insn *insn = &code->insn;
    struct sequel sequel = { SEQUEL_NONE, .outcome = OUTCOME_EXECUTED };
    bool falls_through = next && next->code->address == code->address + insn->size;
    if (likely(falls_through && insn->flow <= FLOW_BRANCH && !(insn->traits & INSN_CONDITIONAL)) ||
        !insn->size)
        return sequel;
    if (insn->traits & INSN_CONDITIONAL)
        sequel.outcome = find_outcome(importer, step, falls_through);
    sequel.has_target =
        (insn->traits & INSN_DIRECT) || known_has(&importer->known, insn->target_slot);
    if (sequel.has_target)
        sequel.target =
            insn->traits & INSN_DIRECT ? insn->target : importer->known.general[insn->target_slot];
    if (next)
        follow(importer, step, next, &sequel);
    /* unidbg serves its own functions, such as JNI's, with stubs that look like system calls. */
    if (insn->flow == FLOW_SYSCALL && sequel.kind == SEQUEL_NONE && jni_region_holds(code->address))
        return (struct sequel){ SEQUEL_OUTSIDE, sequel.outcome, .returns = true };
    if (likely(!step_has(step, FACT_CALL) && !step_has(step, FACT_EXCEPTION)))
        return sequel;
    const struct fact *call = outside_named_call(importer);
    if (step_has(step, FACT_EXCEPTION) && sequel.kind != SEQUEL_NONE) {
        sequel.kind = SEQUEL_EXCEPTION;
    } else if (call && sequel.kind == SEQUEL_NONE &&
               (insn->flow == FLOW_SYSCALL ? call->flags & FACT_IS_JNI
                                           : !next && insn->flow != FLOW_NEXT)) {
        sequel.kind = SEQUEL_OUTSIDE;
        sequel.returns = true;
    }
    return sequel;
}

static bool names_target(const struct log_step *step, uint64_t next, const struct arch *arch)
{
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact))
        if (fact->kind == FACT_BEFORE && fact->slot == step->code->insn.target_slot)
            return arch_code_address(arch, fact->value) == next;
    return false;
}

/* Whether `step`, which lies ahead, returns straight to the logged code that called it. */
static bool returns_to_caller(const struct importer *importer, const struct log_step *step,
                              uint64_t address)
{
    for (size_t i = 1; i <= RETURNS_SEARCHED && i <= importer->depth; i++)
        if (call_at(importer, i)->address == address)
            return !call_at(importer, i)->is_outside;
    for (unsigned ahead = 1; window_step(&importer->window, ahead) != step; ahead++) {
        const struct log_step *earlier = window_step(&importer->window, ahead);
        if (step_is_call(earlier) && earlier->code->address + earlier->code->insn.size == address)
            return true;
    }
    return false;
}

bool sequel_keeps(const struct importer *importer, const struct log_step *step,
                  const struct log_step *next, unsigned slot)
{
    const struct insn *insn = &step->code->insn;
    bool falls_through = next->code->address == step->code->address + insn->size;
    if (!insn->size || (insn->traits & INSN_UNDECODED))
        return false;
    if (falls_through && (step_is_call(step) || insn->flow == FLOW_SYSCALL))
        return importer->abi->preserved >> slot & 1;
    if (falls_through || next->follows_skipped)
        return true;
    if (insn->traits & INSN_DIRECT)
        return insn->target == next->code->address;
    return names_target(step, next->code->address, importer->arch) ||
           (insn->flow == FLOW_RETURN && !step->is_linked_jump &&
            step != window_step(&importer->window, 0) &&
            returns_to_caller(importer, step, next->code->address));
}
