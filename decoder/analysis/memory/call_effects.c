#include "decoder/analysis/memory/call_effects.h"

#include "decoder/trace/addresses.h"

static void take_record(const struct trace *trace, const struct api_record *record,
                        struct named_call *named)
{
    struct observed_call *observed = &named->observed;
    observed->argument_count = record->count_is_guessed ? MAX_ARGUMENTS : record->argument_count;
    for (unsigned i = 0; i < record->string_count && i < MAX_CAPTURES; i++) {
        const struct capture *capture = &record->strings[i];
        observed->strings[observed->string_count++] = (struct captured_string){
            capture->bytes, capture->size,
            capture->argument == RESULT_STRING ? AT_RESULT : (uint8_t)capture->argument,
            .is_cut = capture->cut || capture->unreadable
        };
    }
    if (record->id) {
        struct api api = trace_api(trace, record->id, record->argument_count);
        named->name = api.doubtful ? NULL : api.name;
    } else if (record->name.size && record->name.size < sizeof named->spelling) {
        memcpy(named->spelling, record->name.bytes, record->name.size);
        named->spelling[record->name.size] = 0;
        named->name = named->spelling;
    }
}

uint64_t call_caller_stack(const struct replay *replay, const struct call *call)
{
    enum { MOST_STUBS = 8 };
    for (unsigned left = MOST_STUBS; left && (call->flags & CALL_SHARES_RETURN); left--) {
        const struct call *parent = replay_call(replay, call->parent);
        if (!(parent->flags & CALL_HAS_BASE) || parent->kind > CALL_TAIL ||
            parent->kind == CALL_ROOT)
            break;
        call = parent;
    }
    return call->flags & CALL_HAS_BASE ? call->base : 0;
}

/*
 * Code that was compiled for another system may run on Darwin, and passes a `...` in registers. It
 * shows when a preserved register points at the top of the stack: a frame record or a variable lies
 * there, so no argument can.
 */
static const struct abi *abi_of_call(const struct trace *trace, const struct call *call,
                                     const struct registers *registers)
{
    const struct abi *abi = trace->abi;
    if (!abi->stacks_variadics || !registers || call->kind != CALL_OUTSIDE ||
        !(call->flags & CALL_HAS_BASE))
        return abi;
    uint64_t slots = abi->preserved & registers->known & arch_data_registers(abi->arch);
    for (; slots; slots &= slots - 1)
        if (registers->general[__builtin_ctzll(slots)] == call->base)
            return abi_find(abi->arch, SYSTEM_LINUX);
    return abi;
}

void call_observe(const struct trace *trace, const struct replay *replay, const struct call *call,
                  const struct registers *registers, struct named_call *named)
{
    struct observed_call *observed = &named->observed;
    *observed = (struct observed_call){ .abi = abi_of_call(trace, call, registers),
                                        .result = call->result,
                                        .stack = call_caller_stack(replay, call),
                                        .known_arguments = call->known_arguments,
                                        .has_result = call->flags & CALL_HAS_RESULT,
                                        .is_open = call->flags & CALL_OPEN,
                                        .is_system = call->kind == CALL_SYSTEM };
    memcpy(observed->arguments, call->arguments, sizeof observed->arguments);
    for (unsigned i = 0; registers && i < observed->abi->real_argument_count; i++) {
        observed->reals[i] = registers->vectors[i][0];
        observed->known_arguments |= registers_know(registers, VECTOR_SLOT + i) << (FIRST_REAL + i);
    }
    struct api_record record;
    named->name = NULL;
    if (call->kind == CALL_SYSTEM) {
        struct syscall syscall = trace_syscall(trace, call);
        named->name = syscall.name;
        observed->has_failed = observed->has_result && syscall.error;
    } else if (replay_api(replay, call, &record)) {
        take_record(trace, &record, named);
    } else if (!call->objc) {
        named->name = trace_callee_name(trace, call);
    }
}

bool effects_of(const struct trace *trace, const struct replay *replay, const struct call *call,
                const struct peek *peek, struct effects *effects)
{
    struct named_call named;
    call_observe(trace, replay, call, NULL, &named);
    return effects_find(named.name, &named.observed, peek, effects);
}

bool call_is_followed(const struct trace *trace, const struct call *call)
{
    return call->kind == CALL_OUTSIDE && (call->flags & CALL_HAS_TARGET) &&
           !trace_is_annotated(trace) &&
           trace_site(trace, trace_find_site(trace, call->target, call->first + 1))->runs;
}

bool trace_knows_kernel_writes(const struct trace *trace)
{
    struct info_line line;
    for (size_t at = 0; trace_next_info(trace, &at, &line);)
        if (line.type == INFO_OTHER && strcmp(line.text, "kernel_memory: recorded") == 0)
            return true;
    return false;
}
