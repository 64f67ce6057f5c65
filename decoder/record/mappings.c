#include "decoder/record/mappings.h"

#include <stdio.h>
#include <sys/stat.h>

#include "decoder/base/bytes.h"
#include "decoder/qbdt/header.h"
#include "decoder/record/executable.h"

/* False if the mapping is not of an ELF file, or its path now leads to another file. */
static bool place_file(const struct request *request, struct placement *placement)
{
    struct file file;
    struct stat status;
    struct executable executable;
    struct error ignored;
    if ((request->module_flags & MODULE_HAS_NO_FILE) || !file_open(&file, request->path, &ignored))
        return false;
    bool is_placed = fstat(file.fd, &status) == 0 && status.st_ino == request->inode &&
                     executable_read(&executable, &file, &ignored) &&
                     executable_place(&executable, request->file_offset, request->start, placement);
    file_close(&file);
    return is_placed;
}

static bool store_header(const struct mappings *mappings, const struct stored_module *module,
                         struct error *error)
{
    const struct arch *arch = mappings->arch;
    struct writer_header header = {
        .arch = arch->id,
        .register_count = arch->register_count,
        .os = OS_LINUX,
        .flags = HAS_MEMORY | HAS_CODE | HAS_VECTORS | (arch->id == ARCH_AARCH64 ? HAS_NZCV : 0),
        .module_base = module->base,
        .module_slide = module->slide,
        .trace_start = module->base,
        .trace_end = module->end,
        .module = module->path,
    };
    return writer_set_header(mappings->writer, &header, error);
}

static bool encode_symbol(struct raw_block *block, const struct symbol *symbol)
{
    uint8_t flags = (symbol->import ? STORED_SYMBOL_IS_STUB : 0) |
                    (symbol->is_unnamed ? STORED_SYMBOL_IS_UNNAMED : 0);
    return encode_more_symbol(block, symbol->address, (uint32_t)min_u64(symbol->size, UINT32_MAX),
                              flags, symbol->name, symbol->is_unnamed ? 0 : strlen(symbol->name));
}

static bool store_symbols(struct writer *writer, uint32_t id, const struct symbols *symbols,
                          struct error *error)
{
    for (size_t next = 0; next < symbols_count(symbols);) {
        struct raw_block *block = writer_block(writer, error);
        if (!block)
            return false;
        encode_annotation(block, ANNOTATION_SYMBOLS, 0, id, 0);
        while (next < symbols_count(symbols) && encode_symbol(block, symbols_item(symbols, next)))
            next++;
    }
    return true;
}

/* A module whose symbols cannot be read is stored without them, with a warning. */
static bool store_module(const struct mappings *mappings, const struct stored_module *module,
                         bool is_elf, struct symbols **symbols, struct error *error)
{
    struct error fault;
    struct raw_block *block = writer_block(mappings->writer, error);
    if (!block || ((module->flags & MODULE_IS_MAIN) && !store_header(mappings, module, error)))
        return false;
    encode_module(block, module);
    if (!is_elf)
        return true;
    if ((*symbols = symbols_of_installed(module->path, mappings->arch, &fault)))
        return store_symbols(mappings->writer, module->id, *symbols, error);
    error_locate(&fault, "a module has no names");
    encode_info(block, INFO_WARNING, fault.message, strlen(fault.message));
    return true;
}

static void select_module(struct mappings *mappings, const struct stored_module *module,
                          const struct symbols *symbols, struct module_reply *reply)
{
    const struct selection *selection = mappings->selection;
    bool is_main = module->flags & MODULE_IS_MAIN;
    uint64_t matches = selection_match_module(selection, module->path, is_main);
    reply->is_selected = matches || !selection->module_count;
    reply->entry_count = selection_find_entries(selection, module->path, is_main, symbols,
                                                reply->entries, MAX_FUNCTION_ENTRIES);
    for (unsigned i = 0; i < reply->entry_count; i++)
        reply->entries[i] += module->slide;
    mappings->matched_modules |= matches;
    mappings->has_entry |= reply->entry_count > 0;
}

bool mappings_add(struct mappings *mappings, const struct request *request,
                  struct module_reply *reply, struct error *error)
{
    struct placement place;
    bool is_elf = place_file(request, &place);
    if (!is_elf)
        place = (struct placement){ .base = request->start,
                                    .end = request->end,
                                    .extent_count = 1,
                                    .extents = { { request->start, request->end } } };
    struct stored_module module = { .id = request->module,
                                    .flags = request->module_flags,
                                    .base = place.base,
                                    .end = place.end,
                                    .slide = place.slide,
                                    .path = request->path,
                                    .path_size = strlen(request->path) };
    struct mapped_module *kept = array_add(&mappings->modules, 1);
    if (!kept)
        return fail_memory(error);
    if (!store_module(mappings, &module, is_elf, &kept->symbols, error))
        return false;
    kept->slide = place.slide;
    reply->extent_count = place.extent_count;
    memcpy(reply->extents, place.extents, sizeof place.extents);
    select_module(mappings, &module, kept->symbols, reply);
    if (kept->symbols && !mappings->selection->module_count) {
        symbols_close(kept->symbols);
        kept->symbols = NULL;
    }
    return true;
}

/* For a stub, the function that it leads to. Only the stub's own name is demangled. */
static const char *called_name(const struct symbol *symbol)
{
    if (!symbol->import)
        return symbol->is_unnamed ? "" : symbol->name;
    return strncmp(symbol->name, "j_", 2) == 0 ? symbol->name + 2 : symbol->import;
}

void mappings_name(const struct mappings *mappings, const struct request *request,
                   struct name_reply *reply)
{
    const struct mapped_module *module = request->module < mappings->modules.count
                                             ? &mappings->modules.items[request->module]
                                             : NULL;
    const struct symbol *symbol = module && module->symbols
                                      ? symbols_at(module->symbols, request->start - module->slide)
                                      : NULL;
    reply->is_stub = symbol && symbol->import;
    snprintf(reply->text, sizeof reply->text, "%s", symbol ? called_name(symbol) : "");
}

void mappings_free(struct mappings *mappings)
{
    for (size_t i = 0; i < mappings->modules.count; i++)
        if (mappings->modules.items[i].symbols)
            symbols_close(mappings->modules.items[i].symbols);
    array_free(&mappings->modules);
}
