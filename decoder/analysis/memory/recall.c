#include "decoder/analysis/memory/recall.h"

#include "decoder/analysis/memory/evidence.h"

/* How far the copies that outside code makes are followed, and over how many chunks in all. */
enum { MOST_COPIES = 4, COPY_BUDGET = 256 };

struct inquiry {
    const struct memory *memory;
    struct task *task;
    size_t *budget, *copy_budget;
    unsigned backward, forward; /* how many more copies may be followed */
};

static bool inquire(const struct inquiry *inquiry, struct evidence evidence, struct recalled *into);

static struct recalled because(enum cause cause, const struct mark *mark)
{
    return (struct recalled){ .number = cause == CAUSE_IMAGE ? 0 : stamp_number(mark->stamp),
                              .site = mark->site,
                              .name = mark->name,
                              .cause = (uint8_t)cause };
}

static struct recalled with_value(struct recalled recalled, const struct mark *mark)
{
    recalled.value = mark->value;
    recalled.is_known = mark->has_value;
    return recalled;
}

static struct recalled because_written(const struct byte_evidence *byte)
{
    struct recalled recalled =
        because(byte->write.stamp == IMAGE_STAMP ? CAUSE_IMAGE : CAUSE_WRITTEN, &byte->write);
    recalled.source = byte->source;
    return recalled;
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
static struct recalled explain(const struct evidence *evidence, const struct byte_evidence *byte,
                               const struct mark *read, enum cause otherwise)
{
    const struct mark *write = &byte->write, *loose = &byte->loose;
    uint64_t doubt = last_doubt(evidence, byte);
    if (write->has_value ? write->value == read->value : write->stamp > doubt)
        return with_value(because_written(byte), read);
    if (loose->stamp > write->stamp && loose->stamp == doubt)
        return with_value(because(CAUSE_PERHAPS_WRITTEN, loose), read);
    return with_value(because(otherwise, read), read);
}

static struct recalled judge(const struct evidence *evidence, const struct byte_evidence *byte)
{
    const struct mark *next = &byte->next;
    const struct mark *last = byte->read.stamp > byte->write.stamp ? &byte->read : &byte->write;
    struct recalled older = !last->stamp          ? (struct recalled){ 0 }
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
    if (byte->loose.stamp > last->stamp)
        return because(CAUSE_PERHAPS_WRITTEN, &byte->loose);
    older.is_unconfirmed = older.is_known && is_doubted;
    return older;
}

/* One end of a copy, for a byte that needs it: where that is, and the moment to look. */
struct lead {
    uint64_t address, moment;
};

static struct lead lead_of(const struct evidence *evidence, size_t at,
                           const struct recalled *judged)
{
    const struct byte_evidence *byte = &evidence->bytes[at];
    if (judged)
        return (!judged[at].is_known || judged[at].is_unconfirmed) && byte->copy.stamp &&
                       byte->copy.stamp < evidence->unseen_after
                   ? (struct lead){ byte->copied_to,
                                    stamp_before(stamp_number(byte->copy.stamp) + 1) }
                   : (struct lead){ 0 };
    bool is_wanted = !byte->write.has_value && byte->write.stamp > byte->read.stamp &&
                     !next_is_sure(evidence, byte);
    return (struct lead){ is_wanted ? byte->source : 0, byte->write.stamp };
}

static void take_found(struct byte_evidence *byte, struct recalled *judged,
                       const struct recalled *found)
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
static bool follow_copies(const struct inquiry *inquiry, struct evidence *evidence,
                          struct recalled *judged)
{
    struct inquiry further = *inquiry;
    further.budget = inquiry->copy_budget;
    further.backward = judged ? 0 : inquiry->backward - 1;
    further.forward = judged ? inquiry->forward - 1 : 0;
    for (size_t at = 0, size; at<evidence->size && * further.budget> 1; at += size) {
        struct lead lead = lead_of(evidence, at, judged);
        for (size = 1; lead.address && at + size < evidence->size; size++) {
            struct lead next = lead_of(evidence, at + size, judged);
            if (next.address != lead.address + size || next.moment != lead.moment)
                break;
        }
        if (!lead.address)
            continue;
        --*further.budget;
        struct recalled *found = calloc(size, sizeof *found);
        struct evidence other = { .address = lead.address, .size = size, .moment = lead.moment };
        bool asked = found ? inquire(&further, other, found) : fail_memory(&inquiry->task->error);
        for (size_t i = 0; asked && i < size; i++)
            take_found(&evidence->bytes[at + i], judged ? &judged[at + i] : NULL, &found[i]);
        free(found);
        if (!asked)
            return false;
    }
    return true;
}

static bool inquire(const struct inquiry *inquiry, struct evidence evidence, struct recalled *into)
{
    if (!(evidence.bytes = calloc(evidence.size, sizeof *evidence.bytes)))
        return fail_memory(&inquiry->task->error);
    bool sound = evidence_gather(inquiry->memory, &evidence, inquiry->budget, inquiry->task) &&
                 (!inquiry->backward || follow_copies(inquiry, &evidence, NULL));
    for (size_t at = 0; sound && at < evidence.size; at++)
        into[at] = judge(&evidence, &evidence.bytes[at]);
    sound = sound && (!inquiry->forward || follow_copies(inquiry, &evidence, into));
    free(evidence.bytes);
    return sound;
}

bool recall(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
            size_t *budget, struct recalled *into, struct task *task)
{
    /* Without the program's own writes, whatever a call or the image says may be stale. */
    if (!trace_has(memory->trace, HAS_MEMORY)) {
        memset(into, 0, size * sizeof *into);
        return true;
    }
    size_t copy_budget = COPY_BUDGET;
    struct inquiry inquiry = { memory,      task,       budget, budget ? budget : &copy_budget,
                               MOST_COPIES, MOST_COPIES };
    return inquire(
        &inquiry,
        (struct evidence){ .address = address, .size = size, .moment = stamp_before(number) },
        into);
}
