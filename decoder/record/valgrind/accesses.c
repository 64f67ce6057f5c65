#include "decoder/record/valgrind/accesses.h"

static IRExpr *compute(IRSB *out, IRExpr *expression)
{
    IRTemp result = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, expression));
    addStmtToIRSB(out, IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static IRExpr *offset_by(IRSB *out, IRExpr *address, unsigned offset)
{
    return compute(out, IRExpr_Binop(Iop_Add64, address, mkIRExpr_HWord(offset)));
}

static unsigned size_of(const IRSB *out, const IRExpr *value)
{
    return (unsigned)sizeofIRType(typeOfIRExpr(out->tyenv, value));
}

void accesses_start(struct accesses *accesses, IRSB *out, enum oddity oddity)
{
    accesses->out = out;
    accesses->oddity = oddity;
    accesses->has_read = accesses->has_swap = false;
    accesses->count = 0;
}

static void append(struct accesses *accesses, struct access access)
{
    bool is_read = access.direction == MEMORY_READ;
    accesses->has_read |= is_read;
    if (accesses->oddity == ODDITY_FALSE_ACCESS ||
        (accesses->oddity == ODDITY_FALSE_READ && is_read))
        return;
    tl_assert(accesses->count < MAX_STAGED_ACCESSES);
    accesses->items[accesses->count++] = access;
}

/* The format holds 16 bytes of a value, so a longer access is stored in halves. */
static void add(struct accesses *accesses, unsigned direction, IRExpr *address, IRExpr *value,
                IRExpr *guard)
{
    IRSB *out = accesses->out;
    if (typeOfIRExpr(out->tyenv, value) != Ity_V256) {
        append(accesses, (struct access){ direction, size_of(out, value), address, value, guard });
        return;
    }
    IRExpr *low = compute(out, IRExpr_Unop(Iop_V256toV128_0, value));
    IRExpr *high = compute(out, IRExpr_Unop(Iop_V256toV128_1, value));
    append(accesses, (struct access){ direction, 16, address, low, guard });
    append(accesses, (struct access){ direction, 16, offset_by(out, address, 16), high, guard });
}

static IRExpr *word_of(IRSB *out, IRExpr *value)
{
    switch (typeOfIRExpr(out->tyenv, value)) {
    case Ity_I8: return compute(out, IRExpr_Unop(Iop_8Uto64, value));
    case Ity_I16: return compute(out, IRExpr_Unop(Iop_16Uto64, value));
    case Ity_I32: return compute(out, IRExpr_Unop(Iop_32Uto64, value));
    case Ity_I64: return value;
    default: return NULL;
    }
}

static IRExpr *difference(IRSB *out, IRTemp old, IRExpr *expected)
{
    return compute(
        out, IRExpr_Binop(Iop_Xor64, word_of(out, IRExpr_RdTmp(old)), word_of(out, expected)));
}

/* Valgrind makes other atomic instructions of a load and a swap, which together read once. */
static void add_swap(struct accesses *accesses, const IRCAS *swap)
{
    IRSB *out = accesses->out;
    IRExpr *differs = difference(out, swap->oldLo, swap->expdLo), *high = NULL;
    if (swap->dataHi) {
        high = offset_by(out, swap->addr, size_of(out, swap->dataLo));
        differs = compute(
            out, IRExpr_Binop(Iop_Or64, differs, difference(out, swap->oldHi, swap->expdHi)));
    }
    IRExpr *swapped = compute(out, IRExpr_Binop(Iop_CmpEQ64, differs, mkIRExpr_HWord(0)));
    if (!accesses->has_read) {
        add(accesses, MEMORY_READ, swap->addr, IRExpr_RdTmp(swap->oldLo), NULL);
        if (high)
            add(accesses, MEMORY_READ, high, IRExpr_RdTmp(swap->oldHi), NULL);
    }
    add(accesses, MEMORY_WRITTEN, swap->addr, swap->dataLo, swapped);
    if (high)
        add(accesses, MEMORY_WRITTEN, high, swap->dataHi, swapped);
    accesses->has_swap = true;
}

static void add_guarded_load(struct accesses *accesses, const IRLoadG *load)
{
    IRType widened, loaded;
    typeOfIRLoadGOp(load->cvt, &widened, &loaded);
    IRExpr *value = widened == loaded ? IRExpr_RdTmp(load->dst) : NULL;
    append(accesses, (struct access){ MEMORY_READ, (unsigned)sizeofIRType(loaded), load->addr,
                                      value, load->guard });
}

static void add_helper_access(struct accesses *accesses, const IRDirty *call)
{
    if (call->mFx != Ifx_None)
        append(accesses, (struct access){ call->mFx == Ifx_Read ? MEMORY_READ : MEMORY_WRITTEN,
                                          (unsigned)call->mSize, call->mAddr, NULL, call->guard });
}

/* There is no Ist_LLSC, since the driver has Valgrind emulate exclusive accesses. */
void accesses_note(struct accesses *accesses, const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp:
        if (statement->Ist.WrTmp.data->tag == Iex_Load)
            add(accesses, MEMORY_READ, statement->Ist.WrTmp.data->Iex.Load.addr,
                IRExpr_RdTmp(statement->Ist.WrTmp.tmp), NULL);
        break;
    case Ist_Store:
        add(accesses, MEMORY_WRITTEN, statement->Ist.Store.addr, statement->Ist.Store.data, NULL);
        break;
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        add(accesses, MEMORY_WRITTEN, store->addr, store->data, store->guard);
        break;
    }
    case Ist_LoadG: add_guarded_load(accesses, statement->Ist.LoadG.details); break;
    case Ist_CAS: add_swap(accesses, statement->Ist.CAS.details); break;
    case Ist_Dirty: add_helper_access(accesses, statement->Ist.Dirty.details); break;
    default: break;
    }
}

bool accesses_are_simple(const struct accesses *accesses)
{
    const struct access *first = accesses->items;
    if (accesses->count != 1)
        return !accesses->count;
    IRType type = first->value ? typeOfIRExpr(accesses->out->tyenv, first->value) : Ity_INVALID;
    return !first->guard && type >= Ity_I8 && type <= Ity_I64;
}

IRExpr *access_word(IRSB *out, const struct access *access)
{
    return word_of(out, access->value);
}

static void store_at(IRSB *out, void *place, IRExpr *value)
{
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, mkIRExpr_HWord((HWord)place), value));
}

static void stage(IRSB *out, const struct access *access, struct staged_access *place)
{
    unsigned direction = access->direction | (access->value ? 0 : STAGED_IN_MEMORY);
    IRExpr *head = mkIRExpr_HWord(access_head_word(direction, 0, access->size));
    if (access->guard)
        head = compute(out, IRExpr_ITE(access->guard, head, mkIRExpr_HWord(0)));
    store_at(out, &place->head, head);
    store_at(out, &place->address, access->address);
    if (!access->value)
        return;
    IRExpr *word = word_of(out, access->value);
    if (!word && access->size < sizeof *place->value)
        store_at(out, place->value, mkIRExpr_HWord(0));
    store_at(out, place->value, word ? word : access->value);
}

void accesses_stage(const struct accesses *accesses)
{
    for (unsigned i = 0; i < accesses->count; i++)
        stage(accesses->out, &accesses->items[i], &staged_accesses[i]);
}
