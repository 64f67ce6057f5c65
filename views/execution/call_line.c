#include "views/execution/call_line.h"

#include "views/core/escape.h"
#include "views/core/line_writer.h"

enum { MOST_INDENTS = 40, OBJC_HIDDEN_ARGUMENTS = 2, OBJC_STRUCT_RETURN = 3 };

unsigned function_argument_count(const struct trace *trace, uint32_t function)
{
    unsigned count = trace->abi->argument_count;
    while (count &&
           !(trace->functions.items[function].used >> trace->abi->arguments[count - 1] & 1))
        count--;
    return count;
}

static void put_capture(struct text *out, const struct capture *capture)
{
    text_escaped(out, capture->bytes, capture->size);
    if (capture->cut)
        text_put(out, "...");
}

static void put_objc_name(struct text *out, const struct objc_record *objc)
{
    text_put(out, objc->class_name.size ? "-[" : "-[?");
    put_capture(out, &objc->class_name);
    text_char(out, ' ');
    if (objc->selector.size)
        put_capture(out, &objc->selector);
    else
        text_hex(out, objc->selector_address);
    text_char(out, ']');
}

static void put_api_name(struct text *out, const struct trace *trace,
                         const struct api_record *record)
{
    if (record->name.size) {
        put_capture(out, &record->name);
        return;
    }
    struct api api = trace_api(trace, record->id, record->argument_count);
    text_put(out, api.name ? api.name : "api_");
    if (!api.name)
        text_decimal(out, record->id);
    if (api.doubtful)
        text_char(out, '?');
}

static void put_syscall_name(struct text *out, const struct trace *trace, const struct call *call)
{
    struct syscall syscall = trace_syscall(trace, call);
    text_put(out, syscall.name ? syscall.name : "syscall_");
    if (!(call->flags & CALL_HAS_TARGET))
        text_char(out, '?');
    else if (!syscall.name)
        text_signed(out, syscall.number);
}

void call_write_name(const struct execution *execution, const struct replay *replay,
                     const struct call *call, struct text *out)
{
    struct api_record api;
    struct objc_record objc;
    if (call_is_traced(call))
        text_function(out, &execution->names, call->function);
    else if (call->kind == CALL_SYSTEM)
        put_syscall_name(out, execution->trace, call);
    else if (replay_objc(replay, call, &objc))
        put_objc_name(out, &objc);
    else if (replay_api(replay, call, &api))
        put_api_name(out, execution->trace, &api);
    else if (!(call->flags & CALL_HAS_TARGET))
        text_char(out, '?');
    else if (trace_holds_target(execution->trace, call))
        text_code_name(out, execution->trace, call->target, call->first);
    else
        text_hex(out, call->target);
}

static void put_arguments(struct text *out, const struct call *call, unsigned first, unsigned end)
{
    struct line_writer writer = line_writer_begin(out, (size_t)MAX_ARGUMENTS * (HEX_MAX + 2));
    for (unsigned i = first; i < end; i++) {
        if (i)
            line_put_literal(&writer, ", ");
        if (call->known_arguments >> i & 1)
            line_put_hex(&writer, call->arguments[i]);
        else
            line_put_char(&writer, '?');
    }
    line_writer_end(out, &writer);
}

static void put_api_arguments(struct text *out, const struct call *call,
                              const struct api_record *api)
{
    for (unsigned i = 0; i < api->argument_count; i++) {
        put_arguments(out, call, i, i + 1);
        for (const struct capture *string = api->strings; string < api->strings + api->string_count;
             string++) {
            if (string->argument != i || (string->unreadable && !string->size))
                continue;
            text_put(out, " \"");
            text_escaped(out, string->bytes, string->size);
            text_put(out, string->cut || string->unreadable ? "\"..." : "\"");
        }
    }
}

/* The receiver, and an argument for each colon of the selector. */
static void put_objc_arguments(struct text *out, const struct abi *abi, const struct call *call,
                               const struct objc_record *objc)
{
    unsigned first =
        OBJC_HIDDEN_ARGUMENTS + (abi->passes_result_address && objc->variant == OBJC_STRUCT_RETURN);
    unsigned end = objc->selector.size ? first : USUAL_ARGUMENTS;
    for (unsigned i = 0; i < objc->selector.size; i++)
        end += objc->selector.bytes[i] == ':';
    text_hex(out, objc->receiver);
    put_arguments(out, call, first, (unsigned)min_u64(end, abi->argument_count));
}

void call_write_without_result(const struct execution *execution, const struct replay *replay,
                               const struct call *call, struct text *out)
{
    const struct trace *trace = execution->trace;
    struct api_record api;
    struct objc_record objc;
    struct syscall syscall = { .argument_count = USUAL_ARGUMENTS };
    if (call->kind == CALL_SYSTEM)
        syscall = trace_syscall(trace, call);
    call_write_name(execution, replay, call, out);
    text_char(out, '(');
    if (call_is_traced(call))
        put_arguments(out, call, 0, execution->names.list.items[call->function].argument_count);
    else if (replay_objc(replay, call, &objc))
        put_objc_arguments(out, trace->abi, call, &objc);
    else if (replay_api(replay, call, &api))
        put_api_arguments(out, call, &api);
    else
        put_arguments(out, call, 0, syscall.argument_count);
    text_char(out, ')');
}

void call_write(const struct execution *execution, const struct replay *replay,
                const struct call *call, struct text *out)
{
    int64_t error = call->kind == CALL_SYSTEM ? trace_syscall(execution->trace, call).error : 0;
    call_write_without_result(execution, replay, call, out);
    text_bytes(out, " = ", 3);
    if (!(call->flags & CALL_HAS_RESULT))
        text_char(out, '?');
    else if (error)
        text_signed(out, error);
    else
        text_hex(out, call->result);
}

void call_write_file(const struct execution *execution, const struct call *call, struct text *out)
{
    if (execution->thread_count > 1) {
        text_put(out, "threads/");
        text_thread(out, execution->trace, call->thread);
        text_char(out, '/');
    }
    struct line_writer writer = line_writer_begin(out, 2 * DECIMAL_MAX + sizeof "trace/-.txt");
    line_put_literal(&writer, "trace/");
    line_put_decimal(&writer, call->first);
    line_put_char(&writer, '-');
    line_put_decimal(&writer, call->last);
    line_put_literal(&writer, ".txt");
    line_writer_end(out, &writer);
}

void call_write_tree_line(const struct execution *execution, const struct replay *replay,
                          const struct call *call, struct text *out)
{
    text_decimal(out, call->first);
    text_char(out, ' ');
    text_decimal(out, call->depth);
    text_repeat(out, ' ', 1 + 2 * min_u64(call->depth, MOST_INDENTS));
    call_write(execution, replay, call, out);
    if (call_is_traced(call)) {
        text_char(out, ' ');
        call_write_file(execution, call, out);
    }
    text_char(out, '\n');
}

void call_write_log_line(const struct execution *execution, const struct replay *replay,
                         const struct call *call, struct text *out)
{
    text_decimal(out, call->first);
    text_char(out, ' ');
    text_site_address(out, execution->trace, call->site);
    text_char(out, ' ');
    call_write(execution, replay, call, out);
    text_char(out, '\n');
}
