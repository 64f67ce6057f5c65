/*
 * The modules of the traced process: where each lay and when, and its symbols. Every trace has a
 * main module, which its header describes, and an annotated trace may name any number of others.
 *
 * Only the indexing thread changes them. Once the trace is indexed, any thread may read them.
 */
#pragma once

#include "decoder/base/saved.h"
#include "decoder/qbdt/header.h"
#include "decoder/symbols/symbols.h"

enum {
    MAIN_MODULE = 0,
    MAX_MODULES = 4096, /* the code of any further ones is in no module */
    NO_MODULE = MAX_MODULES,
    MODULE_LABEL_MAX = 64,
};

struct module {
    uint64_t base, end; /* the end is UINT64_MAX if only the header describes the module */
    uint64_t slide;     /* runtime address minus static address */
    bool has_file;
    char *path;                      /* raw bytes */
    char name[MODULE_LABEL_MAX + 8]; /* unique, and safe both in a line and as a file name */
    struct symbols *symbols;
};

/* What the user says of the modules. The strings need only last until modules_open() returns. */
struct module_options {
    const char *image, *symbols;
    const char *const *more_images, *const *more_symbols; /* given earlier; each ends in NULL */
    bool has_slide;
    uint64_t slide; /* of the main module */
};

struct modules;

/* Reads the user's files. Messages name the file. */
struct modules *modules_open(const struct header *header, const struct module_options *options,
                             struct error *error);
void modules_close(struct modules *modules);

size_t modules_count(const struct modules *modules);
const struct module *modules_item(const struct modules *modules, uint32_t id);

/* Whether the trace names its modules. If not, all from the main one's base upwards counts as it.
 */
bool modules_are_listed(const struct modules *modules);

/* The module that holds a runtime address when instruction `number` runs, or NO_MODULE. */
uint32_t modules_find(const struct modules *modules, uint64_t address, uint64_t number);

/* One line on what looks wrong with the modules or the user's files, by index; NULL past the last.
 */
const char *modules_warning(const struct modules *modules, size_t index);

/* Differs whenever the user's options would change the index. The names of functions do not. */
uint64_t modules_layout_hash(const struct modules *modules);

/* Differs whenever the user's options would change a name. */
uint64_t modules_names_hash(const struct modules *modules);

/* The rest is for indexing. */

/*
 * Takes a MODULE, UNLOAD or SYMBOLS annotation that comes before instruction `number`. One at a
 * `stream_offset` that was passed before is ignored, so the trace may be gone through again.
 */
bool modules_take(struct modules *modules, const uint8_t *annotation, uint64_t number,
                  uint64_t stream_offset, struct error *error);

/* Makes the module's `symbols` if it has none yet. Call it before looking a symbol up. */
bool modules_prepare(struct modules *modules, uint32_t id, struct error *error);

/* Makes every module's `symbols` from all that the trace has said. */
bool modules_finish(struct modules *modules, struct error *error);

/* Drops what the annotations said. */
void modules_forget(struct modules *modules);

/* Loading includes modules_finish(). */
void modules_saved(struct modules *modules, struct saved *saved);
