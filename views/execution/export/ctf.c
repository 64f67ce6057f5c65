/* export/ctf/: the metadata, a stream of packets for each thread, and an index of each stream. */
#include <inttypes.h>

#include "views/execution/export/ctf_events.h"
#include "views/execution/export/export.h"
#include "views/execution/threads.h"

#define PACKET_MAGIC 0xc1fc1fc1
#define INDEX_MAGIC 0xc1f1dcc1

/* The 64-bit words of a packet's header and context, as the metadata declares them. */
enum packet_word {
    WORD_MAGIC_AND_CLASS,
    WORD_INSTANCE,
    WORD_BEGIN,
    WORD_END,
    WORD_CONTENT_BITS,
    WORD_PACKET_BITS,
    WORD_SEQUENCE,
    WORD_COUNT,
};

enum {
    THREAD_NAME_BYTES = 24,
    PACKET_HEAD_BYTES = 8 * WORD_COUNT + THREAD_NAME_BYTES,
    PACKET_GOAL_BYTES = 1 << 20,
    INDEX_ENTRY_WORDS = 9,
};

static const char types[] =
    "/* CTF 1.8 */\n\n"
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
    "typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := hex64_t;\n"
    "typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := char_t;\n\n"
    "trace {\n"
    "    major = 1;\n"
    "    minor = 8;\n"
    "    byte_order = le;\n"
    "    packet.header := struct {\n"
    "        uint32_t magic;\n"
    "        uint32_t stream_id;\n"
    "        uint64_t stream_instance_id;\n"
    "    };\n"
    "};\n\n";

static const char clock_and_stream[] =
    "clock {\n"
    "    name = instructions;\n"
    "    description = \"The number of the instruction, from 0\";\n"
    "    freq = 1000000000;\n"
    "    offset = 0;\n"
    "};\n\n"
    "typealias integer {\n"
    "    size = 64; align = 8; signed = false; map = clock.instructions.value;\n"
    "} := moment_t;\n\n"
    "stream {\n"
    "    id = 0;\n"
    "    packet.context := struct {\n"
    "        moment_t timestamp_begin;\n"
    "        moment_t timestamp_end;\n"
    "        uint64_t content_size;\n"
    "        uint64_t packet_size;\n"
    "        uint64_t packet_seq_num;\n"
    "        char_t thread[24];\n"
    "    };\n"
    "    event.header := struct {\n"
    "        uint8_t id;\n"
    "        moment_t timestamp;\n"
    "    };\n"
    "};\n";

/* Addresses are strings here, since readers take an integer of `env` to be signed. */
static bool write_metadata(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    const struct trace *trace = execution_of(node)->trace;
    text_put(out, types);
    text_format(out, "env {\n    tracer_name = \"qbdtfs\";\n    arch = \"%s\";\n    module = \"",
                trace->arch->name);
    text_module_path(out, trace->header.module);
    text_format(out,
                "\";\n    module_base = \"0x%" PRIx64 "\";\n    module_slide = \"0x%" PRIx64
                "\";\n    addresses = \"%s\";\n};\n\n",
                trace->header.module_base, trace->header.module_slide,
                trace->runtime_addresses ? "runtime" : "static");
    text_put(out, clock_and_stream);
    ctf_export_declare(out);
    return true;
}

static void put_packet_head(struct text *out, const struct trace *trace,
                            const struct segment *first, const struct segment *last, uint64_t bytes,
                            uint64_t sequence)
{
    const uint64_t words[WORD_COUNT] = {
        [WORD_MAGIC_AND_CLASS] = htole64(PACKET_MAGIC),
        [WORD_INSTANCE] = htole64(first->thread),
        [WORD_BEGIN] = htole64(first->first),
        [WORD_END] = htole64(last->last),
        [WORD_CONTENT_BITS] = htole64(8 * bytes),
        [WORD_PACKET_BITS] = htole64(8 * bytes),
        [WORD_SEQUENCE] = htole64(sequence),
    };
    size_t start = out->length;
    text_bytes(out, words, sizeof words);
    text_thread(out, trace, first->thread);
    text_repeat(out, 0, PACKET_HEAD_BYTES - (out->length - start));
}

/*
 * A packet is as many whole segments as come nearest to the goal. Its head is the first one's lead.
 */
static void make_packets(const struct execution *execution, struct segment *segments, size_t count,
                         struct text *leads)
{
    uint64_t sequence = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t bytes = PACKET_HEAD_BYTES + segments[end++].body_bytes;
        while (end < count && bytes + segments[end].body_bytes / 2 < PACKET_GOAL_BYTES)
            bytes += segments[end++].body_bytes;
        segments[first].lead_offset = leads->length;
        segments[first].lead_bytes = PACKET_HEAD_BYTES;
        put_packet_head(leads, execution->trace, &segments[first], &segments[end - 1], bytes,
                        sequence++);
    }
}

static const struct segment_format stream_format = {
    .visit_size = sizeof(struct ctf_visit),
    .result = &ctf_export_result,
    .step = ctf_export_measure,
    .end = ctf_export_measure_calls,
    .release = ctf_export_release,
    .finish = make_packets,
    .write = ctf_export_write,
};

static bool scan_trace(void *segments, struct execution *execution, struct scan_consumer *consumer,
                       struct task *task)
{
    return segments_scan(segments, &stream_format, execution, consumer, task);
}

const struct result_type ctf_export_result = SEGMENTS_RESULT("ctf", scan_trace);

static const struct thread_naming stream_naming = { "thread_", "", NODE_FILE };
static const struct thread_naming index_naming = { "thread_", ".idx", NODE_FILE };

static bool open_stream(const struct node *node, struct log *log, struct task *task)
{
    return segments_log(&stream_format, execution_of(node), node_thread(node), log, task);
}

static void put_index_entry(struct text *out, const uint8_t *head, uint64_t offset)
{
    uint64_t entry[INDEX_ENTRY_WORDS] = {
        offset,
        load_le64(head + 8 * WORD_PACKET_BITS),
        load_le64(head + 8 * WORD_CONTENT_BITS),
        load_le64(head + 8 * WORD_BEGIN),
        load_le64(head + 8 * WORD_END),
        0, /* events discarded */
        0, /* the stream's class */
        load_le64(head + 8 * WORD_INSTANCE),
        load_le64(head + 8 * WORD_SEQUENCE),
    };
    for (unsigned i = 0; i < INDEX_ENTRY_WORDS; i++)
        entry[i] = htobe64(entry[i]);
    text_bytes(out, entry, sizeof entry);
}

/* LTTng's packet index, version 1.1, which is big-endian. */
static bool write_index(const struct node *node, struct text *out, struct task *task)
{
    const struct segments *all = execution_result(execution_of(node), &ctf_export_result, task);
    if (!all)
        return false;
    size_t count;
    const struct segment *segments = segments_of_thread(all, node_thread(node), &count);
    const uint32_t header[] = { htobe32(INDEX_MAGIC), htobe32(1), htobe32(1),
                                htobe32(8 * INDEX_ENTRY_WORDS) };
    const uint8_t *leads = (const uint8_t *)all->leads.data;
    text_bytes(out, header, sizeof header);
    for (uint64_t i = 0, offset = 0; i < count; i++) {
        if (segments[i].lead_bytes)
            put_index_entry(out, leads + segments[i].lead_offset, offset);
        offset += segments[i].lead_bytes + segments[i].body_bytes;
    }
    return true;
}

static const struct view metadata_file = { NODE_FILE, .early = true, .write = write_metadata };
static const struct view stream_file = { NODE_FILE, .exists = thread_exists, .open = open_stream };
static const struct view index_file = { NODE_FILE, .exists = thread_exists, .write = write_index };

static const struct view *resolve_index(const char *name, struct question *question)
{
    return threads_ask(name, &index_naming, question) ? &index_file : NULL;
}

static bool list_indexes(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    return threads_list(folder, &index_naming, listing, &task->error);
}

static const struct view *resolve_stream(const char *name, struct question *question)
{
    return threads_ask(name, &stream_naming, question) ? &stream_file : NULL;
}

static bool list_streams(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    return threads_list(folder, &stream_naming, listing, &task->error);
}

static const struct view index_folder = { NODE_FOLDER, .resolve = resolve_index,
                                          .names = "thread_TID.idx", .list = list_indexes };

static const struct entry ctf_entries[] = {
    { "metadata", &metadata_file, NULL, 0 },
    { "index", &index_folder, NULL, 0 },
    { 0 },
};

/* It has no README.txt, which readers would take for a stream. */
const struct view ctf_export_folder = { NODE_FOLDER, .entries = ctf_entries,
                                        .resolve = resolve_stream, .names = "thread_TID",
                                        .list = list_streams };
