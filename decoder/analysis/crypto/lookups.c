#include "decoder/analysis/crypto/lookups.h"

#include "decoder/analysis/crypto/constants.h"

/* A guess with some support keeps its slot against this many loads that want it for another. */
enum { MOST_STRENGTH = 8 };

static void add(struct lookup_index *index, enum signature_id signature, unsigned offset,
                unsigned value, unsigned part)
{
    index->places[value][index->counts[value]++] =
        (struct lookup_place){ (uint8_t)signature, (uint8_t)offset, (uint8_t)part };
    index->lengths[signature] = (uint16_t)max_u64(index->lengths[signature], offset + 1);
}

void lookup_index_make(struct lookup_index *index)
{
    for (unsigned i = 0; i < 256; i++) {
        add(index, AES_SBOX, i, aes_sbox[i], i);
        add(index, AES_INVERSE_SBOX, aes_sbox[i], i, i);
        add(index, SM4_SBOX, i, sm4_sbox[i], i);
    }
    for (unsigned i = 0; i < 64; i++) {
        add(index, BASE64_ALPHABET, i, base64_alphabet[i], i);
        add(index, BASE64_INVERSE, base64_alphabet[i], i, i);
    }
    /* Libraries count the bits from 1 or from 0. */
    for (unsigned less = 0; less <= 1; less++) {
        for (unsigned i = 0; i < sizeof des_pc2; i++)
            add(index, DES_PC2, i, des_pc2[i] - less, i);
        for (unsigned i = 0; i < sizeof des_p; i++)
            add(index, DES_P, i, des_p[i] - less, i);
    }
}

static uint64_t key_of(const struct lookup_place *place, const struct access *access)
{
    return (access->address - (uint64_t)place->offset * access->size) << 8 | place->signature;
}

static struct lookup_guess *guess_for(struct lookups *lookups, uint64_t key)
{
    return &lookups->guesses[(key * 0x9e3779b97f4a7c15 >> 40) % LOOKUP_GUESSES];
}

/* Drops the guess too, unless it is confirmed by now. */
static void end_trial(struct lookups *lookups, struct lookup_trial *trial)
{
    struct lookup_guess *guess = guess_for(lookups, trial->key);
    if (trial->size && guess->key == trial->key && guess->count < LOOKUP_CONFIRMED)
        *guess = (struct lookup_guess){ 0 };
    trial->size = 0;
}

static void check_trials(struct lookups *lookups, const struct lookup_place *places, unsigned count,
                         const struct access *access)
{
    for (struct lookup_trial *trial = lookups->trials; trial < lookups->trials + LOOKUP_TRIALS;
         trial++) {
        if (access->address - trial->start >= trial->size)
            continue;
        bool agrees = false;
        for (unsigned i = 0; i < count; i++)
            agrees |= key_of(&places[i], access) == trial->key;
        if (!agrees)
            end_trial(lookups, trial);
    }
}

/* Counts a load that agrees with a guess. True if the guess is confirmed, now or before. */
static bool support(struct lookups *lookups, const struct lookup_index *index,
                    struct lookup_guess *guess, const struct lookup_place *place,
                    const struct access *access)
{
    if (guess->count < LOOKUP_CONFIRMED && memchr(guess->parts, place->part, guess->count))
        return false;
    guess->strength = MOST_STRENGTH;
    if (guess->count < LOOKUP_CONFIRMED)
        guess->parts[guess->count++] = place->part;
    if (guess->count == LOOKUP_TRIED) {
        struct lookup_trial *trial = &lookups->trials[lookups->trials_begun++ % LOOKUP_TRIALS];
        if (trial->key != guess->key)
            end_trial(lookups, trial);
        *trial = (struct lookup_trial){ guess->key,
                                        access->address - (uint64_t)place->offset * access->size,
                                        (uint64_t)index->lengths[place->signature] * access->size };
    }
    return guess->count >= LOOKUP_CONFIRMED;
}

void lookups_load(struct lookups *lookups, const struct lookup_index *index,
                  const struct step *step, const struct access *access, struct clues *clues)
{
    const struct lookup_place *place = index->places[access->value[0]];
    check_trials(lookups, place, index->counts[access->value[0]], access);
    for (unsigned left = index->counts[access->value[0]]; left; left--, place++) {
        uint64_t key = key_of(place, access);
        struct lookup_guess *guess = guess_for(lookups, key);
        if (guess->key != key && guess->strength) {
            guess->strength--;
        } else if (guess->key != key) {
            *guess = (struct lookup_guess){ key, run_point_of(step), { place->part }, 1, 0 };
        } else if (support(lookups, index, guess, place, access)) {
            if (guess->count == LOOKUP_CONFIRMED && guess->first.function == step->function)
                clues_add(clues, guess->first, place->signature, guess->parts[0], key);
            guess->count = LOOKUP_CONFIRMED + 1;
            clues_add(clues, run_point_of(step), place->signature, place->part, key);
        }
    }
}
