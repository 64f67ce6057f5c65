#include "decoder/abi/prototypes.h"

#include "decoder/base/bytes.h"

/* clang-format off */
/* Calls that the kernel and the C library have alike. */
static const struct prototype system_calls[] = {
    { "read", "d B u", "l" }, { "write", "d b2 u", "l" },
    { "pread", "d B u l", "l" }, { "pwrite", "d b2 u l", "l" },
    { "pread64", "d B u q", "l" }, { "pwrite64", "d b2 u q", "l" },
    { "readv writev", "d p d", "l" }, { "lseek", "d l whence", "l" }, { "lseek64", "d q whence", "q" },
    { "open open_nocancel", "s open create_mode", "d" }, { "openat", "at s open create_mode", "d" },
    { "creat mkdir chmod", "s mode", "d" }, { "mkdirat fchmodat", "at s mode", "d" },
    { "fchmod", "d mode", "d" }, { "umask", "mode", "mode" },
    { "close dup fsync fdatasync fchdir isatty eventfd epoll_create epoll_create1", "d", "d" },
    { "dup2 listen shutdown flock", "d d", "d" }, { "dup3", "d d x", "d" },
    { "pipe", "pair", "d" }, { "pipe2", "pair x", "d" },
    { "stat lstat stat64 lstat64 statfs statfs64", "s p", "d" }, { "fstat fstat64 fstatfs", "d p", "d" },
    { "newfstatat fstatat fstatat64", "at s p at_flags", "d" }, { "statx", "at s at_flags x p", "d" },
    { "access", "s access", "d" }, { "faccessat", "at s access", "d" },
    { "faccessat2", "at s access at_flags", "d" },
    { "unlink rmdir chdir chroot", "s", "d" }, { "unlinkat", "at s at_flags", "d" },
    { "rename link symlink", "s s", "d" }, { "renameat", "at s at s", "d" },
    { "renameat2 linkat", "at s at s x", "d" }, { "symlinkat", "s at s", "d" },
    { "readlink", "s B u", "l" }, { "readlinkat", "at s B u", "l" },
    { "truncate", "s l", "d" }, { "ftruncate", "d l", "d" }, { "getdents getdents64", "d p u", "l" },
    { "getxattr lgetxattr", "s s B u", "l" }, { "memfd_create", "s x", "d" },
    { "fcntl fcntl64", "d fcntl x", "d" }, { "ioctl", "d x p", "d" }, { "fadvise64", "d l l d", "d" },
    { "sendfile", "d d p u", "l" }, { "copy_file_range", "d p d p u x", "l" },
    { "mmap mmap2", "p u prot map d x", "p" }, { "munmap", "p u", "d" }, { "mprotect", "p u prot", "d" },
    { "mremap", "p u u x", "p" }, { "madvise msync", "p u d", "d" },
    { "execve", "s argv p", "d" }, { "exit exit_group _exit", "d", "v" }, { "wait4", "d p x p", "d" },
    { "getpid getppid gettid getuid geteuid getgid getegid getpgrp setsid fork vfork sched_yield", "", "d" },
    { "kill tkill", "d signal", "d" }, { "tgkill", "d d signal", "d" },
    { "rt_sigaction", "signal p p u", "d" }, { "sigaction", "signal p p", "d" },
    { "rt_sigprocmask", "sigmask p p u", "d" }, { "sigprocmask", "sigmask p p", "d" },
    { "alarm", "d", "d" }, { "nanosleep gettimeofday sigaltstack", "p p", "d" },
    { "clock_gettime clock_getres", "clock p", "d" }, { "clock_nanosleep", "clock d p p", "d" },
    { "time", "p", "l" }, { "uname sysinfo set_tid_address", "p", "d" },
    { "set_robust_list", "p u", "d" }, { "rseq", "p u x x", "d" }, { "arch_prctl", "x p", "d" },
    { "prlimit64", "d d p p", "d" }, { "getrlimit setrlimit getrusage", "d p", "d" },
    { "sched_getaffinity sched_setaffinity", "d u p", "d" }, { "futex", "p futex d p", "d" },
    { "getrandom", "B u x", "l" }, { "getentropy", "B1 u", "d" },
    { "ptrace", "ptrace d p p", "l" }, { "prctl", "prctl x x x x", "d" },
    { "poll", "p u d", "d" }, { "select", "d p p p p", "d" }, { "epoll_wait", "d p d d", "d" },
    { "socket", "family socket d", "d" }, { "socketpair", "family socket d pair", "d" },
    { "connect bind", "d b2 d", "d" }, { "accept getsockname getpeername", "d p p", "d" },
    { "accept4", "d p p x", "d" }, { "setsockopt", "d d d b4 d", "d" }, { "getsockopt", "d d d p p", "d" },
    { "send", "d b2 u x", "l" }, { "sendto", "d b2 u x b5 d", "l" }, { "recv", "d B u x", "l" },
    { "recvfrom", "d B u x p p", "l" }, { "sendmsg recvmsg", "d p x", "l" },
    { "sysctl", "p d p p p u", "d" }, { "sysctlbyname", "s p p p u", "d" },
};

/* Where the kernel's call is not the library's function. */
static const struct prototype kernel_calls[] = {
    { "brk", "p", "p" }, { "getcwd", "S u", "l" }, { "clone", "x p p p p", "d" }, { "clone3", "p u", "d" },
};

static const struct prototype library_calls[] = {
    { "memcpy memmove mempcpy", "p b2 u", "p" }, { "bcopy", "b2 p u", "v" }, { "memset", "p c u", "p" },
    { "bzero explicit_bzero", "p u", "v" }, { "memcmp bcmp", "b2 b2 u", "d" },
    { "memchr memrchr", "b2 c u", "p" }, { "memmem", "b1 u b3 u", "p" },
    { "strlen", "s", "u" }, { "strnlen", "s u", "u" }, { "strcmp strcasecmp strcoll", "s s", "d" },
    { "strncmp strncasecmp", "s s u", "d" }, { "strcpy stpcpy", "p s", "p" }, { "strncpy", "p s u", "p" },
    { "strcat strstr strtok strpbrk", "s s", "p" }, { "strncat", "s s u", "p" }, { "strtok_r", "s s p", "p" },
    { "strlcpy", "p s u", "u" }, { "strlcat", "s s u", "u" }, { "strspn strcspn", "s s", "u" },
    { "strdup opendir", "s", "p" }, { "strndup", "s u", "p" }, { "strchr strrchr", "s c", "p" },
    { "atoi puts system remove unsetenv", "s", "d" }, { "atol", "s", "l" }, { "atoll", "s", "q" },
    { "strtol", "s p d", "l" }, { "strtoul", "s p d", "u" },
    { "strtoll", "s p d", "q" }, { "strtoull", "s p d", "Q" },
    { "putchar toupper tolower", "c", "d" }, { "perror", "s", "v" },
    { "printf", "s ...", "d" }, { "fprintf", "p s ...", "d" }, { "dprintf", "d s ...", "d" },
    { "sprintf", "S s ...", "d" }, { "snprintf", "S u s ...", "d" }, { "asprintf", "p s ...", "d" },
    { "__printf_chk", "d s ...", "d" }, { "__fprintf_chk", "p d s ...", "d" },
    { "__sprintf_chk", "S d u s ...", "d" }, { "__snprintf_chk", "S u d u s ...", "d" },
    { "vsprintf", "S s p", "d" }, { "vsnprintf", "S u s p", "d" }, { "sscanf", "s s p", "d" },
    { "__android_log_print", "d s s ...", "d" }, { "__android_log_write", "d s s", "d" },
    { "__system_property_get", "s S", "d" },
    { "malloc valloc", "u", "p" }, { "calloc aligned_alloc memalign", "u u", "p" },
    { "realloc", "p u", "p" }, { "free", "p", "v" }, { "posix_memalign", "p u u", "d" },
    { "fopen popen", "s s", "p" }, { "fdopen", "d s", "p" }, { "fgets", "S d p", "p" }, { "fputs", "s p", "d" },
    { "fclose fflush fgetc getc feof closedir dlclose pthread_mutex_lock pthread_mutex_unlock", "p", "d" },
    { "fread", "p u u p", "u" }, { "fwrite", "p u u p", "u" }, { "fseek", "p l whence", "d" },
    { "getenv", "s", "s" }, { "setenv", "s s d", "d" }, { "getcwd", "S u", "p" },
    { "dlopen", "s x", "p" }, { "dlsym", "p s", "p" }, { "getaddrinfo", "s s p p", "d" },
    { "signal", "signal p", "p" }, { "raise", "signal", "d" }, { "abort", "", "v" },
    { "sleep usleep", "d", "d" }, { "rand", "", "d" }, { "srand", "d", "v" }, { "arc4random", "", "x" },
    { "arc4random_buf", "B1 u", "v" }, { "RAND_bytes CCRandomGenerateBytes", "B1 d", "d" },
    { "SHA256_Update SHA1_Update MD5_Update CC_SHA256_Update HMAC_Update EVP_DigestUpdate", "p b2 u", "d" },
    { "CCHmacUpdate", "p b2 u", "v" }, { "CCHmac", "d b2 u b4 u p", "v" },
    { "CC_digest CC_MD5 CC_SHA1 CC_SHA224 CC_SHA256 CC_SHA384 CC_SHA512", "b1 d p", "p" },
    { "CCCrypt", "d d x b4 u p b7 u", "d" }, { "EVP_EncryptUpdate EVP_DecryptUpdate", "p p p b4 d", "d" },
    { "NewStringUTF FindClass", "p s", "p" }, { "GetStringUTFChars", "p p p", "s" },
    { "GetMethodID GetStaticMethodID GetFieldID GetStaticFieldID", "p p s s", "p" },
    { "GetByteArrayRegion", "p p d d B3", "v" }, { "SetByteArrayRegion", "p p d d b3", "v" },
    { "sqlite3_open", "s p", "d" }, { "sqlite3_exec", "p s p p p", "d" }, { "sqlite3_prepare_v2", "p s d p p", "d" },
};
/* clang-format on */

static const struct prototype *find_in(const struct prototype *table, size_t count,
                                       const char *name)
{
    size_t length = strlen(name);
    for (; length && count; count--, table++)
        for (const char *at = table->names; (at = strstr(at, name)); at++)
            if ((at == table->names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
                return table;
    return NULL;
}

const struct prototype *prototype_find(const struct abi *abi, const char *name, bool is_system)
{
    /* Darwin's kernel returns a pipe in registers, and its sendfile has other arguments. */
    if (abi->system == SYSTEM_DARWIN &&
        (!strcmp(name, "sendfile") || (is_system && !strcmp(name, "pipe"))))
        return NULL;
    const struct prototype *own = is_system ? find_in(kernel_calls, COUNT_OF(kernel_calls), name)
                                            : find_in(library_calls, COUNT_OF(library_calls), name);
    return own ? own : find_in(system_calls, COUNT_OF(system_calls), name);
}
