#include "decoder/record/valgrind/channel.h"

enum { ATTACH_OVER_MAPPING = 040000 /* SHM_REMAP */, NO_SIGPIPE = 0x4000 /* MSG_NOSIGNAL */ };

struct channel channel;

static Int driver;
static uint64_t blocks_returned;

static void start_block(void)
{
    struct shared_block *next = &channel.shared->blocks[channel.blocks % SHARED_BLOCKS];
    channel.shared->block = raw_block_over(next->records, next->annotations);
    channel.fast_end = NULL;
}

void channel_open(Int socket, Int memory_id)
{
    /* Valgrind must know that the addresses are taken, so it allocates them first. */
    void *place = VG_(am_shadow_alloc)(sizeof *channel.shared);
    if (!place || sr_isError(VG_(do_syscall)(__NR_shmat, memory_id, (RegWord)place,
                                             ATTACH_OVER_MAPPING, 0, 0, 0, 0, 0))) {
        VG_(fmsg)
        ("this tool is for qbdtfs --record to start, and found no memory shared with it\n");
        VG_(exit)(1);
    }
    channel.shared = place;
    if (channel.shared->version != PROTOCOL_VERSION) {
        VG_(fmsg)("the tool belongs to another version of qbdtfs: build or install it again\n");
        VG_(exit)(1);
    }
    driver = VG_(safe_fd)(socket);
    start_block();
}

void channel_close(void)
{
    if (!channel.is_closed)
        VG_(close)(driver);
    channel.is_closed = true;
    channel.fast_end = NULL;
}

static bool send_request(const struct request *request, SizeT size)
{
    SysRes result;
    do
        result =
            VG_(do_syscall)(__NR_sendto, driver, (RegWord)request, size, NO_SIGPIPE, 0, 0, 0, 0);
    while (sr_isError(result) && sr_Err(result) == VKI_EINTR);
    return !sr_isError(result);
}

static bool receive_reply(struct reply *reply)
{
    Int size;
    do
        size = VG_(read)(driver, reply, sizeof *reply);
    while (size == -VKI_EINTR);
    blocks_returned += size > 0 && reply->kind == REPLY_BLOCK;
    return size > 0;
}

void channel_send_block(void)
{
    static struct request request = { .kind = REQUEST_BLOCK };
    static struct reply reply;
    const struct raw_block *block = &channel.shared->block;
    if (channel.is_closed || raw_block_is_empty(block))
        return;
    request.record_size = (uint32_t)(block->record_end - block->records);
    request.annotation_size = (uint32_t)(block->annotation_end - block->annotations);
    /* The block is emptied first, so that a sudden end cannot have it stored twice. */
    channel.blocks++;
    start_block();
    bool is_open = send_request(&request, offsetof(struct request, path));
    while (is_open && channel.blocks - blocks_returned == SHARED_BLOCKS)
        is_open = receive_reply(&reply);
    if (!is_open)
        channel_close();
}

bool channel_ask(const struct request *request, struct reply *reply)
{
    bool is_open = !channel.is_closed && send_request(request, sizeof *request);
    do
        is_open = is_open && receive_reply(reply);
    while (is_open && reply->kind == REPLY_BLOCK);
    if (!is_open)
        channel_close();
    return is_open;
}
