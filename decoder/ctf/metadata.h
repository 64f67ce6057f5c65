/* Turns the bytes of a `metadata` file, plain or in packets, into text and a model, without I/O. */
#pragma once

#include "decoder/base/error.h"
#include "decoder/ctf/diagnostics.h"
#include "decoder/ctf/model.h"

enum { CTF_MAX_METADATA_BYTES = 64 << 20 };

struct ctf_metadata {
    char *text; /* from malloc(); a NUL follows it */
    size_t length;
    struct ctf_model model;
};

/*
 * Takes over `bytes`, which come from malloc() and have room for one more. Warnings start with
 * `path`; the error does not. Free the metadata whatever the result.
 */
bool ctf_metadata_parse(struct ctf_metadata *metadata, char *bytes, size_t size, const char *path,
                        struct ctf_messages *warnings, struct error *error);
void ctf_metadata_free(struct ctf_metadata *metadata);
