#include "decoder/trace/modules.h"

#include <stdio.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "decoder/base/map.h"
#include "decoder/qbdt/annotation.h"
#include "decoder/symbols/user_files.h"

#define IOS_EXECUTABLE_BASE 0x100000000

enum {
    MODULE_END = 16, /* offsets in a MODULE annotation */
    MODULE_SLIDE = 24,
    MODULE_PATH = 32,
    SYMBOL_SIZE = 8, /* offsets in one symbol of a SYMBOLS annotation */
    SYMBOL_FLAGS = 12,
    SYMBOL_NAME = 13,
    MAX_LOADS = 4 * MAX_MODULES,
    MAX_ANNOTATION_MIB = 512,
    WARNING_MAX = 640,
};

/* One time that a module lay in memory. */
struct load {
    uint64_t base, end;
    uint64_t since, until; /* the first instruction with it, and the first without */
    uint32_t module;
};

struct entry {
    struct module module;
    ARRAY(size_t) tables; /* where its SYMBOLS annotations lie in `annotations` */
    /* What `module.symbols` was made from. */
    size_t tables_used;
    const struct symbol_file *image, *list;
};

struct warning {
    char text[WARNING_MAX];
};

struct modules {
    struct header header;
    bool has_slide;
    uint64_t slide;
    struct user_files files;
    uint64_t layout_hash, names_hash;

    ARRAY(struct entry) entries;
    ARRAY(struct load) loads;
    struct map load_indexes; /* by the annotation's id */
    ARRAY(struct warning) warnings;
    bool is_listed, is_finished, is_full;
    ARRAY(uint8_t) annotations; /* those taken, each after a u64 instruction number */
    uint64_t next_offset;
};

static bool name_is_taken(const struct modules *modules, const struct module *module)
{
    for (size_t i = 0; i < modules->entries.count; i++) {
        const struct module *other = &modules->entries.items[i].module;
        if (other != module && !strcmp(other->name, module->name))
            return true;
    }
    return !strcmp(module->name, "index.txt") || !strcmp(module->name, "README.txt") ||
           !strcmp(module->name, "unknown");
}

/* A second module of one name, such as a library that is loaded again elsewhere, gets its id too.
 */
static void name_module(const struct modules *modules, struct module *module, size_t id)
{
    const char *file = path_file_name(module->path);
    snprintf(module->name, MODULE_LABEL_MAX + 1, "%s", *file ? file : id ? "anonymous" : "main");
    for (char *at = module->name; *at; at++) {
        bool is_letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
        if (!is_letter && !strchr(at == module->name ? "0123456789" : "0123456789.+-", *at))
            *at = '_';
    }
    size_t length = strlen(module->name);
    if (name_is_taken(modules, module))
        snprintf(module->name + length, sizeof module->name - length, "@%u", (uint16_t)id);
}

/*
 * The official recorder gives every module a slide equal to its base. That is wrong for an iOS
 * executable, which starts at 0x100000000.
 */
static uint64_t header_slide(const struct header *header)
{
    bool is_app = header->os == OS_IOS && !is_library_name(path_file_name(header->module)) &&
                  !strstr(header->module, ".framework/") && !strstr(header->module, ".bundle/");
    if (is_app && header->module_slide == header->module_base &&
        header->module_base >= IOS_EXECUTABLE_BASE)
        return header->module_base - IOS_EXECUTABLE_BASE;
    return header_slide_is_sound(header) ? header->module_slide : 0;
}

static void entry_free(struct entry *entry)
{
    free(entry->module.path);
    symbols_close(entry->module.symbols);
    array_free(&entry->tables);
    *entry = (struct entry){ 0 };
}

static bool set_module(struct modules *modules, size_t id, struct module module, const void *path,
                       size_t length, struct error *error)
{
    module.path = malloc(length + 1);
    if (!module.path || (id == modules->entries.count && !array_add(&modules->entries, 1))) {
        free(module.path);
        return fail_memory(error);
    }
    *(char *)mempcpy(module.path, path, length) = 0;
    if (id == MAIN_MODULE && modules->has_slide) {
        module.slide = modules->slide;
        /* The user knows better than the header where the module starts. */
        module.base = modules->is_listed ? module.base : max_u64(module.base, module.slide);
    }
    struct entry *entry = &modules->entries.items[id];
    entry_free(entry);
    entry->module = module;
    name_module(modules, &entry->module, id);
    return true;
}

static bool set_main_from_header(struct modules *modules, struct error *error)
{
    const struct header *header = &modules->header;
    struct module module = { header->module_base, UINT64_MAX, header_slide(header),
                             .has_file = true };
    return set_module(modules, MAIN_MODULE, module, header->module, strlen(header->module), error);
}

/* How well a user's file fits the module that it fits best. */
static unsigned best_fit(const struct modules *modules, const struct user_file *file)
{
    unsigned best = 0;
    for (size_t id = 0; id < modules->entries.count; id++)
        best = (unsigned)max_u64(best, user_file_fit(file, modules->entries.items[id].module.path));
    return best;
}

/* A file that fits no module is the main one's, unless its own module may still be loaded. */
static bool is_for(const struct modules *modules, const struct user_file *file, size_t id)
{
    const char *path = modules->entries.items[id].module.path;
    unsigned best = best_fit(modules, file);
    if (best)
        return user_file_fit(file, path) == best;
    bool may_come = modules->is_listed && !modules->is_finished && is_library_name(file->name) &&
                    !is_library_name(path_file_name(path));
    return id == MAIN_MODULE && !file->names_module && !may_come;
}

/* The last image or list that was given for a module, or NULL. */
static const struct symbol_file *file_for(const struct modules *modules, size_t id, bool is_image)
{
    for (size_t i = modules->files.list.count; i--;) {
        const struct user_file *file = &modules->files.list.items[i];
        if (file->is_image == is_image && is_for(modules, file, id))
            return &file->file;
    }
    return NULL;
}

typedef ARRAY(struct symbol) symbol_list;

/* The names point into the annotation. A last symbol that is cut short is left out. */
static bool read_table(const uint8_t *annotation, symbol_list *list)
{
    const uint8_t *end = annotation + load_le16(annotation + ANNOTATION_SIZE), *name_end;
    for (const uint8_t *at = annotation + ANNOTATION_BODY;
         end - at > SYMBOL_NAME && (name_end = memchr(at + SYMBOL_NAME, 0, end - at - SYMBOL_NAME));
         at = name_end + 1) {
        struct symbol symbol = { load_le64(at), load_le32(at + SYMBOL_SIZE),
                                 (const char *)at + SYMBOL_NAME,
                                 .is_unnamed = at[SYMBOL_FLAGS] & STORED_SYMBOL_IS_UNNAMED };
        if (!array_append(list, &symbol, 1))
            return false;
    }
    return true;
}

static bool make_symbols(struct modules *modules, size_t id, struct error *error)
{
    struct entry *entry = &modules->entries.items[id];
    const struct symbol_file *image = file_for(modules, id, true),
                             *list = file_for(modules, id, false);
    if (entry->module.symbols && entry->tables_used == entry->tables.count &&
        entry->image == image && entry->list == list)
        return true;
    symbol_list stored = { 0 };
    bool read = true;
    for (size_t i = 0; read && i < entry->tables.count; i++)
        read = read_table(modules->annotations.items + entry->tables.items[i], &stored) ||
               fail_memory(error);
    struct symbol_sources sources = { modules->header.arch,
                                      entry->module.base - entry->module.slide,
                                      image,
                                      list,
                                      stored.items,
                                      stored.count,
                                      modules->is_listed };
    struct symbols *symbols = read ? symbols_make(&sources, error) : NULL;
    array_free(&stored);
    if (!symbols)
        return false;
    symbols_close(entry->module.symbols);
    entry->module.symbols = symbols;
    entry->tables_used = entry->tables.count;
    entry->image = image;
    entry->list = list;
    return true;
}

static bool add_files(struct modules *modules, const char *const *earlier, const char *last,
                      bool is_image, struct error *error)
{
    for (; earlier && *earlier; earlier++)
        if (!user_files_add(&modules->files, *earlier, is_image, error))
            return false;
    return !last || user_files_add(&modules->files, last, is_image, error);
}

static void add_to_hashes(struct modules *modules, const struct symbols *symbols)
{
    modules->layout_hash = hash_number(modules->layout_hash) ^ symbols_layout_hash(symbols);
    modules->names_hash = hash_number(modules->names_hash) ^ symbols_hash(symbols);
}

/* Reads each file once now, so that a bad one is refused before anything is mounted. */
static bool check_files(struct modules *modules, struct error *error)
{
    const struct entry *main = modules->entries.items;
    modules->layout_hash = hash_number(main->module.slide) ^ main->module.base;
    add_to_hashes(modules, main->module.symbols);
    for (size_t i = 0; i < modules->files.list.count; i++) {
        const struct user_file *file = &modules->files.list.items[i];
        modules->layout_hash = hash_bytes(modules->layout_hash, file->name, strlen(file->name));
        if (&file->file == main->image || &file->file == main->list)
            continue;
        struct symbol_sources alone = { .arch = modules->header.arch };
        *(file->is_image ? &alone.image : &alone.list) = &file->file;
        struct symbols *symbols = symbols_make(&alone, error);
        if (!symbols)
            return false;
        add_to_hashes(modules, symbols);
        symbols_close(symbols);
    }
    return true;
}

struct modules *modules_open(const struct header *header, const struct module_options *options,
                             struct error *error)
{
    struct modules *modules = malloc(sizeof *modules);
    if (!modules) {
        (void)fail_memory(error);
        return NULL;
    }
    *modules = (struct modules){ *header, options->has_slide, .slide = options->slide };
    if (add_files(modules, options->more_images, options->image, true, error) &&
        add_files(modules, options->more_symbols, options->symbols, false, error) &&
        set_main_from_header(modules, error) && make_symbols(modules, MAIN_MODULE, error) &&
        check_files(modules, error))
        return modules;
    modules_close(modules);
    return NULL;
}

void modules_forget(struct modules *modules)
{
    while (modules->entries.count > 1)
        entry_free(&modules->entries.items[--modules->entries.count]);
    if (modules->entries.count)
        modules->entries.items[MAIN_MODULE].tables.count = 0;
    array_free(&modules->loads);
    array_free(&modules->warnings);
    array_free(&modules->annotations);
    map_free(&modules->load_indexes);
    modules->is_listed = modules->is_finished = modules->is_full = false;
    modules->next_offset = 0;
}

void modules_close(struct modules *modules)
{
    if (!modules)
        return;
    modules_forget(modules);
    if (modules->entries.count)
        entry_free(modules->entries.items);
    array_free(&modules->entries);
    user_files_free(&modules->files);
    free(modules);
}

/* The module of that path and place, which an earlier load may have added. Else the next id. */
static size_t id_for(const struct modules *modules, const struct module *wanted, const void *path,
                     size_t length)
{
    size_t id = MAIN_MODULE + 1;
    for (; id < modules->entries.count; id++) {
        const struct module *module = &modules->entries.items[id].module;
        if (module->base == wanted->base && module->end == wanted->end &&
            module->slide == wanted->slide && strlen(module->path) == length &&
            !memcmp(module->path, path, length))
            break;
    }
    return id;
}

static bool main_is_loaded(const struct modules *modules)
{
    for (size_t i = 0; i < modules->loads.count; i++)
        if (modules->loads.items[i].module == MAIN_MODULE)
            return true;
    return false;
}

/* A writer that learns a module's end as it goes repeats the annotation. False for a new id. */
static bool extend_load(struct modules *modules, uint32_t id, const struct module *repeated)
{
    const uint64_t *index = map_find(&modules->load_indexes, id);
    struct load *load = index ? &modules->loads.items[*index] : NULL;
    if (!load || load->base != repeated->base || load->until != UINT64_MAX)
        return false;
    load->end = modules->entries.items[load->module].module.end = max_u64(load->end, repeated->end);
    return true;
}

static bool take_module(struct modules *modules, const uint8_t *annotation, uint64_t number,
                        struct error *error)
{
    size_t size = load_le16(annotation + ANNOTATION_SIZE);
    if (size < MODULE_PATH)
        return true;
    const uint8_t *path = annotation + MODULE_PATH;
    size_t length = strnlen((const char *)path, size - MODULE_PATH);
    struct module module = { load_le64(annotation + ANNOTATION_ADDRESS),
                             load_le64(annotation + MODULE_END),
                             load_le64(annotation + MODULE_SLIDE),
                             .has_file = !(annotation[ANNOTATION_TYPE] & MODULE_HAS_NO_FILE) };
    modules->is_listed = true;
    if (extend_load(modules, load_le32(annotation + ANNOTATION_NUMBER), &module))
        return true;
    if (modules->loads.count == MAX_LOADS || modules->entries.count == MAX_MODULES) {
        modules->is_full = true;
        return true;
    }
    bool is_main = (annotation[ANNOTATION_TYPE] & MODULE_IS_MAIN) && !main_is_loaded(modules);
    size_t id = is_main ? MAIN_MODULE : id_for(modules, &module, path, length);
    if ((is_main || id == modules->entries.count) &&
        !set_module(modules, id, module, path, length, error))
        return false;
    struct load load = { module.base, module.end, number, UINT64_MAX, (uint32_t)id };
    uint64_t *index =
        array_append(&modules->loads, &load, 1)
            ? map_add(&modules->load_indexes, load_le32(annotation + ANNOTATION_NUMBER))
            : NULL;
    if (index)
        *index = modules->loads.count - 1;
    return index || fail_memory(error);
}

/* Applies the annotation that lies at `offset` of those kept. */
static bool apply(struct modules *modules, size_t offset, struct error *error)
{
    const uint8_t *annotation = modules->annotations.items + offset;
    uint64_t number = load_le64(annotation - sizeof number);
    if (annotation[0] == ANNOTATION_MODULE)
        return take_module(modules, annotation, number, error);
    const uint64_t *index =
        map_find(&modules->load_indexes, load_le32(annotation + ANNOTATION_NUMBER));
    if (!index)
        return true;
    struct load *load = &modules->loads.items[*index];
    if (annotation[0] == ANNOTATION_UNLOAD) {
        load->until = min_u64(load->until, number);
        return true;
    }
    return array_append(&modules->entries.items[load->module].tables, &offset, 1) ||
           fail_memory(error);
}

bool modules_take(struct modules *modules, const uint8_t *annotation, uint64_t number,
                  uint64_t stream_offset, struct error *error)
{
    if (stream_offset < modules->next_offset)
        return true;
    modules->next_offset = stream_offset + 1;
    if (modules->annotations.count >> 20 >= MAX_ANNOTATION_MIB)
        return fail_limit(error, "the modules' symbols take more than the limit of %d MiB",
                          MAX_ANNOTATION_MIB);
    size_t size = load_le16(annotation + ANNOTATION_SIZE);
    uint8_t *kept = array_add(&modules->annotations, sizeof number + size);
    if (!kept)
        return fail_memory(error);
    store_le64(kept, number);
    memcpy(kept + sizeof number, annotation, size);
    return apply(modules, modules->annotations.count - size, error);
}

bool modules_prepare(struct modules *modules, uint32_t id, struct error *error)
{
    return id == NO_MODULE || modules->entries.items[id].module.symbols ||
           make_symbols(modules, id, error);
}

static bool warn(struct modules *modules, const char *subject, const char *text)
{
    struct warning *warning = array_add(&modules->warnings, 1);
    if (warning)
        snprintf(warning->text, sizeof warning->text, "%.100s%s%.520s", subject,
                 *subject ? ": " : "", text);
    return warning;
}

static bool gather_warnings(struct modules *modules)
{
    bool sound =
        !modules->is_full ||
        warn(modules, "",
             "the trace has more modules than the limit, so the code of the rest is in none");
    for (size_t id = 0; sound && id < modules->entries.count; id++) {
        const struct module *module = &modules->entries.items[id].module;
        const char *text = symbols_warning(module->symbols);
        sound = !text || warn(modules, id == MAIN_MODULE ? "" : module->name, text);
    }
    for (size_t i = 0; sound && i < modules->files.list.count; i++) {
        const struct user_file *file = &modules->files.list.items[i];
        if (file->names_module && !best_fit(modules, file))
            sound = warn(modules, file->name,
                         "no module has this name, so the file that was given for it is not used");
    }
    return sound;
}

bool modules_finish(struct modules *modules, struct error *error)
{
    modules->is_finished = true;
    for (size_t id = 0; id < modules->entries.count; id++)
        if (!make_symbols(modules, id, error))
            return false;
    return gather_warnings(modules) || fail_memory(error);
}

void modules_saved(struct modules *modules, struct saved *saved)
{
    struct error error;
    saved_array(saved, &modules->annotations);
    if (modules->is_finished)
        return;
    bool sound = saved_check(saved, true);
    for (size_t at = sizeof(uint64_t); sound && at < modules->annotations.count;
         at += load_le16(modules->annotations.items + at + ANNOTATION_SIZE) + sizeof(uint64_t))
        sound = apply(modules, at, &error);
    saved_check(saved, sound && modules_finish(modules, &error));
}

size_t modules_count(const struct modules *modules)
{
    return modules->entries.count;
}

const struct module *modules_item(const struct modules *modules, uint32_t id)
{
    return &modules->entries.items[id].module;
}

bool modules_are_listed(const struct modules *modules)
{
    return modules->is_listed;
}

uint32_t modules_find(const struct modules *modules, uint64_t address, uint64_t number)
{
    if (!modules->is_listed)
        return address >= modules->entries.items[MAIN_MODULE].module.base ? MAIN_MODULE : NO_MODULE;
    for (size_t i = modules->loads.count; i--;) {
        const struct load *load = &modules->loads.items[i];
        if (address >= load->base && address < load->end && number >= load->since &&
            number < load->until)
            return load->module;
    }
    return NO_MODULE;
}

const char *modules_warning(const struct modules *modules, size_t index)
{
    return index < modules->warnings.count ? modules->warnings.items[index].text : NULL;
}

uint64_t modules_layout_hash(const struct modules *modules)
{
    return modules->layout_hash;
}

uint64_t modules_names_hash(const struct modules *modules)
{
    return modules->names_hash;
}
