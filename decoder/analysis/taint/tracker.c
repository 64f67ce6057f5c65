/* What trackers in both directions part. */
#include "decoder/analysis/taint/tracker.h"

void tracker_run_out(struct tracker *tracker)
{
    tracker->failed = tracker->failed || !fail_memory(&tracker->task->error);
}

void tracker_make_flow(struct tracker *tracker, uint32_t site)
{
    const struct trace *trace = tracker->trace;
    const struct insn *insn = trace_insn(trace, site);
    struct dataflow moves = { .origin = ORIGIN_HIDDEN };
    if (trace_site(trace, site)->flow != FLOW_UNKNOWN)
        dataflow_of(trace->arch, insn, trace_disassembly(trace, site), &moves);
    if (!array_reserve(&tracker->moves, MAX_MOVES) ||
        !array_reserve(&tracker->results, MAX_RESULTS)) {
        tracker_run_out(tracker);
        return;
    }
    struct site_flow *flow = &tracker->flows[site];
    *flow = (struct site_flow){ .moves = (uint32_t)tracker->moves.count,
                                .results = (uint32_t)tracker->results.count,
                                .origin = moves.origin,
                                .is_made = true,
                                .repeats = insn->traits & INSN_REPEATS };
    for (const struct move *move = moves.items; move < moves.items + moves.count; move++) {
        if (move->kind == MOVE_ADDRESS && !tracker->question->addresses)
            continue;
        flow->reads |= move->from < PLACE_MEMORY ? PLACE_BIT(move->from) : 0;
        flow->stored |=
            move->from < PLACE_MEMORY && move->to == PLACE_MEMORY ? PLACE_BIT(move->from) : 0;
        tracker->moves.items[tracker->moves.count++] = *move;
        flow->move_count++;
    }
    for (const struct place_bytes *to = moves.results; to < moves.results + moves.result_count;
         to++) {
        flow->stores |= to->place == PLACE_MEMORY;
        if (to->place == PLACE_MEMORY)
            continue;
        flow->writes |= PLACE_BIT(to->place);
        tracker->results.items[tracker->results.count++] = *to;
        flow->result_count++;
    }
}

void tracker_select_call(struct tracker *tracker, uint32_t id)
{
    const struct call *call = replay_call(tracker->decoded->replay, id);
    if (!id)
        return;
    if (call->first - tracker->decoded->first < tracker->decoded->steps.count)
        selection_set(&tracker->selection,
                      call_is_traced(call) ? SELECTED_ENTERED : SELECTED_OUTGOING, call->first);
    else if (!map_add(&tracker->far_calls, call_key(call)))
        tracker_run_out(tracker);
}

void tracker_select(struct tracker *tracker)
{
    selection_set(&tracker->selection, SELECTED_INSTRUCTION, tracker->number);
    tracker->has_selection = true;
    if (tracker->step->call != tracker->selected_call)
        tracker_select_call(tracker, tracker->selected_call = tracker->step->call);
}

static void list_end(struct tracker *tracker, struct ends *ends, const struct end *end)
{
    if (ends->list.count == MAX_ENDS)
        tracker->failed = tracker->failed ||
                          !fail_limit(&tracker->task->error,
                                      "the trail ends in more than %d places at once", MAX_ENDS);
    else if (array_reserve(&ends->list, 1))
        ends->list.items[ends->list.count++] = *end;
    else
        tracker_run_out(tracker);
}

static struct end end_here(const struct tracker *tracker, struct cause cause)
{
    return (struct end){ .number = tracker->number,
                         .call = cause.call,
                         .reason = cause.reason,
                         .blame = cause.blame,
                         .doubt = cause.is_guessed ? DOUBT_GUESSED : DOUBT_NONE };
}

void tracker_list_places(struct tracker *tracker, struct ends *ends, struct end end,
                         uint64_t places)
{
    for (; places; places &= places - 1) {
        end.place = (uint8_t)__builtin_ctzll(places);
        list_end(tracker, ends, &end);
    }
}

void tracker_end_places(struct tracker *tracker, uint64_t places, struct cause cause)
{
    struct end end = end_here(tracker, cause);
    end.thread = (uint32_t)(tracker->registers - tracker->threads);
    tracker_list_places(tracker, &tracker->ends, end, places);
}

void tracker_list_bytes(struct tracker *tracker, struct ends *ends, struct end end,
                        uint64_t address, uint64_t mask)
{
    end.place = PLACE_MEMORY;
    while (mask) {
        unsigned start = __builtin_ctzll(mask);
        uint64_t beyond = ~(mask >> start);
        end.address = address + start;
        end.size = beyond ? __builtin_ctzll(beyond) : 64;
        mask &= ~bytes_between(start, end.size);
        struct end *last = ends->list.count ? &ends->list.items[ends->list.count - 1] : NULL;
        if (last && last->place == PLACE_MEMORY && last->number == end.number &&
            last->reason == end.reason && last->blame == end.blame && last->doubt == end.doubt &&
            last->address + last->size == end.address)
            last->size += end.size;
        else
            list_end(tracker, ends, &end);
    }
}

void tracker_end_bytes(struct tracker *tracker, uint64_t address, uint64_t mask, struct cause cause)
{
    tracker_list_bytes(tracker, &tracker->ends, end_here(tracker, cause), address, mask);
}

void tracker_end_found(struct tracker *tracker, struct cause cause)
{
    for (size_t i = 0; i < tracker->found.list.count; i++)
        tracker_end_bytes(tracker, tracker->found.list.items[i].address,
                          tracker->found.list.items[i].mask, cause);
}

void tracker_drop_places(struct tracker *tracker, uint64_t places, struct cause cause)
{
    places &= tracker->registers->places;
    tracker_end_places(tracker, places, cause);
    tracker_clear_places(tracker, places);
}

void tracker_end_arrival(struct tracker *tracker, const struct note *note)
{
    if (note->arrival == ARRIVAL_FROM_OUTSIDE)
        tracker_drop_places(
            tracker, volatile_places(tracker->trace->abi),
            cause_of_call(tracker->question->forward ? END_OVERWRITTEN : END_OUTSIDE,
                          note->arrived_from));
    else if (note->arrival)
        tracker_drop_places(tracker, UINT64_MAX,
                            BECAUSE(note->arrival == ARRIVAL_FIRST ? END_INPUT : END_UNKNOWN));
}
