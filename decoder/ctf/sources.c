#include "decoder/ctf/sources.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "decoder/base/bytes.h"
#include "decoder/base/file.h"
#include "decoder/base/hash.h"
#include "decoder/base/map.h"
#include "decoder/base/os/os.h"

enum { MAX_FOLDER_DEPTH = 64 };

static const char metadata_name[] = "metadata";

struct search {
    struct ctf_sources *sources;
    struct map visited; /* the folders seen, so that a loop of links ends */
    struct map texts;   /* a metadata file's hash to its index */
    dev_t device;       /* of the folder searched last */
    struct error *error;
    struct error first_fault; /* the cause to give if nothing can be read */
    char path[PATH_MAX + NAME_MAX + 2];
};

struct names {
    ARRAY(char *) list;
};

/* What cannot be read is damage, so that the rest is still served. */
static bool record_damage(struct search *search, struct error *fault)
{
    if (fault->kind == ERROR_NO_MEMORY)
        return fail_memory(search->error);
    const char *place = ctf_relative(search->sources, search->path);
    error_locate(fault, *place ? place : search->path);
    ctf_message_add(&search->sources->diagnostics.damage, "%s", fault->message);
    if (!search->first_fault.message[0])
        search->first_fault = *fault;
    return true;
}

static void record_file(struct search *search, const struct file *file)
{
    struct ctf_sources *sources = search->sources;
    const char *name = ctf_relative(sources, search->path);
    sources->hash = hash_bytes(sources->hash ^ file->size, name, strlen(name));
    if (file->modified.tv_sec > sources->modified.tv_sec)
        sources->modified = file->modified;
}

static bool parse_new(struct search *search, char *bytes, size_t size, struct error *error)
{
    struct ctf_sources *sources = search->sources;
    struct ctf_metadata metadata;
    bool added = ctf_metadata_parse(&metadata, bytes, size, ctf_relative(sources, search->path),
                                    &sources->diagnostics.warnings, error) &&
                 (array_append(&sources->metadata, &metadata, 1) || fail_memory(error));
    if (!added)
        ctf_metadata_free(&metadata);
    return added;
}

static bool load_metadata(struct search *search, uint32_t *index, struct error *error)
{
    struct file file;
    if (!file_open(&file, search->path, error))
        return false;
    record_file(search, &file);
    char *bytes = file_read_all(&file, CTF_MAX_METADATA_BYTES, error);
    file_close(&file);
    if (!bytes)
        return false;
    uint64_t hash = hash_bytes(0, bytes, file.size), *known = map_find(&search->texts, hash);
    search->sources->hash = hash_number(search->sources->hash ^ hash);
    if (known) {
        free(bytes);
    } else {
        if (!parse_new(search, bytes, file.size, error))
            return false;
        if (!(known = map_add(&search->texts, hash)))
            return fail_memory(error);
        *known = search->sources->metadata.count - 1;
    }
    *index = (uint32_t)*known;
    return true;
}

static bool add_file(struct search *search)
{
    struct ctf_sources *sources = search->sources;
    struct stat status;
    struct file file;
    struct error fault;
    if (!stat(search->path, &status) && (!S_ISREG(status.st_mode) || !status.st_size))
        return true;
    if (!file_open(&file, search->path, &fault))
        return record_damage(search, &fault);
    file_close(&file);
    record_file(search, &file);
    struct ctf_file *added = array_add(&sources->files, 1);
    if (!added || !(added->path = strdup(search->path)))
        return fail_memory(search->error);
    added->folder = (uint32_t)sources->folders.count - 1;
    added->size = file.size;
    sources->total_bytes += file.size;
    return true;
}

/* Hidden files are not streams, nor are the copies that an editor leaves of the metadata. */
static bool may_be_stream(const char *name)
{
    size_t length = strlen(metadata_name);
    return name[0] != '.' &&
           (strncmp(name, metadata_name, length) != 0 || !strchr(".~", name[length]));
}

static bool add_trace(struct search *search, size_t length, const struct names *names)
{
    struct error fault;
    uint32_t metadata;
    if (!load_metadata(search, &metadata, &fault))
        return record_damage(search, &fault);
    struct ctf_folder *folder = array_add(&search->sources->folders, 1);
    if (!folder || !(folder->metadata_path = strdup(search->path)))
        return fail_memory(search->error);
    folder->metadata = metadata;
    for (size_t i = 0; i < names->list.count; i++) {
        snprintf(search->path + length, sizeof search->path - length, "%s", names->list.items[i]);
        if (may_be_stream(names->list.items[i]) && !add_file(search))
            return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool list_folder(const char *path, struct names *names, struct error *error)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOMEM ? fail_memory(error) : fail(error, "%s", strerror(errno));
    bool listed = true;
    for (struct dirent *entry; listed && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char **name = array_add(&names->list, 1);
        listed = (name && (*name = strdup(entry->d_name))) || fail_memory(error);
    }
    closedir(folder);
    if (listed)
        array_sort(&names->list, compare_names);
    return listed;
}

static bool search_folder(struct search *search, unsigned depth);

static bool search_listed(struct search *search, const struct names *names, unsigned depth)
{
    struct stat status;
    size_t length = strlen(search->path), room = sizeof search->path - length;
    snprintf(search->path + length, room, "%s", metadata_name);
    if (!lstat(search->path, &status) && (stat(search->path, &status) || !S_ISDIR(status.st_mode)))
        return add_trace(search, length, names);
    for (size_t i = 0; depth < MAX_FOLDER_DEPTH && i < names->list.count; i++) {
        snprintf(search->path + length, room, "%s/", names->list.items[i]);
        if (!search_folder(search, depth + 1))
            return false;
    }
    return true;
}

/* A qbdtfs mount has endless folders, and its export is not part of the trace around it. */
static bool pass_over_own_mount(struct search *search, dev_t device)
{
    char path[PATH_MAX];
    if (device == search->device || !realpath(search->path, path) ||
        os_mount_type(path) != MOUNT_QBDTFS) {
        search->device = device;
        return false;
    }
    if (!search->first_fault.message[0])
        (void)fail(&search->first_fault,
                   "no CTF trace here: %s is a qbdtfs mount, which is not searched; name its "
                   "export/ctf to read that",
                   path);
    return true;
}

/* The path ends in a slash, so stat() fails for all but a folder whose path is short enough. */
static bool search_folder(struct search *search, unsigned depth)
{
    struct stat status;
    if (stat(search->path, &status) || pass_over_own_mount(search, status.st_dev))
        return true;
    uint64_t *seen = map_add(&search->visited, hash_number(status.st_dev) ^ status.st_ino);
    if (!seen)
        return fail_memory(search->error);
    if ((*seen)++)
        return true;
    struct names names = { 0 };
    struct error fault;
    bool searched = list_folder(search->path, &names, &fault) ? search_listed(search, &names, depth)
                                                              : record_damage(search, &fault);
    for (size_t i = 0; i < names.list.count; i++)
        free(names.list.items[i]);
    array_free(&names.list);
    return searched;
}

struct ranked {
    const struct ctf_model *model;
    uint32_t folder;
};

static int compare_identities(const struct ctf_model *left_model, const struct ctf_identity *left,
                              const struct ctf_model *right_model, const struct ctf_identity *right)
{
    const uint32_t parts[][2] = { { left->space, right->space },
                                  { left->name, right->name },
                                  { left->uid, right->uid } };
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(parts); i++)
        order = strcmp(ctf_string(left_model, parts[i][0]), ctf_string(right_model, parts[i][1]));
    return order;
}

/* Folders hold the same trace if they have the same UUID or, lacking one, the same CTF 2 `uid`. */
static int compare_traces(const struct ranked *left, const struct ranked *right)
{
    const struct ctf_model *a = left->model, *b = right->model;
    if (a->has_uuid != b->has_uuid)
        return a->has_uuid ? -1 : 1;
    if (a->has_uuid)
        return memcmp(a->uuid, b->uuid, CTF_UUID_BYTES);
    if (!a->identity.uid != !b->identity.uid)
        return a->identity.uid ? -1 : 1;
    return a->identity.uid ? compare_identities(a, &a->identity, b, &b->identity)
                           : ORDER(left->folder, right->folder);
}

static int compare_ranked(const void *a, const void *b)
{
    return compare_traces(a, b);
}

static bool number_traces(struct ctf_sources *sources, struct error *error)
{
    size_t count = sources->folders.count;
    struct ranked *order = calloc(count, sizeof *order);
    if (!order)
        return fail_memory(error);
    for (uint32_t i = 0; i < count; i++)
        order[i] =
            (struct ranked){ &sources->metadata.items[sources->folders.items[i].metadata].model,
                             i };
    qsort(order, count, sizeof *order, compare_ranked);
    for (size_t i = 0; i < count; i++) {
        sources->trace_count += !i || compare_traces(&order[i - 1], &order[i]) != 0;
        sources->folders.items[order[i].folder].trace = sources->trace_count - 1;
    }
    free(order);
    return true;
}

/* CTF 1.8 does not name an origin, and its tracers count from the Unix epoch. */
static bool counts_from_epoch(const struct ctf_model *model, const struct ctf_clock *clock)
{
    return !model->is_ctf2 || (!clock->origin.uid &&
                               strcmp(ctf_string(model, clock->origin.name), CTF_UNIX_EPOCH) == 0);
}

static void check_clock_origins(struct ctf_sources *sources)
{
    const struct ctf_model *first_model = NULL;
    const struct ctf_clock *first = NULL;
    for (size_t i = 0; i < sources->metadata.count; i++) {
        const struct ctf_model *model = &sources->metadata.items[i].model;
        for (size_t at = 0; at < model->streams.count; at++) {
            const struct ctf_clock *clock = &model->streams.items[at].clock;
            if (!clock->frequency)
                continue;
            if (!first) {
                first_model = model;
                first = clock;
            }
            bool from_epoch = counts_from_epoch(model, clock);
            if (from_epoch == counts_from_epoch(first_model, first) &&
                (from_epoch ||
                 !compare_identities(model, &clock->origin, first_model, &first->origin)))
                continue;
            ctf_message_add(&sources->diagnostics.warnings,
                            "the clocks `%s` and `%s` have different origins, so the order between "
                            "their events means nothing",
                            ctf_string(first_model, first->name), ctf_string(model, clock->name));
            return;
        }
    }
}

/* An absolute path, since the process may change its folder, and one that ends in a slash. */
static bool find_root(struct search *search, const char *path)
{
    struct stat status;
    char folder[PATH_MAX];
    if (stat(path, &status))
        return fail(search->error, "%s: %s", path, strerror(errno));
    const char *slash = strrchr(path, '/');
    if (S_ISDIR(status.st_mode))
        snprintf(folder, sizeof folder, "%s", path);
    else
        snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    if (!realpath(folder, search->path))
        return fail(search->error, "%s: %s", path, strerror(errno));
    size_t length = strlen(search->path);
    memcpy(search->path + length, "/", 2);
    search->sources->root_length = length + 1;
    return true;
}

bool ctf_sources_open(struct ctf_sources *sources, const char *path, struct error *error)
{
    struct search search = { .sources = sources, .error = error };
    bool searched = find_root(&search, path) && search_folder(&search, 0);
    map_free(&search.visited);
    map_free(&search.texts);
    if (!searched)
        return false;
    check_clock_origins(sources);
    if (ctf_diagnostics_failed(&sources->diagnostics))
        return fail_memory(error);
    if (sources->folders.count)
        return number_traces(sources, error);
    *error = search.first_fault;
    return search.first_fault.message[0]
               ? false
               : fail(error, "%s: no CTF trace here: no folder holds a file named `%s`", path,
                      metadata_name);
}

void ctf_sources_close(struct ctf_sources *sources)
{
    for (size_t i = 0; i < sources->metadata.count; i++)
        ctf_metadata_free(&sources->metadata.items[i]);
    for (size_t i = 0; i < sources->folders.count; i++)
        free(sources->folders.items[i].metadata_path);
    for (size_t i = 0; i < sources->files.count; i++)
        free(sources->files.items[i].path);
    array_free(&sources->metadata);
    array_free(&sources->folders);
    array_free(&sources->files);
    array_free(&sources->block_hashes);
    ctf_diagnostics_free(&sources->diagnostics);
}
