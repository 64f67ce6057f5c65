#include "decoder/symbols/symbols.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "decoder/symbols/elf_machines.h"
#include "decoder/symbols/image.h"
#include "decoder/symbols/list.h"

enum { GHIDRA_BASE = 0x100000 }; /* where it puts an ELF file that starts at 0 */

struct symbols {
    struct catalog catalog;
    const struct arch *arch;
    uint64_t static_base;
    uint64_t image_shift; /* what was added to the image's addresses */
    uint64_t layout_hash, hash;
};

static struct symbols *create(const struct arch *arch, uint64_t static_base, struct error *error)
{
    struct symbols *symbols = malloc(sizeof *symbols);
    if (symbols)
        *symbols =
            (struct symbols){ .catalog.error = error, .arch = arch, .static_base = static_base };
    else
        (void)fail_memory(error);
    return symbols;
}

static void shift_candidates(struct catalog *catalog, size_t first, uint64_t shift)
{
    for (size_t i = first; i < catalog->candidates.count; i++)
        catalog->candidates.items[i].symbol.address += shift;
}

static bool image_covers(const struct catalog *catalog, uint64_t address)
{
    return address >= catalog->image_start && address < catalog->image_end;
}

static void add_image(struct symbols *symbols, struct image image)
{
    struct catalog *catalog = &symbols->catalog;
    image.arch = symbols->arch;
    image.catalog = catalog;
    catalog->input_size += image.size;
    image_read(&image);
    if (!catalog->candidates.count && !catalog->code.count)
        image_refuse(&image, "it holds neither code nor the names of functions");

    /* A collector may take any segment for the module's start, so only one outside is evidence. */
    if (image.is_installed || !catalog->image_end || image_covers(catalog, symbols->static_base))
        return;
    symbols->image_shift = symbols->static_base - catalog->image_start;
    shift_candidates(catalog, 0, symbols->image_shift);
    for (size_t i = 0; i < catalog->code.count; i++)
        catalog->code.items[i].address += symbols->image_shift;
    catalog_warn(catalog,
                 "the image was moved from 0x%" PRIx64 " to the module's start, 0x%" PRIx64,
                 catalog->image_start, symbols->static_base);
}

/* What to add to a list whose addresses run from `low` to `high`. */
static uint64_t list_shift(struct symbols *symbols, uint64_t low, uint64_t high, bool is_ghidra)
{
    struct catalog *catalog = &symbols->catalog;
    uint64_t base = symbols->static_base;
    if (is_ghidra && !base && low >= GHIDRA_BASE && low <= UINT32_MAX && !catalog->image_start) {
        catalog_warn(catalog, "the symbol list was taken to count from Ghidra's default base, 0x%x",
                     GHIDRA_BASE);
        return -(uint64_t)GHIDRA_BASE;
    }
    if (image_covers(catalog, low))
        return symbols->image_shift;
    if (high < base && high <= UINT32_MAX) {
        catalog_warn(catalog, "the symbol list was taken to hold offsets from 0x%" PRIx64, base);
        return base;
    }
    if (high < base || (low > base && low - base > UINT32_MAX))
        catalog_warn(catalog,
                     "the symbol list starts at 0x%" PRIx64 ", far from the module at 0x%" PRIx64,
                     low, base);
    return 0;
}

static void add_list(struct symbols *symbols, const uint8_t *bytes, size_t size)
{
    struct catalog *catalog = &symbols->catalog;
    size_t first = catalog->candidates.count;
    catalog->input_size += size;
    bool is_ghidra = list_read(catalog, bytes, size);
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = first; i < catalog->candidates.count; i++) {
        struct symbol *symbol = &catalog->candidates.items[i].symbol;
        symbol->is_thumb = elf_machine_of(symbols->arch)->has_thumb_bit && (symbol->address & 1);
        symbol->address -= symbol->is_thumb;
        low = min_u64(low, symbol->address);
        high = max_u64(high, symbol->address);
    }
    shift_candidates(catalog, first, list_shift(symbols, low, high, is_ghidra));
}

static void take_hashes(struct symbols *symbols)
{
    const struct catalog *catalog = &symbols->catalog;
    uint64_t layout = catalog->candidates.count;
    uint64_t names = hash_bytes(0, catalog->warning, strlen(catalog->warning));
    for (size_t i = 0; i < catalog->candidates.count; i++) {
        const struct symbol *symbol = &catalog->candidates.items[i].symbol;
        layout = hash_number(hash_number(layout ^ symbol->address) ^ symbol->size);
        names = hash_bytes(names, symbol->name, strlen(symbol->name));
        if (symbol->import)
            names = hash_bytes(names, symbol->import, strlen(symbol->import));
    }
    for (size_t i = 0; i < catalog->code.count; i++) {
        const struct code_range *code = &catalog->code.items[i];
        layout = hash_bytes(hash_number(layout ^ code->address), code->bytes, code->size);
    }
    symbols->layout_hash = layout;
    symbols->hash = hash_number(layout) ^ names;
}

static struct symbols *finish(struct symbols *symbols)
{
    struct catalog *catalog = &symbols->catalog;
    catalog_sort(catalog);
    catalog_name_starts(catalog);
    if (catalog->failed) {
        symbols_close(symbols);
        return NULL;
    }
    catalog->error = NULL;
    take_hashes(symbols);
    return symbols;
}

bool symbol_file_open(struct symbol_file *file, const char *path, bool is_image,
                      struct error *error)
{
    *file = (struct symbol_file){ .path = strdup(path), .image.fd = -1 };
    if (!file->path)
        return fail_memory(error);
    if (is_image ? file_open(&file->image, path, error)
                 : (file->list = list_load(path, &file->list_size, error)) != NULL)
        return true;
    error_locate(error, path);
    symbol_file_close(file);
    return false;
}

void symbol_file_close(struct symbol_file *file)
{
    if (file->path)
        file_close(&file->image);
    free(file->path);
    free(file->list);
    file->path = file->list = NULL;
}

static void add_file(struct symbols *symbols, const struct symbol_file *file, bool is_installed)
{
    struct catalog *catalog = &symbols->catalog;
    if (!file || catalog->failed)
        return;
    if (file->list)
        add_list(symbols, (const uint8_t *)file->list, file->list_size);
    else
        add_image(symbols, (struct image){ .file = &file->image,
                                           .size = file->image.size,
                                           .is_installed = is_installed });
    if (catalog->failed)
        error_locate(catalog->error, file->path);
}

static void add_stored(struct catalog *catalog, const struct symbol *symbol)
{
    catalog->input_size += strlen(symbol->name) + 1;
    if (symbol->is_unnamed)
        catalog_add_start(catalog, symbol->address);
    else
        catalog_add(catalog, (struct candidate){ *symbol, .origin = FROM_TRACE }, "", symbol->name,
                    SYMBOL_NAME_MAX);
}

struct symbols *symbols_make(const struct symbol_sources *sources, struct error *error)
{
    struct symbols *symbols = create(sources->arch, sources->static_base, error);
    if (!symbols)
        return NULL;
    symbols->catalog.demangles = sources->demangles;
    add_file(symbols, sources->image, false);
    add_file(symbols, sources->list, false);
    for (size_t i = 0; i < sources->stored_count; i++)
        add_stored(&symbols->catalog, &sources->stored[i]);
    return finish(symbols);
}

struct symbols *symbols_open(const char *image_path, const char *list_path, const struct arch *arch,
                             uint64_t static_base, struct error *error)
{
    struct symbol_file image = { 0 }, list = { 0 };
    struct symbol_sources sources = { arch, static_base, .image = image_path ? &image : NULL,
                                      .list = list_path ? &list : NULL };
    bool opened = (!image_path || symbol_file_open(&image, image_path, true, error)) &&
                  (!list_path || symbol_file_open(&list, list_path, false, error));
    struct symbols *symbols = opened ? symbols_make(&sources, error) : NULL;
    symbol_file_close(&image);
    symbol_file_close(&list);
    return symbols;
}

struct symbols *symbols_of_installed(const char *path, const struct arch *arch, struct error *error)
{
    struct symbol_file file;
    if (!symbol_file_open(&file, path, true, error))
        return NULL;
    struct symbols *symbols = create(arch, 0, error);
    if (symbols) {
        symbols->catalog.demangles = true;
        add_file(symbols, &file, true);
        symbols = finish(symbols);
    }
    symbol_file_close(&file);
    return symbols;
}

struct symbols *symbols_parse(const uint8_t *image, size_t image_size, const uint8_t *list,
                              size_t list_size, const struct arch *arch, uint64_t static_base,
                              struct error *error)
{
    struct symbols *symbols = create(arch, static_base, error);
    if (!symbols)
        return NULL;
    if (image)
        add_image(symbols, (struct image){ .memory = image, .size = image_size });
    if (list && !symbols->catalog.failed)
        add_list(symbols, list, list_size);
    return finish(symbols);
}

void symbols_close(struct symbols *symbols)
{
    if (symbols)
        catalog_free(&symbols->catalog);
    free(symbols);
}

size_t symbols_count(const struct symbols *symbols)
{
    return symbols->catalog.candidates.count;
}

const struct symbol *symbols_item(const struct symbols *symbols, size_t index)
{
    return &symbols->catalog.candidates.items[index].symbol;
}

uint64_t symbols_image_start(const struct symbols *symbols)
{
    return symbols->catalog.image_start;
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *symbol = symbols_around(symbols, address);
    return symbol && symbol->address == address ? symbol : NULL;
}

const struct symbol *symbols_around(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *symbol = catalog_below(&symbols->catalog, symbols_count(symbols), address);
    return symbol && (!symbol->size || address - symbol->address < symbol->size) ? symbol : NULL;
}

size_t symbols_code(const struct symbols *symbols, uint64_t address, uint8_t *into, size_t size)
{
    const struct code_range *code = catalog_code_at(&symbols->catalog, address);
    if (!code)
        return 0;
    size = min_u64(size, code->size - (address - code->address));
    memcpy(into, code->bytes + (address - code->address), size);
    return size;
}

uint64_t symbols_hash(const struct symbols *symbols)
{
    return symbols->hash;
}

uint64_t symbols_layout_hash(const struct symbols *symbols)
{
    return symbols->layout_hash;
}

const char *symbols_warning(const struct symbols *symbols)
{
    return symbols->catalog.warning[0] ? symbols->catalog.warning : NULL;
}
