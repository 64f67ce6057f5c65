#include "decoder/symbols/symbols.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "decoder/symbols/image.h"
#include "decoder/symbols/list.h"

enum { GHIDRA_BASE = 0x100000 }; /* where it puts an ELF file that starts at 0 */

struct symbols {
    struct catalog catalog;
    const struct arch *arch;
    uint64_t static_base;
    uint64_t image_shift; /* what was added to the image's addresses */
    uint64_t hash;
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

static void shift_entries(struct catalog *catalog, size_t first, uint64_t shift)
{
    for (size_t i = first; i < catalog->entries.count; i++)
        catalog->entries.items[i].symbol.address += shift;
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
    if (!catalog->entries.count && !catalog->code.count)
        image_refuse(&image, "it holds neither code nor the names of functions");

    /* A collector may take any segment for the module's start, so only one outside is evidence. */
    if (!catalog->image_end || image_covers(catalog, symbols->static_base))
        return;
    symbols->image_shift = symbols->static_base - catalog->image_start;
    shift_entries(catalog, 0, symbols->image_shift);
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
    size_t first = catalog->entries.count;
    catalog->input_size += size;
    bool is_ghidra = list_read(catalog, bytes, size);
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = first; i < catalog->entries.count; i++) {
        low = min_u64(low, catalog->entries.items[i].symbol.address);
        high = max_u64(high, catalog->entries.items[i].symbol.address);
    }
    shift_entries(catalog, first, list_shift(symbols, low, high, is_ghidra));
}

static uint64_t hash_catalog(const struct catalog *catalog)
{
    uint64_t hash = hash_bytes(catalog->entries.count, catalog->warning, strlen(catalog->warning));
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const struct symbol *symbol = &catalog->entries.items[i].symbol;
        hash = hash_number(hash_number(hash ^ symbol->address) ^ symbol->size);
        hash = hash_bytes(hash, symbol->name, strlen(symbol->name));
    }
    for (size_t i = 0; i < catalog->code.count; i++) {
        const struct code *code = &catalog->code.items[i];
        hash = hash_bytes(hash_number(hash ^ code->address), code->bytes, code->size);
    }
    return hash;
}

static struct symbols *finish(struct symbols *symbols)
{
    struct catalog *catalog = &symbols->catalog;
    catalog_settle(catalog);
    catalog_name_starts(catalog);
    if (catalog->failed) {
        symbols_close(symbols);
        return NULL;
    }
    catalog->error = NULL;
    symbols->hash = hash_catalog(catalog);
    return symbols;
}

static void add_file(struct symbols *symbols, const char *path, bool is_image)
{
    struct catalog *catalog = &symbols->catalog;
    struct file file;
    if (!path || catalog->failed)
        return;
    if (!file_open(&file, path, catalog->error)) {
        catalog->failed = true;
    } else if (is_image) {
        add_image(symbols, (struct image){ .file = &file, .size = file.size });
    } else {
        char *text = file_read_all(&file, LIST_MAX_BYTES, catalog->error);
        catalog_check(catalog, text != NULL);
        if (text)
            add_list(symbols, (const uint8_t *)text, file.size);
        free(text);
    }
    file_close(&file);
    if (catalog->failed)
        error_locate(catalog->error, path);
}

struct symbols *symbols_open(const char *image_path, const char *list_path, const struct arch *arch,
                             uint64_t static_base, struct error *error)
{
    struct symbols *symbols = create(arch, static_base, error);
    if (!symbols)
        return NULL;
    add_file(symbols, image_path, true);
    add_file(symbols, list_path, false);
    return finish(symbols);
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
    return symbols->catalog.entries.count;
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

static int compare_with_code(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct code *code = item;
    return address < code->address ? -1 : address - code->address >= code->size;
}

size_t symbols_code(const struct symbols *symbols, uint64_t address, uint8_t *into, size_t size)
{
    const struct catalog *catalog = &symbols->catalog;
    const struct code *code = catalog->code.count
                                  ? bsearch(&address, catalog->code.items, catalog->code.count,
                                            sizeof *code, compare_with_code)
                                  : NULL;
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

const char *symbols_warning(const struct symbols *symbols)
{
    return symbols->catalog.warning[0] ? symbols->catalog.warning : NULL;
}
