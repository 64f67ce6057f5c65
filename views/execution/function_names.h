/* What each function is called, in lines and as a folder. No two are called the same. */
#pragma once

#include "decoder/base/map.h"
#include "decoder/trace/trace.h"
#include "views/core/text.h"

struct function_name {
    uint64_t label, file; /* in `texts`, each ending in NUL */
    uint32_t label_length;
    uint32_t argument_count;
};

struct function_names {
    ARRAY(struct function_name) list; /* by id */
    ARRAY(uint32_t) order;            /* the functions that ran, by address */
    struct text texts;
    struct map by_name;    /* from the hash of a folder's name, with its %NN undone */
    struct map by_address; /* as shown */
};

bool function_names_make(struct function_names *names, const struct trace *trace,
                         struct error *error);
void function_names_free(struct function_names *names);

/* By its folder's name, `sub_ADDRESS` or its address. False if no function that ran is called so.
 */
bool function_names_find(const struct function_names *names, const struct trace *trace,
                         const char *name, uint32_t *function);

static inline const char *function_file_name(const struct function_names *names, uint32_t function)
{
    return names->texts.data + names->list.items[function].file;
}

static inline const char *function_label(const struct function_names *names, uint32_t function)
{
    return names->texts.data + names->list.items[function].label;
}

static inline void text_function(struct text *out, const struct function_names *names,
                                 uint32_t function)
{
    text_bytes(out, function_label(names, function), names->list.items[function].label_length);
}

/* The name of code that need not have run, when instruction `number` calls it. */
void text_code_name(struct text *out, const struct trace *trace, uint64_t pc, uint64_t number);
