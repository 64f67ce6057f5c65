/*
 * Interpreters and flattened functions that take trouble to hide. Each function whose name starts
 * with `vm_` or `flat_` has one dispatcher, and main() prints its name and how many steps it took.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define KEEP __attribute__((noinline, used))

#ifdef LOG
static int steps;
#define STEP() steps++
#define RUN(name, ...) (steps = 0, sink += name(__VA_ARGS__), printf(#name " %d\n", steps))
#else
#define STEP() (void)0
#define RUN(name, ...) (sink += name(__VA_ARGS__))
#endif
static volatile uint32_t opaque = 7, sink;
#define NEVER ((opaque * (opaque + 1)) & 1)

enum { PUSH = 0x91, GET = 0x17, PUT = 0xe4, ADD = 0x3b, MIX = 0x68, LESS = 0xc2, JNZ = 0x05, STOP = 0xaf };
static const uint8_t plain[] = { PUSH, 0, PUT, 0, PUSH, 9, PUT, 1,
    /* 8 */ GET, 1, GET, 0, MIX, PUT, 1, GET, 0, PUSH, 1, ADD, PUT, 0, GET, 0, PUSH, 12, LESS, JNZ, 8,
    GET, 1, STOP };
static volatile uint8_t code[sizeof plain];
static const uint8_t keys[8] = { 0x3d, 0x81, 0x5e, 0xf0, 0x27, 0x9b, 0x44, 0xc6 };

/* The key depends on the position, and opaque predicates lie between the compares. */
KEEP uint32_t vm_keyed(void)
{
    volatile uint32_t stack[8], slots[2], top = 0, pc = 0;
#define NEXT (t = pc, pc = t + 1, code[t] ^ keys[t & 7])
    for (uint32_t t;;) {
        STEP();
        uint8_t op = NEXT;
        if (NEVER) pc += 3;
        if (op == PUSH) { t = NEXT; stack[top++] = t; continue; }
        if (op == GET) { t = NEXT; stack[top++] = slots[t]; continue; }
        if (NEVER) op ^= sink;
        if (op == PUT) { t = NEXT; slots[t] = stack[--top]; continue; }
        if (op == ADD) { t = stack[--top]; stack[top - 1] += t; continue; }
        if (op == MIX) { t = stack[--top]; stack[top - 1] = stack[top - 1] * 31 ^ t; continue; }
        if (NEVER) sink = pc;
        if (op == LESS) { t = stack[--top]; stack[top - 1] = stack[top - 1] < t; continue; }
        if (op != JNZ) return stack[0];
        uint8_t target = NEXT;
        if (stack[--top]) pc = target;
    }
}

/* The fetch and the stack are in functions, and opcodes go through a second table. */
struct machine { uint32_t pc, top, stack[8], slots[2]; };
static KEEP uint8_t fetch(struct machine *m) { return plain[m->pc++]; }
static KEEP void push(struct machine *m, uint32_t value) { m->stack[m->top++] = value; }
static KEEP uint32_t pop(struct machine *m) { return m->stack[--m->top]; }
static const uint8_t numbers[256] = { [PUSH] = 1, [GET] = 2, [PUT] = 3, [ADD] = 4, [MIX] = 5, [LESS] = 6, [JNZ] = 7 };

KEEP uint32_t vm_helpers(void)
{
    struct machine m = { 0 };
    for (uint32_t t;;) {
        STEP();
        switch (numbers[fetch(&m)]) {
        case 1: push(&m, fetch(&m)); break;
        case 2: push(&m, m.slots[fetch(&m)]); break;
        case 3: t = fetch(&m); m.slots[t] = pop(&m); break;
        case 4: push(&m, pop(&m) + pop(&m)); break;
        case 5: t = pop(&m); push(&m, pop(&m) * 31 ^ t); break;
        case 6: t = pop(&m); push(&m, pop(&m) < t); break;
        case 7: t = fetch(&m); if (pop(&m)) m.pc = t; break;
        default: return pop(&m);
        }
    }
}

/* Its opcodes are letters. */
KEEP uint32_t vm_letters(const char *program)
{
    uint32_t cells[8] = { 0 }, at = 0;
    for (const char *pc = program;; pc++) {
        STEP();
        switch (*pc) {
        case '+': cells[at]++; break;
        case '-': cells[at]--; break;
        case '>': at++; break;
        case '<': at--; break;
        case '[': sink = at; break;
        case ']': if (cells[at]) while (*pc != '[') pc--; break;
        default: return cells[1];
        }
    }
}

/* It has no loop. */
KEEP uint32_t vm_straight(const uint16_t *pc)
{
    uint32_t r[4] = { 1, 2, 3, 4 };
    for (;;) {
        STEP();
        uint32_t word = *pc++, *a = &r[word >> 4 & 3], b = r[word >> 8 & 3];
        switch (word & 15) {
        case 0: *a += b; break;
        case 1: *a ^= b; break;
        case 2: *a *= b | 1; break;
        case 3: *a -= b; break;
        case 4: *a = *a << 3 | *a >> 29; break;
        case 5: *a = ~b; break;
        case 6: *a |= b >> 7; break;
        default: return r[0];
        }
    }
}

static volatile uint64_t global_state;

KEEP uint32_t flat_chain(const char *text)
{
    uint32_t sum = 0;
    for (global_state = 0x9e3779b97f4a7c15;;) {
        STEP();
        if (global_state == 0x9e3779b97f4a7c15) sum = 7, global_state = 0x1234567812345678;
        else if (global_state == 0x1234567812345678) global_state = *text ? 0xfeedface01020304 : 1;
        else if (NEVER) sum++;
        else if (global_state == 0xfeedface01020304) sum = sum * 5 + *text, global_state = 0x77;
        else if (global_state == 0x77) text++, global_state = 0x1234567812345678;
        else return sum;
    }
}

/* The state is encrypted, and one block calls the library. */
KEEP uint32_t flat_encrypted(const char *text)
{
    volatile uint32_t state = 0x51 ^ 0xc0ffee;
    for (uint32_t sum = 0, i = 0, length = 0;;) {
        STEP();
        switch (state ^ 0xc0ffee) {
        case 0x51: length = strlen(text); state = 0x7702 ^ 0xc0ffee; break;
        case 0x7702: if (i < length) sink++, state = 0x913 ^ 0xc0ffee; else state = 0xc0ffee; break;
        case 0x913: sum = sum * 3 + text[i]; state = (sum & 1 ? 0xabc4 : 0x35) ^ 0xc0ffee; break;
        case 0xabc4: sum ^= 0x55; state = 0x35 ^ 0xc0ffee; break;
        case 0x35: i++; state = 0x7702 ^ 0xc0ffee; break;
        default: return sum;
        }
    }
}

/* Each block runs once, and adds to the state. */
KEEP uint32_t flat_once(uint32_t x)
{
    for (volatile int state = 3;;) {
        STEP();
        switch (state) {
        case 3: x *= 9; state += 2; break;
        case 5: x ^= x >> 3; state -= 5; break;
        case 0: x += 77; state += 4; break;
        case 4: x = ~x; state -= 3; break;
        case 1: x <<= 1; state += 1; break;
        case 2: x -= sink; state += 4; break;
        default: return x;
        }
    }
}

int main(int argc, char **argv)
{
    uint16_t words[41] = { [40] = 15 };
    for (unsigned i = 0; i < sizeof plain; i++)
        code[i] = plain[i] ^ keys[i & 7];
    for (unsigned i = 0; i < 40; i++)
        words[i] = i * 5 % 7 | (i * 0x9d30 & 0xfff0);
    RUN(vm_keyed);
    RUN(vm_helpers);
    RUN(vm_letters, "++++++[>+++<-]>+.");
    RUN(vm_straight, words);
    RUN(flat_chain, argv[1]);
    RUN(flat_encrypted, argv[1]);
    RUN(flat_once, argc);
}
