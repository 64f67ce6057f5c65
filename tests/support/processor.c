#include "tests/support/processor.h"

#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unicorn/unicorn.h>

#include "decoder/base/bytes.h"

enum { PAGE = 0x1000, DATA_START = 0x20000, DATA_ADDRESS = 0x1000000, FLAG_BYTES = 5 };

/* A flag's byte holds the register's bits `mask`, shifted down. ARM's last one is in fpscr. */
struct flag_field {
    uint8_t shift, mask;
};

static const struct flag_field x86_flags[FLAG_BYTES] = { { 0, 1 }, { 11, 1 }, { 0, 0xd4 } };
static const struct flag_field aarch64_flags[FLAG_BYTES] = { { 29, 1 }, { 28, 1 }, { 30, 3 } };
static const struct flag_field arm_flags[FLAG_BYTES] = {
    { 29, 1 }, { 28, 1 }, { 30, 3 }, { 16, 15 }, { 60, 15 }
};

/* The page after the code that runs natively. */
struct native_data {
    uint8_t memory[2 * MEMORY_PERIOD];
    uint8_t places[PLACE_MEMORY][PLACE_SIZE];
    uint64_t flags;
};

struct processor {
    const struct arch *arch;
    const struct flag_field *flags;
    int ids[PLACE_MEMORY], sp, pc; /* Unicorn's numbers for the registers, or 0 */
    uc_engine *engine;
    uc_context *clean;
    struct processor_state *state; /* of the run under way */
    unsigned repeated_loads;
    uint8_t *native_code;
    struct native_data *native_data;
};

static void widen_range(uint64_t *start, uint64_t *end, uint64_t address, unsigned size)
{
    *start = *end ? min_u64(*start, address) : address;
    *end = max_u64(*end, address + size);
}

static uint64_t read_memory(uc_engine *engine, uint64_t offset, unsigned size, void *context)
{
    const struct processor_state *state = ((struct processor *)context)->state;
    uint64_t value = 0;
    (void)engine;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)state->memory[(offset + i) % MEMORY_PERIOD] << 8 * i;
    return value;
}

static void write_memory(uc_engine *engine, uint64_t offset, unsigned size, uint64_t value,
                         void *context)
{
    struct processor_state *state = ((struct processor *)context)->state;
    (void)engine;
    widen_range(&state->store_start, &state->store_end, DATA_START + offset, size);
    for (unsigned i = 0; i < size; i++)
        state->stored[(offset + i) % MAX_STORED] = (uint8_t)(value >> 8 * i);
}

/* Unicorn reports a load that is not aligned again, as two aligned ones. */
static void note_load(uc_engine *engine, uc_mem_type type, uint64_t address, int size,
                      int64_t value, void *context)
{
    struct processor *processor = context;
    struct processor_state *state = processor->state;
    (void)engine, (void)type, (void)value;
    if (processor->repeated_loads) {
        processor->repeated_loads--;
        return;
    }
    processor->repeated_loads = address % size ? 2 : 0;
    widen_range(&state->load_start, &state->load_end, address, size);
}

static void open_x86_64(struct processor *processor)
{
    static const int general[] = { UC_X86_REG_RAX, UC_X86_REG_RBX, UC_X86_REG_RCX, UC_X86_REG_RDX,
                                   UC_X86_REG_RSI, UC_X86_REG_RDI, UC_X86_REG_R8,  UC_X86_REG_R9,
                                   UC_X86_REG_R10, UC_X86_REG_R11, UC_X86_REG_R12, UC_X86_REG_R13,
                                   UC_X86_REG_R14, UC_X86_REG_R15, UC_X86_REG_RBP };
    memcpy(processor->ids, general, sizeof general);
    for (int i = 0; i < 16; i++)
        processor->ids[PLACE_VECTOR + i] = UC_X86_REG_XMM0 + i;
    processor->ids[PLACE_FLAGS] = UC_X86_REG_EFLAGS;
    processor->sp = UC_X86_REG_RSP;
    processor->pc = UC_X86_REG_RIP;
    processor->flags = x86_flags;
}

static void open_aarch64(struct processor *processor)
{
    for (int i = 0; i < 29; i++)
        processor->ids[i] = UC_ARM64_REG_X0 + i;
    processor->ids[29] = UC_ARM64_REG_X29;
    processor->ids[30] = UC_ARM64_REG_X30;
    for (int i = 0; i < 32; i++)
        processor->ids[PLACE_VECTOR + i] = UC_ARM64_REG_Q0 + i;
    processor->ids[PLACE_FLAGS] = UC_ARM64_REG_NZCV;
    processor->sp = UC_ARM64_REG_SP;
    processor->pc = UC_ARM64_REG_PC;
    processor->flags = aarch64_flags;
    uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &processor->engine);
    uc_ctl_set_cpu_model(processor->engine, UC_CPU_ARM64_MAX);
}

/* A vector's id is that of its first d register. */
static void open_arm(struct processor *processor)
{
    for (int i = 0; i < 13; i++)
        processor->ids[i] = UC_ARM_REG_R0 + i;
    processor->ids[processor->arch->link] = UC_ARM_REG_LR;
    for (int i = 0; i < 16; i++)
        processor->ids[PLACE_VECTOR + i] = UC_ARM_REG_D0 + 2 * i;
    processor->ids[PLACE_FLAGS] = UC_ARM_REG_CPSR;
    processor->sp = UC_ARM_REG_SP;
    processor->pc = UC_ARM_REG_PC;
    processor->flags = arm_flags;
    uc_open(UC_ARCH_ARM, UC_MODE_ARM, &processor->engine);
    uc_ctl_set_cpu_model(processor->engine, UC_CPU_ARM_MAX);
    uc_reg_write(processor->engine, UC_ARM_REG_C1_C0_2, &(uint32_t){ 0xf << 20 }); /* allow VFP */
    uc_reg_write(processor->engine, UC_ARM_REG_FPEXC, &(uint32_t){ 1 << 30 });
}

struct processor *processor_emulate(const struct arch *arch)
{
    struct processor *processor = calloc(1, sizeof *processor);
    uc_hook hook;
    assert(processor);
    processor->arch = arch;
    if (arch->id == ARCH_X86_64)
        uc_open(UC_ARCH_X86, UC_MODE_64, &processor->engine);
    (arch->id == ARCH_X86_64 ? open_x86_64
     : arch->id == ARCH_ARM  ? open_arm
                             : open_aarch64)(processor);
    uc_engine *engine = processor->engine;
    bool is_ready = !uc_mem_map(engine, CODE_ADDRESS, PAGE, UC_PROT_EXEC) &&
                    !uc_mmio_map(engine, DATA_START, (1ULL << 32) - DATA_START, read_memory,
                                 processor, write_memory, processor) &&
                    !uc_hook_add(engine, &hook, UC_HOOK_MEM_READ, note_load, processor, 1, 0) &&
                    !uc_context_alloc(engine, &processor->clean) &&
                    !uc_context_save(engine, processor->clean);
    assert(is_ready);
    return processor;
}

struct processor *processor_native(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2"))
        return NULL;
    struct processor *processor = calloc(1, sizeof *processor);
    assert(processor);
    processor->arch = arch_find(ARCH_X86_64);
    open_x86_64(processor);
    processor->native_code = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(processor->native_code != MAP_FAILED);
    processor->native_data = (void *)(processor->native_code + PAGE);
    return processor;
#else
    return NULL;
#endif
}

bool processor_is_host(const struct processor *processor)
{
    return !processor->engine;
}

void processor_close(struct processor *processor)
{
    if (processor->engine) {
        uc_context_free(processor->clean);
        uc_close(processor->engine);
    } else {
        munmap(processor->native_code, 2 * PAGE);
    }
    free(processor);
}

uint64_t processor_data_address(const struct processor *processor)
{
    return processor->engine ? DATA_ADDRESS : (uintptr_t)processor->native_data->memory;
}

unsigned processor_place_size(const struct processor *processor, unsigned place)
{
    return !processor->ids[place] ? 0
           : place == PLACE_FLAGS ? (processor->flags == arm_flags ? FLAG_BYTES : 3)
           : place < PLACE_VECTOR ? processor->arch->word_size
           : processor->engine    ? 16
                                  : 32;
}

void processor_clean_flags(const struct processor *processor, struct processor_state *state)
{
    for (unsigned i = 0; i < FLAG_BYTES; i++)
        state->places[PLACE_FLAGS][i] &= processor->flags[i].mask;
}

uint64_t processor_flags(const struct processor *processor, const struct processor_state *state)
{
    uint64_t flags = 0;
    for (unsigned i = 0; i < FLAG_BYTES; i++)
        flags |= (uint64_t)state->places[PLACE_FLAGS][i] << processor->flags[i].shift;
    return flags;
}

static void spread_flags(const struct processor *processor, uint64_t flags,
                         struct processor_state *state)
{
    for (unsigned i = 0; i < FLAG_BYTES; i++)
        state->places[PLACE_FLAGS][i] =
            flags >> processor->flags[i].shift & processor->flags[i].mask;
}

static void transfer(uc_engine *engine, bool loads, int id, void *value)
{
    if (loads)
        uc_reg_write(engine, id, value);
    else
        uc_reg_read(engine, id, value);
}

static void transfer_registers(struct processor *processor, bool loads,
                               struct processor_state *state)
{
    enum { ARM_USER_MODE = 0x10 };
    bool is_arm = processor->arch->id == ARCH_ARM;
    uint64_t flags = processor_flags(processor, state),
             low = (uint32_t)flags | (is_arm ? ARM_USER_MODE : 0), high = flags >> 32;
    transfer(processor->engine, loads, processor->ids[PLACE_FLAGS], &low);
    if (is_arm)
        transfer(processor->engine, loads, UC_ARM_REG_FPSCR, &high);
    spread_flags(processor, high << 32 | (uint32_t)low, state);
    for (unsigned place = 0; place < PLACE_MEMORY; place++) {
        if (place != PLACE_FLAGS && processor->ids[place])
            transfer(processor->engine, loads, processor->ids[place], state->places[place]);
        if (is_arm && place >= PLACE_VECTOR && processor->ids[place])
            transfer(processor->engine, loads, processor->ids[place] + 1, state->places[place] + 8);
    }
    transfer(processor->engine, loads, processor->sp, &state->sp);
}

static bool emulate(struct processor *processor, const struct insn *insn,
                    struct processor_state *state)
{
    uc_engine *engine = processor->engine;
    uint64_t start = state->pc, end = start + insn->size;
    unsigned block = insn->mode >> INSN_MODE_IT_SHIFT;
    uint8_t page[PAGE] = { 0 };
    memcpy(page + start % PAGE, insn->bytes, insn->size);
    if (block) {
        start -= 2;
        memcpy(page + start % PAGE, (uint8_t[]){ (block - 1) << 4 | 8, 0xbf }, 2);
    }
    processor->state = state;
    processor->repeated_loads = 0;
    uc_context_restore(engine, processor->clean);
    uc_mem_write(engine, CODE_ADDRESS, page, PAGE);
    uc_ctl_remove_cache(engine, (uint64_t)CODE_ADDRESS, (uint64_t)CODE_ADDRESS + PAGE);
    transfer_registers(processor, true, state);
    uc_err status =
        uc_emu_start(engine, start | (insn->mode & INSN_MODE_THUMB), end, 0, block ? 2 : 1);
    transfer_registers(processor, false, state);
    uc_reg_read(engine, processor->pc, &state->pc);
    if (state->load_end &&
        (state->load_start < DATA_START || state->load_end - state->load_start > PAGE))
        return false;
    return (!status || status == UC_ERR_FETCH_UNMAPPED || status == UC_ERR_FETCH_PROT) &&
           (state->pc < start || state->pc >= end || (insn->traits & INSN_REPEATS));
}

static uint8_t *put_bytes(uint8_t *at, const void *bytes, size_t size)
{
    return mempcpy(at, bytes, size);
}

/* An instruction whose last four bytes are the distance to `data`. */
static uint8_t *put_relative(uint8_t *at, const uint8_t *start, size_t size, const void *data)
{
    at = put_bytes(at, start, size);
    return put_bytes(at, &(int32_t){ (int32_t)((const uint8_t *)data - (at + 4)) }, 4);
}

static uint8_t *put_transfers(uint8_t *at, struct native_data *data, bool loads)
{
    static const uint8_t numbers[] = { 0, 3, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 5 };
    for (unsigned i = 0; i < COUNT_OF(numbers); i++) /* mov */
        at = put_relative(at,
                          (uint8_t[]){ numbers[i] < 8 ? 0x48 : 0x4c, loads ? 0x8b : 0x89,
                                       numbers[i] % 8 << 3 | 5 },
                          3, data->places[i]);
    for (unsigned i = 0; i < 16; i++) /* vmovdqu */
        at = put_relative(
            at, (uint8_t[]){ 0xc5, i < 8 ? 0xfe : 0x7e, loads ? 0x6f : 0x7f, i % 8 << 3 | 5 }, 4,
            data->places[PLACE_VECTOR + i]);
    if (loads) /* push and popf, or pushf and pop */
        return put_bytes(put_relative(at, (uint8_t[]){ 0xff, 0x35 }, 2, &data->flags), "\x9d", 1);
    return put_relative(at, (uint8_t[]){ 0x9c, 0x8f, 0x05 }, 3, &data->flags);
}

static sigjmp_buf on_fault;

static void leave_instruction(int signal)
{
    siglongjmp(on_fault, signal);
}

/* Nothing is known of the function's type, so the sanitizers must not look for it. */
__attribute__((no_sanitize("undefined"))) static bool call_guarded(uint8_t *code)
{
    struct sigaction action = { .sa_handler = leave_instruction }, old_illegal, old_access;
    sigaction(SIGILL, &action, &old_illegal);
    sigaction(SIGSEGV, &action, &old_access);
    volatile bool has_run = false;
    if (!sigsetjmp(on_fault, true)) {
        ((void (*)(void))code)();
        has_run = true;
    }
    sigaction(SIGILL, &old_illegal, NULL);
    sigaction(SIGSEGV, &old_access, NULL);
    return has_run;
}

/* The instruction must leave rsp and the flow alone, and access only processor_data_address(). */
static bool run_natively(struct processor *processor, const struct insn *insn,
                         struct processor_state *state)
{
    static const char save[] = "\x53\x55\x41\x54\x41\x55\x41\x56\x41\x57";
    static const char restore[] = "\x41\x5f\x41\x5e\x41\x5d\x41\x5c\x5d\x5b\xc5\xf8\x77\xc3";
    struct native_data *data = processor->native_data;
    uint8_t *at = put_transfers(put_bytes(processor->native_code, save, strlen(save)), data, true);
    put_bytes(put_transfers(put_bytes(at, insn->bytes, insn->size), data, false), restore,
              strlen(restore));
    memcpy(data->memory, state->memory, MEMORY_PERIOD);
    memcpy(data->places, state->places, sizeof data->places);
    data->flags = processor_flags(processor, state);
    if (!call_guarded(processor->native_code))
        return false;
    memcpy(state->places, data->places, sizeof data->places);
    spread_flags(processor, data->flags, state);
    state->pc += insn->size;
    /* Loads cannot be seen here, and stores only where they change something. */
    uint64_t address = processor_data_address(processor);
    if (insn->traits & INSN_LOADS)
        widen_range(&state->load_start, &state->load_end, address, PLACE_SIZE);
    for (unsigned i = 0; i < MEMORY_PERIOD; i++)
        if (data->memory[i] != state->memory[i])
            widen_range(&state->store_start, &state->store_end, address, i + 1);
    memcpy(state->stored, data->memory, MAX_STORED);
    return true;
}

bool processor_run(struct processor *processor, const struct insn *insn,
                   struct processor_state *state)
{
    state->load_end = state->store_end = 0;
    memcpy(state->stored, state->memory, MAX_STORED);
    return (processor->engine ? emulate : run_natively)(processor, insn, state);
}
