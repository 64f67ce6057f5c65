#include "views/execution/analysis/dot.h"

#include <string.h>

void dot_begin(struct text *out, const char *title, const char *settings)
{
    text_put(out, "digraph {\n  graph [fontname=monospace, labelloc=t, label=\"");
    dot_label_text(out, title);
    text_put(out, "\"];\n"
                  "  node [fontname=monospace, fontsize=10, shape=box, style=filled, "
                  "fillcolor=white];\n"
                  "  edge [fontname=monospace, fontsize=10];\n");
    text_put(out, settings);
}

/* Graphviz reads escapes such as \N in a label, and HTML entities too. */
void dot_label_text(struct text *out, const char *text)
{
    for (;; text++) {
        size_t plain = strcspn(text, "\"\\&");
        text_bytes(out, text, plain);
        text += plain;
        if (!*text)
            return;
        text_put(out, *text == '&' ? "&amp;" : *text == '"' ? "\\\"" : "\\\\");
    }
}

void dot_edge(struct text *out, uint64_t from, uint64_t to, uint64_t count, const char *look)
{
    text_put(out, "  n");
    text_decimal(out, from);
    text_put(out, " -> n");
    text_decimal(out, to);
    text_put(out, " [label=\" ");
    text_decimal(out, count);
    text_char(out, '"');
    text_put(out, look);
    text_put(out, "];\n");
}
