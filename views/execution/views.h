/* The views of a QBDT trace that one file defines and another's table names. */
#pragma once

#include "views/execution/execution.h"

extern const struct view root_folder;
extern const struct view readme_file, info_file;
extern const struct view disassembly_file;
extern const struct view registers_folder, snapshot_file, history_folder;
extern const struct view memory_folder;
extern const struct view functions_folder;
extern const struct view threads_folder;
extern const struct view decoded_calls_file;

/* The function whose folder a node is, or is in. */
uint32_t node_function(const struct node *node);

/* The summary, damage and warnings of info.txt. */
void info_report(const struct execution *execution, struct report *report);

#define ALL_FUNCTIONS UINT32_MAX

/* The rows of a function's disassembly, or of the whole one, by address. NULL on failure. */
const struct code_row *disassembly_rows(struct execution *execution, uint32_t function,
                                        size_t *count, struct task *task);
