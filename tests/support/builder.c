#include "tests/support/builder.h"

#include <stdlib.h>
#include <zstd.h>

#include "decoder/base/bytes.h"

enum { LITTER = 0xa5, IMAGE_PIECE = 60000 };

static void put(struct text *out, uint64_t value, unsigned size)
{
    uint8_t bytes[8];
    store_le64(bytes, value);
    text_bytes(out, bytes, size);
}

static void pad(struct text *out, size_t size)
{
    text_repeat(out, (char)LITTER, size);
}

/* Two bytes, padding, and a 64-bit field: how most records start. */
static void put_head(struct builder *b, unsigned kind, unsigned second, uint64_t address)
{
    put(&b->records, kind | second << 8, 2);
    pad(&b->records, 6);
    put(&b->records, address, 8);
}

static unsigned register_count(const struct builder *b)
{
    return b->recipe.x86 ? 18 : SLOT_COUNT;
}

static unsigned least_version(unsigned flags)
{
    return flags & WITH_MEMORY_IMAGE ? 9
           : flags & WITH_CALL_META  ? 8
           : flags & WITH_VECTORS    ? 7
           : flags & WITH_OLD_VALUES ? 6
           : flags & WITH_PC_DELTA   ? 5
                                     : 4;
}

struct builder *builder_new(struct recipe recipe)
{
    struct builder *b = calloc(1, sizeof *b);
    if (!b)
        abort();
    b->flags = (WITH_USUAL | recipe.with) & ~(recipe.without | (recipe.x86 ? WITH_NZCV : 0));
    recipe.version = recipe.version ? recipe.version : least_version(b->flags);
    recipe.anchor_every = recipe.anchor_every ? recipe.anchor_every : 1024;
    recipe.base = recipe.base ? recipe.base : FIRST_PC;
    recipe.module = recipe.module ? recipe.module : "built";
    b->recipe = recipe;
    b->cpu.pc = recipe.base;
    b->cpu.x[recipe.x86 ? RSP : SP] = FIRST_SP;
    b->cpu.until_anchor = recipe.anchor_every == NO_ANCHORS ? NO_ANCHORS : 0;
    return b;
}

void builder_free(struct builder *b)
{
    text_free(&b->records);
    text_free(&b->threads);
    text_free(&b->returns);
    map_free(&b->code);
    free(b);
}

static size_t put_frame(struct text *file, ZSTD_CCtx *context, const char *bytes, size_t size)
{
    size_t most = ZSTD_compressBound(size);
    if (!text_reserve(file, most))
        abort();
    size_t packed = ZSTD_compress2(context, file->data + file->length, most, bytes, size);
    if (ZSTD_isError(packed))
        abort();
    file->length += packed;
    return packed;
}

static void put_blocks(struct text *file, ZSTD_CCtx *context, const char *records, size_t size,
                       size_t block_size)
{
    struct text index = { 0 };
    for (size_t at = 0; at < size; at += block_size) {
        size_t part = min_u64(block_size, size - at);
        put(&index, at, 8);
        put(&index, file->length, 8);
        put(&index, part, 4);
        put(&index, put_frame(file, context, records + at, part), 4);
    }
    size_t count = index.length / 24;
    put(&index, file->length, 8);
    put(&index, count, 4);
    put(&index, 0x51424249, 4);
    text_bytes(file, index.data, index.length);
    text_free(&index);
}

struct text pack_trace(const void *header, const void *records, size_t size, size_t block_size)
{
    struct text file = { 0 };
    uint64_t flags = load_le64((const uint8_t *)header + 0x30);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        abort();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    text_bytes(&file, header, BUILT_HEADER_SIZE);
    if (flags & WITH_BLOCKS)
        put_blocks(&file, context, records, size, block_size ? block_size : 1 << 20);
    else if (flags & WITH_ONE_FRAME)
        put_frame(&file, context, records, size);
    else if (size)
        text_bytes(&file, records, size);
    ZSTD_freeCCtx(context);
    if (file.failed)
        abort();
    return file;
}

struct text builder_file(const struct builder *b)
{
    const struct recipe *recipe = &b->recipe;
    uint8_t header[BUILT_HEADER_SIZE] = "TDBQ";
    header[0x04] = (uint8_t)recipe->version;
    header[0x08] = recipe->x86 ? 2 : 1;
    header[0x0c] = (uint8_t)register_count(b);
    store_le64(header + 0x10, recipe->base);
    store_le64(header + 0x18, recipe->slide);
    store_le64(header + 0x20, recipe->base);
    store_le64(header + 0x28, recipe->base + 0x100000);
    store_le64(header + 0x30, b->flags);
    memcpy(header + 0x38, recipe->module, strnlen(recipe->module, 256));
    header[0x138] = recipe->os < 0 ? 0 : recipe->os ? (uint8_t)recipe->os : 3;
    if (b->records.failed)
        abort();
    return pack_trace(header, b->records.data, b->records.length, recipe->block_size);
}

static void put_anchor(struct builder *b, uint64_t pc)
{
    struct cpu *cpu = &b->cpu;
    put_head(b, 1, LITTER, pc);
    for (unsigned slot = 0; slot < register_count(b); slot++)
        put(&b->records, slot == (b->recipe.x86 ? RIP : PC) ? cpu->pc : cpu->x[slot], 8);
    for (unsigned i = 0; i < 64 && (b->flags & WITH_VECTORS); i++)
        put(&b->records, b->recipe.official ? cpu->v[i / 2][i % 2] : cpu->v[i % 32][i / 32], 8);
}

void build_anchor(struct builder *b)
{
    put_anchor(b, b->cpu.pc);
    b->cpu.until_anchor = b->recipe.anchor_every;
    int64_t distance = (int64_t)(b->cpu.pc - b->cpu.previous_pc);
    if (!b->recipe.official || b->recipe.version >= 9 || distance != (int16_t)distance)
        b->cpu.previous_pc = b->cpu.pc;
}

void build_code(struct builder *b, uint64_t pc, const void *bytes, unsigned size)
{
    put_head(b, 6, size, pc);
    text_bytes(&b->records, bytes, size);
}

void build_event(struct builder *b, unsigned event, uint64_t address, uint64_t site)
{
    put_head(b, 3, event, address);
    put(&b->records, site, 8);
}

static uint64_t argument(const struct builder *b, unsigned number, bool of_syscall)
{
    const unsigned x86[] = { RDI, RSI, RDX, of_syscall ? R10 : RCX, R8, R9, RAX, RAX };
    return b->cpu.x[b->recipe.x86 ? x86[number] : number];
}

void build_svc(struct builder *b, uint64_t number)
{
    put_head(b, 4, LITTER, b->cpu.pc);
    put(&b->records, number, 8);
    for (unsigned i = 0; i < 6; i++)
        put(&b->records, argument(b, i, true), 8);
}

void build_image(struct builder *b, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += IMAGE_PIECE) {
        size_t part = min_u64(IMAGE_PIECE, size - at);
        put(&b->records, 9, 2);
        put(&b->records, 24 + part, 2);
        put(&b->records, at / IMAGE_PIECE, 4);
        put(&b->records, address + at, 8);
        put(&b->records, part, 4);
        pad(&b->records, 4);
        text_bytes(&b->records, (const char *)bytes + at, part);
    }
}

void build_raw(struct builder *b, const void *bytes, size_t size)
{
    text_bytes(&b->records, bytes, size);
}

void builder_switch(struct builder *b, uint64_t id)
{
    struct cpu *others = (struct cpu *)b->threads.data, was = b->cpu;
    size_t count = b->threads.length / sizeof was;
    for (size_t i = 0; i < count; i++)
        if (others[i].thread == id) {
            b->cpu = others[i];
            others[i] = was;
            return;
        }
    b->cpu.thread = id;
    if (!b->count || was.thread == id)
        return;
    text_bytes(&b->threads, &was, sizeof was);
    b->cpu.x[b->recipe.x86 ? RSP : SP] = FIRST_SP + (count + 1) * 0x1000000;
    b->cpu.previous_pc = b->cpu.pc;
    b->cpu.until_anchor = b->recipe.anchor_every == NO_ANCHORS ? NO_ANCHORS : 0;
}

void build_thread(struct builder *b, uint64_t id)
{
    put_head(b, 2, LITTER, id);
    builder_switch(b, id);
}

static void put_code_once(struct builder *b, const struct built_step *step)
{
    uint8_t word[8];
    store_le64(word, step->word);
    const uint8_t *bytes = step->bytes ? (const uint8_t *)step->bytes : word;
    unsigned size = step->bytes ? step->size : 4;
    uint64_t digest = size, *known = map_add(&b->code, b->cpu.pc);
    if (!known)
        abort();
    for (unsigned i = 0; i < size; i++)
        digest = digest * 257 + bytes[i];
    if (*known == digest)
        return;
    *known = digest;
    build_code(b, b->cpu.pc, bytes, size);
}

/* Changes the state, and returns the step with only what the trace is to show of it. */
static struct built_step execute(struct builder *b, const struct built_step *step)
{
    struct cpu *cpu = &b->cpu;
    struct built_step shown = *step;
    bool official = b->recipe.official, diffs = b->flags & WITH_DIFFS;
    for (unsigned i = 0; i < COUNT_OF(step->set); i++) {
        const struct step_register *set = &step->set[i], *vector = &step->vectors[i];
        if (set->used) {
            shown.set[i].used = diffs && set->slot != NZCV &&
                                !(official && (set->slot == SP || cpu->x[set->slot] == set->value));
            cpu->x[set->slot] = set->value;
        }
        if (vector->used) {
            shown.vectors[i].used = diffs && (b->flags & WITH_VECTORS);
            cpu->v[vector->slot][0] = vector->value;
            cpu->v[vector->slot][1] = vector->high;
        }
        if (!(b->flags & WITH_MEMORY))
            shown.memory[i].type = 0;
    }
    cpu->pc = step->to ? step->to : cpu->pc + (step->bytes ? step->size : 4);
    return shown;
}

static void put_diffs(struct text *out, const struct step_register diffs[4], bool vectors)
{
    for (const struct step_register *diff = diffs; diff < diffs + 4; diff++)
        if (diff->used) {
            put(out, diff->slot, 1);
            pad(out, 7);
            put(out, diff->value, 8);
            put(out, diff->high, vectors ? 8 : 0);
        }
}

static void put_access(struct builder *b, const struct step_access *access)
{
    put(&b->records, access->type | access->flags << 8 | access->size << 16, 4);
    pad(&b->records, 4);
    const uint64_t fields[] = { access->address, access->value, access->high, access->old,
                                access->old_high };
    for (unsigned i = 0; i < (b->flags & WITH_OLD_VALUES ? 5U : 3U); i++)
        put(&b->records, fields[i], 8);
}

static void put_inst(struct builder *b, const struct built_step *step, uint64_t pc)
{
    struct text *out = &b->records;
    bool delta = b->flags & WITH_PC_DELTA;
    unsigned diffs = 0, vectors = 0, accesses = 0;
    for (unsigned i = 0; i < COUNT_OF(step->set); i++) {
        diffs += step->set[i].used;
        vectors += step->vectors[i].used;
        accesses += step->memory[i].type != 0;
    }
    unsigned flags = (b->flags & WITH_NZCV ? (unsigned)(b->cpu.x[NZCV] >> 28) & 15 : 0) |
                     (b->flags & WITH_HINTS ? step->hint << 4 : 0);
    put(out, flags << 8 | diffs << 16 | accesses << 24, 4);
    pad(out, delta ? 0 : 4);
    put(out, delta ? pc - b->cpu.previous_pc : pc, delta ? 2 : 8);
    if (b->flags & WITH_VECTORS) {
        put(out, vectors, 1);
        pad(out, delta ? 1 : 7);
    }
    put_diffs(out, step->set, false);
    put_diffs(out, step->vectors, true);
    for (unsigned i = 0; i < COUNT_OF(step->memory); i++)
        if (step->memory[i].type)
            put_access(b, &step->memory[i]);
}

void build_step(struct builder *b, const struct built_step *step)
{
    struct cpu *cpu = &b->cpu;
    uint64_t pc = cpu->pc;
    if ((b->flags & WITH_CODE) && !step->no_code)
        put_code_once(b, step);
    if (!cpu->until_anchor)
        build_anchor(b);
    int64_t distance = (int64_t)(pc - cpu->previous_pc);
    bool forced = (b->flags & WITH_PC_DELTA) && distance != (int16_t)distance;
    if (forced && !b->recipe.official)
        put_anchor(b, pc);
    struct built_step shown = execute(b, step);
    if (forced && b->recipe.official)
        put_anchor(b, pc);
    if (forced)
        cpu->previous_pc = pc;
    put_inst(b, &shown, pc);
    cpu->previous_pc = pc;
    cpu->until_anchor -= cpu->until_anchor > 0;
    b->count++;
}

static void put_padded(struct text *out, const char *bytes, size_t size)
{
    text_bytes(out, bytes, size);
    text_repeat(out, 0, 4 - size % 4);
}

static void put_api(struct builder *b, const struct outside_call *call)
{
    struct text *out = &b->records;
    unsigned strings = 0;
    while (strings < COUNT_OF(call->strings) && call->strings[strings].bytes)
        strings++;
    uint64_t counts = call->argument_count | strings << 8, api = call->api;
    put(out,
        7 | (b->flags & WITH_CALL_META ? counts << 8 | api << 32
                                       : (api & 0xff) << 8 | counts << 16),
        8);
    put(out, b->cpu.previous_pc, 8);
    put(out, call->target, 8);
    for (unsigned i = 0; i < 8; i++)
        put(out, argument(b, i, false), 8);
    for (const struct captured *at = call->strings; at < call->strings + strings; at++) {
        size_t size = at->size ? at->size : strlen(at->bytes);
        put(out, at->argument | size << 8 | at->flags << 16, 4);
        put_padded(out, at->bytes, size);
    }
}

static void put_objc(struct builder *b, const struct outside_call *call)
{
    struct text *out = &b->records;
    const char *selector = call->selector ? call->selector : "";
    size_t length = strnlen(call->class_name, 48);
    put(out, 5 | strlen(selector) << 16, 8);
    put(out, b->cpu.previous_pc, 8);
    put(out, argument(b, 0, false), 8);
    put(out, argument(b, 1, false), 8);
    text_bytes(out, call->class_name, length);
    text_repeat(out, 0, 48 - length);
    if (b->flags & WITH_CALL_META)
        put_padded(out, selector, strlen(selector));
}

void build_leave(struct builder *b, const struct outside_call *call)
{
    if (call->class_name)
        put_objc(b, call);
    if (call->api)
        put_api(b, call);
    build_event(b, 3, call->target, b->cpu.previous_pc);
}

static void put_result(struct builder *b, unsigned source, const struct outside_call *call,
                       uint64_t site)
{
    put(&b->records, 8 | source << 8 | 64ULL << 48, 8);
    const uint64_t fields[] = { call->api,   site,        call->target,  b->cpu.pc,
                                b->cpu.x[0], b->cpu.x[1], b->cpu.x[NZCV] };
    for (unsigned i = 0; i < COUNT_OF(fields); i++)
        put(&b->records, fields[i], 8);
}

void build_come_back(struct builder *b, const struct outside_call *call, uint64_t site,
                     uint64_t resume)
{
    b->cpu.pc = resume;
    b->cpu.x[0] = call->result;
    if (b->recipe.x86) {
        b->cpu.x[RSP] += 8;
        b->returns.length -= min_u64(b->returns.length, 8);
    }
    build_event(b, 4, resume, 0);
    if ((b->flags & WITH_CALL_META) && call->api)
        put_result(b, 7, call, site);
    if ((b->flags & WITH_CALL_META) && call->class_name)
        put_result(b, 5, call, site);
    if (!call->no_anchor)
        b->cpu.until_anchor = 0;
}
