/*
 * A checksum whose control flow is flattened, in several styles that -DSTYLE chooses. With -DLOG it
 * prints each state that it enters, which the tests take as the truth.
 */
#include <stdint.h>
#include <stdio.h>

#define SCATTERED 1 /* random states, as OLLVM has them */
#define DENSE 2     /* small states, which give a jump table */
#define RELATIVE 3  /* each block changes the state with an exclusive or */
#define VOLATILE 4  /* random states in memory */
#define LABELS 5    /* computed gotos */

#if STYLE == DENSE
enum { START = 104, TEST = 101, READ = 107, ODD = 100, EVEN = 105, MIX = 102, NEXT = 106, END = 103 };
#elif STYLE == LABELS
enum { START = 4, TEST = 1, READ = 7, ODD = 0, EVEN = 5, MIX = 2, NEXT = 6, END = 3 };
#else
enum {
    START = 0x3c1f09a7, TEST = -0x51e2b6c4, READ = 0x0d94e3f1, ODD = 0x7a6b1c58,
    EVEN = -0x1b07d2e9, MIX = 0x5f38a40d, NEXT = -0x6ec9571b, END = 0x22d07b96,
};
#endif

/* Keeps the compiler from undoing the flattening. */
#define HIDE(state) __asm__ volatile("" : "+r"(state))
#ifdef LOG
#define NOTE(state) printf("%#x\n", state)
#else
#define NOTE(state) (void)0
#endif

#if STYLE == LABELS
#define BLOCK(name) at_##name
#define GO(from, to) state = (to); HIDE(state); NOTE(state); goto *labels[state]
#else
#define BLOCK(name) case name
#if STYLE == RELATIVE
#define GO(from, to) HIDE(state); state ^= (from) ^ (to); break
#else
#define GO(from, to) state = (to); break
#endif
#endif

__attribute__((noinline)) uint32_t checksum(const uint8_t *text)
{
    uint32_t sum = 0, i = 0, c = 0;
#if STYLE == VOLATILE
    volatile
#endif
    int state = START;
#if STYLE == LABELS
    static void *const labels[] = { &&at_ODD,   &&at_TEST, &&at_MIX,  &&at_END,
                                    &&at_START, &&at_EVEN, &&at_NEXT, &&at_READ };
    GO(0, START);
    {
        {
#else
    for (;;) {
#if STYLE != VOLATILE
        HIDE(state);
#endif
        NOTE(state);
        switch (state) {
#endif
        BLOCK(START): sum = 0x1505, i = 0; GO(START, TEST);
        BLOCK(TEST): GO(TEST, text[i] ? READ : END);
        BLOCK(READ): c = text[i]; GO(READ, c & 1 ? ODD : EVEN);
        BLOCK(ODD): sum = sum * 33 + c; GO(ODD, MIX);
        BLOCK(EVEN): sum ^= c << 7; GO(EVEN, NEXT);
        BLOCK(MIX): sum ^= sum >> 11; GO(MIX, NEXT);
        BLOCK(NEXT): i++; GO(NEXT, TEST);
        BLOCK(END): return sum;
        }
    }
}

int main(int argc, char **argv)
{
    fprintf(stderr, "%08x\n", checksum((const uint8_t *)argv[1]));
}
