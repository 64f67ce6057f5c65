#include "decoder/analysis/crypto/base64.h"

#include "decoder/analysis/crypto/constants.h"
#include "decoder/base/hash.h"

/* The four bytes that end at `last`, with that one in the low bits. */
static uint32_t word_ending_at(const uint8_t *window, uint64_t last)
{
    uint32_t word = 0;
    for (unsigned back = 4; back--;)
        word = word << 8 | window[(last - back) % BASE64_WINDOW];
    return word;
}

/* The letters for the low three bytes. */
static uint32_t encode(uint32_t bytes)
{
    uint32_t letters = 0;
    for (unsigned i = 0; i < 4; i++)
        letters |= (uint32_t)base64_alphabet[bytes >> 6 * i & 63] << 8 * i;
    return letters;
}

void base64_store(struct base64_watch *watch, const struct step *step, const struct access *access,
                  struct clues *clues)
{
    watch->stored[access->address % BASE64_WINDOW] = (uint8_t)access->value[0];
    uint32_t stored = word_ending_at(watch->stored, access->address), letters = encode(stored);
    for (unsigned i = 0; i < BASE64_RECENT_LOADS; i++) {
        uint8_t last = watch->loaded[watch->recent[i] % BASE64_WINDOW];
        if (last != (uint8_t)letters && base64_alphabet[last & 63] != (uint8_t)stored)
            continue;
        uint32_t loaded = word_ending_at(watch->loaded, watch->recent[i]);
        if (loaded == letters)
            clues_add(clues, run_point_of(step), BASE64_DECODES, (uint8_t)hash_number(letters), 0);
        else if (encode(loaded) == stored)
            clues_add(clues, run_point_of(step), BASE64_ENCODES, (uint8_t)hash_number(stored), 0);
    }
}
