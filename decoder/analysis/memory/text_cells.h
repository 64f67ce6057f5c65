/*
 * What the string finder knows of each byte of memory, for the files that make it up.
 *
 * A byte is linked to its neighbour when the program treats the two as one thing: in one access or
 * call, or in quick succession (text_links.c). A linked run of text is judged only when it is about
 * to be overwritten, or at the end, so it is seen whole and never while it grows (text_runs.c). A
 * string that is then changed in place is followed as one (text_edits.c).
 */
#pragma once

#include "decoder/analysis/memory/shadow.h"
#include "decoder/analysis/memory/string_list.h"
#include "decoder/analysis/memory/text_score.h"

enum {
    LONGEST_STRING = 4096,
    /* The most instructions between the accesses to two neighbours that are one string: */
    NEAR = 48,
    NEAR_IN_A_LOOP = 4096, /* if one instruction makes both, perhaps in a slow interpreter */
    TEXT_SITES = 1 << 14,  /* sites are told apart by this many low bits of their id */
    MOST_EDITED = 8,
};

enum cell_flag {
    SEEN = 1 << 0,
    STALE = 1 << 1,   /* outside code may have changed it */
    PENDING = 1 << 2, /* accessed since its run was judged */
    NEW = 1 << 3,     /* and changed */
    LINKED = 1 << 4,  /* to the byte before */
    PLACED_BY_WRITE = 1 << 5,
    TOUCHED_BY_WRITE = 1 << 6,
    CERTAIN = 1 << 7,    /* a library call took it for a string */
    SWAPPED = 1 << 8,    /* stored in a word that had just been read in the other byte order */
    SPILLED = 1 << 9,    /* stored on the stack from a vector register, and not read since */
    BY_ITSELF = 1 << 10, /* its last access was of this one byte */
    IN_NUMBER = 1 << 11, /* its last access was a word with a byte that no text has */
    LEFT_OVER = 1 << 12, /* it is a copy of the first old byte after a newer string */
    EDITED = 1 << 13,    /* it is in one of the finder's edited strings */
};

struct text_cell {
    uint64_t placed : 56; /* the instruction that showed this value */
    uint8_t value;
    uint32_t touched; /* the low half of the number of the last instruction to access it */
    uint16_t site;    /* of that instruction */
    uint16_t flags;
};

/* One read or write, by an instruction or by a call. */
struct text_access {
    uint64_t number, address;
    const int16_t *values; /* UNKNOWN_BYTE where not known */
    size_t count;
    uint64_t source; /* from which a call copies them, or 0 */
    uint16_t site;
    uint16_t flags; /* those that it gives each byte */
    bool clears_swapped;
    bool may_overrun; /* it may be part of a copy of a whole buffer, with what is left over in it */
};

struct edited_string {
    uint64_t address, size; /* the size is 0 if this is unused */
    uint64_t last_edit;
    uint64_t recent_reads[3]; /* their addresses */
    uint16_t sites[8];        /* of the reads and writes that edit it */
    unsigned read_count, site_count;
    unsigned other_reads; /* since the last edit, by other sites */
    bool is_changed;      /* since it was last listed */
};

struct text_finder {
    struct shadow shadow; /* of struct text_cell */
    struct string_list *list;
    bool failed;
    uint32_t noise[TEXT_SITES]; /* how many runs that each instruction touched were mere chance */

    /* The run that is being judged. */
    uint8_t run[LONGEST_STRING];
    struct text_cell *cells[LONGEST_STRING];
    struct found_string last_listed;

    struct edited_string edited[MOST_EDITED];
    unsigned edited_count;

    /* The latest read across the end of a string into older text: when, and the bytes up to there.
     */
    uint64_t overrun_number;
    uint32_t overrun_bytes;
};

static inline struct text_cell *text_cell(const struct text_finder *finder, uint64_t address)
{
    return shadow_find(&finder->shadow, address);
}

static inline bool cell_is_pending_text(const struct text_cell *cell)
{
    return cell && (cell->flags & PENDING) && may_be_text(cell->value);
}

static inline bool cell_is_nul(const struct text_cell *cell)
{
    return cell && (cell->flags & SEEN) && !cell->value;
}

static inline bool text_access_writes(const struct text_access *access)
{
    return access->flags & TOUCHED_BY_WRITE;
}

/* text_links.c: takes an access into the cells. */
void text_take(struct text_finder *finder, const struct text_access *access);

/* text_runs.c: judges the run with pending text at `address`. Bytes below `kept_end` stay pending.
 */
void text_settle(struct text_finder *finder, uint64_t address, uint64_t kept_end);

/* text_edits.c */

/* Follows the string that was just listed, if this write is its first edit. */
void edits_begin(struct text_finder *finder, const struct text_access *write);

/* Takes an access to an edited string, before the cells do. */
void edits_take(struct text_finder *finder, const struct text_access *access);

/* Lists the edited strings in a range as they are now. With `ends`, they are followed no longer. */
void edits_list(struct text_finder *finder, uint64_t address, uint64_t size, bool ends);
