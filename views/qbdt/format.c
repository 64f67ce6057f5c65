#include "views/qbdt/format.h"

static void *open_trace(const struct tree_options *options, struct error *error)
{
    error_set(error, ERROR_FAILED, "%s: this build does not read QBDT traces", options->trace);
    return NULL;
}

const struct format qbdt_format = { .open = open_trace };
