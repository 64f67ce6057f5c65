/*
 * Has the kernel update arguments in place. After each case comes a getppid(), and only then does
 * it read the bytes, to print them with the case's name and their address.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHOW(name, object) show(name, &(object), sizeof(object))

static char buffer[256];
static int pair[2];

static void show(const char *name, const void *bytes, size_t size)
{
    getppid();
    printf("%s %p+%zu", name, bytes, size);
    for (size_t i = 0; i < size; i++)
        printf(" %02x", ((const volatile unsigned char *)bytes)[i]);
    putchar('\n');
}

static void on_alarm(int number)
{
    (void)number;
}

static void wait_for_files(void)
{
    struct {
        long set[1];
        struct timespec time;
    } wait = { { 1 << pair[0] | 1 << pair[1] }, { 5, 0 } };
    syscall(SYS_pselect6, pair[1] + 1, wait.set, NULL, NULL, &wait.time, NULL);
    SHOW("pselect6", wait);
    signal(SIGALRM, on_alarm);
    ualarm(20000, 20000);
    syscall(SYS_ppoll, NULL, 0, &wait.time, NULL, 8);
    ualarm(0, 0);
    SHOW("interrupted-ppoll", wait.time);
}

static void use_sockets(void)
{
    socklen_t length = sizeof buffer;
    getsockname(pair[0], (struct sockaddr *)buffer, &length);
    SHOW("getsockname", length);
    length = sizeof buffer;
    getsockopt(pair[0], SOL_SOCKET, SO_TYPE, buffer, &length);
    SHOW("getsockopt", length);
    length = sizeof buffer;
    recvfrom(pair[0], buffer, 4, MSG_PEEK, (struct sockaddr *)(buffer + 4), &length);
    SHOW("recvfrom", length);

    struct iovec part = { buffer, 4 };
    struct msghdr blank = { buffer + 8, 100, &part, 1, buffer + 128, 100 }, message = blank;
    recvmsg(pair[0], &message, MSG_PEEK);
    SHOW("recvmsg-name", message.msg_namelen);
    SHOW("recvmsg-control", message.msg_controllen);
    struct mmsghdr messages[2] = { { blank }, { blank } };
    recvmmsg(pair[0], messages, 2, MSG_PEEK, NULL);
    SHOW("recvmmsg", messages[1].msg_hdr.msg_controllen);
}

static void use_files(void)
{
    int file = fileno(tmpfile()), ends[2];
    off_t offsets[2] = { 2, 100 };
    if (write(file, buffer, 16) < 0 || pipe(ends))
        return;
    copy_file_range(file, &offsets[0], file, &offsets[1], 4, 0);
    SHOW("copy_file_range", offsets);
    splice(file, &offsets[0], ends[1], NULL, 4, 0);
    SHOW("splice", offsets);
    struct flock lock = { .l_type = F_WRLCK };
    fcntl(file, F_GETLK, &lock);
    SHOW("fcntl", lock.l_type);
}

int main(void)
{
    enum { HEAP = 1 << 16 };
    setvbuf(stdout, NULL, _IONBF, 0);
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) || write(pair[1], "hello", 5) != 5)
        return 1;
    wait_for_files();
    use_sockets();
    use_files();

    int words[2] = { 5, 1 };
    syscall(SYS_futex, words, FUTEX_WAKE_OP_PRIVATE, 1, 1, words + 1,
            FUTEX_OP(FUTEX_OP_ADD, 7, FUTEX_OP_CMP_EQ, 0));
    SHOW("futex", words);

    char *heap = memset(sbrk(HEAP), 'x', HEAP);
    sbrk(-HEAP);
    sbrk(HEAP);
    show("brk", heap + HEAP / 2, 4);
    return 7;
}
