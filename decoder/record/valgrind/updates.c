#include "decoder/record/valgrind/updates.h"

enum { FD_WORD_BITS = 64 };

/* It is counted down even if a signal ends the wait. 0 if the call has none. */
static Addr timeout_of(const struct system_call *call)
{
    switch (call->number) {
#ifdef __NR_select
    case __NR_select:
#endif
    case __NR_pselect6:
    case __NR_recvmmsg: return call->arguments[4];
    case __NR_ppoll: return call->arguments[2];
    default: return 0;
    }
}

static void list_sets(struct system_call *call, update_taker *take)
{
    SizeT size = VG_ROUNDUP((UInt)call->arguments[0], FD_WORD_BITS) / 8;
    for (unsigned i = 1; i <= 3; i++)
        take(call, call->arguments[i], size);
}

static void list_message(struct system_call *call, Addr address, update_taker *take)
{
    const struct vki_msghdr *message = program_bytes(address);
    if (!program_can_read(address, sizeof *message))
        return;
    if (message->msg_name)
        take(call, (Addr)&message->msg_namelen, sizeof message->msg_namelen);
    take(call, (Addr)&message->msg_controllen, sizeof message->msg_controllen);
}

/* The length of a buffer, which is the argument after it. */
static void list_length(struct system_call *call, unsigned buffer, update_taker *take)
{
    if (call->arguments[buffer] || call->number == __NR_getsockopt)
        take(call, call->arguments[buffer + 1], sizeof(Int));
}

static void list_after_success(struct system_call *call, UWord result, update_taker *take)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
#ifdef __NR_select
    case __NR_select:
#endif
    case __NR_pselect6: list_sets(call, take); break;
    case __NR_accept:
    case __NR_accept4:
    case __NR_getsockname:
    case __NR_getpeername: list_length(call, 1, take); break;
    case __NR_getsockopt: list_length(call, 3, take); break;
    case __NR_recvfrom: list_length(call, 4, take); break;
    case __NR_recvmsg: list_message(call, arguments[1], take); break;
    case __NR_recvmmsg:
        for (UWord i = 0; i < result; i++)
            list_message(call, arguments[1] + i * sizeof(struct vki_mmsghdr), take);
        break;
    case __NR_splice:
    case __NR_copy_file_range:
        take(call, arguments[1], sizeof(vki_loff_t));
        take(call, arguments[3], sizeof(vki_loff_t));
        break;
    case __NR_fcntl:
        if ((UInt)arguments[1] == VKI_F_GETLK || (UInt)arguments[1] == VKI_F_OFD_GETLK)
            take(call, arguments[2], offsetof(struct vki_flock, l_pid));
        break;
    case __NR_futex:
        if (((UInt)arguments[1] & ~VKI_FUTEX_PRIVATE_FLAG) == VKI_FUTEX_WAKE_OP)
            take(call, arguments[4], sizeof(Int));
        break;
    default: break;
    }
}

void updates_list(struct system_call *call, SysRes result, update_taker *take)
{
    if (!sr_isError(result))
        list_after_success(call, sr_Res(result), take);
    if (!sr_isError(result) || sr_Err(result) == VKI_EINTR)
        take(call, timeout_of(call), sizeof(struct vki_timespec));
}
