/*
 * Accesses at addresses that depend on a symbol. All memory that such an address can reach becomes
 * a table with the contents that it has then. Later writes into it become stores into the table.
 */
#include "decoder/analysis/formula/executor/state.h"
#include "decoder/arch/address.h"

enum { MAX_NESTING = 12, MAX_REFETCHES = 64, MAX_STORE_REACH = 4096, MAX_REGROWTHS = 8 };

/* How far an address can lie from where it did. */
struct reach {
    __int128_t below, above;
    unsigned alignment; /* the distance is a multiple of 2 to this power */
    bool is_guess;      /* it holds only while no narrow sum wraps otherwise than it did */
    bool is_length;     /* it follows from the length of a string */
};

static void add_term(struct reach *reach, __int128_t factor, __int128_t below, __int128_t above,
                     uint64_t ones)
{
    const __int128_t far = (__int128_t)1 << 40;
    below = (below < far ? below : far) * (factor < 0 ? -factor : factor);
    above = (above < far ? above : far) * (factor < 0 ? -factor : factor);
    reach->below += factor < 0 ? above : below;
    reach->above += factor < 0 ? below : above;
    reach->alignment = min_u64(reach->alignment, __builtin_ctzll((uint64_t)factor | 1ULL << 60) +
                                                     __builtin_ctzll(ones | 1ULL << 60));
}

static void find_reach(const struct executor *x, expr e, __int128_t factor, unsigned depth,
                       struct reach *reach)
{
    const struct expr_pool *pool = x->context.pool;
    const struct expr_node *node = expr_at(pool, e);
    if (!(node->flags & EXPR_VARIES) || (node->flags & EXPR_PINNED))
        return;
    const struct expr_node *a = expr_at(pool, expr_arity(node->op) ? node->a : NO_EXPR);
    bool goes_on = depth < MAX_NESTING && factor < INT32_MAX && factor > INT32_MIN;
    bool is_wide = node->most > EXECUTOR_MAX_TABLE || !depth;
    bool is_sum = node->op == EXPR_ADD || node->op == EXPR_SUB || (node->flags & EXPR_DISJOINT);
    bool is_exact =
        (node->flags & (EXPR_NEVER_WRAPS | EXPR_DISJOINT)) || node->bits == 8 * x->arch->word_size;
    reach->is_length |=
        node->op == EXPR_LEADING_ZEROS || node->op == EXPR_TRAILING_ZEROS ||
        (node->op == EXPR_FIELD && (a->op == EXPR_LEADING_ZEROS || a->op == EXPR_TRAILING_ZEROS));
    if (goes_on && is_sum && (is_wide || (node->flags & (EXPR_NEVER_WRAPS | EXPR_DISJOINT)))) {
        reach->is_guess |= !is_exact;
        find_reach(x, node->a, factor, depth + 1, reach);
        find_reach(x, node->b, node->op == EXPR_SUB ? -factor : factor, depth + 1, reach);
    } else if (goes_on && node->op == EXPR_MUL && expr_is_constant(pool, node->b) && is_wide) {
        reach->is_guess |= !is_exact;
        find_reach(x, node->a, factor * sign_extended(expr_at(pool, node->b)->value, node->bits),
                   depth + 1, reach);
    } else if (goes_on && node->op == EXPR_FIELD && node->shift >= 0 && node->shift < 32 &&
               !(a->ones << node->shift & ~node->ones & UINT32_MAX)) {
        reach->is_guess |= (a->ones << node->shift & ~node->ones) != 0;
        find_reach(x, node->a, factor * ((int64_t)1 << node->shift), depth + 1, reach);
    } else if (goes_on && node->op == EXPR_EXTEND && (node->shift > 16 || a->most < a->ones / 2)) {
        reach->is_guess = true;
        find_reach(x, node->a, factor, depth + 1, reach);
    } else if (node->op == EXPR_EXTEND) {
        __int128_t value = sign_extended(a->value, node->shift), half = low_bits(node->shift - 1);
        add_term(reach, factor, value + half + 1, half - value, a->ones);
    } else {
        add_term(reach, factor, node->value, node->most - min_u64(node->value, node->most),
                 node->ones);
    }
}

static struct memory_table *table_of(struct executor *x, const struct cell *cell)
{
    return cell && cell->table ? &x->tables.items[cell->table - 1] : NULL;
}

/* NO_EXPR if a byte of it is not known. */
static expr entry_from_cells(struct executor *x, uint64_t address, unsigned size)
{
    byte_ref bytes[8];
    for (unsigned i = 0; i < size; i++)
        if (!(bytes[i] = cell_read(x, address + i)))
            return NO_EXPR;
    return sym_join(x, bytes, size);
}

static uint64_t value_of(const struct executor *x, expr e)
{
    return expr_at(x->context.pool, e)->value;
}

static expr load_entry(struct executor *x, const struct memory_table *table, expr index)
{
    expr entry = table->entries[value_of(x, index)];
    if (expr_at(x->context.pool, entry)->flags & EXPR_UNRECORDED)
        return doubt_freeze(x, DOUBT_NOT_RECORDED, 8 * table->entry_size, 0, false);
    return expr_load(x->context.pool, table->version, index, value_of(x, entry));
}

byte_ref table_cell(struct executor *x, const struct cell *cell, uint64_t address)
{
    const struct memory_table *table = table_of(x, cell);
    uint64_t offset = address - table->address;
    byte_ref bytes[8];
    sym_split(x, load_entry(x, table, sym_number(x, offset / table->entry_size)), 8, bytes);
    return bytes[offset % table->entry_size];
}

void table_note_write(struct executor *x, struct cell *cell, uint64_t address)
{
    struct memory_table *table = table_of(x, cell);
    uint32_t offset = address - table->address;
    if ((!cell->is_dirty && !array_append(&table->dirty, &offset, 1)) ||
        (!cell->is_fresh && !array_append(&table->fresh, &offset, 1)))
        executor_run_out(x);
    cell->is_dirty = cell->is_fresh = true;
}

static void free_table(struct memory_table *table)
{
    free(table->entries);
    array_free(&table->dirty);
    array_free(&table->fresh);
    *table = (struct memory_table){ 0 };
}

void memory_tables_free(struct executor *x)
{
    for (size_t i = 0; i < x->tables.count; i++)
        free_table(&x->tables.items[i]);
    array_free(&x->tables);
}

/* Gives the table's contents back to its cells. */
static void dissolve(struct executor *x, struct memory_table *table)
{
    for (uint64_t at = table->address; at < table->address + table->size; at++) {
        struct cell *cell = cell_find(x, at);
        if (cell && cell_is_stale(x, cell)) {
            bool is_known = table->entries[(at - table->address) / table->entry_size];
            cell->ref = is_known ? table_cell(x, cell, at) : 0;
            cell->is_fetched = true;
        }
        if (cell)
            cell->table = cell->is_dirty = cell->is_fresh = 0;
    }
    free_table(table);
}

static struct memory_table *make_table(struct executor *x, uint64_t address, uint32_t size,
                                       unsigned entry_size)
{
    for (uint64_t at = address; at < address + size; at++)
        if (table_of(x, cell_find(x, at)))
            dissolve(x, table_of(x, cell_find(x, at)));
    cells_fetch(x, address, size);
    uint32_t count = size / entry_size;
    expr *entries = calloc(count, sizeof *entries);
    struct memory_table *table = entries ? array_add(&x->tables, 1) : NULL;
    if (!table) {
        free(entries);
        executor_run_out(x);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++)
        entries[i] = entry_from_cells(x, address + (uint64_t)i * entry_size, entry_size);
    *table = (struct memory_table){ address, size, entry_size,
                                    expr_table(x->context.pool, 8 * entry_size, entries, count),
                                    .entries = entries };
    for (uint64_t at = address; at < address + size; at++) {
        struct cell *cell = cell_add(x, at);
        if (cell)
            cell->table = x->tables.count;
    }
    x->keeps_nodes = true;
    return executor_is_sound(x) ? table : NULL;
}

/* Turns the writes at known addresses into stores. */
static void take_in_writes(struct executor *x, struct memory_table *table)
{
    for (size_t i = 0; i < table->dirty.count; i++) {
        uint32_t index = table->dirty.items[i] / table->entry_size;
        uint64_t address = table->address + (uint64_t)index * table->entry_size;
        if (!cell_find(x, table->address + table->dirty.items[i])->is_dirty)
            continue;
        expr entry = entry_from_cells(x, address, table->entry_size);
        table->entries[index] = entry;
        table->version = expr_store(x->context.pool, table->version, sym_number(x, index),
                                    entry ? entry : expr_unknown(x->context.pool, 64));
        for (unsigned at = 0; at < table->entry_size; at++)
            cell_find(x, address + at)->is_dirty = false;
    }
    table->dirty.count = 0;
}

/* An access as a run of a table's entries. */
struct table_access {
    struct memory_table *table;
    expr index;
    unsigned skipped; /* bytes of the first entry that come before the access */
};

static struct memory_table *find_table(struct executor *x, uint64_t first, uint64_t size,
                                       unsigned entry_size, unsigned alignment, bool stores)
{
    struct memory_table *table = table_of(x, cell_find(x, first));
    if (!table)
        table = table_of(x, cell_find(x, first + size - 1));
    if (!table)
        return make_table(x, first, size, entry_size);
    uint64_t end = table->address + table->size, unit = table->entry_size;
    bool fits = unit <= 1ULL << alignment &&
                (!stores || (unit <= entry_size && (first - table->address) % unit == 0));
    bool is_rewritten = table->dirty.count > table->size / 2 && table->dirty.count >= 8;
    if (fits && first >= table->address && first + size <= end && !is_rewritten)
        return table;
    if (table->is_scrambled && !is_rewritten && x->regrowths++ >= MAX_REGROWTHS)
        return NULL;
    /* A table that stores have scrambled is costly to copy, so it only ever grows. */
    if (table->is_scrambled && !is_rewritten && (first - table->address) % entry_size == 0 &&
        end % entry_size == first % entry_size) {
        size = max_u64(end, first + size) - min_u64(table->address, first);
        first = min_u64(table->address, first);
    }
    return size <= EXECUTOR_MAX_TABLE ? make_table(x, first, size, entry_size) : NULL;
}

static bool find_access(struct executor *x, expr address, unsigned offset, unsigned size,
                        bool stores, struct table_access *access)
{
    struct expr_pool *pool = x->context.pool;
    struct reach reach = { .alignment = 3 };
    unsigned bits = 8 * x->arch->word_size;
    find_reach(x, address, 1, 0, &reach);
    uint64_t place = (value_of(x, address) + offset) & low_bits(bits);
    uint64_t untagged = address_untagged(x->arch, place);
    if (!x->setup.memory || reach.is_length || !(reach.below + reach.above) ||
        reach.below + reach.above + size > EXECUTOR_MAX_TABLE || reach.below > untagged ||
        untagged + reach.above + size > address_mask(x->arch) ||
        (stores && ((expr_at(pool, address)->flags & EXPR_ONLY_TESTS) ||
                    reach.below + reach.above > MAX_STORE_REACH)))
        return false;
    unsigned entry_size = min_u64(1U << reach.alignment, size & -size);
    uint64_t below = (uint64_t)reach.below >> reach.alignment << reach.alignment;
    uint64_t above = (uint64_t)reach.above >> reach.alignment << reach.alignment;
    struct memory_table *table =
        find_table(x, untagged - below, below + above + size, entry_size, reach.alignment, stores);
    if (!table)
        return false;
    take_in_writes(x, table);
    access->table = table;
    access->skipped = (untagged - table->address) % table->entry_size;
    uint64_t start = table->address + (place - untagged) + access->skipped - offset;
    expr distance = sym_with(x, EXPR_SUB, bits, address, start);
    access->index = sym_with(x, EXPR_UDIV, bits, distance, table->entry_size);
    if (reach.is_guess)
        sym_pin(x, sym_with(x, EXPR_BELOW, bits, access->index,
                            (table->size - size - access->skipped) / table->entry_size + 1));
    return true;
}

/* A load from one of two places. */
static bool load_either(struct executor *x, expr address, unsigned offset, unsigned size,
                        byte_ref *into)
{
    struct two_values places;
    if (!expr_two_values(x->context.pool, address, &places))
        return false;
    for (unsigned at = 0, part = min_u64(size & -size, 8); at < size; at += part) {
        expr a = entry_from_cells(x, address_untagged(x->arch, places.if_true + offset + at), part);
        expr b =
            entry_from_cells(x, address_untagged(x->arch, places.if_false + offset + at), part);
        if (!a || !b)
            return false;
        sym_split(x, sym_select(x, places.condition, a, b), part, into + at);
    }
    return true;
}

static bool load_entries(struct executor *x, expr address, unsigned offset, unsigned size,
                         byte_ref *into)
{
    struct table_access access;
    if (!find_access(x, address, offset, size, false, &access))
        return false;
    unsigned unit = access.table->entry_size;
    byte_ref bytes[8];
    for (unsigned i = 0, at = access.skipped; i < size; i++, at++) {
        if (!i || at % unit == 0) {
            expr index = sym_with(x, EXPR_ADD, 64, access.index, at / unit);
            sym_split(x, load_entry(x, access.table, index), unit, bytes);
        }
        into[i] = bytes[at % unit];
    }
    return true;
}

/* Code outside the trace may have filled the table since its values were fetched. */
static bool fetch_again(struct executor *x, uint64_t place)
{
    struct memory_table *table = table_of(x, cell_find(x, place));
    if (!table || table->is_scrambled || x->refetches == MAX_REFETCHES)
        return false;
    x->refetches++;
    uint64_t first = table->address, end = first + table->size;
    dissolve(x, table);
    for (uint64_t at = first; at < end; at++)
        if (!cell_expression(x, at))
            cell_write(x, at, 0);
    return true;
}

bool table_load(struct executor *x, expr address, unsigned offset, unsigned size, byte_ref *into)
{
    uint64_t place = address_untagged(x->arch, value_of(x, address) + offset);
    struct two_values places;
    bool has_two = expr_two_values(x->context.pool, address, &places);
    for (bool is_first = true, agrees = false; !agrees; is_first = false) {
        if (!(has_two ? load_either : load_entries)(x, address, offset, size, into))
            return false;
        agrees = true;
        for (unsigned i = 0; i < size; i++) {
            int recorded = accesses_byte(&x->reads, place + i);
            agrees &= recorded < 0 || recorded == ref_value(x, into[i]);
        }
        agrees = agrees || !is_first || !fetch_again(x, place);
    }
    x->has_seen_symbol = true;
    for (unsigned i = 0; i < size; i++)
        into[i] = ref_checked(x, into[i], accesses_byte(&x->reads, place + i), DOUBT_DISAGREES);
    return true;
}

bool table_store(struct executor *x, expr address, unsigned offset, unsigned size,
                 const byte_ref *from)
{
    struct table_access access;
    if (!find_access(x, address, offset, size, true, &access))
        return false;
    struct memory_table *table = access.table;
    for (unsigned at = 0; at < size; at += table->entry_size) {
        expr index = sym_with(x, EXPR_ADD, 64, access.index, at / table->entry_size);
        expr entry = sym_join(x, from + at, table->entry_size);
        table->entries[value_of(x, index)] = entry;
        table->version = expr_store(x->context.pool, table->version, index, entry);
    }
    for (size_t i = 0; i < table->fresh.count; i++)
        cell_find(x, table->address + table->fresh.items[i])->is_fresh = false;
    table->fresh.count = 0;
    table->is_scrambled = true;
    return true;
}

expr sym_look_up(struct executor *x, const byte_ref *bytes, unsigned count, expr index)
{
    expr entries[256] = { NO_EXPR };
    if (expr_at(x->context.pool, index)->flags & EXPR_UNRECORDED)
        return expr_varies(x->context.pool, index)
                   ? doubt_freeze(x, DOUBT_NOT_RECORDED, 8, 0, false)
                   : expr_unknown(x->context.pool, 8);
    for (unsigned i = 0; i < count; i++)
        entries[i] = bytes[i] ? sym_join(x, &bytes[i], 1) : NO_EXPR;
    struct memory_table table = { .entry_size = 1, .entries = entries };
    table.version = expr_table(x->context.pool, 8, entries, count);
    return value_of(x, index) < count ? load_entry(x, &table, index) : NO_EXPR;
}
