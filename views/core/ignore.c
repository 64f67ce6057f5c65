#include "views/core/ignore.h"

#include "views/core/internal.h"

static bool write_ignore(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    text_put(out, "# The other files repeat this one in other shapes. Name one to search it.\n"
                  "/*/\n/*.txt\n!/");
    text_put(out, node_tree(node)->format->main_log);
    text_char(out, '\n');
    if (node_tree(node)->format->ignore_rules)
        text_put(out, node_tree(node)->format->ignore_rules);
    return true;
}

const struct view ignore_file = { NODE_FILE, .early = true, .write = write_ignore };
