/* The text that the program read or assembled. */
#pragma once

#include "decoder/analysis/memory/events.h"
#include "decoder/analysis/memory/string_list.h"

/* Fills an empty list, in one pass over the trace. On failure it is left empty. */
bool strings_find(const struct memory *memory, struct string_list *list, struct task *task);
