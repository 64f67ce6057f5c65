/*
 * How a fault travels. The code that finds it writes the message, with its place; callers pass
 * `false` or NULL up. A message may hold bytes from a trace: whoever shows it escapes it.
 */
#pragma once

#include <stdbool.h>

enum error_kind {
    ERROR_FAILED,      /* bad input, or the system refused */
    ERROR_NO_MEMORY,   /* an allocation failed */
    ERROR_NOT_FOUND,   /* a name that names nothing */
    ERROR_INTERRUPTED, /* the requester gave up, or the mount is going away */
    ERROR_LIMIT,       /* past a limit that the manual states */
};

struct error {
    enum error_kind kind;
    char message[512];
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "PLACE: " in front of the message. */
void error_locate(struct error *error, const char *place);

static inline bool error_result(void)
{
    return false;
}

/* Each records a fault and is false, for `return fail(...)`. */
#define fail_as(error, kind, ...) (error_set(error, kind, __VA_ARGS__), error_result())
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)
#define fail_limit(error, ...) fail_as(error, ERROR_LIMIT, __VA_ARGS__)
#define fail_missing(error, ...) fail_as(error, ERROR_NOT_FOUND, __VA_ARGS__)
#define fail_memory(error) fail_as(error, ERROR_NO_MEMORY, "out of memory")
