/* The images and lists that the user named, and which module each of them is for. */
#pragma once

#include "decoder/base/array.h"
#include "decoder/symbols/symbols.h"

struct user_file {
    struct symbol_file file;
    char *name; /* of the module that it was given for, or else its own without the folder */
    bool is_image, names_module;
};

/* A zeroed one is empty. */
struct user_files {
    ARRAY(struct user_file) list;
};

/* `given` is a path, or `MODULE:PATH`. A message names the file. */
bool user_files_add(struct user_files *files, const char *given, bool is_image,
                    struct error *error);
void user_files_free(struct user_files *files);

/*
 * How well the file's name fits the module at `path`: 2 for `libz.so.1.txt` and `libz.so.1`, 1 if
 * they agree only up to the first dot, and otherwise 0.
 */
unsigned user_file_fit(const struct user_file *file, const char *path);

/* Whether a file name is like that of a shared library. */
bool is_library_name(const char *name);

const char *path_file_name(const char *path);
