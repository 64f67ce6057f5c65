/*
 * An allocator may put its own headers anywhere in a block that has been freed, and no event says
 * where. So what such a block last held is no longer certain.
 */
#pragma once

#include "decoder/analysis/memory/memory_at.h"

/* Marks as unconfirmed those of the bytes that were freed between their cause and `number`. */
bool freed_mark(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
                struct memory_byte *bytes, struct task *task);
