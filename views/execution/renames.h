/*
 * Lets a saved index serve when functions have only been renamed. Names affect the index in two
 * ways. A traced function's name is in the call trees once for each call, so those sizes can be
 * corrected by arithmetic. The name that an outside call goes by also decides what the call is
 * taken to do, so if one of those has changed, the trace is indexed again.
 */
#pragma once

#include "decoder/base/map.h"
#include "decoder/trace/trace.h"

/* Where the size pass used names. A zeroed one is empty. */
struct name_uses {
    pthread_mutex_t lock;          /* guards the next two */
    struct map seen;               /* the hashes of the sites and targets of `outside` */
    ARRAY(struct call) outside;    /* one outside call for each site and target */
    ARRAY(uint32_t) label_lengths; /* by function, in a loaded index */
};

struct execution;

/* For the size pass, on any thread. False if memory ran out. */
bool name_uses_add(struct name_uses *uses, const struct trace *trace, const struct call *call);
/* Differs whenever the name of one of the outside calls does. */
uint64_t name_uses_hash(const struct name_uses *uses, const struct trace *trace);
void name_uses_free(struct name_uses *uses);

/* Saves or loads the uses, after the index. Loading fails if an outside call has another name. */
void renames_saved(struct execution *execution, struct saved *saved);

/* Corrects the sizes of a loaded index for the names that the functions have now. */
bool renames_apply(struct execution *execution, struct error *error);
