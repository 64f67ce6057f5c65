/* Loops, switches and function pointers that are neither interpreters nor flattened. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define KEEP __attribute__((noinline))

static int compare(const void *a, const void *b)
{
    return *(const int *)a < *(const int *)b ? -1 : *(const int *)a > *(const int *)b;
}

KEEP void insertion_sort(int *items, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j && items[j] < items[j - 1]; j--) {
            int moved = items[j];
            items[j] = items[j - 1], items[j - 1] = moved;
        }
}

/* The rounds choose their function by the counter, as those of MD5 and SHA-1 do. */
KEEP uint32_t rounds(const int *words)
{
    uint32_t a = 1, b = 2, c = 3, d = 4, f;
    for (int block = 0; block < 4; block++)
        for (int i = 0; i < 80; i++) {
            if (i < 16) f = (b & c) | (~b & d);
            else if (i < 32) f = (d & b) | (~d & c);
            else if (i < 48) f = b ^ c ^ d;
            else if (i < 64) f = c ^ (b | ~d);
            else f = b + c;
            switch (i % 6) {
            case 0: f += words[i]; break;
            case 1: f ^= a >> 3; break;
            case 2: f *= 5; break;
            case 3: f -= d; break;
            case 4: f = ~f + c; break;
            default: f <<= 1;
            }
            f += a, a = d, d = c, c = b, b += f << 7 | f >> 25;
        }
    return a ^ b;
}

KEEP int escape(const char *text, char *out)
{
    char *at = out;
    for (; *text; text++)
        switch (*text) {
        case '"': at = stpcpy(at, "&quot;"); break;
        case '#': *at++ = '_'; break;
        case '$': at += sprintf(at, "%d", (int)(at - out)); break;
        case '%': *at++ = '%', *at++ = '%'; break;
        case '&': at = stpcpy(at, "&amp;"); break;
        case '\'': break;
        default: *at++ = *text;
        }
    return at - out;
}

int main(int argc, char **argv)
{
    int items[100], copy[100];
    char out[400];
    for (int i = 0; i < 100; i++)
        items[i] = rand() % 1000;
    for (int size = 0; size < 100; size += 3)
        memcpy(copy, items, size * sizeof *items);
    insertion_sort(copy, 99);
    qsort(items, 100, sizeof *items, compare);
    for (int i = 0; i < 12; i++) {
        escape("a \"b\" #c $d 50% e&f 'g' and so on & on", out);
        printf("%-4d %+5ld %#x %s %c %.2f %08u %p %%\n", i, 7L * i, rounds(items), argv[1], 'a' + i,
               i / 3.0, copy[i], (void *)out);
        printf("%d\n", i);
    }
}
