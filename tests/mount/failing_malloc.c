/*
 * Preloaded to make allocations fail: number $FAIL_ONLY, or some at random for as long as the file
 * $FAIL_WHILE exists. Only in qbdtfs itself, not in the programs that it starts.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ONE_IN = 40 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

/* Capstone 4 and 5 use two small allocations of their own unchecked, and crash if those fail. */
static bool is_capstone(const void *caller)
{
    Dl_info object;
    return dladdr(caller, &object) && strstr(object.dli_fname, "libcapstone");
}

static bool fails(const void *caller)
{
    static _Atomic uint64_t count;
    const char *only = getenv("FAIL_ONLY"), *file = getenv("FAIL_WHILE");
    uint64_t number = ++count, scattered = number * number * 0x9e3779b97f4a7c15 >> 40;
    int before = errno;
    bool failing = !strcmp(program_invocation_short_name, "qbdtfs") &&
                   ((only && number == strtoull(only, NULL, 10)) ||
                    (file && scattered % ONE_IN == 0 && !access(file, F_OK))) &&
                   !is_capstone(caller);
    errno = failing ? ENOMEM : before;
    return failing;
}

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(old, size);
}
