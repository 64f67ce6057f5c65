#include "decoder/trace/code.h"

#include "decoder/base/hash.h"
#include "decoder/trace/call.h"

enum { FIRST_BUCKETS = 1 << 16, MANY_BUCKETS = 1 << 20, HOT_SLOTS = (1U << HOT_SLOT_COUNT) - 1 };

/* An instruction that cannot be seen may have used the usual arguments, and saved the link. */
static uint32_t unseen_reads(const struct abi *abi)
{
    const struct arch *arch = abi->arch;
    uint64_t reads = arch->link == NO_SLOT ? 0 : (uint64_t)1 << arch->link;
    for (unsigned i = 0; i < USUAL_ARGUMENTS; i++)
        reads |= (uint64_t)1 << abi->arguments[i];
    return (uint32_t)reads;
}

bool code_open(struct code *code, const struct abi *abi, bool has_vectors, bool has_all_diffs,
               struct error *error)
{
    struct site blank = { .flow = FLOW_UNKNOWN,
                          .size = abi->arch->fixed_size,
                          .first_run = NEVER,
                          .start_since = NEVER,
                          .jump_since = NEVER };
    struct hot_site hot = { .reads = unseen_reads(abi),
                            .flow = FLOW_UNKNOWN,
                            .size = blank.size,
                            .sp_kind = SP_UNWORKABLE,
                            .slow_flags = SLOW_ALWAYS | SLOW_CHANGED };
    *code = (struct code){ .shift = (unsigned)__builtin_ctz(abi->arch->code_unit),
                           .has_vectors = has_vectors,
                           .has_all_diffs = has_all_diffs };
    return (array_append(&code->sites, &blank, 1) && array_append(&code->hot_sites, &hot, 1) &&
            array_add(&code->versions, 1) && array_add(&code->insn_ids, 1) &&
            array_add(&code->text_offsets, 1) && array_add(&code->insns, 1) &&
            array_append(&code->texts, &"?"[0], 2) && array_add(&code->buckets, FIRST_BUCKETS)) ||
           fail_memory(error);
}

void code_close(struct code *code)
{
    array_free(&code->sites);
    array_free(&code->versions);
    array_free(&code->hot_sites);
    array_free(&code->insn_ids);
    array_free(&code->insns);
    array_free(&code->text_offsets);
    map_free(&code->insn_hashes);
    array_free(&code->texts);
    array_free(&code->buckets);
}

void code_saved(struct code *code, struct saved *saved)
{
    saved_array(saved, &code->sites);
    saved_array(saved, &code->versions);
    saved_array(saved, &code->hot_sites);
    saved_array(saved, &code->insn_ids);
    saved_array(saved, &code->insns);
    saved_array(saved, &code->text_offsets);
    saved_array(saved, &code->texts);
    saved_array(saved, &code->buckets);
    saved_value(saved, &code->shift);
}

/* Neighbouring addresses get neighbouring buckets, as they run together. */
static size_t code_bucket(const struct code *code, uint64_t pc)
{
    return ((pc >> code->shift) + hash_number(pc >> 18)) & (code->buckets.count - 1);
}

/* The link that names the newest site at `pc`, or the one that ends its bucket. */
static uint32_t *link_to(const struct code *code, uint64_t pc)
{
    uint32_t *link = &code->buckets.items[code_bucket(code, pc)];
    while (*link && code->sites.items[*link].pc != pc)
        link = &code->sites.items[*link].chain;
    return link;
}

const struct site_version *code_version(const struct code *code, uint32_t id)
{
    const struct site_version *versions = code->versions.items;
    return code->sites.items[id].older
               ? versions + count_while(i, code->versions.count, versions[i].site < id)
               : versions;
}

uint32_t code_find(const struct code *code, uint64_t pc, uint64_t number)
{
    uint32_t id = *link_to(code, pc);
    for (const struct site_version *version; (version = code_version(code, id))->since > number;)
        id = code_version(code, version->much_older)->since > number ? version->much_older
                                                                     : code->sites.items[id].older;
    return id;
}

/* Makes the site the newest at its address. */
static void enter(struct code *code, uint32_t id)
{
    struct site *sites = code->sites.items;
    uint32_t *link = link_to(code, sites[id].pc);
    sites[id].chain = *link ? sites[*link].chain : NO_SITE;
    *link = id;
}

static bool make_room(struct code *code)
{
    if (code->sites.count * (code->buckets.count < MANY_BUCKETS ? 8 : 2) > code->buckets.count) {
        if (!array_add(&code->buckets, code->buckets.count))
            return false;
        memset(code->buckets.items, 0, code->buckets.count * sizeof *code->buckets.items);
        for (uint32_t id = 1; id < code->sites.count; id++)
            enter(code, id);
    }
    return array_reserve(&code->sites, 1) && array_reserve(&code->versions, 1) &&
           array_reserve(&code->hot_sites, 1) && array_add(&code->insn_ids, 1);
}

/* Skew-binary skips, with which code_find() takes logarithmic time however often code changes. */
static void add_version(struct code *code, struct site *site, uint32_t older_id, uint64_t since)
{
    const struct site *older = &code->sites.items[older_id];
    const struct site_version *last = code_version(code, older_id);
    const struct site_version *skip = code_version(code, last->much_older);
    bool even = last->much_older && skip->much_older &&
                last->age - skip->age == skip->age - code_version(code, skip->much_older)->age;
    site->older = older_id;
    code->versions.items[code->versions.count++] =
        (struct site_version){ since, (uint32_t)(site - code->sites.items),
                               even ? skip->much_older : older_id, last->age + 1 };
    site->is_start = older->is_start;
    site->start_since = older->start_since;
    site->only_jumped_to = older->only_jumped_to;
}

uint32_t code_add(struct code *code, uint64_t pc, uint64_t since, struct error *error)
{
    if (code->sites.count > MAX_SITES
            ? !fail_limit(error, "more distinct instructions than the limit of %d", MAX_SITES)
            : !make_room(code) && !fail_memory(error))
        return NO_SITE;
    uint32_t id = (uint32_t)code->sites.count++, older = *link_to(code, pc);
    struct site *sites = code->sites.items;
    struct hot_site *hot_sites = code->hot_sites.items;
    sites[id] = (struct site){ .pc = pc,
                               .flow = FLOW_UNKNOWN,
                               .size = sites->size,
                               .first_run = NEVER,
                               .start_since = NEVER,
                               .jump_since = NEVER };
    hot_sites[code->hot_sites.count++] =
        (struct hot_site){ .pc = pc,
                           .reads = hot_sites->reads,
                           .flow = FLOW_UNKNOWN,
                           .size = sites->size,
                           .sp_kind = SP_UNWORKABLE,
                           .slow_flags = SLOW_ALWAYS | (older ? SLOW_CHANGED : 0) };
    hot_sites[older].slow_flags |= SLOW_CHANGED;
    if (older)
        add_version(code, &sites[id], older, since);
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

static bool are_few(const struct code *code, const struct arch *arch,
                    const struct operand *operands, unsigned count, unsigned most)
{
    bool after_flags = false;
    for (const struct operand *operand = operands; operand < operands + count; operand++) {
        if (operand->slot >= VECTOR_SLOT && !code->has_vectors)
            continue;
        if (operand->slot >= VECTOR_SLOT || operand->part == PART_HIGH_8 || after_flags)
            return false;
        after_flags = operand->slot == arch->flags && arch->has_nzcv;
        if (!after_flags && !most--)
            return false;
    }
    return true;
}

/* Gives the id of an equal instruction, adding it if there is none. 0 if memory ran out. */
static uint32_t share(struct code *code, const struct insn *insn, const char *text)
{
    size_t text_size = strlen(text) + 1;
    uint64_t *known =
        map_add(&code->insn_hashes, hash_bytes(hash_bytes(0, text, text_size), insn, sizeof *insn));
    if (!known)
        return 0;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    if (*known && memcmp(&code->insns.items[*known], insn, sizeof *insn) == 0 &&
        strcmp(code->texts.items + code->text_offsets.items[*known], text) == 0)
        return (uint32_t)*known;
    uint32_t text_offset = (uint32_t)code->texts.count;
    if (!array_append(&code->texts, text, text_size) || !array_reserve(&code->insns, 1) ||
        !array_append(&code->text_offsets, &text_offset, 1))
        return 0;
    code->insns.items[code->insns.count] = *insn;
    *known = code->insns.count++;
    return (uint32_t)*known;
}

bool code_define(struct code *code, uint32_t id, const struct abi *abi, const struct insn *insn,
                 const char *text, struct error *error)
{
    const struct arch *arch = abi->arch;
    struct site *site = &code->sites.items[id];
    if (!(code->insn_ids.items[id] = share(code, insn, text)))
        return fail_memory(error);
    bool decoded = !(insn->traits & INSN_UNDECODED);
    bool loads_link = arch->link != NO_SLOT && (insn->traits & INSN_LOADS) &&
                      (insn->general_writes >> arch->link & 1);
    struct hot_site *hot = &code->hot_sites.items[id];
    hot->size = site->size = insn->size;
    hot->flow = site->flow = decoded ? insn->flow : FLOW_UNKNOWN;
    hot->sp_kind = decoded ? insn->sp.kind : SP_UNWORKABLE;
    /* Zeroing a register by exclusive-or with itself is no use of what it held. */
    uint64_t used = insn->traits & INSN_CONSTANT ? 0 : insn->general_reads;
    uint64_t named = insn->general_reads | insn->general_writes;
    hot->reads = decoded ? (used & HOT_SLOTS) | (named & NAMES_SLOT_31) : unseen_reads(abi);
    hot->writes = (insn->general_writes & HOT_SLOTS) | (loads_link ? LINK_LOADED : 0);
    hot->has_few_operands = are_few(code, arch, insn->reads, insn->read_count, FEW_READS) &&
                            are_few(code, arch, insn->writes, insn->write_count, FEW_WRITES);
    bool is_plain = hot->has_few_operands &&
                    (code->has_all_diffs || find_sp_step(arch, &insn->sp, &hot->sp_step)) &&
                    (hot->flow <= FLOW_BRANCH || (hot->flow == FLOW_JUMP && !hot->sp_kind &&
                                                  !(insn->traits & INSN_CONDITIONAL))) &&
                    named == (used | insn->general_writes) &&
                    !(code->has_vectors && (insn->vector_reads | insn->vector_writes));
    hot->slow_flags =
        (hot->slow_flags & (SLOW_START | SLOW_CHANGED)) | (is_plain ? 0 : SLOW_ALWAYS) |
        (hot->flow == FLOW_SYSCALL ? SLOW_START : 0) |
        (named >> arch->flags & 1 ? SLOW_NAMES_FLAGS : 0) |
        (!arch->has_nzcv || (insn->general_writes >> arch->flags & 1) ? 0 : SLOW_NZCV);
    return true;
}

void code_finish(struct code *code)
{
    map_free(&code->insn_hashes);
    for (size_t id = 0; id < code->sites.count; id++) {
        code->sites.items[id].runs += code->hot_sites.items[id].runs;
        code->hot_sites.items[id].runs = 0;
    }
}

void code_rewind(struct code *code)
{
    for (size_t id = 0; id < code->sites.count; id++) {
        struct hot_site *hot = &code->hot_sites.items[id];
        code->sites.items[id].runs = hot->runs = hot->next[0] = hot->next[1] = 0;
    }
}
