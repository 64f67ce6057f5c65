#include "tests/support/story.h"

#include <stddef.h>

enum { BUFFER = 0x500000, STUB = 0x800, X16 = 16, X19 = 19 };
#define LIBRARY 0x7100000000

const char *const story_questions[] = {
    "trace/3-40.txt",
    "registers/after-7.txt",
    "registers/end.txt",
    "registers/history/x0/5-60.txt",
    "calls/tree/5+50.txt",
    "calls/12/io.txt",
    "memory/writes/2-end.txt",
    "memory/0x500000+32/history.txt",
    "memory/0x500000+32/end.txt",
    "memory/sp+16/20.bin",
    "search/pc/0x1000.txt",
    "search/value/0x500000.txt",
    "search/text/secret.txt",
    "search/bytes/7365.txt",
    "taint/backward/30/x0",
    "taint/forward/2/0x500000+8",
    NULL,
};

static void copy_word(struct builder *b)
{
    const uint64_t word = 0x2121746572636573; /* secret!! */
    build_move(b, 1, BUFFER);
    if (b->recipe.x86) {
        STEP(b, CODE("\x48\x8b\x03"), .set = { SET(RAX, word) },
             .memory = { LOAD(BUFFER, 8, word) });
        STEP(b, CODE("\x48\x89\x43\x08"), .memory = { STORE(BUFFER + 8, 8, word) });
        return;
    }
    STEP(b, 0xf9400020, .set = { SET(0, word) }, .memory = { LOAD(BUFFER, 8, word) }); // ldr
    STEP(b, 0xf9000420, .memory = { STORE(BUFFER + 8, 8, word) });                     // str
    STEP(b, 0x4e080c00, .vectors = { SET(0, word, .high = word) });                    // dup
    STEP(b, 0xeb01001f, .set = { SET(NZCV, 0x20000000) });                             // cmp
    STEP(b, 0x54000040);                                                               // b.eq
    STEP(b, 0x54000041, .to = b->cpu.pc + 8);                                          // b.ne
}

/* A loop whose branch agrees with the registers. */
static void count_down(struct builder *b, unsigned count)
{
    build_move(b, 2, count);
    uint64_t head = b->cpu.pc;
    while (count--) {
        if (b->recipe.x86) {
            STEP(b, CODE("\xe2\xfe"), .set = { SET(RCX, count) }, .to = count ? head : 0); // loop
            continue;
        }
        STEP(b, 0xd1000442, .set = { SET(2, count) }); // sub x2, x2, #1
        STEP(b, 0xb5ffffe2, .to = count ? head : 0);   // cbnz x2
    }
}

/* The innermost call branches over the instruction that makes the others. */
static void recurse(struct builder *b, uint64_t start, unsigned depth)
{
    build_call(b, start);
    build_prologue(b);
    build_move(b, b->recipe.x86 ? RCX : X19, 0x10000 * depth);
    if (b->recipe.x86)
        STEP(b, CODE("\xe3\x05"), .to = depth ? 0 : b->cpu.pc + 7); // jrcxz
    else
        STEP(b, 0xb4000040 | X19, .to = depth ? 0 : b->cpu.pc + 8); // cbz
    if (depth)
        recurse(b, start, depth - 1);
    build_epilogue(b);
    build_return(b);
}

/* Leaves the traced code by a call or a jump, and gives the instruction that did. */
static uint64_t leave(struct builder *b, const struct outside_call *call, bool jump)
{
    build_move(b, b->recipe.x86 ? R11 : X16, call->target);
    uint64_t site = b->cpu.pc;
    (jump ? build_jump : build_call)(b, call->target);
    build_leave(b, call);
    return site;
}

static void call_library(struct builder *b, uint64_t base)
{
    const struct outside_call length = { LIBRARY, 20, 1, { { .bytes = "secret!!" } }, .result = 8 };
    const struct outside_call message = { LIBRARY + 0x40, .class_name = "NSData",
                                          .selector = "initWithBytes:length:", .result = 0x600000,
                                          .no_anchor = true };
    uint64_t resume = b->cpu.pc + (b->recipe.x86 ? 5 : 4);
    build_call(b, base + STUB);
    build_come_back(b, &length, leave(b, &length, true), resume);
    uint64_t site = leave(b, &message, false);
    build_come_back(b, &message, site, site + (b->recipe.x86 ? 3 : 4));
    build_nops(b, 2);
    build_anchor(b);
}

/* Outside code calls back twice, and then returns. */
static void sort(struct builder *b, uint64_t callback)
{
    const struct outside_call call = { LIBRARY + 0x80, .result = 1 };
    uint64_t site = leave(b, &call, false), *sp = &b->cpu.x[b->recipe.x86 ? RSP : SP];
    for (unsigned i = 0; i < 2; i++) {
        uint64_t back = LIBRARY + 0x90;
        *sp -= 0x40;
        b->cpu.pc = callback;
        if (b->recipe.x86)
            text_bytes(&b->returns, &back, sizeof back);
        else
            b->cpu.x[X30] = back;
        b->cpu.until_anchor = 0;
        build_move(b, 0, 1);
        build_return(b);
        build_event(b, 3, back, b->cpu.previous_pc);
        *sp += b->recipe.x86 ? 0x38 : 0x40;
    }
    build_come_back(b, &call, site, site + (b->recipe.x86 ? 3 : 4));
}

/* Two calls deep, outside code restores the stack pointer and lands in the first caller. */
static void long_jump(struct builder *b, uint64_t start)
{
    unsigned slot = b->recipe.x86 ? RSP : SP;
    uint64_t landing = b->cpu.pc + 16, sp = b->cpu.x[slot];
    size_t pushed = b->returns.length;
    build_call(b, start);
    build_prologue(b);
    leave(b, &(struct outside_call){ .target = LIBRARY + 0xc0 }, false);
    b->cpu.pc = landing;
    b->cpu.x[slot] = sp;
    b->returns.length = pushed;
    b->cpu.until_anchor = 0;
}

static void odd_code(struct builder *b)
{
    uint64_t late = b->cpu.pc;
    if (b->recipe.x86)
        STEP(b, CODE("\x90"), .no_code = true);
    else
        STEP(b, 0xd503201f, .no_code = true);
    build_nops(b, 1);
    if (b->flags & WITH_CODE)
        build_code(b, late, b->recipe.x86 ? "\x90" : "\x1f\x20\x03\xd5", b->recipe.x86 ? 1 : 4);
    for (unsigned i = 1; i <= 2; i++) {
        build_call(b, b->recipe.base + 0x900);
        build_move(b, 2, i);
        build_return(b);
    }
}

static void take_turns(struct builder *b, uint64_t base)
{
    for (unsigned turn = 0; turn < 4; turn++) {
        build_thread(b, 8 + turn % 2);
        if (turn < 2) {
            b->cpu.pc = b->cpu.previous_pc = base + 0xa00;
            build_prologue(b);
            build_call(b, base + 0xb00);
        } else {
            build_syscall(b, 172, turn);
            build_return(b);
            count_down(b, 3);
        }
    }
    build_thread(b, 7);
}

struct builder *build_story(struct recipe recipe)
{
    struct builder *b = builder_new(recipe);
    uint64_t base = b->recipe.base;
    if (b->flags & WITH_MEMORY_IMAGE)
        build_image(b, BUFFER, "secret!!", 9);
    build_thread(b, 7);
    build_prologue(b);
    copy_word(b);
    build_call(b, base + 0x20000);
    build_move(b, 0, 3);
    build_jump(b, base + 0x400);
    build_prologue(b);
    recurse(b, base + 0x500, 2);
    call_library(b, base);
    build_epilogue(b);
    build_return(b);
    build_syscall(b, 64, (uint64_t)-9);
    build_event(b, 2, b->cpu.previous_pc, 0);
    build_event(b, 1, b->cpu.pc, 0);
    sort(b, base + 0x600);
    long_jump(b, base + 0x700);
    odd_code(b);
    take_turns(b, base);
    count_down(b, 2);
    build_epilogue(b);
    return b;
}
