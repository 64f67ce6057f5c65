#include "views/execution/taint/slices.h"

struct slices {
    pthread_mutex_t lock; /* guards the list and its counts of references */
    struct shared_slice *first;
};

struct request {
    struct shared_slice *shared;
    const struct slice_need *need;
};

static bool make_slices(void *slices, struct execution *execution, struct task *task)
{
    (void)execution, (void)task;
    *(struct slices *)slices = (struct slices){ .lock = PTHREAD_MUTEX_INITIALIZER };
    return true;
}

const struct result_type slices_result = {
    .name = "slices",
    .size = sizeof(struct slices),
    .make = make_slices,
};

/* One that reaches further serves too, unless it would have to be waited for. */
static bool serves(const struct shared_slice *shared, const struct slice_need *need)
{
    const struct taint_question *a = &shared->question, *b = &need->question;
    bool is_longer = a->forward ? shared->reach > need->reach : shared->reach < need->reach;
    return a->number == b->number && a->after == b->after && a->forward == b->forward &&
           a->addresses == b->addresses && a->what.place == b->what.place &&
           a->what.bytes == b->what.bytes && a->address == b->address && a->size == b->size &&
           (shared->reach == need->reach || (is_longer && shared->made.done));
}

static struct shared_slice *find_or_add(struct slices *slices, const struct slice_need *need)
{
    pthread_mutex_lock(&slices->lock);
    struct shared_slice *shared = slices->first;
    while (shared && !serves(shared, need))
        shared = shared->next;
    if (!shared && (shared = calloc(1, sizeof *shared))) {
        shared->question = need->question;
        shared->reach = need->reach;
        once_init(&shared->made);
        once_init(&shared->placed);
        shared->next = slices->first;
        slices->first = shared;
    }
    if (shared)
        shared->references++;
    pthread_mutex_unlock(&slices->lock);
    return shared;
}

static bool make(void *context, struct task *task)
{
    const struct request *request = context;
    struct shared_slice *shared = request->shared;
    return slice_make(&shared->slice, request->need->trace, &shared->question, shared->reach,
                      request->need->threads, task);
}

static bool place(void *context, struct task *task)
{
    const struct request *request = context;
    return slice_place_ends(&request->shared->slice, request->need->trace, request->need->threads,
                            task);
}

struct shared_slice *slices_get(struct slices *slices, const struct slice_need *need,
                                struct task *task)
{
    struct request request = { find_or_add(slices, need), need };
    if (!request.shared) {
        (void)fail_memory(&task->error);
        return NULL;
    }
    if (once_run(&request.shared->made, make, &request, task) &&
        (!need->ends || once_run(&request.shared->placed, place, &request, task)))
        return request.shared;
    slices_put(slices, request.shared);
    return NULL;
}

void slices_put(struct slices *slices, struct shared_slice *shared)
{
    pthread_mutex_lock(&slices->lock);
    bool is_last = !--shared->references;
    struct shared_slice **link = &slices->first;
    while (is_last && *link != shared)
        link = &(*link)->next;
    if (is_last)
        *link = shared->next;
    pthread_mutex_unlock(&slices->lock);
    if (is_last) {
        slice_free(&shared->slice);
        free(shared);
    }
}
