#include "decoder/base/array.h"

#include <string.h>

/* Every ARRAY() has this layout; it is copied in and out so that no pointer is type-punned. */
struct any_array {
    char *items;
    size_t count, capacity;
};

bool array_grow(void *array, size_t more, size_t item_size)
{
    struct any_array any;
    memcpy(&any, array, sizeof any);
    size_t needed, bytes;
    if (__builtin_add_overflow(any.count, more, &needed))
        return false;
    if (any.items && needed <= any.capacity)
        return true;
    size_t capacity = any.capacity + any.capacity / 2 + 8;
    if (capacity < needed)
        capacity = needed;
    if (__builtin_mul_overflow(capacity, item_size, &bytes))
        return false;
    char *items = realloc(any.items, bytes);
    if (!items)
        return false;
    any.items = items;
    any.capacity = capacity;
    memcpy(array, &any, sizeof any);
    return true;
}

void *array_extend(void *array, const void *from, size_t more, size_t item_size)
{
    if (!array_grow(array, more, item_size))
        return NULL;
    struct any_array any;
    memcpy(&any, array, sizeof any);
    char *added = any.items + any.count * item_size;
    if (from)
        memcpy(added, from, more * item_size);
    else
        memset(added, 0, more * item_size);
    any.count += more;
    memcpy(array, &any, sizeof any);
    return added;
}
