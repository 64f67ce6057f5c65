/* Sixteen hex digits at a time: with SSSE3 where the CPU has it, with NEON, or in plain C. */
#pragma once

#include <stdbool.h>

#include "decoder/base/bytes.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define HEX_NEON
#endif

ALWAYS_INLINE void hex_store_plain(char *to, uint64_t value)
{
    for (unsigned half = 0; half < 2; half++) {
        uint64_t nibbles = half ? (uint32_t)value : value >> 32;
        nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
        nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
        nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
        uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
        uint64_t digits = htobe64(nibbles + 0x3030303030303030 + letters * ('a' - '0' - 10));
        memcpy(to + 8 * half, &digits, 8);
    }
}

ALWAYS_INLINE bool hex_vectors_usable(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("ssse3");
#elif defined(HEX_NEON)
    return true;
#else
    return false;
#endif
}

ALWAYS_INLINE void hex_store_vector(char *to, uint64_t value)
{
#if defined(__x86_64__)
    __m128i bytes = _mm_cvtsi64_si128((long long)__builtin_bswap64(value));
    __m128i nibbles = _mm_unpacklo_epi8(_mm_srli_epi64(bytes, 4), bytes);
    __m128i digits = _mm_loadu_si128((const void *)"0123456789abcdef");
    /* The intrinsic could not be inlined into code that is built for every x86-64. */
    __asm__ volatile("pshufb %1, %0"
                     : "+x"(digits)
                     : "x"(_mm_and_si128(nibbles, _mm_set1_epi8(15))));
    _mm_storeu_si128((void *)to, digits);
#elif defined(HEX_NEON)
    uint8x16_t bytes = vreinterpretq_u8_u64(vdupq_n_u64(__builtin_bswap64(value)));
    uint8x16_t nibbles = vzip1q_u8(vshrq_n_u8(bytes, 4), vandq_u8(bytes, vdupq_n_u8(15)));
    vst1q_u8((uint8_t *)to, vqtbl1q_u8(vld1q_u8((const uint8_t *)"0123456789abcdef"), nibbles));
#else
    hex_store_plain(to, value);
#endif
}

/* Stores all 16 digits of `value`. `vectors` is hex_vectors_usable(). */
ALWAYS_INLINE void hex_store(char *to, uint64_t value, bool vectors)
{
    if (likely(vectors))
        hex_store_vector(to, value);
    else
        hex_store_plain(to, value);
}
