/*
 * A program to compare runs of. Each function that only one run calls has a name that says so.
 *
 *     compared key KEY PADDING   checks a licence key, after allocating PADDING bytes
 *     compared parse TEXT        sums numbers in nested brackets
 *     compared long ROUNDS ODD   hashes and sorts; if ODD is 1, a thousand rounds take a detour
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline, used))

enum { KEY_LENGTH = 8, TABLE_SIZE = 1 << 16, SORTED = 24, DETOURS = 1000 };

static volatile uint64_t sink;

KEPT static void only_for_a_letter(void)
{
    for (int i = 0; i < 100; i++)
        sink += i;
}

KEPT static int check_key(const char *key)
{
    uint32_t sum = 0;
    for (int i = 0; i < KEY_LENGTH; i++) {
        if (key[i] > '9')
            only_for_a_letter();
        sum = sum * 31 + (uint8_t)key[i];
    }
    return sum % 97 == 0;
}

KEPT static uint64_t number(const char **text)
{
    uint64_t value = 0;
    while (**text >= '0' && **text <= '9')
        value = value * 10 + *(*text)++ - '0';
    return value;
}

KEPT static uint64_t list(const char **text)
{
    uint64_t sum = 0;
    do {
        ++*text;
        sum += **text == '[' ? list(text) : number(text);
    } while (**text == ',');
    ++*text;
    return sum;
}

KEPT static void one_round(uint64_t *state)
{
    static uint64_t table[TABLE_SIZE];
    uint64_t sorted[SORTED];
    for (int count = 0; count < SORTED; count++) {
        *state = *state * 6364136223846793005 + 1442695040888963407;
        uint64_t value = table[*state >> 48] ^= *state;
        int at = count;
        for (; at && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    sink = sorted[SORTED / 2];
}

int main(int argc, char **argv)
{
    if (argc == 4 && !strcmp(argv[1], "key")) {
        char *padding = calloc(1, strtoul(argv[3], NULL, 10)), *key = strdup(argv[2]);
        sink = (uintptr_t)padding + check_key(key) + check_key("11111111");
        free(padding);
        free(key);
    } else if (argc == 3) {
        const char *text = argv[2];
        sink = list(&text);
    } else if (argc == 4) {
        uint64_t rounds = strtoul(argv[2], NULL, 10), state = 1;
        for (uint64_t round = 0; round < rounds; round++) {
            one_round(&state);
            if (argv[3][0] == '1' && round % (rounds / DETOURS + 1) == 0)
                only_for_a_letter();
        }
    }
    return 0;
}
