/* classes/: the events of each name. */
#include <inttypes.h>
#include <string.h>

#include "views/core/escape.h"
#include "views/ctf/events.h"
#include "views/ctf/folders.h"

static bool find_class_number(const struct node *node, uint32_t *class_number, struct error *error)
{
    const struct ctf_trace *trace = node_trace(node);
    return name_table_find(&trace->class_names, node_question(node)->word, class_number) ||
           fail_missing(error, "no such class of event: classes/index.txt lists them");
}

static bool class_exists(const struct node *node, struct error *error)
{
    uint32_t class_number;
    return find_class_number(node, &class_number, error);
}

static bool open_events(const struct node *node, struct log *log, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    uint32_t class_number;
    if (!find_class_number(node, &class_number, &task->error))
        return false;
    ctf_events_describe(trace, class_key(trace, class_number), log);
    return true;
}

static void write_declaration(struct text *out, const struct ctf_model *model,
                              const struct ctf_event_class *event)
{
    text_format(out, "declared: stream_id=%" PRIu64 " id=%" PRIu64,
                model->streams.items[event->stream_class].id, event->id);
    if (event->has_level)
        text_format(out, " loglevel=%" PRId64, event->level);
    text_put(out, event->uri ? " uri=" : "");
    text_message(out, ctf_string(model, event->uri));
    text_char(out, '\n');
}

static void write_callsites(struct text *out, const struct ctf_model *model, uint32_t name)
{
    for (size_t i = 0; i < model->callsites.count; i++) {
        const struct ctf_callsite *site = &model->callsites.items[i];
        if (strcmp(ctf_string(model, site->event_name), ctf_string(model, name)) != 0)
            continue;
        text_format(out, "callsite: 0x%" PRIx64 " ", site->address);
        text_message(out, site->function ? ctf_string(model, site->function) : "?");
        text_char(out, ' ');
        text_message(out, site->file ? ctf_string(model, site->file) : "?");
        text_format(out, ":%" PRIu64 "\n", site->line);
    }
}

static bool write_info(const struct node *node, struct text *out, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    uint32_t class_number;
    if (!find_class_number(node, &class_number, &task->error))
        return false;
    text_format(out, "events: %" PRIu64 "\n", trace->class_counts.items[class_number]);
    for (size_t i = 0; i < trace->schemas.count; i++) {
        const struct schema *schema = &trace->schemas.items[i];
        const struct ctf_model *model = schema->line_template.model;
        const struct ctf_event_class *event = NULL;
        for (size_t at = 0; at < schema->class_numbers.count; at++)
            if (schema->class_numbers.items[at] == class_number)
                write_declaration(out, model, event = &model->events.items[at]);
        if (event)
            write_callsites(out, model, event->name);
    }
    return true;
}

static const struct view class_events_file = { NODE_FILE, .open = open_events, .cuts = true };
static const struct view class_info_file = { NODE_FILE, .write = write_info };

static const struct entry class_entries[] = {
    { "events.txt", &class_events_file, NULL, 0 },
    { "info.txt", &class_info_file, NULL, 0 },
    { 0 },
};

static const struct view class_folder = { NODE_FOLDER, .exists = class_exists,
                                          .entries = class_entries };

static const struct view *resolve_class(const char *name, struct question *question)
{
    question->word = name;
    return &class_folder;
}

static bool list_classes(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    const struct ctf_trace *trace = node_trace(folder);
    for (size_t i = 0; i < trace->class_counts.count; i++)
        if (trace->class_counts.items[i] &&
            !listing_add(listing, name_table_get(&trace->class_names, i), NODE_FOLDER,
                         &task->error))
            return false;
    return true;
}

struct row {
    uint64_t count;
    const char *name;
};

static int compare_rows(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    return left->count != right->count ? ORDER(right->count, left->count)
                                       : strcmp(left->name, right->name);
}

static bool write_index(const struct node *node, struct text *out, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    size_t count = trace->class_counts.count;
    struct row *rows = calloc(count + 1, sizeof *rows);
    if (!rows)
        return fail_memory(&task->error);
    for (size_t i = 0; i < count; i++)
        rows[i] =
            (struct row){ trace->class_counts.items[i], name_table_get(&trace->class_names, i) };
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < count; i++)
        text_format(out, "%s %" PRIu64 "\n", rows[i].name, rows[i].count);
    free(rows);
    return true;
}

static const struct view index_file = { NODE_FILE, .write = write_index };

static const struct entry classes_entries[] = {
    { "index.txt", &index_file, NULL, 0 },
    { 0 },
};

const struct view ctf_classes_folder = {
    NODE_FOLDER,
    .entries = classes_entries,
    .help = "A folder for each name of event. Those that never occur work, but are not listed.\n"
            "In a name, a slash, a space and their like are %NN.\n\n"
            "  index.txt            NAME EVENTS, the most frequent first\n"
            "  NAME/events.txt      the lines of events.txt for events of that name\n"
            "  NAME/events/A-B.txt  those of them that are among events A to B of the trace\n"
            "  NAME/info.txt        its ids, log level and call sites\n",
    .resolve = resolve_class,
    .names = "a class of event that index.txt lists",
    .list = list_classes,
};
