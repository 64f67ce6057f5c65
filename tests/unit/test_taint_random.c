/*
 * Slices of random programs against a naive reference. Each instruction's dependencies are spelt
 * out here byte by byte, as a graph with a node for every byte written; a slice is what a search
 * of that graph reaches.
 */
#include "tests/support/probe.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"

enum { SEEDS = 40, STEPS = 250, QUESTIONS = 12, THREADS = 3, API_MEMCPY = 1, API_MEMSET = 3 };

/* Cells are bytes: 16 for each register of each thread, and then memory. */
enum { GENERALS = 4, VECTORS = 3, FLAGS = GENERALS + VECTORS, REGISTERS };
enum { CARRY, OVERFLOW, OTHERS };
enum { DATA = 0x50030, DATA_SIZE = 128, MEMORY = THREADS * REGISTERS * 16 };
enum { CELLS = MEMORY + DATA_SIZE, NOWHERE = CELLS };

struct byte {
    int step, cell, replaced; /* the first of each cell has step -1 */
    bool from_call, reached;
};

struct edge {
    int to, from;
    bool is_address;
};

struct world {
    struct builder *b;
    uint64_t random;
    bool x86, has_run[THREADS];
    int thread, step;
    uint8_t memory[DATA_SIZE];
    int before[STEPS + 1][CELLS + 1]; /* the byte in each cell */
    struct {
        int thread, read_at, read_size;
        bool is_call;
    } steps[STEPS];
    ARRAY(struct byte) bytes;
    ARRAY(struct edge) edges;
    struct built_step next;
    unsigned accesses;
    char code[16];
};

static int pick(struct world *w, int count)
{
    return (int)random_below(&w->random, (unsigned)count);
}

/* The general ones are x0 to x2 and x19, or rdi, rsi, rdx and rbx: three arguments, one saved. */
static const int arm_numbers[] = { 0, 1, 2, 19 }, x86_numbers[] = { 7, 6, 2, 3 };
static const char *const names[2][REGISTERS] = {
    { "x0", "x1", "x2", "x19", "v0", "v1", "v2", "nzcv" },
    { "rdi", "rsi", "rdx", "rbx", "v0", "v1", "v2", "eflags" },
};

static int reg(const struct world *w, int index)
{
    return (w->thread * REGISTERS + index) * 16;
}

static int vector(const struct world *w, int index)
{
    return reg(w, GENERALS + index);
}

static int register_size(int index)
{
    return index < GENERALS ? 8 : index == FLAGS ? 3 : 16;
}

static void renew(struct world *w, int cell, int size)
{
    for (int i = cell; i < cell + size; i++) {
        struct byte byte = { w->step, i, w->before[w->step][i], false, false };
        w->before[w->step + 1][i] = (int)w->bytes.count;
        assert_true(array_append(&w->bytes, &byte, 1));
    }
}

static void link_all(struct world *w, int to, int to_size, int from, int from_size, bool is_address)
{
    for (int i = 0; i < to_size * from_size; i++) {
        struct edge edge = { w->before[w->step + 1][to + i / from_size],
                             w->before[w->step][from + i % from_size], is_address };
        assert_true(array_append(&w->edges, &edge, 1));
    }
}

static void mix(struct world *w, int to, int to_size, int from, int from_size)
{
    link_all(w, to, to_size, from, from_size, false);
}

static void copy(struct world *w, int to, int from, int size)
{
    for (int i = 0; i < size; i++)
        mix(w, to + i, 1, from + i, 1);
}

static void assign(struct world *w, int to, int to_size, int from, int size)
{
    renew(w, to, to_size);
    copy(w, to, from, size);
}

/* The result and the flags of an addition. A size of 0 leaves out the result. */
static void add(struct world *w, int to, int size, int a, int b, int source_size, int flags_in)
{
    int flags = reg(w, FLAGS);
    renew(w, to, size);
    renew(w, flags, 3);
    for (int i = 0; i < 2; i++) {
        int cell = i ? flags : to, count = i ? 3 : size;
        mix(w, cell, count, a, source_size);
        mix(w, cell, count, b, source_size);
        mix(w, cell, count, flags, flags_in);
    }
}

static void record_access(struct world *w, unsigned type, int cell, int size)
{
    uint8_t value[16] = { 0 };
    for (int i = 0; i < size; i++) {
        if (type == 2)
            w->memory[cell - MEMORY + i] = (uint8_t)pick(w, 256);
        value[i] = w->memory[cell - MEMORY + i];
    }
    w->next.memory[w->accesses++] = (struct step_access)ACCESS(
        type, DATA + cell - MEMORY, size, load_le64(value), .high = load_le64(value + 8));
}

/* What is wider than 8 bytes is recorded whole or in halves, in either order. */
static void touch(struct world *w, unsigned type, int cell, int size)
{
    int first = pick(w, 2) * size / 2;
    if (size > 16 || (size > 8 && pick(w, 2))) {
        record_access(w, type, cell + first, size / 2);
        record_access(w, type, cell + size / 2 - first, size / 2);
    } else {
        record_access(w, type, cell, size);
    }
    if (type == 1)
        w->steps[w->step].read_at = cell, w->steps[w->step].read_size = size;
}

static void load(struct world *w, int to, int to_size, int cell, int size, int base)
{
    assign(w, to, to_size, cell, size);
    link_all(w, to, size, base, 8, true);
}

static void store(struct world *w, int cell, int from, int size, int base)
{
    assign(w, cell, size, from, size);
    link_all(w, NOWHERE, 1, base, 8, true);
}

/* Three general registers, the first two different; two vectors; a place in memory; a number. */
struct operands {
    int d, n, m, vd, vn, at, k;
    int rd, rn, rm, fd, fn; /* as they are encoded */
};

static uint32_t arm_memory(struct world *w, struct operands o)
{
    int d = o.d, n = o.n, m = o.m, at = o.at, pair = (o.fd + 1) % VECTORS;
    uint32_t plain = o.rn << 5 | o.rd, vectors = o.rn << 5 | o.fd;
    switch (pick(w, 10)) {
    case 0: /* ldr xd, [xn] */
        touch(w, 1, at, 8), load(w, d, 8, at, 8, n);
        return 0xf9400000 | plain;
    case 1: /* ldrb wd, [xn, xm] */
        touch(w, 1, at, 1), load(w, d, 8, at, 1, n), link_all(w, d, 1, m, 8, true);
        return 0x38606800 | o.rm << 16 | plain;
    case 2: /* ldrsh wd, [xn] */
        touch(w, 1, at, 2), load(w, d, 8, at, 2, n);
        mix(w, d + 2, 2, at + 1, 1), link_all(w, d + 2, 2, n, 8, true);
        return 0x79c00000 | plain;
    case 3: /* str wd, [xn], #4 */
        touch(w, 2, at, 4), store(w, at, d, 4, n), renew(w, n, 8), mix(w, n, 8, n, 8);
        return 0xb8004400 | plain;
    case 4: /* strb wd, [xn] */
        touch(w, 2, at, 1), store(w, at, d, 1, n);
        return 0x39000000 | plain;
    case 5: /* ldp xd, xn, [xm] */
        touch(w, 1, at, 16), load(w, d, 8, at, 8, m), load(w, n, 8, at + 8, 8, m);
        return 0xa9400000 | o.rn << 10 | o.rm << 5 | o.rd;
    case 6: /* stp xd, xm, [xn] */
        touch(w, 2, at, 16), store(w, at, d, 8, n), store(w, at + 8, m, 8, n);
        return 0xa9000000 | o.rm << 10 | plain;
    case 7: /* ldp qd, qd+1, [xn, #0x20]! */
        touch(w, 1, at, 32), load(w, o.vd, 16, at, 16, n);
        load(w, vector(w, pair), 16, at + 16, 16, n), renew(w, n, 8), mix(w, n, 8, n, 8);
        return 0xadc10000 | pair << 10 | vectors;
    case 8: /* str qd, [xn] */
        touch(w, 2, at, 16), store(w, at, o.vd, 16, n);
        return 0x3d800000 | vectors;
    default: /* ld1 {vd.b}[k], [xn] */
        touch(w, 1, at, 1), load(w, o.vd + o.k % 8, 1, at, 1, n);
        return 0x0d400000 | o.k % 8 << 10 | vectors;
    }
}

static uint32_t arm_registers(struct world *w, struct operands o)
{
    int d = o.d, n = o.n, m = o.m, k = o.k, flags = reg(w, FLAGS);
    uint32_t two = o.rn << 5 | o.rd, three = o.rm << 16 | two;
    switch (pick(w, 13)) {
    case 0: /* mov xd, xn */ assign(w, d, 8, n, 8); return 0xaa0003e0 | o.rn << 16 | o.rd;
    case 1: /* movz xd, #1 */ renew(w, d, 8); return 0xd2800020 | o.rd;
    case 2: /* movk xd, #1, lsl #16k */
        renew(w, d + k % 4 * 2, 2);
        return 0xf2800020 | k % 4 << 21 | o.rd;
    case 3: /* eor wd, wn, wm */
        renew(w, d, 8), copy(w, d, n, n == m ? 0 : 4), copy(w, d, m, n == m ? 0 : 4);
        return 0x4a000000 | three;
    case 4: /* lsr xd, xn, #k */
        renew(w, d, 8);
        for (int bit = 0; bit + k < 64; bit++)
            copy(w, d + bit / 8, n + (bit + k) / 8, 1);
        return 0xd340fc00 | k << 16 | two;
    case 5: /* adcs xd, xn, xm */ add(w, d, 8, n, m, 8, 3); return 0xba000000 | three;
    case 6: /* cmp wd, wn */ add(w, d, 0, d, n, 4, 0); return 0x6b00001f | o.rn << 16 | o.rd << 5;
    case 7: /* csel xd, xn, xm, eq */
        assign(w, d, 8, n, 8), copy(w, d, m, 8), mix(w, d, 8, flags, 3);
        return 0x9a800000 | three;
    case 8: /* b.ne to the next */ mix(w, NOWHERE, 1, flags, 3); return 0x54000021;
    case 9: /* mov vd.s[k], wn */
        assign(w, o.vd + k % 4 * 4, 4, n, 4);
        return 0x4e041c00 | k % 4 << 19 | o.rn << 5 | o.fd;
    case 10: /* umov wd, vn.b[k] */
        assign(w, d, 8, o.vn + k % 16, 1);
        return 0x0e013c00 | k % 16 << 17 | o.fn << 5 | o.rd;
    case 11: /* add vd.4s, vd.4s, vn.4s */
        renew(w, o.vd, 16);
        for (int i = 0; i < 16; i += 4)
            mix(w, o.vd + i, 4, o.vd + i, 4), mix(w, o.vd + i, 4, o.vn + i, 4);
        return 0x4ea08400 | o.fn << 16 | o.fd << 5 | o.fd;
    default: /* rev xd, xn */
        renew(w, d, 8);
        for (int i = 0; i < 8; i++)
            copy(w, d + i, n + 7 - i, 1);
        return 0xdac00c00 | two;
    }
}

static void encode(struct world *w, const char *opcode, int mode, int field, int operand)
{
    w->next.size = sprintf(w->code, "%s%c", opcode, mode << 6 | field << 3 | operand);
    w->next.bytes = w->code;
}

static void x86_memory(struct world *w, struct operands o)
{
    int d = o.d, n = o.n, at = o.at, flags = reg(w, FLAGS);
    switch (pick(w, 8)) {
    case 0: /* mov rd, [rn] */
        touch(w, 1, at, 8), load(w, d, 8, at, 8, n), encode(w, "\x48\x8b", 0, o.rd, o.rn);
        break;
    case 1: /* mov dw, [rn] */
        touch(w, 1, at, 2), load(w, d, 2, at, 2, n), encode(w, "\x66\x8b", 0, o.rd, o.rn);
        break;
    case 2: /* movzx ed, byte [rn] */
        touch(w, 1, at, 1), load(w, d, 8, at, 1, n), encode(w, "\x0f\xb6", 0, o.rd, o.rn);
        break;
    case 3: /* mov [rn], ed */
        touch(w, 2, at, 4), store(w, at, d, 4, n), encode(w, "\x89", 0, o.rd, o.rn);
        break;
    case 4: /* add [rn], ed */
        touch(w, 1, at, 4), touch(w, 2, at, 4), add(w, at, 4, at, d, 4, 0);
        link_all(w, at, 4, n, 8, true), link_all(w, flags, 3, n, 8, true);
        encode(w, "\x01", 0, o.rd, o.rn);
        break;
    case 5: /* movdqu vd, [rn] */
        touch(w, 1, at, 16), load(w, o.vd, 16, at, 16, n), encode(w, "\xf3\x0f\x6f", 0, o.fd, o.rn);
        break;
    case 6: /* movups [rn], vd */
        touch(w, 2, at, 16), store(w, at, o.vd, 16, n), encode(w, "\x0f\x11", 0, o.fd, o.rn);
        break;
    default: /* movsq */
        n = MEMORY + pick(w, DATA_SIZE - 8);
        touch(w, 1, n, 8), touch(w, 2, at, 8), load(w, at, 8, n, 8, reg(w, 1));
        for (int i = 0; i < 8; i++)
            w->memory[at - MEMORY + i] = (uint8_t)(w->next.memory[0].value >> 8 * i);
        w->next.memory[1].value = w->next.memory[0].value;
        for (int i = 0; i < 2; i++)
            renew(w, reg(w, i), 8), mix(w, reg(w, i), 8, reg(w, i), 8);
        w->next.bytes = "\x48\xa5", w->next.size = 2;
    }
}

static void x86_registers(struct world *w, struct operands o)
{
    int d = o.d, n = o.n, flags = reg(w, FLAGS);
    switch (pick(w, 11)) {
    case 0: /* mov ed, en */ assign(w, d, 8, n, 4), encode(w, "\x8b", 3, o.rd, o.rn); break;
    case 1: /* mov bh, dl */
        assign(w, reg(w, 3) + 1, 1, reg(w, 2), 1), encode(w, "\x8a", 3, 7, 2);
        break;
    case 2: /* xor ed, ed */
        renew(w, d, 8), renew(w, flags, 3), encode(w, "\x33", 3, o.rd, o.rd);
        break;
    case 3: /* adc rd, rn */ add(w, d, 8, d, n, 8, 1), encode(w, "\x48\x13", 3, o.rd, o.rn); break;
    case 4: /* inc rd */
        renew(w, d, 8), mix(w, d, 8, d, 8), renew(w, flags + OVERFLOW, 2);
        mix(w, flags + OVERFLOW, 2, d, 8), encode(w, "\x48\xff", 3, 0, o.rd);
        break;
    case 5: /* cmp ed, en */ add(w, d, 0, d, n, 4, 0), encode(w, "\x3b", 3, o.rd, o.rn); break;
    case 6: /* cmove rd, rn */
        assign(w, d, 8, d, 8), copy(w, d, n, 8), mix(w, d, 8, flags + OTHERS, 1);
        encode(w, "\x48\x0f\x44", 3, o.rd, o.rn);
        break;
    case 7: /* xchg rd, rn */
        assign(w, d, 8, n, 8), assign(w, n, 8, d, 8), encode(w, "\x48\x87", 3, o.rd, o.rn);
        break;
    case 8: /* movq vd, rn */
        assign(w, o.vd, 16, n, 8), encode(w, "\x66\x48\x0f\x6e", 3, o.fd, o.rn);
        break;
    case 9: /* movd ed, vn */
        assign(w, d, 8, o.vn, 4), encode(w, "\x66\x0f\x7e", 3, o.fn, o.rd);
        break;
    default: /* punpcklqdq vd, vn */
        assign(w, o.vd, 16, o.vd, 8), copy(w, o.vd + 8, o.vn, 8);
        encode(w, "\x66\x0f\x6c", 3, o.fd, o.fn);
    }
}

static void call_library(struct world *w, int at)
{
    static const int slots[2][3] = { { 0, 1, 2 }, { RDI, RSI, RDX } };
    int from = MEMORY + pick(w, DATA_SIZE - 32), size = 1 + pick(w, 32), fill = pick(w, 256);
    bool copies = pick(w, 2);
    for (int i = 0; i < REGISTERS; i++) {
        int first = (int)w->bytes.count;
        renew(w, reg(w, i), i == GENERALS - 1 ? 0 : register_size(i));
        for (size_t k = first; k < w->bytes.count; k++)
            w->bytes.items[k].from_call = true;
        mix(w, NOWHERE, 1, reg(w, i), i < 3 ? 8 : 0);
    }
    copy(w, reg(w, 0), reg(w, 0), w->x86 ? 0 : 8);
    if (copies) {
        load(w, at, size, from, size, reg(w, 1));
        memmove(w->memory + at - MEMORY, w->memory + from - MEMORY, size);
        w->steps[w->step].read_at = from, w->steps[w->step].read_size = size;
    } else {
        renew(w, at, size), mix(w, at, size, reg(w, 1), 1);
        memset(w->memory + at - MEMORY, fill, size);
    }
    w->b->cpu.x[slots[w->x86][0]] = DATA + at - MEMORY;
    w->b->cpu.x[slots[w->x86][1]] = copies ? DATA + from - MEMORY : fill;
    w->b->cpu.x[slots[w->x86][2]] = size;
    w->steps[w->step].is_call = true;
    OUTSIDE(w->b, 0x800000, copies ? API_MEMCPY : API_MEMSET, 3, .result = DATA + at - MEMORY);
}

static void add_step(struct world *w)
{
    const int *numbers = w->x86 ? x86_numbers : arm_numbers;
    int d = pick(w, GENERALS), n = (d + 1 + pick(w, GENERALS - 1)) % GENERALS;
    int m = pick(w, GENERALS), fd = pick(w, VECTORS), fn = pick(w, VECTORS), kind = pick(w, 40);
    struct operands o = { reg(w, d),
                          reg(w, n),
                          reg(w, m),
                          vector(w, fd),
                          vector(w, fn),
                          .rd = numbers[d],
                          numbers[n],
                          numbers[m],
                          fd,
                          fn };
    o.at = MEMORY + pick(w, DATA_SIZE - 32);
    o.k = pick(w, 64);
    memcpy(w->before[w->step + 1], w->before[w->step], sizeof *w->before);
    renew(w, NOWHERE, 1);
    w->steps[w->step].thread = w->thread;
    w->next = (struct built_step){ 0 };
    w->accesses = 0;
    if (!kind) {
        call_library(w, o.at);
        return;
    }
    if (w->x86)
        (kind % 2 ? x86_memory : x86_registers)(w, o);
    else
        w->next.word = (kind % 2 ? arm_memory : arm_registers)(w, o);
    build_step(w->b, &w->next);
}

static struct tree *make_program(struct world *w, unsigned seed)
{
    w->random = seed;
    w->x86 = seed & 1;
    w->b = builder_new(RECIPE(.x86 = w->x86, .official = (seed & 3) == 2,
                              .with = WITH_CALL_META | (seed & 4 ? WITH_VECTORS : 0)));
    for (int cell = 0; cell <= CELLS; cell++) {
        w->before[0][cell] = cell;
        assert_true(array_append(&w->bytes, (&(struct byte){ -1, cell, cell, false, false }), 1));
    }
    for (w->step = 0; w->step < STEPS; w->step++) {
        if (!w->step || ((seed & 8) && !pick(w, 20))) {
            build_thread(w->b, 1 + (w->thread = pick(w, THREADS)));
            if (!w->has_run[w->thread])
                w->b->cpu.pc = FIRST_PC + 0x10000 * w->thread;
            w->has_run[w->thread] = true;
        }
        add_step(w);
    }
    struct text file = builder_file(w->b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes = { .chunk_items = seed % 5 * 11 }));
    text_free(&file);
    builder_free(w->b);
    return tree;
}

struct question {
    bool forward, addresses;
    int number, position, cell, size;
    char folder[80];
    bool selected[STEPS];
};

/* Edges were added in the order of the steps, so one pass in the right direction reaches all. */
static void search(struct world *w, struct question *q)
{
    struct byte *bytes = w->bytes.items;
    memset(q->selected, 0, sizeof q->selected);
    for (size_t i = 0; i < w->bytes.count; i++)
        bytes[i].reached = false;
    for (int i = 0; i < q->size; i++)
        bytes[w->before[q->position][q->cell + i]].reached = true;
    for (size_t i = 0; i < w->edges.count; i++) {
        struct edge edge = w->edges.items[q->forward ? i : w->edges.count - 1 - i];
        if (edge.is_address && !q->addresses)
            continue;
        if (!q->forward)
            bytes[edge.from].reached |= bytes[edge.to].reached;
        else if (bytes[edge.to].step >= q->position)
            bytes[edge.to].reached |= bytes[edge.from].reached;
    }
    for (size_t i = 0; i < w->bytes.count; i++)
        if (bytes[i].reached && bytes[i].step >= (q->forward ? q->position : 0))
            q->selected[bytes[i].step] = true;
}

static char *read_answer(struct tree *tree, const struct question *q, const char *name)
{
    char path[160];
    snprintf(path, sizeof path, "%s/%s", q->folder, name);
    return file_text(tree, path);
}

static void check_lines(struct tree *tree, const struct question *q, const char *name, int first,
                        int last)
{
    char *whole = file_text(tree, "trace.txt"), *found = read_answer(tree, q, name);
    struct text expected = { 0 };
    const char *line = whole;
    for (int i = 0; i < STEPS; i++, line = strchr(line, '\n') + 1)
        if (q->selected[i] && i >= first && i <= last)
            text_bytes(&expected, line, strchr(line, '\n') + 1 - line);
    if (strcmp(text_string(&expected), found) != 0)
        fail_test("%s/%s has\n%sand not\n%s", q->folder, name, found, text_string(&expected));
    text_free(&expected);
    free(whole);
    free(found);
}

/* The reason's first letter, by instruction and cell; a register counts as its first cell. */
typedef char end_table[STEPS][CELLS];

static int holder(int cell)
{
    return cell < MEMORY ? cell / 16 * 16 : cell;
}

static int first_reader(const struct world *w, const struct question *q, int cell)
{
    int low = cell, high = cell;
    for (int i = 0; cell < MEMORY; i++)
        if (w->steps[i].thread == cell / 16 / REGISTERS)
            return i;
    while (low > MEMORY && w->bytes.items[low - 1].reached)
        low--;
    while (high + 1 < CELLS && w->bytes.items[high + 1].reached)
        high++;
    for (int i = 0; i < q->number; i++)
        if (q->selected[i] && w->steps[i].read_at <= high &&
            w->steps[i].read_at + w->steps[i].read_size > low)
            return i;
    return q->number;
}

static void expect_backward_ends(const struct world *w, const struct question *q, end_table ends)
{
    const struct byte *bytes = w->bytes.items;
    for (const struct byte *byte = bytes; byte < bytes + w->bytes.count; byte++) {
        if (byte->reached && byte->step < 0)
            ends[first_reader(w, q, byte->cell)][holder(byte->cell)] = 'i';
    }
    bool(*fed)[CELLS] = calloc(STEPS, sizeof *fed);
    for (size_t i = 0; i < w->edges.count; i++) {
        const struct byte *to = &bytes[w->edges.items[i].to];
        if (to->reached && !w->edges.items[i].is_address)
            fed[to->step][holder(to->cell)] = true;
    }
    /* Where a register is both written and an input at one instruction, the first is kept. */
    for (const struct byte *byte = bytes; byte < bytes + w->bytes.count; byte++)
        if (byte->reached && byte->step >= 0 && !fed[byte->step][holder(byte->cell)])
            ends[byte->step][holder(byte->cell)] = byte->from_call ? 'o' : 'c';
    free((void *)fed);
}

/* Ends at calls have tests of their own. */
static void expect_forward_ends(const struct world *w, const struct question *q, end_table ends)
{
    const struct byte *bytes = w->bytes.items, *end = bytes + w->bytes.count;
    for (int pass = 0; pass < 2; pass++)
        for (const struct byte *byte = bytes; byte < end; byte++)
            if (byte->step >= q->position && byte->cell != NOWHERE &&
                !w->steps[byte->step].is_call && (pass ? byte : &bytes[byte->replaced])->reached)
                ends[byte->step][holder(byte->cell)] = pass ? 0 : 'o';
    for (int cell = 0; cell < CELLS; cell++)
        if (bytes[w->before[STEPS][cell]].reached)
            ends[STEPS - 1][holder(cell)] = 'l';
}

static void note_end(const struct world *w, const struct question *q, char *line, end_table ends)
{
    int number = (int)strtol(strsep(&line, " "), NULL, 10), thread = w->steps[number].thread;
    char reason = *strsep(&line, " "), *what = strsep(&line, " ");
    int cell = -1, size = 1;
    if (q->forward && reason != 'l' && w->steps[number].is_call)
        return;
    if (reason == 'l' && line)
        thread = (int)strtol(line + strlen("thread "), NULL, 10) - 1;
    for (int i = 0; i < REGISTERS; i++)
        if (!strcmp(what, names[w->x86][i]))
            cell = (thread * REGISTERS + i) * 16;
    if (!strcmp(what, "rax")) /* memcpy's result, which the programs never use */
        return;
    if (cell < 0) {
        cell = (int)strtol(what, &what, 16) - DATA + MEMORY;
        size = (int)strtol(what, NULL, 10);
    }
    assert_in_range(cell + size, size, CELLS);
    for (int i = cell; i < cell + size; i++)
        if (!ends[number][i] || reason != 'i')
            ends[number][i] = reason;
}

static void check_ends(const struct world *w, struct tree *tree, const struct question *q)
{
    end_table *tables = calloc(2, sizeof *tables);
    char *text = read_answer(tree, q, q->addresses ? "ends.txt" : "data-ends.txt"), *rest = text;
    long previous = 0;
    assert_true(*text);
    while (*rest) {
        assert_true(strtol(rest, NULL, 10) >= previous);
        previous = strtol(rest, NULL, 10);
        note_end(w, q, strsep(&rest, "\n"), tables[0]);
    }
    (q->forward ? expect_forward_ends : expect_backward_ends)(w, q, tables[1]);
    for (int i = 0; i < STEPS * CELLS; i++)
        if (tables[0][i / CELLS][i % CELLS] != tables[1][i / CELLS][i % CELLS])
            fail_test("%s: at %d, cell %d ends as %d, not %d", q->folder, i / CELLS, i % CELLS,
                      tables[0][i / CELLS][i % CELLS], tables[1][i / CELLS][i % CELLS]);
    free(text);
    free((void *)tables);
}

static void ask(struct world *w, struct tree *tree)
{
    struct question q = { .forward = pick(w, 2) };
    char what[40], cut[40];
    bool after = pick(w, 2);
    int index = pick(w, 2 * REGISTERS), first = pick(w, STEPS), last = first + pick(w, 60);
    q.number = pick(w, STEPS);
    q.position = q.number + after;
    w->thread = w->steps[q.number].thread;
    q.cell = index < REGISTERS ? reg(w, index) : MEMORY + pick(w, DATA_SIZE - 40);
    q.size = index < REGISTERS ? register_size(index) : 1 + pick(w, 40);
    snprintf(what, sizeof what, "%#x+%d", DATA + q.cell - MEMORY, q.size);
    snprintf(q.folder, sizeof q.folder, "taint/%s/%s%d/%s", q.forward ? "forward" : "backward",
             after ? "after-" : "", q.number, index < REGISTERS ? names[w->x86][index] : what);
    for (int lane = 0; lane < 2; lane++) {
        q.addresses = lane;
        search(w, &q);
        check_lines(tree, &q, lane ? "trace.txt" : "data.txt", 0, STEPS);
        snprintf(cut, sizeof cut, "%s/%d-%d.txt", lane ? "trace" : "data", first, last);
        check_lines(tree, &q, cut, first, last);
        check_ends(w, tree, &q);
    }
}

static void slices_agree_with_the_reference(void **state)
{
    (void)state;
    const char *wanted = getenv("QBDTFS_SEEDS");
    for (unsigned seed = 0; seed < (wanted ? strtoul(wanted, NULL, 10) : SEEDS); seed++) {
        struct world *w = calloc(1, sizeof *w);
        struct tree *tree = make_program(w, seed);
        for (int i = 0; i < QUESTIONS; i++)
            ask(w, tree);
        tree_close(tree);
        array_free(&w->bytes);
        array_free(&w->edges);
        free(w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(slices_agree_with_the_reference) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
