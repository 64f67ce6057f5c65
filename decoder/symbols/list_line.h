/* One line of a symbol list, in any of the layouts that docs/symbols.md names. */
#pragma once

#include "decoder/symbols/catalog.h"

enum { LIST_MAX_SEGMENTS = 256 };

enum line_kind {
    LINE_FUNCTION,
    LINE_OTHER_SYMBOL, /* data, a label, an import */
    LINE_LAYOUT,       /* empty, a comment, a heading */
    LINE_UNKNOWN,
};

enum column { COLUMN_NAME, COLUMN_ADDRESS, COLUMN_SIZE, COLUMN_TYPE, COLUMN_SEGMENT, COLUMN_COUNT };

/* What earlier lines have told of the later ones. It starts zeroed. */
struct list_layout {
    char separator;                /* 0 until a header row is seen */
    uint8_t columns[COLUMN_COUNT]; /* counted from 1, or 0 if absent */
    bool is_ghidra;
    unsigned segments_at_zero;             /* of a map file; several, if it holds only offsets */
    bool data_segments[LIST_MAX_SEGMENTS]; /* of a map file, by number */
};

/* Changes `line`, into which a function's name then points. */
enum line_kind list_line_parse(struct list_layout *layout, char *line, struct candidate *candidate);
