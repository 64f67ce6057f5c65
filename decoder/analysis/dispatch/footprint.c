#include "decoder/analysis/dispatch/footprint.h"

#include "decoder/analysis/dispatch/origins.h"

enum {
    STACK_BELOW = 1 << 12,
    STACK_ABOVE = 1 << 14,
    RED_ZONE = 128,
    /* The length of an instruction of bytecode is the distance to the next, within these limits. */
    MIN_LENGTH = 16,
    MAX_LENGTH = 64,
};

uint64_t location_of(uint64_t address, uint64_t stack_pointer)
{
    uint64_t offset = address - stack_pointer;
    return offset + STACK_BELOW < STACK_BELOW + STACK_ABOVE ? LOCATION_STACK | (uint32_t)offset
                                                            : address << 8 >> 8;
}

bool step_range_owns(const struct step_range *range, const struct site_rule *rule,
                     const struct candidates *candidates, uint64_t address)
{
    return rule->owner == range->candidate ||
           (candidates->list.items[range->candidate - 1].kind == DISPATCHER_VM &&
            address - range->position < range->length);
}

struct step_range step_range_of(const struct dispatchers *dispatchers,
                                const struct dispatch_step *step)
{
    const struct operation *operation = &dispatchers->operations.items[step->operation];
    uint64_t length = operation->first_next - operation->position;
    return (struct step_range){
        .first = step->first,
        .last = step->last,
        .limit = UINT64_MAX,
        .position = operation->position,
        .fetched = operation->fetched,
        .next = operation->first_next,
        .operation = step->operation,
        .length = length > MIN_LENGTH && length <= MAX_LENGTH ? (uint32_t)length : MIN_LENGTH,
        .ends_call = step->first == operation->first ? operation->first_next == NO_POSITION
                                                     : !operation->transition_count,
        .candidate = operation->candidate
    };
}

bool access_is_transient(const struct trace *trace, const struct step *step, uint64_t address,
                         uint64_t stack_pointer)
{
    enum flow flow = trace_insn(trace, step->site)->flow;
    uint64_t top =
        min_u64(step->before->general[trace->arch->sp], step->after->general[trace->arch->sp]);
    if (flow == FLOW_CALL || flow == FLOW_RETURN)
        return address == top;
    return top < stack_pointer && address < stack_pointer && address + RED_ZONE >= top;
}

static void add_access(struct step_footprint *footprint, const struct trace *trace,
                       const struct step *step, const struct access *access, bool is_write,
                       bool has_fetched)
{
    if (access_is_transient(trace, step, access->address, footprint->stack_pointer))
        return;
    struct touch *touch = footprint->touches, *end = touch + footprint->count;
    while (touch < end && touch->address != access->address)
        touch++;
    if (touch == footprint->touches + STEP_MAX_TOUCHES) {
        footprint->is_whole = false;
        return;
    }
    bool is_known = access->value_known && access->size <= 8;
    if (touch == end) {
        footprint->count++;
        *touch = (struct touch){ .location = location_of(access->address, footprint->stack_pointer),
                                 .address = access->address,
                                 .before = access->value[0],
                                 .size = (uint8_t)min_u64(access->size, UINT8_MAX),
                                 .is_read = !is_write,
                                 .is_known = is_known,
                                 .is_local = true,
                                 .follows_fetch = has_fetched };
    }
    touch->is_local = touch->is_local && location_is(touch->location, LOCATION_STACK) &&
                      step_uses_frame(trace, step);
    if (is_write) {
        touch->is_written = true;
        touch->is_known &= is_known;
        touch->after = access->value[0];
        touch->writer = step->site;
        touch->follows_fetch = has_fetched;
    }
}

/* A pair of registers, or a vector, counts as two words. */
static void add_words(struct step_footprint *footprint, const struct trace *trace,
                      const struct step *step, struct access *access, bool is_write,
                      bool has_fetched)
{
    if (access->size == ACCESS_MAX_VALUE) {
        access->size /= 2;
        add_access(footprint, trace, step, access, is_write, has_fetched);
        access->address += access->size;
        access->value[0] = access->value[1];
    }
    add_access(footprint, trace, step, access, is_write, has_fetched);
}

/* What has happened to the registers so far. */
struct register_use {
    uint64_t read, read_whole, written, after_fetch, known;
    uint64_t before[MAX_REGISTERS];
    uint32_t writers[MAX_REGISTERS];
};

static void use_registers(struct register_use *use, const struct insn *insn, uint32_t site,
                          bool has_fetched)
{
    if (!(insn->traits & INSN_CONSTANT))
        use->read |= insn->general_reads & ~use->written;
    for (unsigned i = 0; i < insn->read_count; i++)
        if (insn->reads[i].slot < MAX_REGISTERS && insn->reads[i].part == PART_64)
            use->read_whole |= 1ULL << insn->reads[i].slot & ~use->written;
    use->written |= insn->general_writes;
    use->after_fetch |= has_fetched ? insn->general_writes : 0;
    for (uint64_t rest = insn->general_writes; rest; rest &= rest - 1)
        use->writers[__builtin_ctzll(rest)] = site;
}

static void add_registers(struct step_footprint *footprint, const struct arch *arch,
                          const struct register_use *use, const struct registers *after)
{
    for (uint64_t rest = (use->read | use->written) & arch_data_registers(arch); rest;
         rest &= rest - 1) {
        unsigned slot = (unsigned)__builtin_ctzll(rest);
        /* The frame pointer of a handler that has not returned is no data. */
        bool is_frame = after->general[slot] >= after->general[arch->sp] &&
                        after->general[slot] < footprint->stack_pointer;
        bool is_written = footprint->is_whole && (use->written >> slot & 1) && !is_frame;
        footprint->touches[footprint->count++] =
            (struct touch){ .location = LOCATION_REGISTER | slot,
                            .before = use->before[slot],
                            .after = after->general[slot],
                            .writer = use->writers[slot],
                            .size = arch->word_size,
                            .is_read = use->read >> slot & 1,
                            .is_written = is_written,
                            .is_known = (!(use->read >> slot & 1) || (use->known >> slot & 1)) &&
                                        (!is_written || registers_know(after, slot)),
                            .is_wide = use->read_whole >> slot & 1,
                            .follows_fetch = use->after_fetch >> slot & 1 };
    }
}

bool step_footprint_read(struct step_footprint *footprint, struct step_reader *reader,
                         const struct candidates *candidates, const struct step_range *range,
                         struct error *error)
{
    const struct trace *trace = reader->trace;
    const uint64_t end = step_range_end(range);
    const struct step *step = NULL;
    struct register_use use = { 0 };
    bool has_fetched = false;
    footprint->count = 0;
    footprint->is_whole = end == range->last + 1;
    for (uint64_t number = range->first, thread = 0; number < end; number++) {
        if (!(step = step_reader_at(reader, number, error)))
            return false;
        if (number == range->first) {
            thread = step->thread;
            footprint->stack_pointer = step->before->general[trace->arch->sp];
            use.known = step->before->known;
            memcpy(use.before, step->before->general, sizeof use.before);
        }
        if (step->thread != thread) {
            footprint->is_whole = false;
            break;
        }
        const struct site_rule *rule = candidates_rule(candidates, step->site);
        has_fetched |= rule->reader == range->candidate;
        use_registers(&use, trace_insn(trace, step->site), step->site, has_fetched);
        struct access access;
        for (unsigned i = 0; i < step->access_count; i++) {
            if (step_access(trace, step, i, DIRECTION_READ, &access) &&
                !step_range_owns(range, rule, candidates, access.address))
                add_words(footprint, trace, step, &access, false, has_fetched);
            if (step_access(trace, step, i, DIRECTION_WRITE, &access))
                add_words(footprint, trace, step, &access, true, has_fetched);
        }
    }
    if (step)
        add_registers(footprint, trace->arch, &use, step->after);
    return true;
}
