/* X/A-B.txt: the lines of the log X.txt for a range of items. */
#include <inttypes.h>
#include <stdio.h>

#include "decoder/base/bytes.h"
#include "views/core/internal.h"

#define CUTS_HELP                                                                                  \
    "The lines of the log beside this folder for a range of instructions or events, which are\n"   \
    "numbered from 0. Any such name works without being listed, and `.txt` may be left off.\n\n"   \
    "  100-200.txt    100 to 200, both ends in\n"                                                  \
    "  100-end.txt    100 to the last\n"                                                           \
    "  100+50.txt     50 of them, from 100 on\n"

#define CUT_NAMES "A-B.txt, A-end.txt or A+COUNT.txt, in decimal and with A at most B"

static bool cut_exists(const struct node *node, struct error *error)
{
    uint64_t count = tree_item_count(node->tree);
    return node->question.span.first < count ||
           fail_missing(error, "past the end: the trace has %" PRIu64 " in all", count);
}

const struct view cut_file = { NODE_FILE, .exists = cut_exists };

static const struct view *resolve_cut(const char *name, struct question *question)
{
    return parse_span(word_stem(name), &question->span) ? &cut_file : NULL;
}

static bool list_parts(const struct node *folder, const struct listing *listing, struct task *task)
{
    uint64_t count = tree_item_count(folder->tree);
    int width = name_width(count);
    for (uint64_t first = 0; first < count; first += PART_ITEMS) {
        char name[NAME_MAX_BYTES + 1];
        snprintf(name, sizeof name, "%0*" PRIu64 "-%0*" PRIu64 ".txt", width, first, width,
                 min_u64(first + PART_ITEMS, count) - 1);
        if (!listing_add(listing, name, NODE_FILE, &task->error))
            return false;
    }
    return true;
}

const struct view cuts_folder = { NODE_FOLDER, .help = CUTS_HELP, .resolve = resolve_cut,
                                  .names = CUT_NAMES };

const struct view parts_folder = {
    NODE_FOLDER,
    .help =
        CUTS_HELP "\nThe listed parts are small enough for any editor, and together they are the "
                  "whole log.\n",
    .resolve = resolve_cut,
    .names = CUT_NAMES,
    .list = list_parts,
};
