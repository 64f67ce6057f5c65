/* Calls as text. The replay must have come far enough to know how each ends: see replay_call(). */
#pragma once

#include "views/execution/execution.h"

/* `memcpy`, `sub_9380`, `-[NSString length]`, `0x7b10215ee0`. */
void call_write_name(const struct execution *execution, const struct replay *replay,
                     const struct call *call, struct text *out);

/* `NAME(ARGUMENTS)`. */
void call_write_without_result(const struct execution *execution, const struct replay *replay,
                               const struct call *call, struct text *out);

/* `NAME(ARGUMENTS) = RESULT`. */
void call_write(const struct execution *execution, const struct replay *replay,
                const struct call *call, struct text *out);

/* The file that holds the call with its callees: `trace/19801-26340.txt`. */
void call_write_file(const struct execution *execution, const struct call *call, struct text *out);

/* The line of calls/tree.txt. */
void call_write_tree_line(const struct execution *execution, const struct replay *replay,
                          const struct call *call, struct text *out);

/* The line of calls/external.txt or syscalls.txt. */
void call_write_log_line(const struct execution *execution, const struct replay *replay,
                         const struct call *call, struct text *out);

/* How many of its argument registers a function is taken to use. */
unsigned function_argument_count(const struct trace *trace, uint32_t function);
