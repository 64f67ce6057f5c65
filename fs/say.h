/*
 * Messages for the user. They may quote a trace or a path, so each is escaped to one inert line.
 * Any thread may call these.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE };

/* In place of a descriptor, for a daemon that has no standard error. */
enum { TO_SYSLOG = -1 };

/* Writes "qbdtfs: MESSAGE" and a newline. */
void say_to(int fd, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define say(...) say_to(2, __VA_ARGS__)

/* Writes the bytes as they are. False, with errno set, if not all of them could be written. */
bool write_all(int fd, const char *data, size_t size);
