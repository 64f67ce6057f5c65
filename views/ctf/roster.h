/* The folder names of streams or of classes, numbered as they are added. A zeroed one is empty. */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/error.h"
#include "decoder/base/map.h"

struct roster {
    ARRAY(char) text;
    ARRAY(size_t) starts;
    struct map numbers; /* a name's hash, or the next free key, to its number */
};

/* Adds a file name made of `raw`. If that is taken or too long, it ends in `@` and its number. */
bool roster_add(struct roster *roster, const char *raw, struct error *error);
bool roster_find(const struct roster *roster, const char *name, uint32_t *number);
void roster_free(struct roster *roster);

static inline const char *roster_name(const struct roster *roster, size_t number)
{
    return roster->text.items + roster->starts.items[number];
}
