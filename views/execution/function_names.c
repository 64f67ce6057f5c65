#include "views/execution/function_names.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/hash.h"
#include "decoder/qbdt/apis.h"
#include "views/core/escape.h"
#include "views/core/line_writer.h"
#include "views/execution/call_line.h"

enum { LABEL_MAX = 1024, SUFFIX_MAX = 40 };

/* False if the name was too long for a line, and is cut. */
static bool put_label(struct text *out, const char *raw)
{
    size_t length = strnlen(raw, LABEL_MAX);
    text_escaped(out, raw, length);
    return !raw[length];
}

void text_code_name(struct text *out, const struct trace *trace, uint64_t pc)
{
    const char *name = trace_symbol_name(trace, pc);
    if (name) {
        put_label(out, name);
        return;
    }
    struct line_writer writer = line_writer_begin(out, sizeof "sub_" + HEX_MAX);
    line_put_literal(&writer, "sub_");
    line_put_bare_hex(&writer, trace_shown(trace, pc));
    line_writer_end(out, &writer);
}

static const char *raw_name(const struct trace *trace, uint32_t id, char buffer[NAME_MAX_BYTES + 1])
{
    const struct function *function = &trace->functions.items[id];
    const char *symbol = trace_symbol_name(trace, function->pc);
    struct api api = { 0 };
    if (id == NO_FUNCTION)
        return "unknown";
    if (symbol)
        return symbol;
    if (function->stub_api == STUB_OF_OBJC)
        api.name = "objc_msgSend";
    else if (function->stub_api)
        api = api_identify(&trace->header, function->stub_api, function->stub_arguments);
    if (api.name && !api.doubtful && !function->is_no_stub)
        snprintf(buffer, NAME_MAX_BYTES + 1, "j_%s", api.name);
    else
        snprintf(buffer, NAME_MAX_BYTES + 1, "sub_%" PRIx64, trace_shown(trace, function->pc));
    return buffer;
}

static uint64_t name_hash(const char *name)
{
    uint8_t bytes[NAME_MAX_BYTES];
    return hash_bytes(0, bytes, parse_text(word_of(name), bytes));
}

static bool parse_as_address(const char *name, uint64_t *address)
{
    struct word word = word_of(name);
    return (word_strip_prefix(&word, "sub_") || strncasecmp(name, "0x", 2) == 0) &&
           parse_address(word, address);
}

/* A name that reads as an address must be that of its own. */
static bool is_taken(const struct function_names *names, const char *file, uint64_t shown)
{
    uint64_t address;
    return map_find(&names->by_name, name_hash(file)) ||
           (parse_as_address(file, &address) && address != shown) ||
           strcmp(file, "index.txt") == 0 || strcmp(file, "README.txt") == 0;
}

static bool name_function(struct function_names *names, const struct trace *trace, uint32_t id)
{
    uint64_t pc = trace->functions.items[id].pc, shown = trace_shown(trace, pc);
    char buffer[NAME_MAX_BYTES + 1], file[NAME_MAX_BYTES + 1], suffix[SUFFIX_MAX];
    const char *raw = raw_name(trace, id, buffer);
    snprintf(suffix, sizeof suffix, "0x%" PRIx64, shown);
    escape_file_name(file, raw, "", suffix, false);
    unsigned tries = 0;
    for (; is_taken(names, file, shown); tries++) {
        if (tries)
            snprintf(suffix, sizeof suffix, "0x%" PRIx64 "-%u", shown, tries);
        escape_file_name(file, raw, "", suffix, true);
    }
    struct function_name *name = &names->list.items[id];
    name->label = names->texts.length;
    if (!put_label(&names->texts, raw) || tries) {
        text_char(&names->texts, '@');
        text_put(&names->texts, suffix);
    }
    name->label_length = (uint32_t)(names->texts.length - name->label);
    text_char(&names->texts, 0);
    name->file = names->texts.length;
    text_bytes(&names->texts, file, strlen(file) + 1);
    name->argument_count = function_argument_count(trace, id);

    uint64_t *by_name = map_add(&names->by_name, name_hash(file));
    uint64_t *by_pc = id == NO_FUNCTION ? by_name : map_add(&names->by_pc, pc);
    if (by_name && by_pc)
        *by_name = *by_pc = id;
    return by_name && by_pc && !names->texts.failed;
}

static int compare_addresses(const void *a, const void *b, void *context)
{
    const struct trace *trace = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = ORDER(trace_shown(trace, trace->functions.items[first].pc),
                      trace_shown(trace, trace->functions.items[second].pc));
    return order ? order : ORDER(first, second);
}

bool function_names_make(struct function_names *names, const struct trace *trace,
                         struct error *error)
{
    if (!array_add(&names->list, trace->functions.count) ||
        !array_reserve(&names->order, trace->functions.count))
        return fail_memory(error);
    text_char(&names->texts, 0);
    for (uint32_t id = 0; id < trace->functions.count; id++)
        if (trace->functions.items[id].calls)
            names->order.items[names->order.count++] = id;
    qsort_r(names->order.items, names->order.count, sizeof *names->order.items, compare_addresses,
            (void *)trace);
    for (size_t i = 0; i < names->order.count; i++)
        if (!name_function(names, trace, names->order.items[i]))
            return fail_memory(error);
    return !names->texts.failed || fail_memory(error);
}

void function_names_free(struct function_names *names)
{
    array_free(&names->list);
    array_free(&names->order);
    text_free(&names->texts);
    map_free(&names->by_name);
    map_free(&names->by_pc);
}

bool function_names_find(const struct function_names *names, const struct trace *trace,
                         const char *name, uint32_t *function)
{
    const uint64_t *found = map_find(&names->by_name, name_hash(name));
    uint64_t address, pcs[2];
    for (size_t i = 0,
                count = parse_as_address(name, &address) ? trace_pcs_of(trace, address, pcs) : 0;
         !found && i < count; i++)
        found = map_find(&names->by_pc, pcs[i]);
    *function = found ? (uint32_t)*found : NO_FUNCTION;
    return found;
}
