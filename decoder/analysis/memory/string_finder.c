/*
 * Feeds the memory events to the text finder (text_cells.h). The events of each chunk are packed on
 * any thread, and then taken in order on one.
 */
#include "decoder/analysis/memory/string_finder.h"

#include "decoder/analysis/memory/event_stream.h"
#include "decoder/analysis/memory/text_cells.h"

enum {
    MOST_PAGES = 3 << 14,
    RECENT_WORDS = 256,
    MOST_CALL_BYTES = 8 << 20, /* of one chunk; past that, only the ranges of calls are kept */
};

/* An access with its value, or with `size` 0 the next of the other events. */
struct packed_access {
    uint64_t address;
    uint32_t index; /* of the instruction in its chunk */
    uint16_t site;
    uint8_t size;
    bool writes : 1, is_spill : 1;
    uint8_t bytes[ACCESS_MAX_VALUE];
};

struct packed_event {
    struct effect range; /* its bytes come next in the chunk's `bytes` */
    bool writes, reads, outdates, is_string, is_copied;
};

struct packed_chunk {
    const struct trace *trace;
    uint64_t first;
    struct event_visitor visitor;
    struct event_stream stream;
    bool failed;
    ARRAY(struct packed_access) accesses;
    ARRAY(struct packed_event) events;
    ARRAY(uint8_t) bytes;
};

struct string_scan {
    struct memory memory;
    struct text_finder finder;
    call_values values;
    uint32_t recent_words[RECENT_WORDS], last_bytes;
};

static bool is_spill(const struct trace *trace, const struct step *step)
{
    const struct insn *insn = trace_insn(trace, step->site);
    return insn->vector_reads && (insn->general_reads >> trace->arch->sp & 1);
}

static void pack_other(struct packed_chunk *chunk, const struct memory_event *event)
{
    struct packed_event packed = { event->range,
                                   .writes = event->role == MEM_WRITE,
                                   .reads = event->role == MEM_READ,
                                   .outdates = event_outdates(event),
                                   .is_string = event->range.ends_in_nul || event->whole,
                                   .is_copied = event->copied_to };
    struct effect *range = &packed.range;
    range->byte_count = (uint32_t)min_u64(range->byte_count, CALL_BYTES_MOST);
    if (chunk->bytes.count > MOST_CALL_BYTES)
        range->byte_count = 0;
    chunk->failed |=
        !array_append(&chunk->events, &packed, 1) ||
        (range->byte_count && !array_append(&chunk->bytes, range->bytes, range->byte_count));
}

static void pack(void *context, const struct memory_event *event)
{
    struct packed_chunk *chunk = context;
    if (event->role > MEM_WRITE && !event_outdates(event))
        return;
    if (!array_reserve(&chunk->accesses, 1)) {
        chunk->failed = true;
        return;
    }
    struct packed_access *packed = &chunk->accesses.items[chunk->accesses.count++];
    bool writes = event->role == MEM_WRITE;
    *packed =
        (struct packed_access){ event->range.address,
                                (uint32_t)(event->step->number - chunk->first),
                                (uint16_t)(event->step->site % TEXT_SITES), .writes = writes };
    if (!event->access || !event->range.byte_count) {
        pack_other(chunk, event);
        return;
    }
    packed->size = (uint8_t)event->range.byte_count;
    packed->is_spill = writes && is_spill(chunk->trace, event->step);
    memcpy(packed->bytes, event->range.bytes, ACCESS_MAX_VALUE);
}

static bool begin_chunk(const void *state, void *output, size_t index, struct error *error)
{
    (void)error;
    const struct memory *memory = &((const struct string_scan *)state)->memory;
    struct packed_chunk *chunk = output;
    chunk->trace = memory->trace;
    chunk->first = memory->trace->firsts.items[index];
    chunk->accesses.count = chunk->events.count = chunk->bytes.count = 0;
    chunk->visitor = (struct event_visitor){ .last = UINT64_MAX, .visit = pack, .context = chunk };
    event_stream_begin(&chunk->stream, memory, index, &chunk->visitor);
    return true;
}

static void take_step(const void *state, void *output, const struct replay *replay,
                      const struct step *step)
{
    (void)state;
    event_stream_step(&((struct packed_chunk *)output)->stream, replay, step);
}

static bool end_chunk(const void *state, void *output, const struct replay *replay,
                      struct error *error)
{
    (void)state, (void)replay;
    struct packed_chunk *chunk = output;
    return event_stream_end(&chunk->stream, error) && (!chunk->failed || fail_memory(error));
}

static void free_chunk(void *output)
{
    struct packed_chunk *chunk = output;
    struct error reported;
    event_stream_end(&chunk->stream, &reported);
    array_free(&chunk->accesses);
    array_free(&chunk->events);
    array_free(&chunk->bytes);
}

static uint32_t *recent_word(struct string_scan *scan, uint32_t word)
{
    return &scan->recent_words[word * 0x9e3779b1U >> 24];
}

/* Hashes load their input as big-endian words, which leaves text that only looks like text. */
static bool is_swapped(struct string_scan *scan, const struct packed_access *access)
{
    if (access->size == 1 && !access->writes) {
        scan->last_bytes = scan->last_bytes << 8 | access->bytes[0];
        *recent_word(scan, scan->last_bytes) = scan->last_bytes;
    }
    bool swapped = false;
    for (size_t at = 0; at + 4 <= access->size; at += 4) {
        uint32_t word = load_le32(access->bytes + at), other = __builtin_bswap32(word);
        if (access->writes)
            swapped |= word != other && *recent_word(scan, word) == word &&
                       *recent_word(scan, other) != other;
        else
            *recent_word(scan, other) = other;
    }
    return swapped;
}

static void take_access(struct string_scan *scan, const struct packed_access *packed,
                        struct text_access *access)
{
    int16_t values[ACCESS_MAX_VALUE];
    bool is_number = false;
    for (size_t i = 0; i < packed->size; i++) {
        values[i] = packed->bytes[i];
        is_number |= values[i] && !may_be_text(packed->bytes[i]);
    }
    access->values = values;
    access->count = packed->size;
    access->clears_swapped = !packed->writes && packed->size == 1;
    access->may_overrun = packed->size >= sizeof(uint32_t);
    access->flags |= (is_swapped(scan, packed) ? SWAPPED : 0) | (packed->is_spill ? SPILLED : 0) |
                     (packed->size == 1                               ? BY_ITSELF
                      : is_number && packed->size <= sizeof(uint64_t) ? IN_NUMBER
                                                                      : 0);
    text_take(&scan->finder, access);
    access->values = NULL;
}

static int known_byte(void *finder, uint64_t address)
{
    const struct text_cell *cell = text_cell(finder, address);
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

static void take_event(struct string_scan *scan, const struct packed_event *event,
                       struct text_access *access)
{
    struct text_finder *finder = &scan->finder;
    const struct effect *range = &event->range;
    scan->values.count = 0;
    if (!event->outdates) {
        finder->failed |= !call_values_find(&scan->values, range, known_byte, finder);
        edits_list(finder, range->address, range->size, event->writes);
    }
    shadow_each(&finder->shadow, range->address, range->size,
                event->reads ? make_used : make_stale);
    access->values = scan->values.items;
    access->count = scan->values.count;
    access->source = range->kind == EFFECT_COPY ? range->source : 0;
    access->clears_swapped = event->reads;
    access->may_overrun = !event->is_string && (access->source || event->is_copied);
    access->flags |= range->ends_in_nul ? CERTAIN : 0;
    if (access->count)
        text_take(finder, access);
}

static bool check(const struct string_scan *scan, struct error *error)
{
    return !(scan->finder.failed || scan->finder.shadow.failed) || fail_memory(error);
}

static bool merge_chunk(void *state, void *output, size_t index, struct error *error)
{
    (void)index;
    struct packed_chunk *chunk = output;
    size_t events = 0, bytes = 0;
    for (size_t i = 0; i < chunk->accesses.count; i++) {
        const struct packed_access *packed = &chunk->accesses.items[i];
        struct text_access access = { chunk->first + packed->index, packed->address,
                                      .site = packed->site,
                                      .flags = SEEN | PENDING |
                                               (packed->writes ? TOUCHED_BY_WRITE : 0) };
        if (packed->size) {
            take_access(state, packed, &access);
            continue;
        }
        struct packed_event *event = &chunk->events.items[events++];
        event->range.bytes = event->range.byte_count ? chunk->bytes.items + bytes : NULL;
        bytes += event->range.byte_count;
        take_event(state, event, &access);
    }
    return check(state, error);
}

static void settle_page(void *finder, struct shadow_page *page)
{
    const struct text_cell *cells = (const struct text_cell *)page->cells;
    edits_list(finder, page->address, SHADOW_PAGE, true);
    for (size_t i = 0; i < SHADOW_PAGE; i++)
        if (cell_is_pending_text(&cells[i]))
            text_settle(finder, page->address + i, 0);
}

static bool finish(void *state, struct task *task)
{
    struct text_finder *finder = &((struct string_scan *)state)->finder;
    for (size_t i = 0; !finder->failed && i < finder->shadow.pages.count; i++)
        settle_page(finder, finder->shadow.pages.items[i]);
    if (!check(state, &task->error))
        return false;
    string_list_finish(finder->list);
    return true;
}

static void close_scan(void *state)
{
    struct string_scan *scan = state;
    shadow_free(&scan->finder.shadow);
    array_free(&scan->values);
    free(scan);
}

bool strings_scan(const struct memory *memory, struct string_list *list,
                  struct scan_consumer *consumer, struct error *error)
{
    struct string_scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return fail_memory(error);
    scan->memory = *memory;
    scan->finder.shadow = (struct shadow){ sizeof(struct text_cell), MOST_PAGES,
                                           .evict = settle_page, .context = &scan->finder };
    scan->finder.list = list;
    *consumer = (struct scan_consumer){ .state = scan,
                                        .output_size = sizeof(struct packed_chunk),
                                        .begin = begin_chunk,
                                        .step = take_step,
                                        .end = end_chunk,
                                        .merge = merge_chunk,
                                        .finish = finish,
                                        .free_output = free_chunk,
                                        .close = close_scan };
    return true;
}
