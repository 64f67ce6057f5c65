/* threads/TID/trace.txt. */
#include "views/qbdt/logs.h"
#include "views/qbdt/views.h"

/* A thread that no THREAD record names is `unknown`, which 0 means too unless another has that id.
 */
static bool find_thread(const struct node *node, uint32_t *found)
{
    const struct trace *trace = qbdt_of(node)->trace;
    uint64_t id = 0;
    bool numbered = parse_decimal(word_of(node_question(node)->word), &id);
    for (size_t i = trace->threads.count; i--;) {
        const struct traced_thread *thread = &trace->threads.items[i];
        *found = (uint32_t)i;
        if (thread->instructions && (thread->has_id ? numbered && thread->id == id : !id))
            return true;
    }
    return false;
}

static bool thread_exists(const struct node *node, struct error *error)
{
    uint32_t thread;
    return find_thread(node, &thread) || fail_missing(error, "no such thread");
}

static bool open_trace(const struct node *node, struct log *log, struct task *task)
{
    uint32_t thread;
    if (!find_thread(node, &thread))
        return thread_exists(node, &task->error);
    logs_open(node, log, census_thread_key(qbdt_of(node)->trace, thread));
    return true;
}

static const struct view thread_trace = { NODE_FILE, .open = open_trace, .cuts = true };
static const struct entry thread_entries[] = { { "trace.txt", &thread_trace, NULL, 0 }, { 0 } };
static const struct view thread_folder = { NODE_FOLDER, .exists = thread_exists,
                                           .entries = thread_entries };

static const struct view *resolve_thread(const char *name, struct question *question)
{
    uint64_t id;
    question->word = name;
    return parse_decimal(word_of(name), &id) || strcmp(name, "unknown") == 0 ? &thread_folder
                                                                             : NULL;
}

static bool list_threads(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    const struct trace *trace = qbdt_of(folder)->trace;
    struct text name = { 0 };
    bool listed = true;
    for (uint32_t i = 0; listed && i < trace->threads.count; i++) {
        if (!trace->threads.items[i].instructions)
            continue;
        name.length = 0;
        text_thread(&name, trace, i);
        const char *string = text_string(&name);
        listed = name.failed ? fail_memory(&task->error)
                             : listing_add(listing, string, NODE_FOLDER, &task->error);
    }
    text_free(&name);
    return listed;
}

const struct view threads_folder = { NODE_FOLDER, .resolve = resolve_thread, .list = list_threads };
