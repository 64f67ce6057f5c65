/* Outside and system calls, by the table of their effects. */
#include "decoder/analysis/formula/executor/library.h"
#include "decoder/analysis/memory/events.h"
#include "decoder/arch/address.h"
#include "decoder/trace/transfers.h"

/* How far past a pointer a call of unknown effect is taken to read. */
enum { LIKELY_READ = 64 };

static const uint8_t *argument_slots(const struct library_call *library)
{
    const struct trace *trace = library->x->context.trace;
    return library->call->kind == CALL_SYSTEM ? trace_syscall_slots(trace, library->call)
                                              : trace->abi->arguments;
}

expr library_argument(const struct library_call *library, unsigned index, unsigned bits)
{
    unsigned slot = argument_slots(library)[index];
    if (sym_holds(library->x, slot) || !(library->call->known_arguments >> index & 1))
        return sym_register(library->x, slot, min_u64(bits, 8 * library->x->arch->word_size));
    return sym_number(library->x, library->call->arguments[index] & low_bits(bits));
}

static unsigned argument_count(const struct library_call *library)
{
    unsigned count = library->x->context.trace->abi->argument_count;
    return library->call->kind == CALL_SYSTEM ? min_u64(count, MAX_SYSCALL_ARGUMENTS - 1) : count;
}

/* A bit for each argument that depends on a symbol. */
static unsigned varying_arguments(const struct library_call *library)
{
    unsigned set = 0;
    for (unsigned i = 0; i < argument_count(library); i++)
        set |= (unsigned)registers_vary(library->x, 1ULL << argument_slots(library)[i], 0) << i;
    return set;
}

static bool points_at_symbols(const struct library_call *library)
{
    struct executor *x = library->x;
    for (unsigned i = 0; i < argument_count(library); i++)
        if ((library->call->known_arguments >> i & 1) &&
            cells_vary(x, address_untagged(x->arch, library->call->arguments[i]), LIKELY_READ))
            return true;
    return false;
}

static void follow_unknown(struct library_call *library)
{
    struct executor *x = library->x;
    if (library->call->kind == CALL_SYSTEM)
        return;
    if (varying_arguments(library) || points_at_symbols(library))
        doubt_add(x, DOUBT_UNKNOWN_CALL, true);
    else if (!x->findings.unknown_calls++)
        x->findings.first_unknown_call = x->number;
}

/* Strings that the recorder captured may be in no access. */
static void learn_captured(struct executor *x, const struct effect *read)
{
    for (uint32_t i = 0; i < read->byte_count + read->ends_in_nul; i++) {
        uint64_t offset = i < read->byte_count ? i : read->size - 1;
        struct cell *cell = cell_add(x, read->address + offset);
        if (cell && !cell->table)
            cell->ref = ref_checked(x, cell->ref, effect_byte(read, offset), DOUBT_CHANGED_UNSEEN);
    }
}

static bool reads_symbols(const struct library_call *library, const struct effects *effects)
{
    unsigned used = effects->value_arguments;
    bool varies = effects->reads_more && (varying_arguments(library) || points_at_symbols(library));
    for (unsigned i = 0; i < effects->count; i++) {
        const struct effect *effect = &effects->list[i];
        used |= effect->argument < MAX_ARGUMENTS ? 1U << effect->argument : 0;
        varies |=
            effect->kind == EFFECT_READ && cells_vary(library->x, effect->address, effect->size);
    }
    return varies || (used & varying_arguments(library));
}

/* A pointer or a length that depends on a symbol must stay as it was. */
static void pin_extent(const struct library_call *library, const struct effect *effect)
{
    unsigned varying = varying_arguments(library);
    for (unsigned i = 0; i < argument_count(library); i++)
        if ((varying >> i & 1) &&
            (i == effect->argument || library->call->arguments[i] == effect->size))
            sym_pin(library->x, library_argument(library, i, 64));
}

static void follow_copy(struct executor *x, const struct effect *copy)
{
    if (!cells_vary(x, copy->source, copy->size)) {
        if (copy->extent == EXTENT_EXACT)
            cells_forget(x, copy->address, copy->size);
        return;
    }
    bool goes_down = copy->address - copy->source < copy->size;
    uint64_t size = min_u64(copy->size, EXECUTOR_MAX_MEMORY);
    if (size < copy->size)
        doubt_add(x, DOUBT_CALL, true);
    for (uint64_t i = 0; i < size; i++) {
        uint64_t at = goes_down ? size - 1 - i : i;
        byte_ref ref = cell_expression(x, copy->source + at);
        if (ref || copy->extent == EXTENT_EXACT)
            cell_write(x, copy->address + at, ref);
    }
}

static void freeze_output(struct executor *x, const struct effect *write, enum doubt_reason reason)
{
    if (write->extent != EXTENT_EXACT || write->size > EXECUTOR_MAX_TABLE) {
        doubt_add(x, reason, true);
        return;
    }
    x->moment = x->number + 1;
    cells_forget(x, write->address, write->size);
    cells_fetch(x, write->address, write->size);
    for (uint64_t at = write->address; at < write->address + write->size; at++)
        cell_write(x, at, doubt_freeze_byte(x, reason, ref_value(x, cell_read(x, at))));
}

/* Whether the bytes of a write, or their number, depend on a symbol other than by a plain copy. */
static bool is_derived(const struct library_call *library, const struct effects *effects,
                       const struct effect *write, bool varies)
{
    if (write->kind == EFFECT_DERIVED || write->kind == EFFECT_CONVERTED)
        return varies;
    if (write->kind == EFFECT_FILL && (write->inputs & varying_arguments(library)))
        return true;
    /* A call such as sscanf works out from its text how much to copy. */
    return (write->kind == EFFECT_COPY || write->kind == EFFECT_FILL) && varies &&
           effects->result == RESULT_DERIVED;
}

static void follow_effects(struct library_call *library, const struct effects *effects, bool varies)
{
    struct executor *x = library->x;
    for (unsigned i = 0; i < effects->count; i++) {
        const struct effect *effect = &effects->list[i];
        if (effect->kind != EFFECT_READ || effects->result == RESULT_ARGUMENT)
            pin_extent(library, effect);
        if (is_derived(library, effects, effect, varies))
            freeze_output(x, effect, DOUBT_CALL);
        else if (effect->kind == EFFECT_COPY)
            follow_copy(x, effect);
        else if (effect->kind != EFFECT_READ && effect->extent == EXTENT_EXACT)
            cells_forget(x, effect->address, effect->size);
    }
    if (varies && effects->is_partial)
        doubt_add(x, DOUBT_CALL, true);
    if (varies && effects->result == RESULT_DERIVED)
        library->result = doubt_freeze(x, DOUBT_CALL, 8 * x->arch->word_size, library->call->result,
                                       library->call->flags & CALL_HAS_RESULT);
}

static void follow_known(struct library_call *library, const struct effects *effects)
{
    bool varies = reads_symbols(library, effects);
    library->name = library->x->call_name = effects->name;
    for (unsigned i = 0; varies && i < effects->count; i++)
        if (effects->list[i].kind == EFFECT_READ)
            learn_captured(library->x, &effects->list[i]);
    /* The table does not know of a format's strings unless it has the format. */
    bool may_vary = varies || varying_arguments(library) || points_at_symbols(library);
    if (!may_vary || library->call->kind == CALL_SYSTEM ||
        !(library_follow_string_call(library) || library_follow_format(library)))
        follow_effects(library, effects, varies);
    /* The reads come first, so this call only takes bytes, as write() does. */
    if (varies && effects->result == RESULT_OUTSIDE && effects->count &&
        effects->list[effects->count - 1].kind == EFFECT_READ)
        library->x->has_sent_symbols = true;
}

/* Symbols that went to a pipe, a file or a server may come back in whatever is received. */
static void freeze_received(struct executor *x, const struct effects *effects)
{
    for (unsigned i = 0; i < effects->count; i++)
        if (effects->list[i].kind == EFFECT_OUTSIDE)
            freeze_output(x, &effects->list[i], DOUBT_RECEIVED);
}

static void forget_kernel_writes(struct executor *x)
{
    size_t count;
    const struct transfer *transfers =
        trace_transfers(x->context.trace, x->number, x->number, &count);
    for (size_t i = 0; i < count; i++)
        if (transfers[i].is_write)
            cells_forget(x, transfers[i].address, transfers[i].length);
}

/* A linker's stub may push words of its own before it jumps, so the stub's call is the one. */
static uint64_t stack_of(const struct replay *replay, const struct call *call)
{
    while ((call->flags & CALL_SHARES_RETURN) && call->parent &&
           (replay_call(replay, call->parent)->flags & CALL_HAS_BASE))
        call = replay_call(replay, call->parent);
    return call->flags & CALL_HAS_BASE ? call->base : 0;
}

void calls_follow(struct executor *x, const struct replay *replay, const struct call *call)
{
    const struct abi *abi = x->context.trace->abi;
    struct library_call library = { x, call, stack_of(replay, call), NULL, NO_EXPR };
    struct effects effects;
    x->written = UINT64_MAX; /* The step's own writes come before the call. */
    bool is_known = effects_of(x->context.trace, replay, call, NULL, &effects);
    if (is_known)
        follow_known(&library, &effects);
    else
        follow_unknown(&library);
    if (call->kind == CALL_SYSTEM) {
        forget_kernel_writes(x);
        registers_forget(x, 1ULL << abi->result, 0);
    } else {
        registers_forget(x, ~abi->preserved, ~abi->preserved_vectors);
    }
    if (is_known && x->has_sent_symbols)
        freeze_received(x, &effects);
    if (library.result && expr_varies(x->context.pool, library.result))
        executor_set_register(x, x->thread, abi->result, library.result);
}
