/* The text that the program read or assembled. */
#pragma once

#include "decoder/analysis/memory/events.h"
#include "decoder/analysis/memory/string_list.h"
#include "decoder/analysis/scan.h"

/* Sets up a zeroed consumer that fills an empty list. The caller frees the list in any case. */
bool strings_scan(const struct memory *memory, struct string_list *list,
                  struct scan_consumer *consumer, struct error *error);
