/* What the graphs for Graphviz have in common. Text from a trace goes into labels only. */
#pragma once

#include "views/core/text.h"

/* Opens a graph. `settings` are further statements, or "". */
void dot_begin(struct text *out, const char *title, const char *settings);

/* Part of a label, between quotes that the caller writes. It shows exactly as `text` reads. */
void dot_label_text(struct text *out, const char *text);

/*
 * An edge between the nodes `nFROM` and `nTO`. `look` is further attributes after a comma, or "".
 */
void dot_edge(struct text *out, uint64_t from, uint64_t to, uint64_t count, const char *look);
