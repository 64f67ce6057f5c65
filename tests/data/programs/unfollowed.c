/*
 * x86-64 code through which the input goes by ways that are easy to miss. For 8 bytes of input in
 * hex, it prints each function's name and its 8 bytes of output.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CASE(name) __attribute__((noinline)) void name(const uint8_t *in, uint64_t *out)

CASE(x87_product)
{
    volatile long double value = in[0];
    *out = (int)(value * 3);
}

CASE(x87_comparison)
{
    volatile long double value = in[0];
    *out = value > 100;
}

CASE(mmx_sum)
{
    uint64_t value = in[0];
    __asm__("movq %0, %%mm0; paddb %%mm0, %%mm0; movq %%mm0, %0; emms" : "+r"(value));
    *out = value;
}

/* A lazy linker does this round the first call of a function. */
CASE(saved_vector)
{
    static _Alignas(16) uint8_t area[512];
    uint64_t value = in[0];
    __asm__("movq %0, %%xmm3; fxsave %1; pxor %%xmm3, %%xmm3; fxrstor %1; movq %%xmm3, %0"
            : "+r"(value), "+m"(area)
            :
            : "xmm3");
    *out = value;
}

CASE(failed_swap)
{
    __sync_val_compare_and_swap(out, in[0] >> 7, 9);
}

CASE(scanned_number)
{
    char text[] = { '0' + (in[0] & 7), '1', 0 };
    sscanf(text, "%x", (unsigned *)out);
}

CASE(scanned_word)
{
    char text[] = { 'a', ' ' + (in[0] >> 7), 'b', 0 };
    sscanf(text, "%s", (char *)out);
}

CASE(piped)
{
    int ends[2];
    if (pipe(ends) || write(ends[1], in, 8) != 8 || read(ends[0], out, 8) != 8)
        abort();
}

static uint8_t *page;

CASE(written_code)
{
    memcpy(page, "\xb8\0\0\0\0\xc3", 6); /* mov eax, 0; ret */
    page[1] = in[0];
    *out = ((uint32_t(*)(void))page)();
}

CASE(signed_overflow)
{
    int32_t narrow;
    int64_t wide;
    *out = __builtin_mul_overflow((int8_t)in[0] * 0x10000, (int8_t)in[1] * 8, &narrow) +
           2 * __builtin_mul_overflow((int8_t)in[2] * (1LL << 48), (int8_t)in[3] * 8LL, &wide);
}

#define RUN(name) (out = 0, name((const uint8_t *)&in, &out), show(#name, out))

static void show(const char *name, uint64_t out)
{
    printf("%s %016lx\n", name, __builtin_bswap64(out));
}

int main(int count, char **words)
{
    uint64_t in = __builtin_bswap64(strtoull(words[count - 1], NULL, 16)), out;
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    RUN(x87_product);
    RUN(x87_comparison);
    RUN(mmx_sum);
    RUN(saved_vector);
    RUN(failed_swap);
    RUN(scanned_number);
    RUN(scanned_word);
    RUN(piped);
    RUN(written_code);
    RUN(signed_overflow);
    return 0;
}
