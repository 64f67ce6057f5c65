/* Finds where functions start, and counts what each has run. */
#pragma once

#include "decoder/trace/replay/state.h"

struct function_finder {
    struct map ids;                      /* by pc */
    struct map active;                   /* by thread and function: see activate() */
    struct map start_bits, start_groups; /* function starts, by 64 bytes and by 4096 */
};

/* For each attempt: forgets what ran, and dates back what is known of starts and jumps. */
void functions_rewind(struct indexer *indexer);

/* Before that, if the quirks have changed: forgets all starts and jumps but those of symbols. */
void functions_forget(struct indexer *indexer);

void functions_free(struct function_finder *finder);

/* The calls on the current thread's stack stop or start counting instructions. */
void functions_pause_stack(struct indexer *indexer);
void functions_resume_stack(struct indexer *indexer);

/* See observer.h. */
void functions_add_start(struct indexer *indexer, uint32_t id);
void functions_see_root(struct indexer *indexer, uint32_t id);
void functions_judge_jump(struct indexer *indexer, uint32_t id);
void functions_see_call_target(struct indexer *indexer, uint32_t id);
void functions_see_false_call(struct indexer *indexer, uint32_t site);
void functions_before_arrival(struct indexer *indexer, uint32_t id);
void functions_after_arrival(struct indexer *indexer, uint32_t id);
void functions_begin_call(struct indexer *indexer, const struct call *call);
void functions_end_call(struct indexer *indexer, const struct call *call);
void functions_see_api(struct indexer *indexer, const struct call *call, unsigned id,
                       unsigned argument_count);
