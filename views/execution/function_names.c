#include "views/execution/function_names.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/ascii.h"
#include "decoder/base/hash.h"
#include "views/core/escape.h"
#include "views/execution/call_line.h"
#include "views/execution/code_address.h"

enum { LABEL_MAX = 1024, SUFFIX_MAX = 40 /* see escape_file_name() */ };

/* False if the name was too long for a line, and is cut. */
static bool put_label(struct text *out, const char *raw)
{
    size_t length = strnlen(raw, LABEL_MAX);
    text_escaped(out, raw, length);
    return !raw[length];
}

/* A function with no symbol is `sub_9380` in the main module, and `libc.so.6+0x9d2a0` elsewhere. */
static const char *name_by_address(const struct trace *trace, uint64_t shown,
                                   char buffer[NAME_MAX_BYTES + 1])
{
    if (shown_has_module(trace, shown))
        shown_format(trace, shown, buffer);
    else
        snprintf(buffer, NAME_MAX_BYTES + 1, "sub_%" PRIx64, shown);
    return buffer;
}

/* NULL if no symbol gives the code at `pc` a name. */
static const char *symbol_name(const struct trace *trace, uint64_t pc, uint64_t number)
{
    const struct symbol *symbol = trace_symbol_at(trace, pc, number);
    bool is_main = modules_find(trace->modules, pc, number) == MAIN_MODULE;
    return symbol && (!symbol->is_unnamed || is_main) ? symbol->name : NULL;
}

void text_code_name(struct text *out, const struct trace *trace, uint64_t pc, uint64_t number)
{
    char buffer[NAME_MAX_BYTES + 1];
    const char *name = symbol_name(trace, pc, number);
    put_label(out, name ? name : name_by_address(trace, trace_shown_at(trace, pc, number), buffer));
}

static const char *raw_name(const struct trace *trace, uint32_t id, char buffer[NAME_MAX_BYTES + 1])
{
    const struct function *function = &trace->functions.items[id];
    if (id == NO_FUNCTION)
        return "unknown";
    const char *symbol = symbol_name(trace, function->pc, function->first);
    if (symbol)
        return symbol;
    struct api api = { 0 };
    if (function->stub_api == STUB_OF_OBJC)
        api.name = "objc_msgSend";
    else if (function->stub_api)
        api = trace_api(trace, function->stub_api, function->stub_arguments);
    if (!api.name || api.doubtful || function->is_no_stub)
        return name_by_address(trace, trace_function_shown(trace, id), buffer);
    snprintf(buffer, NAME_MAX_BYTES + 1, "j_%s", api.name);
    return buffer;
}

static uint64_t name_hash(const char *name)
{
    uint8_t bytes[NAME_MAX_BYTES];
    return hash_bytes(0, bytes, parse_text(word_of(name), bytes));
}

/* The address in a name that is `sub_9380`, `0x9380` or `libc.so.6+0x9d2a0`. Else it is empty. */
static struct word address_in(const char *name)
{
    struct word word = word_of(name);
    bool is_address =
        strstr(name, "+0x") || word_strip_prefix(&word, "sub_") || !strncasecmp(name, "0x", 2);
    return is_address ? word : word_of("");
}

/* A name that reads as an address must be the function's own address. */
static bool is_taken(const struct function_names *names, const struct trace *trace,
                     const char *file, uint64_t shown)
{
    char own[NAME_MAX_BYTES + 1];
    struct code_address parsed;
    bool misleads = parse_code_address(address_in(file), &parsed) &&
                    (parsed.module.length ? strcmp(file, name_by_address(trace, shown, own)) != 0
                                          : parsed.address != shown);
    return misleads || map_find(&names->by_name, name_hash(file)) ||
           strcmp(file, "index.txt") == 0 || strcmp(file, "README.txt") == 0;
}

/* What tells a function from others of its name: its module or its address, and then a count. */
static void make_suffix(const struct trace *trace, uint32_t id, unsigned tries,
                        char suffix[SUFFIX_MAX])
{
    uint64_t shown = trace_function_shown(trace, id);
    int length = 0;
    if (shown_has_module(trace, shown)) {
        const struct module *module =
            modules_item(trace->modules, trace_function_module(trace, id));
        length = snprintf(suffix, SUFFIX_MAX, "%.22s", module->name);
    } else {
        length = snprintf(suffix, SUFFIX_MAX, "0x%" PRIx64, shown);
    }
    if (tries)
        snprintf(suffix + length, SUFFIX_MAX - length, "-%u", tries);
}

static bool name_function(struct function_names *names, const struct trace *trace, uint32_t id)
{
    uint64_t shown = trace_function_shown(trace, id);
    char buffer[NAME_MAX_BYTES + 1], file[NAME_MAX_BYTES + 1], suffix[SUFFIX_MAX];
    const char *raw = raw_name(trace, id, buffer);
    make_suffix(trace, id, 0, suffix);
    escape_file_name(file, raw, "", suffix, false);
    unsigned tries = 0;
    for (; is_taken(names, trace, file, shown); tries++) {
        make_suffix(trace, id, tries, suffix);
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
    uint64_t *by_address = id == NO_FUNCTION ? by_name : map_add(&names->by_address, shown);
    if (by_name && by_address)
        *by_name = *by_address = id;
    return by_name && by_address && !names->texts.failed;
}

static int compare_addresses(const void *a, const void *b, void *context)
{
    const struct trace *trace = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = ORDER(trace_function_shown(trace, first), trace_function_shown(trace, second));
    return order ? order : ORDER(first, second);
}

static bool is_in_loader(const struct trace *trace, uint32_t function)
{
    uint32_t module = trace_function_module(trace, function);
    return module != MAIN_MODULE && module != NO_MODULE &&
           starts_with(modules_item(trace->modules, module)->name, "ld-");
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
    /* Of two functions with one name, the one that comes first keeps it. The loader has copies of
       some of the C library's, so the loader's come last. */
    for (int loader = 0; loader < 2; loader++)
        for (size_t i = 0; i < names->order.count; i++)
            if (is_in_loader(trace, names->order.items[i]) == loader &&
                !name_function(names, trace, names->order.items[i]))
                return fail_memory(error);
    return !names->texts.failed || fail_memory(error);
}

void function_names_free(struct function_names *names)
{
    array_free(&names->list);
    array_free(&names->order);
    text_free(&names->texts);
    map_free(&names->by_name);
    map_free(&names->by_address);
}

/* The function at a runtime address. Of modules that lay there in turn, `name` may say which. */
static const uint64_t *find_at(const struct function_names *names, const struct trace *trace,
                               uint64_t pc, const char *name)
{
    const uint64_t *found = NULL;
    for (uint32_t id = trace_find_site(trace, pc, NEVER); id && !found;
         id = trace_site(trace, id)->older) {
        uint32_t module = trace_site(trace, id)->module;
        if (!strchr(name, '+') ||
            (module != NO_MODULE && starts_with(name, modules_item(trace->modules, module)->name)))
            found = map_find(&names->by_address, trace_site_shown(trace, id));
    }
    /* The first instruction of a function need not have run. */
    return found ? found : map_find(&names->by_address, trace_shown_at(trace, pc, NEVER - 1));
}

bool function_names_find(const struct function_names *names, const struct trace *trace,
                         const char *name, uint32_t *function)
{
    const uint64_t *found = map_find(&names->by_name, name_hash(name));
    uint64_t pcs[MAX_MEANINGS];
    for (size_t i = 0, count = code_address_meanings(trace, address_in(name), pcs);
         !found && i < count; i++)
        found = find_at(names, trace, pcs[i], name);
    *function = found ? (uint32_t)*found : NO_FUNCTION;
    return found;
}
