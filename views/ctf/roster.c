#include "views/ctf/roster.h"

#include <stdio.h>
#include <string.h>

#include "decoder/base/hash.h"
#include "views/core/escape.h"

/* The name's number, or NULL and the key under which it belongs. */
static const uint64_t *probe(const struct roster *roster, const char *name, uint64_t *key)
{
    const uint64_t *number;
    *key = hash_bytes(0, name, strlen(name));
    while ((number = map_find(&roster->numbers, *key)) &&
           strcmp(roster_name(roster, *number), name) != 0)
        ++*key;
    return number;
}

bool roster_find(const struct roster *roster, const char *name, uint32_t *number)
{
    uint64_t key;
    const uint64_t *found = probe(roster, name, &key);
    *number = found ? (uint32_t)*found : 0;
    return found;
}

bool roster_add(struct roster *roster, const char *raw, struct error *error)
{
    char name[NAME_MAX_BYTES + 1], suffix[40];
    size_t number = roster->starts.count, start = roster->text.count;
    uint64_t key, *slot;
    bool taken = strcmp(raw, "README.txt") == 0 || strcmp(raw, "index.txt") == 0;
    snprintf(suffix, sizeof suffix, "%zu", number);
    escape_file_name(name, raw, " ", suffix, taken);
    for (unsigned tries = 0; probe(roster, name, &key); tries++) {
        if (tries)
            snprintf(suffix, sizeof suffix, "%zu.%u", number, tries);
        escape_file_name(name, raw, " ", suffix, true);
    }
    if (!array_append(&roster->text, name, strlen(name) + 1) ||
        !array_append(&roster->starts, &start, 1) || !(slot = map_add(&roster->numbers, key)))
        return fail_memory(error);
    *slot = number;
    return true;
}

void roster_free(struct roster *roster)
{
    array_free(&roster->text);
    array_free(&roster->starts);
    map_free(&roster->numbers);
}
