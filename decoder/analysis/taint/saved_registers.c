#include "decoder/analysis/taint/tracker.h"

enum { MOST_SETS = 1 << 13, LARGEST_UNWIND = 1 << 20 /* bytes of stack */ };

static uint64_t key_of(uint64_t sp, uint64_t pc)
{
    return sp * 0x9e3779b97f4a7c15 ^ pc;
}

/* Copies the followed registers of the point, with the values that they have there. */
static void fill_set(struct tracker *tracker, const struct register_point *point,
                     struct saved_set *set)
{
    set->point = *point;
    set->number = tracker->number;
    set->thread = tracker->step->thread;
    set->places = tracker->registers->places & point->places;
    for (uint64_t left = set->places; left; left &= left - 1) {
        unsigned place = __builtin_ctzll(left);
        set->bytes[place] = tracker->registers->bytes[place];
        if (point->known & PLACE_BIT(place))
            set->values[place] = point_value(tracker->decoded, point, place);
    }
}

/* The set's places whose values the point at the other end does not contradict. */
static uint64_t agreeing_places(const struct tracker *tracker, const struct saved_set *set,
                                const struct register_point *point)
{
    uint64_t places = set->places & point->places;
    for (uint64_t left = places & set->point.known & point->known; left; left &= left - 1) {
        unsigned place = __builtin_ctzll(left);
        if (set->values[place] != point_value(tracker->decoded, point, place))
            places &= ~PLACE_BIT(place);
    }
    return places;
}

static void follow_places(struct tracker *tracker, const struct saved_set *set, uint64_t places)
{
    for (; places; places &= places - 1) {
        unsigned place = __builtin_ctzll(places);
        tracker_set_register(tracker, place, tracker->registers->bytes[place] | set->bytes[place]);
    }
}

static struct saved_set *add_set(struct tracker *tracker)
{
    struct saved_sets *saved = &tracker->saved;
    if (saved->sets.count == MOST_SETS) {
        tracker->failed =
            tracker->failed ||
            !fail_limit(&tracker->task->error,
                        "the trail lies in the saved registers of more than %d frames", MOST_SETS);
        return NULL;
    }
    struct saved_set *set = array_add(&saved->sets, 1);
    if (!set)
        tracker_run_out(tracker);
    return set;
}

/* Going forward. */

static void set_waiting(struct tracker *tracker, struct saved_set *set, bool is_waiting)
{
    tracker->saved.waiting += (size_t)is_waiting - set->is_waiting;
    set->is_waiting = is_waiting;
}

static void set_key(struct tracker *tracker, uint64_t key, uint64_t value)
{
    uint64_t *slot = map_add(&tracker->saved.by_key, key);
    if (slot)
        *slot = value;
    else
        tracker_run_out(tracker);
}

void saved_save_forward(struct tracker *tracker, const struct register_point *save)
{
    struct saved_sets *saved = &tracker->saved;
    const uint64_t *old = map_find(&saved->by_key, key_of(save->sp, save->pc));
    uint64_t index = old ? *old : 0;
    if (!index && (tracker->registers->places & save->places) && add_set(tracker))
        index = saved->sets.count;
    if (index) {
        set_waiting(tracker, &saved->sets.items[index - 1], false);
        fill_set(tracker, save, &saved->sets.items[index - 1]);
    }
    tracker->registers->last_save = (uint32_t)index;
    set_key(tracker, key_of(save->sp, save->pc), index);
    set_key(tracker, key_of(0, save->pc), index);
    if (save->pc != PC_OF_SIGNAL)
        set_key(tracker, key_of(save->sp, PC_OF_ANY_CALL), index);
    else if (index)
        set_waiting(tracker, &saved->sets.items[index - 1], true);
}

/* An unwinder loads a register from where one of the frames that it removes had spilled it. */
static void reload_spills(struct tracker *tracker, const struct register_point *restore,
                          uint64_t places)
{
    const struct arch *arch = tracker->trace->arch;
    uint64_t size = restore->sp - restore->left_sp, word = bytes_between(0, arch->word_size);
    if (!restore->left_sp || size - 1 >= LARGEST_UNWIND ||
        !tracker_find(tracker, address_untagged(arch, restore->left_sp), size))
        return;
    for (places &= restore->known; places; places &= places - 1) {
        unsigned place = __builtin_ctzll(places);
        uint8_t value[sizeof(uint64_t)];
        store_le64(value, point_value(tracker->decoded, restore, place));
        for (size_t i = 0; i < tracker->found.list.count; i++) {
            const struct byte_line *line = &tracker->found.list.items[i];
            for (unsigned at = 0; at < SET_LINE; at += arch->word_size)
                if (((line->mask & line->known) >> at & word) == word &&
                    memcmp(line->values + at, value, arch->word_size) == 0)
                    tracker_set_register(tracker, place, word);
        }
    }
}

void saved_restore_forward(struct tracker *tracker, const struct register_point *restore,
                           uint64_t replaced)
{
    struct saved_sets *saved = &tracker->saved;
    const uint64_t *index = map_find(&saved->by_key, key_of(restore->sp, restore->pc));
    uint32_t last_save = tracker->registers->last_save;
    struct saved_set *set = index && *index ? &saved->sets.items[*index - 1] : NULL;
    struct saved_set *left = last_save ? &saved->sets.items[last_save - 1] : NULL;
    uint64_t kept = 0, restored = set ? agreeing_places(tracker, set, restore) : 0;
    tracker->registers->last_save = 0;
    if (restore->is_callback)
        left = set;
    else if (restore->pc == PC_OF_SIGNAL)
        left = NULL;
    /* The save came before the question, so what seems untouched since is taken to be so. */
    if (!index && (restore->pc <= PC_OF_SIGNAL || restore->is_callback))
        kept = ~replaced;
    if (left && left->places)
        set_waiting(tracker, left, true);
    uint64_t lost = tracker->registers->places & restore->places & ~kept;
    uint64_t safe = restored | (left && left->point.comes_back ? left->places : 0);
    tracker_end_places(tracker, lost & ~safe, cause_of_call(END_OVERWRITTEN, restore->call));
    tracker_clear_places(tracker, lost);
    if (set && !restore->is_callback) {
        /* A handler may change the saved registers that the interrupted code gets back. */
        if (restore->pc == PC_OF_SIGNAL)
            tracker_end_places(tracker, set->places & ~restored & ~lost,
                               cause_of_call(END_OVERWRITTEN, NO_CALL));
        set_waiting(tracker, set, false);
    }
    if (set)
        follow_places(tracker, set, restored);
    else if (!index && restore->pc == PC_OF_ANY_CALL)
        reload_spills(tracker, restore, replaced);
}

/* Going backward. */

void saved_restore_backward(struct tracker *tracker, const struct register_point *restore)
{
    if (!(tracker->registers->places & restore->places))
        return;
    struct saved_sets *saved = &tracker->saved;
    struct saved_set *set = add_set(tracker);
    if (!set)
        return;
    fill_set(tracker, restore, set);
    tracker_clear_places(tracker, set->places);
    saved->waiting = saved->sets.count;
}

static bool belong_together(const struct register_point *save, const struct register_point *restore)
{
    if (restore->pc == PC_OF_ANY_CALL)
        return restore->sp && restore->sp == save->sp && save->pc != PC_OF_SIGNAL;
    return restore->pc == save->pc && (!restore->sp || restore->sp == save->sp);
}

/* The registers came from outside code, at the restore. */
static void end_unexplained(struct tracker *tracker, const struct saved_set *set, uint64_t places)
{
    struct cause cause = cause_of_call(END_OUTSIDE, set->point.call);
    struct end end = { .number = set->number,
                       .call = cause.call,
                       .thread = set->thread,
                       .reason = cause.reason,
                       .blame = cause.blame };
    tracker_list_places(tracker, &tracker->late_ends, end, places);
}

void saved_save_backward(struct tracker *tracker, const struct register_point *save)
{
    struct saved_sets *saved = &tracker->saved;
    for (size_t i = saved->sets.count; i--;) {
        struct saved_set *set = &saved->sets.items[i];
        if (!belong_together(save, &set->point))
            continue;
        uint64_t places = agreeing_places(tracker, set, save);
        follow_places(tracker, set, places);
        end_unexplained(tracker, set, set->places & ~places);
        saved->waiting = --saved->sets.count;
        if (i < saved->sets.count)
            *set = saved->sets.items[saved->sets.count];
    }
}

static bool stores_value(const struct tracker *tracker, const struct saved_set *set, uint64_t value)
{
    const struct arch *arch = tracker->trace->arch;
    const struct decoded_access *access = decoded_writes(tracker->decoded, tracker->step);
    uint8_t bytes[sizeof value];
    store_le64(bytes, value);
    for (unsigned left = tracker->step->write_count; left; left--, access++) {
        if (!access->is_known || access->address - address_untagged(arch, set->point.left_sp) >=
                                     set->point.sp - set->point.left_sp)
            continue;
        for (unsigned at = 0; at + arch->word_size <= access->size; at += arch->word_size)
            if (memcmp(access->value + at, bytes, arch->word_size) == 0)
                return true;
    }
    return false;
}

void saved_select_spill(struct tracker *tracker)
{
    if (replay_call(tracker->decoded->replay, tracker->step->call)->flags & CALL_HAS_RESULT)
        return;
    uint64_t stored = tracker_flow(tracker, tracker->step->site)->stored;
    for (size_t i = 0; i < tracker->saved.sets.count; i++) {
        const struct saved_set *set = &tracker->saved.sets.items[i];
        if (set->point.pc != PC_OF_ANY_CALL || !set->point.left_sp)
            continue;
        for (uint64_t left = set->places & set->point.known & stored; left; left &= left - 1)
            if (stores_value(tracker, set, set->values[__builtin_ctzll(left)]))
                tracker_select(tracker);
    }
}

bool saved_are_needed(const struct tracker *tracker)
{
    const struct decoded_chunk *decoded = tracker->decoded;
    const struct saved_sets *saved = &tracker->saved;
    if (saved->waiting)
        return true;
    /* Any of them may be that of a `setjmp`, or of a call that an exception will unwind. */
    bool may_unwind = decoded->memory->footprints[decoded->index].flags & FOOTPRINT_BEFORE_UNWIND;
    for (size_t i = 0; may_unwind && i < saved->sets.count; i++)
        if (saved->sets.items[i].places)
            return true;
    return false;
}

void saved_end(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->saved.sets.count; i++) {
        const struct saved_set *set = &tracker->saved.sets.items[i];
        struct end live = { .number = tracker->number, .thread = set->thread, .reason = END_LIVE };
        if (!tracker->question->forward)
            end_unexplained(tracker, set, set->places);
        else if (set->is_waiting && set->point.comes_back)
            tracker_list_places(tracker, &tracker->ends, live,
                                set->places & ~tracker->threads[set->thread].places);
    }
}
