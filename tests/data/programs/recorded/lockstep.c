/*
 * A program that runs alike wherever it is run: it has no C library, a fixed address and a stack of
 * its own. Its tests compare it with a processor, from the label `first` on. It ends by writing out
 * its data.
 */
#include <stdint.h>

struct {
    uint8_t bytes[1024], saved[1024];
    uint32_t words[64];
    double reals[16];
    uint8_t stack[2048];
} data __attribute__((aligned(64)));

void by_hand(void);

static uint64_t scramble(uint64_t state)
{
    state ^= state << 13, state ^= state >> 7;
    return state ^ state << 17;
}

static int steps_to_one(uint32_t number)
{
    return number == 1 ? 0 : 1 + steps_to_one(number % 2 ? 3 * number + 1 : number / 2);
}

void compiled(void)
{
    uint64_t state = 0x9e3779b97f4a7c15;
    for (int i = 0; i < 64; i++)
        ((uint64_t *)data.bytes)[i] = state = scramble(state);
    for (int i = 0; i < 64; i++)
        data.words[i] = data.bytes[i] * 0x01010101 + (int8_t)data.bytes[i + 64];
    for (int i = 1; i < 12; i++) {
        uint32_t word = data.words[i];
        int place = i;
        for (; place && (int32_t)data.words[place - 1] > (int32_t)word; place--)
            data.words[place] = data.words[place - 1];
        data.words[place] = word;
    }
    for (int i = 0; i < 16; i++)
        data.reals[i] = (int32_t)data.words[i] / 3.0 + (float)data.bytes[i];
    data.words[0] = steps_to_one(data.bytes[0] % 8 + 6) + state / (data.words[1] | 1);
    by_hand();
}
