/*
 * Growing arrays of any type. A zeroed one is empty; growing moves the items. The macros
 * evaluate `array` more than once.
 *
 *     ARRAY(struct call) calls = { 0 };
 *     struct call *call = array_add(&calls, 1);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `more` further items. False if memory ran out, with the array as it was. */
#define array_reserve(array, more)                                                                 \
    (((array)->items && (array)->capacity - (array)->count >= (size_t)(more)) ||                   \
     array_grow(array, more, sizeof *(array)->items))

/* Appends `more` zeroed items and gives the first, or NULL if memory ran out. */
#define array_add(array, more)                                                                     \
    ((__typeof__((array)->items))array_extend(array, NULL, more, sizeof *(array)->items))

/* Appends copies of the `more` items at `from`. False if memory ran out. */
#define array_append(array, from, more)                                                            \
    (array_extend(array, 1 ? (from) : (array)->items, more, sizeof *(array)->items) != NULL)

#define array_sort(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* For comparison functions: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

bool array_grow(void *array, size_t more, size_t item_size);
void *array_extend(void *array, const void *from, size_t more, size_t item_size);
