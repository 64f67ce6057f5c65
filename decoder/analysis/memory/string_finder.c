/*
 * Bytes are linked to their neighbours when the program treats them as one thing: in one access or
 * call, or in quick succession. A linked run of text is judged only when it is about to be
 * overwritten, or at the end, so it is seen whole and never while it grows.
 */
#include "decoder/analysis/memory/string_finder.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/analysis/memory/likeness.h"
#include "decoder/analysis/memory/tour.h"

enum {
    MOST_PAGES = 3 << 14,
    SHORTEST = 4,
    LONGEST = 4096,
    /* In instructions, between touches of neighbours that are one string: */
    NEAR = 48,
    NEAR_IN_A_LOOP = 4096, /* by the same instruction, which may be in a slow interpreter */
    /* In tenths of a bit, as text_likeness(): */
    LEAST_LIKENESS = 170,
    TERMINATOR_LIKENESS = 50,
    BINARY_UNLIKENESS = 40,
    NOISE_MARGIN = 120,
    SITES = 1 << 14,
    RECENT_WORDS = 256,
};

enum letter_flag {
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

struct letter {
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
    struct letter *letters[LONGEST];
};

/* What one touch gives each of its bytes. */
struct stroke {
    uint64_t number;
    uint16_t site, flags;
    bool clears_swapped;
};

static struct letter *pending_text(const struct finder *finder, uint64_t address)
{
    struct letter *letter = shadow_find(&finder->shadow, address);
    return letter && (letter->flags & PENDING) && may_be_text(letter->value) ? letter : NULL;
}

/* Whether the byte at `address` is neither text nor NUL, and came together with the letter. */
static bool is_binary_beside(const struct finder *finder, uint64_t address,
                             const struct letter *letter)
{
    const struct letter *other = shadow_find(&finder->shadow, address);
    return other && other->value && other->touched == letter->touched;
}

/* A wide load that looks for the end of one string runs on into the next. */
static bool is_overrun(const struct finder *finder, const struct found_string *string,
                       const struct letter *first)
{
    const struct letter *before = shadow_find(&finder->shadow, string->address - 1);
    return !string->is_written && !string->is_terminated && string->size <= 2 * ACCESS_MAX_VALUE &&
           before && (before->flags & SEEN) && !before->value && before->touched == first->touched;
}

static bool is_text(struct finder *finder, const struct found_string *string, size_t at)
{
    const struct letter *first = finder->letters[at],
                        *last = finder->letters[at + string->size - 1];
    if (string->size < SHORTEST || is_overrun(finder, string, first))
        return false;
    long likeness = text_likeness(finder->run + at, string->size);
    likeness += string->is_terminated ? TERMINATOR_LIKENESS : 0;
    likeness -= is_binary_beside(finder, string->address - 1, first) ? BINARY_UNLIKENESS : 0;
    likeness -=
        is_binary_beside(finder, string->address + string->size, last) ? BINARY_UNLIKENESS : 0;
    /* The more noise an instruction makes, the better its best will look. */
    uint32_t *noise = &finder->noise[finder->letters[at + string->size / 2]->site];
    if (likeness >= LEAST_LIKENESS &&
        likeness >= NOISE_MARGIN + 10 * (31 - __builtin_clz(*noise | 1)))
        return true;
    *noise += *noise < UINT32_MAX;
    return false;
}

static void judge_string(struct finder *finder, struct found_string string, size_t at)
{
    size_t fresh = 0, certain = 0, swapped = 0, spilled = 0;
    for (size_t i = at; i < at + string.size; i++) {
        const struct letter *letter = finder->letters[i];
        fresh += (letter->flags & NEW) != 0;
        certain += (letter->flags & CERTAIN) != 0;
        swapped += (letter->flags & SWAPPED) != 0;
        spilled += (letter->flags & (SPILLED | STALE)) == SPILLED;
        if (letter->placed >= string.number) {
            string.number = letter->placed;
            string.is_written = letter->flags & PLACED_BY_WRITE;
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
    const struct letter *after = shadow_find(&finder->shadow, address + size);
    bool is_terminated = after && (after->flags & SEEN) && !after->value;
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = text_prefix_length(finder->run + at, size - at);
        if (length >= SHORTEST || (length > 1 && (finder->letters[at]->flags & CERTAIN)))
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
    struct letter *letter = pending_text(finder, address), *other;
    for (; address && (letter->flags & LINKED) && (other = pending_text(finder, address - 1));
         address--)
        letter = other;
    kept_end = kept_end - address < LONGEST ? kept_end : 0;
    while (letter) {
        size_t size = 0;
        for (; letter && size < LONGEST; size++) {
            finder->letters[size] = letter;
            finder->run[size] = letter->value;
            uint64_t next = address + size + 1;
            letter = next ? pending_text(finder, next) : NULL;
            letter = letter && (letter->flags & LINKED) ? letter : NULL;
        }
        if (size > 1)
            judge_run(finder, address, size);
        for (size_t i = 0; i < size; i++, address++)
            finder->letters[i]->flags &= ~(NEW | (address < kept_end ? 0 : PENDING));
    }
}

static void settle_page(void *context, struct shadow_page *page)
{
    const struct letter *letters = (const struct letter *)page->cells;
    for (size_t i = 0; i < SHADOW_PAGE; i++)
        if ((letters[i].flags & PENDING) && may_be_text(letters[i].value))
            settle(context, page->address + i, 0);
}

static bool is_near(const struct letter *letter, const struct stroke *stroke)
{
    return letter && (letter->flags & SEEN) && may_be_text(letter->value) &&
           !((letter->flags ^ stroke->flags) & TOUCHED_BY_WRITE) &&
           (uint32_t)stroke->number - letter->touched <=
               (letter->site == stroke->site ? NEAR_IN_A_LOOP : NEAR);
}

/* Whether a write replaces a byte that was last read, as a pass in place does. */
static bool is_rewritten(const struct letter *letter, const struct stroke *stroke)
{
    return (stroke->flags & TOUCHED_BY_WRITE) && letter &&
           (letter->flags & (PENDING | TOUCHED_BY_WRITE)) == PENDING;
}

/* Such a pass does not join what an earlier one of the same loop left, which has been judged. */
static bool joins(const struct letter *letter, const struct stroke *stroke, bool is_in_place)
{
    return is_near(letter, stroke) && (!is_in_place || (letter->flags & PENDING));
}

/*
 * A string that is written over an older one may begin as that did, and then keeps its beginning.
 */
static void settle_before_change(struct finder *finder, uint64_t address, uint64_t start,
                                 const struct stroke *stroke)
{
    const struct letter *before = shadow_find(&finder->shadow, start - 1);
    const struct letter *first = shadow_find(&finder->shadow, start);
    /* A pass in place has just read what it replaces, and that read does not count. */
    bool is_sweeping =
        first && is_near(before, stroke) &&
        (int32_t)(before->touched -
                  (is_rewritten(first, stroke) ? (uint32_t)first->placed : first->touched)) > 0;
    settle(finder, address, is_sweeping ? start : 0);
}

/* Gives whether the value changed. */
ALWAYS_INLINE bool set_letter(struct letter *letter, uint8_t value, const struct stroke *stroke,
                              bool is_linked)
{
    unsigned flags = letter->flags;
    bool writes = stroke->flags & TOUCHED_BY_WRITE;
    bool changes = letter->value != value || !(flags & SEEN);
    if (changes || (writes && !(flags & PENDING))) {
        /* What takes the place of a string's NUL carries it on. */
        flags &= !changes || (writes && !letter->value) ? LINKED : 0;
        flags |= (changes ? NEW : 0) | (writes ? PLACED_BY_WRITE : 0);
        letter->placed = stroke->number;
    }
    flags &= ~(STALE | SPILLED | TOUCHED_BY_WRITE | (stroke->clears_swapped ? SWAPPED : 0));
    letter->flags = (uint16_t)(flags | stroke->flags | (is_linked ? LINKED : 0));
    letter->value = value;
    letter->touched = (uint32_t)stroke->number;
    letter->site = stroke->site;
    return changes;
}

/*
 * A pass that transforms a buffer in place, upward or downward, parts new text from old even where
 * it leaves a byte as it was. Gives whether this write is such a step.
 */
static bool part_from_old(struct finder *finder, uint64_t address, size_t count,
                          const struct stroke *stroke)
{
    struct letter *first = pending_text(finder, address);
    if (!first)
        return false;
    const struct letter *before = shadow_find(&finder->shadow, address - 1);
    const struct letter *next = shadow_find(&finder->shadow, address + count);
    if (!(is_near(before, stroke) && !(first->flags & LINKED)) &&
        !(is_near(next, stroke) && !(next->flags & LINKED)))
        return false;
    settle(finder, address, 0);
    first->flags &= ~LINKED;
    return true;
}

static void take_values(struct finder *finder, uint64_t address, const int16_t *values,
                        size_t count, const struct stroke *stroke)
{
    bool writes = stroke->flags & TOUCHED_BY_WRITE, changed = false;
    bool is_in_place = writes && is_rewritten(shadow_find(&finder->shadow, address), stroke);
    for (size_t at = 0, run; (run = shadow_run(address + at, count - at)); at += run) {
        const struct letter *letters = shadow_find(&finder->shadow, address + at);
        for (size_t i = 0; letters && i < run; i++)
            if (letters[i].value != values[at + i] && (letters[i].flags & PENDING) &&
                may_be_text(letters[i].value) && (writes || values[at + i] >= 0))
                settle_before_change(finder, address + at + i, address, stroke);
    }
    bool is_linked = joins(shadow_find(&finder->shadow, address - 1), stroke, is_in_place);
    bool carries_on = is_in_place && part_from_old(finder, address, count, stroke);
    for (size_t at = 0, run; (run = shadow_run(address + at, count - at)); at += run) {
        struct letter *letters = shadow_add(&finder->shadow, address + at);
        for (size_t i = 0; letters && i < run; i++, is_linked = true) {
            if (values[at + i] >= 0)
                changed = set_letter(&letters[i], (uint8_t)values[at + i], stroke, is_linked);
            else if ((changed = writes))
                letters[i].flags = 0;
        }
    }
    struct letter *next = shadow_find(&finder->shadow, address + count);
    if (joins(next, stroke, is_in_place))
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

static bool is_spill(const struct finder *finder, const struct touch *touch)
{
    const struct insn *insn = trace_insn(finder->trace, touch->step->site);
    return insn->vector_reads && (insn->general_reads >> finder->trace->arch->sp & 1);
}

static int known_letter(void *context, uint64_t address)
{
    const struct letter *letter = shadow_find(&((struct finder *)context)->shadow, address);
    return letter && (letter->flags & (SEEN | STALE)) == SEEN ? letter->value : UNKNOWN_BYTE;
}

static void make_stale(void *letters, size_t count)
{
    for (struct letter *letter = letters; count--; letter++)
        letter->flags |= STALE;
}

static void make_used(void *letters, size_t count)
{
    for (struct letter *letter = letters; count--; letter++)
        letter->flags &= ~SPILLED;
}

static void visit(void *context, const struct touch *touch)
{
    struct finder *finder = context;
    const struct effect *range = &touch->range;
    bool writes = touch->role == TOUCH_WRITE;
    struct stroke stroke = { touch->step->number, (uint16_t)(touch->step->site % SITES),
                             SEEN | PENDING | (writes ? TOUCHED_BY_WRITE : 0),
                             !writes && (range->size == 1 || !touch->access) };
    if (touch->access && range->byte_count) {
        int16_t values[ACCESS_MAX_VALUE];
        for (size_t i = 0; i < range->byte_count; i++)
            values[i] = range->bytes[i];
        stroke.flags |= is_swapped(finder, range, writes) ? SWAPPED : 0;
        stroke.flags |= writes && is_spill(finder, touch) ? SPILLED : 0;
        take_values(finder, range->address, values, range->byte_count, &stroke);
        return;
    }
    if (touch->role <= TOUCH_WRITE)
        finder->failed |= !call_values_find(&finder->values, range, known_letter, finder);
    if (writes || touch->role == TOUCH_SUSPECT || touch->role == TOUCH_ALLOCATED)
        shadow_each(&finder->shadow, range->address, range->size, make_stale);
    else if (touch->role == TOUCH_READ)
        shadow_each(&finder->shadow, range->address, range->size, make_used);
    stroke.flags |= range->ends_in_nul ? CERTAIN : 0;
    if (touch->role <= TOUCH_WRITE && finder->values.count)
        take_values(finder, range->address, finder->values.items, finder->values.count, &stroke);
}

bool strings_find(const struct memory *memory, struct string_list *list, struct task *task)
{
    uint64_t length = trace_length(memory->trace);
    if (!length)
        return true;
    struct finder *finder = calloc(1, sizeof *finder);
    if (!finder)
        return fail_memory(&task->error);
    finder->shadow = (struct shadow){ sizeof(struct letter), MOST_PAGES, .evict = settle_page,
                                      .context = finder };
    finder->trace = memory->trace;
    finder->list = list;
    struct tour tour = tour_of_all(memory->trace, 0, length - 1, visit, finder);
    tour.done = &finder->failed;
    bool sound = tour_run(memory, &tour, task);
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
