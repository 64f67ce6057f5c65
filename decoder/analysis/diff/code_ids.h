/* Numbers the instructions of two traces so that the same code has the same id, wherever it lay. */
#pragma once

#include "decoder/analysis/diff/sides.h"

/* A zeroed one is empty. */
struct code_ids {
    ARRAY(uint32_t) by_site[SIDES];
    size_t count;
};

bool code_ids_make(struct code_ids *ids, const struct trace *const traces[SIDES],
                   struct error *error);
void code_ids_free(struct code_ids *ids);
