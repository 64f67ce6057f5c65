#include "decoder/base/hash.h"

#include "decoder/base/bytes.h"

enum { LANES = 8, STRIPE = LANES * 8 };

/* One-to-one in either argument, so that changing a single word always changes the hash. */
static inline uint64_t absorb(uint64_t lane, uint64_t word)
{
    lane = (lane ^ word) * 0x9e3779b97f4a7c15;
    return lane ^ lane >> 29;
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
    const uint8_t *at = data;
    uint64_t hash = hash_number(seed + size + 1);
    if (size >= STRIPE) {
        uint64_t lanes[LANES];
        for (unsigned i = 0; i < LANES; i++)
            lanes[i] = hash_number(hash + i);
        for (; size >= STRIPE; size -= STRIPE, at += STRIPE) {
#pragma GCC unroll 8
            for (unsigned i = 0; i < LANES; i++)
                lanes[i] = absorb(lanes[i], load_le64(at + 8 * i));
        }
        for (unsigned i = 0; i < LANES; i++)
            hash = hash_number(hash ^ lanes[i]);
    }
    for (; size >= 8; size -= 8, at += 8)
        hash = hash_number(hash ^ load_le64(at));
    uint8_t tail[8] = { 0 };
    if (size)
        memcpy(tail, at, size);
    return hash_number(hash ^ load_le64(tail));
}
