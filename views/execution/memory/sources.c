#include "views/execution/memory/sources.h"

/* Unrolled code fills a buffer from many instructions, but in one function and all at once. */
enum { NEAR = 256 };

static const char *const phrases[] = {
    [CAUSE_IMAGE] = " memory image",
    [CAUSE_WRITTEN] = " written by ",
    [CAUSE_PERHAPS_WRITTEN] = " perhaps written by ",
    [CAUSE_GAP] = " perhaps written in a gap before ",
    [CAUSE_READ] = " read by ",
    [CAUSE_READ_LATER] = " read later by ",
    [CAUSE_REPLACED_LATER] = " replaced later by ",
    [CAUSE_COPIED_LATER] = " copied later by ",
    [CAUSE_DISPUTED] = " changed unseen before ",
};

static bool has_same_cause(const struct sources *sources, uint64_t address,
                           const struct memory_byte *byte)
{
    const struct memory_byte *last = &sources->last, *first = &sources->first;
    const struct site *sites = sources->trace->code.sites.items;
    if (byte->cause != last->cause || byte->is_unconfirmed != last->is_unconfirmed ||
        byte->name != last->name ||
        byte->source != (first->source ? first->source + (address - sources->address) : 0))
        return false;
    uint64_t apart = max_u64(byte->number, last->number) - min_u64(byte->number, last->number);
    return byte->site == last->site || (sites[byte->site].owner == sites[last->site].owner &&
                                        (apart <= NEAR || byte->cause >= CAUSE_READ));
}

static void put_place(struct sources *sources)
{
    struct text *out = &sources->lines;
    text_decimal(out, sources->numbers.first);
    if (sources->numbers.last != sources->numbers.first) {
        text_char(out, '-');
        text_decimal(out, sources->numbers.last);
    }
    text_char(out, ' ');
    text_site_address(out, sources->trace, sources->lowest_site);
    if (sources->highest_site != sources->lowest_site) {
        text_char(out, '-');
        text_site_address(out, sources->trace, sources->highest_site);
    }
}

void sources_finish(struct sources *sources)
{
    const struct memory_byte *first = &sources->first;
    struct text *out = &sources->lines;
    if (!sources->size)
        return;
    text_put(out, "source ");
    text_hex(out, sources->address);
    text_char(out, '+');
    text_decimal(out, sources->size);
    text_put(out, phrases[first->cause]);
    if (first->cause != CAUSE_IMAGE)
        put_place(sources);
    if (first->name) {
        text_char(out, ' ');
        text_put(out, first->name);
    }
    if (first->source) {
        text_put(out, " from ");
        text_hex(out, first->source);
    }
    text_put(out, first->is_unconfirmed ? " unconfirmed\n" : "\n");
    sources->size = 0;
}

void sources_add(struct sources *sources, uint64_t address, const struct memory_byte *byte)
{
    const struct site *sites = sources->trace->code.sites.items;
    if (byte->cause == CAUSE_NONE)
        return;
    if (!sources->size || !has_same_cause(sources, address, byte)) {
        sources_finish(sources);
        sources->address = address;
        sources->first = *byte;
        sources->numbers = (struct span){ byte->number, byte->number };
        sources->lowest_site = sources->highest_site = byte->site;
    }
    sources->size = address - sources->address + 1;
    sources->last = *byte;
    sources->numbers.first = min_u64(sources->numbers.first, byte->number);
    sources->numbers.last = max_u64(sources->numbers.last, byte->number);
    if (sites[byte->site].pc < sites[sources->lowest_site].pc)
        sources->lowest_site = byte->site;
    if (sites[byte->site].pc > sites[sources->highest_site].pc)
        sources->highest_site = byte->site;
}
