/* Functions that take formula/ and diff/ past their limits. The argument chooses one. */
#include <stdint.h>

static volatile uint8_t spread[17 << 20];
volatile uint64_t seed = 12345;

/* Five operations in each of a million rounds. */
__attribute__((noinline)) uint64_t long_hash(uint64_t x)
{
    for (unsigned i = 0; i < 1000000; i++)
        x = (x ^ x >> 7) * x + (x | i);
    return x;
}

__attribute__((noinline)) uint64_t wide_copy(uint64_t x)
{
    for (unsigned i = 0; i < sizeof spread; i += 256)
        spread[i] = x;
    return x;
}

/* Two runs with different arguments part in every round, which makes three stretches. */
__attribute__((noinline)) uint64_t two_ways(int way)
{
    for (volatile unsigned i = 0; i < 750000; i++)
        if (*(volatile int *)&way)
            seed++;
        else
            spread[0] = 1;
    return 0;
}

int main(int count, char **words)
{
    char which = words[count - 1][0];
    seed = which == 'h' ? long_hash(seed) : which == 'c' ? wide_copy(seed) : two_ways(which & 1);
    return 0;
}
