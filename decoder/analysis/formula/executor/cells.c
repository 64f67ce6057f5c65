/* Memory, a byte at a time: the expressions in it, and the values that have been fetched. */
#include "decoder/analysis/formula/executor/state.h"
#include "decoder/analysis/memory/memory_at.h"
#include "decoder/trace/modules.h"

/*
 * How many chunks that touch a range are searched for its values: for one that is needed, for one
 * that only lies beside it, and for all together before each gets the second number.
 */
enum { FULL_SEARCH = 64, SHORT_SEARCH = 3, ALL_SEARCHES = 512, NEAR = 16 };

struct cell *cell_find(struct executor *x, uint64_t address)
{
    uint64_t page = address / PAGE_CELLS + 1;
    if (page != x->recent_page) {
        const uint64_t *place = map_find(&x->page_places, page);
        x->recent_page = page;
        x->recent_cells = place ? x->pages.items[*place] : NULL;
    }
    return x->recent_cells ? &x->recent_cells[address % PAGE_CELLS] : NULL;
}

struct cell *cell_add(struct executor *x, uint64_t address)
{
    struct cell *cell = cell_find(x, address);
    if (cell || x->has_failed)
        return cell;
    if (x->pages.count == EXECUTOR_MAX_MEMORY / PAGE_CELLS) {
        x->has_failed =
            !fail_limit(&x->task->error, "the input and its tables spread over more than %d MiB",
                        EXECUTOR_MAX_MEMORY >> 20);
        return NULL;
    }
    struct cell *cells = calloc(PAGE_CELLS, sizeof *cells);
    uint64_t *place =
        cells && array_reserve(&x->pages, 1) ? map_add(&x->page_places, x->recent_page) : NULL;
    if (!place) {
        free(cells);
        executor_run_out(x);
        return NULL;
    }
    *place = x->pages.count;
    x->plain_code_page = 0;
    x->pages.items[x->pages.count++] = x->recent_cells = cells;
    return &cells[address % PAGE_CELLS];
}

void cells_free(struct executor *x)
{
    for (size_t i = 0; i < x->pages.count; i++)
        free(x->pages.items[i]);
    array_free(&x->pages);
    map_free(&x->page_places);
    x->page_places = (struct map){ 0 };
    x->recent_page = 0;
}

static bool needs_fetching(const struct cell *cell)
{
    return !cell || (!cell->ref && !cell->is_fetched);
}

/*
 * Fills in what the trace does not show from the read-only part of an image that the user gave.
 * If the trace shows any byte to be otherwise, the image is not believed.
 */
static void take_from_image(const struct executor *x, uint64_t address, size_t size,
                            struct memory_byte *bytes)
{
    const struct modules *modules = x->context.trace->modules;
    uint32_t id = modules_find(modules, address, x->moment);
    const struct module *module = id == NO_MODULE ? NULL : modules_item(modules, id);
    for (unsigned fills = 0; module && module->symbols && fills < 2; fills++)
        for (size_t i = 0; i < size; i++) {
            uint8_t value;
            if (!symbols_code(module->symbols, address + i - module->slide, &value, 1))
                continue;
            if (bytes[i].is_known && bytes[i].value != value)
                return;
            if (fills && bytes[i].cause == CAUSE_NONE)
                bytes[i] = (struct memory_byte){ .value = value, .is_known = true };
        }
}

static void fetch_some(struct executor *x, uint64_t address, size_t size, bool is_needed)
{
    size_t allowed = is_needed && x->chunks_searched < ALL_SEARCHES ? FULL_SEARCH : SHORT_SEARCH,
           budget = allowed;
    struct memory_byte *bytes = calloc(size, sizeof *bytes);
    if (!bytes)
        executor_run_out(x);
    else if (!memory_at(x->setup.memory, address, size, x->moment, &budget, bytes, x->task))
        x->has_failed = true;
    else
        take_from_image(x, address, size, bytes);
    x->chunks_searched += is_needed ? allowed - budget : 0;
    for (size_t i = 0; bytes && i < size && !x->has_failed; i++) {
        struct cell *cell = cell_add(x, address + i);
        if (cell && needs_fetching(cell)) {
            cell->ref = bytes[i].is_known ? ref_of_value(bytes[i].value) : 0;
            cell->is_fetched = is_needed;
        }
    }
    free(bytes);
}

void cells_fetch(struct executor *x, uint64_t address, uint64_t size)
{
    while (size && !needs_fetching(cell_find(x, address + size - 1)))
        size--;
    for (uint64_t at = 0; x->setup.memory && at < size && !x->has_failed; at++)
        if (needs_fetching(cell_find(x, address + at)))
            fetch_some(x, address + at, min_u64(size - at, MEMORY_AT_MOST), true);
}

/* Calls `visit` for the range's cells until it gives true. A range may be far larger than they. */
static bool visit_cells(struct executor *x, uint64_t address, uint64_t size,
                        bool (*visit)(struct executor *, struct cell *, uint64_t))
{
    if (size / PAGE_CELLS > x->pages.count + 1) {
        struct map_slot slot;
        for (size_t cursor = 0; map_next(&x->page_places, &cursor, &slot);)
            for (uint64_t i = 0, at = (slot.key - 1) * PAGE_CELLS; i < PAGE_CELLS; i++, at++)
                if (at - address < size && visit(x, &x->pages.items[slot.value][i], at))
                    return true;
        return false;
    }
    for (uint64_t at = address; at - address < size; at++) {
        struct cell *cell = cell_find(x, at);
        if (!cell)
            at |= PAGE_CELLS - 1;
        else if (visit(x, cell, at))
            return true;
    }
    return false;
}

static bool varies(struct executor *x, struct cell *cell, uint64_t address)
{
    (void)address;
    return ref_is_expression(cell->ref) || cell_is_stale(x, cell);
}

bool cells_vary(struct executor *x, uint64_t address, uint64_t size)
{
    return visit_cells(x, address, size, varies);
}

static bool forget(struct executor *x, struct cell *cell, uint64_t address)
{
    (void)cell;
    cell_write(x, address, 0);
    return false;
}

void cells_forget(struct executor *x, uint64_t address, uint64_t size)
{
    visit_cells(x, address, size, forget);
}

byte_ref cell_expression(struct executor *x, uint64_t address)
{
    const struct cell *cell = cell_find(x, address);
    if (cell && cell_is_stale(x, cell))
        return table_cell(x, cell, address);
    return cell && ref_is_expression(cell->ref) ? cell->ref : 0;
}

byte_ref cell_read(struct executor *x, uint64_t address)
{
    byte_ref ref = cell_expression(x, address);
    if (ref)
        return ref;
    if (x->setup.memory && !x->has_failed && needs_fetching(cell_find(x, address))) {
        fetch_some(x, address - address % PAGE_CELLS, PAGE_CELLS, false);
        cells_fetch(x, address - address % NEAR, needs_fetching(cell_find(x, address)) ? NEAR : 0);
    }
    const struct cell *cell = cell_find(x, address);
    return cell ? cell->ref : 0;
}

void cell_write(struct executor *x, uint64_t address, byte_ref ref)
{
    struct cell *cell = ref_is_expression(ref) ? cell_add(x, address) : cell_find(x, address);
    if (!cell)
        return;
    if (cell->table && (!ref || ref != cell->ref || cell_is_stale(x, cell)))
        table_note_write(x, cell, address);
    cell->ref = ref;
    cell->is_fetched = false;
}
