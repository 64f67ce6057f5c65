/*
 * A request signer of the kind found in mobile apps: a hidden key, a bytecode interpreter,
 * SHA-256, Base64, and the control flow that confuses call stacks (recursion, tail calls,
 * callbacks, longjmp, alloca).
 */
#include <alloca.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noipa))

typedef struct {
    const char *class_name;
} object;
long objc_msgSend(object *receiver, const char *selector, const void *argument);

static const uint32_t K[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2
};
uint8_t hidden_key[] = { 0x31, 0x08, 0x13, 0x3b, 0x26, 0x11, 0xf1, 0xa6,
                         0xe2, 0xee, 0xcf, 0x8a, 0x9c, 0x85, 0x8e, 0xf7 };
static jmp_buf rescue;
static long requests;

static inline uint32_t ror(uint32_t x, int n)
{
    return x >> n | x << (32 - n);
}

KEEP void sha256_block(uint32_t *h, const uint8_t *block)
{
    uint32_t w[64], s[8];
    for (int i = 0; i < 16; i++)
        w[i] = __builtin_bswap32(((const uint32_t *)block)[i]);
    for (int i = 16; i < 64; i++)
        w[i] = w[i - 16] + (ror(w[i - 15], 7) ^ ror(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
               (ror(w[i - 2], 17) ^ ror(w[i - 2], 19) ^ w[i - 2] >> 10);
    memcpy(s, h, sizeof s);
    for (int i = 0; i < 64; i++) {
        uint32_t t1 = s[7] + (ror(s[4], 6) ^ ror(s[4], 11) ^ ror(s[4], 25)) +
                      ((s[4] & s[5]) ^ (~s[4] & s[6])) + K[i] + w[i];
        uint32_t t2 = (ror(s[0], 2) ^ ror(s[0], 13) ^ ror(s[0], 22)) +
                      ((s[0] & s[1]) ^ (s[0] & s[2]) ^ (s[1] & s[2]));
        s[7] = s[6], s[6] = s[5], s[5] = s[4], s[4] = s[3] + t1;
        s[3] = s[2], s[2] = s[1], s[1] = s[0], s[0] = t1 + t2;
    }
    for (int i = 0; i < 8; i++)
        h[i] += s[i];
}

KEEP void sha256(const void *data, size_t size, uint8_t *digest)
{
    uint32_t h[8] = { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19 };
    size_t padded = (size + 72) & ~63ul;
    uint8_t *message = alloca(padded);
    memset(message, 0, padded);
    memcpy(message, data, size);
    message[size] = 0x80;
    *(uint64_t *)(message + padded - 8) = __builtin_bswap64(size * 8);
    for (size_t at = 0; at < padded; at += 64)
        sha256_block(h, message + at);
    for (int i = 0; i < 8; i++)
        ((uint32_t *)digest)[i] = __builtin_bswap32(h[i]);
}

KEEP void reveal_key(char *key)
{
    for (int i = 0; i < 16; i++)
        key[i] = hidden_key[i] ^ (0x5a + 7 * i);
    key[16] = 0;
}

KEEP void interpret(uint8_t *data, int size)
{
    static const uint8_t program[] = { 1, 2, 0x3c, 3, 3, 4, 0x11, 5, 6, 7, 0 };
    uint8_t value = 0, previous = 0xa7;
    for (int ip = 0, at = 0;;) {
        switch (((const volatile uint8_t *)program)[ip++]) {
        case 0: return;
        case 1: value = data[at]; break;
        case 2: value ^= program[ip++]; break;
        case 3: value = value << program[ip] | value >> (8 - program[ip]), ip++; break;
        case 4: value += program[ip++]; break;
        case 5: value ^= previous; break;
        case 6: previous = data[at++] = value; break;
        case 7:
            if (at < size)
                ip = 0;
            break;
        }
    }
}

KEEP void base64(const uint8_t *data, int size, char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int i = 0; i + 3 <= size; i += 3)
        for (int shift = 18; shift >= 0; shift -= 6)
            *text++ = digits[(data[i] << 16 | data[i + 1] << 8 | data[i + 2]) >> shift & 63];
    *text = 0;
}

KEEP void encode(const uint8_t *digest, char *text)
{
    base64(digest, 24, text);
}
KEEP int by_name(const void *a, const void *b)
{
    return strcmp(*(char **)a, *(char **)b);
}
KEEP long fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KEEP void probe(int depth)
{
    if (!depth)
        longjmp(rescue, 1);
    if (depth > 0)
        probe(depth - 1);
    requests++;
}

KEEP void resist_debugger(void)
{
#ifdef __aarch64__
    register long request __asm__("x0") = 31, darwin __asm__("x16") = 26,
                          generic __asm__("x8") = 117;
#ifdef DARWIN
    __asm__ volatile("svc #0x80" : "+r"(request) : "r"(darwin), "r"(generic));
#else
    __asm__ volatile("svc #0" : "+r"(request) : "r"(darwin), "r"(generic));
#endif
#endif
    if (!setjmp(rescue))
        probe(3);
}

KEEP char *sign(char **parameters, int count)
{
    char key[17], message[256] = "", *signature = malloc(64);
    uint8_t digest[32];
    __atomic_fetch_add(&requests, 1, __ATOMIC_SEQ_CST);
    qsort(parameters, count, sizeof *parameters, by_name);
    for (int i = 0; i < count; i++)
        strcat(strcat(message, parameters[i]), "&");
    reveal_key(key);
    snprintf(message + strlen(message), 64, "nonce=%ld&key=%s", fibonacci(12), key);
    sha256(message, strlen(message), digest);
    interpret(digest, sizeof digest);
    encode(digest, signature);
    return signature;
}

int main(int argc, char **argv)
{
    char *parameters[] = { "ts=1700000000", "city=Z\xc3\xbcrich\t\"old\"\n", argv[argc - 1],
                           "app=demo" };
    resist_debugger();
    for (int round = 0; round < 3; round++) {
        char *signature = sign(parameters, 4 - round);
#ifdef DARWIN
        static object request = { "NSMutableURLRequest" };
        objc_msgSend(&request, "setValue:forHTTPHeaderField:", signature);
#endif
        puts(signature);
        free(signature);
    }
    return 0;
}
