/* The builder's common instructions, with the effects that they have. */
#include "tests/support/builder.h"

#include <stdlib.h>

#include "decoder/base/bytes.h"

enum { X8 = 8, X16 = 16, X28 = 28, HINT_CALL = 1, HINT_RETURN = 2, HINT_JUMP = 4 };

/* The builder keeps no memory, so what is pushed waits in a list until it is popped. */
static void remember(struct builder *b, uint64_t value)
{
    text_bytes(&b->returns, &value, sizeof value);
}

static uint64_t recall(struct builder *b)
{
    uint64_t value;
    if (b->returns.length < sizeof value)
        return 0xdead0000;
    b->returns.length -= sizeof value;
    memcpy(&value, b->returns.data + b->returns.length, sizeof value);
    return value;
}

void build_nops(struct builder *b, unsigned count)
{
    while (count--)
        b->recipe.x86 ? STEP(b, CODE("\x90")) : STEP(b, 0xd503201f);
}

void build_spin(struct builder *b, uint64_t count)
{
    while (count--) {
        uint64_t to = count ? b->cpu.pc : 0;
        b->recipe.x86 ? STEP(b, CODE("\x75\xfe"), .to = to) : STEP(b, 0xb5000000 | X28, .to = to);
    }
}

void build_move(struct builder *b, unsigned slot, uint64_t value)
{
    static const uint8_t numbers[] = { 0, 3, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4 };
    if (!b->recipe.x86) {
        uint32_t word = value > 0xffff ? 0x58008000 : 0xd2800000 | (uint32_t)value << 5;
        STEP(b, word | slot, .set = { SET(slot, value) });
        return;
    }
    uint8_t code[10] = { 0x48 | numbers[slot] >> 3, 0xb8 | (numbers[slot] & 7) };
    store_le64(code + 2, value);
    STEP(b, 0, .bytes = (char *)code, .size = sizeof code, .set = { SET(slot, value) });
}

/* Makes `step` a direct branch, or one through a register if that would not reach. */
static void aim(const struct builder *b, struct built_step *step, uint8_t code[9], bool call)
{
    int64_t distance = (int64_t)(step->to - b->cpu.pc);
    bool near = distance >= -(1 << 27) && distance < 1 << 27;
    step->hint = call ? HINT_CALL : HINT_JUMP;
    if (!b->recipe.x86) {
        step->word = near ? (call ? 0x94000000 : 0x14000000) | (distance / 4 & 0x3ffffff)
                          : (call ? 0xd63f0000 : 0xd61f0000) | X16 << 5;
        return;
    }
    code[0] = call ? 0xe8 : 0xe9;
    store_le64(code + 1, (uint64_t)distance - 5);
    step->bytes = near ? (const char *)code : call ? "\x41\xff\xd3" : "\x41\xff\xe3";
    step->size = near ? 5 : 3;
}

void build_jump(struct builder *b, uint64_t target)
{
    uint8_t code[9];
    struct built_step step = { .to = target };
    aim(b, &step, code, false);
    build_step(b, &step);
}

void build_call(struct builder *b, uint64_t target)
{
    uint8_t code[9];
    struct built_step step = { .to = target, .set = { SET(X30, b->cpu.pc + 4) } };
    aim(b, &step, code, true);
    if (b->recipe.x86) {
        uint64_t sp = b->cpu.x[RSP] - 8, resume = b->cpu.pc + step.size;
        step.set[0] = (struct step_register)SET(RSP, sp);
        step.memory[0] = (struct step_access)STORE(sp, 8, resume);
        remember(b, resume);
    }
    build_step(b, &step);
}

void build_prologue(struct builder *b)
{
    const uint64_t *x = b->cpu.x;
    if (b->recipe.x86) {
        remember(b, x[RBP]);
        STEP(b, CODE("\x55"), .set = { SET(RSP, x[RSP] - 8) },
             .memory = { STORE(x[RSP] - 8, 8, x[RBP]) });
        return;
    }
    remember(b, x[X30]);
    remember(b, x[X29]);
    STEP(b, 0xa9bf7bfd, .set = { SET(SP, x[SP] - 16) },
         .memory = { STORE(x[SP] - 16, 8, x[X29]), STORE(x[SP] - 8, 8, x[X30]) });
}

void build_epilogue(struct builder *b)
{
    const uint64_t *x = b->cpu.x;
    uint64_t frame = recall(b);
    if (b->recipe.x86) {
        STEP(b, CODE("\x5d"), .set = { SET(RBP, frame), SET(RSP, x[RSP] + 8) },
             .memory = { LOAD(x[RSP], 8, frame) });
        return;
    }
    uint64_t link = recall(b);
    STEP(b, 0xa8c17bfd, .set = { SET(X29, frame), SET(X30, link), SET(SP, x[SP] + 16) },
         .memory = { LOAD(x[SP], 8, frame), LOAD(x[SP] + 8, 8, link) });
}

void build_return(struct builder *b)
{
    const uint64_t *x = b->cpu.x;
    if (!b->recipe.x86) {
        STEP(b, 0xd65f03c0, .to = x[X30], .hint = HINT_RETURN);
        return;
    }
    uint64_t resume = recall(b);
    STEP(b, CODE("\xc3"), .set = { SET(RSP, x[RSP] + 8) }, .memory = { LOAD(x[RSP], 8, resume) },
         .to = resume, .hint = HINT_RETURN);
}

void build_syscall(struct builder *b, uint64_t number, uint64_t result)
{
    build_move(b, b->recipe.x86 ? RAX : b->recipe.os == 1 ? X16 : X8, number);
    build_svc(b, number);
    if (b->recipe.x86)
        STEP(b, CODE("\x0f\x05"), .set = { SET(RAX, result) });
    else
        STEP(b, b->recipe.os == 1 ? 0xd4001001 : 0xd4000001, .set = { SET(0, result) });
}

void build_outside(struct builder *b, const struct outside_call *call)
{
    uint64_t site = b->cpu.pc, resume = site + 4;
    build_call(b, call->target);
    if (b->recipe.x86)
        remember(b, resume = recall(b));
    build_leave(b, call);
    build_come_back(b, call, site, resume);
}
