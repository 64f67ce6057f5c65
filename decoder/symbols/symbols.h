/*
 * The functions of one module, and its code bytes: from its executable (`-o image=`), from a list
 * (`-o symbols=`) and from the trace. Addresses are static. Once made, a set of symbols never
 * changes, and any thread may read it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "decoder/arch/arch.h"
#include "decoder/base/file.h"

struct symbol {
    uint64_t address;
    uint64_t size;      /* 0 if not known */
    const char *name;   /* raw bytes, never empty: escape it to show it */
    const char *import; /* the function that it is a stub for, or NULL */
    bool is_unnamed;    /* only its start is known, and its name is `sub_` and its address */
    bool is_thumb;      /* known to be Thumb code */
};

/* An image or a list that the user named, held until it is known which module it is of. */
struct symbol_file {
    char *path;
    struct file image; /* closed for a list */
    char *list;
    size_t list_size;
};

bool symbol_file_open(struct symbol_file *file, const char *path, bool is_image,
                      struct error *error);
void symbol_file_close(struct symbol_file *file);

struct symbol_sources {
    const struct arch *arch;
    /* Where the module starts. A file that plainly counts from elsewhere is moved, with a warning.
     */
    uint64_t static_base;
    const struct symbol_file *image, *list; /* either may be NULL */
    const struct symbol *stored;            /* those that the trace has */
    size_t stored_count;
    bool demangles;
};

struct symbols;

/* Where several sources name an address, the list wins. A message names the file. */
struct symbols *symbols_make(const struct symbol_sources *sources, struct error *error);

/* The same from two paths, either of which may be NULL. */
struct symbols *symbols_open(const char *image_path, const char *list_path, const struct arch *arch,
                             uint64_t static_base, struct error *error);

/*
 * The symbols of a module that is being recorded, at the file's own addresses. C++ names are
 * demangled, an installed debugging file is read too, and the name of an indirect function goes to
 * its implementations, while its resolver becomes `resolve_NAME`.
 */
struct symbols *symbols_of_installed(const char *path, const struct arch *arch,
                                     struct error *error);

/* Like symbols_open(), but from memory, which is not needed afterwards. Either may be NULL. */
struct symbols *symbols_parse(const uint8_t *image, size_t image_size, const uint8_t *list,
                              size_t list_size, const struct arch *arch, uint64_t static_base,
                              struct error *error);
void symbols_close(struct symbols *symbols);

size_t symbols_count(const struct symbols *symbols);

/* They are in the order of their addresses. */
const struct symbol *symbols_item(const struct symbols *symbols, size_t index);

/* The lowest address that the image takes when it is loaded, or 0 without an image. */
uint64_t symbols_image_start(const struct symbols *symbols);

/*
 * The function that starts at `address`, or NULL. Import stubs are named `j_` and the import, and
 * functions that a stripped image marks but does not name, `sub_` and their address.
 */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address);

/* The function that starts at or nearest below `address`, unless its size ends it first. */
const struct symbol *symbols_around(const struct symbols *symbols, uint64_t address);

/* Copies up to `size` bytes of the image's code or read-only data; returns how many. */
size_t symbols_code(const struct symbols *symbols, uint64_t address, uint8_t *into, size_t size);

/* A hash that changes whenever the result of any function above would. */
uint64_t symbols_hash(const struct symbols *symbols);

/* The same, but renaming a function leaves it as it is. */
uint64_t symbols_layout_hash(const struct symbols *symbols);

/* One line on what was skipped or looks wrong in the files, or NULL. */
const char *symbols_warning(const struct symbols *symbols);
