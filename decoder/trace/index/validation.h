/* Checks each record before the replay takes it, and finds where to go on after damage. */
#pragma once

#include "decoder/trace/index/indexer.h"

/* False, with the indexer's `stop` set, if the chunk must end before the replay's next record. */
bool validate_record(struct indexer *indexer);

/*
 * Whether the next record is an INST so sound and unremarkable that validate_record() need not
 * look.
 */
ALWAYS_INLINE bool validate_plain_inst(const struct indexer *indexer)
{
    const struct replay *replay = &indexer->replay;
    const uint8_t *record = replay->cursor.at, *diff = record + replay->cursor.inst_size;
    unsigned count = record[INST_DIFF_COUNT], last_slot = indexer->trace->layout.register_count - 1;
    const uint8_t *after =
        diff + count * DIFF_SIZE + record[INST_ACCESS_COUNT] * replay->cursor.access_size;
    /* Each term is negative if something is wrong; a diff that is not there is masked out. */
    uint32_t odd = (2 - count) | ((last_slot - diff[0]) & (0 - count)) |
                   ((last_slot - diff[DIFF_SIZE]) & (1 - count)) |
                   (0 - (record[0] | record[replay->cursor.vector_count_offset]));
    bool is_zeros = !load_le32(record) &&
                    !(replay->cursor.has_delta ? inst_delta(record) : record_address(record));
    return !(odd >> 31) && !is_zeros && replay->number < indexer->limit &&
           after < replay->cursor.end && *after != RECORD_THREAD;
}

/*
 * After damage: moves `*at` to the first anchor that is followed by sound records. If there is
 * none, it leaves `*at` at the bytes that must be looked at again with the next block.
 */
bool find_sound_anchor(const struct indexer *indexer, const uint8_t **at);

/*
 * A block of an annotated trace starts with a whole record, so after a loss its records can be read
 * up to the first anchor. Those that describe code or name the thread still count.
 */
bool skip_to_anchor(struct indexer *indexer, bool *knows_thread);
