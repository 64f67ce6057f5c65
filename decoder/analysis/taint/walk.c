/* What walks in both directions share. */
#include "decoder/analysis/taint/walk.h"

static void run_out(struct walk *walk)
{
    walk->failed = walk->failed || !fail_memory(&walk->task->error);
}

void walk_make_recipe(struct walk *walk, uint32_t site)
{
    const struct trace *trace = walk->trace;
    const struct insn *insn = trace_insn(trace, site);
    struct dataflow moves = { .origin = ORIGIN_HIDDEN };
    if (trace_site(trace, site)->flow != FLOW_UNKNOWN)
        dataflow_of(trace->arch, insn, trace_disassembly(trace, site), &moves);
    if (!array_reserve(&walk->moves, MAX_MOVES) || !array_reserve(&walk->results, MAX_RESULTS)) {
        run_out(walk);
        return;
    }
    struct recipe *recipe = &walk->recipes[site];
    *recipe = (struct recipe){ .moves = (uint32_t)walk->moves.count,
                               .results = (uint32_t)walk->results.count,
                               .origin = moves.origin,
                               .is_made = true,
                               .repeats = insn->traits & INSN_REPEATS };
    for (const struct move *move = moves.items; move < moves.items + moves.count; move++) {
        if (move->kind == MOVE_ADDRESS && !walk->question->addresses)
            continue;
        recipe->reads |= move->from < PLACE_MEMORY ? PLACE_BIT(move->from) : 0;
        walk->moves.items[walk->moves.count++] = *move;
        recipe->move_count++;
    }
    for (const struct result *to = moves.results; to < moves.results + moves.result_count; to++) {
        recipe->stores |= to->place == PLACE_MEMORY;
        if (to->place == PLACE_MEMORY)
            continue;
        recipe->writes |= PLACE_BIT(to->place);
        walk->results.items[walk->results.count++] = *to;
        recipe->result_count++;
    }
}

void walk_select_call(struct walk *walk, uint32_t id)
{
    const struct call *call = replay_call(walk->tape->replay, id);
    if (!id)
        return;
    if (call->first - walk->tape->first < walk->tape->beats.count)
        marks_set(&walk->marks, call_is_traced(call) ? MARK_ENTERED : MARK_OUTGOING, call->first);
    else if (!map_add(&walk->far_calls, call_key(call)))
        run_out(walk);
}

void walk_select(struct walk *walk)
{
    marks_set(&walk->marks, MARK_INSTRUCTION, walk->number);
    walk->has_marks = true;
    if (walk->beat->call != walk->marked_call)
        walk_select_call(walk, walk->marked_call = walk->beat->call);
}

static void list_end(struct walk *walk, struct ends *ends, const struct end *end)
{
    if (ends->list.count == MAX_ENDS)
        walk->failed =
            walk->failed || !fail_limit(&walk->task->error,
                                        "the trail ends in more than %d places at once", MAX_ENDS);
    else if (array_reserve(&ends->list, 1))
        ends->list.items[ends->list.count++] = *end;
    else
        run_out(walk);
}

static struct end end_here(const struct walk *walk, struct cause cause)
{
    return (struct end){
        .number = walk->number, .call = cause.call, .reason = cause.reason, .blame = cause.blame
    };
}

void walk_end_places(struct walk *walk, uint64_t places, struct cause cause)
{
    struct end end = end_here(walk, cause);
    end.thread = (uint32_t)(walk->held - walk->threads);
    for (; places; places &= places - 1) {
        end.place = (uint8_t)__builtin_ctzll(places);
        list_end(walk, &walk->ends, &end);
    }
}

void walk_list_bytes(struct walk *walk, struct ends *ends, struct end end, uint64_t address,
                     uint64_t mask)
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
            last->reason == end.reason && last->blame == end.blame &&
            last->address + last->size == end.address)
            last->size += end.size;
        else
            list_end(walk, ends, &end);
    }
}

void walk_end_bytes(struct walk *walk, uint64_t address, uint64_t mask, struct cause cause)
{
    walk_list_bytes(walk, &walk->ends, end_here(walk, cause), address, mask);
}

void walk_end_found(struct walk *walk, struct cause cause)
{
    for (size_t i = 0; i < walk->found.list.count; i++)
        walk_end_bytes(walk, walk->found.list.items[i].address, walk->found.list.items[i].mask,
                       cause);
}

void walk_drop_places(struct walk *walk, uint64_t places, struct cause cause)
{
    places &= walk->held->places;
    walk_end_places(walk, places, cause);
    for (; places; places &= places - 1)
        walk_hold(walk, __builtin_ctzll(places), 0);
}

void walk_arrival(struct walk *walk, const struct note *note)
{
    if (note->arrival == ARRIVAL_FROM_OUTSIDE)
        walk_drop_places(walk, volatile_places(walk->trace->arch),
                         cause_of_call(walk->question->forward ? END_OVERWRITTEN : END_OUTSIDE,
                                       note->arrived_from));
    else if (note->arrival)
        walk_drop_places(walk, UINT64_MAX,
                         BECAUSE(note->arrival == ARRIVAL_FIRST ? END_INPUT : END_UNKNOWN));
}
