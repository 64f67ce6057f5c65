/* The strings of a trace, each once. Constant once finished. A zeroed one is empty. */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/map.h"

enum { MOST_STRINGS = 1 << 19, MOST_STRING_BYTES = 32 << 20 };

struct found_string {
    uint64_t number, address; /* where it was first whole */
    uint32_t text;            /* where in `texts`, which are UTF-8 */
    uint16_t size;            /* there */
    uint16_t length;          /* in memory, which differs for UTF-16 */
    bool is_written, is_terminated;
};

struct string_list {
    ARRAY(struct found_string) items; /* by number and address, once finished */
    ARRAY(uint8_t) texts;
    struct map by_hash;
    bool is_full; /* some were left out for the limits above */
};

/* Ignores `text` in the string. False if memory ran out. */
bool string_list_add(struct string_list *list, struct found_string string, const uint8_t *bytes);

/* Drops what is only a part of another, and sorts. */
void string_list_finish(struct string_list *list);
void string_list_free(struct string_list *list);
