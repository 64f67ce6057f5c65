#include "decoder/abi/constants.h"

#include <stdio.h>
#include <stdlib.h>

#include "decoder/base/bytes.h"

enum { LINUX = 1, DARWIN = 2, BOTH = 3 };

/*
 * The bits of `choice_mask` are one number, which `choices` name. The other bits are `flags`. Both
 * are lists of `NAME` or `NAME=VALUE`. A choice with no value is one more than the one before it,
 * and a flag twice the one before it.
 */
struct constant_set {
    const char *name;
    uint8_t systems;
    enum arch_id only_on; /* or 0 */
    const char *prefix;
    uint32_t choice_mask;
    const char *choices, *flags;
};

#define ANY UINT32_MAX
#define ACCESS_MODES "RDONLY=0 WRONLY RDWR"
#define LINUX_OPEN                                                                                 \
    "CREAT=0x40 EXCL NOCTTY TRUNC APPEND NONBLOCK DSYNC ASYNC NOATIME=0x40000 CLOEXEC "            \
    "PATH=0x200000 "
#define FIRST_ERRORS "PERM=1 NOENT SRCH INTR IO NXIO 2BIG NOEXEC BADF CHILD "
#define NEXT_ERRORS                                                                                \
    " NOMEM ACCES FAULT NOTBLK BUSY EXIST XDEV NODEV NOTDIR ISDIR INVAL NFILE MFILE NOTTY TXTBSY " \
    "FBIG NOSPC SPIPE ROFS MLINK PIPE DOM RANGE "
#define SOCKET_ERRORS                                                                              \
    " DESTADDRREQ MSGSIZE PROTOTYPE NOPROTOOPT PROTONOSUPPORT SOCKTNOSUPPORT OPNOTSUPP "           \
    "PFNOSUPPORT AFNOSUPPORT ADDRINUSE ADDRNOTAVAIL NETDOWN NETUNREACH NETRESET CONNABORTED "      \
    "CONNRESET NOBUFS ISCONN NOTCONN SHUTDOWN TOOMANYREFS TIMEDOUT CONNREFUSED "

/* The first row that fits is taken. */
static const struct constant_set sets[] = {
    { "open", LINUX, ARCH_X86_64, "O_", 3, ACCESS_MODES,
      LINUX_OPEN "DIRECT=0x4000 LARGEFILE DIRECTORY NOFOLLOW" },
    { "open", LINUX, 0, "O_", 3, ACCESS_MODES,
      LINUX_OPEN "DIRECTORY=0x4000 NOFOLLOW DIRECT LARGEFILE" },
    { "open", DARWIN, 0, "O_", 3, ACCESS_MODES,
      "NONBLOCK=4 APPEND SHLOCK EXLOCK ASYNC SYNC NOFOLLOW CREAT TRUNC EXCL NOCTTY=0x20000 "
      "DIRECTORY=0x100000 CLOEXEC=0x1000000" },
    { "at", LINUX, 0, "AT_", ANY, "FDCWD=-100", "" },
    { "at", DARWIN, 0, "AT_", ANY, "FDCWD=-2", "" },
    { "at_flags", LINUX, 0, "AT_", 0, "",
      "SYMLINK_NOFOLLOW=0x100 SYMLINK_FOLLOW=0x400 NO_AUTOMOUNT EMPTY_PATH" },
    { "access", BOTH, 0, "", 0, "F_OK=0", "R_OK=4 W_OK=2 X_OK=1" },
    { "whence", BOTH, 0, "SEEK_", ANY, "SET=0 CUR END", "" },
    { "prot", BOTH, 0, "PROT_", 0, "NONE=0", "READ=1 WRITE EXEC" },
    { "map", LINUX, 0, "MAP_", 3, "SHARED=1 PRIVATE SHARED_VALIDATE",
      "FIXED=0x10 ANONYMOUS GROWSDOWN=0x100 DENYWRITE=0x800 LOCKED=0x2000 NORESERVE POPULATE "
      "STACK=0x20000 HUGETLB FIXED_NOREPLACE=0x100000" },
    { "map", DARWIN, 0, "MAP_", 3, "SHARED=1 PRIVATE", "FIXED=0x10 NORESERVE=0x40 JIT=0x800 ANON" },
    { "fcntl", LINUX, 0, "F_", ANY,
      "DUPFD=0 GETFD SETFD GETFL SETFL GETLK SETLK SETLKW DUPFD_CLOEXEC=1030", "" },
    { "fcntl", DARWIN, 0, "F_", ANY,
      "DUPFD=0 GETFD SETFD GETFL SETFL GETLK=7 SETLK SETLKW GETPATH=50", "" },
    { "signal", LINUX, 0, "SIG", ANY,
      "HUP=1 INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT "
      "STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS",
      "" },
    { "signal", DARWIN, 0, "SIG", ANY,
      "HUP=1 INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG STOP TSTP CONT "
      "CHLD TTIN TTOU IO XCPU XFSZ VTALRM PROF WINCH INFO USR1 USR2",
      "" },
    { "sigmask", LINUX, 0, "SIG_", ANY, "BLOCK=0 UNBLOCK SETMASK", "" },
    { "sigmask", DARWIN, 0, "SIG_", ANY, "BLOCK=1 UNBLOCK SETMASK", "" },
    { "clock", LINUX, 0, "CLOCK_", ANY,
      "REALTIME=0 MONOTONIC PROCESS_CPUTIME_ID THREAD_CPUTIME_ID MONOTONIC_RAW REALTIME_COARSE "
      "MONOTONIC_COARSE BOOTTIME",
      "" },
    { "futex", LINUX, 0, "FUTEX_", 0x7f,
      "WAIT=0 WAKE REQUEUE=3 CMP_REQUEUE WAKE_OP LOCK_PI UNLOCK_PI TRYLOCK_PI WAIT_BITSET "
      "WAKE_BITSET",
      "PRIVATE_FLAG=0x80 CLOCK_REALTIME" },
    { "ptrace", LINUX, 0, "PTRACE_", ANY,
      "TRACEME=0 PEEKTEXT PEEKDATA PEEKUSER POKETEXT POKEDATA POKEUSER CONT KILL SINGLESTEP "
      "ATTACH=16 DETACH SYSCALL=24 SEIZE=0x4206",
      "" },
    { "ptrace", DARWIN, 0, "PT_", ANY,
      "TRACE_ME=0 CONTINUE=7 KILL STEP ATTACH DETACH ATTACHEXC=14 DENY_ATTACH=31", "" },
    { "prctl", LINUX, 0, "PR_", ANY,
      "SET_PDEATHSIG=1 GET_PDEATHSIG GET_DUMPABLE SET_DUMPABLE SET_NAME=15 GET_NAME GET_SECCOMP=21 "
      "SET_SECCOMP CAPBSET_READ SET_NO_NEW_PRIVS=38",
      "" },
    { "family", LINUX, 0, "AF_", ANY, "UNSPEC=0 UNIX INET INET6=10 NETLINK=16 PACKET", "" },
    { "family", DARWIN, 0, "AF_", ANY, "UNSPEC=0 UNIX INET INET6=30", "" },
    { "socket", LINUX, 0, "SOCK_", 15, "STREAM=1 DGRAM RAW SEQPACKET=5",
      "NONBLOCK=0x800 CLOEXEC=0x80000" },
    { "socket", DARWIN, 0, "SOCK_", ANY, "STREAM=1 DGRAM RAW SEQPACKET=5", "" },
    { "errno", LINUX, 0, "E", ANY,
      FIRST_ERRORS "AGAIN" NEXT_ERRORS "DEADLK NAMETOOLONG NOLCK NOSYS NOTEMPTY LOOP NODATA=61 "
                   "TIME OVERFLOW=75 ILSEQ=84 NOTSOCK=88" SOCKET_ERRORS
                   "HOSTDOWN HOSTUNREACH ALREADY INPROGRESS STALE DQUOT=122 CANCELED=125",
      "" },
    { "errno", DARWIN, 0, "E", ANY,
      FIRST_ERRORS "DEADLK" NEXT_ERRORS "AGAIN INPROGRESS ALREADY NOTSOCK" SOCKET_ERRORS
                   "LOOP NAMETOOLONG HOSTDOWN HOSTUNREACH NOTEMPTY NOSYS=78",
      "" },
};

struct constant {
    const char *name;
    int length;
    uint32_t value;
};

/* Reads the constant at `*at`, and moves past it. False at the end of the list. */
static bool next_constant(const char **at, bool is_flag, struct constant *constant)
{
    constant->name = *at;
    constant->length = (int)strcspn(*at, "= ");
    const char *end = *at + constant->length;
    constant->value = *end == '=' ? (uint32_t)strtol(end + 1, NULL, 0)
                      : is_flag   ? constant->value * 2
                                  : constant->value + 1;
    end += strcspn(end, " ");
    *at = end + strspn(end, " ");
    return constant->length;
}

static const struct constant_set *find_set(const struct abi *abi, const char *name, size_t length)
{
    unsigned system = abi->system == SYSTEM_DARWIN ? DARWIN : LINUX;
    for (const struct constant_set *set = sets; set < sets + COUNT_OF(sets); set++)
        if (strlen(set->name) == length && !memcmp(set->name, name, length) &&
            (set->systems & system) && (!set->only_on || set->only_on == abi->arch->id))
            return set;
    return NULL;
}

static void append(char *text, const char *prefix, const struct constant *constant)
{
    size_t used = strlen(text);
    snprintf(text + used, CONSTANT_TEXT_MAX - used, "%s%s%.*s", used ? "|" : "", prefix,
             constant->length, constant->name);
}

void constant_spell(const struct abi *abi, const char *name, size_t length, uint32_t value,
                    char text[CONSTANT_TEXT_MAX])
{
    const struct constant_set *set = find_set(abi, name, length);
    struct constant constant = { 0 };
    uint32_t left = value;
    *text = 0;
    /* With no mask, the only choice is a name for no flags at all. */
    uint32_t mask = !set || !set->choice_mask ? ANY : set->choice_mask;
    for (const char *at = set ? set->choices : "";
         !*text && next_constant(&at, false, &constant);) {
        if (constant.value == (value & mask)) {
            append(text, set->prefix, &constant);
            left &= ~mask;
        }
    }
    for (const char *at = set ? set->flags : ""; next_constant(&at, true, &constant);) {
        if (left & constant.value)
            append(text, set->prefix, &constant);
        left &= ~constant.value;
    }
    size_t used = strlen(text);
    if (!used && (!left || !set || !*set->flags))
        snprintf(text, CONSTANT_TEXT_MAX, "%d", (int32_t)left);
    else if (left)
        snprintf(text + used, CONSTANT_TEXT_MAX - used, "%s%#x", used ? "|" : "", left);
}

bool open_flags_create(const struct abi *abi, uint32_t flags)
{
    enum { DARWIN_CREATE = 0x200, LINUX_CREATE = 0x40, LINUX_TEMPORARY = 0x400000 };
    return flags & (abi->system == SYSTEM_DARWIN ? DARWIN_CREATE : LINUX_CREATE | LINUX_TEMPORARY);
}
