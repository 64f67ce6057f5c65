/* The library functions that a CAPICALL record's id stands for. */
#pragma once

#include "decoder/qbdt/header.h"

struct api {
    const char *name; /* NULL for an unknown id */
    bool doubtful;    /* the id was cut to 8 bits, and as it stands does not fit the call */
};

struct api api_identify(const struct header *header, unsigned id, unsigned argument_count);
