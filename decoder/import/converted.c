/*
 * Keeps converted logs in the cache folder. A small saved entry, found by the log's whole text,
 * holds the hash of the converted file, which is both that file's name and the proof that it is
 * whole.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "decoder/base/cache_folder.h"
#include "decoder/base/hash.h"
#include "decoder/base/saved.h"
#include "decoder/base/temporary.h"
#include "decoder/import/log_internal.h"

static bool key_of(const struct text_log *log, unsigned threads, uint64_t *key, struct task *task)
{
    const struct header *header = &log->header;
    uint64_t options[] = { header->module_base, header->module_slide, disassembler_version(),
                           log->image.symbols ? symbols_layout_hash(log->image.symbols) : 0 };
    *key = hash_bytes(0, options, sizeof options);
    *key = hash_bytes(*key, log->format->name, strlen(log->format->name));
    *key = hash_bytes(*key, header->module, strlen(header->module));
    return file_hash(&log->text.file, threads, key, task);
}

static void saved_hash(struct saved *saved, void *hash)
{
    saved_value(saved, (uint64_t *)hash);
}

/* Takes the descriptor over. */
static bool adopt(struct file *file, int fd, struct error *error)
{
    off_t size = lseek(fd, 0, SEEK_END);
    *file = (struct file){ fd, .size = (uint64_t)size };
    if (size >= 0)
        return true;
    file_close(file);
    return fail(error, "the converted log cannot be read back");
}

static bool open_kept(int folder, uint64_t key, unsigned threads, struct file *converted,
                      struct task *task)
{
    uint64_t wanted, found = 0;
    int fd = saved_load(key, saved_hash, &wanted, task) ? cache_folder_read(folder, wanted) : -1;
    if (fd < 0 || !adopt(converted, fd, &task->error))
        return false;
    if (file_hash(converted, threads, &found, task) && found == wanted)
        return true;
    file_close(converted);
    return false;
}

static bool convert_and_keep(const struct text_log *log, struct draft *draft, unsigned threads,
                             const struct progress *progress, struct file *converted,
                             struct task *task)
{
    uint64_t key = draft->id, hash = 0;
    bool made =
        text_log_convert(log, draft->fd, threads, progress, task) &&
        adopt(converted, openat(draft->folder, draft->name, O_RDONLY | O_CLOEXEC), &task->error);
    if (made && !(made = file_hash(converted, threads, &hash, task)))
        file_close(converted);
    bool is_current = made && file_unchanged(&log->text.file);
    draft->id = hash;
    draft_close(draft, is_current);
    if (is_current)
        saved_store(key, saved_hash, &hash, task);
    return made;
}

static bool convert_to_temporary(const struct text_log *log, unsigned threads,
                                 const struct progress *progress, struct file *converted,
                                 struct task *task)
{
    int fd = temporary_file(false);
    if (fd < 0)
        return fail(&task->error, "cannot make a temporary file: %s", strerror(errno));
    if (text_log_convert(log, fd, threads, progress, task))
        return adopt(converted, fd, &task->error);
    close(fd);
    return false;
}

bool text_log_open_converted(const struct text_log *log, bool nocache, unsigned threads,
                             const struct progress *progress, struct file *converted,
                             struct task *task)
{
    int folder = nocache ? -1 : cache_folder_open(true);
    struct draft draft;
    uint64_t key;
    bool opened = false;
    task->error.kind = ERROR_FAILED;
    if (folder >= 0) {
        opened = key_of(log, threads, &key, task) &&
                 (open_kept(folder, key, threads, converted, task) ||
                  (draft_open(&draft, folder, key) &&
                   convert_and_keep(log, &draft, threads, progress, converted, task)));
        close(folder);
    }
    /* A cache folder that is full or missing costs only time. */
    return opened || (task->error.kind == ERROR_FAILED &&
                      convert_to_temporary(log, threads, progress, converted, task));
}
