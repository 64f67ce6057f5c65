#include "fs/listing.h"

#include <string.h>

#include "decoder/base/array.h"

struct listing {
    LIST_ENTRY(listing) link;
    ARRAY(char) entries; /* each is its kind plus 1, its name and a NUL */
};

static bool add_entry(void *context, const char *name, enum node_kind kind)
{
    struct listing *listing = context;
    char tag = (char)(kind + 1);
    return array_append(&listing->entries, &tag, 1) &&
           array_append(&listing->entries, name, strlen(name) + 1);
}

static void listing_free(struct listing *listing)
{
    if (listing)
        array_free(&listing->entries);
    free(listing);
}

struct listing *listing_open(struct listings *listings, struct node *folder, struct task *task)
{
    struct listing *listing = calloc(1, sizeof *listing);
    bool begun =
        listing && add_entry(listing, ".", NODE_FOLDER) && add_entry(listing, "..", NODE_FOLDER);
    if (begun ? !node_list(folder, add_entry, listing, task) : !fail_memory(&task->error)) {
        listing_free(listing);
        return NULL;
    }
    pthread_mutex_lock(&listings->lock);
    LIST_INSERT_HEAD(&listings->open, listing, link);
    pthread_mutex_unlock(&listings->lock);
    return listing;
}

void listing_close(struct listings *listings, struct listing *listing)
{
    pthread_mutex_lock(&listings->lock);
    LIST_REMOVE(listing, link);
    pthread_mutex_unlock(&listings->lock);
    listing_free(listing);
}

void listings_close(struct listings *listings)
{
    for (struct listing *listing = LIST_FIRST(&listings->open), *next; listing; listing = next) {
        next = LIST_NEXT(listing, link);
        listing_free(listing);
    }
}

const char *listing_next(const struct listing *listing, uint64_t *cursor, enum node_kind *kind)
{
    const char *entries = listing->entries.items;
    /* lseek() can give any cursor, so one inside an entry moves on to the next. */
    while (*cursor && *cursor < listing->entries.count && entries[*cursor - 1])
        ++*cursor;
    if (*cursor >= listing->entries.count)
        return NULL;
    const char *entry = entries + *cursor;
    *kind = (enum node_kind)(*entry - 1);
    *cursor += strlen(entry) + 1;
    return entry + 1;
}
