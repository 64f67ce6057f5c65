/* The survey's look at each record before the replay believes it. */
#pragma once

#include "decoder/qbdt/survey.h"

/* False, with the survey's `stop` set, if the chunk must end before the replay's next record. */
bool admit_record(struct survey *survey);

/*
 * After damage: the first anchor from `*at` on that the records after it bear out. If there is
 * none,
 * `*at` is left at the bytes that must be looked at again with the next block.
 */
bool admit_anchor(const struct survey *survey, const uint8_t **at);
