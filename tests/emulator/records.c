#include "tests/emulator/records.h"

#include <string.h>

enum { IMAGE_PIECE = 32768, MAX_STRING = 255, HINT_CALL = 1, HINT_RETURN = 2, HINT_JUMP = 4 };

static bool has(const struct records *records, enum trace_flag flag)
{
    return records->machine->settings->flags & flag;
}

static bool is_official(const struct records *records)
{
    return records->machine->settings->is_official;
}

/* The 16 bytes with which most records start. */
static void put_head(struct records *records, enum kind kind, uint64_t detail, uint64_t address)
{
    put_number(&records->out, kind | detail << 8, 4);
    put_padding(&records->out, 4);
    put_number(&records->out, address, 8);
}

static void write_image(struct records *records)
{
    const struct machine *machine = records->machine;
    const Elf64_Phdr *data = &machine->data;
    for (uint64_t at = 0; at < data->p_filesz; at += IMAGE_PIECE) {
        uint64_t size = data->p_filesz - at < IMAGE_PIECE ? data->p_filesz - at : IMAGE_PIECE;
        put_number(&records->out, KIND_IMAGE | (24 + size) << 16 | at / IMAGE_PIECE << 32, 8);
        put_number(&records->out, machine->settings->base + data->p_vaddr + at, 8);
        put_number(&records->out, size, 8);
        put_bytes(&records->out, machine->image + data->p_vaddr + at, size);
    }
}

void records_open(struct records *records, const struct machine *machine)
{
    *records = (struct records){ .machine = machine,
                                 .known_code = allocate(IMAGE_SIZE * sizeof(uint32_t)) };
    container_open(&records->out, machine);
    if (has(records, WITH_IMAGE))
        write_image(records);
    put_head(records, KIND_THREAD, 0, machine->settings->thread);
}

/* QBDITrace has the vectors as pairs, and counts the next delta from the last instruction. */
void write_anchor(struct records *records, const struct cpu *cpu, uint64_t pc)
{
    put_head(records, KIND_ANCHOR, 0, pc);
    put_bytes(&records->out, cpu->general, records->machine->slot_count * sizeof *cpu->general);
    for (int i = 0; has(records, WITH_VECTORS) && i < 2 * VECTORS; i++)
        put_number(&records->out,
                   is_official(records) ? cpu->vectors[i / 2][i % 2]
                                        : cpu->vectors[i % VECTORS][i / VECTORS],
                   8);
    records->since_anchor = 0;
    if (!is_official(records))
        records->last_pc = pc;
}

void write_event(struct records *records, enum event event, uint64_t address, uint64_t site)
{
    put_head(records, KIND_EVENT, event, address);
    put_number(&records->out, site, 8);
}

static void write_new_code(struct records *records, uint64_t pc, unsigned size)
{
    const struct machine *machine = records->machine;
    uint32_t *known = &records->known_code[pc - machine->settings->base];
    uint32_t now = machine->is_x86 ? 1 : machine_word(machine, pc);
    if (!has(records, WITH_CODE) || *known == now)
        return;
    *known = now;
    put_head(records, KIND_CODE, size, pc);
    put_bytes(&records->out, machine_bytes(machine, pc), size);
}

/* QBDITrace writes the code between a load-exclusive and its store only when the store comes. */
static void write_code(struct records *records, uint64_t pc, unsigned size)
{
    enum { CLASS_MASK = 0x3fc00000, STORE_EXCLUSIVE = 0x08000000, LOAD_EXCLUSIVE = 0x08400000 };
    const struct machine *machine = records->machine;
    uint32_t class =
        machine->is_x86 || !is_official(records) ? 0 : machine_word(machine, pc) & CLASS_MASK;
    if (records->is_in_exclusive && class != STORE_EXCLUSIVE &&
        records->deferred_count < MAX_DEFERRED) {
        records->deferred_code[records->deferred_count++] = pc;
        return;
    }
    while (records->deferred_count)
        write_new_code(records, records->deferred_code[--records->deferred_count], 4);
    records->is_in_exclusive = class == LOAD_EXCLUSIVE;
    write_new_code(records, pc, size);
}

/* QBDITrace misses the returns that authenticate their address. */
static unsigned branch_hint(const struct records *records, uint64_t pc)
{
    if (records->machine->is_x86 || !has(records, WITH_HINTS))
        return 0;
    uint32_t word = machine_word(records->machine, pc), any_register = word & 0xfffffc00;
    if (word >> 26 == 0x25 || any_register == 0xd63f0000)
        return HINT_CALL;
    if (any_register == 0xd65f0000 || (!is_official(records) && (word | 0x400) == 0xd65f0fff))
        return HINT_RETURN;
    return word >> 26 == 5 || any_register == 0xd61f0000 ? HINT_JUMP : 0;
}

/* On AArch64 the flags have no diff, and QBDITrace gives none to the stack pointer either. */
static uint64_t changed_slots(const struct records *records, const struct cpu *before,
                              const struct cpu *after)
{
    const struct machine *machine = records->machine;
    int count = machine->is_x86 ? machine->slot_count : is_official(records) ? 31 : 32;
    uint64_t changed = 0;
    for (int i = 0; has(records, WITH_DIFFS) && i < count; i++)
        changed |= (uint64_t)(i != machine->pc_slot && before->general[i] != after->general[i])
                   << i;
    return changed;
}

static uint64_t changed_vectors(const struct records *records, const struct cpu *before,
                                const struct cpu *after)
{
    uint64_t changed = 0;
    for (int i = 0; has(records, WITH_VECTORS) && i < VECTORS; i++)
        changed |= (uint64_t)(memcmp(before->vectors[i], after->vectors[i], 16) != 0) << i;
    return changed;
}

static void put_effects(struct records *records, const struct step *step, const struct cpu *after,
                        uint64_t slots, uint64_t vectors)
{
    struct container *out = &records->out;
    for (; slots; slots &= slots - 1) {
        put_number(out, __builtin_ctzll(slots), 1);
        put_padding(out, 7);
        put_number(out, after->general[__builtin_ctzll(slots)], 8);
    }
    for (; vectors; vectors &= vectors - 1) {
        put_number(out, __builtin_ctzll(vectors), 8);
        put_bytes(out, after->vectors[__builtin_ctzll(vectors)], 16);
    }
    for (unsigned i = 0; i < step->access_count; i++) {
        const struct access *access = &step->accesses[i];
        put_number(out, access->direction | access->size << 16, 4);
        put_padding(out, 4);
        put_number(out, access->address, 8);
        put_bytes(out, access->value, sizeof access->value);
        if (has(records, WITH_OLD_VALUES))
            put_bytes(out, access->old, sizeof access->old);
    }
}

void write_instruction(struct records *records, const struct step *step, const struct cpu *after)
{
    const struct machine *machine = records->machine;
    struct container *out = &records->out;
    uint64_t pc = step->before.general[machine->pc_slot], delta = pc - records->last_pc;
    write_code(records, pc, step->size);
    /* The anchor with which QBDITrace bridges a long jump holds the state after the instruction. */
    if (has(records, WITH_DELTAS) && delta != (uint64_t)(int16_t)delta) {
        write_anchor(records, is_official(records) ? after : &step->before, pc);
        delta = 0;
    }
    uint64_t slots = changed_slots(records, &step->before, after);
    uint64_t vectors = changed_vectors(records, &step->before, after);
    uint64_t nzcv = has(records, WITH_NZCV) ? after->general[NZCV_SLOT] >> 28 & 15 : 0;
    put_number(out, KIND_INST | (nzcv | branch_hint(records, pc) << 4) << 8, 2);
    put_number(out, __builtin_popcountll(slots) | step->access_count << 8, 2);
    if (!has(records, WITH_DELTAS))
        put_padding(out, 4);
    put_number(out, has(records, WITH_DELTAS) ? delta : pc, has(records, WITH_DELTAS) ? 2 : 8);
    if (has(records, WITH_VECTORS))
        put_number(out, __builtin_popcountll(vectors), has(records, WITH_DELTAS) ? 2 : 8);
    put_effects(records, step, after, slots, vectors);
    records->since_anchor++;
    records->last_pc = pc;
}

struct call write_system_call(struct records *records, const struct cpu *cpu)
{
    static const int x86_slots[] = { 5, 4, 3, 8, 6, 7 };
    const struct machine *machine = records->machine;
    int number_slot = machine->is_x86 ? 0 : machine->settings->system == SYSTEM_IOS ? 16 : 8;
    struct call call = { KIND_SVC, cpu->general[number_slot], cpu->general[machine->pc_slot], 0,
                         0 };
    put_head(records, KIND_SVC, 0, call.site);
    put_number(&records->out, call.id, 8);
    for (int i = 0; i < 6; i++)
        put_number(&records->out, cpu->general[machine->is_x86 ? x86_slots[i] : i], 8);
    return call;
}

struct call write_api_call(struct records *records, const struct api *api, const struct cpu *cpu,
                           uint64_t site)
{
    struct container *out = &records->out;
    struct call call = { KIND_API, api->id, site, records->machine->settings->base + api->address,
                         0 };
    uint64_t counts = api->argument_count | __builtin_popcountll(api->string_arguments) << 8;
    put_number(out, KIND_API, 1);
    put_number(out,
               has(records, WITH_RESULTS) ? counts | api->id << 24 : (uint8_t)api->id | counts << 8,
               7);
    put_number(out, site, 8);
    put_number(out, call.target, 8);
    for (unsigned i = 0; i < 8; i++)
        put_number(out, i < api->argument_count ? cpu->general[i] : 0, 8);
    for (unsigned i = 0; i < 8; i++) {
        if (!(api->string_arguments >> i & 1))
            continue;
        const char *text = (const char *)machine_bytes(records->machine, cpu->general[i]);
        uint64_t length = strnlen(text, MAX_STRING), is_cut = length == MAX_STRING;
        put_number(out, i | length << 8 | is_cut << 16, 4);
        put_text(out, text, length);
    }
    return call;
}

/* The samples' objects start with a pointer to the name of their class. */
struct call write_objc_call(struct records *records, const struct cpu *cpu, uint64_t site)
{
    const struct machine *machine = records->machine;
    const char *selector = (const char *)machine_bytes(machine, cpu->general[1]);
    uint64_t length = has(records, WITH_RESULTS) ? strlen(selector) : 0, name;
    char class[48] = "";
    memcpy(&name, machine_bytes(machine, cpu->general[0]), sizeof name);
    memccpy(class, machine_bytes(machine, name), 0, sizeof class - 1);
    uint64_t head[] = { KIND_OBJC | length << 16, site, cpu->general[0], cpu->general[1] };
    put_bytes(&records->out, head, sizeof head);
    put_bytes(&records->out, class, sizeof class);
    if (has(records, WITH_RESULTS))
        put_text(&records->out, selector, length);
    return (struct call){ KIND_OBJC, 0, site, cpu->general[machine->pc_slot], 0 };
}

void write_result(struct records *records, const struct call *call, const struct cpu *cpu)
{
    enum { SIZE = 64 };
    uint64_t record[SIZE / 8] = {
        KIND_RESULT | call->kind << 8 | (call->id & 0xffff) << 32 | (uint64_t)SIZE << 48,
        (uint32_t)call->id,
        call->site,
        call->target,
        cpu->general[records->machine->pc_slot],
        cpu->general[0],
        cpu->general[1],
        cpu->general[NZCV_SLOT],
    };
    if (has(records, WITH_RESULTS) && call->kind != KIND_INST)
        put_bytes(&records->out, record, sizeof record);
}
