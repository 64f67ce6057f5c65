/*
 * Bytes are linked to their neighbours when the program treats them as one thing: in one access or
 * call, or in quick succession. A linked run of text is judged only when it is about to be
 * overwritten, or at the end, so it is seen whole and never while it grows.
 */
#include "decoder/analysis/memory/string_finder.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/analysis/memory/event_scan.h"
#include "decoder/analysis/memory/text_score.h"

enum {
    MOST_PAGES = 3 << 14,
    SHORTEST = 4,
    LONGEST = 4096,
    /* In instructions, between touches of neighbours that are one string: */
    NEAR = 48,
    NEAR_IN_A_LOOP = 4096, /* by the same instruction, which may be in a slow interpreter */
    /* In tenths of a bit, as text_score(): */
    LEAST_SCORE = 170,
    TERMINATOR_SCORE = 50,
    BINARY_PENALTY = 40,
    NOISE_MARGIN = 120,
    SITES = 1 << 14,
    RECENT_WORDS = 256,
};

enum cell_flag {
    SEEN = 1 << 0,
    STALE = 1 << 1,   /* outside code may have changed it */
    PENDING = 1 << 2, /* touched since its run was judged */
    NEW = 1 << 3,     /* and changed */
    LINKED = 1 << 4,  /* to the byte before */
    PLACED_BY_WRITE = 1 << 5,
    TOUCHED_BY_WRITE = 1 << 6,
    CERTAIN = 1 << 7, /* a library call took it for a string */
    SWAPPED = 1 << 8, /* stored in a word that had just been read in the other byte order */
    SPILLED = 1 << 9, /* stored on the stack from a vector register, and not read since */
};

struct text_cell {
    uint64_t placed : 56; /* the instruction that showed this value */
    uint8_t value;
    uint32_t touched; /* the low half of the last one that touched it, and where that lies */
    uint16_t site;
    uint16_t flags;
};

struct finder {
    const struct trace *trace;
    struct shadow shadow;
    struct string_list *list;
    call_values values;
    bool failed;
    uint32_t noise[SITES]; /* how many runs that each instruction touched were mere chance */
    uint32_t recent_words[RECENT_WORDS], last_bytes;
    uint8_t run[LONGEST];
    struct text_cell *cells[LONGEST];
};

/* What one touch gives each of its bytes. */
struct text_access {
    uint64_t number;
    uint16_t site, flags;
    bool clears_swapped;
};

static struct text_cell *pending_text(const struct finder *finder, uint64_t address)
{
    struct text_cell *cell = shadow_find(&finder->shadow, address);
    return cell && (cell->flags & PENDING) && may_be_text(cell->value) ? cell : NULL;
}

/* Whether the byte at `address` is neither text nor NUL, and came together with the cell. */
static bool is_binary_beside(const struct finder *finder, uint64_t address,
                             const struct text_cell *cell)
{
    const struct text_cell *other = shadow_find(&finder->shadow, address);
    return other && other->value && other->touched == cell->touched;
}

/* A wide load that looks for the end of one string runs on into the next. */
static bool is_overrun(const struct finder *finder, const struct found_string *string,
                       const struct text_cell *first)
{
    const struct text_cell *before = shadow_find(&finder->shadow, string->address - 1);
    return !string->is_written && !string->is_terminated && string->size <= 2 * ACCESS_MAX_VALUE &&
           before && (before->flags & SEEN) && !before->value && before->touched == first->touched;
}

static bool is_text(struct finder *finder, const struct found_string *string, size_t at)
{
    const struct text_cell *first = finder->cells[at], *last = finder->cells[at + string->size - 1];
    if (string->size < SHORTEST || is_overrun(finder, string, first))
        return false;
    long score = text_score(finder->run + at, string->size);
    score += string->is_terminated ? TERMINATOR_SCORE : 0;
    score -= is_binary_beside(finder, string->address - 1, first) ? BINARY_PENALTY : 0;
    score -= is_binary_beside(finder, string->address + string->size, last) ? BINARY_PENALTY : 0;
    /* The more noise an instruction makes, the better its best will look. */
    uint32_t *noise = &finder->noise[finder->cells[at + string->size / 2]->site];
    if (score >= LEAST_SCORE && score >= NOISE_MARGIN + 10 * (31 - __builtin_clz(*noise | 1)))
        return true;
    *noise += *noise < UINT32_MAX;
    return false;
}

static void judge_string(struct finder *finder, struct found_string string, size_t at)
{
    size_t fresh = 0, certain = 0, swapped = 0, spilled = 0;
    for (size_t i = at; i < at + string.size; i++) {
        const struct text_cell *cell = finder->cells[i];
        fresh += (cell->flags & NEW) != 0;
        certain += (cell->flags & CERTAIN) != 0;
        swapped += (cell->flags & SWAPPED) != 0;
        spilled += (cell->flags & (SPILLED | STALE)) == SPILLED;
        if (cell->placed >= string.number) {
            string.number = cell->placed;
            string.is_written = cell->flags & PLACED_BY_WRITE;
        }
    }
    if (!fresh || (2 * swapped >= string.size && (!string.is_terminated || string.size % 4 == 0)))
        return;
    /* Variadic functions save vector registers, with whatever an earlier copy left in them. */
    if (spilled == string.size)
        return;
    if (certain == string.size || is_text(finder, &string, at))
        finder->failed |= !string_list_add(finder->list, string, finder->run + at);
}

static void judge_run(struct finder *finder, uint64_t address, size_t size)
{
    const struct text_cell *after = shadow_find(&finder->shadow, address + size);
    bool is_terminated = after && (after->flags & SEEN) && !after->value;
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = text_prefix_length(finder->run + at, size - at);
        if (length >= SHORTEST || (length > 1 && (finder->cells[at]->flags & CERTAIN)))
            judge_string(
                finder,
                (struct found_string){ .address = address + at,
                                       .size = (uint32_t)length,
                                       .is_terminated = is_terminated && at + length == size },
                at);
    }
}

/* Judges the run that has pending text at `address`. Its bytes below `kept_end` stay pending. */
static void settle(struct finder *finder, uint64_t address, uint64_t kept_end)
{
    struct text_cell *cell = pending_text(finder, address), *other;
    for (; address && (cell->flags & LINKED) && (other = pending_text(finder, address - 1));
         address--)
        cell = other;
    kept_end = kept_end - address < LONGEST ? kept_end : 0;
    while (cell) {
        size_t size = 0;
        for (; cell && size < LONGEST; size++) {
            finder->cells[size] = cell;
            finder->run[size] = cell->value;
            uint64_t next = address + size + 1;
            cell = next ? pending_text(finder, next) : NULL;
            cell = cell && (cell->flags & LINKED) ? cell : NULL;
        }
        if (size > 1)
            judge_run(finder, address, size);
        for (size_t i = 0; i < size; i++, address++)
            finder->cells[i]->flags &= ~(NEW | (address < kept_end ? 0 : PENDING));
    }
}

static void settle_page(void *context, struct shadow_page *page)
{
    const struct text_cell *cells = (const struct text_cell *)page->cells;
    for (size_t i = 0; i < SHADOW_PAGE; i++)
        if ((cells[i].flags & PENDING) && may_be_text(cells[i].value))
            settle(context, page->address + i, 0);
}

static bool is_near(const struct text_cell *cell, const struct text_access *access)
{
    return cell && (cell->flags & SEEN) && may_be_text(cell->value) &&
           !((cell->flags ^ access->flags) & TOUCHED_BY_WRITE) &&
           (uint32_t)access->number - cell->touched <=
               (cell->site == access->site ? NEAR_IN_A_LOOP : NEAR);
}

/* Whether a write replaces a byte that was last read, as a pass in place does. */
static bool is_rewritten(const struct text_cell *cell, const struct text_access *access)
{
    return (access->flags & TOUCHED_BY_WRITE) && cell &&
           (cell->flags & (PENDING | TOUCHED_BY_WRITE)) == PENDING;
}

/* Such a pass does not join what an earlier one of the same loop left, which has been judged. */
static bool joins(const struct text_cell *cell, const struct text_access *access, bool is_in_place)
{
    return is_near(cell, access) && (!is_in_place || (cell->flags & PENDING));
}

/*
 * A string that is written over an older one may begin as that did, and then keeps its beginning.
 */
static void settle_before_change(struct finder *finder, uint64_t address, uint64_t start,
                                 const struct text_access *access)
{
    const struct text_cell *before = shadow_find(&finder->shadow, start - 1);
    const struct text_cell *first = shadow_find(&finder->shadow, start);
    /* A pass in place has just read what it replaces, and that read does not count. */
    bool is_sweeping =
        first && is_near(before, access) &&
        (int32_t)(before->touched -
                  (is_rewritten(first, access) ? (uint32_t)first->placed : first->touched)) > 0;
    settle(finder, address, is_sweeping ? start : 0);
}

/* Gives whether the value changed. */
ALWAYS_INLINE bool set_cell(struct text_cell *cell, uint8_t value, const struct text_access *access,
                            bool is_linked)
{
    unsigned flags = cell->flags;
    bool writes = access->flags & TOUCHED_BY_WRITE;
    bool changes = cell->value != value || !(flags & SEEN);
    if (changes || (writes && !(flags & PENDING))) {
        /* What takes the place of a string's NUL carries it on. */
        flags &= !changes || (writes && !cell->value) ? LINKED : 0;
        flags |= (changes ? NEW : 0) | (writes ? PLACED_BY_WRITE : 0);
        cell->placed = access->number;
    }
    flags &= ~(STALE | SPILLED | TOUCHED_BY_WRITE | (access->clears_swapped ? SWAPPED : 0));
    cell->flags = (uint16_t)(flags | access->flags | (is_linked ? LINKED : 0));
    cell->value = value;
    cell->touched = (uint32_t)access->number;
    cell->site = access->site;
    return changes;
}

/*
 * A pass that transforms a buffer in place, upward or downward, parts new text from old even where
 * it leaves a byte as it was. Gives whether this write is such a step.
 */
static bool part_from_old(struct finder *finder, uint64_t address, size_t count,
                          const struct text_access *access)
{
    struct text_cell *first = pending_text(finder, address);
    if (!first)
        return false;
    const struct text_cell *before = shadow_find(&finder->shadow, address - 1);
    const struct text_cell *next = shadow_find(&finder->shadow, address + count);
    if (!(is_near(before, access) && !(first->flags & LINKED)) &&
        !(is_near(next, access) && !(next->flags & LINKED)))
        return false;
    settle(finder, address, 0);
    first->flags &= ~LINKED;
    return true;
}

static void take_values(struct finder *finder, uint64_t address, const int16_t *values,
                        size_t count, const struct text_access *access)
{
    bool writes = access->flags & TOUCHED_BY_WRITE, changed = false;
    bool is_in_place = writes && is_rewritten(shadow_find(&finder->shadow, address), access);
    for (size_t at = 0, run; (run = shadow_run(address + at, count - at)); at += run) {
        const struct text_cell *cells = shadow_find(&finder->shadow, address + at);
        for (size_t i = 0; cells && i < run; i++)
            if (cells[i].value != values[at + i] && (cells[i].flags & PENDING) &&
                may_be_text(cells[i].value) && (writes || values[at + i] >= 0))
                settle_before_change(finder, address + at + i, address, access);
    }
    bool is_linked = joins(shadow_find(&finder->shadow, address - 1), access, is_in_place);
    bool carries_on = is_in_place && part_from_old(finder, address, count, access);
    for (size_t at = 0, run; (run = shadow_run(address + at, count - at)); at += run) {
        struct text_cell *cells = shadow_add(&finder->shadow, address + at);
        for (size_t i = 0; cells && i < run; i++, is_linked = true) {
            if (values[at + i] >= 0)
                changed = set_cell(&cells[i], (uint8_t)values[at + i], access, is_linked);
            else if ((changed = writes))
                cells[i].flags = 0;
        }
    }
    struct text_cell *next = shadow_find(&finder->shadow, address + count);
    if (joins(next, access, is_in_place))
        next->flags |= LINKED;
    else if (next && (changed || carries_on))
        next->flags &= ~LINKED;
}

static uint32_t *recent_word(struct finder *finder, uint32_t word)
{
    return &finder->recent_words[word * 0x9e3779b1U >> 24];
}

/* Hashes load their input as big-endian words, which leaves text that only looks like text. */
static bool is_swapped(struct finder *finder, const struct effect *range, bool writes)
{
    if (range->size == 1 && !writes) {
        finder->last_bytes = finder->last_bytes << 8 | range->bytes[0];
        *recent_word(finder, finder->last_bytes) = finder->last_bytes;
    }
    bool swapped = false;
    for (size_t at = 0; at + 4 <= range->size; at += 4) {
        uint32_t word = load_le32(range->bytes + at), other = __builtin_bswap32(word);
        if (writes)
            swapped |= word != other && *recent_word(finder, word) == word &&
                       *recent_word(finder, other) != other;
        else
            *recent_word(finder, other) = other;
    }
    return swapped;
}

static bool is_spill(const struct finder *finder, const struct memory_event *event)
{
    const struct insn *insn = trace_insn(finder->trace, event->step->site);
    return insn->vector_reads && (insn->general_reads >> finder->trace->arch->sp & 1);
}

static int known_byte(void *context, uint64_t address)
{
    const struct text_cell *cell = shadow_find(&((struct finder *)context)->shadow, address);
    return cell && (cell->flags & (SEEN | STALE)) == SEEN ? cell->value : UNKNOWN_BYTE;
}

static void make_stale(void *cells, size_t count)
{
    for (struct text_cell *cell = cells; count--; cell++)
        cell->flags |= STALE;
}

static void make_used(void *cells, size_t count)
{
    for (struct text_cell *cell = cells; count--; cell++)
        cell->flags &= ~SPILLED;
}

static void visit(void *context, const struct memory_event *event)
{
    struct finder *finder = context;
    const struct effect *range = &event->range;
    bool writes = event->role == MEM_WRITE;
    struct text_access access = { event->step->number, (uint16_t)(event->step->site % SITES),
                                  SEEN | PENDING | (writes ? TOUCHED_BY_WRITE : 0),
                                  !writes && (range->size == 1 || !event->access) };
    if (event->access && range->byte_count) {
        int16_t values[ACCESS_MAX_VALUE];
        for (size_t i = 0; i < range->byte_count; i++)
            values[i] = range->bytes[i];
        access.flags |= is_swapped(finder, range, writes) ? SWAPPED : 0;
        access.flags |= writes && is_spill(finder, event) ? SPILLED : 0;
        take_values(finder, range->address, values, range->byte_count, &access);
        return;
    }
    if (event->role <= MEM_WRITE)
        finder->failed |= !call_values_find(&finder->values, range, known_byte, finder);
    if (writes || event_outdates(event))
        shadow_each(&finder->shadow, range->address, range->size, make_stale);
    else if (event->role == MEM_READ)
        shadow_each(&finder->shadow, range->address, range->size, make_used);
    access.flags |= range->ends_in_nul ? CERTAIN : 0;
    if (event->role <= MEM_WRITE && finder->values.count)
        take_values(finder, range->address, finder->values.items, finder->values.count, &access);
}

bool strings_find(const struct memory *memory, struct string_list *list, struct task *task)
{
    uint64_t length = trace_length(memory->trace);
    if (!length)
        return true;
    struct finder *finder = calloc(1, sizeof *finder);
    if (!finder)
        return fail_memory(&task->error);
    finder->shadow = (struct shadow){ sizeof(struct text_cell), MOST_PAGES, .evict = settle_page,
                                      .context = finder };
    finder->trace = memory->trace;
    finder->list = list;
    struct event_scan scan = event_scan_of_all(memory->trace, 0, length - 1, visit, finder);
    scan.done = &finder->failed;
    bool sound = event_scan_run(memory, &scan, task);
    for (size_t i = 0; sound && !finder->failed && i < finder->shadow.pages.count; i++)
        settle_page(finder, finder->shadow.pages.items[i]);
    sound = sound && (!(finder->failed || finder->shadow.failed) || fail_memory(&task->error));
    shadow_free(&finder->shadow);
    array_free(&finder->values);
    free(finder);
    if (sound)
        string_list_finish(list);
    else
        string_list_free(list);
    return sound;
}
