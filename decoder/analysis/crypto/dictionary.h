/* The 32-bit and 64-bit numbers that are parts of signatures. Constant once made. */
#pragma once

#include "decoder/analysis/crypto/signature.h"
#include "decoder/base/map.h"

enum { DICTIONARY_FILTER_BITS = 19 };

struct meaning {
    uint32_t next; /* 1 more than the index of the number's next meaning, or 0 */
    uint8_t signature, part, group;
};

/* Starts zeroed. */
struct dictionary {
    uint8_t filter[1 << (DICTIONARY_FILTER_BITS - 3)]; /* rules out most other numbers cheaply */
    struct map first_meanings;
    ARRAY(struct meaning) meanings;
    bool failed;
};

bool dictionary_make(struct dictionary *dictionary, struct error *error);
void dictionary_free(struct dictionary *dictionary);

/* Adds a clue for each meaning of the value. False if it has none. */
bool dictionary_report(const struct dictionary *dictionary, uint64_t value, enum source source,
                       const struct step *step, struct clues *clues);

ALWAYS_INLINE uint32_t dictionary_bit(uint64_t value)
{
    return (uint32_t)(value * 0x2545f4914f6cdd1d >> (64 - DICTIONARY_FILTER_BITS));
}

ALWAYS_INLINE bool dictionary_may_have(const struct dictionary *dictionary, uint64_t value)
{
    uint32_t bit = dictionary_bit(value);
    return dictionary->filter[bit / 8] >> bit % 8 & 1;
}

/* Looks the value up, or failing that its halves. */
ALWAYS_INLINE void dictionary_look_up(const struct dictionary *dictionary, uint64_t value,
                                      enum source source, const struct step *step,
                                      struct clues *clues)
{
    uint32_t low = (uint32_t)value, high = (uint32_t)(value >> 32);
    if (unlikely(dictionary_may_have(dictionary, value)) &&
        (dictionary_report(dictionary, value, source, step, clues) || !high))
        return;
    if (unlikely(dictionary_may_have(dictionary, low)))
        dictionary_report(dictionary, low, source, step, clues);
    if (unlikely(dictionary_may_have(dictionary, high)))
        dictionary_report(dictionary, high, source, step, clues);
}
