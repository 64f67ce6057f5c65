#include "decoder/analysis/crypto/rc4.h"

enum { RECENT_LOADS = 8, SCHEDULE_LENGTH = 16, STREAM_LENGTH = 6 /* from which a chain counts */ };

static bool was_just_loaded(const struct rc4_watch *watch, uint8_t value, unsigned within)
{
    return watch->loaded_at[value] && watch->load_count - watch->loaded_at[value] < within;
}

/* Makes `best` the older chain with the access after it, if that is longer and fits one table. */
static void try_chain(struct rc4_chain *best, const struct rc4_chain *older,
                      const struct access *access)
{
    uint64_t low = min_u64(older->low, access->address),
             high = max_u64(older->high, access->address);
    if (older->length >= best->length && high - low < (uint64_t)256 * access->size)
        *best = (struct rc4_chain){ older->first, low, high, older->length + 1 };
}

static void report(const struct rc4_chain *chain, unsigned length, enum signature_id signature,
                   const struct step *step, uint8_t value, struct clues *clues)
{
    if (chain->length == length && chain->first.function == step->function)
        clues_add(clues, chain->first, signature, value, 0);
    if (chain->length >= length)
        clues_add(clues, run_point_of(step), signature, value, 0);
}

void rc4_store(struct rc4_watch *watch, const struct step *step, const struct access *access,
               struct clues *clues)
{
    uint8_t value = (uint8_t)access->value[0];
    if (!was_just_loaded(watch, value, 2 * RECENT_LOADS))
        return;
    unsigned cell_bits = (unsigned)__builtin_ctz(access->size);
    struct rc4_chain schedule = { run_point_of(step), access->address, access->address, 1 };
    struct rc4_chain stream = schedule;
    for (unsigned i = 0; i < RC4_RECENT_STORES; i++) {
        uint8_t rest = (uint8_t)(((access->address - watch->addresses[i]) >> cell_bits) - value);
        if (!rest)
            try_chain(&stream, &watch->chains[i][1], access);
        else if (was_just_loaded(watch, rest, RECENT_LOADS) &&
                 access->address != watch->addresses[i])
            try_chain(&schedule, &watch->chains[i][0], access);
    }
    report(&schedule, SCHEDULE_LENGTH, RC4_SCHEDULE, step, value, clues);
    report(&stream, STREAM_LENGTH, RC4_STREAM, step, value, clues);
    unsigned slot = watch->store_count++ % RC4_RECENT_STORES;
    watch->addresses[slot] = access->address;
    watch->chains[slot][0] = schedule;
    watch->chains[slot][1] = stream;
}
