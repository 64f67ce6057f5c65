/* A program for 32-bit ARM that mixes both instruction sets, and calls code outside itself. */
typedef unsigned char byte;
typedef byte vector __attribute__((vector_size(16), aligned(1)));
typedef unsigned outside(unsigned);

#define THUMB __attribute__((noinline, target("thumb")))
#define ARM __attribute__((noinline, target("arm")))

#define SORT(name)                                                                                 \
    void name(int *items, int count)                                                               \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            for (int j = i + 1; j < count; j++) {                                                  \
                int a = items[i], b = items[j];                                                    \
                if (a > b)                                                                         \
                    items[i] = b, items[j] = a;                                                    \
            }                                                                                      \
    }
THUMB SORT(sort_in_thumb) ARM SORT(sort_in_arm)

THUMB unsigned choose(unsigned kind, unsigned a, short *b)
{
    switch (kind & 7) {
    case 0: return a + *b;
    case 1: return a > 99 ? a - 7 : a * 3;
    case 2: return *b = (short)a;
    case 3: return a ^ 0x5bd1e995;
    case 4: return (signed char)*b;
    case 5: return a >> (*b & 7);
    default: return ~a;
    }
}

ARM unsigned long long widen(const unsigned long long *from, unsigned long long *to, unsigned by)
{
    if (by & 1)
        return 0;
    return *to = *from * by + (*from >> 13);
}

THUMB void scramble(byte *to, const byte *from)
{
    *(vector *)to = *(const vector *)from ^ *(const vector *)(from + 16);
}

THUMB unsigned hand_over(outside *call, unsigned value)
{
    return call(value + 1);
}

THUMB unsigned start(outside *call, byte *buffer)
{
    int items[12];
    unsigned long long wide[2] = { 0x123456789abcdef, 0 };
    unsigned state = call(7);
    short small = -300;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 12; i++)
            buffer[i + 16 * round] = (byte)(items[i] = state = choose(i, state * 33 + i, &small));
        (round ? sort_in_arm : sort_in_thumb)(items, 12);
        state += widen(wide, wide + 1, round + 4) + hand_over(call, items[3]);
    }
    scramble(buffer + 32, buffer);
    return state + buffer[40];
}
