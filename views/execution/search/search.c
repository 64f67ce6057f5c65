#include "views/execution/search/search.h"

#include "views/execution/memory/memory.h"

static const struct entry search_entries[] = {
    { "pc", &pc_search_folder, "ADDRESS.txt: every execution of one instruction", 0 },
    { "value", &value_search_folder, "VALUE.txt: every instruction that used or produced it", 0 },
    { "regex", &regex_search_folder, "PATTERN.txt: the lines that match; faster than grep", 0 },
    { "text", &text_search_folder, "TEXT.txt: where and when some text lay in memory", 0 },
    { "bytes", &bytes_search_folder, "HEX.txt: the same for any bytes", 0 },
    { 0 },
};

const struct view search_folder = { NODE_FOLDER, .entries = search_entries };
