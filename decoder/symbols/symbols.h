/*
 * What the user knows of the traced module beyond the trace: names from its executable
 * (`-o image=`) or from a list (`-o symbols=`), and code bytes. Addresses are static.
 * Once open it never changes, and any thread may ask.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "decoder/arch/arch.h"
#include "decoder/base/error.h"

struct symbol {
    uint64_t address;
    uint64_t size;    /* 0 if not known */
    const char *name; /* raw bytes, never empty: escape it to show it */
};

struct symbols;

/*
 * Either path may be NULL; where both name an address, the list wins. A message names the file.
 * `static_base` is where the trace says that the module starts: a file that plainly counts from
 * another base is moved there, with a warning.
 */
struct symbols *symbols_open(const char *image_path, const char *list_path, const struct arch *arch,
                             uint64_t static_base, struct error *error);

/* The same from memory, which is not needed afterwards. Either may be NULL. */
struct symbols *symbols_parse(const uint8_t *image, size_t image_size, const uint8_t *list,
                              size_t list_size, const struct arch *arch, uint64_t static_base,
                              struct error *error);
void symbols_close(struct symbols *symbols);

size_t symbols_count(const struct symbols *symbols);

/*
 * The function that starts at `address`, or NULL. Import stubs are named `j_` and the import, and
 * functions that a stripped image marks but does not name, `sub_` and their address.
 */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address);

/* The function that starts at or nearest below `address`, unless its size ends it first. */
const struct symbol *symbols_around(const struct symbols *symbols, uint64_t address);

/* Copies up to `size` bytes of the image's executable code at `address`; returns how many. */
size_t symbols_code(const struct symbols *symbols, uint64_t address, uint8_t *into, size_t size);

/* Differs whenever any answer above would. */
uint64_t symbols_hash(const struct symbols *symbols);

/* One line on what was skipped or looks wrong in the files, or NULL. */
const char *symbols_warning(const struct symbols *symbols);
