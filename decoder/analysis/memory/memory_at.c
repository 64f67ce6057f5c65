#include "decoder/analysis/memory/memory_at.h"

#include "decoder/analysis/memory/evidence.h"

/* How far the copies that outside code makes are followed, and over how many chunks in all. */
enum { MOST_COPIES = 4, COPY_BUDGET = 256 };

struct query {
    const struct memory *memory;
    struct task *task;
    size_t *budget, *copy_budget;
    unsigned backward, forward; /* how many more copies may be followed */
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

static struct memory_byte with_value(struct memory_byte byte_state, const struct observation *seen)
{
    byte_state.value = seen->value;
    byte_state.is_known = seen->has_value;
    return byte_state;
}

static struct memory_byte because_written(const struct byte_evidence *byte)
{
    struct memory_byte byte_state =
        because(byte->write.stamp == IMAGE_STAMP ? CAUSE_IMAGE : CAUSE_WRITTEN, &byte->write);
    byte_state.source = byte->source;
    return byte_state;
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
        return with_value(because(CAUSE_PERHAPS_WRITTEN, bounded_write), read);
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
        return because(CAUSE_PERHAPS_WRITTEN, &byte->bounded_write);
    older.is_unconfirmed = older.is_known && is_doubted;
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
        judged->is_unconfirmed = false;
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
    for (size_t at = 0, size; at<evidence->size && * further.budget> 1; at += size) {
        struct copy_end lead = copy_end_of(evidence, at, judged);
        for (size = 1; lead.address && at + size < evidence->size; size++) {
            struct copy_end next = copy_end_of(evidence, at + size, judged);
            if (next.address != lead.address + size || next.moment != lead.moment)
                break;
        }
        if (!lead.address)
            continue;
        --*further.budget;
        struct memory_byte *found = calloc(size, sizeof *found);
        struct evidence other = { .address = lead.address, .size = size, .moment = lead.moment };
        bool asked = found ? run_query(&further, other, found) : fail_memory(&query->task->error);
        for (size_t i = 0; asked && i < size; i++)
            take_found(&evidence->bytes[at + i], judged ? &judged[at + i] : NULL, &found[i]);
        free(found);
        if (!asked)
            return false;
    }
    return true;
}

static bool run_query(const struct query *query, struct evidence evidence, struct memory_byte *into)
{
    if (!(evidence.bytes = calloc(evidence.size, sizeof *evidence.bytes)))
        return fail_memory(&query->task->error);
    bool sound = evidence_gather(query->memory, &evidence, query->budget, query->task) &&
                 (!query->backward || follow_copies(query, &evidence, NULL));
    for (size_t at = 0; sound && at < evidence.size; at++)
        into[at] = judge(&evidence, &evidence.bytes[at]);
    sound = sound && (!query->forward || follow_copies(query, &evidence, into));
    free(evidence.bytes);
    return sound;
}

bool memory_at(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
               size_t *budget, struct memory_byte *into, struct task *task)
{
    /* Without the program's own writes, whatever a call or the image says may be stale. */
    if (!trace_has(memory->trace, HAS_MEMORY)) {
        memset(into, 0, size * sizeof *into);
        return true;
    }
    size_t copy_budget = COPY_BUDGET;
    struct query query = { memory,      task,       budget, budget ? budget : &copy_budget,
                           MOST_COPIES, MOST_COPIES };
    return run_query(
        &query,
        (struct evidence){ .address = address, .size = size, .moment = stamp_before(number) },
        into);
}
