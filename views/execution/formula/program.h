/* A formula as a Python program. */
#pragma once

#include "views/core/text.h"
#include "views/execution/formula/layout.h"

enum { PARAMETER_SIZE = 16, PROGRAM_MAX_SIZE = 128 << 20 };

/* What the program calls each input. They must be Python names that nothing else in it has. */
struct parameters {
    char names[FORMULA_MAX_INPUTS][PARAMETER_SIZE];
};

bool program_write(const struct trace *trace, const struct formula *formula,
                   const struct parameters *parameters, struct text *out, struct task *task);

/* The comments at the top that say where the program may be wrong. Gives how many warnings. */
size_t warnings_write(const struct trace *trace, const struct formula *formula,
                      const struct node_layout *layout, struct text *out);

/* The entries of a table of constants, as a Python value. */
void table_write_constants(const struct expr_pool *pool, expr table, struct text *out);
