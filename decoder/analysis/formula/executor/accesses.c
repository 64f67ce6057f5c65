/* A step's loads and stores, held against the recorded ones. */
#include "decoder/analysis/formula/executor/state.h"
#include "decoder/arch/address.h"

static bool recorded_access(const struct executor *x, unsigned index, enum direction direction,
                            struct access *access)
{
    if (!step_access(x->context.trace, x->context.step, index, direction, access))
        return false;
    access->address = address_untagged(x->arch, access->address);
    if (!access->size_known)
        access->size = max_u64(access->size, ACCESS_MAX_VALUE);
    return true;
}

bool accesses_meet_cells(struct executor *x)
{
    struct access access;
    for (unsigned i = 0; i < x->context.step->access_count; i++)
        if ((recorded_access(x, i, DIRECTION_WRITE, &access) ||
             recorded_access(x, i, DIRECTION_READ, &access)) &&
            (access.size > PAGE_CELLS || cell_find(x, access.address) ||
             cell_find(x, access.address + access.size - 1)))
            return true;
    return false;
}

static void gather(struct executor *x, enum direction direction, struct recorded_accesses *into)
{
    into->count = 0;
    into->lowest = UINT64_MAX;
    for (unsigned i = 0; i < x->context.step->access_count; i++)
        if (recorded_access(x, i, direction, &into->items[into->count]))
            into->lowest = min_u64(into->lowest, into->items[into->count++].address);
}

void accesses_gather(struct executor *x)
{
    gather(x, DIRECTION_READ, &x->reads);
    gather(x, DIRECTION_WRITE, &x->writes);
}

uint64_t sym_recorded_address(const struct executor *x)
{
    return x->reads.count    ? x->reads.items[0].address
           : x->writes.count ? x->writes.items[0].address
                             : 0;
}

static int byte_of(const struct access *access, uint64_t offset)
{
    return access->value_known ? (uint8_t)(access->value[offset / 8] >> offset % 8 * 8) : -1;
}

static const struct access *access_at(const struct recorded_accesses *accesses, uint64_t address)
{
    for (unsigned i = 0; i < accesses->count; i++)
        if (address - accesses->items[i].address < accesses->items[i].size)
            return &accesses->items[i];
    return NULL;
}

int accesses_byte(const struct recorded_accesses *accesses, uint64_t address)
{
    const struct access *access = access_at(accesses, address);
    return access ? byte_of(access, address - access->address) : -1;
}

bool accesses_read_symbols(struct executor *x)
{
    for (unsigned i = 0; i < x->reads.count; i++)
        if (cells_vary(x, x->reads.items[i].address, x->reads.items[i].size))
            return true;
    return false;
}

void accesses_take_writes(struct executor *x, bool freezes, enum doubt_reason reason)
{
    for (unsigned i = 0; i < x->writes.count; i++) {
        const struct access *access = &x->writes.items[i];
        for (unsigned at = 0; at < access->size; at++) {
            int value = byte_of(access, at);
            cell_write(x, access->address + at,
                       freezes ? doubt_freeze_byte(x, reason, value) : ref_of_value(value));
        }
    }
}

/* Where an access went in the recorded run. False if that is not known, or not as recorded. */
static bool locate(struct executor *x, const struct recorded_accesses *accesses, expr *address,
                   unsigned offset, uint64_t *place)
{
    *address = *address ? expr_settled(x->context.pool, *address) : NO_EXPR;
    const struct expr_node *node = expr_at(x->context.pool, *address);
    if (!*address || (node->flags & (EXPR_VARIES | EXPR_UNRECORDED)) == EXPR_UNRECORDED) {
        *address = NO_EXPR;
        *place = accesses->lowest + offset;
        return accesses->count;
    }
    *place = address_untagged(x->arch, node->value + offset) & arch_word_mask(x->arch);
    if (!(node->flags & EXPR_VARIES) || x->setup.keeps_addresses)
        *address = NO_EXPR;
    return !(node->flags & EXPR_UNRECORDED) && (!accesses->count || access_at(accesses, *place));
}

/* What the owner is told of an address. */
static expr told_address(struct executor *x, expr address, unsigned offset)
{
    return expr_varies(x->context.pool, address)
               ? sym_with(x, EXPR_ADD, 8 * x->arch->word_size, address, offset)
               : NO_EXPR;
}

static void offer_name(struct executor *x, expr where, uint64_t place, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++) {
        int byte = accesses_byte(&x->reads, place + i);
        if (byte < 0 && (byte = ref_value(x, cell_read(x, place + i))) < 0)
            return;
        value |= (uint64_t)byte << 8 * i;
    }
    expr named = x->setup.name_load(x->setup.context, where, place, size, value);
    if (named)
        executor_set_memory(x, place, size, named);
}

void sym_load_bytes(struct executor *x, expr address, unsigned offset, unsigned size,
                    byte_ref *into)
{
    uint64_t place;
    expr given = address;
    if (!locate(x, &x->reads, &address, offset, &place)) {
        for (unsigned i = 0; i < size; i++)
            into[i] = doubt_freeze_byte(x, DOUBT_DISAGREES,
                                        accesses_byte(&x->reads, x->reads.lowest + offset + i));
        return;
    }
    if (address && table_load(x, address, offset, size, into))
        return;
    if (address)
        sym_pin(x, address);
    if (x->setup.name_load && size <= 8 && !cells_vary(x, place, size))
        offer_name(x, told_address(x, given, offset), place, size);
    for (unsigned i = 0; i < size; i++) {
        int recorded = accesses_byte(&x->reads, place + i);
        byte_ref held = recorded < 0 ? cell_read(x, place + i) : cell_expression(x, place + i);
        into[i] = ref_checked(x, held, recorded, DOUBT_CHANGED_UNSEEN);
        if (ref_is_expression(held) && into[i] != held)
            cell_write(x, place + i, into[i]);
    }
}

void sym_store_bytes(struct executor *x, expr address, unsigned offset, unsigned size,
                     const byte_ref *from)
{
    byte_ref bytes[VECTOR_BYTES];
    uint64_t place;
    expr given = address;
    x->has_stored = true;
    if (!locate(x, &x->writes, &address, offset, &place)) {
        doubt_add(x, DOUBT_DISAGREES, true);
        accesses_take_writes(x, true, DOUBT_DISAGREES);
        return;
    }
    for (unsigned i = 0; i < size; i++)
        bytes[i] = ref_checked(x, from[i], accesses_byte(&x->writes, place + i), DOUBT_DISAGREES);
    if (x->setup.note_store && size <= 8)
        x->setup.note_store(x->setup.context, told_address(x, given, offset), place, size,
                            sym_join(x, bytes, size));
    if (address && table_store(x, address, offset, size, bytes))
        return;
    if (address)
        sym_pin(x, address);
    for (unsigned i = 0; i < size; i++)
        cell_write(x, place + i, bytes[i]);
}

expr sym_load(struct executor *x, expr address, unsigned offset, unsigned size)
{
    byte_ref bytes[8];
    sym_load_bytes(x, address, offset, size, bytes);
    return sym_join(x, bytes, size);
}

void sym_store(struct executor *x, expr address, unsigned offset, unsigned size, expr value)
{
    byte_ref bytes[8];
    sym_split(x, value, size, bytes);
    sym_store_bytes(x, address, offset, size, bytes);
}
