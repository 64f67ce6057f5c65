/* streams/: each stream's events and packets. */
#include "views/core/escape.h"
#include "views/ctf/events.h"
#include "views/ctf/folders.h"
#include "views/ctf/scalars.h"

enum { PACKETS_PER_CHUNK = 4096 };

static bool find_stream(const struct node *node, uint32_t *stream, struct error *error)
{
    const struct ctf_trace *trace = node_trace(node);
    return name_table_find(&trace->streams, node_question(node)->word, stream) ||
           fail_missing(error, "no such stream: streams/index.txt lists them");
}

static bool stream_exists(const struct node *node, struct error *error)
{
    uint32_t stream;
    return find_stream(node, &stream, error);
}

static bool open_events(const struct node *node, struct log *log, struct task *task)
{
    uint32_t stream;
    if (!find_stream(node, &stream, &task->error))
        return false;
    ctf_events_describe(node_trace(node), stream_key(stream), log);
    return true;
}

/* A space, then the count if it is known. */
static void write_count(struct text *out, uint64_t count, bool known)
{
    text_char(out, ' ');
    if (known)
        text_decimal(out, count);
    else
        text_char(out, '?');
}

static void write_file_name(struct text *out, const struct ctf_trace *trace,
                            const struct ctf_packet *packet)
{
    text_char(out, ' ');
    text_message(out, ctf_file_name(&trace->sources, packet->file));
    text_char(out, '\n');
}

static bool write_packets(const struct log *log, size_t chunk, struct span span, struct text *out,
                          struct error *error)
{
    (void)span;
    (void)error;
    const struct ctf_trace *trace = log->trace;
    const struct ctf_stream *stream = &trace->index.streams.items[log->key];
    size_t end = min_u64((chunk + 1) * PACKETS_PER_CHUNK, stream->packet_count);
    for (size_t i = chunk * PACKETS_PER_CHUNK; i < end; i++) {
        const struct ctf_packet *packet = &trace->index.packets.items[stream->first_packet + i];
        text_decimal(out, i);
        text_char(out, ' ');
        text_ctf_time(out, packet->begin);
        text_char(out, ' ');
        text_ctf_time(out, packet->end);
        write_count(out, packet->event_count, true);
        write_count(out, packet->lost_events, packet->counts_events);
        write_count(out, packet->lost_packets, packet->is_numbered);
        write_count(out, packet->file_offset, true);
        write_count(out, packet->size, true);
        write_file_name(out, trace, packet);
    }
    return true;
}

static bool open_packets(const struct node *node, struct log *log, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    uint32_t stream;
    if (!find_stream(node, &stream, &task->error))
        return false;
    log->write = write_packets;
    log->trace = trace;
    log->key = stream;
    log->chunk_count =
        (trace->index.streams.items[stream].packet_count - 1) / PACKETS_PER_CHUNK + 1;
    return true;
}

static const struct view stream_events_file = { NODE_FILE, .open = open_events, .cuts = true };
static const struct view packets_file = { NODE_FILE, .open = open_packets };

static const struct entry stream_entries[] = {
    { "events.txt", &stream_events_file, NULL, 0 },
    { "packets.txt", &packets_file, NULL, 0 },
    { 0 },
};

static const struct view stream_folder = { NODE_FOLDER, .exists = stream_exists,
                                           .entries = stream_entries };

static const struct view *resolve_stream(const char *name, struct question *question)
{
    question->word = name;
    return &stream_folder;
}

static bool list_streams(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    const struct ctf_trace *trace = node_trace(folder);
    for (size_t i = 0; i < trace->index.streams.count; i++)
        if (!listing_add(listing, name_table_get(&trace->streams, i), NODE_FOLDER, &task->error))
            return false;
    return true;
}

static bool write_index(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    const struct ctf_trace *trace = node_trace(node);
    for (size_t i = 0; i < trace->index.streams.count; i++) {
        const struct ctf_stream *stream = &trace->index.streams.items[i];
        const struct ctf_packet *first = &trace->index.packets.items[stream->first_packet];
        text_put(out, name_table_get(&trace->streams, i));
        write_count(out, stream->event_count, true);
        write_count(out, stream->packet_count, true);
        write_count(out, stream->lost_events, first->counts_events);
        write_count(out, stream->lost_packets, first->is_numbered);
        write_file_name(out, trace, first);
    }
    return true;
}

static const struct view index_file = { NODE_FILE, .write = write_index };

static const struct entry streams_entries[] = {
    { "index.txt", &index_file, NULL, 0 },
    { 0 },
};

const struct view ctf_streams_folder = {
    NODE_FOLDER,
    .entries = streams_entries,
    .help =
        "A folder for each stream, named after its first file. A name that is taken ends in @\n"
        "and the stream's number.\n\n"
        "  index.txt            NAME EVENTS PACKETS LOST_EVENTS LOST_PACKETS FIRST_FILE\n"
        "  NAME/events.txt      the stream's lines of events.txt\n"
        "  NAME/events/A-B.txt  those of them that are among events A to B of the trace\n"
        "  NAME/packets.txt     N BEGIN END EVENTS LOST_EVENTS LOST_PACKETS OFFSET SIZE FILE\n\n"
        "A packet's losses are those since the packet before. What the trace does not tell is ?.\n",
    .resolve = resolve_stream,
    .names = "a stream that index.txt lists",
    .list = list_streams,
};
