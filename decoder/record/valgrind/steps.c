#include "decoder/record/valgrind/steps.h"

#include "decoder/record/valgrind/channel.h"
#include "decoder/record/valgrind/modules.h"

enum {
    ANCHOR_SPACING = 64 << 10, /* in bytes, which is about a thousand instructions */
    INST_HEAD_SIZE = 24,
    MAX_VALUE_SIZE = 16,
    MAX_ACCESSES = 255,
};

struct staged_access staged_accesses[MAX_STAGED_ACCESSES];

/* What the stream has said so far. */
static struct {
    uint64_t thread_id, block;
    const uint8_t *anchor_due;
} stream;

struct raw_block *step_block(void)
{
    if (!channel.is_closed && !raw_block_has_room(&channel.shared->block))
        channel_send_block();
    if (channel.is_closed)
        return NULL;
    struct raw_block *block = &channel.shared->block;
    /* A block starts with the whole state, so that it can be read when the one before is lost. */
    bool is_new_block = stream.block != channel.blocks;
    if (is_new_block) {
        stream.block = channel.blocks;
        stream.anchor_due = block->records;
        current_thread->needs_upper_halves = true;
    }
    if (is_new_block || stream.thread_id != current_thread->id)
        encode_thread(block, stream.thread_id = current_thread->id);
    channel.fast_end = NULL;
    return block;
}

void step_want_anchor(void)
{
    current_thread->needs_anchor = current_thread->needs_upper_halves = true;
    channel.fast_end = NULL;
}

static void encode_upper_halves(struct raw_block *block, const struct thread *thread,
                                enum registers_type type, uint32_t which)
{
    encode_annotation(block, ANNOTATION_REGISTERS, type, 0, 0);
    for (; which; which &= which - 1) {
        unsigned index = (unsigned)__builtin_ctz(which);
        const uint64_t *half = &thread->upper_halves[2 * index];
        encode_more_register(block, (uint8_t)(STORED_UPPER_HALF + index), half[0], half[1]);
    }
}

static void anchor(struct raw_block *block, struct thread *thread, Addr pc)
{
    thread->registers[SLOT_PC] = pc;
    encode_anchor(block, pc, thread->registers, SLOT_COUNT, thread->vectors);
    if (VECTOR_SIZE > 16 && thread->needs_upper_halves)
        encode_upper_halves(block, thread, REGISTERS_BEFORE_NEXT, UINT32_MAX >> (32 - VECTORS));
    thread->needs_anchor = thread->needs_upper_halves = false;
    stream.anchor_due = block->record_end + ANCHOR_SPACING;
}

bool step_prepare(struct site *site)
{
    struct thread *thread = current_thread;
    if (!thread->is_recorded || channel.is_closed)
        return false;
    uint64_t allowed = channel.shared->instruction_limit - channel.shared->instructions;
    if (!allowed) {
        channel.shared->reached_limit = true;
        channel_close();
        return false;
    }
    struct module *module = site->is_stored ? NULL : module_at(site->pc);
    struct raw_block *block = step_block();
    if (!block)
        return false;
    if (thread->needs_anchor || block->record_end >= stream.anchor_due)
        anchor(block, thread, site->pc);
    if (module) {
        module_add_site(module, site);
        site_mark_stored(site);
        encode_code(block, site->pc, site->code, site->size, 0);
    }
    uint64_t end = (uint64_t)(block->record_end - block->records) +
                   smaller(allowed, RECORDS_PER_BLOCK) * INST_HEAD_SIZE;
    end = smaller(end, (uint64_t)(stream.anchor_due - block->records));
    channel.fast_end = block->records + smaller(end, RECORDS_PER_BLOCK - RECORD_ROOM);
    return true;
}

static inline bool is_ready(struct site *site)
{
    return LIKELY(channel.shared->block.record_end < channel.fast_end && site->is_stored) ||
           step_prepare(site);
}

static void encode_diffs(struct raw_block *block, uint8_t *inst, const guest_state *guest,
                         uint64_t slots)
{
    for (; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctzll(slots);
        uint64_t value = cpu_register(guest, slot);
        if (value != current_thread->registers[slot] && (FLAGS_HAVE_DIFFS || slot != SLOT_FLAGS))
            encode_diff(block, inst, slot, value);
        current_thread->registers[slot] = value;
    }
}

static bool update_half(uint64_t *known, const uint64_t *now)
{
    bool differs = (known[0] ^ now[0]) | (known[1] ^ now[1]);
    known[0] = now[0];
    known[1] = now[1];
    return differs;
}

/* Gives a bit for each register whose upper half changed. */
static uint32_t encode_vector_diffs(struct raw_block *block, uint8_t *inst,
                                    const guest_state *guest, uint32_t vectors)
{
    uint32_t upper_halves = 0;
    for (; vectors; vectors &= vectors - 1) {
        unsigned index = (unsigned)__builtin_ctz(vectors);
        const uint64_t *now = cpu_vector(guest, index);
        if (update_half(&current_thread->vectors[2 * index], now))
            encode_vector_diff(block, inst, index, now[0], now[1]);
        if (VECTOR_SIZE > 16 && update_half(&current_thread->upper_halves[2 * index], now + 2))
            upper_halves |= 1U << index;
    }
    return upper_halves;
}

/* No instruction that is staged this way both reads and writes the same bytes. */
static void encode_fetched(struct raw_block *block, uint8_t *inst,
                           const struct staged_access *whole)
{
    unsigned direction = whole->head & (STAGED_IN_MEMORY - 1), size = (uint16_t)(whole->head >> 16);
    for (unsigned at = 0; at < size && inst[3] < MAX_ACCESSES; at += MAX_VALUE_SIZE) {
        unsigned part = (unsigned)smaller(size - at, MAX_VALUE_SIZE);
        uint64_t value[2] = { 0 };
        VG_(memcpy)(value, program_bytes(whole->address + at), part);
        encode_access(block, inst, access_head_word(direction, 0, part), whole->address + at,
                      value[0], value[1]);
    }
}

void step_encode(const guest_state *guest, struct site *site, unsigned access_count)
{
    struct thread *thread = current_thread;
    struct raw_block block = channel.shared->block;
    uint8_t *inst = encode_inst(&block, true, site->pc, 0);
    encode_diffs(&block, inst, guest, guest ? site->slot_writes : 0);
    inst[1] = (uint8_t)cpu_nzcv(thread->registers[SLOT_FLAGS]);
    uint32_t halves = encode_vector_diffs(&block, inst, guest, guest ? site->vector_writes : 0);
    for (const struct staged_access *access = staged_accesses; access_count--; access++) {
        if (access->head & STAGED_IN_MEMORY)
            encode_fetched(&block, inst, access);
        else if (access->head)
            encode_access(&block, inst, access->head, access->address, access->value[0],
                          access->head >> 16 > 8 ? access->value[1] : 0);
    }
    channel.shared->block.record_end = block.record_end;
    channel.shared->instructions++;
    thread->last_site = site;
    if (!halves)
        return;
    encode_upper_halves(&channel.shared->block, thread, REGISTERS_AFTER_LAST, halves);
    if (!raw_block_has_room(&channel.shared->block))
        channel.fast_end = NULL;
}

void step_list(void *guest, struct site *site, uint64_t access_count)
{
    if (!channel.is_closed && is_ready(site))
        step_encode(cpu_guest(guest), site, (unsigned)access_count);
}

void step_list_unless_repeated(void *guest, struct site *site, uint64_t access_count)
{
    if (current_thread->last_site != site)
        step_list(guest, site, access_count);
}

/*
 * A register that is written gets a diff even if its value stays the same. The records of a site
 * then all have one shape, which makes them quicker to compress, and smaller afterwards.
 */
static inline __attribute__((always_inline)) void list_simple(const guest_state *guest,
                                                              struct site *site, uint64_t address,
                                                              uint64_t value, unsigned slot_count,
                                                              bool writes_flags, bool has_access)
{
    if (!is_ready(site))
        return;
    struct thread *thread = current_thread;
    if (writes_flags)
        thread->registers[SLOT_FLAGS] = cpu_flags(guest);
    uint64_t flags = thread->registers[SLOT_FLAGS];
    struct shared_memory *shared = channel.shared;
    struct raw_block block = { .record_end = shared->block.record_end };
    uint8_t *inst = encode_inst(&block, true, site->pc, cpu_nzcv(flags));
    for (unsigned i = 0; i < slot_count; i++) {
        unsigned slot = site->slots[i];
        encode_diff(&block, inst, slot,
                    thread->registers[slot] = cpu_word(guest, site->offsets[i]));
    }
    if (writes_flags && FLAGS_HAVE_DIFFS)
        encode_diff(&block, inst, SLOT_FLAGS, flags);
    if (has_access)
        encode_access(&block, inst, site->access_head, address, value, 0);
    shared->block.record_end = block.record_end;
    shared->instructions++;
    thread->last_site = site;
}

#define SIMPLE_HELPER(slots, flags, access)                                                        \
    static void list_##slots##flags##access(void *guest, struct site *site, uint64_t address,      \
                                            uint64_t value)                                        \
    {                                                                                              \
        list_simple(cpu_guest(guest), site, address, value, slots, flags, access);                 \
    }
#define SIMPLE_HELPERS(slots)                                                                      \
    SIMPLE_HELPER(slots, 0, 0)                                                                     \
    SIMPLE_HELPER(slots, 0, 1) SIMPLE_HELPER(slots, 1, 0) SIMPLE_HELPER(slots, 1, 1)

SIMPLE_HELPERS(0)
SIMPLE_HELPERS(1)
SIMPLE_HELPERS(2)

step_helper *step_helper_for(unsigned slot_count, bool writes_flags, bool has_access)
{
    static step_helper *const helpers[FAST_SLOTS + 1][2][2] = {
        { { list_000, list_001 }, { list_010, list_011 } },
        { { list_100, list_101 }, { list_110, list_111 } },
        { { list_200, list_201 }, { list_210, list_211 } },
    };
    return helpers[slot_count][writes_flags][has_access];
}
