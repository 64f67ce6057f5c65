#include "decoder/analysis/memory/memory_at.h"

#include "decoder/analysis/memory/evidence.h"
#include "decoder/analysis/memory/freed.h"

/* How far the copies that outside code makes are followed, and over how many chunks in all. */
enum { MOST_COPIES = 4, COPY_BUDGET = 256 };

struct query {
    const struct memory *memory;
    struct task *task;
    size_t *budget, *copy_budget;
    unsigned backward, forward; /* how many more copies may be followed */
    bool refines;               /* vague calls are worked out again with a distant peek */
};

static bool run_query(const struct query *query, struct evidence evidence,
                      struct memory_byte *into);

static struct memory_byte because(enum cause cause, const struct observation *seen)
{
    return (struct memory_byte){ .number = cause == CAUSE_IMAGE ? 0 : stamp_number(seen->stamp),
                                 .site = seen->site,
                                 .name = seen->name,
                                 .cause = (uint8_t)cause };
}

static struct memory_byte because_perhaps_written(const struct observation *write)
{
    struct memory_byte byte = because(write->is_gap ? CAUSE_GAP : CAUSE_PERHAPS_WRITTEN, write);
    byte.number += write->is_gap;
    return byte;
}

static struct memory_byte with_value(struct memory_byte known, const struct observation *seen)
{
    known.value = seen->value;
    known.is_known = seen->has_value;
    return known;
}

static struct memory_byte because_written(const struct byte_evidence *byte)
{
    struct memory_byte known =
        because(byte->write.stamp == IMAGE_STAMP ? CAUSE_IMAGE : CAUSE_WRITTEN, &byte->write);
    known.source = byte->source;
    return known;
}

static uint64_t last_doubt(const struct evidence *evidence, const struct byte_evidence *byte)
{
    return max_u64(evidence->unseen_before, byte->doubt);
}

static bool next_is_sure(const struct evidence *evidence, const struct byte_evidence *byte)
{
    return byte->next.has_value && !byte->is_doubted_later &&
           evidence->unseen_after > byte->next.stamp;
}

/* Names the writer of a value that a read has shown, where that is plain; or else the read. */
static struct memory_byte explain(const struct evidence *evidence, const struct byte_evidence *byte,
                                  const struct observation *read, enum cause otherwise)
{
    const struct observation *write = &byte->write, *bounded_write = &byte->bounded_write;
    uint64_t doubt = last_doubt(evidence, byte);
    if (write->has_value ? write->value == read->value : write->stamp > doubt)
        return with_value(because_written(byte), read);
    if (bounded_write->stamp > write->stamp && bounded_write->stamp == doubt)
        return with_value(because_perhaps_written(bounded_write), read);
    return with_value(because(otherwise, read), read);
}

static struct memory_byte judge(const struct evidence *evidence, const struct byte_evidence *byte)
{
    const struct observation *next = &byte->next;
    const struct observation *last =
        byte->read.stamp > byte->write.stamp ? &byte->read : &byte->write;
    struct memory_byte older = !last->stamp          ? (struct memory_byte){ 0 }
                               : last == &byte->read ? explain(evidence, byte, last, CAUSE_READ)
                                                     : with_value(because_written(byte), last);
    bool is_doubted = last_doubt(evidence, byte) > last->stamp || last->is_unconfirmed;
    uint64_t number = stamp_number(evidence->moment);
    if (last->has_value && next->has_value && last->value == next->value)
        return older;
    if (next_is_sure(evidence, byte) &&
        (!last->has_value || is_doubted || stamp_number(next->stamp) == number))
        return explain(evidence, byte, next,
                       byte->next_writes ? CAUSE_REPLACED_LATER : CAUSE_READ_LATER);
    if (last->has_value && next->has_value) {
        /* With no outside code on either side, another thread or the kernel did it. */
        bool is_fresh = last->stamp > IMAGE_STAMP && stamp_number(last->stamp) + 1 == number;
        return !is_doubted && (is_fresh || !next_is_sure(evidence, byte))
                   ? older
                   : because(CAUSE_DISPUTED, next);
    }
    if (byte->bounded_write.stamp > last->stamp)
        return because_perhaps_written(&byte->bounded_write);
    older.is_unconfirmed = older.is_known && is_doubted;
    older.has_no_later_read = older.is_known;
    return older;
}

/* One end of a copy, for a byte that needs it: where that is, and the moment to look. */
struct copy_end {
    uint64_t address, moment;
};

static struct copy_end copy_end_of(const struct evidence *evidence, size_t at,
                                   const struct memory_byte *judged)
{
    const struct byte_evidence *byte = &evidence->bytes[at];
    if (judged)
        return (!judged[at].is_known || judged[at].is_unconfirmed) && byte->copy.stamp &&
                       byte->copy.stamp < evidence->unseen_after
                   ? (struct copy_end){ byte->copied_to,
                                        stamp_before(stamp_number(byte->copy.stamp) + 1) }
                   : (struct copy_end){ 0 };
    bool is_wanted = !byte->write.has_value && byte->write.stamp > byte->read.stamp &&
                     !next_is_sure(evidence, byte);
    return (struct copy_end){ is_wanted ? byte->source : 0, byte->write.stamp };
}

static void take_found(struct byte_evidence *byte, struct memory_byte *judged,
                       const struct memory_byte *found)
{
    if (!found->is_known)
        return;
    if (!judged) {
        byte->write.value = found->value;
        byte->write.has_value = true;
        byte->write.is_unconfirmed = found->is_unconfirmed;
    } else if (judged->is_known && judged->value == found->value) {
        judged->is_unconfirmed = judged->has_no_later_read = false;
    } else if (!judged->is_known && judged->cause == CAUSE_WRITTEN) {
        judged->value = found->value;
        judged->is_known = true;
    } else {
        *judged = because(CAUSE_COPIED_LATER, &byte->copy);
        judged->value = found->value;
        judged->is_known = true;
    }
}

/* Asks where the bytes were copied from or, once they are `judged`, where they are copied to. */
static bool follow_copies(const struct query *query, struct evidence *evidence,
                          struct memory_byte *judged)
{
    struct query further = *query;
    further.budget = query->copy_budget;
    further.backward = judged ? 0 : query->backward - 1;
    further.forward = judged ? query->forward - 1 : 0;
    for (size_t at = 0, size; at < evidence->size && 1 < *further.budget; at += size) {
        struct copy_end end = copy_end_of(evidence, at, judged);
        for (size = 1; end.address && at + size < evidence->size; size++) {
            struct copy_end next = copy_end_of(evidence, at + size, judged);
            if (next.address != end.address + size || next.moment != end.moment)
                break;
        }
        if (!end.address)
            continue;
        --*further.budget;
        struct memory_byte *found = calloc(size, sizeof *found);
        struct evidence other = { .address = end.address, .size = size, .moment = end.moment };
        bool asked = found ? run_query(&further, other, found) : fail_memory(&query->task->error);
        for (size_t i = 0; asked && i < size; i++)
            take_found(&evidence->bytes[at + i], judged ? &judged[at + i] : NULL, &found[i]);
        free(found);
        if (!asked)
            return false;
    }
    return true;
}

/* Lists the vague calls that the bytes may have been written by, if no read settles them. */
static void list_vague_calls(struct evidence *evidence)
{
    for (size_t at = 0; at < evidence->size && evidence->refined_count < MOST_REFINED; at++) {
        const struct byte_evidence *byte = &evidence->bytes[at];
        const struct observation *write =
            byte->bounded_write.stamp > byte->write.stamp ? &byte->bounded_write : &byte->write;
        bool is_wanted = write->is_vague && !write->has_value && write->stamp > byte->read.stamp &&
                         !next_is_sure(evidence, byte);
        for (unsigned i = 0; i < evidence->refined_count; i++)
            is_wanted &= evidence->refined[i] != stamp_number(write->stamp);
        if (is_wanted)
            evidence->refined[evidence->refined_count++] = stamp_number(write->stamp);
    }
}

/* Gathers the evidence again if a distant peek may tell more of the calls that wrote the bytes. */
static bool refine(const struct query *query, struct evidence *evidence)
{
    list_vague_calls(evidence);
    if (!evidence->refined_count || *query->copy_budget < COPY_BUDGET / 8)
        return true;
    size_t share = *query->copy_budget / 4;
    struct distant_peek distant = { query->memory, query->task, .budget = share };
    *query->copy_budget -= share;
    evidence->distant = &distant;
    memset(evidence->bytes, 0, evidence->size * sizeof *evidence->bytes);
    bool sound = evidence_gather(query->memory, evidence, query->budget, query->task);
    evidence->distant = NULL;
    *query->copy_budget += distant.budget;
    return sound && !distant.failed;
}

static bool run_query(const struct query *query, struct evidence evidence, struct memory_byte *into)
{
    if (!(evidence.bytes = calloc(evidence.size, sizeof *evidence.bytes)))
        return fail_memory(&query->task->error);
    bool sound = evidence_gather(query->memory, &evidence, query->budget, query->task) &&
                 (!query->refines || refine(query, &evidence)) &&
                 (!query->backward || follow_copies(query, &evidence, NULL));
    for (size_t at = 0; sound && at < evidence.size; at++)
        into[at] = judge(&evidence, &evidence.bytes[at]);
    sound = sound && (!query->forward || follow_copies(query, &evidence, into));
    free(evidence.bytes);
    return sound;
}

static bool ask(const struct memory *memory, struct evidence evidence, bool refines, size_t *budget,
                struct memory_byte *into, struct task *task)
{
    /* Without the program's own writes, whatever a call or the image says may be stale. */
    if (!trace_has(memory->trace, HAS_MEMORY)) {
        memset(into, 0, evidence.size * sizeof *into);
        return true;
    }
    size_t copy_budget = COPY_BUDGET;
    struct query query = { memory,      task,        budget, budget ? budget : &copy_budget,
                           MOST_COPIES, MOST_COPIES, refines };
    return run_query(&query, evidence, into);
}

bool memory_at(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
               size_t *budget, struct memory_byte *into, struct task *task)
{
    struct evidence evidence = { .address = address, .size = size, .moment = stamp_before(number) };
    if (!ask(memory, evidence, true, budget, into, task))
        return false;
    bool may_be_freed = false;
    for (size_t i = 0; i < size; i++)
        may_be_freed |= into[i].has_no_later_read && !into[i].is_unconfirmed;
    return budget || !may_be_freed || freed_mark(memory, address, size, number, into, task);
}

bool memory_at_roughly(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
                       size_t *budget, struct memory_byte *into, struct task *task)
{
    struct evidence evidence = { .address = address, .size = size, .moment = stamp_before(number) };
    return ask(memory, evidence, false, budget, into, task);
}
