/*
 * A peek (abi/effects/effects.h) that looks beyond a call's own chunk: at earlier and later chunks,
 * and at the memory image. That takes replays, so it is only for the calls that a question depends
 * on. It belongs to one thread.
 */
#pragma once

#include "decoder/analysis/memory/events.h"

enum { PEEK_WINDOW = 256, PEEK_WINDOWS = 4 };

/* Set the first three fields and zero the rest. */
struct distant_peek {
    const struct memory *memory;
    struct task *task;
    size_t budget; /* how many more chunks it may replay */
    bool failed;   /* the reason is in the task */

    struct peek peek;
    uint64_t number;
    unsigned window_count;
    struct peek_window {
        uint64_t address;
        size_t size;
        enum peek_time time;
        int16_t values[PEEK_WINDOW];
    } windows[PEEK_WINDOWS];
};

/* Aims it at the call that instruction `number` makes. NULL if the budget is spent. */
const struct peek *distant_peek_at(struct distant_peek *distant, uint64_t number);
