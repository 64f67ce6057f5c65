/* threads/TID/trace.txt. */
#include "views/execution/threads.h"

#include "views/execution/logs.h"
#include "views/execution/views.h"

/* The question's word starts with the id or with `unknown`. */
bool threads_ask(const char *name, const struct thread_naming *naming, struct question *question)
{
    struct word word = word_of(name);
    uint64_t id;
    if (!word_strip_prefix(&word, naming->prefix) || !word_strip_suffix(&word, naming->suffix))
        return false;
    question->word = word.text;
    return parse_decimal(word, &id) || word_is(word, "unknown");
}

/*
 * A thread that no THREAD record names is `unknown`, which 0 means too unless another has that id.
 */
static bool find_thread(const struct node *node, uint32_t *found)
{
    const struct trace *trace = execution_of(node)->trace;
    const char *digits = node_question(node)->word;
    uint64_t id = 0;
    bool numbered = parse_decimal((struct word){ digits, strspn(digits, "0123456789") }, &id);
    for (size_t i = trace->threads.count; i--;) {
        const struct traced_thread *thread = &trace->threads.items[i];
        *found = (uint32_t)i;
        if (thread->instructions && (thread->has_id ? numbered && thread->id == id : !id))
            return true;
    }
    return false;
}

bool thread_exists(const struct node *node, struct error *error)
{
    uint32_t thread;
    return find_thread(node, &thread) || fail_missing(error, "no such thread");
}

uint32_t node_thread(const struct node *node)
{
    uint32_t thread = 0;
    find_thread(node, &thread);
    return thread;
}

bool threads_list(const struct node *folder, const struct thread_naming *naming,
                  const struct listing *listing, struct error *error)
{
    const struct trace *trace = execution_of(folder)->trace;
    struct text name = { 0 };
    bool listed = true;
    for (uint32_t i = 0; listed && i < trace->threads.count; i++) {
        if (!trace->threads.items[i].instructions)
            continue;
        name.length = 0;
        text_put(&name, naming->prefix);
        text_thread(&name, trace, i);
        text_put(&name, naming->suffix);
        const char *string = text_string(&name);
        listed =
            name.failed ? fail_memory(error) : listing_add(listing, string, naming->kind, error);
    }
    text_free(&name);
    return listed;
}

static bool open_trace(const struct node *node, struct log *log, struct task *task)
{
    (void)task;
    logs_open(node, log, log_sizes_thread_key(execution_of(node)->trace, node_thread(node)));
    return true;
}

static const struct view thread_trace = { NODE_FILE, .open = open_trace, .cuts = true,
                                          .is_quick = always_quick };
static const struct entry thread_entries[] = { { "trace.txt", &thread_trace, NULL, 0 }, { 0 } };
static const struct view thread_folder = { NODE_FOLDER, .exists = thread_exists,
                                           .entries = thread_entries };
static const struct thread_naming folder_naming = { "", "", NODE_FOLDER };

static const struct view *resolve_thread(const char *name, struct question *question)
{
    return threads_ask(name, &folder_naming, question) ? &thread_folder : NULL;
}

static bool list_threads(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    return threads_list(folder, &folder_naming, listing, &task->error);
}

const struct view threads_folder = { NODE_FOLDER, .resolve = resolve_thread,
                                     .names = "a thread's id", .list = list_threads };
