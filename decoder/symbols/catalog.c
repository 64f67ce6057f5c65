#include "decoder/symbols/catalog.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/symbols/names.h"

enum { PAGE_SIZE = 64 << 10, MAX_NAME_GROWTH = 16 };

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->pages.count; i++)
        free(catalog->pages.items[i]);
    for (size_t i = 0; i < catalog->code.count; i++)
        free(catalog->code.items[i].bytes);
    array_free(&catalog->pages);
    array_free(&catalog->code);
    array_free(&catalog->candidates);
}

static bool add_page(struct catalog *catalog)
{
    if (catalog->pages.count == CATALOG_MAX_NAME_BYTES / PAGE_SIZE)
        return fail_limit(catalog->error, "its names take more than the limit of %d MiB",
                          CATALOG_MAX_NAME_BYTES >> 20);
    /* Without a limit, a small file whose symbols all share one long name could fill the memory. */
    if (catalog->pages.count * PAGE_SIZE / MAX_NAME_GROWTH > catalog->input_size)
        return fail(catalog->error, "damaged: its names overlap many times");
    char *page = array_reserve(&catalog->pages, 1) ? malloc(PAGE_SIZE) : NULL;
    if (!page)
        return fail_memory(catalog->error);
    catalog->pages.items[catalog->pages.count++] = page;
    catalog->page_used = 0;
    return true;
}

static const char *keep_name(struct catalog *catalog, const char *prefix, const char *name,
                             size_t length)
{
    size_t size = strlen(prefix) + length + 1;
    if (!catalog->failed && (!catalog->pages.count || size > PAGE_SIZE - catalog->page_used))
        catalog_check(catalog, add_page(catalog));
    if (catalog->failed)
        return NULL;
    char *copy = catalog->pages.items[catalog->pages.count - 1] + catalog->page_used;
    *(char *)mempcpy(stpcpy(copy, prefix), name, length) = 0;
    catalog->page_used += size;
    return copy;
}

static void add_candidate(struct catalog *catalog, const struct candidate *candidate)
{
    if (catalog->failed)
        return;
    if (catalog->candidates.count == CATALOG_MAX_SYMBOLS)
        catalog_check(catalog, fail_limit(catalog->error, "more than the limit of %d functions",
                                          CATALOG_MAX_SYMBOLS));
    else if (!array_append(&catalog->candidates, candidate, 1))
        catalog_check(catalog, fail_memory(catalog->error));
}

void catalog_add(struct catalog *catalog, struct candidate candidate, const char *prefix,
                 const char *name, size_t limit)
{
    size_t length = catalog->failed ? 0 : strnlen(name, min_u64(limit, SYMBOL_NAME_MAX));
    if (!length)
        return;
    struct symbol *symbol = &candidate.symbol;
    symbol->name = keep_name(catalog, prefix, name, length);
    if (!symbol->name)
        return;
    const char *import = name_of_import(symbol->name, &length);
    symbol->import = import && import[length] ? keep_name(catalog, "", import, length) : import;
    size_t skipped = starts_with(symbol->name, "j_") ? 2 : 0;
    char *readable = catalog->demangles ? name_demangled(symbol->name + skipped) : NULL;
    if (readable)
        symbol->name =
            keep_name(catalog, skipped ? "j_" : "", readable, strnlen(readable, SYMBOL_NAME_MAX));
    free(readable);
    add_candidate(catalog, &candidate);
}

void catalog_add_start(struct catalog *catalog, uint64_t address)
{
    add_candidate(catalog,
                  &(struct candidate){ { .address = address, .name = "", .is_unnamed = true },
                                       .origin = FROM_PLACEHOLDER });
}

void catalog_name_starts(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->candidates.count && !catalog->failed; i++) {
        struct symbol *symbol = &catalog->candidates.items[i].symbol;
        char digits[sizeof "ffffffffffffffff"];
        if (!symbol->name[0])
            symbol->name = keep_name(catalog, "sub_", digits,
                                     snprintf(digits, sizeof digits, "%" PRIx64, symbol->address));
    }
}

void catalog_add_code(struct catalog *catalog, uint64_t address, uint8_t *bytes, uint64_t size)
{
    struct code_range code = { address, size, bytes };
    if (bytes && !array_append(&catalog->code, &code, 1)) {
        free(bytes);
        catalog_check(catalog, fail_memory(catalog->error));
    }
}

/* The plainest name first: `malloc` before `__libc_malloc`, `strchr` before the weak `index`. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    const char *a_name = a->symbol.name, *b_name = b->symbol.name;
    int order = ORDER(a->symbol.address, b->symbol.address);
    if (!order)
        order = ORDER(a->origin, b->origin);
    if (!order)
        order = ORDER(!a_name[0], !b_name[0]);
    if (!order)
        order = (int)strspn(a_name, "_.") - (int)strspn(b_name, "_.");
    if (!order)
        order = ORDER(a->binding, b->binding);
    if (!order)
        order = (int)strlen(a_name) - (int)strlen(b_name);
    return order ? order : strcmp(a_name, b_name);
}

static int compare_code(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(a->size, b->size);
}

void catalog_sort(struct catalog *catalog)
{
    if (catalog->failed)
        return;
    array_sort(&catalog->code, compare_code);
    array_sort(&catalog->candidates, compare_candidates);
    size_t kept = 0;
    for (size_t i = 0; i < catalog->candidates.count; i++) {
        const struct candidate *candidate = &catalog->candidates.items[i];
        struct symbol *last = kept ? &catalog->candidates.items[kept - 1].symbol : NULL;
        bool is_alias = last && last->address == candidate->symbol.address;
        /* One function may have several unwinding records. */
        bool is_inside = last && !candidate->symbol.name[0] &&
                         candidate->symbol.address - last->address < last->size;
        if (is_alias) {
            last->size = last->size ? last->size : candidate->symbol.size;
            last->import = last->import ? last->import : candidate->symbol.import;
            last->is_thumb |= candidate->symbol.is_thumb;
        } else if (!is_inside) {
            catalog->candidates.items[kept++] = *candidate;
        }
    }
    catalog->candidates.count = kept;
}

const struct symbol *catalog_below(const struct catalog *catalog, size_t count, uint64_t address)
{
    size_t below = count_while(i, count, catalog->candidates.items[i].symbol.address <= address);
    return below ? &catalog->candidates.items[below - 1].symbol : NULL;
}

const struct code_range *catalog_code_at(const struct catalog *catalog, uint64_t address)
{
    const struct code_range *code = catalog->code.items;
    size_t below = count_while(i, catalog->code.count, code[i].address <= address);
    return below && address - code[below - 1].address < code[below - 1].size ? &code[below - 1]
                                                                             : NULL;
}

void catalog_warn(struct catalog *catalog, const char *format, ...)
{
    char text[sizeof catalog->warning / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(catalog->warning);
    if (!strstr(catalog->warning, text))
        snprintf(catalog->warning + used, sizeof catalog->warning - used, "%s%s", used ? "; " : "",
                 text);
}
