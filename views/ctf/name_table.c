#include "views/ctf/name_table.h"

#include <stdio.h>
#include <string.h>

#include "decoder/base/hash.h"
#include "views/core/escape.h"

/* The name's number, or NULL and the key under which it belongs. */
static const uint64_t *probe(const struct name_table *name_table, const char *name, uint64_t *key)
{
    const uint64_t *number;
    *key = hash_bytes(0, name, strlen(name));
    while ((number = map_find(&name_table->numbers, *key)) &&
           strcmp(name_table_get(name_table, *number), name) != 0)
        ++*key;
    return number;
}

bool name_table_find(const struct name_table *name_table, const char *name, uint32_t *number)
{
    uint64_t key;
    const uint64_t *found = probe(name_table, name, &key);
    *number = found ? (uint32_t)*found : 0;
    return found;
}

bool name_table_add(struct name_table *name_table, const char *raw, struct error *error)
{
    char name[NAME_MAX_BYTES + 1], suffix[40];
    size_t number = name_table->starts.count, start = name_table->text.count;
    uint64_t key, *slot;
    bool taken = strcmp(raw, "README.txt") == 0 || strcmp(raw, "index.txt") == 0;
    snprintf(suffix, sizeof suffix, "%zu", number);
    escape_file_name(name, raw, " ", suffix, taken);
    for (unsigned tries = 0; probe(name_table, name, &key); tries++) {
        if (tries)
            snprintf(suffix, sizeof suffix, "%zu.%u", number, tries);
        escape_file_name(name, raw, " ", suffix, true);
    }
    if (!array_append(&name_table->text, name, strlen(name) + 1) ||
        !array_append(&name_table->starts, &start, 1) ||
        !(slot = map_add(&name_table->numbers, key)))
        return fail_memory(error);
    *slot = number;
    return true;
}

void name_table_free(struct name_table *name_table)
{
    array_free(&name_table->text);
    array_free(&name_table->starts);
    map_free(&name_table->numbers);
}
