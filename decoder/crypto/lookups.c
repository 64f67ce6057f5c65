#include "decoder/crypto/lookups.h"

#include "decoder/crypto/constants.h"

/* So many different entries must agree before loads are passed on as clues. */
enum { AGREEING = 5, MOST_STRENGTH = 8 };

static void add(struct lookup_index *index, enum signature_id signature, unsigned offset,
                unsigned value, unsigned part)
{
    index->places[value][index->counts[value]++] =
        (struct lookup_place){ (uint8_t)signature, (uint8_t)offset, (uint8_t)part };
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

void lookups_load(struct lookups *lookups, const struct lookup_index *index,
                  const struct step *step, const struct access *access, struct clues *clues)
{
    const struct lookup_place *place = index->places[access->value[0]];
    for (unsigned left = index->counts[access->value[0]]; left; left--, place++) {
        uint64_t start = access->address - (uint64_t)place->offset * access->size;
        uint64_t key = start << 8 | place->signature;
        struct lookup_guess *guess =
            &lookups->guesses[(key * 0x9e3779b97f4a7c15 >> 40) % LOOKUP_GUESSES];
        if (guess->key != key) {
            if (guess->strength)
                guess->strength--;
            else
                *guess = (struct lookup_guess){ .key = key, .first = sighting_of(step) };
            if (guess->key != key)
                continue;
        }
        if (guess->count < AGREEING) {
            if (parts_add(&guess->parts, place->part) && guess->count++)
                guess->strength = MOST_STRENGTH;
            continue;
        }
        guess->strength = MOST_STRENGTH;
        if (guess->count == AGREEING && guess->first.function == step->function)
            clues_add(clues, guess->first, place->signature, place->part, start);
        guess->count = AGREEING + 1;
        clues_add(clues, sighting_of(step), place->signature, place->part, start);
    }
}
