#include "decoder/analysis/memory/string_list.h"

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"

bool string_list_add(struct string_list *list, struct found_string string, const uint8_t *bytes)
{
    uint64_t hash = hash_bytes(string.length, bytes, string.size);
    const uint64_t *known = map_find(&list->by_hash, hash);
    if (known) {
        struct found_string *first = &list->items.items[*known];
        string.text = first->text;
        string.is_terminated = first->is_terminated |= string.is_terminated;
        if (string.number < first->number && string.size == first->size)
            *first = string;
        return true;
    }
    if (list->items.count == MOST_STRINGS || list->texts.count + string.size > MOST_STRING_BYTES) {
        list->is_full = true;
        return true;
    }
    string.text = (uint32_t)list->texts.count;
    if (!array_append(&list->texts, bytes, string.size) || !array_append(&list->items, &string, 1))
        return false;
    uint64_t *index = map_add(&list->by_hash, hash);
    if (index)
        *index = list->items.count - 1;
    return index;
}

struct ordering {
    const uint8_t *texts;
    bool from_end;
};

/* How the shorter of the two compares with as much of the other. */
static int compare_shared(const struct ordering *ordering, const struct found_string *a,
                          const struct found_string *b)
{
    const uint8_t *first = ordering->texts + a->text, *second = ordering->texts + b->text;
    size_t size = min_u64(a->size, b->size);
    if (!ordering->from_end)
        return memcmp(first, second, size);
    for (size_t i = 1; i <= size; i++)
        if (first[a->size - i] != second[b->size - i])
            return ORDER(first[a->size - i], second[b->size - i]);
    return 0;
}

static int compare_texts(const void *a, const void *b, void *ordering)
{
    const struct found_string *first = a, *second = b;
    int order = compare_shared(ordering, first, second);
    return order ? order : ORDER(first->size, second->size);
}

/* Whether a string that is one end of another is worth a line of its own. */
static bool stands_alone(const struct found_string *part, const struct found_string *whole,
                         bool from_end)
{
    if (part->address == whole->address + (from_end ? whole->length - part->length : 0))
        return false;
    return part->is_terminated || (part->is_written && part->number < whole->number);
}

static void drop_parts(struct string_list *list, bool from_end)
{
    struct ordering ordering = { list->texts.items, from_end };
    struct found_string *items = list->items.items;
    qsort_r(items, list->items.count, sizeof *items, compare_texts, &ordering);
    size_t kept = 0;
    for (size_t i = 0; i < list->items.count; i++) {
        const struct found_string *part = &items[i], *whole = part + 1;
        bool is_part = i + 1 < list->items.count && part->size < whole->size &&
                       (part->size == part->length) == (whole->size == whole->length) &&
                       compare_shared(&ordering, part, whole) == 0;
        if (!is_part || stands_alone(part, whole, from_end))
            items[kept++] = *part;
    }
    list->items.count = kept;
}

static int compare_places(const void *a, const void *b)
{
    const struct found_string *first = a, *second = b;
    return first->number != second->number     ? ORDER(first->number, second->number)
           : first->address != second->address ? ORDER(first->address, second->address)
                                               : ORDER(first->text, second->text);
}

void string_list_finish(struct string_list *list)
{
    map_free(&list->by_hash);
    if (!list->items.count)
        return;
    drop_parts(list, false);
    drop_parts(list, true);
    array_sort(&list->items, compare_places);
}

void string_list_free(struct string_list *list)
{
    array_free(&list->items);
    array_free(&list->texts);
    map_free(&list->by_hash);
    list->is_full = false;
}
