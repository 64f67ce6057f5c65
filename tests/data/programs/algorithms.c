/* Well-known algorithms, each from 32 bytes to 32. Given the input in hex, it prints each output. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define KEEP __attribute__((noinline, used))
#define ROR(x, n) ((x) >> (n) | (x) << (32 - (n)))

static uint32_t sha_k[64], sha_h[8], aes_te[4][256], crc_table[256];
static uint8_t aes_box[256];

/* The first 32 bits of the fraction of a root of `prime`. */
static uint32_t root_bits(unsigned prime, int degree)
{
    uint64_t root = 0;
    for (int bit = 35; bit >= 0; bit--) {
        unsigned __int128 next = root | 1ULL << bit;
        if (next * next * (degree == 3 ? next : 1) <= (unsigned __int128)prime << 32 * degree)
            root = next;
    }
    return root;
}

static uint8_t twice(uint8_t x) { return x << 1 ^ (x >> 7) * 0x1b; }

static void make_tables(void)
{
    for (unsigned n = 2, i = 0; i < 64; n++) {
        unsigned d = 2;
        while (n % d) d++;
        if (d == n) { if (i < 8) sha_h[i] = root_bits(n, 2); sha_k[i++] = root_bits(n, 3); }
    }
    uint8_t power[255];
    for (int i = 0, x = 1; i < 255; i++, x ^= twice(x)) power[i] = x;
    aes_box[0] = 0x63;
    for (int i = 0; i < 255; i++) {
        unsigned y = power[(255 - i) % 255];
        y ^= y << 1 ^ y << 2 ^ y << 3 ^ y << 4;
        aes_box[power[i]] = y ^ y >> 8 ^ 0x63;
    }
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t s = aes_box[i], t = (uint32_t)twice(s) << 24 | s << 16 | s << 8 | (twice(s) ^ s), c = i;
        for (int j = 0; j < 4; j++, t = ROR(t, 8)) aes_te[j][i] = t;
        for (int j = 0; j < 8; j++) c = c >> 1 ^ (c & 1 ? 0xedb88320 : 0);
        crc_table[i] = c;
    }
}

static uint32_t get(const uint8_t *p) { return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
static void put(uint8_t *p, uint32_t x) { p[0] = x >> 24, p[1] = x >> 16, p[2] = x >> 8, p[3] = x; }

KEEP void sha256(const uint8_t *in, uint8_t *out, size_t size)
{
    uint8_t block[64] = { 0 };
    uint32_t w[64], a = sha_h[0], b = sha_h[1], c = sha_h[2], d = sha_h[3], e = sha_h[4], f = sha_h[5], g = sha_h[6], h = sha_h[7];
    memcpy(block, in, size), block[size] = 0x80, put(block + 60, 8 * size);
    for (int i = 0; i < 16; i++) w[i] = get(block + 4 * i);
    for (int i = 16; i < 64; i++)
        w[i] = w[i - 16] + (ROR(w[i - 15], 7) ^ ROR(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] + (ROR(w[i - 2], 17) ^ ROR(w[i - 2], 19) ^ w[i - 2] >> 10);
    for (int i = 0; i < 64; i++) {
        uint32_t t = h + (ROR(e, 6) ^ ROR(e, 11) ^ ROR(e, 25)) + ((e & f) ^ (~e & g)) + sha_k[i] + w[i];
        uint32_t u = (ROR(a, 2) ^ ROR(a, 13) ^ ROR(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    uint32_t state[] = { a, b, c, d, e, f, g, h };
    for (int i = 0; i < 8; i++) put(out + 4 * i, state[i] + sha_h[i]);
}

static uint32_t substitute(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return (uint32_t)aes_box[a >> 24] << 24 | aes_box[b >> 16 & 255] << 16 | aes_box[c >> 8 & 255] << 8 | aes_box[d & 255];
}

/* The input is the key and then the block. */
KEEP void aes(const uint8_t *in, uint8_t *out, size_t size)
{
    uint32_t k[44], s[4], t[4];
    for (uint32_t i = 0, round = 1; i < 44; i++) {
        if (i < 4) { k[i] = get(in + 4 * i); continue; }
        uint32_t x = k[i - 1];
        if (i % 4 == 0) x = ROR(x, 24), x = substitute(x, x, x, x) ^ round << 24, round = twice(round);
        k[i] = k[i - 4] ^ x;
    }
    for (int i = 0; i < 4; i++) s[i] = get(in + 16 + 4 * i) ^ k[i];
    for (int r = 1; r < 10; r++, memcpy(s, t, 16))
        for (int i = 0; i < 4; i++)
            t[i] = aes_te[0][s[i] >> 24] ^ aes_te[1][s[(i + 1) & 3] >> 16 & 255] ^ aes_te[2][s[(i + 2) & 3] >> 8 & 255] ^ aes_te[3][s[(i + 3) & 3] & 255] ^ k[4 * r + i];
    for (int i = 0; i < 4; i++) put(out + 4 * i, substitute(s[i], s[(i + 1) & 3], s[(i + 2) & 3], s[(i + 3) & 3]) ^ k[40 + i]);
}

/* The input is a key of 16 bytes and then the text. */
KEEP void rc4(const uint8_t *in, uint8_t *out, size_t size)
{
    uint8_t s[256], t;
    unsigned i, j = 0;
    for (i = 0; i < 256; i++) s[i] = i;
    for (i = 0; i < 256; i++) j = (j + s[i] + in[i % 16]) % 256, t = s[i], s[i] = s[j], s[j] = t;
    i = j = 0;
    for (size_t n = 16; n < size; n++) {
        i = (i + 1) % 256, j = (j + s[i]) % 256, t = s[i], s[i] = s[j], s[j] = t;
        out[n - 16] = in[n] ^ s[(s[i] + s[j]) % 256];
    }
}

/* CRC-32 by a table and by bits, and Adler-32. */
KEEP void sums(const uint8_t *in, uint8_t *out, size_t size)
{
    uint32_t crc = ~0U, slow = ~0U, a = 1, b = 0;
    for (size_t i = 0; i < size; i++) {
        crc = crc_table[(crc ^ in[i]) & 255] ^ crc >> 8;
        slow ^= in[i];
        for (int j = 0; j < 8; j++) slow = slow >> 1 ^ (0xedb88320 & -(slow & 1));
        a = (a + in[i]) % 65521, b = (b + a) % 65521;
    }
    put(out, ~crc), put(out + 4, ~slow), put(out + 8, b << 16 | a);
}

KEEP void divisions(const uint8_t *in, uint8_t *out, size_t size)
{
    uint32_t x = get(in);
    int32_t y = get(in + 4);
    uint64_t z = (uint64_t)get(in + 8) << 32 | get(in + 12);
    uint32_t results[] = { x / 7, x % 10, y / 7, y % 1000, z / 1000003, z % 10, in[16] % 26, x % 14 == 3 };
    memcpy(out, results, sizeof results);
}

/* Loops that compilers turn into vector code. */
KEEP void lanes(const uint8_t *restrict in, uint8_t *restrict out, size_t size)
{
    uint32_t words[8], sum = 0;
    memcpy(words, in, 32);
    for (int i = 0; i < 8; i++) words[i] = ROR(words[i] * 0x9e3779b1, 7) + i;
    memcpy(out, words, 32);
    for (int i = 0; i < 32; i++) sum += in[i];
    for (int i = 0; i < 32; i++) out[i] ^= (in[31 - i] >= 'a' && in[31 - i] <= 'z' ? in[31 - i] - 32 : in[31 - i]) + (uint8_t)(in[i] * 13 >> 3) + sum;
}

/* The input must have no NUL. */
KEEP void strings(const uint8_t *in, uint8_t *out, size_t size)
{
    char text[80], joined[128];
    memcpy(text, in, size), text[size] = 0;
    strcpy(joined, text + 20), strcat(joined, text + 28);
    size_t length = strlen(joined);
    snprintf(joined + length, 32, "%.4s-%02x%c%3d", text, in[1] | 16, in[2], in[3] % 90 + 10);
    memmove(joined + 1, joined, 30);
    memcpy(out, joined, 28);
    out[28] = !memcmp(text, "password", 8), out[29] = length;
}

/* A stack machine with encoded values, mixed Boolean arithmetic and a predicate on the input. */
KEEP void stack_machine(const uint8_t *in, uint8_t *out, size_t size)
{
    enum { LOAD, PUSH, ADD, SUB, XOR, OR, MUL, SWAP, COPY, ROT, STORE, LOOP, END };
    static const volatile uint32_t code[] = { PUSH, 0x811c9dc5, LOAD, XOR, PUSH, 0x1000193, MUL, COPY, ROT, 11, SWAP, SUB, LOAD, PUSH, 0x5a17, OR, ADD, COPY, STORE, LOOP, 2, END };
    volatile uint32_t stack[8];
    unsigned top = 0, pc = 0, at = 0;
#define POP ((stack[--top] - 77) * 0x26e978d5u)
#define PUT(x) (stack[top++] = (x) * 125 + 77)
    for (volatile uint32_t a, b;;) switch (code[pc++]) {
    case LOAD: a = in[at]; if (a * (a + 1) % 2) pc += 2; PUT(a); break;
    case PUSH: PUT(code[pc++]); break;
    case ADD: a = POP, b = POP; PUT((a | b) * 2 - (a ^ b)); break;
    case SUB: b = POP, a = POP; PUT((a & ~b) - (~a & b)); break;
    case XOR: a = POP, b = POP; PUT(a + b - 2 * (a & b)); break;
    case OR: a = POP, b = POP; PUT((a ^ b) + (a & b)); break;
    case MUL: a = POP, b = POP; if (7 * a * a - 1 == b * b) pc = 0; PUT(a * b); break;
    case SWAP: a = POP, b = POP; PUT(a); PUT(b); break;
    case COPY: a = POP; PUT(a); PUT(a); break;
    case ROT: a = POP, b = code[pc++]; PUT((a << b) + (a >> (32 - b))); break;
    case STORE: out[at++] = POP >> 8; break;
    case LOOP: pc = at < size ? code[pc] : pc + 1; break;
    default: return;
    }
}

int main(int argc, char **argv)
{
    static const struct { const char *name; void (*run)(const uint8_t *, uint8_t *, size_t); } all[] = {
        { "sha256", sha256 }, { "aes", aes }, { "rc4", rc4 }, { "sums", sums }, { "divisions", divisions },
        { "lanes", lanes }, { "strings", strings }, { "stack_machine", stack_machine } };
    static uint8_t in[32], out[32];
    make_tables();
    for (int i = 0; i < 32; i++) sscanf(argv[1] + 2 * i, "%2hhx", &in[i]);
    for (unsigned i = 0; i < sizeof all / sizeof *all; i++) {
        memset(out, 0, sizeof out);
        all[i].run(in, out, 32);
        printf("%s ", all[i].name);
        for (int j = 0; j < 32; j++) printf("%02x", out[j]);
        puts("");
    }
}
