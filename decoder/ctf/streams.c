/* Sorts packets into streams, which may run over several files and folders. */
#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/map.h"
#include "decoder/ctf/packets.h"

enum { COMPARE_BYTES = 64 << 10 };

struct gathering {
    struct ctf_index *index;
    const struct ctf_sources *sources;
    struct task *task;
    struct map identities; /* to the first packet that has it, plus 1 */
    struct ctf_window windows[2];
    uint64_t repeats;
};

static int compare_streams(const struct ctf_sighting *left, const struct ctf_sighting *right)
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

static int compare_sightings(const void *a, const void *b)
{
    const struct ctf_sighting *left = a, *right = b;
    int streams = compare_streams(left, right);
    if (streams)
        return streams;
    if (left->order != right->order)
        return ORDER(left->order, right->order);
    return left->packet.file != right->packet.file
               ? ORDER(left->packet.file, right->packet.file)
               : ORDER(left->packet.file_offset, right->packet.file_offset);
}

static bool compare_content(struct gathering *gathering, const struct ctf_packet *pair[2],
                            bool *same)
{
    uint64_t bytes = (pair[0]->events_end + 7) / 8;
    *same = pair[0]->events_end == pair[1]->events_end;
    for (uint64_t at = 0; *same && at < bytes; at += COMPARE_BYTES) {
        size_t size = min_u64(COMPARE_BYTES, bytes - at);
        const uint8_t *data[2];
        for (size_t i = 0; i < 2; i++) {
            if (!task_continue(gathering->task) ||
                !ctf_window_load(&gathering->windows[i], gathering->sources, pair[i]->file,
                                 pair[i]->file_offset + at, size, &gathering->task->error))
                return false;
            data[i] = ctf_window_at(&gathering->windows[i], pair[i]->file_offset + at);
        }
        *same = memcmp(data[0], data[1], size) == 0;
    }
    return true;
}

static bool check_repeat(struct gathering *gathering, const struct ctf_sighting *sighting,
                         bool *repeats)
{
    *repeats = false;
    if (!sighting->identity)
        return true;
    uint64_t *first = map_add(&gathering->identities, sighting->identity);
    if (!first)
        return fail_memory(&gathering->task->error);
    if (!*first) {
        *first = gathering->index->packets.count + 1;
        return true;
    }
    const struct ctf_packet *pair[2] = { &gathering->index->packets.items[*first - 1],
                                         &sighting->packet };
    return (pair[0]->file == pair[1]->file && !sighting->is_exact) ||
           compare_content(gathering, pair, repeats);
}

static bool add(struct gathering *gathering, struct ctf_sighting *sighting, bool starts_stream)
{
    struct ctf_index *index = gathering->index;
    if (starts_stream) {
        struct ctf_stream stream = { .class_id = sighting->class_id,
                                     .id = sighting->stream_id,
                                     .trace = sighting->trace,
                                     .first_packet = (uint32_t)index->packets.count };
        map_free(&gathering->identities);
        gathering->identities = (struct map){ 0 };
        if (!array_append(&index->streams, &stream, 1))
            return fail_memory(&gathering->task->error);
    }
    bool repeats;
    if (!check_repeat(gathering, sighting, &repeats))
        return false;
    gathering->repeats += repeats;
    sighting->packet.stream = (uint32_t)index->streams.count - 1;
    index->streams.items[sighting->packet.stream].packet_count += !repeats;
    return repeats || array_append(&index->packets, &sighting->packet, 1) ||
           fail_memory(&gathering->task->error);
}

bool ctf_streams_gather(struct ctf_index *index, struct ctf_sightings *sightings,
                        const struct ctf_sources *sources, struct task *task)
{
    struct gathering gathering = { .index = index, .sources = sources, .task = task };
    struct ctf_sighting *items = sightings->list.items;
    if (sightings->list.count > UINT32_MAX)
        return fail_limit(&task->error, "the trace has more than 2^32 packets");
    array_sort(&sightings->list, compare_sightings);
    bool added = array_reserve(&index->packets, sightings->list.count) || fail_memory(&task->error);
    for (size_t i = 0; added && i < sightings->list.count; i++)
        added = add(&gathering, &items[i], !i || compare_streams(&items[i - 1], &items[i]) != 0);
    if (gathering.repeats)
        ctf_note(&index->findings.warnings,
                 "packets that repeat others, and are read once: %" PRIu64, gathering.repeats);
    map_free(&gathering.identities);
    array_free(&gathering.windows[0].bytes);
    array_free(&gathering.windows[1].bytes);
    return added;
}
