/*
 * Algorithms as people write them for themselves, and innocent code that resembles them. It runs
 * the functions named on its command line.
 */
#include <stdint.h>
#include <string.h>

#define KEEP __attribute__((noinline))

static const uint8_t text[49] = "GET /v2/orders?user=alice&ts=1700000000&app=Shop";
uint8_t key[16] = { 0x8d, 0x1f, 0xe2, 0x47, 0xb0, 0x59, 0x3c, 0xa6, 0x71, 0xd4, 0x0b, 0x9e, 0x62 };
uint8_t out[256], cells[256];
uint32_t words[64], seed = 1;

static uint32_t next(void)
{
    seed ^= seed << 13, seed ^= seed >> 17;
    return seed ^= seed << 5;
}

KEEP void rc4(void)
{
    int s[256], i, j = 0, t;
    for (i = 0; i < 256; i++)
        s[i] = i;
    for (i = 0; i < 256; i++)
        j = (j + s[i] + key[i % 13]) % 256, t = s[i], s[i] = s[j], s[j] = t;
    i = j = 0;
    for (int n = 0; n < 48; n++) {
        i = (i + 1) % 256, j = (j + s[i]) % 256, t = s[i], s[i] = s[j], s[j] = t;
        out[n] = text[n] ^ s[(s[i] + s[j]) % 256];
    }
}

KEEP void tea(void)
{
    uint32_t *k = (uint32_t *)key, a = words[0], b = words[1];
    for (uint32_t sum = 0xc6ef3720; sum; sum -= 0x9e3779b9) {
        b -= ((a << 4) + k[2]) ^ (a + sum) ^ ((a >> 5) + k[3]);
        a -= ((b << 4) + k[0]) ^ (b + sum) ^ ((b >> 5) + k[1]);
    }
    words[0] = a, words[1] = b;
}

KEEP void crc(void)
{
    uint32_t sum = ~0u;
    for (int i = 0; i < 4; i++) {
        sum ^= key[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum & 1 ? sum >> 1 ^ 0xedb88320 : sum >> 1;
    }
    words[0] = ~sum;
}

KEEP void des_permute(void)
{
    static const int p[32] = { 16, 7, 20, 21, 29, 12, 28, 17, 1,  15, 23, 26, 5,  18, 31, 10,
                               2,  8, 24, 14, 32, 27, 3,  9,  19, 13, 30, 6,  22, 11, 4,  25 };
    for (int i = 0; i < 32; i++)
        out[i] = cells[p[i] - 1];
}

KEEP void shuffle(void)
{
    for (int i = 0; i < 256; i++)
        cells[i] = i;
    for (int i = 0; i < 256; i++) {
        uint8_t j = next(), t = cells[i];
        cells[i] = cells[j], cells[j] = t;
    }
}

KEEP void golden_hash(void)
{
    for (uint32_t i = 1; i < 64; i++)
        words[i * 0x9e3779b9 >> 26] = i * 0x9e3779b9;
}

KEEP void random_name(void)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    for (int i = 0; i < 64; i++)
        out[i] = letters[next() % 62];
}

KEEP void unmask(void)
{
    for (int i = 0; i < 48; i++)
        out[i] = text[i] ^ 0x36;
    for (int i = 0; i < 48; i++)
        out[48 + i] = text[i] ^ 0x5c;
}

/* Never ends: a source of random values, loads and stores. */
KEEP void noise(void)
{
    for (;;) {
        uint32_t value = next();
        cells[value >> 8 & 255] = cells[value >> 16 & 255] + (value >> 24);
        out[seed & 255] = cells[value >> 24];
        words[value & 63] += value;
    }
}

#define RUN(name) if (!strcmp(argv[i], #name)) name()

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        RUN(rc4); RUN(tea); RUN(crc); RUN(des_permute);
        RUN(shuffle); RUN(golden_hash); RUN(random_name); RUN(unmask); RUN(noise);
    }
    return 0;
}
