/* The folder names of streams or of classes, numbered as they are added. A zeroed one is empty. */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/error.h"
#include "decoder/base/map.h"

struct name_table {
    ARRAY(char) text;
    ARRAY(size_t) starts;
    struct map numbers; /* a name's hash, or the next free key, to its number */
};

/* Adds a file name made of `raw`. If that is taken or too long, it ends in `@` and its number. */
bool name_table_add(struct name_table *name_table, const char *raw, struct error *error);
bool name_table_find(const struct name_table *name_table, const char *name, uint32_t *number);
void name_table_free(struct name_table *name_table);

static inline const char *name_table_get(const struct name_table *name_table, size_t number)
{
    return name_table->text.items + name_table->starts.items[number];
}
