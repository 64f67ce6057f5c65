/* registers/: snapshots by name, and folders of ranges through which to browse to any of them. */
#include <inttypes.h>
#include <stdio.h>

#include "views/execution/views.h"

enum { MOST_LISTED = 1000 };

#define NAMES "N.txt, after-N.txt, end.txt or a range A-B, with numbers in decimal"

static const struct view range_folder, range_link;

/* The instructions of the folder that the node is, or is in. False if there are none. */
static bool span_of(const struct node *node, struct span *span)
{
    *span = node_question(node)->span;
    return span_settle(span, trace_length(execution_of(node)->trace));
}

/* How many instructions each link of a folder leads to; 1 if it lists snapshots instead. */
static uint64_t link_length(struct span span)
{
    uint64_t length = 1;
    while ((span.last - span.first) / length >= MOST_LISTED)
        length *= MOST_LISTED;
    return length;
}

static bool range_exists(const struct node *node, struct error *error)
{
    struct span span;
    return span_of(node, &span) ||
           fail_missing(error, "the range starts past the end of the trace");
}

static bool link_exists(const struct node *node, struct error *error)
{
    struct span span;
    uint64_t first = node_question(node)->key;
    return (span_of(node, &span) && link_length(span) > 1 && first >= span.first &&
            first <= span.last && (first - span.first) % link_length(span) == 0) ||
           fail_missing(error, "no such link");
}

static bool write_link(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    struct span span;
    span_of(node, &span);
    uint64_t first = node_question(node)->key;
    int width = name_width(trace_length(execution_of(node)->trace));
    text_format(out, "%0*" PRIu64 "-%0*" PRIu64, width, first, width,
                min_u64(first + link_length(span) - 1, span.last));
    return true;
}

static const struct view *resolve(const char *name, struct question *question)
{
    struct word word = word_of(name);
    struct span outer = question->span;
    if (word_strip_prefix(&word, "from-"))
        return parse_decimal(word, &question->key) ? &range_link : NULL;
    if (parse_moment(word_stem(name), &question->moment))
        return question->moment.number >= outer.first && question->moment.number <= outer.last
                   ? &snapshot_file
                   : NULL;
    if (!parse_span(word, &question->span) || question->span.first < outer.first ||
        question->span.first > outer.last)
        return NULL;
    question->span.last = min_u64(question->span.last, outer.last);
    return &range_folder;
}

static bool list(const struct node *folder, const struct listing *listing, struct task *task)
{
    struct span span;
    if (!span_of(folder, &span))
        return true;
    uint64_t length = link_length(span);
    int width = name_width(trace_length(execution_of(folder)->trace));
    for (uint64_t number = span.first; number <= span.last; number += length) {
        char name[NAME_MAX_BYTES + 1];
        snprintf(name, sizeof name, length > 1 ? "from-%0*" PRIu64 : "%0*" PRIu64 ".txt", width,
                 number);
        if (!listing_add(listing, name, length > 1 ? NODE_LINK : NODE_FILE, &task->error))
            return false;
    }
    return true;
}

static const struct view range_link = { NODE_LINK, .exists = link_exists, .write = write_link,
                                        .is_quick = always_quick };
static const struct view range_folder = { NODE_FOLDER, .exists = range_exists, .resolve = resolve,
                                          .names = NAMES, .list = list };

static const struct entry entries[] = {
    { "history", &history_folder, "x0.txt: every change of one register", 0 }, { 0 }
};

const struct view registers_folder = {
    NODE_FOLDER,
    .entries = entries,
    .resolve = resolve,
    .names = NAMES,
    .list = list,
    .help = "The state as a debugger would show it, for any instruction, listed or not:\n\n"
            "  1042.txt        just before instruction 1042, with => and the new value where it\n"
            "                  changes a register\n"
            "  after-1042.txt  just after it\n"
            "  end.txt         after the last instruction\n"
            "  100-200/        a folder of that range's snapshots; the from- links lead to all\n\n"
            "After the registers comes the call stack, innermost first:\n\n"
            "  frame INDEX ADDRESS FUNCTION FILE\n",
};
