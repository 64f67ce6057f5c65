/* Data addresses as memory sees them. */
#pragma once

#include <stdbool.h>

#include "decoder/arch/arch.h"
#include "decoder/base/bytes.h"

static inline uint64_t address_mask(const struct arch *arch)
{
    return arch->address_mask;
}

/* The top byte of an AArch64 address is a tag. Addresses that differ only there are the same. */
static inline uint64_t address_untagged(const struct arch *arch, uint64_t address)
{
    return address & address_mask(arch);
}

/* How many of `size` bytes at an untagged address lie before the end of memory. */
static inline uint64_t address_room(const struct arch *arch, uint64_t address, uint64_t size)
{
    return size ? min_u64(size - 1, address_mask(arch) - address) + 1 : 0;
}

/* Whether two ranges, neither empty nor wrapping, share a byte. */
static inline bool ranges_overlap(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
    return a - b < b_size || b - a < a_size;
}
