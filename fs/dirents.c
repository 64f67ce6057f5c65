#include "fs/dirents.h"

#include <string.h>

#include "decoder/base/array.h"

struct dirents {
    LIST_ENTRY(dirents) link;
    ARRAY(char) entries; /* each is its kind plus 1, its name and a NUL */
};

static bool add_entry(void *context, const char *name, enum node_kind kind)
{
    struct dirents *dirents = context;
    char tag = (char)(kind + 1);
    return array_append(&dirents->entries, &tag, 1) &&
           array_append(&dirents->entries, name, strlen(name) + 1);
}

static void dirents_free(struct dirents *dirents)
{
    if (dirents)
        array_free(&dirents->entries);
    free(dirents);
}

struct dirents *dirents_open(struct open_dirents *opened, struct node *folder, struct task *task)
{
    struct dirents *dirents = calloc(1, sizeof *dirents);
    bool begun =
        dirents && add_entry(dirents, ".", NODE_FOLDER) && add_entry(dirents, "..", NODE_FOLDER);
    if (begun ? !node_list(folder, add_entry, dirents, task) : !fail_memory(&task->error)) {
        dirents_free(dirents);
        return NULL;
    }
    pthread_mutex_lock(&opened->lock);
    LIST_INSERT_HEAD(&opened->all, dirents, link);
    pthread_mutex_unlock(&opened->lock);
    return dirents;
}

void dirents_close(struct open_dirents *opened, struct dirents *dirents)
{
    pthread_mutex_lock(&opened->lock);
    LIST_REMOVE(dirents, link);
    pthread_mutex_unlock(&opened->lock);
    dirents_free(dirents);
}

void dirents_close_all(struct open_dirents *opened)
{
    for (struct dirents *dirents = LIST_FIRST(&opened->all), *next; dirents; dirents = next) {
        next = LIST_NEXT(dirents, link);
        dirents_free(dirents);
    }
}

const char *dirents_next(const struct dirents *dirents, uint64_t *cursor, enum node_kind *kind)
{
    const char *entries = dirents->entries.items;
    /* lseek() can give any cursor, so one inside an entry moves on to the next. */
    while (*cursor && *cursor < dirents->entries.count && entries[*cursor - 1])
        ++*cursor;
    if (*cursor >= dirents->entries.count)
        return NULL;
    const char *entry = entries + *cursor;
    *kind = (enum node_kind)(*entry - 1);
    *cursor += strlen(entry) + 1;
    return entry + 1;
}
