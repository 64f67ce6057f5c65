#include "decoder/analysis/diff/align.h"

#include "decoder/analysis/diff/rejoin.h"

struct aligner {
    struct alignment *alignment;
    size_t first_stretch; /* of these two sides */
    struct control_reader readers[SIDES];
    struct position positions[SIDES];
    struct path path;
    struct rejoin rejoin;
    struct task *task;
};

static struct aligned_stretch *last_stretch(const struct aligner *aligner)
{
    const struct alignment *alignment = aligner->alignment;
    return alignment->stretches.count > aligner->first_stretch
               ? &alignment->stretches.items[alignment->stretches.count - 1]
               : NULL;
}

/* Appends the stretch, or makes the last one longer if this continues it. */
static bool add_stretch(struct aligner *aligner, struct aligned_stretch stretch)
{
    struct alignment *alignment = aligner->alignment;
    struct aligned_stretch *last = last_stretch(aligner);
    bool continues = last && last->kind == stretch.kind;
    for (unsigned side = 0; continues && side < SIDES; side++)
        continues =
            !stretch_has(last, side) || last->first[side] + last->length == stretch.first[side];
    alignment->instructions[stretch.kind] += stretch.length;
    if (continues) {
        last->length += stretch.length;
        return true;
    }
    if (alignment->stretches.count == MAX_STRETCHES)
        return fail_limit(&aligner->task->error,
                          "the two differ in more stretches than the limit of %d: "
                          "compare two calls instead",
                          MAX_STRETCHES);
    return array_append(&alignment->stretches, &stretch, 1) || fail_memory(&aligner->task->error);
}

/* How many of the steps have consecutive numbers. Another thread's turn ends them. */
static size_t count_consecutive(const struct control_step *steps, size_t count)
{
    return count_while(i, count, steps[i].offset - steps->offset == i);
}

static bool add_to_path(struct aligner *aligner, const struct control_step *steps, size_t count)
{
    const uint32_t *ids = aligner->rejoin.ids->by_site[OURS].items;
    if (!array_reserve(&aligner->path.entries, count))
        return fail_memory(&aligner->task->error);
    for (size_t i = 0; i < count; i++)
        path_add(&aligner->path, ids[steps[i].site], steps[i].depth);
    return true;
}

/* Records one side's steps before `end` as run by that side alone. */
static bool take_alone(struct aligner *aligner, unsigned side, struct position end)
{
    struct control_reader *reader = &aligner->readers[side];
    struct position *position = &aligner->positions[side];
    size_t count;
    for (const struct control_step *steps; (steps = control_read(reader, position, &count));
         position->index += count) {
        if (position->chunk > end.chunk ||
            (position->chunk == end.chunk && position->index >= end.index))
            break;
        count = count_consecutive(steps, position->chunk == end.chunk ? end.index - position->index
                                                                      : count);
        struct aligned_stretch stretch = { .length = count,
                                           .function = steps->function,
                                           .kind = (uint8_t)side };
        stretch.first[side] = control_number(reader, *position, steps);
        if (!add_stretch(aligner, stretch) || (side == OURS && !add_to_path(aligner, steps, count)))
            return false;
    }
    return !reader->failed;
}

static bool take_shared(struct aligner *aligner, const struct control_step *steps[SIDES],
                        size_t count)
{
    struct aligned_stretch stretch = { .length = count,
                                       .function = steps[OURS]->function,
                                       .kind = IN_BOTH };
    for (unsigned side = 0; side < SIDES; side++) {
        stretch.first[side] =
            control_number(&aligner->readers[side], aligner->positions[side], steps[side]);
        aligner->positions[side].index += count;
        aligner->rejoin.depths[side] = steps[side][count - 1].depth;
    }
    return add_stretch(aligner, stretch) && add_to_path(aligner, steps[OURS], count);
}

/* The sides' next steps differ, or one side has none. */
static bool take_parting(struct aligner *aligner, const struct control_step *steps[SIDES])
{
    struct aligned_stretch *last = last_stretch(aligner);
    for (unsigned side = 0; side < SIDES; side++) {
        if (last)
            last->next_sites[side] = steps[side] ? steps[side]->site : NO_SITE;
        else if (steps[side])
            aligner->rejoin.depths[side] = steps[side]->depth;
    }
    if (last)
        last->ends_in_parting = true;
    aligner->alignment->partings++;
    struct position ends[SIDES] = { { SIZE_MAX, 0 }, { SIZE_MAX, 0 } };
    if (steps[OURS] && steps[THEIRS]) {
        memcpy(ends, aligner->positions, sizeof ends);
        rejoin_find(&aligner->rejoin, ends);
    }
    return take_alone(aligner, OURS, ends[OURS]) && take_alone(aligner, THEIRS, ends[THEIRS]);
}

static bool align(struct aligner *aligner)
{
    const uint32_t *ours = aligner->rejoin.ids->by_site[OURS].items,
                   *theirs = aligner->rejoin.ids->by_site[THEIRS].items;
    while (task_continue(aligner->task)) {
        const struct control_step *steps[SIDES];
        size_t most = SIZE_MAX, count;
        for (unsigned side = 0; side < SIDES; side++) {
            steps[side] = control_read(&aligner->readers[side], &aligner->positions[side], &count);
            if (aligner->readers[side].failed)
                return false;
            most = min_u64(most, steps[side] ? count_consecutive(steps[side], count) : 0);
        }
        if (!steps[OURS] && !steps[THEIRS])
            return true;
        for (count = 0; steps[OURS] && steps[THEIRS] && count < most &&
                        ours[steps[OURS][count].site] == theirs[steps[THEIRS][count].site];)
            count++;
        if (!(count ? take_shared(aligner, steps, count) : take_parting(aligner, steps)))
            return false;
    }
    return false;
}

bool alignment_add(struct alignment *alignment, const struct side sides[SIDES],
                   const struct code_ids *ids, unsigned threads, struct task *task)
{
    struct aligner aligner = { alignment, alignment->stretches.count, .task = task };
    aligner.rejoin = (struct rejoin){ aligner.readers, ids, .path = &aligner.path };
    aligner.path.latest = calloc(ids->count + 1, sizeof *aligner.path.latest);
    for (unsigned side = 0; side < SIDES; side++) {
        aligner.readers[side] = (struct control_reader){ sides[side], threads, .task = task };
        aligner.rejoin.visits[side] = calloc(ids->count + 1, sizeof(struct visit));
    }
    bool aligned =
        aligner.path.latest && aligner.rejoin.visits[OURS] && aligner.rejoin.visits[THEIRS]
            ? align(&aligner)
            : fail_memory(&task->error);
    for (unsigned side = 0; side < SIDES; side++) {
        control_reader_free(&aligner.readers[side]);
        free(aligner.rejoin.visits[side]);
    }
    free(aligner.path.latest);
    array_free(&aligner.path.entries);
    return aligned;
}
