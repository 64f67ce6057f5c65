/* Sorts packets into streams, which may run over several files and folders. */
#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/map.h"
#include "decoder/ctf/packets.h"

enum { COMPARE_BYTES = 64 << 10 };

struct grouping {
    struct ctf_index *index;
    const struct ctf_sources *sources;
    struct task *task;
    struct map identities; /* to the first packet that has it, plus 1 */
    struct ctf_window windows[2];
    uint64_t repeats;
};

static int compare_streams(const struct ctf_found_packet *left,
                           const struct ctf_found_packet *right)
{
    if (left->trace != right->trace)
        return ORDER(left->trace, right->trace);
    if (left->class_id != right->class_id)
        return ORDER(left->class_id, right->class_id);
    if (left->stream_id != right->stream_id)
        return ORDER(left->stream_id, right->stream_id);
    if (left->by_file != right->by_file)
        return ORDER(left->by_file, right->by_file);
    return left->by_file ? ORDER(left->packet.file, right->packet.file) : 0;
}

static int compare_candidates(const void *a, const void *b)
{
    const struct ctf_found_packet *left = a, *right = b;
    int streams = compare_streams(left, right);
    if (streams)
        return streams;
    if (left->order != right->order)
        return ORDER(left->order, right->order);
    return left->packet.file != right->packet.file
               ? ORDER(left->packet.file, right->packet.file)
               : ORDER(left->packet.file_offset, right->packet.file_offset);
}

static bool compare_content(struct grouping *grouping, const struct ctf_packet *pair[2], bool *same)
{
    uint64_t bytes = (pair[0]->events_end + 7) / 8;
    *same = pair[0]->events_end == pair[1]->events_end;
    for (uint64_t at = 0; *same && at < bytes; at += COMPARE_BYTES) {
        size_t size = min_u64(COMPARE_BYTES, bytes - at);
        const uint8_t *data[2];
        for (size_t i = 0; i < 2; i++) {
            if (!task_continue(grouping->task) ||
                !ctf_window_load(&grouping->windows[i], grouping->sources, pair[i]->file,
                                 pair[i]->file_offset + at, size, &grouping->task->error))
                return false;
            data[i] = ctf_window_at(&grouping->windows[i], pair[i]->file_offset + at);
        }
        *same = memcmp(data[0], data[1], size) == 0;
    }
    return true;
}

static bool check_repeat(struct grouping *grouping, const struct ctf_found_packet *candidate,
                         bool *repeats)
{
    *repeats = false;
    if (!candidate->identity)
        return true;
    uint64_t *first = map_add(&grouping->identities, candidate->identity);
    if (!first)
        return fail_memory(&grouping->task->error);
    if (!*first) {
        *first = grouping->index->packets.count + 1;
        return true;
    }
    const struct ctf_packet *pair[2] = { &grouping->index->packets.items[*first - 1],
                                         &candidate->packet };
    return (pair[0]->file == pair[1]->file && !candidate->is_exact) ||
           compare_content(grouping, pair, repeats);
}

static bool add(struct grouping *grouping, struct ctf_found_packet *candidate, bool starts_stream)
{
    struct ctf_index *index = grouping->index;
    if (starts_stream) {
        struct ctf_stream stream = { .class_id = candidate->class_id,
                                     .id = candidate->stream_id,
                                     .trace = candidate->trace,
                                     .first_packet = (uint32_t)index->packets.count };
        map_free(&grouping->identities);
        grouping->identities = (struct map){ 0 };
        if (!array_append(&index->streams, &stream, 1))
            return fail_memory(&grouping->task->error);
    }
    bool repeats;
    if (!check_repeat(grouping, candidate, &repeats))
        return false;
    grouping->repeats += repeats;
    candidate->packet.stream = (uint32_t)index->streams.count - 1;
    index->streams.items[candidate->packet.stream].packet_count += !repeats;
    return repeats || array_append(&index->packets, &candidate->packet, 1) ||
           fail_memory(&grouping->task->error);
}

bool ctf_streams_group(struct ctf_index *index, struct ctf_found_packets *candidates,
                       const struct ctf_sources *sources, struct task *task)
{
    struct grouping grouping = { .index = index, .sources = sources, .task = task };
    struct ctf_found_packet *items = candidates->list.items;
    if (candidates->list.count > UINT32_MAX)
        return fail_limit(&task->error, "the trace has more than 2^32 packets");
    array_sort(&candidates->list, compare_candidates);
    bool added =
        array_reserve(&index->packets, candidates->list.count) || fail_memory(&task->error);
    for (size_t i = 0; added && i < candidates->list.count; i++)
        added = add(&grouping, &items[i], !i || compare_streams(&items[i - 1], &items[i]) != 0);
    if (grouping.repeats)
        ctf_message_add(&index->diagnostics.warnings,
                        "packets that repeat others, and are read once: %" PRIu64,
                        grouping.repeats);
    map_free(&grouping.identities);
    array_free(&grouping.windows[0].bytes);
    array_free(&grouping.windows[1].bytes);
    return added;
}
