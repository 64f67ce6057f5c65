#include "decoder/import/code_table.h"

#include "decoder/arch/dataflow.h"
#include "decoder/arch/summary.h"
#include "decoder/base/ascii.h"
#include "decoder/base/hash.h"

enum {
    MAX_CODES = 1 << 24,
    MAX_LOG_MODULES = 4096,
    MODULE_REACH = 256 << 20,
    RECENT_CODES = 1 << 16,
    CACHE_LINE = 64,
    PAGE_MASK = 0xfff,
    THUMB_MIN = 2,
    THUMB_MAX = 4
};

bool code_table_open(struct code_table *table, const struct arch *arch, struct log_image image,
                     uint64_t main_base, struct error *error)
{
    table->arch = arch;
    table->image = image;
    table->main_base = main_base;
    table->unit_bits = (unsigned)__builtin_ctz(arch->code_unit);
    if (!(table->recent = calloc(RECENT_CODES, sizeof *table->recent)))
        return fail_memory(error);
    return (table->disassembler = disassembler_open(arch, error));
}

void code_table_close(struct code_table *table)
{
    for (size_t i = 0; i < table->codes.count; i++) {
        free(table->codes.items[i]->pattern);
        free(table->codes.items[i]->vector_bytes);
        free(table->codes.items[i]->text);
        free(table->codes.items[i]);
    }
    for (size_t i = 0; i < table->modules.count; i++)
        free(table->modules.items[i].name);
    array_free(&table->codes);
    array_free(&table->modules);
    map_free(&table->by_identity);
    map_free(&table->stated);
    free(table->recent);
    disassembler_close(table->disassembler);
}

/* A copy with a NUL after it. */
static void *copy_of(const void *bytes, size_t size)
{
    char *copy = malloc(size + 1);
    if (copy)
        *(char *)mempcpy(copy, bytes, size) = 0;
    return copy;
}

static bool find_module(struct code_table *table, const struct logged_instruction *logged,
                        uint32_t *id)
{
    if (!logged->module_length || logged->module_base > logged->address)
        return true;
    for (size_t i = table->modules.count; i--;) {
        const struct log_module *module = &table->modules.items[i];
        if (module->base == logged->module_base && module->name_length == logged->module_length &&
            !memcmp(module->name, logged->module, module->name_length))
            return (*id = (uint32_t)i + 1);
    }
    if (table->modules.count == MAX_LOG_MODULES)
        return true;
    struct log_module module = { logged->module_base, logged->module_base,
                                 copy_of(logged->module, logged->module_length),
                                 logged->module_length };
    if (module.name && array_append(&table->modules, &module, 1))
        return (*id = (uint32_t)table->modules.count);
    free(module.name);
    return false;
}

/* Gives how many bytes of the instruction the log or the image has. */
static size_t fetch(const struct code_table *table, const struct logged_instruction *logged,
                    uint8_t bytes[INSN_MAX_BYTES])
{
    store_le64(bytes, logged->code);
    if (logged->size || logged->text || !table->image.symbols)
        return logged->size;
    return symbols_code(table->image.symbols, logged->address - table->image.base, bytes,
                        INSN_MAX_BYTES);
}

static void find_sum(const struct arch *arch, struct log_code *code, const char *text)
{
    const struct insn *insn = &code->insn;
    struct insn_summary summary = insn_summarize(arch, insn, text);
    bool is_address = (insn->traits & INSN_PC_RELATIVE) && !(insn->traits & INSN_LOADS) &&
                      !(insn->traits & INSN_STORES) && !insn->read_count;
    code->sum_result = code->sum_source = NO_SLOT;
    for (unsigned i = insn->write_count; i-- > 0;) {
        const struct operand *written = &insn->writes[i];
        if (written->slot >= MAX_REGISTERS || written->slot == arch->flags)
            continue;
        code->zero_extended |= (uint64_t)(written->part == PART_32) << written->slot;
        if ((is_address || summary.operation == OPERATION_SUM) && written->part <= PART_32)
            code->sum_result = written->slot;
    }
    code->sum_source = is_address ? NO_SLOT : summary.source;
    code->addend = is_address ? insn->target : summary.immediate;
}

static bool find_vector_bytes(const struct arch *arch, struct log_code *code, const char *text)
{
    uint16_t bytes[VECTOR_COUNT];
    size_t count = 0;
    struct dataflow dataflow;
    if (!code->insn.vector_writes)
        return true;
    dataflow_of(arch, &code->insn, text, &dataflow);
    for (uint32_t left = code->insn.vector_writes; left; left &= left - 1, count++) {
        bytes[count] = UINT16_MAX;
        for (unsigned i = 0; i < dataflow.result_count; i++)
            if (dataflow.results[i].place == PLACE_VECTOR + __builtin_ctz(left))
                bytes[count] = (uint16_t)dataflow.results[i].bytes;
    }
    return (code->vector_bytes = copy_of(bytes, count * sizeof *bytes));
}

/* Whether the logged text's first operand is a register of the other ARM architecture. */
static bool is_foreign(const struct arch *arch, const struct logged_instruction *logged)
{
    const char *space = logged->text ? memchr(logged->text, ' ', logged->text_length) : NULL;
    if (!space || logged->text + logged->text_length - space < 3 || digit_value(space[2]) > 9)
        return false;
    return arch->word_size == 4 ? space[1] == 'x' || space[1] == 'w' : space[1] == 'r';
}

static bool decode(struct code_table *table, const struct logged_instruction *logged,
                   struct log_code *code)
{
    const struct arch *arch = table->arch;
    uint8_t bytes[INSN_MAX_BYTES];
    char text[INSN_TEXT_MAX];
    size_t size = fetch(table, logged, bytes);
    code->sum_result = code->insn.target_slot = NO_SLOT;
    if (is_foreign(arch, logged) && !table->foreign_count++)
        table->first_foreign = code->address;
    if (size) {
        insn_decode_in_mode(table->disassembler, bytes, size, code->address, code->mode,
                            &code->insn, text);
    } else if (logged->text) {
        struct insn_source source = { logged->text, min_u64(logged->text_length, INSN_TEXT_MAX),
                                      arch->fixed_size, .address = code->address };
        insn_parse(arch, &source, &code->insn, text);
        if (!(code->text = copy_of(source.text, source.length)))
            return false;
    } else {
        return true;
    }
    struct access_pattern pattern;
    code->it_count = (uint8_t)insn_it_block(&code->insn, code->it_modes);
    find_sum(arch, code, text);
    if (!access_pattern_of(arch, &code->insn, text, &pattern) || !pattern.count)
        return find_vector_bytes(arch, code, text);
    code->pattern = copy_of(&pattern, offsetof(struct access_pattern, elements) +
                                          pattern.count * sizeof *pattern.elements);
    return code->pattern && find_vector_bytes(arch, code, text);
}

static struct log_code *find_or_add(struct code_table *table,
                                    const struct logged_instruction *logged, unsigned mode,
                                    struct error *error)
{
    uint64_t *index, key = hash_number(hash_number(logged->address) + logged->code) + mode;
    for (; (index = map_add(&table->by_identity, key)) && *index; key++) {
        struct log_code *code = table->codes.items[*index - 1];
        if (code->address == logged->address && code->identity == logged->code &&
            code->mode == mode)
            return code;
    }
    if (table->codes.count == MAX_CODES) {
        error_set(error, ERROR_LIMIT, "more distinct instructions than the limit of %d", MAX_CODES);
        return NULL;
    }
    struct log_code *code = index && array_reserve(&table->codes, 1) ? malloc(sizeof *code) : NULL;
    if (code) {
        *code = (struct log_code){ logged->address, logged->code, .mode = (uint8_t)mode };
        table->codes.items[table->codes.count++] = code;
        *index = table->codes.count;
        if (decode(table, logged, code) && find_module(table, logged, &code->module))
            return code;
    }
    (void)fail_memory(error);
    return NULL;
}

/* The mode stays as it is unless a jump changes it. Nearly all ARM words start with 0xe. */
static unsigned guess_mode(const struct code_table *table, const struct logged_instruction *logged)
{
    const struct log_code *last = table->last;
    uint8_t bytes[INSN_MAX_BYTES];
    if (last && last->insn.size &&
        (last->address + last->insn.size == logged->address || last->insn.flow == FLOW_BRANCH))
        return last->mode & INSN_MODE_THUMB;
    return fetch(table, logged, bytes) >= THUMB_MAX && bytes[3] >> 4 == 0xe ? 0 : INSN_MODE_THUMB;
}

static void pass_it_slots(struct code_table *table, unsigned count)
{
    table->it_count = (uint8_t)(table->it_count - count);
    memmove(table->it_modes, table->it_modes + count, table->it_count);
}

/*
 * A log may leave out those instructions of an IT block whose condition failed. If the next one is
 * missing, then so are all after it with the same condition.
 */
static unsigned mode_in_it_block(struct code_table *table, uint64_t address, bool *follows_skipped)
{
    uint64_t distance = address - (table->last->address + table->last->insn.size);
    if (distance) {
        unsigned skipped = 1;
        while (skipped < table->it_count && table->it_modes[skipped] == table->it_modes[0])
            skipped++;
        *follows_skipped =
            distance >= (uint64_t)skipped * THUMB_MIN && distance <= (uint64_t)skipped * THUMB_MAX;
        pass_it_slots(table, *follows_skipped ? skipped : table->it_count);
    }
    if (!table->it_count)
        return *follows_skipped ? INSN_MODE_THUMB : 0;
    unsigned mode = table->it_modes[0] | INSN_MODE_THUMB;
    pass_it_slots(table, 1);
    return mode;
}

struct log_code *code_table_next(struct code_table *table, const struct logged_instruction *logged,
                                 bool *follows_skipped, struct error *error)
{
    unsigned mode = 0;
    *follows_skipped = false;
    if (table->arch->mode_bits) {
        mode = table->it_count ? mode_in_it_block(table, logged->address, follows_skipped) : 0;
        if (!mode && (logged->flags & LOGGED_MODE_UNKNOWN))
            mode = guess_mode(table, logged);
        mode |= logged->flags & LOGGED_THUMB ? INSN_MODE_THUMB : 0;
    }
    struct recent_code *recent =
        &table->recent[(logged->address >> table->unit_bits) % RECENT_CODES];
    struct log_code *code = recent->code;
    if (unlikely(!code || recent->address != logged->address || recent->identity != logged->code ||
                 recent->mode != mode)) {
        if (!(code = find_or_add(table, logged, mode, error)))
            return NULL;
        *recent =
            (struct recent_code){ code->address, code->identity, code, code->mode, code->it_count };
    }
    /* It is needed when the window has moved on. */
    for (size_t offset = 0; offset < sizeof *code; offset += CACHE_LINE)
        __builtin_prefetch((const char *)code + offset);
    if (unlikely(recent->is_it)) {
        table->it_count = code->it_count;
        memcpy(table->it_modes, code->it_modes, sizeof table->it_modes);
    }
    return table->last = code;
}

/* A log does not say where a module ends, so the end moves up with the code that runs and with
 * the addresses that it names. */
static void state_module(struct code_table *table, const struct log_code *code,
                         struct raw_block *block)
{
    struct log_module *module = code->module ? &table->modules.items[code->module - 1] : NULL;
    bool has_target = code->insn.traits & (INSN_DIRECT | INSN_PC_RELATIVE);
    uint64_t last = has_target && code->insn.target - code->address < MODULE_REACH
                        ? code->insn.target
                        : code->address;
    if (!module || last < module->end)
        return;
    module->end = (last | PAGE_MASK) + 1;
    encode_module(block,
                  &(struct stored_module){
                      code->module - 1, module->base == table->main_base ? MODULE_IS_MAIN : 0,
                      module->base, module->end, module->base, module->name, module->name_length });
}

bool code_table_state(struct code_table *table, struct log_code *code, struct raw_block *block,
                      struct error *error)
{
    uint64_t *stated = map_add(&table->stated, code->address);
    if (!stated)
        return fail_memory(error);
    if (*stated) /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds our own pointers */
        ((struct log_code *)(uintptr_t)*stated)->is_stated = false;
    *stated = (uintptr_t)code;
    code->is_stated = true;
    state_module(table, code, block);
    if (code->text)
        encode_code_text(block, code->address, code->insn.size, 0, code->text, strlen(code->text));
    else if (code->insn.size)
        encode_code(block, code->address, code->insn.bytes, code->insn.size, code->mode);
    return true;
}
