/*
 * The logs that the size pass sizes: instructions, accesses and calls, whole or of one function or
 * thread.
 */
#pragma once

#include "views/execution/execution.h"

/* Describes the log of that key. */
void logs_open(const struct node *node, struct log *log, size_t key);

/* A whole log. Its entry's key is WHOLE_LOG() of which one. */
extern const struct view whole_log;

#define WHOLE_LOG(log) ((log) + 1)
