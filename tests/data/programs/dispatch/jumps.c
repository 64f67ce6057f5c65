/*
 * A machine whose jumps have other tests near them: the dispatcher checks the next opcode, a return
 * checks the depth of its stack, and a computed jump counts how often its register was odd.
 */
#include <stdint.h>
#include <stdlib.h>

enum { SET, ADD, XOR, MUL, DEC, JNZ, CALL, RET, JUMP, PICK, HALT };

/* clang-format off */
uint8_t bytecode[] = {
    /*  0 */ SET, 9,  CALL, 22,  MUL, 31,  CALL, 22,  PICK, 12,  JUMP, 0,
    /* 12 */ XOR, 5,  ADD, 3,  DEC, 0,  JNZ, 2,  HALT, 0,
    /* 22 */ ADD, 7,  XOR, 0x53,  RET, 0,
};
/* clang-format on */

volatile unsigned odd;

__attribute__((noinline)) uint32_t interpret(const uint8_t *code, uint32_t a)
{
    int pc = 0, count = 0, depth = 0, target = 0, returns[4];
    for (;;) {
        uint8_t op = code[pc], operand = code[pc + 1];
        pc += 2;
        switch (op) {
        case SET: count = operand; break;
        case ADD: a += operand; break;
        case XOR: a ^= operand; break;
        case MUL: a = a * operand + (a >> 3); break;
        case DEC: count--; break;
        case JNZ: pc = count ? operand : pc; break;
        case CALL: returns[depth++] = pc, pc = operand; break;
        case RET:
            if (!depth)
                abort();
            pc = returns[--depth];
            break;
        case PICK: target = operand + a % 3 * 2; break;
        case JUMP:
            if (a & 1)
                odd++;
            pc = target;
            break;
        case HALT: return a;
        }
    }
}

int main(void)
{
    return !interpret(bytecode, 27);
}
