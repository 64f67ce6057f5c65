/* Fast hashes that tell changed data from unchanged. They are not cryptographic. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Scatters the bits of `value`; no two values give the same result. */
static inline uint64_t hash_number(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 29) * 0xc2b2ae3d27d4eb4f;
    return value ^ value >> 32;
}

/* XXH3. To hash several things, pass each result as the next `seed`. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);
