#include "decoder/ctf/packets.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"

enum { MAGIC_BYTES = 4, HEAD_WINDOW_BYTES = 8 << 10, SEARCH_BYTES = 64 << 10 };

#define PACKET_MAGIC 0xc1fc1fc1u

struct scan {
    struct ctf_found_packets *candidates;
    struct ctf_diagnostics *diagnostics;
    struct task *task;
    struct ctf_cursor cursor;

    uint32_t file;
    const char *name;
    const struct ctf_model *model;
    uint64_t size, order;
    uint64_t next; /* where the last packet says that the next one is; UINT64_MAX if past the end */
    uint64_t head_end; /* of the last packet */
    uint64_t used;     /* where the zeros at the end start; 0 until that is needed */
    uint8_t magic[MAGIC_BYTES];
    size_t first_candidate;
    bool is_not_stream, has_other_uuid;
};

static enum ctf_outcome bad_unless(bool sound)
{
    return sound ? CTF_READ : CTF_BAD;
}

static bool hold(struct scan *scan, uint64_t at, size_t least, size_t wanted)
{
    struct ctf_window *window = &scan->cursor.window;
    return ctf_window_held(window, scan->file, at) >= least ||
           ctf_window_load(window, scan->cursor.sources, scan->file, at, wanted,
                           &scan->task->error);
}

/* A file may end within the magic number. */
static enum ctf_outcome check_magic(struct scan *scan, uint64_t at)
{
    size_t size = min_u64(MAGIC_BYTES, scan->size - at);
    if (!scan->model->magic)
        return CTF_READ;
    if (!hold(scan, at, size, HEAD_WINDOW_BYTES))
        return CTF_FAILED;
    return bad_unless(memcmp(ctf_window_at(&scan->cursor.window, at), scan->magic, size) == 0 ||
                      fail(&scan->task->error, "a packet lacks the magic number"));
}

static bool check_head(const struct ctf_cursor *cursor, uint64_t *content_bits,
                       uint64_t *packet_bits, struct error *error)
{
    const struct ctf_role_value *roles = cursor->reader.roles;
    const struct ctf_role_value *whole = &roles[CTF_PACKET_SIZE],
                                *content = &roles[CTF_CONTENT_SIZE];
    /* check_magic() has already seen a magic number that starts the packet. */
    if (!cursor->reader.model->magic && roles[CTF_MAGIC].bits == 32 &&
        roles[CTF_MAGIC].value != PACKET_MAGIC)
        return fail(error, "a packet lacks the magic number");
    if (cursor->reader.mixed_orders && cursor->reader.model->is_ctf2)
        return fail(error, "in a packet's header, the byte order changes inside a byte");
    *content_bits = content->bits ? content->value : whole->bits ? whole->value : cursor->end;
    *packet_bits = whole->bits ? whole->value : (*content_bits + 7) / 8 * 8;
    return (*packet_bits % 8 == 0 && *content_bits <= *packet_bits &&
            *content_bits >= cursor->reader.at) ||
           fail(error,
                "a packet of %" PRIu64 " bits cannot have %" PRIu64 " of content and %" PRIu64
                " of header",
                *packet_bits, *content_bits, cursor->reader.at);
}

static void identify(struct scan *scan, struct ctf_found_packet *candidate)
{
    const struct ctf_role_value *roles = scan->cursor.reader.roles;
    const struct ctf_role_value *begin = &roles[CTF_PACKET_BEGIN],
                                *number = &roles[CTF_PACKET_NUMBER];
    candidate->trace = ctf_file_folder(scan->cursor.sources, scan->file)->trace;
    candidate->class_id = scan->cursor.stream_class->id;
    candidate->by_file = !roles[CTF_STREAM_INSTANCE].bits || !begin->bits;
    candidate->stream_id =
        roles[CTF_STREAM_INSTANCE].bits ? roles[CTF_STREAM_INSTANCE].value : scan->file;
    candidate->order = scan->order =
        max_u64(scan->order, begin->bits == 64 ? begin->value : number->value);
    uint64_t facts[] = { begin->value, roles[CTF_PACKET_END].value, number->value,
                         candidate->packet.events_end };
    candidate->identity = begin->bits ? hash_bytes(0, facts, sizeof facts) : 0;
    candidate->is_exact = begin->bits && number->bits;
}

/* People copy streams between traces, and babeltrace2 reads those, so this is only a warning. */
static void check_uuid(struct scan *scan, uint64_t at)
{
    const struct ctf_role_value *uuid = &scan->cursor.reader.roles[CTF_UUID];
    if (scan->has_other_uuid || !uuid->bits || !scan->model->has_uuid ||
        memcmp(scan->cursor.head.items + uuid->value, scan->model->uuid, CTF_UUID_BYTES) == 0)
        return;
    scan->has_other_uuid = true;
    ctf_message_add(&scan->diagnostics->warnings,
                    "%s: byte %" PRIu64
                    ": the UUID is not the metadata's, so the events may be misread",
                    scan->name, at);
}

static void report_lost_content(struct scan *scan, struct ctf_packet *packet, uint64_t whole_bytes,
                                bool lacks_content)
{
    const struct ctf_role_value *roles = scan->cursor.reader.roles;
    if (packet->size < whole_bytes)
        ctf_message_add(&scan->diagnostics->damage,
                        "%s: byte %" PRIu64 ": a packet of %" PRIu64 " bytes is cut to %" PRIu64
                        "%s",
                        scan->name, packet->file_offset, whole_bytes, packet->size,
                        lacks_content ? "" : ", but has all its events");
    if (roles[CTF_COMPRESSION].value || roles[CTF_ENCRYPTION].value) {
        ctf_message_add(&scan->diagnostics->damage,
                        "%s: byte %" PRIu64 ": the packet declares %s, which is not supported",
                        scan->name, packet->file_offset,
                        roles[CTF_COMPRESSION].value ? "compression" : "encryption");
        packet->events_end = scan->cursor.reader.at;
    }
}

/* Adds the packet at `at`, if there is a valid one. */
static enum ctf_outcome try_packet(struct scan *scan, uint64_t at)
{
    struct error *error = &scan->task->error;
    const struct ctf_role_value *roles = scan->cursor.reader.roles;
    uint64_t left = scan->size - at, content_bits, packet_bits;
    enum ctf_outcome outcome = task_continue(scan->task) ? check_magic(scan, at) : CTF_FAILED;
    if (outcome != CTF_READ ||
        (outcome = ctf_cursor_enter(&scan->cursor, scan->file, at, 8 * left, error)) != CTF_READ)
        return outcome;
    if (!check_head(&scan->cursor, &content_bits, &packet_bits, error))
        return CTF_BAD;
    struct ctf_found_packet *candidate = array_add(&scan->candidates->list, 1);
    if (!candidate) {
        (void)fail_memory(error);
        return CTF_FAILED;
    }
    candidate->packet = (struct ctf_packet){
        .file = scan->file,
        .file_offset = at,
        .size = min_u64(packet_bits / 8, left),
        .events_end = min_u64(content_bits, 8 * left),
        .is_endless = !roles[CTF_PACKET_SIZE].bits && !roles[CTF_CONTENT_SIZE].bits,
    };
    identify(scan, candidate);
    check_uuid(scan, at);
    report_lost_content(scan, &candidate->packet, packet_bits / 8, content_bits > 8 * left);
    scan->head_end = at + (scan->cursor.reader.at + 7) / 8;
    scan->next = packet_bits / 8 <= left ? at + packet_bits / 8 : UINT64_MAX;
    return CTF_READ;
}

/* The packet before the one just added was not as long as it said. */
static void shorten_previous(struct scan *scan)
{
    struct ctf_found_packet *added =
        &scan->candidates->list.items[scan->candidates->list.count - 1];
    if (scan->candidates->list.count - 1 == scan->first_candidate)
        return;
    struct ctf_packet *previous = &added[-1].packet;
    previous->size = min_u64(previous->size, added->packet.file_offset - previous->file_offset);
    previous->events_end = min_u64(previous->events_end, 8 * previous->size);
}

/*
 * Looks for a valid packet by its magic number. The previous packet may have lost bytes or have a
 * wrong size, so the search starts right after its header and context.
 */
static enum ctf_outcome search(struct scan *scan, uint64_t *found)
{
    for (uint64_t at = scan->head_end; scan->model->magic && scan->size - at >= MAGIC_BYTES; at++) {
        if (!task_continue(scan->task) || !hold(scan, at, MAGIC_BYTES, SEARCH_BYTES))
            return CTF_FAILED;
        size_t held = ctf_window_held(&scan->cursor.window, scan->file, at);
        const uint8_t *start = ctf_window_at(&scan->cursor.window, at);
        const uint8_t *hit = memmem(start, held, scan->magic, MAGIC_BYTES);
        *found = at += hit ? (size_t)(hit - start) : held - MAGIC_BYTES;
        enum ctf_outcome outcome = hit ? try_packet(scan, at) : CTF_BAD;
        if (outcome == CTF_READ)
            shorten_previous(scan);
        if (outcome != CTF_BAD)
            return outcome;
    }
    return CTF_BAD;
}

/*
 * Reports that there is no packet at `at`, for the reason in the task's error, and finds the next.
 */
static enum ctf_outcome recover(struct scan *scan, uint64_t at)
{
    struct ctf_diagnostics *diagnostics = scan->diagnostics;
    struct error cause = scan->task->error;
    if (!scan->used &&
        !ctf_file_used_bytes(scan->cursor.sources, scan->file, &scan->used, scan->task))
        return CTF_FAILED;
    if (scan->used <= at) {
        ctf_message_add(&diagnostics->warnings, "%s: only zeros follow byte %" PRIu64, scan->name,
                        at);
        return CTF_BAD;
    }
    uint64_t found = 0;
    enum ctf_outcome magic = check_magic(scan, at);
    enum ctf_outcome outcome = magic == CTF_FAILED ? magic : search(scan, &found);
    scan->is_not_stream = outcome == CTF_BAD && !at && magic == CTF_BAD;
    if (outcome == CTF_READ)
        ctf_message_add(&diagnostics->damage,
                        "%s: byte %" PRIu64 ": %s; reading goes on at byte %" PRIu64, scan->name,
                        at, cause.message, found);
    else if (!scan->is_not_stream)
        ctf_message_add(&diagnostics->damage,
                        "%s: byte %" PRIu64 ": %s; the last %" PRIu64 " bytes are lost", scan->name,
                        at, cause.message, scan->size - at);
    return outcome;
}

/* babeltrace2 reads a CTF 2 stream whose magic number is byte-swapped, so such traces exist. */
static bool choose_magic(struct scan *scan)
{
    uint32_t magic = scan->model->fields.items[scan->model->magic].big_endian
                         ? htobe32(PACKET_MAGIC)
                         : htole32(PACKET_MAGIC);
    uint32_t swapped = __builtin_bswap32(magic);
    if (scan->model->is_ctf2 && scan->model->magic && scan->size >= MAGIC_BYTES) {
        if (!hold(scan, 0, MAGIC_BYTES, HEAD_WINDOW_BYTES))
            return false;
        if (memcmp(ctf_window_at(&scan->cursor.window, 0), &swapped, MAGIC_BYTES) == 0) {
            magic = swapped;
            ctf_message_add(&scan->diagnostics->warnings,
                            "%s: the magic number is not in the metadata's byte order, so the "
                            "events may be misread",
                            scan->name);
        }
    }
    memcpy(scan->magic, &magic, sizeof magic);
    return true;
}

static bool scan_file(struct scan *scan, uint32_t file)
{
    const struct ctf_sources *sources = scan->cursor.sources;
    scan->file = file;
    scan->name = ctf_file_name(sources, file);
    scan->model = ctf_file_model(sources, file);
    scan->size = sources->files.items[file].size;
    scan->first_candidate = scan->candidates->list.count;
    scan->order = scan->next = scan->head_end = scan->used = 0;
    scan->is_not_stream = scan->has_other_uuid = false;
    if (!choose_magic(scan))
        return false;
    enum ctf_outcome outcome = CTF_READ;
    while (outcome == CTF_READ && scan->next != scan->size) {
        uint64_t at = scan->next;
        if (at > scan->size)
            outcome = search(scan, &at);
        else if ((outcome = try_packet(scan, at)) == CTF_BAD)
            outcome = recover(scan, at);
    }
    return outcome != CTF_FAILED;
}

bool ctf_packets_find(struct ctf_found_packets *candidates, const struct ctf_sources *sources,
                      struct ctf_diagnostics *diagnostics, struct task *task)
{
    struct scan scan = {
        .candidates = candidates,
        .diagnostics = diagnostics,
        .task = task,
        .cursor = { .sources = sources, .window_bytes = HEAD_WINDOW_BYTES },
    };
    bool scanned = true;
    size_t non_streams = 0;
    for (uint32_t file = 0; scanned && file < sources->files.count; file++) {
        scanned = scan_file(&scan, file);
        non_streams += scan.is_not_stream;
        if (scan.is_not_stream)
            ctf_message_add(&diagnostics->warnings, "%s: not a CTF stream, so it is ignored",
                            scan.name);
    }
    if (non_streams && !candidates->list.count)
        ctf_message_add(&diagnostics->damage, "no file beside the metadata holds a CTF packet");
    ctf_cursor_close(&scan.cursor);
    return scanned;
}
