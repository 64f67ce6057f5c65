#include "decoder/symbols/user_files.h"

#include <unistd.h>

#include "decoder/base/ascii.h"

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool user_files_add(struct user_files *files, const char *given, bool is_image, struct error *error)
{
    size_t prefix = strcspn(given, ":/");
    bool names_module = prefix && given[prefix] == ':' && access(given, F_OK) != 0;
    struct user_file *added = array_add(&files->list, 1);
    if (!added)
        return fail_memory(error);
    added->is_image = is_image;
    added->names_module = names_module;
    added->name = strdup(names_module ? given : path_file_name(given));
    if (!added->name)
        return fail_memory(error);
    if (names_module)
        added->name[prefix] = 0;
    return symbol_file_open(&added->file, names_module ? given + prefix + 1 : given, is_image,
                            error);
}

void user_files_free(struct user_files *files)
{
    for (size_t i = 0; i < files->list.count; i++) {
        symbol_file_close(&files->list.items[i].file);
        free(files->list.items[i].name);
    }
    array_free(&files->list);
}

unsigned user_file_fit(const struct user_file *file, const char *path)
{
    const char *module = path_file_name(path);
    size_t stem = strcspn(module, ".");
    if (!stem || stem != strcspn(file->name, ".") || strncmp(module, file->name, stem) != 0)
        return 0;
    return starts_with(file->name, module) && strchr(".", file->name[strlen(module)]) ? 2 : 1;
}

bool is_library_name(const char *name)
{
    return starts_with(name, "lib") || strstr(name, ".so") || strstr(name, ".dylib");
}
