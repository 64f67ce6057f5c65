/* Numbers that the algorithms' standards lay down. */
#pragma once

#include <stdint.h>

extern const uint32_t md5_sines[64];
extern const uint64_t sha512_roots[80]; /* the high halves of the first 64 are SHA-256's */
extern const uint64_t sha512_start[8];  /* the high halves are SHA-256's */
extern const uint64_t sha384_start[8];  /* the low halves are SHA-224's */
extern const uint64_t keccak_constants[24];
extern const uint32_t sm3_start[8];
extern const uint8_t aes_sbox[256], sm4_sbox[256];
extern const uint8_t des_pc2[48], des_p[32]; /* bits counted from 1 */
extern const uint8_t base64_alphabet[65];
