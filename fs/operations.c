#include "fs/operations.h"

#include <errno.h>
#include <stdlib.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "fs/interrupt.h"
#include "fs/say.h"
#include "views/core/names.h"

enum { BLOCK_BYTES = 1 << 20, SECTOR_BYTES = 512, READS_IN_FLIGHT = 64, REQUEST_BYTES = 128 << 10 };
enum { LISTING_BYTES = 32 << 10, MOST_SIZED_NAMES = 256 }; /* in one reply */

/* Nothing in the tree ever changes. */
static const double FOREVER = 365.0 * 24 * 60 * 60;

static const mode_t modes[] = {
    [NODE_FILE] = S_IFREG | 0444,
    [NODE_FOLDER] = S_IFDIR | 0555,
    [NODE_LINK] = S_IFLNK | 0777,
};

static struct served *served_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

/* The kernel's handles for inodes and dirents are their addresses. */
static void *from_handle(uint64_t handle)
{
    return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static struct inode *inode_of(fuse_req_t request, fuse_ino_t handle)
{
    return handle == FUSE_ROOT_ID ? served_of(request)->inodes.root : from_handle(handle);
}

static struct task task_of(fuse_req_t request)
{
    return (struct task){ .interrupted = request_is_interrupted,
                          .requester = request,
                          .stopping = &served_of(request)->stopping };
}

void served_log(struct served *served, const struct error *error)
{
    uint64_t hash = hash_bytes(0, error->message, strlen(error->message));
    if (atomic_exchange(&served->last_fault, hash) != hash)
        say_to(served->fault_fd, "%s", error->message);
}

static void reply_fault(fuse_req_t request, const struct error *error)
{
    static const int numbers[] = {
        [ERROR_FAILED] = EIO,        [ERROR_NO_MEMORY] = ENOMEM, [ERROR_NOT_FOUND] = ENOENT,
        [ERROR_INTERRUPTED] = EINTR, [ERROR_LIMIT] = EFBIG,
    };
    int number = numbers[error->kind];
    /* Programs retry on EINTR, so one that had no signal is told that the mount is going. */
    if (number == EINTR && !fuse_req_interrupted(request))
        number = ENOTCONN;
    if (error->kind != ERROR_NOT_FOUND && error->kind != ERROR_INTERRUPTED)
        served_log(served_of(request), error);
    fuse_reply_err(request, number);
}

static struct stat status_of(const struct served *served, const struct inode *inode, uint64_t size)
{
    struct timespec time = tree_time(served->tree);
    return (struct stat){
        .st_ino = inode->serial,
        .st_mode = modes[inode->kind],
        .st_nlink = 1, /* for a folder: "subfolders not counted" */
        .st_uid = served->owner,
        .st_gid = served->group,
        .st_size = (off_t)size,
        .st_blksize = BLOCK_BYTES,
        .st_blocks = (blkcnt_t)((size + SECTOR_BYTES - 1) / SECTOR_BYTES), /* or it looks sparse */
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
}

/* A new reference to the inode's node. If that fails, it answers the request. */
static struct node *node_of(fuse_req_t request, struct inode *inode)
{
    struct error error;
    struct node *node = inodes_node(&served_of(request)->inodes, inode, &error);
    if (!node)
        reply_fault(request, &error);
    return node;
}

/* Has `find`, node_size() or node_open(), set the inode's size. If that fails, it answers. */
static bool await_size(fuse_req_t request, struct inode *inode,
                       bool (*find)(struct node *, uint64_t *, struct task *))
{
    struct task task = task_of(request);
    struct node *node = node_of(request, inode);
    uint64_t size;
    if (!node)
        return false;
    bool found = find(node, &size, &task);
    node_put(node);
    if (found)
        inode->size = size;
    else
        reply_fault(request, &task.error);
    return found;
}

static void on_init(void *served, struct fuse_conn_info *connection)
{
    (void)served;
    connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
    /* It sizes every thread's buffer, and the kernel reads ahead no more than this anyway. */
    connection->max_write = REQUEST_BYTES;
    connection->max_background = READS_IN_FLIGHT;
}

/* Sets the inode's size if `find`, which does not wait, can tell it. */
static void try_size(struct inodes *inodes, struct inode *inode,
                     bool (*find)(struct node *, uint64_t *))
{
    struct error error;
    uint64_t size;
    struct node *node = inode->size == SIZE_UNKNOWN ? inodes_node(inodes, inode, &error) : NULL;
    if (node && find(node, &size))
        inode->size = size;
    node_put(node);
}

static struct fuse_entry_param entry_of(const struct served *served, const struct inode *inode)
{
    uint64_t size = inode->size;
    return (struct fuse_entry_param){
        .ino = (uintptr_t)inode,
        .generation = inode->id,
        .attr = status_of(served, inode, size == SIZE_UNKNOWN ? 0 : size),
        .attr_timeout = size == SIZE_UNKNOWN ? 0 : FOREVER,
        .entry_timeout = FOREVER,
    };
}

/*
 * A wait here would stall the whole folder. A size that is not yet known is given as 0 and already
 * expired, and since the mount has default_permissions the kernel asks again before any use.
 */
static void on_lookup(fuse_req_t request, fuse_ino_t folder, const char *name)
{
    struct served *served = served_of(request);
    struct error error;
    if (strlen(name) > NAME_MAX_BYTES) {
        fuse_reply_err(request, ENAMETOOLONG);
        return;
    }
    struct inode *inode = inodes_lookup(&served->inodes, inode_of(request, folder), name, &error);
    if (!inode) {
        reply_fault(request, &error);
        return;
    }
    try_size(&served->inodes, inode, node_size_if_known);
    struct fuse_entry_param entry = entry_of(served, inode);
    if (fuse_reply_entry(request, &entry))
        inodes_forget(&served->inodes, inode, 1);
}

static void on_forget(fuse_req_t request, fuse_ino_t handle, uint64_t lookups)
{
    inodes_forget(&served_of(request)->inodes, inode_of(request, handle), lookups);
    fuse_reply_none(request);
}

static void on_forget_multi(fuse_req_t request, size_t count, struct fuse_forget_data *forgotten)
{
    for (size_t i = 0; i < count; i++)
        inodes_forget(&served_of(request)->inodes, inode_of(request, forgotten[i].ino),
                      forgotten[i].nlookup);
    fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t handle, struct fuse_file_info *file)
{
    (void)file;
    struct inode *inode = inode_of(request, handle);
    if (inode->size == SIZE_UNKNOWN) {
        if (!await_size(request, inode, node_size))
            return;
        inodes_drop_node(&served_of(request)->inodes, inode);
    }
    struct stat status = status_of(served_of(request), inode, inode->size);
    fuse_reply_attr(request, &status, FOREVER);
}

static void on_readlink(fuse_req_t request, fuse_ino_t handle)
{
    struct task task = task_of(request);
    char target[NAME_MAX_BYTES + 1];
    size_t size;
    struct inode *inode = inode_of(request, handle);
    struct node *node = node_of(request, inode);
    if (!node)
        return;
    bool read = node_read(node, 0, target, NAME_MAX_BYTES, &size, &task);
    node_put(node);
    inodes_drop_node(&served_of(request)->inodes, inode);
    if (!read) {
        reply_fault(request, &task.error);
        return;
    }
    target[size] = 0;
    fuse_reply_readlink(request, target);
}

static void on_open(fuse_req_t request, fuse_ino_t handle, struct fuse_file_info *file)
{
    file->keep_cache = true;
    file->direct_io = served_of(request)->direct_io;
    if ((file->flags & O_ACCMODE) != O_RDONLY)
        fuse_reply_err(request, EROFS); /* root can remount it rw */
    else if (await_size(request, inode_of(request, handle), node_open))
        fuse_reply_open(request, file);
}

static void on_release(fuse_req_t request, fuse_ino_t handle, struct fuse_file_info *file)
{
    (void)file;
    inodes_drop_node(&served_of(request)->inodes, inode_of(request, handle));
    fuse_reply_err(request, 0);
}

static void reply_copy(fuse_req_t request, struct node *node, uint64_t offset, size_t size,
                       struct task *task)
{
    char *copy = malloc(size);
    if (copy ? node_read(node, offset, copy, size, &size, task) : fail_memory(&task->error))
        fuse_reply_buf(request, copy, size);
    else
        reply_fault(request, &task->error);
    free(copy);
}

/* No signal calls a read off: in a mapped file, the failed page would be a SIGBUS. */
static void on_read(fuse_req_t request, fuse_ino_t handle, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    (void)file;
    struct inode *inode = inode_of(request, handle);
    struct node *node = node_of(request, inode); /* the inode may be forgotten once we reply */
    if (!node)
        return;
    struct task task = { .stopping = &served_of(request)->stopping };
    struct node_bytes bytes;
    size = min_u64(size, inode->size - min_u64(offset, inode->size));
    if (!size) {
        fuse_reply_buf(request, NULL, 0);
    } else if (node_bytes_get(node, offset, &bytes, &task)) {
        if (bytes.size >= size)
            fuse_reply_buf(request, bytes.data, size);
        else
            reply_copy(request, node, offset, size, &task);
        node_bytes_put(&bytes);
    } else {
        reply_fault(request, &task.error);
    }
    node_put(node);
}

static void on_opendir(fuse_req_t request, fuse_ino_t handle, struct fuse_file_info *file)
{
    struct served *served = served_of(request);
    struct task task = task_of(request);
    struct dirents *dirents =
        dirents_open(&served->open_dirents, inode_of(request, handle)->node, &task);
    file->fh = (uintptr_t)dirents;
    if (!dirents)
        reply_fault(request, &task.error);
    else if (fuse_reply_open(request, file))
        dirents_close(&served->open_dirents, dirents);
}

static struct stat listed_status(const struct inode *folder, const char *name, enum node_kind kind)
{
    uint64_t serial = !strcmp(name, ".")    ? folder->serial
                      : !strcmp(name, "..") ? folder->folder_serial
                                            : inode_child_serial(folder, name);
    return (struct stat){ .st_ino = serial, .st_mode = modes[kind] };
}

static void on_readdir(fuse_req_t request, fuse_ino_t handle, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    const struct inode *folder = inode_of(request, handle);
    char reply[LISTING_BYTES];
    size_t used = 0;
    size = min_u64(size, sizeof reply);
    uint64_t cursor = offset;
    enum node_kind kind;
    for (const char *name; (name = dirents_next(from_handle(file->fh), &cursor, &kind));) {
        struct stat status = listed_status(folder, name, kind);
        size_t needed =
            fuse_add_direntry(request, reply + used, size - used, name, &status, (off_t)cursor);
        if (needed > size - used)
            break;
        used += needed;
    }
    fuse_reply_buf(request, reply, used);
}

/* The inode of a listed name, counted as looked up, if its size is quick to find; or NULL. */
static struct inode *sized_inode(struct inodes *inodes, struct inode *folder, const char *name)
{
    struct error error;
    bool is_dots = !strcmp(name, ".") || !strcmp(name, "..");
    struct inode *inode = is_dots ? NULL : inodes_lookup(inodes, folder, name, &error);
    if (!inode)
        return NULL;
    try_size(inodes, inode, node_size_if_quick);
    if (inode->size == SIZE_UNKNOWN) {
        inodes_forget(inodes, inode, 1);
        return NULL;
    }
    inodes_drop_node(inodes, inode);
    return inode;
}

/*
 * A listing with sizes saves `ls -l` two requests for each name. The kernel asks for one at the
 * start of a folder, and further on only if names were looked up meanwhile.
 */
static void on_readdirplus(fuse_req_t request, fuse_ino_t handle, size_t size, off_t offset,
                           struct fuse_file_info *file)
{
    struct served *served = served_of(request);
    struct inode *folder = inode_of(request, handle), *given[MOST_SIZED_NAMES];
    char reply[LISTING_BYTES];
    size_t used = 0, count = 0;
    size = min_u64(size, sizeof reply);
    uint64_t cursor = offset;
    enum node_kind kind;
    for (const char *name;
         count < COUNT_OF(given) && (name = dirents_next(from_handle(file->fh), &cursor, &kind));) {
        struct fuse_entry_param entry = { .attr = listed_status(folder, name, kind) };
        if (fuse_add_direntry_plus(request, NULL, 0, name, &entry, 0) > size - used)
            break;
        if ((given[count] = sized_inode(&served->inodes, folder, name)))
            entry = entry_of(served, given[count++]);
        used +=
            fuse_add_direntry_plus(request, reply + used, size - used, name, &entry, (off_t)cursor);
    }
    if (fuse_reply_buf(request, reply, used))
        while (count)
            inodes_forget(&served->inodes, given[--count], 1);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t handle, struct fuse_file_info *file)
{
    (void)handle;
    dirents_close(&served_of(request)->open_dirents, from_handle(file->fh));
    fuse_reply_err(request, 0);
}

const struct fuse_lowlevel_ops operations = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .forget_multi = on_forget_multi,
    .getattr = on_getattr,
    .readlink = on_readlink,
    .open = on_open,
    .read = on_read,
    .release = on_release,
    .opendir = on_opendir,
    .readdir = on_readdir,
    .readdirplus = on_readdirplus,
    .releasedir = on_releasedir,
};
