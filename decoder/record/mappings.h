/* Answers the tool's questions about mapped code, and stores each module with its symbols. */
#pragma once

#include "decoder/base/array.h"
#include "decoder/qbdt/writer.h"
#include "decoder/record/protocol.h"
#include "decoder/record/selection.h"

struct mappings {
    const struct selection *selection;
    const struct arch *arch;
    struct writer *writer;

    uint64_t matched_modules; /* a bit for each of the selection's */
    bool has_entry;           /* of the selection's function */
    /* By id. The symbols are kept only where outside calls will need names. */
    ARRAY(struct mapped_module {
        struct symbols *symbols;
        uint64_t slide;
    })
    modules;
};

/* The main module also gives the trace its header. */
bool mappings_add(struct mappings *mappings, const struct request *request,
                  struct module_reply *reply, struct error *error);

void mappings_name(const struct mappings *mappings, const struct request *request,
                   struct name_reply *reply);

void mappings_free(struct mappings *mappings);
