#include "decoder/record/session.h"

#include <errno.h>
#include <sys/socket.h>
#include <time.h>

#include "decoder/base/bytes.h"

enum { TELL_MILLISECONDS = 250, ENTRY_OFFSET_SIZE = 4 };

struct session {
    struct child *child;
    struct mappings *mappings;
    uint64_t blocks; /* received */
};

/* The tool may have gone, which the next receive will show. */
static void send_reply(const struct child *child, const void *reply, size_t size)
{
    while (send(child->socket, reply, size, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

static void return_block(void *child)
{
    uint32_t kind = REPLY_BLOCK;
    send_reply(child, &kind, sizeof kind);
}

/* The sizes are checked, since the program could have written over the tool's memory. */
static bool next_block(struct session *session, size_t record_size, size_t annotation_size,
                       struct raw_block *block)
{
    struct shared_block *shared =
        &session->child->shared->blocks[session->blocks++ % SHARED_BLOCKS];
    *block = raw_block_over(shared->records, shared->annotations);
    if (record_size > RECORDS_PER_BLOCK || annotation_size > ANNOTATIONS_PER_BLOCK)
        return false;
    block->record_end += record_size;
    block->annotation_end += annotation_size;
    return true;
}

/* A program that is killed may leave the last annotation half written. */
static void trim_annotations(struct raw_block *block)
{
    uint8_t *entry = block->annotations;
    while (block->annotation_end - entry >= ENTRY_OFFSET_SIZE + ANNOTATION_BODY) {
        const uint8_t *annotation = entry + ENTRY_OFFSET_SIZE;
        unsigned size = load_le16(annotation + ANNOTATION_SIZE);
        if (load_le32(entry) > block->record_end - block->records || size < ANNOTATION_BODY ||
            size > block->annotation_end - annotation || *annotation < ANNOTATION_INFO)
            break;
        entry += ENTRY_OFFSET_SIZE + size;
    }
    block->annotation_end = entry;
}

static bool take_unfinished_block(struct session *session, struct error *error)
{
    struct raw_block theirs = session->child->shared->block, block;
    if (!next_block(session, (uintptr_t)theirs.record_end - (uintptr_t)theirs.records,
                    (uintptr_t)theirs.annotation_end - (uintptr_t)theirs.annotations, &block))
        return true;
    trim_annotations(&block);
    return raw_block_is_empty(&block) ||
           writer_lend_block(session->mappings->writer, &block, NULL, NULL, error);
}

static bool answer(struct session *session, struct request *request, struct error *error)
{
    if (request->kind == REQUEST_BLOCK) {
        struct raw_block block;
        if (!next_block(session, request->record_size, request->annotation_size, &block))
            return fail(error, "the program wrote over the recorder's memory");
        return writer_lend_block(session->mappings->writer, &block, return_block, session->child,
                                 error);
    }
    struct reply reply;
    memset(&reply, 0, sizeof reply);
    request->path[sizeof request->path - 1] = 0;
    reply.kind = request->kind == REQUEST_NAME ? REPLY_NAME : REPLY_MODULE;
    if (request->kind == REQUEST_NAME)
        mappings_name(session->mappings, request, &reply.name);
    else if (!mappings_add(session->mappings, request, &reply.module, error))
        return false;
    send_reply(session->child, &reply, sizeof reply);
    return true;
}

static uint64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool session_serve(struct child *child, struct mappings *mappings,
                   const struct session_watcher *watcher, struct error *error)
{
    struct session session = { .child = child, .mappings = mappings };
    uint64_t told_at = milliseconds_now(), told_blocks = 0;
    for (struct request request;;) {
        if (watcher->tell && milliseconds_now() - told_at >= TELL_MILLISECONDS) {
            watcher->tell(watcher->context, child->shared->instructions,
                          writer_size(mappings->writer), session.blocks != told_blocks);
            told_at = milliseconds_now();
            told_blocks = session.blocks;
        }
        if (!child_poll(child, TELL_MILLISECONDS))
            continue;
        ssize_t size = recv(child->socket, &request, sizeof request, 0);
        /* A reset tells only that the tool left replies unread: its requests are still there. */
        if (size < 0 && (errno == EINTR || errno == ECONNRESET))
            continue;
        if (size <= 0)
            return take_unfinished_block(&session, error);
        if (!answer(&session, &request, error)) {
            shutdown(child->socket, SHUT_RDWR);
            return false;
        }
    }
}
