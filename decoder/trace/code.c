#include "decoder/trace/code.h"

#include "decoder/base/hash.h"
#include "decoder/trace/call.h"

enum { FIRST_BUCKETS = 1 << 16, STRIDE_SLOTS = (1U << STRIDE_SLOT_COUNT) - 1 };

/* An instruction that cannot be seen may have used the usual arguments, and saved the link. */
static uint32_t unseen_reads(const struct arch *arch)
{
    uint64_t reads = arch->link == NO_SLOT ? 0 : (uint64_t)1 << arch->link;
    for (unsigned i = 0; i < USUAL_ARGUMENTS; i++)
        reads |= (uint64_t)1 << arch->arguments[i];
    return (uint32_t)reads;
}

bool code_open(struct code *code, const struct arch *arch, bool has_vectors, struct error *error)
{
    bool fixed_size = arch->id == ARCH_AARCH64;
    struct spot blank = { .flow = FLOW_UNKNOWN,
                          .size = fixed_size ? 4 : 0,
                          .first_run = NEVER,
                          .start_since = NEVER,
                          .jump_since = NEVER };
    struct stride stride = { .reads = unseen_reads(arch),
                             .flow = FLOW_UNKNOWN,
                             .size = blank.size,
                             .sp_kind = SP_UNWORKABLE,
                             .bars = BAR_DASH | BAR_CHANGED };
    *code = (struct code){ .shift = fixed_size ? 2 : 0, .has_vectors = has_vectors };
    return (array_append(&code->spots, &blank, 1) && array_append(&code->strides, &stride, 1) &&
            array_add(&code->insns, 1) && array_append(&code->texts, &"?"[0], 2) &&
            array_add(&code->buckets, FIRST_BUCKETS)) ||
           fail_memory(error);
}

void code_close(struct code *code)
{
    array_free(&code->spots);
    array_free(&code->strides);
    array_free(&code->insns);
    array_free(&code->texts);
    array_free(&code->buckets);
}

void code_saved(struct code *code, struct saved *saved)
{
    saved_array(saved, &code->spots);
    saved_array(saved, &code->strides);
    saved_array(saved, &code->insns);
    saved_array(saved, &code->texts);
    saved_array(saved, &code->buckets);
    saved_value(saved, &code->shift);
}

/* Neighbouring addresses get neighbouring buckets, as they run together. */
static size_t code_bucket(const struct code *code, uint64_t pc)
{
    return ((pc >> code->shift) + hash_number(pc >> 18)) & (code->buckets.count - 1);
}

/* The link that names the newest spot at `pc`, or the one that ends its bucket. */
static uint32_t *link_to(const struct code *code, uint64_t pc)
{
    uint32_t *link = &code->buckets.items[code_bucket(code, pc)];
    while (*link && code->spots.items[*link].pc != pc)
        link = &code->spots.items[*link].chain;
    return link;
}

uint32_t code_find(const struct code *code, uint64_t pc, uint64_t number)
{
    const struct spot *spots = code->spots.items;
    uint32_t id = *link_to(code, pc);
    while (spots[id].since > number)
        id = spots[spots[id].much_older].since > number ? spots[id].much_older : spots[id].older;
    return id;
}

/* Makes the spot the newest at its address. */
static void enter(struct code *code, uint32_t id)
{
    struct spot *spots = code->spots.items;
    uint32_t *link = link_to(code, spots[id].pc);
    spots[id].chain = *link ? spots[*link].chain : NO_SPOT;
    *link = id;
}

static bool make_room(struct code *code)
{
    if (code->spots.count * 8 > code->buckets.count) {
        if (!array_add(&code->buckets, code->buckets.count))
            return false;
        memset(code->buckets.items, 0, code->buckets.count * sizeof *code->buckets.items);
        for (uint32_t id = 1; id < code->spots.count; id++)
            enter(code, id);
    }
    return array_reserve(&code->spots, 1) && array_reserve(&code->strides, 1) &&
           array_add(&code->insns, 1);
}

/* Skew-binary skips, with which code_find() takes logarithmic time however often code changes. */
static void succeed(struct spot *spots, struct spot *spot, uint32_t older_id)
{
    const struct spot *older = &spots[older_id], *skip = &spots[older->much_older];
    bool even = older->age - skip->age == skip->age - spots[skip->much_older].age;
    spot->older = older_id;
    spot->much_older = even ? skip->much_older : older_id;
    spot->age = older->age + 1;
    spot->is_start = older->is_start;
    spot->start_since = older->start_since;
    spot->only_jumped_to = older->only_jumped_to;
}

uint32_t code_add(struct code *code, uint64_t pc, uint64_t since, struct error *error)
{
    if (code->spots.count > MAX_SPOTS
            ? !fail_limit(error, "more distinct instructions than the limit of %d", MAX_SPOTS)
            : !make_room(code) && !fail_memory(error))
        return NO_SPOT;
    uint32_t id = (uint32_t)code->spots.count++, older = *link_to(code, pc);
    struct spot *spots = code->spots.items;
    struct stride *strides = code->strides.items;
    spots[id] = (struct spot){ .pc = pc,
                               .since = older ? since : 0,
                               .flow = FLOW_UNKNOWN,
                               .size = spots->size,
                               .first_run = NEVER,
                               .start_since = NEVER,
                               .jump_since = NEVER,
                               .age = 1 };
    strides[code->strides.count++] =
        (struct stride){ .pc = pc,
                         .reads = strides->reads,
                         .flow = FLOW_UNKNOWN,
                         .size = spots->size,
                         .sp_kind = SP_UNWORKABLE,
                         .bars = BAR_DASH | (older ? BAR_CHANGED : 0) };
    strides[older].bars |= BAR_CHANGED;
    if (older)
        succeed(spots, &spots[id], older);
    enter(code, id);
    return id;
}

/* False unless the instruction leaves the stack pointer alone, or adds a small constant to it. */
static bool find_sp_step(const struct arch *arch, const struct sp_rule *rule, int16_t *step)
{
    bool steps = (rule->kind == SP_ADD || rule->kind == SP_SUBTRACT) && rule->base == arch->sp &&
                 rule->index == NO_SLOT && rule->constant > INT16_MIN &&
                 rule->constant <= INT16_MAX;
    *step = (int16_t)(!steps ? 0 : rule->kind == SP_ADD ? rule->constant : -rule->constant);
    return steps || rule->kind == SP_UNTOUCHED;
}

bool code_define(struct code *code, uint32_t id, const struct arch *arch, const struct insn *insn,
                 const char *text, struct error *error)
{
    struct spot *spot = &code->spots.items[id];
    uint32_t text_offset = (uint32_t)code->texts.count;
    if (!array_append(&code->texts, text, strlen(text) + 1))
        return fail_memory(error);
    bool decoded = !(insn->traits & INSN_UNDECODED);
    bool loads_link = arch->link != NO_SLOT && (insn->traits & INSN_LOADS) &&
                      (insn->general_writes >> arch->link & 1);
    code->insns.items[id] = *insn;
    spot->text = text_offset;
    struct stride *stride = &code->strides.items[id];
    stride->size = spot->size = insn->size;
    stride->flow = spot->flow = decoded ? insn->flow : FLOW_UNKNOWN;
    stride->sp_kind = decoded ? insn->sp.kind : SP_UNWORKABLE;
    stride->reads = decoded ? insn->general_reads & STRIDE_SLOTS : unseen_reads(arch);
    stride->writes = (insn->general_writes & STRIDE_SLOTS) | (loads_link ? LINK_LOADED : 0);
    bool dashes = find_sp_step(arch, &insn->sp, &stride->sp_step) && stride->flow <= FLOW_BRANCH &&
                  !(code->has_vectors && (insn->vector_reads | insn->vector_writes));
    stride->bars =
        (stride->bars & (BAR_START | BAR_CHANGED)) | (dashes ? 0 : BAR_DASH) |
        (arch->id != ARCH_AARCH64 || (insn->general_writes >> arch->flags & 1) ? 0 : BAR_NZCV);
    /* Zeroing a register by exclusive-or with itself is no use of what it held. */
    if (insn->traits & INSN_CONSTANT)
        stride->reads = 0;
    return true;
}

void code_count_runs(struct code *code)
{
    for (size_t id = 0; id < code->spots.count; id++) {
        code->spots.items[id].runs += code->strides.items[id].runs;
        code->strides.items[id].runs = 0;
    }
}

void code_rewind(struct code *code)
{
    for (size_t id = 0; id < code->spots.count; id++) {
        struct stride *stride = &code->strides.items[id];
        code->spots.items[id].runs = stride->runs = stride->next[0] = stride->next[1] = 0;
    }
}
