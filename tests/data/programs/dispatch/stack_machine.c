/*
 * A stack machine with bytecode of variable length, in several styles that -DSTYLE chooses. With
 * -DLOG it prints the offset of each instruction that it runs, which the tests take as the truth.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define SWITCH 1   /* a switch, with the position as an index */
#define THREADED 2 /* computed gotos, with the position as a pointer */
#define CHAIN 3    /* a chain of compares */
#define CALLS 4    /* a table of functions, with the position in memory */
#define TAILS 5    /* functions that end by calling the next one */
#define STEPPER 6  /* a function that does one instruction for each call */
#define DIRECT 7   /* the handlers' addresses in place of the opcodes */
#define SPARSE 8   /* encrypted opcodes that are too far apart for a table */

#define OPERATIONS(X)                                                                              \
    X(PUSH8, *++SP = BYTE)                                                                         \
    X(PUSH32, uint32_t v = BYTE; v |= BYTE << 8; v |= BYTE << 16; v |= BYTE << 24; *++SP = v)      \
    X(LOAD, *++SP = vm->variables[BYTE])                                                           \
    X(STORE, vm->variables[BYTE] = *SP--)                                                          \
    X(ADD, SP[-1] += SP[0]; SP--)                                                                  \
    X(XOR, SP[-1] ^= SP[0]; SP--)                                                                  \
    X(MUL, SP[-1] *= SP[0]; SP--)                                                                  \
    X(ROL, unsigned n = BYTE; SP[0] = SP[0] << n | SP[0] >> (32 - n))                              \
    X(INPUT, SP[0] = vm->input[SP[0]])                                                             \
    X(DUP, SP[1] = SP[0]; SP++)                                                                    \
    X(JZ, int8_t d = BYTE; if (!*SP--) PC += d)                                                    \
    X(JMP, int8_t d = BYTE; PC += d)

#define NAME(name, ...) name,
enum { OPERATIONS(NAME) HALT };

#if STYLE == SPARSE
#define OP(name) ((name * 83 + 7) & 255)
#define CODE(name) (OP(name) ^ 0x5a)
#else
#define OP(name) name
#define CODE(name) name
#endif

/* clang-format off */
uint8_t program[] = {
    CODE(PUSH32), 0xc5, 0x9d, 0x1c, 0x81, CODE(STORE), 1, CODE(PUSH8), 0, CODE(STORE), 0,
    /* 11 */ CODE(LOAD), 0, CODE(INPUT), CODE(DUP), CODE(JZ), 22,
    CODE(LOAD), 1, CODE(XOR), CODE(PUSH32), 0x93, 1, 0, 1, CODE(MUL), CODE(ROL), 5, CODE(STORE), 1,
    CODE(LOAD), 0, CODE(PUSH8), 1, CODE(ADD), CODE(STORE), 0, CODE(JMP), -28,
    /* 39 */ CODE(LOAD), 1, CODE(HALT),
};
/* clang-format on */

struct vm {
    const uint8_t *pc, *input;
    uint32_t *sp, variables[4], stack[16];
    int halted;
};

#ifdef LOG
#define NOTE(offset) printf("%d\n", (int)(offset))
#else
#define NOTE(offset) (void)0
#endif
#define KEEP __attribute__((noinline))
#define CASE(name, ...) case OP(name): { __VA_ARGS__; break; }
#define LABEL(name, ...) &&do_##name,
#define FUNCTION(name, ...) do_##name,

#if STYLE == SWITCH || STYLE == SPARSE || STYLE == CHAIN
#define PC pc
#define SP sp
#define BYTE (uint32_t) program[pc++]
#define TEST(name, ...) if (op == OP(name)) { __VA_ARGS__; } else
KEEP uint32_t interpret(struct vm *vm)
{
    uint32_t *sp = vm->stack;
    for (int pc = 0;;) {
        NOTE(pc);
        unsigned op = BYTE ^ CODE(0) ^ OP(0);
#if STYLE == CHAIN
        OPERATIONS(TEST) return *sp;
#else
        switch (op) {
            OPERATIONS(CASE)
        default: return *sp;
        }
#endif
    }
}

#elif STYLE == THREADED
#define PC pc
#define SP sp
#define BYTE (uint32_t)(*pc++)
#define BODY(name, ...) do_##name: { __VA_ARGS__; goto *labels[*pc++]; }
KEEP uint32_t interpret(struct vm *vm)
{
    static void *const labels[] = { OPERATIONS(LABEL) &&halt };
    uint32_t *sp = vm->stack;
    const uint8_t *pc = program;
    goto *labels[*pc++];
    OPERATIONS(BODY)
halt:
    return *sp;
}

#elif STYLE == DIRECT
#define PC pc
#define SP sp
#define BYTE (uint32_t)(*pc++)
#define BODY(name, ...) do_##name: { __VA_ARGS__; goto *(void *)*pc++; }
uintptr_t cells[sizeof program];
KEEP uint32_t interpret(struct vm *vm)
{
    static void *const labels[] = { OPERATIONS(LABEL) &&halt };
    static const uint8_t operands[HALT + 1] = { 1, 4, 1, 1, [ROL] = 1, [JZ] = 1, [JMP] = 1 };
    for (unsigned i = 0, left = 0; i < sizeof program; i++) {
        cells[i] = left ? program[i] : (uintptr_t)labels[program[i]];
        left = left ? left - 1 : operands[program[i]];
    }
    uint32_t *sp = vm->stack;
    const uintptr_t *pc = cells;
    goto *(void *)*pc++;
    OPERATIONS(BODY)
halt:
    return *sp;
}

#elif STYLE == TAILS
#define PC pc
#define SP sp
#define BYTE (uint32_t)(*pc++)
typedef uint32_t handler(struct vm *vm, const uint8_t *pc, uint32_t *sp);
extern handler *const handlers[];
#define BODY(name, ...)                                                                            \
    static uint32_t do_##name(struct vm *vm, const uint8_t *pc, uint32_t *sp)                      \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return handlers[*pc](vm, pc + 1, sp);                                                      \
    }
OPERATIONS(BODY)
static uint32_t halt(struct vm *vm, const uint8_t *pc, uint32_t *sp)
{
    return *sp;
}
handler *const handlers[] = { OPERATIONS(FUNCTION) halt };
KEEP uint32_t interpret(struct vm *vm)
{
    return handlers[*program](vm, program + 1, vm->stack);
}

#else
#define PC vm->pc
#define SP vm->sp
#define BYTE (uint32_t)(*vm->pc++)
#if STYLE == CALLS
#define BODY(name, ...) static void do_##name(struct vm *vm) { __VA_ARGS__; }
OPERATIONS(BODY)
static void halt(struct vm *vm)
{
    vm->halted = 1;
}
void (*handlers[])(struct vm *) = { OPERATIONS(FUNCTION) halt };
#define step(vm) handlers[BYTE](vm)
#else
KEEP void step(struct vm *vm)
{
    switch (BYTE) {
        OPERATIONS(CASE)
    default: vm->halted = 1;
    }
}
#endif
KEEP uint32_t interpret(struct vm *vm)
{
    for (vm->pc = program, vm->sp = vm->stack; !vm->halted;)
        step(vm);
    return *vm->sp;
}
#endif

int main(int argc, char **argv)
{
    struct vm vm = { .input = (const uint8_t *)argv[1] };
    fprintf(stderr, "%08x\n", interpret(&vm));
}
