/*
 * Runs a program under Unicorn and writes a QBDT trace of it, with the emulator's own state beside
 * it. It shares no code with qbdtfs, so that the two check each other. tests/data/remake.py builds
 * and drives it.
 */
#include <string.h>

#include "tests/emulator/records.h"

enum { MAX_OPEN_CALLS = 64 };

struct tracer {
    struct settings settings;
    struct machine machine;
    struct records records;
    struct truth truth;

    struct step step; /* the instruction under way, which is written when the next one starts */
    bool is_tracing, needs_anchor;
    struct call system_call;
    struct call outside_calls[MAX_OPEN_CALLS]; /* a ring of the innermost */
    unsigned depth;
};

static void finish_step(struct tracer *tracer, const struct cpu *after)
{
    struct step *step = &tracer->step;
    for (unsigned i = 0; i < step->access_count; i++) {
        struct access *access = &step->accesses[i];
        if (access->direction == ACCESS_WRITE)
            memcpy(access->value, machine_bytes(&tracer->machine, access->address), access->size);
    }
    write_instruction(&tracer->records, step, after);
    truth_add_step(&tracer->truth, step, after);
}

static void leave(struct tracer *tracer, const struct cpu *cpu, uint64_t site)
{
    const struct settings *settings = &tracer->settings;
    uint64_t target = cpu->general[tracer->machine.pc_slot], last = tracer->truth.instructions - 1;
    struct call call = { KIND_INST, 0, 0, 0, 0 };
    if (target - settings->base == settings->objc_send) {
        call = write_objc_call(&tracer->records, cpu, site);
        truth_add_call(&tracer->truth, "objc", 0, last);
    }
    for (const struct api *api = settings->apis; api < settings->apis + settings->api_count; api++)
        if (api->address == target - settings->base) {
            call = write_api_call(&tracer->records, api, cpu, site);
            truth_add_call(&tracer->truth, "api", api->id, last);
        }
    write_event(&tracer->records, OUTSIDE_CALL, target, site);
    call.resume = cpu->general[LINK_SLOT];
    tracer->outside_calls[tracer->depth++ % MAX_OPEN_CALLS] = call;
}

/* A callback or a longjmp also comes back in, but returns from nothing. */
static void come_back(struct tracer *tracer, const struct cpu *cpu)
{
    uint64_t pc = cpu->general[tracer->machine.pc_slot];
    tracer->needs_anchor = true;
    for (unsigned depth = tracer->depth; depth-- && tracer->depth - depth <= MAX_OPEN_CALLS;) {
        const struct call *call = &tracer->outside_calls[depth % MAX_OPEN_CALLS];
        if (call->resume == pc) {
            tracer->depth = depth;
            write_event(&tracer->records, OUTSIDE_RETURN, pc, 0);
            write_result(&tracer->records, call, cpu);
            return;
        }
    }
}

/* A static C library shares the PLT, so that counts only when traced code goes there. */
static bool is_traced(const struct tracer *tracer, uint64_t pc)
{
    const struct settings *settings = &tracer->settings;
    for (unsigned i = !tracer->is_tracing; i < settings->range_count; i++)
        if (pc - settings->base >= settings->ranges[i].start &&
            pc - settings->base < settings->ranges[i].end)
            return true;
    return !settings->range_count;
}

static void begin_step(struct tracer *tracer, uint64_t pc, bool follows_jump)
{
    const struct cpu *cpu = &tracer->step.before;
    uint32_t word = machine_word(&tracer->machine, pc);
    if (tracer->settings.has_sequences && follows_jump)
        write_event(&tracer->records, SEQUENCE_ENTRY, pc, 0);
    if (tracer->needs_anchor || tracer->records.since_anchor >= tracer->settings.anchor_spacing)
        write_anchor(&tracer->records, cpu, pc);
    tracer->needs_anchor = false;
    if (tracer->machine.is_x86 ? (uint16_t)word == 0x050f : (word & 0xffe0001f) == 0xd4000001) {
        tracer->system_call = write_system_call(&tracer->records, cpu);
        truth_add_call(&tracer->truth, "svc", tracer->system_call.id, tracer->truth.instructions);
    }
}

static void on_instruction(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    struct tracer *tracer = context;
    struct step *step = &tracer->step;
    uint64_t limit = tracer->settings.limit,
             last_pc = step->before.general[tracer->machine.pc_slot];
    bool is_inside =
        is_traced(tracer, pc) && tracer->truth.instructions + tracer->is_tracing < limit;
    if (!tracer->is_tracing && !is_inside)
        return;
    struct cpu now;
    machine_read_cpu(&tracer->machine, &now, pc);
    bool has_jumped = !tracer->is_tracing || pc != last_pc + step->size;
    if (tracer->is_tracing) {
        finish_step(tracer, &now);
        write_result(&tracer->records, &tracer->system_call, &now);
        tracer->system_call.kind = KIND_INST;
        if (tracer->settings.has_sequences && has_jumped)
            write_event(&tracer->records, SEQUENCE_EXIT, last_pc + step->size, 0);
        if (tracer->truth.instructions >= limit)
            uc_emu_stop(engine);
        else if (!is_inside)
            leave(tracer, &now, last_pc);
    } else {
        come_back(tracer, &now);
    }
    tracer->is_tracing = is_inside;
    step->before = now;
    step->size = size;
    step->access_count = 0;
    if (is_inside)
        begin_step(tracer, pc, has_jumped);
}

/* Unicorn splits pairs and vectors into halves of 8 bytes, which are joined again here. */
static void on_access(uc_engine *engine, uc_mem_type type, uint64_t address, int size,
                      int64_t value, void *context)
{
    (void)engine, (void)value;
    struct tracer *tracer = context;
    struct step *step = &tracer->step;
    if (!tracer->is_tracing || step->access_count == MAX_ACCESSES)
        return;
    uint8_t direction = type == UC_MEM_WRITE ? ACCESS_WRITE : ACCESS_READ;
    struct access *access = step->access_count ? &step->accesses[step->access_count - 1] : NULL;
    if (!access || access->direction != direction || access->address + access->size != address ||
        access->size + size > 16) {
        access = &step->accesses[step->access_count++];
        *access = (struct access){ .direction = direction, .address = address };
    }
    memcpy((direction == ACCESS_WRITE ? access->old : access->value) + access->size,
           machine_bytes(&tracer->machine, address), size);
    access->size += size;
}

int main(int count, char **words)
{
    static struct tracer tracer;
    struct machine *machine = &tracer.machine;
    int program = settings_parse(&tracer.settings, count, words);
    machine_open(machine, &tracer.settings, count - program, words + program);
    records_open(&tracer.records, machine);
    truth_open(&tracer.truth, machine);
    machine_hook(machine, UC_HOOK_CODE, on_instruction, &tracer);
    if (tracer.settings.flags & WITH_MEMORY)
        machine_hook(machine, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access, &tracer);
    uc_err error = uc_emu_start(machine->engine, machine->entry, 0, 0, 0);
    if (error)
        die(uc_strerror(error));
    if (tracer.is_tracing) {
        struct cpu last = tracer.step.before;
        last.general[machine->pc_slot] += tracer.step.size;
        finish_step(&tracer, &last);
    }
    container_close(&tracer.records.out);
    truth_close(&tracer.truth);
    return 0;
}
