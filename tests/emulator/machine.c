#include "tests/emulator/machine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP_SIZE = 1 << 30, STACK_SIZE = 8 << 20, PAGE = 4096, MAPPING_UNIT = 1 << 16 };
static const uint64_t HEAP = 0xb400000000;

/* By their numbers on AArch64. */
enum {
    CALL_OPENAT = 56,
    CALL_WRITE = 64,
    CALL_EXIT = 93,
    CALL_EXIT_GROUP = 94,
    CALL_SET_TID_ADDRESS = 96,
    CALL_SET_ROBUST_LIST = 99,
    CALL_CLOCK_GETTIME = 113,
    CALL_SIGACTION = 134,
    CALL_SIGPROCMASK = 135,
    CALL_GETPID = 172,
    CALL_GETTID = 178,
    CALL_BRK = 214,
    CALL_MUNMAP = 215,
    CALL_MMAP = 222,
    CALL_MPROTECT = 226,
    CALL_GETRANDOM = 278,
};

uint8_t *machine_bytes(const struct machine *machine, uint64_t address)
{
    static uint8_t nowhere[512];
    const struct settings *settings = machine->settings;
    if (address - settings->base < IMAGE_SIZE)
        return machine->image + (address - settings->base);
    if (address - HEAP < HEAP_SIZE)
        return machine->heap + (address - HEAP);
    if (address - settings->stack < STACK_SIZE)
        return machine->stack + (address - settings->stack);
    return nowhere;
}

uint32_t machine_word(const struct machine *machine, uint64_t address)
{
    uint32_t word;
    memcpy(&word, machine_bytes(machine, address), sizeof word);
    return word;
}

void machine_read_cpu(const struct machine *machine, struct cpu *cpu, uint64_t pc)
{
    void *places[MAX_SLOTS];
    memset(cpu->general, 0, sizeof cpu->general);
    for (int i = 0; i < machine->slot_count; i++)
        places[i] = &cpu->general[i];
    uc_reg_read_batch(machine->engine, (int *)machine->register_ids, places, machine->slot_count);
    cpu->general[machine->pc_slot] = pc;
    for (int i = 0; (machine->settings->flags & WITH_VECTORS) && i < VECTORS; i++)
        uc_reg_read(machine->engine, UC_ARM64_REG_Q0 + i, cpu->vectors[i]);
}

void machine_hook(struct machine *machine, int type, void *hook, void *context)
{
    uc_hook handle;
    if (uc_hook_add(machine->engine, &handle, type, hook, context, 1, 0, UC_X86_INS_SYSCALL))
        die("Unicorn refused a hook");
}

/* The time and the random bytes are always the same, so that a run can be repeated. */
static uint64_t system_call(struct machine *machine, uint64_t number, const uint64_t *arguments)
{
    uint64_t mapping = machine->mappings_end;
    switch (number) {
    case CALL_WRITE: return fwrite(machine_bytes(machine, arguments[1]), 1, arguments[2], stdout);
    case CALL_EXIT:
    case CALL_EXIT_GROUP: uc_emu_stop(machine->engine); return 0;
    case CALL_SET_TID_ADDRESS:
    case CALL_GETPID:
    case CALL_GETTID: return machine->settings->thread;
    case CALL_CLOCK_GETTIME:
        memcpy(machine_bytes(machine, arguments[1]), (uint64_t[]){ 1700000000, 0 }, 16);
        return 0;
    case CALL_BRK: return machine->heap_end = arguments[0] ? arguments[0] : machine->heap_end;
    case CALL_MMAP:
        machine->mappings_end += (arguments[1] + MAPPING_UNIT - 1) / MAPPING_UNIT * MAPPING_UNIT;
        return mapping;
    case CALL_SET_ROBUST_LIST:
    case CALL_SIGACTION:
    case CALL_SIGPROCMASK:
    case CALL_MUNMAP:
    case CALL_MPROTECT: return 0;
    case CALL_GETRANDOM:
        for (uint64_t i = 0; i < arguments[1]; i++)
            machine_bytes(machine, arguments[0])[i] = (uint8_t)(0x9d * (i + 3));
        return arguments[1];
    case CALL_OPENAT: return (uint64_t)-ENOENT;
    default: return (uint64_t)-ENOSYS;
    }
}

static void on_aarch64_exception(uc_engine *engine, uint32_t exception, void *context)
{
    enum { SUPERVISOR_CALL = 2 };
    static const uint32_t darwin_call = 0xd4001001; /* svc #0x80, which just succeeds */
    struct machine *machine = context;
    struct cpu cpu;
    uint64_t pc;
    if (exception != SUPERVISOR_CALL)
        die("the program faulted");
    uc_reg_read(engine, UC_ARM64_REG_PC, &pc);
    machine_read_cpu(machine, &cpu, pc);
    uint64_t result = machine_word(machine, pc - 4) == darwin_call
                          ? 0
                          : system_call(machine, cpu.general[8], cpu.general);
    uc_reg_write(engine, UC_ARM64_REG_X0, &result);
}

static void on_x86_system_call(uc_engine *engine, void *context)
{
    enum { NUMBERS = 512, ARCH_PRCTL = 158, SET_FS = 0x1002 };
    static const uint16_t as_on_aarch64[NUMBERS] = {
        [1] = CALL_WRITE,
        [9] = CALL_MMAP,
        [10] = CALL_MPROTECT,
        [11] = CALL_MUNMAP,
        [12] = CALL_BRK,
        [13] = CALL_SIGACTION,
        [14] = CALL_SIGPROCMASK,
        [39] = CALL_GETPID,
        [60] = CALL_EXIT,
        [218] = CALL_SET_TID_ADDRESS,
        [228] = CALL_CLOCK_GETTIME,
        [231] = CALL_EXIT_GROUP,
        [257] = CALL_OPENAT,
        [273] = CALL_SET_ROBUST_LIST,
        [318] = CALL_GETRANDOM,
    };
    struct cpu cpu;
    machine_read_cpu(context, &cpu, 0);
    uint64_t arguments[] = { cpu.general[5], cpu.general[4], cpu.general[3] }, result = 0;
    if (cpu.general[0] == ARCH_PRCTL && arguments[0] == SET_FS)
        uc_reg_write(engine, UC_X86_REG_FS_BASE, &arguments[1]);
    else
        result = system_call(context, as_on_aarch64[cpu.general[0] % NUMBERS], arguments);
    uc_reg_write(engine, UC_X86_REG_RAX, &result);
}

static void open_x86(struct machine *machine)
{
    static const int ids[] = { UC_X86_REG_RAX, UC_X86_REG_RBX,   UC_X86_REG_RCX, UC_X86_REG_RDX,
                               UC_X86_REG_RSI, UC_X86_REG_RDI,   UC_X86_REG_R8,  UC_X86_REG_R9,
                               UC_X86_REG_R10, UC_X86_REG_R11,   UC_X86_REG_R12, UC_X86_REG_R13,
                               UC_X86_REG_R14, UC_X86_REG_R15,   UC_X86_REG_RBP, UC_X86_REG_RSP,
                               UC_X86_REG_RIP, UC_X86_REG_EFLAGS };
    memcpy(machine->register_ids, ids, sizeof ids);
    machine->slot_count = 18;
    machine->sp_slot = 15;
    machine->pc_slot = 16;
    if (uc_open(UC_ARCH_X86, UC_MODE_64, &machine->engine))
        die("Unicorn has no x86-64");
    machine_hook(machine, UC_HOOK_INSN, on_x86_system_call, machine);
}

static void open_aarch64(struct machine *machine)
{
    static const int last_ids[] = { UC_ARM64_REG_X29, UC_ARM64_REG_X30, UC_ARM64_REG_SP,
                                    UC_ARM64_REG_NZCV, UC_ARM64_REG_PC };
    static const uint64_t enable_vectors = 3 << 20;
    machine->slot_count = 34;
    machine->sp_slot = 31;
    machine->pc_slot = 33;
    for (int i = 0; i < machine->slot_count; i++)
        machine->register_ids[i] = i < 29 ? UC_ARM64_REG_X0 + i : last_ids[i - 29];
    if (uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &machine->engine))
        die("Unicorn has no AArch64");
    uc_ctl_set_cpu_model(machine->engine, UC_CPU_ARM64_MAX);
    uc_reg_write(machine->engine, UC_ARM64_REG_CPACR_EL1, &enable_vectors);
    machine_hook(machine, UC_HOOK_INTR, on_aarch64_exception, machine);
}

static uint8_t *map(struct machine *machine, uint64_t address, size_t size)
{
    uint8_t *memory = allocate(size + PAGE);
    if (uc_mem_map_ptr(machine->engine, address, size, UC_PROT_ALL, memory))
        die("cannot map memory");
    return memory;
}

static void load_segments(struct machine *machine, const uint8_t *file, const Elf64_Ehdr *elf)
{
    for (size_t i = 0; i < elf->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, file + elf->e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type != PT_LOAD)
            continue;
        memcpy(machine->image + segment.p_vaddr, file + segment.p_offset, segment.p_filesz);
        if (segment.p_flags & PF_X)
            machine->code_end = segment.p_vaddr + segment.p_memsz;
        machine->data = segment;
    }
}

/* The stack has the arguments, no environment, and the auxiliary vector. */
static void fill_stack(struct machine *machine, const Elf64_Ehdr *elf, int count, char **words)
{
    uint64_t base = machine->settings->base;
    uint64_t strings = machine->settings->stack + STACK_SIZE - PAGE, sp = strings - PAGE;
    const uint64_t rest[][2] = {
        { 0, 0 },
        { AT_PHDR, base + elf->e_phoff },
        { AT_PHENT, sizeof(Elf64_Phdr) },
        { AT_PHNUM, elf->e_phnum },
        { AT_PAGESZ, PAGE },
        { AT_RANDOM, base + sizeof *elf },
        { AT_NULL, 0 },
    };
    uint8_t *at = mempcpy(machine_bytes(machine, sp), &(uint64_t){ count }, sizeof sp);
    for (int i = 0; i < count; i++) {
        const char *word = i ? words[i] : "program";
        at = mempcpy(at, &strings, sizeof strings);
        memcpy(machine_bytes(machine, strings), word, strlen(word) + 1);
        strings += strlen(word) + 1;
    }
    memcpy(at, rest, sizeof rest);
    uc_reg_write(machine->engine, machine->register_ids[machine->sp_slot], &sp);
}

void machine_open(struct machine *machine, const struct settings *settings, int count, char **words)
{
    uint8_t *file = allocate(IMAGE_SIZE);
    FILE *in = fopen(words[0], "rb");
    Elf64_Ehdr elf;
    if (!in || fread(file, 1, IMAGE_SIZE, in) < sizeof elf || fclose(in))
        die("cannot read the program");
    memcpy(&elf, file, sizeof elf);
    if (elf.e_type != ET_DYN)
        die("the program must be a static-PIE ELF file");
    *machine = (struct machine){ .settings = settings,
                                 .is_x86 = elf.e_machine == EM_X86_64,
                                 .entry = settings->base + elf.e_entry,
                                 .heap_end = HEAP,
                                 .mappings_end = HEAP + HEAP_SIZE / 2 };
    (machine->is_x86 ? open_x86 : open_aarch64)(machine);
    machine->image = map(machine, settings->base, IMAGE_SIZE);
    machine->heap = map(machine, HEAP, HEAP_SIZE);
    machine->stack = map(machine, settings->stack, STACK_SIZE);
    load_segments(machine, file, &elf);
    fill_stack(machine, &elf, count, words);
    free(file);
}
