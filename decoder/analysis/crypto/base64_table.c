#include "decoder/analysis/crypto/base64_table.h"

#include "decoder/analysis/crypto/constants.h"
#include "decoder/base/hash.h"

enum { GROUP_BYTES = 3, GROUP_LETTERS = 4 };

/* The byte that a recent load saw at the address, or -1. */
static int recent_byte(const struct base64_table_watch *watch, uint64_t address)
{
    for (unsigned back = 1; back <= TABLE_RECENT_LOADS; back++) {
        const struct recent_load *load =
            &watch->loads[(watch->load_count - back) % TABLE_RECENT_LOADS];
        if (address - load->address < load->size)
            return (uint8_t)(load->value >> 8 * (address - load->address));
    }
    return -1;
}

/* A bit for each address from 63 below `address` to it, and then above it, whose byte was loaded
 * alone. */
static unsigned find_neighbours(const struct base64_table_watch *watch, uint64_t address,
                                uint64_t near[2])
{
    near[0] = near[1] = 0;
    for (const struct recent_load *load = watch->loads; load < watch->loads + TABLE_RECENT_LOADS;
         load++) {
        uint64_t place = load->address - address + (BASE64_LETTERS - 1);
        if (load->size == 1 && place < 2 * BASE64_LETTERS - 1)
            near[place / 64] |= (uint64_t)1 << place % 64;
    }
    return __builtin_popcountll(near[0]) + __builtin_popcountll(near[1]);
}

/* If the load at `address` and its neighbours are the look-ups for the group, the table's address.
 */
static uint64_t table_for(uint32_t group, uint64_t address, const uint64_t near[2])
{
    uint64_t indexes = 0;
    for (unsigned i = 0; i < GROUP_LETTERS; i++)
        indexes |= (uint64_t)1 << (group >> 6 * i & 63);
    for (uint64_t left = __builtin_popcountll(indexes) < GROUP_BYTES ? 0 : indexes; left;
         left &= left - 1) {
        unsigned index = __builtin_ctzll(left), start = BASE64_LETTERS - 1 - index;
        uint64_t loaded = near[0] >> start | (start ? near[1] << (64 - start) : 0);
        if (!(indexes & ~loaded))
            return address - index;
    }
    return 0;
}

/* The last two letters do not count, since the URL-safe alphabet has others too. */
static bool is_custom(uint64_t index, uint64_t letter)
{
    return index < BASE64_LETTERS - 2 && letter != base64_alphabet[index];
}

void base64_table_load(struct base64_table_watch *watch, const struct step *step,
                       const struct access *access, struct clues *clues)
{
    uint64_t near[2];
    watch->loads[watch->load_count++ % TABLE_RECENT_LOADS] =
        (struct recent_load){ access->address, access->value[0], access->size };
    if (access->size != 1 || access->value[0] <= ' ' || access->value[0] > '~' ||
        find_neighbours(watch, access->address, near) < GROUP_BYTES)
        return;
    for (const struct recent_load *first = watch->loads; first < watch->loads + TABLE_RECENT_LOADS;
         first++) {
        int second = first->size ? recent_byte(watch, first->address + 1) : -1;
        int third = second < 0 ? -1 : recent_byte(watch, first->address + 2);
        uint32_t group =
            third < 0 ? 0 : (uint32_t)(uint8_t)first->value << 16 | second << 8 | third;
        uint64_t table = table_for(group, access->address, near);
        if (table && first->address - table >= BASE64_LETTERS &&
            is_custom(access->address - table, access->value[0]))
            clues_add(clues, run_point_of(step), BASE64_CUSTOM, (uint8_t)hash_number(group), table);
    }
}
