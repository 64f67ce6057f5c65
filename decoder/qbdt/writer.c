#include "decoder/qbdt/writer.h"

#include <errno.h>
#include <unistd.h>

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"
#include "decoder/base/parallel.h"
#include "decoder/qbdt/header.h"

enum { MAX_WORKERS = 8, QUEUE_SIZE = 2 * MAX_WORKERS, INDEX_MAGIC = 0x51424249 };

/* As the file has it. */
struct index_entry {
    uint64_t stream_offset, file_offset;
    uint32_t record_size, packed_size;
};

struct job {
    struct raw_block block;
    void (*release)(void *context);
    void *context;
    struct raw_block own; /* the buffers that writer_block() uses for this place in the queue */
};

struct writer {
    struct file file;
    struct raw_block current; /* of writer_block(); it has no buffers between blocks */
    struct packer packer;     /* for the caller's thread */
    pthread_t workers[MAX_WORKERS];
    unsigned worker_count;

    /* The job whose turn it is to be stored owns the index, or the caller if there is none. */
    ARRAY(struct index_entry) index;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    struct job queue[QUEUE_SIZE];
    uint64_t submitted, taken, stored; /* counts of jobs */
    uint64_t size;
    bool closing, failed;
    struct error failure;
};

/* Where the next block goes. */
static struct index_entry index_end(const struct writer *writer)
{
    if (!writer->index.count)
        return (struct index_entry){ .file_offset = HEADER_SIZE };
    const struct index_entry *last = &writer->index.items[writer->index.count - 1];
    return (struct index_entry){ .stream_offset = last->stream_offset + last->record_size,
                                 .file_offset = last->file_offset + last->packed_size };
}

static bool write_at(struct writer *writer, uint64_t offset, const void *bytes, size_t size,
                     struct error *error)
{
    return file_write(&writer->file, offset, bytes, size) ||
           fail(error, "the trace could not be written: %s", strerror(errno));
}

static bool store(struct writer *writer, const struct packer *packer, struct error *error)
{
    struct index_entry entry = index_end(writer);
    entry.record_size = packer->record_size;
    entry.packed_size = packer->size;
    return write_at(writer, entry.file_offset, packer->bytes, packer->size, error) &&
           (array_append(&writer->index, &entry, 1) || fail_memory(error));
}

/* Keeps the first failure. The lock must be held. */
static void note_outcome(struct writer *writer, bool succeeded, const struct error *error)
{
    if (!succeeded && !writer->failed) {
        writer->failed = true;
        writer->failure = *error;
    }
}

/* Takes the next job and sees it through. The lock is held on entry and on return. */
static void do_job(struct writer *writer, struct packer *packer)
{
    uint64_t number = writer->taken++;
    const struct job *job = &writer->queue[number % QUEUE_SIZE];
    struct error error;
    pthread_mutex_unlock(&writer->lock);
    bool succeeded = packer_pack(packer, &job->block, &error);
    pthread_mutex_lock(&writer->lock);
    while (writer->stored != number)
        pthread_cond_wait(&writer->changed, &writer->lock);
    bool wanted = !writer->failed;
    pthread_mutex_unlock(&writer->lock);
    if (job->release)
        job->release(job->context);
    succeeded = succeeded && (!wanted || store(writer, packer, &error));
    pthread_mutex_lock(&writer->lock);
    note_outcome(writer, succeeded, &error);
    writer->size = index_end(writer).file_offset;
    writer->stored++;
    pthread_cond_broadcast(&writer->changed);
}

static void *work(void *context)
{
    struct writer *writer = context;
    struct packer packer = { 0 };
    pthread_mutex_lock(&writer->lock);
    while (writer->taken < writer->submitted || !writer->closing) {
        if (writer->taken < writer->submitted)
            do_job(writer, &packer);
        else
            pthread_cond_wait(&writer->changed, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    packer_free(&packer);
    return NULL;
}

struct writer *writer_open(int fd, unsigned threads, struct error *error)
{
    struct writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        (void)fail_memory(error);
        return NULL;
    }
    writer->file.fd = fd;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    while (writer->worker_count < min_u64(threads, MAX_WORKERS) &&
           thread_start(&writer->workers[writer->worker_count], work, writer))
        writer->worker_count++;
    return writer;
}

/* Waits until no more than `most` jobs are unfinished. False if the writer has failed. */
static bool wait_for_jobs(struct writer *writer, unsigned most, struct error *error)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->submitted - writer->stored > most)
        pthread_cond_wait(&writer->changed, &writer->lock);
    bool failed = writer->failed;
    if (failed)
        *error = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    return !failed;
}

/* Notes how something went that the caller's thread did. */
static bool conclude(struct writer *writer, bool succeeded, const struct error *error)
{
    pthread_mutex_lock(&writer->lock);
    note_outcome(writer, succeeded, error);
    pthread_mutex_unlock(&writer->lock);
    return succeeded;
}

/* The next place in the queue must be free. */
static void submit(struct writer *writer, const struct raw_block *block,
                   void (*release)(void *context), void *context)
{
    pthread_mutex_lock(&writer->lock);
    struct job *job = &writer->queue[writer->submitted++ % QUEUE_SIZE];
    job->block = *block;
    job->release = release;
    job->context = context;
    if (writer->worker_count)
        pthread_cond_broadcast(&writer->changed);
    else
        do_job(writer, &writer->packer);
    pthread_mutex_unlock(&writer->lock);
}

static void submit_current(struct writer *writer)
{
    if (!raw_block_is_empty(&writer->current))
        submit(writer, &writer->current, NULL, NULL);
    writer->current = (struct raw_block){ 0 };
}

bool writer_set_header(struct writer *writer, const struct writer_header *header,
                       struct error *error)
{
    uint8_t bytes[HEADER_SIZE] = { 0 };
    uint32_t version = header->flags & HAS_VECTORS ? 7 : 4;
    uint32_t identity[] = { 0x51424454, version, header->arch, header->register_count };
    uint64_t numbers[] = { header->module_base, header->module_slide, header->trace_start,
                           header->trace_end, header->flags | HAS_DIFFS | HAS_BLOCKS };
    uint8_t *at = encode_bytes(bytes, identity, sizeof identity);
    at = encode_bytes(at, numbers, sizeof numbers);
    if (header->module)
        encode_bytes(at, header->module, strnlen(header->module, MODULE_NAME_MAX - 1));
    encode_bytes(at + MODULE_NAME_MAX, &header->os, sizeof header->os);
    return conclude(writer, write_at(writer, 0, bytes, sizeof bytes, error), error);
}

struct raw_block *writer_block(struct writer *writer, struct error *error)
{
    if (writer->current.records && raw_block_has_room(&writer->current))
        return &writer->current;
    submit_current(writer);
    struct raw_block *own = &writer->queue[writer->submitted % QUEUE_SIZE].own;
    if (!wait_for_jobs(writer, QUEUE_SIZE - 1, error) ||
        (!own->records && !conclude(writer, raw_block_allocate(own, error), error)))
        return NULL;
    writer->current = *own;
    return &writer->current;
}

bool writer_lend_block(struct writer *writer, const struct raw_block *block,
                       void (*release)(void *context), void *context, struct error *error)
{
    submit_current(writer);
    bool sound = wait_for_jobs(writer, QUEUE_SIZE - 1, error);
    submit(writer, block, release, context);
    return sound;
}

bool writer_add_packed(struct writer *writer, const struct packer *packer, struct error *error)
{
    submit_current(writer);
    if (!wait_for_jobs(writer, 0, error) || !conclude(writer, store(writer, packer, error), error))
        return false;
    writer->size = index_end(writer).file_offset;
    return true;
}

uint64_t writer_size(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    uint64_t size = writer->size;
    pthread_mutex_unlock(&writer->lock);
    return size;
}

static bool write_index(struct writer *writer, struct error *error)
{
    uint64_t start = index_end(writer).file_offset;
    size_t size = writer->index.count * sizeof(struct index_entry);
    uint64_t footer[] = { start, writer->index.count | (uint64_t)INDEX_MAGIC << 32 };
    return write_at(writer, start, writer->index.items, size, error) &&
           write_at(writer, start + size, footer, sizeof footer, error) &&
           (ftruncate(writer->file.fd, (off_t)(start + size + sizeof footer)) == 0 ||
            fail(error, "the trace could not be written: %s", strerror(errno)));
}

/* Gives up blocks from the end until the cause of the failure and the index fit in their place. */
static void end_early(struct writer *writer)
{
    uint8_t annotations[sizeof writer->failure.message + 2 * ANNOTATION_BODY];
    struct raw_block block = raw_block_over(annotations, annotations);
    struct error ignored;
    encode_info(&block, INFO_ENDED, writer->failure.message, strlen(writer->failure.message));
    bool packed = packer_pack(&writer->packer, &block, &ignored);
    for (size_t kept = writer->index.count + 1; kept--;) {
        writer->index.count = kept;
        if ((!packed || store(writer, &writer->packer, &ignored)) && write_index(writer, &ignored))
            return;
    }
}

bool writer_close(struct writer *writer, struct error *error)
{
    submit_current(writer);
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    for (unsigned i = 0; i < writer->worker_count; i++)
        pthread_join(writer->workers[i], NULL);
    bool whole =
        wait_for_jobs(writer, 0, error) && conclude(writer, write_index(writer, error), error);
    if (!whole)
        end_early(writer);
    for (unsigned i = 0; i < QUEUE_SIZE; i++)
        raw_block_free(&writer->queue[i].own);
    packer_free(&writer->packer);
    array_free(&writer->index);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
    return whole;
}
