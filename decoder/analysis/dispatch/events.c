#include "decoder/analysis/dispatch/events.h"

#include "decoder/analysis/dispatch/origins.h"

static inline void add_event(struct dispatch_events *events, struct dispatch_event event)
{
    if (likely(array_reserve(&events->list, 1)))
        events->list.items[events->list.count++] = event;
    else
        events->failed = true;
}

void dispatch_events_begin(struct dispatch_events *events)
{
    events->list.count = 0;
    *events = (struct dispatch_events){ .list = events->list };
}

static void pause_thread(struct dispatch_events *events)
{
    if (events->has_begun)
        add_event(events, (struct dispatch_event){ events->last_number, 0, events->branch,
                                                   events->level, EVENT_PAUSE, 0 });
}

static void change_call(struct dispatch_events *events, const struct replay *replay,
                        const struct step *step)
{
    const struct call *call = replay_call(replay, step->call);
    events->call = step->call;
    events->level = call_level(call);
    uint32_t kept = events->level - (step->entered && call->kind != CALL_TAIL);
    if (kept < events->lowest_level) {
        events->lowest_level = kept;
        add_event(events, (struct dispatch_event){
                              .number = step->number, .level = kept, .kind = EVENT_UNWIND });
    }
}

static bool read_position(const struct trace *trace, const struct step *step,
                          const struct state_rule *rule, uint64_t *position)
{
    if (rule->site && rule->source == STATE_IN_REGISTER) {
        *position = (step->before->general[rule->slot] + rule->addend) & size_mask(rule->size);
        return registers_know_part(step->before, rule->slot, rule->size > 4 ? PART_64 : PART_32);
    }
    struct access access;
    if (rule->source == STATE_IS_TARGET || !step->access_count ||
        !step_access(trace, step, 0, DIRECTION_READ, &access))
        return false;
    if (rule->site && rule->source == STATE_IN_MEMORY) {
        *position = (access.value[0] + rule->addend) & size_mask(rule->size);
        return access.value_known;
    }
    *position = rule->site ? (access.address + rule->addend) / rule->size : access.address;
    return true;
}

static void add_position(struct dispatch_events *events, const struct step *step, uint8_t candidate,
                         uint64_t position)
{
    const struct dispatch_event *last = &events->list.items[events->list.count - 1];
    if (last->kind != EVENT_POSITION || last->candidate != candidate || last->value != position)
        add_event(events, (struct dispatch_event){ step->number, position, step->site,
                                                   events->level, EVENT_POSITION, candidate });
}

void dispatch_events_add_step(struct dispatch_events *events, const struct candidates *candidates,
                              const struct trace *trace, const struct replay *replay,
                              const struct step *step)
{
    if (unlikely(!events->has_begun || step->thread != events->thread)) {
        pause_thread(events);
        add_event(events, (struct dispatch_event){ step->number, step->thread, step->site, 0,
                                                   EVENT_THREAD, 0 });
        *events = (struct dispatch_events){ .list = events->list,
                                            .failed = events->failed,
                                            .has_begun = true,
                                            .thread = step->thread,
                                            .lowest_level = UINT32_MAX };
        change_call(events, replay, step);
    }
    if (unlikely(events->branch)) {
        if (rule_leads_to_handler(candidates_rule(candidates, events->branch), step->site)) {
            add_event(events, (struct dispatch_event){ step->number, events->branch, step->site,
                                                       events->level, EVENT_HANDLER, 0 });
            events->lowest_level = events->level + 1;
        }
        events->branch = NO_SITE;
    }
    if (unlikely(step->call != events->call || step->entered))
        change_call(events, replay, step);
    events->last_number = step->number;
    if (likely(!candidates->by_site.items[step->site]) || events->failed)
        return;
    const struct site_rule *rule = candidates_rule(candidates, step->site);
    uint64_t position;
    if (rule->reader && read_position(trace, step, &rule->state, &position)) {
        add_position(events, step, rule->reader, position);
        events->lowest_level = (uint32_t)max_u64(events->lowest_level, events->level);
    }
    if (rule->brancher && !step->outgoing && !step->is_skipped)
        events->branch = step->site;
}

bool dispatch_events_end(struct dispatch_events *events, struct error *error)
{
    pause_thread(events);
    return !events->failed || fail_memory(error);
}
