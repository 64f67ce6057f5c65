/* The C library's calls on strings and characters, whose effects depend on the bytes themselves. */
#include "decoder/analysis/formula/executor/library.h"
#include "decoder/arch/address.h"

enum { MAX_COMPARED = 4096 };

static bool append_byte(struct executor *x, byte_refs *into, byte_ref ref)
{
    if (array_append(into, &ref, 1))
        return true;
    executor_run_out(x);
    return false;
}

static bool read_string_at(struct executor *x, uint64_t address, uint64_t most, byte_refs *into)
{
    for (uint64_t i = 0; i < most; i++) {
        byte_ref ref = cell_read(x, address_untagged(x->arch, address + i));
        if (ref_value(x, ref) < 0 || i == MAX_STRING)
            return false;
        if (sym_pin(x, sym_with(x, EXPR_EQUAL, 8, sym_join(x, &ref, 1), 0)))
            break;
        if (!append_byte(x, into, ref))
            return false;
    }
    return true;
}

/* One of two strings of the same length, as in `is_paid ? "pro" : "std"`. */
static bool read_either_string(struct executor *x, struct two_values places, uint64_t most,
                               byte_refs *into)
{
    byte_refs other = { 0 };
    size_t start = into->count;
    bool fits = !cells_vary(x, address_untagged(x->arch, places.if_true), 1) &&
                !cells_vary(x, address_untagged(x->arch, places.if_false), 1) &&
                read_string_at(x, places.if_true, most, into) &&
                read_string_at(x, places.if_false, most, &other) &&
                other.count == into->count - start;
    for (size_t i = 0; fits && i < other.count; i++) {
        byte_ref *ref = &into->items[start + i];
        expr if_true = sym_join(x, ref, 1);
        sym_split(x, sym_select(x, places.condition, if_true, sym_join(x, &other.items[i], 1)), 1,
                  ref);
    }
    array_free(&other);
    into->count = fits ? into->count : start;
    return fits;
}

bool library_read_string(struct executor *x, expr address, uint64_t most, byte_refs *into)
{
    struct two_values places;
    if (expr_at(x->context.pool, address)->flags & EXPR_UNRECORDED)
        return false;
    return (expr_two_values(x->context.pool, address, &places) &&
            read_either_string(x, places, most, into)) ||
           read_string_at(x, sym_pin(x, address), most, into);
}

void library_write(struct executor *x, uint64_t address, const byte_ref *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cell_write(x, address_untagged(x->arch, address + i), bytes[i]);
}

static uint64_t pinned_argument(const struct library_call *library, unsigned index)
{
    return sym_pin(library->x, library_argument(library, index, 64));
}

/* What a model is told beside the call. */
enum {
    BOUNDED = 1 << 0,
    APPENDS = 1 << 1,
    PADS = 1 << 2,
    CUTS = 1 << 3,
    DUPLICATES = 1 << 4,
    STOPS_AT_NUL = 1 << 5
};

static bool follow_copy(struct library_call *library, unsigned traits)
{
    struct executor *x = library->x;
    unsigned from = !(traits & DUPLICATES);
    uint64_t most = traits & BOUNDED ? pinned_argument(library, from + 1) : UINT64_MAX;
    uint64_t to = from ? pinned_argument(library, 0) : library->call->result;
    byte_refs text = { 0 };
    bool fits = (from || (library->call->flags & CALL_HAS_RESULT)) &&
                (!(traits & PADS) || most <= MAX_STRING) &&
                (!(traits & APPENDS) || read_string_at(x, to, UINT64_MAX, &text)) &&
                library_read_string(x, library_argument(library, from, 64),
                                    traits & CUTS ? UINT64_MAX : most, &text);
    if (traits & CUTS)
        text.count = min_u64(text.count, most - 1);
    for (size_t end = traits & PADS ? most : text.count + 1; fits && text.count < end;)
        fits = append_byte(x, &text, CONSTANT_BYTE);
    if (fits && (most || !(traits & CUTS)))
        library_write(x, to, text.items, text.count);
    array_free(&text);
    return fits;
}

static bool follow_length(struct library_call *library, unsigned traits)
{
    byte_refs text = { 0 };
    bool fits =
        library_read_string(library->x, library_argument(library, 0, 64),
                            traits & BOUNDED ? pinned_argument(library, 1) : UINT64_MAX, &text) &&
        (!(library->call->flags & CALL_HAS_RESULT) || text.count == library->call->result);
    array_free(&text);
    return fits;
}

static bool follow_fill(struct library_call *library, unsigned traits)
{
    (void)traits;
    byte_ref ref;
    sym_split(library->x, library_argument(library, 1, 8), 1, &ref);
    if (!ref_is_expression(ref) || library->call->arguments[2] > MAX_STRING)
        return false;
    uint64_t to = pinned_argument(library, 0), size = pinned_argument(library, 2);
    for (uint64_t i = 0; i < size; i++)
        library_write(library->x, to + i, &ref, 1);
    return true;
}

/* Takes an `int` as the result if it is the recorded one, whose upper half may be anything. */
static bool give_int(struct library_call *library, expr value)
{
    const struct expr_node *node = expr_at(library->x->context.pool, value);
    uint64_t recorded = library->call->result;
    if (!(library->call->flags & CALL_HAS_RESULT) || (node->flags & EXPR_UNRECORDED) ||
        node->value != (uint32_t)recorded)
        return false;
    library->result = sym_with(library->x, EXPR_OR, 64, value, recorded & ~(uint64_t)UINT32_MAX);
    return true;
}

/* The result is the difference of the first bytes that differ, or else only its sign. */
static bool follow_comparison(struct library_call *library, unsigned traits)
{
    struct executor *x = library->x;
    uint64_t places[] = { pinned_argument(library, 0), pinned_argument(library, 1) };
    uint64_t most = traits & BOUNDED ? pinned_argument(library, 2) : UINT64_MAX;
    expr difference = sym_number(x, 0), goes_on = sym_number(x, 1);
    for (uint64_t i = 0; i < most && expr_at(x->context.pool, goes_on)->ones; i++) {
        byte_ref a = cell_read(x, address_untagged(x->arch, places[0] + i));
        byte_ref b = cell_read(x, address_untagged(x->arch, places[1] + i));
        if (ref_value(x, a) < 0 || ref_value(x, b) < 0 || i == MAX_COMPARED) {
            /* What is not known must not matter. */
            if (sym_pin(x, goes_on))
                return false;
            break;
        }
        expr left = sym_join(x, &a, 1), right = sym_join(x, &b, 1);
        difference = sym_select(x, goes_on, sym_op(x, EXPR_SUB, 32, left, right), difference);
        goes_on = sym_op(x, EXPR_AND, 1, goes_on, sym_op(x, EXPR_EQUAL, 8, left, right));
        if (traits & STOPS_AT_NUL)
            goes_on = sym_op(
                x, EXPR_AND, 1, goes_on,
                sym_not(x, 1, sym_with(x, EXPR_EQUAL, 8, ref_is_expression(a) ? right : left, 0)));
    }
    if (give_int(library, difference))
        return true;
    expr sign = sym_select(x, sym_bits(x, difference, 31, 1), sym_number(x, UINT32_MAX),
                           sym_not(x, 1, sym_with(x, EXPR_EQUAL, 32, difference, 0)));
    return give_int(library, sign);
}

/* The traits are the first letter that it changes. */
static bool follow_case(struct library_call *library, unsigned traits)
{
    struct executor *x = library->x;
    expr letter = library_argument(library, 0, 32);
    expr changes = sym_with(x, EXPR_BELOW, 32, sym_with(x, EXPR_SUB, 32, letter, traits), 26);
    return give_int(library,
                    sym_select(x, changes, sym_with(x, EXPR_XOR, 32, letter, 0x20), letter));
}

/* The traits are the number of bits. */
static bool follow_swap(struct library_call *library, unsigned traits)
{
    return give_int(library, expr_unary(library->x->context.pool, EXPR_SWAP_BYTES, traits,
                                        library_argument(library, 0, traits)));
}

bool library_follow_string_call(struct library_call *library)
{
    static const struct {
        const char *names;
        bool (*follow)(struct library_call *library, unsigned traits);
        unsigned traits;
    } models[] = {
        { "strcpy stpcpy", follow_copy, 0 },
        { "strncpy", follow_copy, BOUNDED | PADS },
        { "strlcpy", follow_copy, BOUNDED | CUTS },
        { "strcat", follow_copy, APPENDS },
        { "strncat", follow_copy, APPENDS | BOUNDED },
        { "strlcat", follow_copy, APPENDS | BOUNDED | CUTS },
        { "strdup", follow_copy, DUPLICATES },
        { "strndup", follow_copy, DUPLICATES | BOUNDED },
        { "strlen", follow_length, 0 },
        { "strnlen", follow_length, BOUNDED },
        { "memset", follow_fill, 0 },
        { "memcmp bcmp", follow_comparison, BOUNDED },
        { "strcmp", follow_comparison, STOPS_AT_NUL },
        { "strncmp", follow_comparison, STOPS_AT_NUL | BOUNDED },
        { "toupper", follow_case, 'a' },
        { "tolower", follow_case, 'A' },
        { "htonl ntohl", follow_swap, 32 },
        { "htons ntohs", follow_swap, 16 },
    };
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (mnemonic_is(library->name, models[i].names))
            return models[i].follow(library, models[i].traits);
    return false;
}
